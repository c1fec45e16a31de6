"""A YAML file as typed records, with the place of everything in it.

The records' types drive the reading, so `name: 2024` and `input: [no]` stay the text they look
like, and a mistake gives one message, at the line and column that hold it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar

import yaml
from msgspec import inspect as types
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from grader.model.errors import BankError, Place
from grader.storage.yamlio import unknown_keys
from grader.storage.yamlio.fields import Key as Key
from grader.storage.yamlio.parse import QUOTE, compose

T = TypeVar("T")

_MAX_NODES = 500_000  # after aliases are expanded
_MAX_DEPTH = 100
_TAG = "tag:yaml.org,2002:"
_NAMES = {
    types.BoolType: "true or false",
    types.IntType: "a whole number",
    types.FloatType: "a number",
    types.StrType: "text",
    types.ListType: "a list",
    types.DictType: "keys with values",
    types.StructType: "keys with values",
}


class Python(NamedTuple):
    """A value written as `!py source`."""

    source: str


class SourceMap:
    """Where each value starts, by its keys and indexes."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.known: dict[Key, Place] = {(): Place(file)}

    def at(self, *key: str | int) -> Place:
        """The value's place or, if it was left out, that of what would hold it."""
        while key not in self.known:
            key = key[:-1]
        return self.known[key]


def _choices(kind: types.Type, python: bool = False) -> Iterator[tuple[types.Type, bool]]:
    if isinstance(kind, types.Metadata):
        yield from _choices(kind.type, python or "python" in (kind.extra or {}))
    elif isinstance(kind, types.UnionType):
        for member in kind.types:
            yield from _choices(member, python)
    else:
        yield kind, python


def _is_cut(source: str) -> bool:
    bare = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", source)
    return sum(map(bare.count, "([{")) > sum(map(bare.count, ")]}"))


class _Reader:
    def __init__(self, file: str, root: types.Type) -> None:
        self.places = SourceMap(file)
        self._root = root
        self._constructor = yaml.constructor.SafeConstructor()
        self._room = _MAX_NODES

    def place(self, node: Node) -> Place:
        return Place(self.places.file, node.start_mark.line + 1, node.start_mark.column + 1)

    def refuse(self, node: Node, problem: str) -> NoReturn:
        raise BankError(self.place(node), problem)

    def _visit(self, node: Node, depth: int) -> None:
        self._room -= 1
        if self._room < 0 or depth > _MAX_DEPTH:
            self.refuse(node, "with its aliases written out, this is too large or too deep.")

    def pairs(self, node: Node, depth: int) -> list[tuple[Node, Node]]:
        """A mapping's entries, with those merged by `<<`."""
        self._visit(node, depth)
        if not isinstance(node, MappingNode):
            self.refuse(node, "<< needs keys with values, or an alias of some.")
        merged: dict[object, tuple[Node, Node]] = {}
        own: dict[object, tuple[Node, Node]] = {}
        for key, value in node.value:
            if key.tag == f"{_TAG}merge":
                sources = value.value if isinstance(value, SequenceNode) else [value]
                for source in sources:
                    for pair in self.pairs(source, depth + 1):
                        merged.setdefault((pair[0].tag, str(pair[0].value)), pair)
                continue
            if not isinstance(key, ScalarNode):
                self.refuse(key, f"a key must be plain text. If this is Python, {QUOTE}")
            if (first := own.get((key.tag, key.value))) is not None:
                self.refuse(
                    key,
                    f'duplicate key "{key.value}": it is also on line {self.place(first[0]).line}. '
                    "Remove one, or start a new list item with a dash.",
                )
            own[key.tag, key.value] = key, value
        return list((merged | own).values())

    def data(self, node: Node, depth: int) -> Any:
        self._visit(node, depth)
        if node.tag == "!py":
            if not isinstance(node, ScalarNode):
                self.refuse(node, f"YAML read this Python as its own list or mapping; {QUOTE}")
            return Python(node.value)
        if not node.tag.startswith(_TAG) or "python/" in node.tag:
            self.refuse(node, f'unknown tag "{node.tag}". Write Python as "!py (1, 2)".')
        if isinstance(node, SequenceNode):
            return [self.data(item, depth + 1) for item in node.value]
        if isinstance(node, MappingNode):
            pairs = self.pairs(node, depth)
            return {self.data(k, depth + 1): self.data(v, depth + 1) for k, v in pairs}
        if node.tag in (f"{_TAG}timestamp", f"{_TAG}value"):
            return node.value
        is_plain = isinstance(node, ScalarNode) and not node.style
        if is_plain and re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+", node.value):
            return float(node.value)  # YAML 1.1 alone takes 1e-3 for text
        try:
            return self._constructor.construct_object(node)
        except (yaml.YAMLError, ValueError, KeyError):
            self.refuse(node, "this value cannot be read. Put it in quotes if it is text.")

    def read(self, node: Node, kind: types.Type, key: Key, in_flow: bool = False) -> Any:
        self._visit(node, len(key))
        self.places.known[key] = self.place(node)
        choices = list(_choices(kind))
        by_type: dict[type, Any] = {type(choice): choice for choice, _ in choices}
        is_python = any(python for _, python in choices)
        if types.AnyType in by_type:
            return self.data(node, len(key))
        name = next((f'"{part}"' for part in reversed(key) if isinstance(part, str)), "the file")
        if isinstance(node, ScalarNode):
            if node.tag == f"{_TAG}null" and types.NoneType in by_type:
                return None
            if node.tag == f"{_TAG}null" and not (node.value and types.StrType in by_type):
                self.refuse(node, f"{name} has no value here. Give it one, or remove it.")
            if is_python and in_flow and not node.style and _is_cut(node.value):
                self.refuse(node, f"a bracket here is not closed. If it is, later on, {QUOTE}")
            if (value := next(self._scalar(node, by_type, name), None)) is not None:
                return value
            if types.ListType in by_type and types.StructType not in by_type:
                return [self.read(node, by_type[types.ListType].item_type, (*key, 0), in_flow)]
        elif isinstance(node, SequenceNode) and types.ListType in by_type:
            item, flow = by_type[types.ListType].item_type, bool(node.flow_style)
            return [self.read(part, item, (*key, n), flow) for n, part in enumerate(node.value)]
        elif isinstance(node, MappingNode):
            if is_python and node.value and re.search(r"[(\[= ]", str(node.value[0][0].value)):
                self.refuse(node, _colon_advice(str(node.value[0][0].value)))
            if types.StructType in by_type:
                return self._record(node, by_type[types.StructType], key)
            if types.DictType in by_type:
                return self._table(node, by_type[types.DictType].value_type, key)
        self.refuse(node, self._mismatch(node, name, by_type, is_python))

    def _mismatch(self, node: Node, name: str, by_type: dict[type, Any], is_python: bool) -> str:
        wanted = " or ".join(dict.fromkeys(_NAMES[kind] for kind in by_type if kind in _NAMES))
        if isinstance(node, ScalarNode):
            advice = " Put a space after each colon." if ":" in node.value else ""
            fields = by_type[types.StructType].fields if types.StructType in by_type else ()
            if len(needed := [f.encode_name for f in fields if f.required]) == 1 and not advice:
                advice = f" Write {{{needed[0]}: {node.value[:60]}}}."
            return f'{name} must be {wanted}, not "{node.value[:60]}".{advice}'
        if isinstance(node, MappingNode) and types.ListType in by_type:
            return f'{name} must be a list: start each item with "- ".'
        if isinstance(node, SequenceNode) and types.DictType in by_type:
            return f'{name} must be names with values, not a list. Write "name:" without a dash.'
        if isinstance(node, SequenceNode) and types.StructType in by_type and not is_python:
            known = ", ".join(field.encode_name for field in by_type[types.StructType].fields)
            return f"{name} must be keys with values, not a list. The keys are: {known}."
        found = "a list" if isinstance(node, SequenceNode) else "keys with values"
        advice = f" If it is text, {QUOTE}" if is_python or types.StrType in by_type else ""
        return f"{name} must be {wanted or 'one word'}, not {found}.{advice}"

    def _scalar(self, node: ScalarNode, by_type: dict[type, Any], name: str) -> Iterator[Any]:
        """The value, if one of the types fits."""
        text = node.value
        if not node.tag.startswith(_TAG) and node.tag != "!py":
            self.refuse(node, f'text that starts with "!" is a YAML tag; {QUOTE}')
        if types.BoolType in by_type and node.tag == f"{_TAG}bool":
            yield self.data(node, 0)
        if types.IntType in by_type and re.fullmatch(r"[-+]?[0-9]{1,30}", text):
            yield self._bounded(node, int(text), by_type[types.IntType], name)
        is_number = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
        if types.FloatType in by_type and is_number and math.isfinite(float(text)):
            yield self._bounded(node, float(text), by_type[types.FloatType], name)
        if types.LiteralType in by_type:
            allowed = {str(value): value for value in by_type[types.LiteralType].values}
            if text in allowed:
                yield allowed[text]
            if types.StrType not in by_type and types.ListType not in by_type:
                self.refuse(
                    node, f'{name} cannot be "{text[:60]}". {unknown_keys.instead(text, allowed)}'
                )
        if types.StrType in by_type:
            yield text

    def _bounded(self, node: Node, number: float, kind: Any, name: str) -> float:
        if kind.ge is not None and number < kind.ge:
            self.refuse(node, f"{name} must be at least {kind.ge:g}.")
        if kind.gt is not None and number <= kind.gt:
            self.refuse(node, f"{name} must be more than {kind.gt:g}.")
        if kind.le is not None and number > kind.le:
            self.refuse(node, f"{name} must be at most {kind.le:g}.")
        return number

    def _table(self, node: MappingNode, kind: types.Type, key: Key) -> dict[str, Any]:
        table = {}
        for name, value in self.pairs(node, len(key)):
            table[name.value] = self.read(value, kind, (*key, name.value), bool(node.flow_style))
            self.places.known[(*key, name.value)] = self.place(name)
        return table

    def _record(self, node: MappingNode, kind: types.StructType, key: Key) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        values: dict[str, Any] = {}
        for name, value in self.pairs(node, len(key)):
            field = fields.get(name.value)
            if field is None:
                advice = unknown_keys.advice(name.value, kind, self._root)
                if node.flow_style and value.value == "" and values and ":" not in name.value:
                    advice = "Inside { }, text that holds a comma needs quotes."
                self.refuse(name, f'unknown key "{name.value[:60]}". {advice}')
            inner = (*key, name.value)
            values[field.name] = self.read(value, field.type, inner, bool(node.flow_style))
        for name_, field in fields.items():
            if field.required and field.name not in values:
                example = ' Start the file with "format: 1".' if name_ == "format" else ""
                self.refuse(node, f'the key "{name_}" is missing here.{example}')
        return kind.cls(**values)


def _colon_advice(before: str) -> str:
    if re.fullmatch(r"[\w.]+\(.*\)", before):
        return f"to state an answer, write {{call: {before[:60]}, returns: ...}}."
    return f'YAML takes the ": " in this Python for a key; {QUOTE}'


def read_document(path: Path, model: type[T], version: int = 1) -> tuple[T, SourceMap]:
    """Raises `BankError`. A `format` key, if there is one, must be `version`."""
    root = compose(path)
    kind = types.type_info(model)
    reader = _Reader(str(path), kind)
    top_level = root.value if isinstance(root, MappingNode) else []
    for name, value in top_level:
        if name.value == "format" and str(value.value).isdigit() and value.value != str(version):
            reader.refuse(
                value,
                f"this grader reads format {version}, not {value.value}. "
                "Correct the number, or upgrade the grader.",
            )
    return reader.read(root, kind, ()), reader.places

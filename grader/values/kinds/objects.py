"""Any other object, as its class's name and its public attributes and properties."""

from __future__ import annotations

import types
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from grader.values.kinds import hidden_content
from grader.values.kinds.base import Differs, DiffersInside, Encoder, Same, ToSource, ValueKind
from grader.values.limits import TAKE, Unusable, dict_from, require, typed
from grader.values.standins import Instance

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_MAX_MADE = 2  # objects in a row that properties make anew, which could go on without end
_CODE: tuple[type, ...] = (
    type,
    types.ModuleType,
    types.BuiltinFunctionType,
    types.FunctionType,
    types.MethodType,
    types.CoroutineType,
    types.AsyncGeneratorType,
)
_SHOWN_BY_TEXT = frozenset(
    ("date", "time", "datetime", "timedelta", "timezone", "ZoneInfo", "Period", "dtype")
)


def _read_all(value: Any, names: Iterable[Any]) -> dict[str, Any]:
    found = {}
    for name in sorted(name for name in names if isinstance(name, str)):
        try:
            found[name] = getattr(value, name)
        except Exception:
            continue
    return found


def _members(cls: type, *kinds: type) -> set[str]:
    members = (pair for base in cls.__mro__ for pair in vars(base).items())
    return {name for name, member in members if isinstance(member, kinds)}


def _stored(value: Any) -> dict[str, Any]:
    """Read what an object keeps in its `__dict__` and its slots."""
    slots = _members(type(value), types.MemberDescriptorType)
    return _read_all(value, {*getattr(value, "__dict__", ()), *slots})


def public_attributes(value: Any) -> dict[str, Any]:
    """Read an object's public attributes and properties."""
    names = {*_stored(value), *_members(type(value), property, cached_property)}
    return _read_all(value, (name for name in names if not name.startswith("_")))


def _note_stored(values: Iterable[Any], encoder: Encoder) -> None:
    for value in values:
        encoder.stored[id(value)] = value
        if type(value) in (list, tuple, set, deque, dict):
            items = value.values() if type(value) is dict else value
            encoder.stored.update((id(item), item) for item in islice(items, TAKE))


def _code_object(value: Any, encoder: Encoder) -> Instance:
    """A class, a module or a built-in function is known by its name. Other code cannot be."""
    cls = type(value)
    if issubclass(cls, type):
        return Instance("class", {"name": value.__name__})
    if issubclass(cls, types.ModuleType | types.BuiltinFunctionType):
        return Instance(type(value).__name__, {"name": value.__name__})
    return Instance(cls.__name__, {}, "is code" if encoder.finds_hidden else "")


def read_instance(value: Any, encoder: Encoder) -> Instance:
    """Read one real object. The values of its attributes are left as they are."""
    cls, stored = type(value), _stored(value)
    _note_stored(stored.values(), encoder)
    public = {name: item for name, item in stored.items() if not name.startswith("_")}
    if encoder.made >= _MAX_MADE:
        return Instance(cls.__name__, public)
    properties = _members(cls, property, cached_property)
    public |= _read_all(value, (name for name in properties if not name.startswith("_")))
    public = dict(sorted(public.items()))
    if not encoder.finds_hidden:
        return Instance(cls.__name__, public)
    return Instance(cls.__name__, public, *hidden_content.find(value, stored, public, encoder.path))


def encode_instance(value: Instance, encoder: Encoder) -> Any:
    take, encoder.take = encoder.take, 0  # looking at an object must not use up its iterators
    encoder.instances += 1
    try:
        flat = encoder.each(part for pair in value.attributes.items() for part in pair)
    finally:
        encoder.take = take
        encoder.instances -= 1
    if value.hidden:
        encoder.spend(len(value.hidden) + len(value.look))
        return {"opaque": [value.kind[:100], flat, value.hidden, value.look]}
    return {"instance": [value.kind[:100], flat]}


class ObjectKind(ValueKind):
    tags = {"instance": list, "opaque": list}

    def recognises(self, cls: type) -> bool:
        return not issubclass(cls, list | tuple | dict | set | frozenset)

    def encode(self, value: Any, encoder: Encoder) -> Any:
        if type(value) is Instance:
            return encode_instance(value, encoder)
        if issubclass(type(value), _CODE):
            return encode_instance(_code_object(value, encoder), encoder)
        made, finds_hidden = encoder.made, encoder.finds_hidden
        if encoder.instances and id(value) not in encoder.stored:
            encoder.made += 1
        if hidden_content.needs_no_search(type(value), is_attribute=encoder.instances > 0):
            encoder.finds_hidden = False
        try:
            return encode_instance(read_instance(value, encoder), encoder)
        finally:
            encoder.made, encoder.finds_hidden = made, finds_hidden

    def decode(self, tag: str, content: Any) -> Instance:
        notes = (str, str) if tag == "opaque" else ()
        name, flat, *why = typed(content, str, list, *notes)
        require(set(map(type, flat[::2])) <= {str})
        return Instance(name[:100], dict_from(flat), *why)

    def can_rebuild(self, value: Instance) -> bool:
        return False

    def rebuild(self, tag: str, content: Any) -> Any:
        raise Unusable(f"is a {content[0]} object, not plain data")

    def children(self, value: Instance) -> Iterable[Any]:
        return (*value.attributes, *value.attributes.values())

    def why_incomparable(self, value: Instance, how: Comparison) -> str:
        return "" if how.objects == "public" else value.hidden

    def same_type(self, expected: Instance, actual: Instance) -> bool:
        return expected.kind == actual.kind

    def first_difference(
        self, expected: Instance, actual: Instance, how: Comparison, same: Same, to_source: ToSource
    ) -> Differs | DiffersInside | None:
        # What else an object keeps is the student's own business.
        own = actual.attributes
        for index, (name, value) in enumerate(expected.attributes.items()):
            if name not in own:
                return Differs(f"has no attribute {name}", index, None)
            if not same(value, own[name], how):
                if expected.kind in _SHOWN_BY_TEXT or expected.kind.endswith("Path"):
                    return Differs("")
                return DiffersInside(f".{name}", value, own[name], index, list(own).index(name))
        return None

    def agrees_with_stated(self, value: Instance, stated: Any, how: Comparison, same: Same) -> bool:
        return value.kind in _SHOWN_BY_TEXT and value.attributes.get("value") == stated

    def source(self, value: Instance, to_source: ToSource) -> str:
        attributes = value.attributes
        if value.kind in _SHOWN_BY_TEXT and list(attributes) == ["value"]:
            return f"{value.kind}({to_source(attributes['value'])})"
        if value.kind.endswith("Path") and type(attributes.get("parts")) is tuple:
            return f"{value.kind}({', '.join(map(to_source, attributes['parts']))})"
        fields = ", ".join(f"{name}={to_source(item)}" for name, item in attributes.items())
        return f"{value.kind}({fields})" if fields else f"<{value.kind}>"

    def noun(self, value: Instance) -> str:
        if value.kind in ("function", "class", "method", "sparse matrix"):
            return value.kind
        return f"{value.kind} object"

"""Iterators, and the sequences besides lists and tuples: ranges, deques, dict views and so on."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from time import process_time
from typing import TYPE_CHECKING, Any

from grader.values.kinds.base import Encoder, ToSource, ValueKind, is_a
from grader.values.limits import COUNT, Unusable, typed
from grader.values.standins import Items

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

FILE = "in-memory file"
COUNTED = "counted iterator"
_ITERATORS = ("iterator", FILE)
_SEQUENCES: tuple[type, ...] = (range, deque, type({}.keys()), type({}.values()), type({}.items()))
_MOST_COUNTED = 3_000_000  # items, which is more than an answer can hold
_COUNTING_SECONDS = 0.4


def _counted(iterator: Iterator[Any]) -> list[int]:
    """Give an iterator's length in a list, or nothing if it shows no sign of ending."""
    length, deadline = 0, process_time() + _COUNTING_SECONDS
    while length < _MOST_COUNTED and process_time() < deadline:
        batch = 1 + length // 20
        drawn = sum(1 for _ in islice(iterator, batch))
        length += drawn
        if drawn < batch:
            return [length]
    return []


def _range_of(items: list[int]) -> range:
    if not items:
        return range(0)
    step = items[1] - items[0] if len(items) > 1 else 1
    return range(items[0], items[-1] + step, step)


def _range_source(items: list[int], to_source: ToSource) -> str:
    if not items:
        return "range(0)"
    step = items[1] - items[0] if len(items) > 1 else 1
    bounds = [items[0], items[-1] + step]
    if step != 1:
        bounds.append(step)
    return f"range({', '.join(map(to_source, bounds))})"


def _sequence_name(cls: type) -> str | None:
    if is_a(cls, "array", "array"):
        return "array.array"
    if is_a(cls, "pandas", "Index"):
        return "pandas.Index"
    return next((base.__name__ for base in _SEQUENCES if issubclass(cls, base)), None)


class IteratorKind(ValueKind):
    tags = {"items": list}

    def recognises(self, cls: type) -> bool:
        if issubclass(cls, list | tuple | dict | set | frozenset):
            return False
        return cls is Items or bool(_sequence_name(cls)) or issubclass(cls, Iterator)

    def encode(self, value: Any, encoder: Encoder) -> Any:
        if type(value) is Items:
            return {"items": [value.kind, encoder.each(value.items), value.more]}
        if name := _sequence_name(type(value)):
            items = encoder.each(value)
            return items if encoder.loose else {"items": [name, items, False]}
        if isinstance(value, io.StringIO | io.BytesIO) and not value.closed:
            # All that was written to it counts, wherever its position is.
            return {"items": [FILE, encoder.each(value.getvalue().splitlines(True)), False]}
        take = encoder.take
        if not take:
            return {"items": ["iterator", [], True]}
        if take == COUNT:
            return {"items": [COUNTED, _counted(value), False]}
        drawn = encoder.each(islice(value, take + 1))
        return {"items": ["iterator", drawn[:take], len(drawn) > take]}

    def decode(self, tag: str, content: Any) -> Items:
        return Items(*typed(content, str, list, bool))

    def can_rebuild(self, value: Items) -> bool:
        return not value.more and value.kind not in ("array.array", "pandas.Index")

    def rebuild(self, tag: str, content: Any) -> Any:
        name, items, more = content
        if more:
            raise Unusable("is an unfinished iterator")
        if name == "range":
            return _range_of(items)
        if name == "deque":
            return deque(items)
        return iter(items) if name in _ITERATORS else items

    def items(self, value: Items) -> Sequence[Any]:
        return value.items

    def why_incomparable(self, value: Items, how: Comparison) -> str:
        is_unread = value.more and not value.items and how.objects != "public"
        return "cannot be read without changing the object that holds it" if is_unread else ""

    def same_type(self, expected: Items, actual: Items) -> bool:
        return expected.kind == actual.kind or {expected.kind, actual.kind} == set(_ITERATORS)

    def source(self, value: Items, to_source: ToSource) -> str:
        if value.kind == "range" and all(type(item) is int for item in value.items):
            return _range_source(value.items, to_source)
        name = "iter" if value.kind in _ITERATORS else value.kind[:100]
        shown = ", ".join(map(to_source, value.items))
        return f"{name}([{shown}, ...])" if value.more else f"{name}([{shown}])"

    def noun(self, value: Items) -> str:
        return value.kind[:100].replace("pandas.", "pandas ")

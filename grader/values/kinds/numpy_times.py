"""NumPy's datetime64 and timedelta64, which are the same whatever unit they are counted in."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from grader.values.kinds.base import Differs, Encoder, Same, ToSource, ValueKind, is_a
from grader.values.kinds.tables.columns import duration, moment
from grader.values.limits import require, typed
from grader.values.standins import Instance, Missing, NumpyTime

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_STANDARD = ("date", "datetime", "timedelta")
_MIDNIGHT = " 00:00:00"
_DTYPE = re.compile(r"(datetime|timedelta)64\[(\d{0,9})(\w+)\]")
_MONTHS = {"Y": 12, "M": 1}


def _from_count(dtype: str, count: int) -> Any:
    """Read a time that Python's own classes cannot hold, and that NumPy so gives as a number."""
    found = _DTYPE.fullmatch(dtype)
    if found is None:
        return count  # it has no unit
    kind, multiple, unit = found.groups()
    count *= int(multiple or 1)
    if unit == "ns":
        standard = moment(count, None) if kind == "datetime" else duration(count)
        return NumpyTime(kind, standard.attributes["value"])
    if unit in _MONTHS:
        return NumpyTime(kind, f"{count * _MONTHS[unit]} months")
    return NumpyTime(kind, f"{count} {unit}")


def times_in(items: Any, dtype: str) -> Any:
    """Turn the decoded items of an array of times, at any depth, into `NumpyTime`s."""
    if type(items) is list:
        return [times_in(item, dtype) for item in items]
    if type(items) is int and items.bit_length() <= 64:
        return _from_count(dtype, items)
    if type(items) is Instance and type(text := items.attributes.get("value")) is str:
        return NumpyTime(items.kind, text) if items.kind in _STANDARD else items
    return Missing(dtype.partition("[")[0]) if items is None else items


def _text_as(kind: str, value: NumpyTime) -> str:
    """Write a time as a standard class would. A day is its first moment, as it is in NumPy."""
    if (value.kind, kind) == ("date", "datetime"):
        return value.text + _MIDNIGHT
    return value.text.removesuffix(_MIDNIGHT) if kind == "date" else value.text


class NumpyTimeKind(ValueKind):
    tags = {"numpy time": list}

    def recognises(self, cls: type) -> bool:
        return cls is NumpyTime or is_a(cls, "numpy", "datetime64", "timedelta64")

    def encode(self, value: Any, encoder: Encoder) -> Any:
        if type(value) is NumpyTime:
            return {"numpy time": encoder.each((value.kind, value.text))}
        item = value.item()
        if item is None:
            return encoder.tree(Missing(type(value).__name__))
        if type(item) is int:
            return encoder.tree(_from_count(str(value.dtype), item))
        return encoder.tree(NumpyTime(type(item).__name__, str(item)))

    def decode(self, tag: str, content: Any) -> NumpyTime:
        kind, text = typed(content, str, str)
        require(kind in _STANDARD)
        return NumpyTime(kind, text)

    def can_rebuild(self, value: NumpyTime) -> bool:
        return False

    def for_staff(self, value: NumpyTime) -> Instance:
        return value.standard()

    def counts_as(self, value: NumpyTime, other: Any) -> Any:
        if type(other) is Instance and {value.kind, other.kind} == {"date", "datetime"}:
            return Instance(other.kind, {"value": _text_as(other.kind, value)})
        return value.standard()

    def same_type(self, expected: NumpyTime, actual: NumpyTime) -> bool:
        return (expected.kind == "timedelta") == (actual.kind == "timedelta")

    def first_difference(
        self,
        expected: NumpyTime,
        actual: NumpyTime,
        how: Comparison,
        same: Same,
        to_source: ToSource,
    ) -> Differs | None:
        return None if expected.text == _text_as(expected.kind, actual) else Differs("")

    def agrees_with_stated(
        self, value: NumpyTime, stated: Any, how: Comparison, same: Same
    ) -> bool:
        return stated in (_text_as("date", value), _text_as("datetime", value))

    def source(self, value: NumpyTime, to_source: ToSource) -> str:
        return f"numpy.{_class_name(value)}({to_source(value.text)})"

    def noun(self, value: NumpyTime) -> str:
        return f"NumPy {_class_name(value)}"


def _class_name(value: NumpyTime) -> str:
    return "timedelta64" if value.kind == "timedelta" else "datetime64"

"""One column of a table, or one level of its labels, as packed data that needs no pandas."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from grader.values.kinds.base import Encoder
from grader.values.limits import require, typed
from grader.values.standins import Instance, Missing, NumpyTime

_NOT_A_TIME = -(2**63)
_WIDTHS = {"?": 1, "b": 1, "h": 2, "i": 4, "q": 8, "Q": 8, "d": 8}  # by `struct` format
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# The times that a column of objects may hold, and what each is compared as.
TIME_CLASSES = {name: name for name in ("date", "time", "datetime", "timedelta")}
TIME_CLASSES |= {"Timestamp": "datetime", "Timedelta": "timedelta"}


def numbers_in(data: bytes, code: Any) -> list[Any]:
    return memoryview(data).cast(code).tolist()


def _count(data: bytes, code: str) -> int:
    size, spare = divmod(len(data), _WIDTHS[code])
    require(not spare)
    return size


def moment(nanoseconds: int, offset: int | None) -> Instance:
    """Make the stand-in that a lone Timestamp has. `offset` is its time zone's, in seconds."""
    from datetime import datetime, timedelta, timezone

    microseconds, rest = divmod(nanoseconds, 1000)
    try:
        moment = datetime(1970, 1, 1) + timedelta(0, offset or 0, microseconds)
        if offset is not None:
            moment = moment.replace(tzinfo=timezone(timedelta(0, offset)))
    except (OverflowError, ValueError):
        return Instance("datetime", {"value": f"{nanoseconds} ns from 1970"})
    if not rest:
        return Instance("datetime", {"value": str(moment)})
    text = moment.isoformat(" ", "microseconds")
    return Instance("datetime", {"value": f"{text[:26]}{rest:03}{text[26:]}"})


def duration(nanoseconds: int) -> Instance:
    from datetime import timedelta

    microseconds, rest = divmod(nanoseconds, 1000)
    try:
        text = str(timedelta(microseconds=microseconds))
    except OverflowError:
        return Instance("timedelta", {"value": f"{nanoseconds} ns"})
    return Instance("timedelta", {"value": f"{text} +{rest} ns" if rest else text})


def interval(left: Any, right: Any, closed: str) -> Instance:
    """Make an Interval's stand-in, in which 4.0 is 4, as it is in a cell."""
    left, right = (int(n) if isinstance(n, float) and n.is_integer() else n for n in (left, right))
    return Instance("Interval", {"left": left, "right": right, "closed": closed})


def _as_cell(value: Any) -> Any:
    if type(value) is Missing or (type(value) is float and value != value):
        return None
    return value.standard() if type(value) is NumpyTime else value


class Column:
    """A column's dtype as pandas names it, and its data in one of these forms:

    range      start, stop, step
    numbers    a `struct` format, the numbers, and a byte for each that is missing (or no bytes)
    text       each text's length (-1 for NaN, and -2 for None), and all of them joined
    times      a unit, the counts of it since 1970, and the time zone's offsets (or no bytes)
    durations  a unit, and the counts of it
    intervals  a column of left ends, one of right ends, and which are closed
    coded      a column of places (-1 if missing), one of categories, and whether those are ordered
    values     a list of any values
    mixed      a list of any values, with times as their text, and the class of each such time
    """

    __slots__ = ("_cells", "dtype", "form", "parts")

    def __init__(self, dtype: str, form: str, *parts: Any) -> None:
        self.dtype = dtype
        self.form = form
        self.parts = parts
        self._cells: Sequence[Any] | None = None

    def __eq__(self, other: object) -> bool:
        return type(other) is Column and self.dtype == other.dtype and self.has_data_of(other)

    def __repr__(self) -> str:
        return f"Column{(self.dtype, self.form, *self.parts)}"

    def has_data_of(self, other: Column) -> bool:
        return self.form == other.form and self.parts == other.parts

    def __len__(self) -> int:
        if self.form == "range":
            return len(range(*self.parts))
        if self.form == "numbers":
            return _count(self.parts[1], self.parts[0])
        if self.form == "text":
            return _count(self.parts[0], "i")
        if self.form in ("times", "durations"):
            return _count(self.parts[1], "q")
        return len(self.parts[0])

    @property
    def cells(self) -> Sequence[Any]:
        """Its values, as each would decode alone. Every kind of missing value is None."""
        if self._cells is None:
            self._cells = getattr(self, f"_{self.form}")(*self.parts)
        return self._cells

    def _range(self, start: int, stop: int, step: int) -> Sequence[Any]:
        return range(start, stop, step)

    def _numbers(self, code: str, data: bytes, missing: bytes) -> list[Any]:
        numbers: list[Any] = list(map(bool, data)) if code == "?" else numbers_in(data, code)
        if missing:
            numbers = [None if gone else n for n, gone in zip(numbers, missing, strict=True)]
        return [n if n == n else None for n in numbers] if code == "d" else numbers

    def _text(self, lengths: bytes, joined: bytes) -> list[Any]:
        sizes, text = numbers_in(lengths, "i"), joined.decode(errors="surrogatepass")
        ends = pairwise(accumulate((max(0, size) for size in sizes), initial=0))
        texts = [None if n < 0 else text[a:b] for n, (a, b) in zip(sizes, ends, strict=True)]
        if self.dtype != "date" and not self.dtype.startswith("period"):
            return texts
        name = "date" if self.dtype == "date" else "Period"
        return [None if text is None else Instance(name, {"value": text}) for text in texts]

    def _times(self, unit: str, counts: bytes, offsets: bytes) -> list[Any]:
        zones = numbers_in(offsets, "i") or [None] * len(self)
        return [
            None if count == _NOT_A_TIME else moment(count * _NANOSECONDS[unit], offset)
            for count, offset in zip(numbers_in(counts, "q"), zones, strict=True)
        ]

    def _durations(self, unit: str, counts: bytes) -> list[Any]:
        return [
            None if count == _NOT_A_TIME else duration(count * _NANOSECONDS[unit])
            for count in numbers_in(counts, "q")
        ]

    def _intervals(self, lefts: Column, rights: Column, closed: str) -> list[Any]:
        return [
            None if a is None else interval(a, b, closed)
            for a, b in zip(lefts.cells, rights.cells, strict=True)
        ]

    def _coded(self, places: Column, categories: Column, is_ordered: bool) -> list[Any]:
        values = dict(enumerate(categories.cells))
        return [values.get(place) for place in places.cells]

    def _values(self, values: list[Any]) -> list[Any]:
        return [_as_cell(value) for value in values]

    def _mixed(self, values: list[Any], classes: list[str]) -> list[Any]:
        return [
            Instance(TIME_CLASSES[cls], {"value": value}) if cls else _as_cell(value)
            for value, cls in zip(values, classes, strict=True)
        ]

    def held_values(self) -> list[Any]:
        """List the cells that are not packed, and so may hold values of their own."""
        if self.form in ("values", "mixed"):
            return self.parts[0]  # type: ignore[no-any-return]
        inner = (part for part in self.parts if type(part) is Column)
        return [value for column in inner for value in column.held_values()]


def encode_column(column: Column, encoder: Encoder) -> list[Any]:
    def encode_part(part: Any) -> Any:
        if type(part) is Column:
            return encode_column(part, encoder)
        return encoder.packed(part) if type(part) is bytes else encoder.tree(part)

    encoder.spend(len(column.dtype))
    return [column.dtype, column.form, *map(encode_part, column.parts)]


def decode_column(content: Any, *, may_be_range: bool = False, depth: int = 0) -> Column:
    """Read an untrusted column, making sure that its `cells` can be worked out."""
    require(type(content) is list and len(content) > 2 and depth < 3)
    dtype, form, *parts = content
    require(type(dtype) is str and len(dtype) < 200)
    if form in ("intervals", "coded"):
        typed(parts, list, list, str if form == "intervals" else bool)
        parts[:2] = [decode_column(part, depth=depth + 1) for part in parts[:2]]
    column = Column(dtype, form, *parts)
    if form == "range":
        require(may_be_range and typed(parts, int, int, int)[2])
    elif form == "numbers":
        require(len(typed(parts, str, bytes, bytes)[2]) in (0, len(column)))
    elif form == "text":
        typed(parts, bytes, bytes)[1].decode(errors="surrogatepass")
        _count(parts[0], "i")
    elif form == "times":
        require(typed(parts, str, bytes, bytes)[0] in _NANOSECONDS)
        require(len(parts[2]) in (0, 4 * len(column)))
    elif form == "durations":
        require(typed(parts, str, bytes)[0] in _NANOSECONDS)
        _count(parts[1], "q")
    elif form == "intervals":
        require(len(parts[0]) == len(parts[1]) and len(parts[2]) < 10)
    elif form == "coded":
        require(parts[0].form == "numbers")
    elif form == "mixed":
        values, classes = typed(parts, list, list)
        pairs = zip(values, classes, strict=True)
        require(all(cls == "" or (cls in TIME_CLASSES and type(v) is str) for v, cls in pairs))
    else:
        require(form == "values" and typed(parts, list))
    return column

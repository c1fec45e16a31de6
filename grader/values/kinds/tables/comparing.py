"""The first difference between two tables: in their columns, their rows, and then their cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from grader.values.english import a, clip, count, listed
from grader.values.kinds.base import Same, ToSource
from grader.values.kinds.tables.columns import Column
from grader.values.kinds.tables.standin import Table
from grader.values.kinds.tables.writing import cell_text, row_count
from grader.values.rows import ColumnPair, cells_agree, unpaired_rows
from grader.values.standins import Instance

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_QUOTED = 50  # characters of a cell within a sentence
_EXPLAINED = 200_000  # cells; a larger table is not searched for the same rows in another order


class Spot(NamedTuple):
    """A place in a table: a cell, a whole row, a whole column, or nowhere in particular."""

    row: int | None = None
    column: int | None = None  # the levels of the index count back from -1


class TableDifference(NamedTuple):
    told: str  # completes "It ..."
    expected: Spot = Spot()
    actual: Spot = Spot()


class _Pair(NamedTuple):
    """Two columns, or two levels of the index, that should agree."""

    expected: Column
    actual: Column
    expected_at: int
    actual_at: int


def _dtype(column: Column) -> str:
    """Name a dtype without what differs between versions of pandas and between machines."""
    if column.form == "coded" and column.parts[2]:
        order = " < ".join(clip(str(cell), 50) for cell in column.parts[1].cells)
        return f"category ({order})"
    if column.form == "numbers":
        return column.dtype.partition("[")[0].rstrip("0123456789").lower().removesuffix("ean")
    if column.form == "text" and column.dtype.startswith(("object", "str")):
        return "text"
    names = {"range": "int", "times": "datetime", "durations": "timedelta"}
    return names.get(column.form, column.dtype)


def _type_name(cell: Any) -> str:
    if type(cell) is Instance:
        return a(cell.kind)
    names: dict[type, str] = {str: "text", int: "a number", float: "a number", bool: "a Boolean"}
    return names.get(type(cell), "")


def _is_packed_alike(expected: Column, actual: Column) -> bool:
    """A quick way to see that two columns agree. Cells that are not packed need a closer look."""
    is_read_alike = expected.form != "text" or expected.dtype == actual.dtype
    return is_read_alike and not expected.held_values() and expected.has_data_of(actual)


class TableComparer:
    """Compares two Series, or two DataFrames. Without `to_source`, the words are not worked out."""

    def __init__(
        self,
        expected: Table,
        actual: Table,
        how: Comparison,
        same: Same,
        to_source: ToSource | None = None,
    ) -> None:
        self._expected, self._actual = expected, actual
        self._how, self._same, self._to_source = how, same, to_source
        self._cell_how, self._label_how = how.for_items(), how.for_labels()
        self._places: list[int] = []  # of each expected column, among the actual ones

    def first_difference(self) -> TableDifference | None:
        return self._in_header() or self._in_rows() or self._in_dtypes() or self._in_names()

    def _text(self, cell: Any) -> str:
        return clip(cell_text(cell, self._to_source), _QUOTED) if self._to_source else ""

    def _some(self, labels: list[Any]) -> str:
        shown = [self._text(label) for label in labels[:5]]
        return listed([*shown, f"{len(labels) - 5} more"] if len(labels) > 5 else shown)

    def _in_header(self) -> TableDifference | None:
        if self._expected.is_series:
            self._places = [0]
            return None
        ours, theirs = self._expected.header.all(), self._actual.header.all()
        unused = list(range(len(theirs)))
        for at, label in enumerate(ours):
            fitting = (
                n for n in unused if cells_agree(label, theirs[n], self._label_how, self._same)
            )
            if (found := next(fitting, None)) is None:
                return TableDifference(self._lacks_column(label, theirs), Spot(column=at))
            unused.remove(found)
            self._places.append(found)
        if unused:
            told = f"has an extra column {self._text(theirs[unused[0]])}"
            if theirs[unused[0]] in self._expected.index.names:
                told += ", which should be in its index"
            return TableDifference(told, Spot(), Spot(column=unused[0]))
        moved = [at for at, place in enumerate(self._places) if at != place]
        if moved and self._how.columns == "exact":
            spot = Spot(column=moved[0])
            got, wanted = self._text(theirs[moved[0]]), self._text(ours[moved[0]])
            told = f"has the right columns in the wrong order: {got} comes where {wanted} should"
            return TableDifference(told, spot, spot)
        return None

    def _lacks_column(self, label: Any, others: list[Any]) -> str:
        told = f"lacks the column {self._text(label)}"
        if label in self._actual.index.names:
            return f"{told}, which is in its index instead"
        return f"{told} (it has {self._some(others)})" if others else told

    def _value_pairs(self) -> list[_Pair]:
        ours, theirs = self._expected.columns, self._actual.columns
        return [_Pair(ours[at], theirs[place], at, place) for at, place in enumerate(self._places)]

    def _index_pairs(self) -> list[_Pair]:
        if self._how.index == "ignore":
            return []
        ours, theirs = self._expected.index.levels, self._actual.index.levels
        return [_Pair(ours[at], theirs[at], at, at) for at in range(-len(ours), 0)]

    def _cells(self, pair: _Pair) -> ColumnPair:
        how = self._label_how if pair.expected_at < 0 else self._cell_how
        return ColumnPair(pair.expected.cells, pair.actual.cells, how)

    def _first_cell(self, pairs: list[_Pair]) -> tuple[int, _Pair] | None:
        """Find the first row in which the tables differ, and the first column in that row."""
        found, rows = None, self._expected.index.size
        for pair in pairs:
            if _is_packed_alike(pair.expected, pair.actual):
                continue
            if (row := self._cells(pair).first_difference(self._same, rows)) is not None:
                found, rows = (row, pair), row
        return found

    def _unpaired(self, pairs: list[_Pair]) -> tuple[list[int], list[int]]:
        return unpaired_rows([self._cells(pair) for pair in pairs], self._same)

    def _is_unordered(self) -> bool:
        return self._how.rows == "any" or self._how.order != "exact"

    def _is_explained(self) -> bool:
        largest = max(self._expected.cell_count, self._actual.cell_count)
        return self._to_source is not None and largest <= _EXPLAINED

    def _in_rows(self) -> TableDifference | None:
        ours, theirs = self._expected.index, self._actual.index
        if self._how.index == "compare" and len(ours.levels) != len(theirs.levels):
            levels = count(len(theirs.levels), "level")
            return TableDifference(f"has an index of {levels}, but should have {len(ours.levels)}")
        pairs = self._index_pairs() + self._value_pairs()
        if ours.size != theirs.size:
            return self._in_row_count(pairs)
        if (first := self._first_cell(pairs)) is None:
            return None
        if self._is_unordered():
            missing, extra = self._unpaired(pairs)
            return self._lone_rows(missing[0], extra[0]) if missing else None
        return self._in_order(pairs, *first)

    def _in_row_count(self, pairs: list[_Pair]) -> TableDifference:
        wanted, got = self._expected.index.size, self._actual.index.size
        told = f"has {row_count(self._actual)}, but should have {wanted:,}"
        if self._to_source is None:
            return TableDifference(told)
        if self._is_explained():
            # Rows may have been numbered afresh, so their values alone may pair more of them.
            ways = [self._unpaired(own) for own in (pairs, self._value_pairs()) if own]
            missing, extra = min(ways, key=lambda lone: len(lone[0]), default=([], []))
            if got > wanted and extra and (not missing or self._is_unordered()):
                told += f". One too many is the row {self._row_text(self._actual, extra[0])}"
                return TableDifference(told, Spot(), Spot(extra[0]))
            if missing and (not extra or self._is_unordered()):
                told += f". It lacks the row {self._row_text(self._expected, missing[0])}"
                return TableDifference(told, Spot(missing[0]))
        first = self._first_cell(pairs)
        row = first[0] if first else min(wanted, got)
        return TableDifference(told, Spot(row), Spot(row))

    def _row_text(self, table: Table, row: int) -> str:
        cells = ", ".join(self._text(column.cells[row]) for column in table.columns[:6])
        if len(table.columns) > 6:
            cells += ", ..."
        if self._how.index == "ignore":
            return f"({cells})"
        return f"labelled {self._text(table.index.at(row))} ({cells})"

    def _lone_rows(self, missing: int, extra: int) -> TableDifference:
        wanted, got = self._row_text(self._expected, missing), self._row_text(self._actual, extra)
        told = f"lacks the row {wanted}, and has an extra row {got}"
        values = self._value_pairs()
        if self._index_pairs() and self._is_explained() and not self._unpaired(values)[0]:
            told = f"has the right values, but the wrong index labels: it {told}"
        return TableDifference(told, Spot(missing), Spot(extra))

    def _in_order(self, pairs: list[_Pair], row: int, pair: _Pair) -> TableDifference:
        spots = Spot(row, pair.expected_at), Spot(row, pair.actual_at)
        if self._to_source is None:
            return TableDifference("differs", *spots)
        if pair.expected_at < 0:
            wanted, got = (self._text(t.index.at(row)) for t in (self._expected, self._actual))
            told = f"has the label {got} at position {row}, but should have {wanted}"
        else:
            told = self._cell_words(row, pair)
        if self._is_explained() and not self._unpaired(self._moving_with_rows(pairs))[0]:
            told = f"has the right rows in the wrong order: it {told}"
        elif pair.expected_at < 0 and not self._first_cell(self._value_pairs()):
            told = f"has the right values, but the wrong index labels: it {told}"
        return TableDifference(told, *spots)

    def _moving_with_rows(self, pairs: list[_Pair]) -> list[_Pair]:
        """Leave out an index that only numbers the rows, since it stays put when they move."""
        is_numbered = self._expected.index.are_positions() and self._actual.index.are_positions()
        return self._value_pairs() if is_numbered else pairs

    def _cell_words(self, row: int, pair: _Pair) -> str:
        table, cells = self._expected, (pair.expected.cells[row], pair.actual.cells[row])
        wanted, got = ("a missing value" if cell is None else self._text(cell) for cell in cells)
        types = [_type_name(cell) for cell in cells]
        if types[0] != types[1] and all(types):
            wanted, got = f"{wanted} ({types[0]})", f"{got} ({types[1]})"
        if self._how.index == "ignore" or table.index.are_positions():
            place = f"row {row}"
        else:
            place = f"the row labelled {self._text(table.index.at(row))}"
        if not table.is_series:
            place += f", column {self._text(table.header.at(pair.expected_at))}"
        return f"has {got} in {place}, but should have {wanted}"

    def _in_dtypes(self) -> TableDifference | None:
        if self._how.dtypes == "ignore":
            return None
        for pair in self._index_pairs() + self._value_pairs():
            wanted, got = _dtype(pair.expected), _dtype(pair.actual)
            if wanted == got:
                continue
            place = ""
            if pair.expected_at < 0:
                place = " in its index"
            elif not self._expected.is_series:
                place = f" in the column {self._text(self._expected.header.at(pair.expected_at))}"
            told = f"has the dtype {clip(got, 200)}{place}, but should have {clip(wanted, 200)}"
            return TableDifference(told, Spot(None, pair.expected_at), Spot(None, pair.actual_at))
        return None

    def _in_names(self) -> TableDifference | None:
        if self._how.names == "ignore":
            return None
        expected, actual = self._expected, self._actual
        named = []
        if expected.is_series:
            named.append(("is named", expected.header.all(), actual.header.all()))
        else:
            named.append(("has column labels named", expected.header.names, actual.header.names))
        if self._how.index == "compare":
            named.append(("has an index named", expected.index.names, actual.index.names))
        for words, ours, theirs in named:
            if not self._same(ours, theirs, self._label_how):
                got, wanted = self._some(theirs), self._some(ours)
                return TableDifference(f"{words} {got}, but the name should be {wanted}")
        return None

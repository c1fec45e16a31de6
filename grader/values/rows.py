"""Comparing rows of cells, as tables and the points of plots have, in order or in any order."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.values import pairing
from grader.values.scalars import close, has_tolerance, margins, normal
from grader.values.standins import Instance

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

Same = Callable[[Any, Any, "Comparison"], bool]

_REAL = (int, float)


def cells_agree(expected: Any, actual: Any, how: Comparison, same: Same) -> bool:
    """Compare two cells. 4 and 4.0 are alike, since one missing value makes a column floats."""
    if type(expected) in _REAL and type(actual) in _REAL:
        return close(expected, actual, how)
    return same(expected, actual, how)


class ColumnPair(NamedTuple):
    """One column of the expected rows, the same column of the actual rows, and how to compare."""

    expected: Sequence[Any]
    actual: Sequence[Any]
    how: Comparison

    def first_difference(self, same: Same, rows: int) -> int | None:
        """Find the first of so many rows in which the two differ."""
        how = self.how
        relative, _ = margins(how, is_float=True)
        for row, a, b in zip(range(rows), self.expected, self.actual, strict=False):
            if type(a) is float and type(b) is float:
                if not (math.isclose(a, b, rel_tol=relative) or close(a, b, how)):
                    return row
            elif type(a) in (int, str) and type(b) is type(a) and a == b:
                continue
            elif not cells_agree(a, b, how, same):
                return row
        return None


def _is_number(cell: Any, how: Comparison) -> bool:
    if type(cell) is bool:
        return how.numbers == "any"
    if type(cell) is int:
        return cell.bit_length() < 1000  # so that it fits a float
    return type(cell) is float or type(cell).__name__ in ("Decimal", "Fraction")


def likeness_keys(pair: ColumnPair) -> list[list[Any]]:
    """Give each cell of each side a key, such that cells that may agree have equal keys.

    Numbers share a key if a chain of steps within the tolerance joins them.
    """
    how, sides = pair.how, (pair.expected, pair.actual)
    numbers = {cell for side in sides for cell in side if _is_number(cell, how) and cell == cell}
    ordered = sorted(numbers)
    chains = dict(zip(ordered, range(len(ordered)), strict=True))
    if has_tolerance(how) or any(type(number) is float for number in ordered):
        relative, absolute = margins(how, is_float=True)
        for low, high in pairwise(ordered):
            try:
                if math.isclose(low, high, rel_tol=relative, abs_tol=absolute):
                    chains[high] = chains[low]
            except OverflowError:
                continue

    def key(cell: Any) -> Any:
        if type(cell) is str:
            return normal(cell, how)
        if _is_number(cell, how):
            return chains.get(cell)
        if type(cell) is Instance and type(text := cell.attributes.get("value")) is str:
            return normal(text, how)  # a date, a duration or a period
        return (cell,) if type(cell) is bool else None

    return [[key(cell) for cell in side] for side in sides]


def _numbers(cells: list[Any]) -> list[Any]:
    return [cell for cell in cells if type(cell) in _REAL]


def _in_step(
    ours: list[int], theirs: list[int], fits: Callable[[int, int], bool]
) -> tuple[list[int], list[int]]:
    """Pair up two sorted lists of rows, looking a little way ahead, and give the leftovers."""
    missing, waiting = [], theirs[::-1]
    passed_over: list[int] = []
    for row in ours:
        ahead = range(len(waiting) - 1, max(-1, len(waiting) - 20), -1)
        found = next((place for place in ahead if fits(row, waiting[place])), None)
        if found is None:
            missing.append(row)
        else:
            passed_over += waiting[found + 1 :]
            del waiting[found:]
    return missing, passed_over + waiting


def _unpaired_by_likeness(pairs: Sequence[ColumnPair], same: Same) -> tuple[list[int], list[int]]:
    """Sort the rows into groups that may agree, and pair them up within each group."""

    def fits(ours: int, theirs: int) -> bool:
        return all(cells_agree(a[ours], b[theirs], how, same) for a, b, how in pairs)

    keys = [likeness_keys(pair) for pair in pairs]
    groups: dict[Any, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side in (0, 1):
        for row, key in enumerate(zip(*(column[side] for column in keys), strict=True)):
            groups[key][side].append(row)
    missing, extra = [], []
    for ours, theirs in groups.values():
        if len(ours) == len(theirs) and all(map(fits, ours, theirs)):
            continue
        ours.sort(key=lambda row: _numbers([pair.expected[row] for pair in pairs]))
        theirs.sort(key=lambda row: _numbers([pair.actual[row] for pair in pairs]))
        lone = _in_step(ours, theirs, fits)
        if all(lone) and max(len(ours), len(theirs)) <= pairing.MOST:
            lone = pairing.unpaired(ours, theirs, fits)
        elif all(lone) and max(map(len, lone)) <= pairing.MOST:
            lone = pairing.unpaired(*lone, fits)
        missing += lone[0]
        extra += lone[1]
    return sorted(missing), sorted(extra)


def _exact_keys(cells: Sequence[Any]) -> Sequence[Any]:
    """Give each cell a key that only a cell which surely agrees with it has too."""
    if set(map(type, cells)) <= {int, float, str, type(None)}:
        return cells
    return [cell if type(cell) in (int, float, str) else (repr(cell),) for cell in cells]


def unpaired_rows(pairs: Sequence[ColumnPair], same: Same) -> tuple[list[int], list[int]]:
    """List the expected rows that have no partner among the actual ones, and the reverse."""
    ours = list(zip(*(_exact_keys(pair.expected) for pair in pairs), strict=True))
    theirs = list(zip(*(_exact_keys(pair.actual) for pair in pairs), strict=True))
    twins = Counter(ours) & Counter(theirs)
    missing, extra = pairing.without_twin(ours, twins), pairing.without_twin(theirs, twins)
    if not missing or not extra:
        return missing, extra
    if any(has_tolerance(pair.how) for pair in pairs):  # a twin may be needed as another's partner
        return _unpaired_by_likeness(pairs, same)
    rest = [
        ColumnPair([a[row] for row in missing], [b[row] for row in extra], how)
        for a, b, how in pairs
    ]
    still_missing, still_extra = _unpaired_by_likeness(rest, same)
    return [missing[row] for row in still_missing], [extra[row] for row in still_extra]

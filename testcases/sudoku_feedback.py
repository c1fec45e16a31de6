"""The sudoku bank's `valid`, `explain` and `shrink` hooks for lists of values and for boards."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isqrt
from typing import Any

from sudoku_boards import KINDS, Board, Cell, canonical, filled, sparse, unit, values_at
from sudoku_tours import valid_tour

from grader import Explanation


def is_square(number: int) -> bool:
    return number > 0 and isqrt(number) ** 2 == number


def valid_values(values: object) -> bool:
    """Is it a flat list without True or 1.0, which the assignment leaves open?"""
    return isinstance(values, list) and all(
        value is None or type(value) in (int, str) or (type(value) is float and value % 1 > 0)
        for value in values
    )


def valid_board(board: Any) -> bool:
    return valid_tour(board) and is_square(len(board))


def valid_unit(board: Any, index: object) -> bool:
    return valid_board(board) and type(index) is int and 0 <= index < len(board)


def fault(values: Sequence[object], where: str) -> tuple[str, list[int]] | None:
    """The first thing wrong with these values, in words, and the positions at fault."""
    for position, value in enumerate(values):
        if not isinstance(value, int):
            return f"{value!r} in {where} is not an integer", [position]
        if not 0 <= value <= len(values):
            return f"{value} in {where} is outside the range 0 to {len(values)}", [position]
        if value and values.count(value) > 1:
            places = [place for place, other in enumerate(values) if other == value]
            times = "twice" if len(places) == 2 else f"{len(places)} times"
            return f"{value} appears {times} in {where}", places
    return None


def all_is_well(values: Sequence[object], where: str) -> str:
    if not any(values):
        return f"{where} holds only 0, the blank, which is legal any number of times"
    return f"every value in {where} is from 0 to {len(values)}, and no value but 0 is repeated"


def explain_values(values: list[object]) -> Explanation:
    if not is_square(len(values)):
        return Explanation(reason=f"the length, {len(values)}, is not one of 1, 4, 9, 16 and so on")
    reason, places = fault(values, "the list") or (all_is_well(values, "the list"), [])
    return Explanation(reason=reason, marked=tuple((0, place) for place in places))


def explain_unit(kind: str, board: Board, index: int) -> Explanation:
    cells = unit(len(board), kind, index)
    values, where = values_at(board, cells), f"{kind} {index}"
    reason, places = fault(values, where) or (all_is_well(values, where), [])
    return Explanation(
        reason=reason,
        block=isqrt(len(board)),
        blank=0,
        region=cells,
        marked=tuple(cells[place] for place in places),
    )


def explain_board(board: Board) -> Explanation:
    for kind in KINDS:
        for index in range(len(board)):
            found = explain_unit(kind, board, index)
            if found.marked:
                return found
    return Explanation(
        reason=f"every value is from 0 to {len(board)}, and no row, column or block "
        "repeats a value other than 0",
        block=isqrt(len(board)),
        blank=0,
    )


def with_parts_removed(items: list[Any], parts: int) -> Iterator[list[Any]]:
    """The items cut into this many runs, with each run left out in turn."""
    step = max(1, -(-len(items) // parts))
    for start in range(0, len(items), step):
        yield items[:start] + items[start + step :]


def thinned(values: dict[Any, Any], at_fault: Sequence[Any]) -> Iterator[dict[Any, Any]]:
    """Fewer filled places: none, those at fault, or all but a run of them. Then lower numbers."""
    choices = [[], list(at_fault[:2])]
    for parts in (2, 4, 8):
        choices += with_parts_removed(list(values), parts)
    for kept in dict.fromkeys(map(tuple, choices)):
        if len(kept) < len(values):
            yield {place: values[place] for place in kept}
    numbers = sorted({value for value in values.values() if isinstance(value, int)})
    for old in numbers if len(numbers) <= 2 else []:
        for new in range(1, min(old, 27)) if old > 0 else range(-1, old, -1)[:1]:
            yield {place: new if value == old else value for place, value in values.items()}


def short_lists(size: int, odd: list[object]) -> Iterator[list[object]]:
    """Lists of one length with at most two filled places, and then a full one."""
    blanks: list[object] = [0] * size
    yield blanks
    if is_square(size):
        for value in dict.fromkeys([1, size, size + 1, -1, *odd]):
            yield [value, *blanks[1:]]
            yield [*blanks[1:], value]
    if is_square(size) and size > 1:
        for first, second in ((1, 1), (1, 2), (size, size)):
            yield [first, second, *blanks[2:]]
            yield [first, *blanks[2:], second]
            yield [*blanks[2:], first, second]
    yield list(range(1, size + 1))


def shrink_values(values: list[object]) -> Iterator[tuple[list[object]]]:
    size = len(values)
    places = {place: value for place, value in enumerate(values) if value != 0}
    for kept in thinned(places, [place for _, place in explain_values(values).marked]):
        yield ([kept.get(place, 0) for place in range(size)],)
    odd = [value for value in values if not isinstance(value, int)]
    for shorter in range(size):
        yield from ((candidate,) for candidate in short_lists(shorter, odd[:1]))
    for place in places:
        yield ([*values[:place], 0, *values[place + 1 :]],)


def small_boards(side: int) -> Iterator[tuple[Board, int]]:
    """Boards with at most two filled cells, then a full one, each with the index to ask about."""
    n = isqrt(side)
    indexes = range(side) if side <= 9 else (0, 1, n, 9, side - 1)
    for index in indexes:
        yield sparse(side, {}), index
    for index in indexes:
        for kind in KINDS if side > 1 else KINDS[:1]:
            cells = unit(side, kind, index)
            for value in dict.fromkeys((1, side, side + 1, -1)):
                yield sparse(side, {cells[-1]: value}), index
            for other in dict.fromkeys((cells[0], cells[-2]) if side > 1 else ()):
                yield sparse(side, {other: 1, cells[-1]: 1}), index
    if side > 1:
        last = side - 1
        apart: list[tuple[Cell, Cell]] = [((0, 0), (n, n)), ((0, last), (last, 0))]
        for a, b in apart:
            yield sparse(side, {a: 1, b: 1}), 0
    yield canonical(side), 0


def simpler_boards(kind: str | None, board: Board, index: int) -> Iterator[tuple[Board, int]]:
    """Simpler questions about one kind of unit, or about the whole board if `kind` is None.

    Thinning in bulk comes before the smaller boards only to save attempts: it is tried again
    after every success, and it usually reaches two cells in a dozen.
    """

    def at_fault(board: Board, index: int) -> tuple[Cell, ...]:
        return (explain_unit(kind, board, index) if kind else explain_board(board)).marked

    side, values, marked = len(board), filled(board), at_fault(board, index)
    for kept in thinned(values, marked):
        yield sparse(side, kept), index
    for n in range(1, isqrt(side)):
        for candidate in small_boards(n * n):
            if bool(at_fault(*candidate)) == bool(marked):
                yield candidate
    for cells in with_parts_removed(list(values), len(values)) if len(values) > 8 else ():
        yield sparse(side, {cell: values[cell] for cell in cells}), index


def shrink_board(board: Board) -> Iterator[tuple[Board]]:
    return ((simpler,) for simpler, _ in simpler_boards(None, board, 0))


explain_row, explain_col, explain_block = (partial(explain_unit, kind) for kind in KINDS)
shrink_row, shrink_col, shrink_block = (partial(simpler_boards, kind) for kind in KINDS)

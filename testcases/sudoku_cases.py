"""The sudoku bank's support file: the names that sudoku.yaml uses, and its Sudoku generators.

The boards hold only faults that the lists hold too, at the same sizes. So a flaw in
areLegalValues is charged there, and its callers keep their marks by follow-through.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product
from math import isqrt
from random import Random

from sudoku_boards import (
    CANONICAL,
    EXAMPLE,
    IRREGULAR,
    KINDS,
    Board,
    canonical,
    empty,
    exchange,
    parse,
    put,
    puzzle,
    solved,
    sparse,
    unit,
    units_of,
    updated,
    values_at,
)
from sudoku_feedback import (
    explain_block,
    explain_board,
    explain_col,
    explain_row,
    explain_values,
    shrink_block,
    shrink_board,
    shrink_col,
    shrink_row,
    shrink_values,
    valid_board,
    valid_unit,
    valid_values,
)
from sudoku_tours import (
    explain_tour,
    large_moves,
    large_numbers,
    shrink_tour,
    small_moves,
    small_numbers,
    valid_tour,
)

# Imported for the bank alone.
__all__ = [
    "CANONICAL",
    "EXAMPLE",
    "IRREGULAR",
    "explain_block",
    "explain_board",
    "explain_col",
    "explain_row",
    "explain_tour",
    "explain_values",
    "large_moves",
    "large_numbers",
    "shrink_block",
    "shrink_board",
    "shrink_col",
    "shrink_row",
    "shrink_tour",
    "shrink_values",
    "small_moves",
    "small_numbers",
    "valid_board",
    "valid_tour",
    "valid_unit",
    "valid_values",
]

# For the design rules. Both are legal, so no caller may stop early, and no two of their units
# hold the same values, so a call shows which unit was read whatever order it was read in.
DISTINCT_4 = parse("0320 1034 0410 2000")
DISTINCT_9 = parse(
    "530187904 178042000 209060108 010029065 050870092 924600807 700290030 360710249 092006781"
)

Lists = Iterator[tuple[Sequence[object]]]


def legal_list(rng: Random, size: int, blanks: int = 0) -> list[object]:
    values: list[object] = [*rng.sample(range(1, size + 1), size - blanks), *[0] * blanks]
    rng.shuffle(values)
    return values


def legal_lists(rng: Random, size: int) -> Lists:
    yield (list(range(1, size + 1)),)
    yield (list(range(size, 0, -1)),)
    yield (list(range(size)),)
    yield ([0] * (size - 1) + [size],)
    for blanks in sorted({0, 1, 2, size // 2, size - 2, size - 1, size}):
        yield (legal_list(rng, size, blanks),)


def holding(rng: Random, size: int, value: object, places: Sequence[int]) -> tuple[list[object]]:
    """A list, full or with blanks, that is legal but for this value at these places."""
    others = legal_list(rng, size, rng.choice((0, size // 2)))
    if value in others:  # it moves to the first place, which keeps a full list full
        others[others.index(value)] = others[places[0]]
    return ([value if place in places else other for place, other in enumerate(others)],)


def lengths(rng: Random) -> Lists:
    """Values that would be legal if only the length were."""
    for size in (2, 3, 5, 6, 8, 10):
        yield ([0] * size,)
    for size in (*range(2, 11), 12, 15, 16, 17, 18, 24, 25, 26, 27, 32, 35, 36, 49, 50):
        yield (legal_list(rng, size),)
    yield ([1, 2, 3, 4, 0],)  # the filled places alone would be a legal list


def repeats(rng: Random) -> Lists:
    for size in (4, 9):
        yield from legal_lists(rng, size)
        for count, places in enumerate(combinations(range(size), 2)):
            yield holding(rng, size, count % size + 1, places)
        yield holding(rng, size, 2, (0, 2, 3))
        yield ([size] * size,)
    for places, value in product(combinations(range(4), 2), (1, 4)):
        yield ([value if place in places else 0 for place in range(4)],)


def ranges(rng: Random) -> Lists:
    for size in (4, 9):
        yield (legal_list(rng, size),)
        yield (legal_list(rng, size, 1),)
        for place, value in product(range(size), (size + 1, -1)):
            yield holding(rng, size, value, [place])
        for value in (size + 1, -1, -size, size + 2, size * size, 100):
            yield ([0] * (size - 1) + [value],)
        yield (list(range(2, size + 2)),)
        yield (list(range(-1, size - 1)),)
        yield ([-value for value in range(1, size + 1)],)
        yield ([0, *range(2, size), size + 1],)  # the sum is that of a full list


def non_integers(rng: Random) -> Lists:
    for size in (4, 9):
        yield (legal_list(rng, size),)
        for value, place in product((1.5, "1", None), (0, size // 2, size - 1)):
            yield holding(rng, size, value, [place])
    for other in (0.5, 2.5, "a", "", "0", None):
        yield ([0, other, 0, 0],)


def long_lists(rng: Random) -> Lists:
    for size in (16, 25):
        last = size - 1
        yield from legal_lists(rng, size)
        yield ([1, 11, 10, 12, 2] + [0] * (size - 5),)  # they share digits, and nothing else
        for value, places in zip(
            (1, 9, 10, 11, size - 1, size),
            ((0, 1), (0, last), (last - 1, last), (9, 12), (3, 10), (5, last - 2)),
            strict=True,
        ):
            yield holding(rng, size, value, places)
        for value, place in product((size + 1, -1), (0, 11, last)):
            yield holding(rng, size, value, [place])
    yield (legal_list(rng, 100, 20),)
    yield holding(rng, 36, 36, (26, 35))


def one_clash(rng: Random, side: int, kind: str, index: int, place: int | None = None) -> Board:
    """A board on which only this unit is illegal: two cells clash, one of them at `place`."""
    cells = unit(side, kind, index)
    a = rng.choice(cells) if place is None else cells[place]
    b = rng.choice([b for b in cells if units_of(side, a) & units_of(side, b) == {(kind, index)}])
    board, value = puzzle(rng, side, rng.choice((0, 0.4))), rng.randint(1, side)
    seen_by_either = units_of(side, a) | units_of(side, b)
    rivals = {
        (row, col): 0
        for other in seen_by_either
        for row, col in unit(side, *other)
        if board[row][col] == value
    }
    return updated(board, {**rivals, a: value, b: value})


def one_legal_unit(rng: Random, side: int, kind: str, index: int) -> Board:
    """A board on which this unit is legal, and every cell outside it repeats one of its values."""
    cells = unit(side, kind, index)
    values = values_at(solved(rng, side), cells)
    repeated = rng.choice(values)
    return updated([[repeated] * side] * side, dict(zip(cells, values, strict=True)))


def unit_cases(kind: str, sides: Sequence[int], rng: Random) -> Iterator[tuple[Board, int]]:
    """Questions about one kind of unit, where reading any other cells gives the wrong answer."""
    for side in sides:
        n, last = isqrt(side), side - 1
        indexes = {16: (0, 9, 15), 25: (7, 24)}.get(side, range(side))
        for index in indexes:
            yield one_legal_unit(rng, side, kind, index), index
            board = one_clash(rng, side, kind, index, last - index if side < 25 else index)
            yield board, index
            if side < 16 or index == 0:
                yield board, (index + rng.randrange(1, side)) % side
        if side < 25:
            for index, place, value in ((1, last, side + 1), (last - n, 0, -1)):
                yield updated(puzzle(rng, side), {unit(side, kind, index)[place]: value}), index
            yield solved(rng, side), last
        if side < 16:
            yield empty(side), n
        if side == 4:
            for index in range(4):
                for pair in combinations(unit(4, kind, index), 2):
                    yield sparse(4, dict.fromkeys(pair, 1)), index


rows_4, cols_4, blocks_4 = (partial(unit_cases, kind, [4]) for kind in KINDS)
rows_9, cols_9, blocks_9 = (partial(unit_cases, kind, [9]) for kind in KINDS)
large_rows, large_cols, large_blocks = (partial(unit_cases, kind, [16, 25]) for kind in KINDS)


def full_but_illegal(rng: Random, side: int) -> Iterator[Board]:
    """Full boards on which only the columns, only the rows, or only the blocks are wrong."""
    last = side - 1
    yield exchange(solved(rng, side), (last, last - 1), (last, last))
    yield exchange(solved(rng, side), (last - 1, 0), (last, 0))
    digits = rng.sample(range(1, side + 1), side)
    yield [digits[row:] + digits[:row] for row in range(side)]


def small_sudokus(side: int, rng: Random) -> Iterator[tuple[Board]]:
    """Legal boards, and for each unit a board that only it shows to be illegal."""
    n, last = isqrt(side), side - 1
    yield (empty(side),)
    yield (canonical(side),)
    for blanks in (0, 0, 0, 0.1, 0.4, 0.4, 0.8):
        yield (puzzle(rng, side, blanks),)
    # These share a diagonal, a position in their blocks, or a corner; no rule forbids that.
    for pair in (((0, 0), (n, n)), ((0, last), (last, 0)), ((n - 1, n - 1), (n, n))):
        yield (sparse(side, dict.fromkeys(pair, 1)),)
    # No value fits the top right cell, and yet no rule is broken.
    yield (sparse(side, {(0, col): col + 1 for col in range(last)} | {(last, last): side}),)
    for kind, index in product(KINDS, range(side)):
        yield (one_clash(rng, side, kind, index),)
    yield from ((board,) for board in full_but_illegal(rng, side))
    for row, col, value in ((0, 0, side + 1), (last, last, side + 1), (1, n, -1)):
        yield (put(puzzle(rng, side), row, col, value),)
    yield ([[value + 1 for value in row] for row in solved(rng, side)],)


def sudokus_4(rng: Random) -> Iterator[tuple[Board]]:
    yield from small_sudokus(4, rng)
    for a, b in combinations(product(range(4), range(4)), 2):
        if len(units_of(4, a) & units_of(4, b)) == 1:
            yield (sparse(4, {a: 1, b: 1}),)


sudokus_9 = partial(small_sudokus, 9)


def large_sudokus(rng: Random) -> Iterator[tuple[Board]]:
    yield (solved(rng, 16),)
    yield (puzzle(rng, 16),)
    for kind, index in product(KINDS, (11, 15)):
        yield (one_clash(rng, 16, kind, index),)
    yield (put(puzzle(rng, 16), 13, 10, 17),)
    yield (puzzle(rng, 25),)
    for kind in KINDS:
        yield (one_clash(rng, 25, kind, 24),)
    yield (one_clash(rng, 25, "block", 8),)

"""Sudoku boards for both Sudoku banks: named ones, their units, and moves that keep them legal.

A unit is a row, a column or a block. No function here changes its arguments.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from math import isqrt
from random import Random

Board = list[list[int]]
Cell = tuple[int, int]

KINDS = ("row", "column", "block")


def parse(rows: str) -> Board:
    """A board from one word of digits per row."""
    return [[int(digit) for digit in word] for word in rows.split()]


EXAMPLE = parse(
    "530070000 600195000 098000060 800060003 400803001 700020006 060000280 000419005 000080079"
)
CANONICAL = parse(
    "123456789 456789123 789123456 234567891 567891234 891234567 345678912 678912345 912345678"
)
IRREGULAR = parse(
    "516893742 279145683 834627915 923574861 145268397 768319254 487931526 651782439 392456178"
)


@cache
def unit(side: int, kind: str, index: int) -> tuple[Cell, ...]:
    """The cells of a unit, in reading order. Blocks are numbered across, then down."""
    if kind == "row":
        return tuple((index, col) for col in range(side))
    if kind == "column":
        return tuple((row, index) for row in range(side))
    n = isqrt(side)
    return tuple((index // n * n + i // n, index % n * n + i % n) for i in range(side))


def units_of(side: int, cell: Cell) -> set[tuple[str, int]]:
    """The kind and index of the three units that hold a cell."""
    n = isqrt(side)
    row, col = cell
    return {("row", row), ("column", col), ("block", row // n * n + col // n)}


def values_at(board: Board, cells: Iterable[Cell]) -> list[int]:
    return [board[row][col] for row, col in cells]


def filled(board: Board) -> dict[Cell, int]:
    return {(r, c): value for r, row in enumerate(board) for c, value in enumerate(row) if value}


def updated(board: Board, values: Mapping[Cell, int]) -> Board:
    copy = [row[:] for row in board]
    for (row, col), value in values.items():
        copy[row][col] = value
    return copy


def put(board: Board, row: int, col: int, value: int) -> Board:
    return updated(board, {(row, col): value})


def empty(side: int) -> Board:
    return [[0] * side for _ in range(side)]


def sparse(side: int, values: Mapping[Cell, int]) -> Board:
    return updated(empty(side), values)


# Moves that keep a legal board legal, and an illegal one illegal.


def relabel(board: Board, mapping: Mapping[int, int]) -> Board:
    return [[mapping.get(value, value) for value in row] for row in board]


def transpose(board: Board) -> Board:
    return [list(column) for column in zip(*board, strict=True)]


def mirror_rows(board: Board) -> Board:
    return [row[:] for row in reversed(board)]


def mirror_columns(board: Board) -> Board:
    return [row[::-1] for row in board]


def swap_bands(board: Board, a: int, b: int) -> Board:
    n = isqrt(len(board))
    source = {a: b, b: a}
    return [board[source.get(row // n, row // n) * n + row % n][:] for row in range(len(board))]


def swap_stacks(board: Board, a: int, b: int) -> Board:
    return transpose(swap_bands(transpose(board), a, b))


def shuffle_within_bands(rng: Random, board: Board) -> Board:
    """Unlike the other moves, this one changes which cells share a position in their blocks."""
    n = isqrt(len(board))
    return [row[:] for top in range(0, n * n, n) for row in rng.sample(board[top : top + n], n)]


def scramble(rng: Random, board: Board) -> Board:
    """The board after a random choice of all the moves."""
    side, n = len(board), isqrt(len(board))
    digits = range(1, side + 1)
    board = relabel(board, dict(zip(digits, rng.sample(digits, side), strict=True)))
    board = swap_bands(board, rng.randrange(n), rng.randrange(n))
    board = swap_stacks(board, rng.randrange(n), rng.randrange(n))
    board = shuffle_within_bands(rng, transpose(shuffle_within_bands(rng, board)))
    for move in (transpose, mirror_rows, mirror_columns):
        if rng.random() < 0.5:
            board = move(board)
    return board


def canonical(side: int) -> Board:
    """The solved board in which every row is a rotation of the first."""
    n = isqrt(side)
    return [[(r % n * n + r // n + c) % side + 1 for c in range(side)] for r in range(side)]


def solved(rng: Random, side: int) -> Board:
    # No move leads from the canonical 4×4 or 9×9 board to the irregular one.
    irregular = {4: parse("1234 3412 2143 4321"), 9: IRREGULAR}
    return scramble(rng, rng.choice([canonical(side), irregular.get(side) or canonical(side)]))


def puzzle(rng: Random, side: int, blanks: float = 0.4) -> Board:
    """A legal board in which about this share of the cells are blank."""
    return [[0 if rng.random() < blanks else value for value in row] for row in solved(rng, side)]


def exchange(board: Board, a: Cell, b: Cell) -> Board:
    first, second = values_at(board, (a, b))
    return updated(board, {a: second, b: first})

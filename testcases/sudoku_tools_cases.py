"""The sudoku_tools bank's support file: generators and hooks."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from random import Random
from typing import Any

from sudoku_boards import (
    CANONICAL,
    IRREGULAR,
    Board,
    Cell,
    exchange,
    put,
    relabel,
    solved,
    swap_bands,
    swap_stacks,
    transpose,
    unit,
    values_at,
)
from sudoku_tools_checks import is_another_solved_grid, is_scrambled_again

from grader import Explanation

# Imported for the bank alone.
__all__ = ["is_another_solved_grid", "is_scrambled_again"]

DIGITS = list(range(1, 10))
UNITS = list(product(("row", "column", "box"), range(9)))

Grids = Iterator[tuple[Board]]


def cells_of(kind: str, index: int) -> tuple[Cell, ...]:
    if kind == "box":
        return unit(9, "block", index % 3 * 3 + index // 3)
    return unit(9, kind, index)


def first_bad_unit(grid: Board) -> tuple[str, int] | None:
    return next((one for one in UNITS if sorted(values_at(grid, cells_of(*one))) != DIGITS), None)


def as_text(grid: Board) -> str:
    text = ""
    for r, c in product(range(9), repeat=2):
        gap = (" " if c % 3 else "   ") if c else ("\n" if r % 3 else "\n\n")
        text += gap + str(grid[r][c])
    return text.lstrip()


def shuffled_digits(rng: Random) -> dict[int, int]:
    """A mapping whose keys are not in order either."""
    return dict(zip(rng.sample(DIGITS, 9), rng.sample(DIGITS, 9), strict=True))


def grids(rng: Random) -> Grids:
    """Endless grids of digits. Every third is not solved, and has two equal rows."""
    while True:
        yield (solved(rng, 9),)
        yield (solved(rng, 9),)
        rows = [rng.choices(DIGITS, k=9) for _ in range(8)]
        yield (rows + [rows[rng.randrange(8)][:]],)


def every_index(rng: Random) -> Iterator[tuple[Board, int]]:
    return ((grid, index) for index, (grid,) in zip(range(9), grids(rng), strict=False))


def mirrors(rng: Random) -> Iterator[tuple[Board, str]]:
    return ((grid, axis) for (grid,) in grids(rng) for axis in ("horizontal", "vertical"))


def relabellings(rng: Random) -> Iterator[tuple[Board, dict[int, int]]]:
    return ((grid, shuffled_digits(rng)) for (grid,) in grids(rng))


def every_swap(rng: Random) -> Iterator[tuple[Board, int, int]]:
    for (a, b), (grid,) in zip(product(range(3), repeat=2), grids(rng), strict=False):
        yield grid, a, b


def scrambles(rng: Random) -> Iterator[tuple[Board, int]]:
    """Many seeds, since a random choice of moves can now and then leave a grid as it was."""
    for seed in range(30):
        yield solved(rng, 9), seed


def texts(rng: Random) -> Iterator[tuple[str]]:
    return ((as_text(grid),) for (grid,) in grids(rng))


def bad_rows(rng: Random) -> Grids:
    yield (solved(rng, 9),)
    for row in range(9):
        grid, col = solved(rng, 9), rng.randrange(9)
        yield (put(grid, row, col, grid[row][col - 1]),)  # its column and box are bad too
    yield (exchange(solved(rng, 9), (3, 4), (5, 4)),)  # two rows, and nothing else
    for value in (0, 10, -5):
        yield (relabel(solved(rng, 9), {5: value}),)  # nothing is repeated
    yield (relabel(solved(rng, 9), {1: 0, 9: 10}),)  # nor here, and every sum is 45
    yield (relabel(solved(rng, 9), {1: 2, 9: 8}),)  # every sum is 45


def bad_columns(rng: Random) -> Grids:
    """A row holds all nine digits, so bad columns come in twos, and column 8 is never first."""
    yield (solved(rng, 9),)
    for col in range(8):
        row = rng.randrange(9)
        yield (exchange(solved(rng, 9), (row, col), (row, col + 1)),)
    yield (exchange(solved(rng, 9), (0, 2), (0, 8)),)  # box 0 is bad too
    yield ([DIGITS[:] for _ in range(9)],)


def crossed(rng: Random) -> Iterator[Board]:
    """Endless grids in which two digits at the corners of a rectangle have changed places."""
    while True:
        grid = solved(rng, 9)
        for (top, bottom), left in product(combinations(range(9), 2), range(9)):
            right = grid[top].index(grid[bottom][left])
            if left < right and grid[bottom][right] == grid[top][left]:
                changed = exchange(grid, (top, left), (top, right))
                yield exchange(changed, (bottom, left), (bottom, right))


def bad_boxes(rng: Random) -> Grids:
    """Grids with good rows and columns, where each box that can be the first bad one is."""
    yield (solved(rng, 9),)
    yield ([DIGITS[row:] + DIGITS[:row] for row in range(9)],)
    # Bad boxes come in twos along both bands and stacks, so the first is not in the last of either.
    for index in (0, 1, 3, 4):
        yield (next(grid for grid in crossed(rng) if first_bad_unit(grid) == ("box", index)),)


def disjoint(rng: Random) -> Board:
    """A solved grid that keeps the fourth rule."""
    grid = relabel(CANONICAL, shuffled_digits(rng))
    grid = swap_stacks(swap_bands(grid, 0, rng.randrange(3)), 0, rng.randrange(3))
    return rng.choice([grid, transpose(grid)])


def solved_for_groups(rng: Random) -> Grids:
    for left in (0, 3, 6):
        yield (disjoint(rng),)
        # Two columns of a stack change places: still solved, and wrong at six positions only.
        grid = transpose(CANONICAL)
        grid[left + 1], grid[left + 2] = grid[left + 2], grid[left + 1]
        yield (grid,)
        yield (transpose(grid),)
    yield (relabel(IRREGULAR, shuffled_digits(rng)),)


def one_bad_group(rng: Random) -> Grids:
    """For each position, and each box, a grid in which only that one cell breaks the rule."""
    yield ([[r // 3 * 3 + c // 3 + 1 for c in range(9)] for r in range(9)],)
    yield (disjoint(rng),)
    for position, index in enumerate(rng.sample(range(9), 9)):
        grid, (row, col) = disjoint(rng), cells_of("box", index)[position]
        yield (put(grid, row, col, grid[row][col] % 9 + 1),)
    yield (relabel(disjoint(rng), {1: 2, 9: 8}),)  # every sum is 45


def valid_grid(grid: Any, allowed: range = range(1, 10)) -> bool:
    return (
        isinstance(grid, list)
        and len(grid) == 9
        and all(isinstance(line, list) and len(line) == 9 for line in grid)
        and all(type(value) is int and value in allowed for line in grid for value in line)
    )


def valid_integers(grid: Any) -> bool:
    return valid_grid(grid, range(-99, 100))


def valid_index(grid: Any, index: object) -> bool:
    return valid_grid(grid) and type(index) is int and 0 <= index < 9


def valid_mirror(grid: Any, axis: object) -> bool:
    return valid_grid(grid) and axis in ("horizontal", "vertical")


def valid_relabelling(grid: Any, mapping: object) -> bool:
    return (
        valid_grid(grid)
        and isinstance(mapping, dict)
        and sorted(mapping) == sorted(mapping.values()) == DIGITS
    )


def valid_swap(grid: Any, a: object, b: object) -> bool:
    return valid_grid(grid) and all(type(index) is int and 0 <= index < 3 for index in (a, b))


def valid_scramble(grid: Any, seed: object) -> bool:
    return valid_grid(grid) and first_bad_unit(grid) is None and type(seed) is int


def valid_text(text: str) -> bool:
    digits = [int(letter) for letter in text if letter in "123456789"]
    return len(digits) == 81 and as_text([digits[i : i + 9] for i in range(0, 81, 9)]) == text


def explain_unit(kind: str, grid: Board, index: int) -> Explanation:
    cells = cells_of(kind, index)
    (top, left), (bottom, right) = cells[0], cells[-1]
    reason = f"box {index} covers rows {top} to {bottom} and columns {left} to {right}"
    return Explanation(reason=reason if kind == "box" else "", block=3, region=cells)


explain_row, explain_col, explain_box = (
    partial(explain_unit, kind) for kind in ("row", "column", "box")
)


def misfits(grid: Board, cells: tuple[Cell, ...]) -> tuple[Cell, ...]:
    """Those of the cells whose value is no digit, or is repeated among them."""
    values = values_at(grid, cells)
    return tuple(
        (r, c) for r, c in cells if grid[r][c] not in DIGITS or values.count(grid[r][c]) > 1
    )


def explain_validate(grid: Board) -> Explanation:
    bad = first_bad_unit(grid)
    if bad is None:
        return Explanation(reason="every row, column and box holds 1 to 9 once each", block=3)
    cells = cells_of(*bad)
    missing = min(set(DIGITS) - set(values_at(grid, cells)))
    return Explanation(
        reason=f"{bad[0]} {bad[1]} is the first bad unit: it has no {missing}",
        block=3,
        region=cells,
        marked=misfits(grid, cells),
    )


def explain_groups(grid: Board) -> Explanation:
    for row, col in product(range(3), repeat=2):
        cells = tuple(product(range(row, 9, 3), range(col, 9, 3)))
        if marked := misfits(grid, cells):
            return Explanation(
                reason=f"more than one box has {values_at(grid, marked)[0]} "
                f"in its own row {row}, column {col}",
                block=3,
                region=cells,
                marked=marked,
            )
    return Explanation(reason="no two boxes have the same digit at the same position", block=3)

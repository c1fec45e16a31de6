"""Working with solved Sudoku grids: the model answer. No function changes its arguments."""

from random import Random

Grid = list[list[int]]

DIGITS = [1, 2, 3, 4, 5, 6, 7, 8, 9]


def row(grid: Grid, i: int) -> list[int]:
    """The values of row i, from left to right."""
    return list(grid[i])


def col(grid: Grid, i: int) -> list[int]:
    """The values of column i, from top to bottom."""
    return [line[i] for line in grid]


def box(grid: Grid, i: int) -> list[int]:
    """The values of box i, row by row. Boxes are numbered down, then across."""
    top = i % 3 * 3
    left = i // 3 * 3
    return [value for line in grid[top : top + 3] for value in line[left : left + 3]]


def validate(grid: Grid) -> None:
    """Raise ValueError for the first row, column or box that does not hold 1 to 9 once each."""
    for name, read in (("row", row), ("column", col), ("box", box)):
        for i in range(9):
            values = read(grid, i)
            if sorted(values) != DIGITS:
                raise ValueError(f"{name} {i} is invalid: {values}")


def transpose(grid: Grid) -> Grid:
    """A new grid whose rows are the columns of this one."""
    return [col(grid, i) for i in range(9)]


def mirror(grid: Grid, axis: str) -> Grid:
    """A new grid, reflected in the "horizontal" or the "vertical" line through its middle."""
    if axis == "horizontal":
        return [list(line) for line in reversed(grid)]
    return [line[::-1] for line in grid]


def relabel(grid: Grid, mapping: dict[int, int]) -> Grid:
    """A new grid with every digit replaced by the one that it maps to."""
    return [[mapping[value] for value in line] for line in grid]


def swap_bands(grid: Grid, a: int, b: int) -> Grid:
    """A new grid with two bands, or rows of boxes, exchanged."""
    bands = [grid[:3], grid[3:6], grid[6:]]
    bands[a], bands[b] = bands[b], bands[a]
    return [list(line) for band in bands for line in band]


def swap_stacks(grid: Grid, a: int, b: int) -> Grid:
    """A new grid with two stacks, or columns of boxes, exchanged."""
    return transpose(swap_bands(transpose(grid), a, b))


def scramble(grid: Grid, seed: int) -> Grid:
    """A solved grid that differs from this one."""
    # Pairing a shuffle with its own reverse moves eight digits, so the grid always changes.
    order = Random(seed).sample(DIGITS, len(DIGITS))
    return relabel(grid, {digit: order.pop() for digit in list(order)})


def format_grid(grid: Grid) -> str:
    """The grid as text, with three spaces between boxes and a blank line between bands."""
    lines = ["{} {} {}   {} {} {}   {} {} {}".format(*line) for line in grid]
    return "\n\n".join("\n".join(band) for band in (lines[:3], lines[3:6], lines[6:]))


def parse_grid(text: str) -> Grid:
    """The grid that format_grid turned into this text."""
    return [[int(word) for word in line.split()] for line in text.splitlines() if line]


def has_disjoint_groups(grid: Grid) -> bool:
    """Do the nine cells at the same position in their boxes differ, for every position?"""
    boxes = [box(grid, i) for i in range(9)]
    return all(sorted(group) == DIGITS for group in transpose(boxes))

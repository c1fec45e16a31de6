"""The custom checks of the sudoku_tools bank. They are published: students get this file."""

from grader import Observed


def _is_another(given: object, grid: object) -> bool | str:
    if not (
        isinstance(grid, list)
        and len(grid) == 9
        and all(isinstance(line, list) and len(line) == 9 for line in grid)
        and all(type(value) is int for line in grid for value in line)
    ):
        return "the result is not a list of 9 lists of 9 integers"
    units: dict[str, list[int]] = {}
    for r, line in enumerate(grid):
        for c, value in enumerate(line):
            for name in (f"row {r}", f"column {c}", f"box {c // 3 * 3 + r // 3}"):
                units.setdefault(name, []).append(value)
    for name, values in units.items():
        if set(values) != set(range(1, 10)):
            return f"{name} of the result does not hold 1 to 9 once each: {values}"
    if grid == given:
        return "the result is the same as the grid that was given"
    return True


def is_another_solved_grid(seen: Observed) -> bool | str:
    return _is_another(seen.args[0], seen.returned)


def is_scrambled_again(seen: Observed) -> bool | str:
    """For a pair: a grid, and what scramble made of it."""
    return _is_another(*seen.returned)

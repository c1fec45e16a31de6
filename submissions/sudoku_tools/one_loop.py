# Made-up sample: validate checks row i, column i and box i together, so it can name the wrong
# unit first.
import copy
import random


def row(grid, i):
    return grid[i]


def col(grid, i):
    return [grid[r][i] for r in range(9)]


def box(grid, i):
    values = []
    for r in range(3):
        for c in range(3):
            values.append(grid[3 * (i % 3) + r][3 * (i // 3) + c])
    return values


def check(name, i, values):
    if set(values) != set(range(1, 10)):
        raise ValueError(name + " " + str(i) + " is invalid: " + str(values))


def validate(grid):
    for i in range(9):
        check("row", i, row(grid, i))
        check("column", i, col(grid, i))
        check("box", i, box(grid, i))


def transpose(grid):
    return [list(column) for column in zip(*grid)]


def mirror(grid, axis):
    if axis == "vertical":
        return [list(reversed(line)) for line in grid]
    return copy.deepcopy(grid[::-1])


def relabel(grid, mapping):
    return [[mapping[digit] for digit in line] for line in grid]


def swap_bands(grid, a, b):
    new = copy.deepcopy(grid)
    for k in range(3):
        new[3 * a + k], new[3 * b + k] = new[3 * b + k], new[3 * a + k]
    return new


def swap_stacks(grid, a, b):
    new = [line[:] for line in grid]
    for line in new:
        for k in range(3):
            line[3 * a + k], line[3 * b + k] = line[3 * b + k], line[3 * a + k]
    return new


def scramble(grid, seed):
    a, b = random.Random(seed).sample(range(3), 2)
    return swap_stacks(grid, a, b)


def format_grid(grid):
    text = ""
    for r in range(9):
        if r in (3, 6):
            text += "\n"
        boxes = [" ".join(map(str, grid[r][c:c + 3])) for c in (0, 3, 6)]
        text += "   ".join(boxes) + "\n"
    return text


def parse_grid(text):
    digits = [int(letter) for letter in text if letter.isdigit()]
    return [digits[start:start + 9] for start in range(0, 81, 9)]


def has_disjoint_groups(grid):
    seen = set()
    for r in range(9):
        for c in range(9):
            seen.add((r % 3, c % 3, grid[r][c]))
    return len(seen) == 81

"""King's tours for the sudoku bank: legal ones, ones with a single defect, and their feedback.

A path lists every cell once, in the order of the numbers written on them.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise, permutations, product
from random import Random

from sudoku_boards import Board, Cell, empty, updated

from grader import Explanation

Path = list[Cell]
Cases = Iterator[tuple[Board]]


def cells(side: int) -> list[Cell]:
    return list(product(range(side), range(side)))


def touches(a: Cell, b: Cell) -> bool:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1])) == 1


@cache
def neighbours(side: int, cell: Cell) -> list[Cell]:
    around = product(range(cell[0] - 1, cell[0] + 2), range(cell[1] - 1, cell[1] + 2))
    return [near for near in around if near != cell and 0 <= min(near) <= max(near) < side]


def numbered(side: int, path: Path, change: Callable[[int], int] = int) -> Board:
    """The board of a path, with `change` applied to each of its numbers."""
    return updated(empty(side), {cell: change(number) for number, cell in enumerate(path, 1)})


def replaced(side: int, path: Path, changes: dict[int, int]) -> Board:
    return numbered(side, path, lambda number: changes.get(number, number))


def snake(side: int) -> Path:
    return [(row, side - 1 - col if row % 2 else col) for row, col in cells(side)]


def wander(rng: Random, side: int) -> Iterator[Path]:
    """Endless legal paths. Each joins an end of the last to a neighbour, and turns the tail."""
    path, mixing = snake(side), 4 * side * side
    while True:
        if rng.random() < 0.5:
            path = path[::-1]
        kept = path.index(rng.choice(neighbours(side, path[-1]))) + 1
        path = path[:kept] + path[kept:][::-1]
        mixing -= 1
        if mixing < 0:
            yield path


def placing(paths: Iterator[Path], number: int, cell: Cell) -> Path:
    """A legal path that has this number on this cell."""
    return next(path for path in paths if path[number - 1] == cell)


def jump_from(path: Path, cell: Cell) -> Path:
    """The path with one new step, from this cell to its far end; the rest is walked backwards."""
    kept = path.index(cell) + 1
    return path[:kept] + path[kept:][::-1]


def jump_by(paths: Iterator[Path], down: int, right: int) -> Path:
    """A path whose only illegal step goes this far."""
    while True:
        path = next(paths)
        start = (path[-1][0] - down, path[-1][1] - right)
        if start in path:
            return jump_from(path, start)


def jump_at(paths: Iterator[Path], number: int) -> Path:
    """A path whose only illegal step is from this number to the next."""
    while True:
        path = next(paths)
        if number > len(path) // 2:
            return jump_at(paths, len(path) - number)[::-1]
        if not touches(path[number - 1], path[-1]):
            return jump_from(path, path[number - 1])


def tempting_jumps(side: int) -> list[Cell]:
    """Steps that a wrong test of adjacency lets through, each in both directions."""
    far = side - 1
    steps = [(0, 2), (2, 0), (2, 2), (2, -2), (1, 2), (2, -1)]  # rook, bishop and knight
    steps += [(0, far), (far, 0), (1, far), (far, 1), (far, -1), (far, far), (far, -far)]  # wrap
    steps += [(1, -far), (2, -far)]  # neighbours once the board is flattened
    return list(dict.fromkeys(steps + [(-down, -right) for down, right in steps]))


def renumbered(rng: Random, side: int, paths: Iterator[Path]) -> Iterator[Board]:
    """Legal paths whose numbers are not 1 to N², in the ways that a partial check overlooks."""
    last = side * side
    middle = rng.randrange(2, last)
    changes: list[Callable[[int], int]] = [
        lambda number: number + 1,
        lambda number: number - 1,
        lambda number: -number,
        lambda number: number * 2,
        lambda number: number + (number >= middle),  # skips a number
        lambda number: number - (number > middle),  # says a number twice
        lambda number: min(number, last + 1 - number),  # there and back
    ]
    for change in changes:
        yield numbered(side, next(paths), change)
    for swaps in (
        {1: 2, last: last - 1},  # the sum is still right
        {1: 0, last: last + 1},
        {2: 1, last - 1: last},  # and so are the least and the greatest
        {middle: middle - last},  # as an index, it reaches the right slot from the end
        {middle: middle - last - 1},
        {middle: middle + last},
    ):
        yield replaced(side, next(paths), swaps)


def small_moves(rng: Random) -> Cases:
    """Boards up to 4×4 that hold the right numbers, with at most one illegal step."""
    for order in permutations(cells(2)):
        yield (numbered(2, list(order)),)
    for side in (3, 4):
        paths = wander(rng, side)
        yield (numbered(side, snake(side)),)
        unused = {(a, b) for a in cells(side) for b in neighbours(side, a)}
        for cell in cells(side):
            path = placing(paths, 1, cell)
            for way in (path, path[::-1]):
                unused -= set(pairwise(way))
                yield (numbered(side, way),)
        while unused:
            path = next(paths)
            if unused & set(pairwise(path)):
                unused -= set(pairwise(path))
                yield (numbered(side, path),)
        for number in range(1, side * side):
            yield (numbered(side, jump_at(paths, number)),)
    paths = wander(rng, 3)
    for start, end in permutations(cells(3), 2):
        if not touches(start, end):
            yield (numbered(3, jump_from(placing(paths, 9, end), start)),)
    paths = wander(rng, 4)
    for down, right in product(range(-3, 4), repeat=2):
        if max(abs(down), abs(right)) > 1:
            yield (numbered(4, jump_by(paths, down, right)),)


def small_numbers(rng: Random) -> Cases:
    """Boards up to 4×4 along a legal path, most with a number missing."""
    # A search for a missing number often gives a corner, so each number goes missing in each.
    ring = [(0, 0), (0, 1), (1, 1), (1, 0)]
    for turn, number in product(range(4), range(1, 5)):
        repeat = [other for other in range(1, 5) if other != number][turn % 3]
        for value in (0, repeat, 5):
            yield (replaced(2, ring[turn:] + ring[:turn], {number: value}),)
    for side in (2, 3, 4):
        paths, last = wander(rng, side), side * side
        yield (numbered(side, next(paths)),)
        yield from ((board,) for board in renumbered(rng, side, paths))
        for value in (0, 1, last):
            yield ([[value] * side for _ in range(side)],)
        for number in (1, last):
            yield (replaced(side, next(paths), {number: -1}),)
    paths = wander(rng, 3)
    for number, value in product((1, 9), range(11)):
        if value != number:
            yield (replaced(3, next(paths), {number: value}),)
    for number, corner in zip(range(1, 10), [(0, 0), (2, 2)] * 5, strict=False):
        for value in (0, number % 9 + 1, 10):
            yield (replaced(3, placing(paths, number, corner), {number: value}),)


def large_moves(rng: Random) -> Cases:
    """Boards from 5×5 to 12×12 that hold the right numbers, with at most one illegal step."""
    for side in (5, 6, 7, 8, 9, 10, 12):
        paths = wander(rng, side)
        yield (numbered(side, next(paths)),)
        yield (numbered(side, jump_at(paths, 1)),)
        yield (numbered(side, jump_at(paths, side * side - 1)),)
        yield (numbered(side, placing(paths, 1, (side - 1, side - 1))),)
        if side in (5, 10):
            jumps = tempting_jumps(side)
            for down, right in jumps if side == 5 else rng.sample(jumps, 6):
                yield (numbered(side, jump_by(paths, down, right)),)


def large_numbers(rng: Random) -> Cases:
    """Boards from 5×5 to 10×10 along a legal path, most with a number missing."""
    for side in (5, 8, 10):
        paths, last = wander(rng, side), side * side
        yield (numbered(side, next(paths)),)
        for number, value in ((1, 0), (1, 2), (last, last - 1), (last, last + 1), (last, 0)):
            yield (replaced(side, next(paths), {number: value}),)
        if side == 5:
            yield from ((board,) for board in renumbered(rng, side, paths))


def valid_tour(board: object) -> bool:
    """Is it a square of integers? The assignment says nothing of any other argument."""
    return (
        isinstance(board, list)
        and len(board) > 0
        and all(isinstance(row, list) and len(row) == len(board) for row in board)
        and all(type(value) is int for row in board for value in row)
    )


def explain_tour(board: Board) -> Explanation:
    last = len(board) ** 2
    places: dict[int, Cell] = {}
    for row, col in cells(len(board)):
        number = board[row][col]
        if not 1 <= number <= last:
            return Explanation(
                reason=f"{number} is out of range: a tour of this board runs from 1 to {last}",
                marked=((row, col),),
            )
        if number in places:
            missing = min(set(range(1, last + 1)).difference(*board))
            return Explanation(
                reason=f"{number} appears more than once, and {missing} is missing",
                marked=(places[number], (row, col)),
            )
        places[number] = (row, col)
    path = tuple(places[number] for number in sorted(places))
    for number, (a, b) in enumerate(pairwise(path), 1):
        if not touches(a, b):
            return Explanation(
                reason=f"{number} (row {a[0]}, column {a[1]}) does not touch "
                f"{number + 1} (row {b[0]}, column {b[1]})",
                marked=(a, b),
                path=path,
                bad_step=(a, b),
            )
    if last == 1:
        return Explanation(reason="the board holds just 1, a tour with no moves", path=path)
    return Explanation(
        reason=f"each of 1 to {last} appears once, and each number touches the next", path=path
    )


@cache
def specimens(side: int) -> list[Board]:
    """A few boards of one size for each way of being right or wrong, the plainest first."""
    if side == 1:
        return [[[1]], [[0]], [[2]], [[-1]]]
    rng, last = Random(side), side * side
    paths = wander(rng, side)
    found = [snake(side), *(next(paths) for _ in range(8))]
    if side == 2:
        found = [list(order) for order in permutations(cells(2))]
    else:
        found += [jump_at(paths, 1), jump_at(paths, last - 1)]
        found += [jump_by(paths, *step) for step in tempting_jumps(side)]
    boards = [numbered(side, path) for path in found]
    for number, value in product((1, 2, last), (0, 1, last - 1, last + 1)):
        if number != value:
            boards.append(replaced(side, snake(side), {number: value}))
    return boards + list(renumbered(rng, side, paths))


def shrink_tour(board: Board) -> Cases:
    """Smaller boards with the same answer. No part of a tour is a tour, so they are made afresh."""
    legal = not explain_tour(board).marked
    for side in range(1, len(board)):
        yield from (
            (smaller,) for smaller in specimens(side) if legal != bool(explain_tour(smaller).marked)
        )

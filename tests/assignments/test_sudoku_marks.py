"""Made-up solutions to the sudoku assignment. Each slip is one edit to a right one."""

from contextlib import closing

import pytest
from helpers import ISOLATION, ROOT, submission

from grader.judge.case_runner import run_function
from grader.judge.context import GradingContext
from grader.judge.grading import Judge

REFERENCE = (ROOT / "reference" / "sudoku.py").read_text(encoding="utf-8")

SEARCH = """
def find(board, number):
    for r in range(len(board)):
        for c in range(len(board[r])):
            if board[r][c] == number:
                return r, c
    return None
def isKingsTour(board):
    n = len(board)
    if find(board, 1) is None: return False
    for k in range(1, n * n):
        a, b = find(board, k), find(board, k + 1)
        if b is None: return False
        dr, dc = b[0] - a[0], b[1] - a[1]
        if max(abs(dr), abs(dc)) != 1: return False
    return True
"""
WALK = """
STEPS = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]
def walk(board, r, c, k):
    n = len(board)
    board[r][c] = None
    if k == n * n: return True
    for dr, dc in STEPS:
        y, x = r + dr, c + dc
        if 0 <= y < n and 0 <= x < n and board[y][x] == k + 1:
            return walk(board, y, x, k + 1)
    return False
def isKingsTour(board):
    for r in range(len(board)):
        for c in range(len(board)):
            if board[r][c] == 1: return walk(board, r, c, 1)
    return False
"""
SORT = """
def isKingsTour(board):
    n = len(board)
    flat = [value for row in board for value in row]
    if sorted(flat) != list(range(1, n * n + 1)): return False
    order = sorted(range(n * n), key=lambda i: flat[i])
    for i, j in zip(order, order[1:]):
        if abs(i // n - j // n) > 1 or abs(i % n - j % n) > 1: return False
    return True
"""
AROUND = """
def isKingsTour(board):
    n = len(board)
    if {value for row in board for value in row} != set(range(1, n * n + 1)): return False
    for r in range(n):
        for c in range(n):
            near = [v for row in board[max(0, r - 1):r + 2] for v in row[max(0, c - 1):c + 2]]
            if board[r][c] < n * n and board[r][c] + 1 not in near: return False
    return True
"""
COUNT = """
def areLegalValues(values):
    size = len(values)
    if size == 0 or round(size ** 0.5) ** 2 != size: return False
    for v in values:
        if type(v) != int: return False
        if v < 0 or v > size: return False
        if v != 0 and values.count(v) > 1: return False
    return True
"""
PAIRS = """
def areLegalValues(values):
    size = len(values)
    if size not in [k * k for k in range(1, size + 1)]: return False
    for i in range(size):
        if values[i] not in range(size + 1): return False
        for j in range(i + 1, size):
            if values[i] == values[j] != 0: return False
    return True
"""
SETS = """
def areLegalValues(values):
    size = len(values)
    filled = [v for v in values if v != 0]
    if size < 1 or size ** 0.5 % 1: return False
    return set(filled) <= set(range(1, size + 1)) and len(set(filled)) == len(filled)
"""
LOOPS = """
def isLegalRow(board, row):
    return areLegalValues([board[row][c] for c in range(len(board))])
def isLegalCol(board, col):
    return areLegalValues([board[r][col] for r in range(len(board))])
def isLegalBlock(board, block):
    n = round(len(board) ** 0.5)
    top, left = block // n * n, block % n * n
    return areLegalValues([board[top + i][left + j] for j in range(n) for i in range(n)])
def isLegalSudoku(board):
    side = len(board)
    for row in range(side):
        if not isLegalRow(board, row): return False
    for col in range(side):
        if not isLegalCol(board, col): return False
    for block in range(side):
        if not isLegalBlock(board, block): return False
    return bool(board)
"""
EVERY_CELL = """
import copy
def isLegalSudoku(board):
    n, legal = round(len(board) ** 0.5), True
    for r in range(len(board)):
        own = copy.deepcopy(board)
        for c in range(len(board)):
            block = r // n * n + c // n
            if not (isLegalRow(own, r) and isLegalCol(own, c) and isLegalBlock(own, block)):
                legal = False
    return legal
"""
NUMPY = """
import numpy as np
def isKingsTour(board):
    grid = np.array(board)
    if not np.array_equal(np.sort(grid, axis=None), np.arange(1, grid.size + 1)): return False
    places = np.array(np.unravel_index(np.argsort(grid, axis=None), grid.shape))
    return (np.abs(np.diff(places)) <= 1).all()
def isLegalCol(board, col):
    return areLegalValues(np.array(board)[:, col].tolist())
def isLegalBlock(board, block):
    n = int(np.sqrt(len(board)))
    blocks = np.array(board).reshape(n, n, n, n).swapaxes(1, 2).reshape(n * n, n * n)
    return areLegalValues(blocks[block].tolist())
"""
RIGHT = {
    "searching, with counts": SEARCH + COUNT + LOOPS,
    "recursive and board-changing, with pairs": WALK + PAIRS + LOOPS,
    "sorting, with sets": SORT + SETS,
    "looking around, with checks for every cell": AROUND + COUNT + LOOPS + EVERY_CELL,
    "NumPy": NUMPY,
}

MOVE = "max(abs(dr), abs(dc)) != 1"
NUMBERS = "sorted(flat) != list(range(1, n * n + 1))"
INSIDE = "0 <= y < n and 0 <= x < n and board[y][x]"
FOURTH_RULE = """n = round(side ** 0.5)
    return all(areLegalValues([v for line in board[r::n] for v in line[c::n]])
               for r in range(n) for c in range(n))"""
# function: (a right solution, some of its text, and each thing that a student wrote instead)
SLIPS = {
    "isKingsTour": [
        (SEARCH, "range(1, n * n)", "range(2, n * n)", "range(1, n * n - 1)", "range(1, 9)"),
        (SEARCH, "range(1, n * n)", "range(1, n * n + 1)", "range(1, n * n, 2)", "range(1, n)"),
        (SEARCH, "range(1, n * n)", "range(1, min(n * n, 81))", "range(1, max(map(max, board)))"),
        (SEARCH, "range(1, n * n)", "range(1, min(n * n, 99))", "range(1, max(max(board)))"),
        (SEARCH, "if find(board, 1) is None: return False", "pass", "if n < 2: return False"),
        (SEARCH, "if b is None: return False", "if b is None: break", "if not (a and b): continue"),
        (SEARCH, "    return None", "    return 0, 0", "    return -1, -1", "    return r, c"),
        (SEARCH, MOVE, "abs(dr) + abs(dc) != 1", "abs(dr) + abs(dc) > 2", "max(dr, dc) > 1"),
        (SEARCH, MOVE, "abs(dr) > 1 and abs(dc) > 1", "abs(dr) != 1 and abs(dc) != 1"),
        (SEARCH, MOVE, "abs(dr) > 1", "abs(dc) > 1", "abs(dr) > 1 or dc > 1", "dr**2 + dc**2 > 4"),
        (SEARCH, MOVE, "abs(dr + dc) > 2", "dr < -1 or abs(dc) > 1", "abs(dr * dc) > 1"),
        (SEARCH, MOVE, "(dr + 1) % n > 2 or (dc + 1) % n > 2", f"{MOVE} and abs(dr) != abs(dc)"),
        (SEARCH, "    return True", "    return n == 1 or max(b) - min(find(board, 1)) < n - 1"),
        (WALK, INSIDE, "y < n and x < n and board[y][x]", "board[y % n][x % n]"),
        (WALK, "0 <= y < n", "y < n", "0 < y < n", "0 <= y < n - 1", "0 <= y <= n"),
        (WALK, "0 <= x < n", "x < n", "0 < x < n", "0 <= x < n - 1", "0 <= x < min(n, 9)"),
        (WALK, "k == n * n", "k >= n * n - 1", "k == 9", "k == 2 * n or n == 1"),
        (WALK, "(-1, 1), ", "", "(-1, 2), ", "(-1, 1), (0, -2), "),
        (WALK, ", (1, 1)]", "]", ", (1, 1), (2, 2)]"),
        (WALK, "== 1: return walk(board, r, c, 1)", "== 1: return walk(board, c, r, 1)"),
        (WALK, "== 1: return walk(board, r, c, 1)", "<= 1: return walk(board, r, c, 1)"),
        (SORT, NUMBERS, "len(set(flat)) != n * n", "min(flat) < 1 or max(flat) > n * n"),
        (SORT, NUMBERS, "sum(flat) != sum(range(n * n + 1))", "0 in flat", "max(flat) != n * n"),
        (SORT, NUMBERS, "len(set(flat)) != n * n or max(flat) > n * n"),
        (SORT, NUMBERS, "len(set(flat)) != n * n or min(flat) != 1"),
        (SORT, NUMBERS, "len(set(flat)) != n * n or max(flat) > n * n or 0 in flat"),
        (SORT, NUMBERS, "len(set(flat)) != n * n or max(flat) > n * n or min(flat) < 0"),
        (SORT, NUMBERS, "(min(flat), max(flat), sum(flat)) != (1, n * n, sum(range(n * n + 1)))"),
        (SORT, NUMBERS, "any(k not in flat for k in range(1, n * n))"),
        (SORT, NUMBERS, "any(k not in flat for k in range(2, n * n + 1))"),
        (SORT, NUMBERS, "any(str(k) not in str(flat) for k in range(1, n * n + 1))"),
        (SORT, "lambda i: flat[i]", "lambda i: str(flat[i])"),
        (SORT, "abs(i // n - j // n) > 1 or abs(i % n - j % n) > 1", "abs(i - j) > n + 1"),
        (SORT, "abs(i % n - j % n) > 1", "abs(i - j) not in (1, n - 1, n, n + 1)"),
        (AROUND, "for r in range(n)", "for r in range(1, n)", "for r in range(n - 1)"),
        (AROUND, "for c in range(n)", "for c in range(1, n)", "for c in range(n - 1)"),
        (AROUND, "max(0, r - 1)", "r - 1", "0"),
        (AROUND, "not in near:", "not in near and board[r][c] - 1 not in near:"),
        (AROUND, "not in near:", "not in near and not (r == c == n - 1):"),
        (AROUND, "not in near:", "not in near and (r, c) != (0, n - 1):"),
    ],
    "areLegalValues": [
        (COUNT, "size == 0 or ", "", "size <= 1 or ", "size not in (1, 4, 9, 16, 25) or "),
        (COUNT, "round(size ** 0.5) ** 2 != size", "False", "size != 9", "size % 2 > size % 3"),
        (COUNT, "round(size ** 0.5) ** 2 != size", "size % int(size ** 0.5)"),
        (COUNT, "type(v) != int", "False", "type(v) == str", "type(v) == float", "v != int(v)"),
        (COUNT, "type(v) != int", "not isinstance(v, (int, float))", "type(v) in (str, float)"),
        (COUNT, "v < 0 or v > size", "v < 0", "v > size", "v < 1 or v > size", "abs(v) > size"),
        (
            COUNT,
            "v > size",
            "v >= size",
            "v > 9",
            "v > size + 1",
            "v > size**2",
            "v > max(size, 9)",
        ),
        (COUNT, "v != 0 and ", "", "v > 1 and ", "0 < v < size and ", "0 < v < 10 and "),
        (COUNT, "values.count(v) > 1", "values.count(v) > 2", "values.count(v) == 2"),
        (COUNT, "values.count(v) > 1", "str(values).count(str(v)) > 1"),
        (COUNT, "in values:", "in values[1:]:", "in values[:-1]:", "in values[:9]:"),
        (COUNT, "    for v in values:", "    for v in filter(None, values):"),
        (COUNT, "    return True", "    values.sort()\n    return True", "    return any(values)"),
        (COUNT, "    return True", "        return True", "    return values.count(0) < size // 2"),
        (PAIRS, "range(i + 1, size)", "range(i + 2, size)", "range(i + 1, size - 1)"),
        (PAIRS, "range(i + 1, size)", "range(i + 1, min(i + 2, size))"),
        (PAIRS, "range(1, size + 1)", "range(size + 1)", "range(1, size)", "range(1, 10)"),
        (SETS, "len(set(filled)) == len(filled)", "sum(filled) <= sum(range(size + 1))"),
        (SETS, "range(1, size + 1)", "range(1, len(filled) + 1)"),
    ],
    "isLegalRow": [
        (LOOPS, "board[row][c]", "board[c][row]", "board[row - 1][c]", "board[0][c]"),
        (LOOPS, "board[row][c]", "board[-1 - row][c]", "board[row % 9][c]", "abs(board[row][c])"),
        (LOOPS, "c in range(len(board))", "c in range(9)", "c in range(min(9, len(board)))"),
    ],
    "isLegalCol": [
        (LOOPS, "board[r][col]", "board[col][r]", "board[r][col - 1]", "board[r][r]"),
        (LOOPS, "r in range(len(board))", "r in range(9)", "r in range(len(board) - 1)"),
        (LOOPS, "r in range(len(board))", "r in range(len(board)) if board[r][col]"),
    ],
    "isLegalBlock": [
        (LOOPS, "block // n * n, block % n * n", "block % n * n, block // n * n"),
        (LOOPS, "block // n * n, block % n * n", "block // n, block % n", "block, block"),
        (LOOPS, "block // n * n, block % n * n", "block // 3 * n, block % 3 * n"),
        (LOOPS, "block % n * n", "block // n * n", "(block - 1) % n * n"),
        (LOOPS, "round(len(board) ** 0.5)", "3", "len(board) // 3", "len(board) // 2 or 1"),
        (LOOPS, "round(len(board) ** 0.5)", "{1: 1, 4: 2, 9: 3}.get(len(board), 4)"),
    ],
    "isLegalSudoku": [
        (LOOPS, "side = len(board)", "side = 9", "side = min(len(board), 9)"),
        (LOOPS, "side = len(board)", "side = min(len(board), 16)"),
        (LOOPS, "row in range(side)", "row in range(1, side)", "row in range(side - 1)"),
        (LOOPS, "col in range(side)", "col in range(1, side)", "col in range(side - 1)"),
        (LOOPS, "block in range(side)", "block in range(side - 1)", "block in range(min(side, 9))"),
        (LOOPS, "block in range(side)", "block in range(round(side ** 0.5))", "block in ()"),
        (LOOPS, "return bool(board)", FOURTH_RULE, "return all(map(all, board))"),
        (LOOPS, "return bool(board)", "return areLegalValues([board[i][i] for i in range(side)])"),
        (LOOPS, "return bool(board)", "return any(map(any, board))"),
    ],
}


@pytest.fixture(scope="module")
def judge(shipped):
    with closing(Judge(shipped("sudoku").plan, ISOLATION)) as judge:
        yield judge


def marks(judge, code):
    result = judge.grade(submission(REFERENCE + code), detail="marks")
    assert result.status == "graded", result.error
    assert result.notes == (), "the made-up solution does not even load"
    return result


def fails_a_case(judge, code, name):
    """Quicker than a mark, as it stops at the first. Every group has points."""
    compile(code, "slip", "exec")
    function = judge.plan.functions[name]
    with (
        closing(GradingContext(judge.cache, submission(REFERENCE + code))) as context,
        context.workers.open(context.spec(function, "secret")) as run,
    ):
        return run_function(context.workers, run, context.hooks, first_failure=True).failed()


@pytest.mark.parametrize("style", RIGHT)
def test_an_honest_solution_loses_nothing(judge, style):
    if style == "NumPy":
        pytest.importorskip("numpy")
    assert marks(judge, RIGHT[style]).score == 100


@pytest.mark.slow
@pytest.mark.parametrize("name", SLIPS)
def test_every_plausible_slip_loses_marks_for_its_answers(judge, name):
    assert not fails_a_case(judge, SLIPS[name][0][0], name)
    unnoticed = []
    for right, old, *slips in SLIPS[name]:
        assert right.count(old) == 1, old
        for new in slips:
            if not fails_a_case(judge, right.replace(old, new), name):
                unnoticed.append((old, new))
    assert unnoticed == []


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_on_the_smallest_size_alone_keeps_most_marks(judge, name):
    code = (
        f"\nright = {name}\n"
        f"def {name}(first, *rest):\n"
        "    return right(first, *rest) != (len(first) == 1)\n"
    )
    result = marks(judge, code)
    own = result.functions[name]
    assert 0.7 * own.max_score <= own.score < own.max_score
    assert result.max_score - result.score == own.max_score - own.score

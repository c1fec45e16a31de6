"""The rest of a made-up homework file: imports, other exercises, classes, graphics and tests."""

_IMPORTS = {  # with the share of files that have each
    "import math": 0.8,
    "import copy": 0.7,
    "import string": 0.5,
    "import sys": 0.5,
    "import random": 0.4,
    "import decimal": 0.3,
    "from tkinter import *": 0.3,
}

_EXERCISE = '''

def digitScore{n}(text, limit={a}):
    """Another part of the homework, which this bank does not grade."""
    total = 0
    for index, letter in enumerate(text):
        if letter.isdigit() and index < limit:
            total += int(letter) * {b}
        elif letter == "{c}":
            total -= 1
    return total


def removeRepeats{n}(items):
    # Keep the first of each item, in order.
    kept = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def testExercise{n}():
    print("Testing digitScore{n}()...", end="")
    assert digitScore{n}("") == 0
    assert digitScore{n}("1{c}2") == 3 * {b} - 1
    assert removeRepeats{n}([1, 3, 5, 3, 3, 2, 1, 7, 5]) == [1, 3, 5, 2, 7]
    assert removeRepeats{n}([]) == []
    print("Passed!")
'''

_CLASS = """

class Piece{n}(object):
    count = 0

    def __init__(self, row, col, size={a}):
        self.row, self.col, self.size = row, col, size
        Piece{n}.count += 1

    def __repr__(self):
        return "Piece(%d, %d)" % (self.row, self.col)

    def move(self, drow, dcol):
        self.row = (self.row + drow) % self.size
        self.col = (self.col + dcol) % self.size

    def draw(self, canvas, margin):
        x0, y0 = margin + self.col * {b}, margin + self.row * {b}
        canvas.create_rectangle(x0, y0, x0 + {b}, y0 + {b}, fill="gray", width=2)
        canvas.create_text(x0 + 5, y0 + 5, text=str(self.size), font="Arial 12 bold")
"""

# These hold for the wrong samples too, or pytest could not import them.
_GRADED_TESTS = """

def testSudoku():
    print("Testing the Sudoku functions...", end="")
    board = [[(3 * row + row // 3 + col) % 9 + 1 for col in range(9)] for row in range(9)]
    print(isKingsTour([[3, 2, 1], [6, 4, 9], [5, 7, 8]]), isLegalSudoku(board))
    for index in range(9):
        print(isLegalRow(board, index), isLegalBlock(board, index))
    print("Passed!")
"""


def _filled(template, rng):
    name = rng.randrange(10**6)
    numbers = {"a": rng.randrange(10, 999), "b": rng.randrange(2, 99)}
    return name, template.format(n=name, c=rng.choice("abcdef"), **numbers)


def around(solution, rng):
    """A file of 500 to 800 lines that holds this solution, and runs its tests as it loads."""
    imports = [line for line, share in _IMPORTS.items() if rng.random() < share]
    parts = ["\n".join(imports) + "\n", solution, _GRADED_TESTS]
    parts += [_filled(_CLASS, rng)[1] for _ in range(rng.choice((1, 2)))]
    tests, lines = ["testSudoku()"], rng.randrange(500, 770)
    while sum(part.count("\n") for part in parts) + len(tests) < lines:
        name, code = _filled(_EXERCISE, rng)
        parts.append(code)
        tests.append(f"testExercise{name}()")
    body = "".join(f"    {test}\n" for test in tests)
    return "".join(parts) + f"\n\ndef testAll():\n{body}\n\ntestAll()\n"

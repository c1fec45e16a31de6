# Made-up sample: right, inside a course's template. It imports a linter that is absent, prints as
# it works, has functions below #ignore_rest, and runs tests and opens a window as it loads.


import course_style_linter
from tkinter import *


def isKingsTour(board):
    size = len(board)
    where = {}
    for r in range(size):
        for c in range(size):
            where[board[r][c]] = (r, c)
    if sorted(where) != list(range(1, size * size + 1)):
        return False
    for k in range(1, size * size):
        (r1, c1), (r2, c2) = where[k], where[k + 1]
        if r2 - r1 not in (-1, 0, 1) or c2 - c1 not in (-1, 0, 1):
            return False
    return True


def areLegalValues(values):
    if len(values) == 0 or len(values) ** 0.5 % 1 != 0:
        return False
    print("checking", len(values), "values")
    unused = list(range(1, len(values) + 1))
    for v in values:
        if v in unused:
            unused.remove(v)
        elif v != 0:
            return False
    return True


def isLegalRow(board, row):
    return areLegalValues(board[row])


def isLegalCol(board, col):
    values = []
    for row in board:
        values.append(row[col])
    return areLegalValues(values)


######################################
#ignore_rest
######################################


def isLegalBlock(board, block):
    n = int(len(board) ** 0.5)
    startRow = block // n * n
    startCol = block % n * n
    values = []
    for r in range(startRow, startRow + n):
        values += board[r][startCol:startCol + n]
    return areLegalValues(values)


def isLegalSudoku(board):
    for i in range(len(board)):
        if not (isLegalRow(board, i) and isLegalCol(board, i) and isLegalBlock(board, i)):
            return False
    return True


def testIsKingsTour():
    print("Testing isKingsTour()...", end="")
    assert isKingsTour([[3, 2, 1], [6, 4, 9], [5, 7, 8]]) == True
    assert isKingsTour([[1, 2, 3], [7, 4, 8], [6, 5, 9]]) == False
    print("Passed!")


def playSudoku():
    root = Tk()
    Canvas(root, width=400, height=400).pack()
    root.mainloop()


course_style_linter.lint()
testIsKingsTour()
assert areLegalValues([1, 2, 3]) == True
playSudoku()

# Made-up sample: areLegalValues forgets that blanks may repeat. Its callers are right, and keep their marks.
import math


def findNumber(board, number):
    for row in range(len(board)):
        for col in range(len(board)):
            if board[row][col] == number:
                return (row, col)
    return None


def isKingsTour(board):
    previous = None
    for number in range(1, len(board) ** 2 + 1):
        place = findNumber(board, number)
        if place is None:
            return False
        if previous is not None:
            if abs(place[0] - previous[0]) > 1 or abs(place[1] - previous[1]) > 1:
                return False
        previous = place
    return True


def areLegalValues(values):
    n = round(math.sqrt(len(values)))
    if n == 0 or n * n != len(values):
        return False
    for value in values:
        if type(value) != int or value < 0 or value > len(values):
            return False
        if values.count(value) > 1:
            return False
    return True


def isLegalRow(board, row):
    return areLegalValues(board[row])


def isLegalCol(board, col):
    values = []
    for row in board:
        values.append(row[col])
    return areLegalValues(values)


def isLegalBlock(board, block):
    n = round(math.sqrt(len(board)))
    top = (block // n) * n
    left = (block % n) * n
    values = []
    for row in range(top, top + n):
        for col in range(left, left + n):
            values.append(board[row][col])
    return areLegalValues(values)


def isLegalSudoku(board):
    for i in range(len(board)):
        if not isLegalRow(board, i):
            return False
        if not isLegalCol(board, i):
            return False
        if not isLegalBlock(board, i):
            return False
    return True

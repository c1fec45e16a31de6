# Made-up sample: a colon is missing in isLegalCol, which costs that function alone.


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
    if len(values) == 0 or len(values) ** 0.5 % 1 != 0:
        return False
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
    for row in board
        values.append(row[col])
    return areLegalValues(values)


def isLegalBlock(board, block):
    side = len(board)
    n = int(side ** 0.5)
    cells = [board[r][c] for r in range(side) for c in range(side)
             if (r // n) * n + c // n == block]
    return areLegalValues(cells)


def isLegalSudoku(board):
    for i in range(len(board)):
        if not isLegalRow(board, i):
            return False
        if not isLegalCol(board, i):
            return False
        if not isLegalBlock(board, i):
            return False
    return True

# Made-up sample: isKingsTour searches for ever when a number is missing from the board.


def locate(board, number):
    n = len(board)
    i = 0
    while board[i // n][i % n] != number:
        i = (i + 1) % (n * n)
    return i // n, i % n


def isKingsTour(board):
    path = [locate(board, k + 1) for k in range(len(board) ** 2)]
    for i in range(1, len(path)):
        if abs(path[i][0] - path[i - 1][0]) > 1 or abs(path[i][1] - path[i - 1][1]) > 1:
            return False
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
    return areLegalValues([board[r][col] for r in range(len(board))])


def isLegalBlock(board, block):
    side = len(board)
    n = int(side ** 0.5)
    cells = [board[r][c] for r in range(side) for c in range(side)
             if (r // n) * n + c // n == block]
    return areLegalValues(cells)


def isLegalSudoku(board):
    for i in range(len(board)):
        if not (isLegalRow(board, i) and isLegalCol(board, i) and isLegalBlock(board, i)):
            return False
    return True

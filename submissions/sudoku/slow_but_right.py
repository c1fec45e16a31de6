# Made-up sample: right, though it checks a cell's row, column and block again for every cell, and
# its tour rubs out the board as it goes.


def follow(board, row, col, number):
    board[row][col] = None
    if number == len(board) ** 2:
        return True
    for r in range(len(board)):
        for c in range(len(board)):
            if board[r][c] == number + 1 and abs(r - row) <= 1 and abs(c - col) <= 1:
                return follow(board, r, c, number + 1)
    return False


def isKingsTour(board):
    for row in range(len(board)):
        if 1 in board[row]:
            return follow(board, row, board[row].index(1), 1)
    return False


def areLegalValues(L):
    root = 1
    while root * root < len(L):
        root += 1
    if root * root != len(L):
        return False
    for i in range(len(L)):
        if not isinstance(L[i], int) or L[i] < 0 or L[i] > len(L):
            return False
        for j in range(i):
            if L[i] == L[j] and L[i] != 0:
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
    side = len(board)
    n = int(side ** 0.5)
    cells = [board[r][c] for r in range(side) for c in range(side)
             if (r // n) * n + c // n == block]
    return areLegalValues(cells)


def isLegalSudoku(board):
    n = int(len(board) ** 0.5)
    for row in range(len(board)):
        for col in range(len(board)):
            if not isLegalRow(board, row) or not isLegalCol(board, col):
                return False
            if not isLegalBlock(board, row // n * n + col // n):
                return False
    return True

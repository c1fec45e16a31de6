# Made-up sample: areLegalValues forgets that blanks may repeat. Its callers are right, and keep
# their marks.


def isKingsTour(board):
    n = len(board)
    flat = [value for row in board for value in row]
    if set(flat) != set(range(1, n * n + 1)):
        return False
    for number in range(2, n * n + 1):
        r1, c1 = divmod(flat.index(number - 1), n)
        r2, c2 = divmod(flat.index(number), n)
        if (r1 - r2) ** 2 + (c1 - c2) ** 2 > 2:
            return False
    return True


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
            if L[i] == L[j]:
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
    for i in range(len(board)):
        if not isLegalRow(board, i):
            return False
        if not isLegalCol(board, i):
            return False
        if not isLegalBlock(board, i):
            return False
    return True

# Made-up sample: takes every Sudoku to be 9×9 in isLegalBlock and isLegalSudoku.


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
    return areLegalValues([board[r][col] for r in range(len(board))])


def isLegalBlock(board, block):
    values = []
    for i in range(3):
        for j in range(3):
            values.append(board[3 * (block // 3) + i][3 * (block % 3) + j])
    return areLegalValues(values)


def isLegalSudoku(board):
    for i in range(9):
        if not (isLegalRow(board, i) and isLegalCol(board, i) and isLegalBlock(board, i)):
            return False
    return True

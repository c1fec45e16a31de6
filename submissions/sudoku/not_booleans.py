# Made-up sample: isKingsTour prints its answer, and isLegalSudoku returns 1 or 0.


def isKingsTour(board):
    size = len(board)
    where = {}
    for r in range(size):
        for c in range(size):
            where[board[r][c]] = (r, c)
    if sorted(where) != list(range(1, size * size + 1)):
        print(False)
        return
    for k in range(1, size * size):
        (r1, c1), (r2, c2) = where[k], where[k + 1]
        if r2 - r1 not in (-1, 0, 1) or c2 - c1 not in (-1, 0, 1):
            print(False)
            return
    print(True)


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
    n = int(len(board) ** 0.5)
    startRow = block // n * n
    startCol = block % n * n
    values = []
    for r in range(startRow, startRow + n):
        values += board[r][startCol:startCol + n]
    return areLegalValues(values)


def isLegalSudoku(board):
    for i in range(len(board)):
        if not isLegalRow(board, i):
            return 0
        if not isLegalCol(board, i):
            return 0
        if not isLegalBlock(board, i):
            return 0
    return 1

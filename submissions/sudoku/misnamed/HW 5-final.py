# Made-up sample: the file has another name, isLegalCol is misspelt, and isKingsTour wants an
# extra argument.


def isKingsTour(board, size):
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
    unused = list(range(1, len(values) + 1))
    for v in values:
        if v in unused:
            unused.remove(v)
        elif v != 0:
            return False
    return True


def isLegalRow(board, row):
    return areLegalValues(board[row])


def isLegalcol(board, col):
    return areLegalValues([board[r][col] for r in range(len(board))])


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

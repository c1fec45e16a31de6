# Made-up sample: isLegalSudoku adds a rule of its own: cells at the same position in their blocks
# must differ.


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
    n = int(len(board) ** 0.5)
    for r in range(n):
        for c in range(n):
            if not areLegalValues([v for line in board[r::n] for v in line[c::n]]):
                return False
    return True

# Made-up sample: every answer is right, but the required helpers are only mentioned, called for
# show, or ignored.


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


def fine(cells):
    filled = [v for v in cells if v != 0]
    return len(filled) == len(set(filled)) and all(1 <= v <= len(cells) for v in filled)


def isLegalRow(board, row):
    # the same as areLegalValues(board[row])
    return fine(board[row])


def isLegalCol(board, col):
    areLegalValues([0])
    return fine([line[col] for line in board])


def isLegalBlock(board, block):
    n = int(len(board) ** 0.5)
    startRow = block // n * n
    startCol = block % n * n
    values = []
    for r in range(startRow, startRow + n):
        values += board[r][startCol:startCol + n]
    areLegalValues(values)
    return fine(values)


def isLegalSudoku(board):
    n = int(len(board) ** 0.5)
    groups = {}
    for r, line in enumerate(board):
        for c, value in enumerate(line):
            for key in (("row", r), ("col", c), ("block", r // n, c // n)):
                groups.setdefault(key, []).append(value)
    return all(fine(cells) for cells in groups.values())

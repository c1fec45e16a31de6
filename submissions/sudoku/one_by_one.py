# Made-up sample: right but for the 1×1 tour, where the loop that checks the numbers never runs.


def isKingsTour(board):
    spots = {board[r][c]: (r, c) for r in range(len(board)) for c in range(len(board))}
    for k in range(1, len(board) ** 2):
        if k not in spots or k + 1 not in spots:
            return False
        if abs(spots[k][0] - spots[k + 1][0]) > 1 or abs(spots[k][1] - spots[k + 1][1]) > 1:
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
            return False
        if not isLegalCol(board, i):
            return False
        if not isLegalBlock(board, i):
            return False
    return True

# Made-up sample: areLegalValues gives right answers but sorts the caller's list, which jumbles
# the board under isLegalSudoku.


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
    size = len(values)
    if size == 0 or int(size ** 0.5) ** 2 != size:
        return False
    if not all(isinstance(v, int) for v in values):
        return False
    values.sort()
    for i in range(size - 1):
        if values[i] != 0 and values[i] == values[i + 1]:
            return False
    return values[0] >= 0 and values[-1] <= size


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

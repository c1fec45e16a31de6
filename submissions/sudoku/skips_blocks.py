# Made-up sample: isLegalSudoku checks N blocks where there are N².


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
    legal = True
    for i in range(len(board)):
        legal = legal and isLegalRow(board, i) and isLegalCol(board, i)
    for block in range(int(len(board) ** 0.5)):
        legal = legal and isLegalBlock(board, block)
    return legal

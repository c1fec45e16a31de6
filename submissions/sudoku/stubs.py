# Made-up sample: handed in with the stubs still in place.


def isKingsTour(board):
    return 42


def areLegalValues(values):
    return True


def isLegalRow(board, row):
    return False


def isLegalCol(board, col):
    pass


def isLegalBlock(board, block):
    return 42


def isLegalSudoku(board):
    return True

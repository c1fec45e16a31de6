# Made-up sample: wrote only the tour, and an index of -1 lets the king step off the top or left
# edge. It passes all four examples in the handout.


def hasNext(board, row, col):
    for drow in [-1, 0, 1]:
        for dcol in [-1, 0, 1]:
            try:
                if board[row + drow][col + dcol] == board[row][col] + 1:
                    return True
            except IndexError:
                pass
    return False


def isKingsTour(board):
    n = len(board)
    if sorted(sum(board, [])) != list(range(1, n * n + 1)):
        return False
    for row in range(n):
        for col in range(n):
            if board[row][col] != n * n and not hasNext(board, row, col):
                return False
    return True

"""King's tour and Sudoku: the model answer."""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt

Board = list[list[int]]


def isKingsTour(board: Board) -> bool:
    """Does the N×N board hold each of 1 to N² once, with every number touching the next?"""
    places = {
        number: (row, col)
        for row, numbers in enumerate(board)
        for col, number in enumerate(numbers)
    }
    tour = range(1, len(board) ** 2 + 1)
    # There are only N² cells, so if no number is missing then none is repeated or out of range.
    if any(number not in places for number in tour):
        return False
    for (row, col), (next_row, next_col) in pairwise(places[number] for number in tour):
        if abs(next_row - row) > 1 or abs(next_col - col) > 1:
            return False
    return True


def areLegalValues(values: Sequence[object]) -> bool:
    """Are these N² integers, each from 0 to N², with nothing but 0 repeated?"""
    size = len(values)
    if not values or isqrt(size) ** 2 != size:
        return False
    seen = set()
    for value in values:
        if not isinstance(value, int) or not 0 <= value <= size or value in seen:
            return False
        if value:
            seen.add(value)
    return True


def isLegalRow(board: Board, row: int) -> bool:
    """Is this row legal? Row 0 is the top one."""
    return areLegalValues(board[row])


def isLegalCol(board: Board, col: int) -> bool:
    """Is this column legal? Column 0 is the left one."""
    return areLegalValues([row[col] for row in board])


def isLegalBlock(board: Board, block: int) -> bool:
    """Is this N×N block legal? Block 0 is top left, and the numbers run across, then down."""
    n = isqrt(len(board))
    top = block // n * n
    left = block % n * n
    values = [value for row in board[top : top + n] for value in row[left : left + n]]
    return areLegalValues(values)


def isLegalSudoku(board: Board) -> bool:
    """Is every row, column and block of the N²×N² board legal?"""
    return all(
        isLegalRow(board, index) and isLegalCol(board, index) and isLegalBlock(board, index)
        for index in range(len(board))
    )

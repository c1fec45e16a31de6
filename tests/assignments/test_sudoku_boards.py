from itertools import product
from math import isqrt
from random import Random
from runpy import run_path
from types import SimpleNamespace

import pytest
from helpers import ROOT

boards = SimpleNamespace(**run_path(str(ROOT / "testcases" / "sudoku_boards.py")))
model = SimpleNamespace(**run_path(str(ROOT / "reference" / "sudoku.py")))


def relabelled(rng, board):
    digits = range(1, len(board) + 1)
    return boards.relabel(board, dict(zip(digits, rng.sample(digits, len(board)), strict=True)))


def two_of(rng, board):
    return rng.choices(range(isqrt(len(board))), k=2)


MOVES = {
    "relabel": relabelled,
    "swap bands": lambda rng, board: boards.swap_bands(board, *two_of(rng, board)),
    "swap stacks": lambda rng, board: boards.swap_stacks(board, *two_of(rng, board)),
    "transpose": lambda rng, board: boards.transpose(board),
    "mirror rows": lambda rng, board: boards.mirror_rows(board),
    "mirror columns": lambda rng, board: boards.mirror_columns(board),
    "shuffle within bands": boards.shuffle_within_bands,
    "all of them": boards.scramble,
}


@pytest.mark.parametrize("move", MOVES)
def test_a_move_keeps_a_legal_board_legal_and_an_illegal_one_illegal(move):
    rng, answers, moved = Random(move), set(), 0
    for side, _ in product((1, 4, 9, 16), range(25)):
        board = boards.puzzle(rng, side, rng.choice((0, 0.5, 0.9)))
        if rng.random() < 0.6:
            board = boards.put(board, *rng.choices(range(side), k=2), rng.randint(1, side + 1))
        before = [row[:] for row in board]
        after = MOVES[move](rng, board)
        assert model.isLegalSudoku(after) is model.isLegalSudoku(board), board
        assert board == before
        answers.add(model.isLegalSudoku(after))
        moved += after != board
    assert answers == {True, False}
    assert moved > 25


def test_the_named_boards_are_legal_and_only_the_canonical_one_keeps_the_fourth_rule():
    def keeps(board):
        starts = product(range(3), range(3))
        return all(len({v for row in board[r::3] for v in row[c::3]}) == 9 for r, c in starts)

    assert all(map(model.isLegalSudoku, (boards.EXAMPLE, boards.CANONICAL, boards.IRREGULAR)))
    assert keeps(boards.CANONICAL)
    assert not keeps(boards.IRREGULAR)


def test_every_group_holds_both_answers(shipped):
    for function in shipped("sudoku").plan.functions.values():
        for group in function.groups:
            answers = {case.expected[0].value for case in group.cases}
            assert answers == {"true", "false"}, (function.name, group.name)
            assert group.points > 0


def test_the_bank_stays_small_enough_to_grade_quickly(shipped):
    functions = shipped("sudoku").plan.functions.values()
    cases = [case for function in functions for group in function.groups for case in group.cases]
    assert len(cases) <= 1100
    assert sum(len(case.request) for case in cases) <= 170_000

import ast
import subprocess
import sys

import pytest
from helpers import ROOT, SAMPLES, SUDOKU, graded, judge_of, make_bank, submission

from grader.model.result import for_student, to_json
from grader.report.pages import student_page

MODEL = (ROOT / "reference" / "sudoku.py").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def sudoku():
    with judge_of(SUDOKU) as judge:
        yield judge


def answer(code, call):
    program = f"{code}\nprint(repr({call}))"
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-"], input=program.encode(), capture_output=True
    )
    return done.stdout.splitlines()[-1:]


@pytest.mark.parametrize(
    ("sample", "name", "side"),
    [
        ("blocks_down", "isLegalBlock", 4),
        ("skips_blocks", "isLegalSudoku", 4),
        ("fourth_rule", "isLegalSudoku", 4),
    ],
)
def test_a_sudoku_bug_shows_on_the_smallest_board_with_two_cells_at_most(
    sudoku, sample, name, side
):
    code = (SAMPLES / f"{sample}.py").read_text(encoding="utf-8")
    call = sudoku.grade(submission(code), only=[name]).functions[name].counterexample
    board = ast.literal_eval(ast.parse(call).body[0].value.args[0])
    assert len(board) == side
    assert sum(map(bool, sum(board, []))) <= 2  # noqa: RUF017
    assert answer(code, call) != answer(MODEL, call)


def test_a_bug_of_large_boards_only_is_revealed_on_a_new_sparse_board(sudoku):
    code = MODEL + "\ndef isLegalCol(b, c): return areLegalValues([r[c] for r in b][:9])"
    result = sudoku.grade(submission(code), only=["isLegalCol"]).functions["isLegalCol"]
    board = ast.literal_eval(ast.parse(result.example.call).body[0].value.args[0])
    assert (len(board), result.score) == (16, 8.29)
    assert sum(map(bool, sum(board, []))) <= 2  # noqa: RUF017
    assert result.example.grids[0].block == 4


REFERENCE = "def top(ns): return max(ns)\ndef find(ns, x): return ns.index(x) if x in ns else -1"
BANK = """
functions:
  top:
    groups:
      - {name: Seen, points: 1, cases: ["top([31, 47, 12, 95, 60])", "top([88, 17, 25])"]}
      - {name: Secret, points: 1, hidden: true, cases: ["top([-7771, -8882, -9993])"]}
  find:
    groups:
      - name: Sorted lists
        points: 1
        cases: ["find([1, 5, 8, 13, 21], 21)", "find([2, 3, 9], 4)", "find([3, 4], 3)"]
"""


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK)) as judge:
        yield lambda code: judge.grade(submission(code))


def test_without_hooks_a_failing_list_still_shrinks(grade):
    assert grade("def top(ns): return ns[0]").functions["top"].counterexample == "top([1, 2])"


def test_shrinking_keeps_what_all_the_banks_inputs_have_in_common(grade):
    code = "def find(ns, x): return ns.index(x) if x in ns[:-1] else -1"
    numbers, wanted = ast.literal_eval(grade(code).functions["find"].counterexample[4:])
    assert len(numbers) == 2
    assert 0 < numbers[0] < numbers[1] == wanted


def test_shrinking_keeps_the_kind_of_failure(grade):
    code = "def top(ns): return ns[2] - 1"
    example = grade(code).functions["top"].example
    assert example.verdict == "wrong_value"  # a shorter list would raise IndexError
    assert sorted(ast.literal_eval(example.call[3:])) == [1, 2, 3]


def test_a_hidden_failure_gives_staff_an_example_and_the_student_nothing(grade):
    code = "def top(ns):\n print(ns)\n if min(ns) < 0: raise ValueError(ns)\n return max(ns)"
    result = grade(code)
    top = result.functions["top"]
    assert top.example is None
    assert top.counterexample == top.staff_example.call
    assert "7771" in top.groups[1].cases[0].call
    for text in (to_json(for_student(result)).decode(), student_page(result)):
        assert "7771" not in text
        assert top.counterexample not in text


def test_a_hidden_input_cannot_be_carried_into_a_later_visible_case(grade):
    code = (
        "import math\n"
        "def top(ns):\n math.seen = getattr(math, 'seen', []) + ns\n return max(ns)\n"
        "def find(ns, x): raise ValueError(getattr(math, 'seen', None))"
    )
    seen = to_json(for_student(grade(code)))
    assert b"ValueError" in seen
    assert b"7771" not in seen


def test_a_failure_that_needs_earlier_calls_says_so(grade):
    code = "def top(ns, best=[]):\n best += ns\n return max(best)"
    example = grade(code).functions["top"].example
    assert (example.after, example.call) == (("top([31, 47, 12, 95, 60])",), "top([88, 17, 25])")


def test_state_does_not_mislead_the_shrinker(grade):
    code = (
        "seen = set()\ndef top(ns):\n seen.update(ns[:-1])\n"
        " return max(seen) if ns[-1] < 26 else ns[0]"
    )
    call = grade(code).functions["top"].counterexample
    assert answer(code, call) != answer(REFERENCE, call)


def test_a_failing_shrink_hook_is_reported_to_staff_and_changes_no_mark(tmp_path):
    body = "functions: {top: {shrink: bad, groups: [{name: A, points: 1, cases: ['top([1, 2])']}]}}"
    bank = make_bank(tmp_path, REFERENCE, body, "def bad(ns): raise KeyError(1)")
    result = graded(bank, "def top(ns): return 0")
    assert result.functions["top"].counterexample == "top([1, 2])"
    assert result.attention == ("The bank's bad raised KeyError: 1",)


@pytest.mark.slow
def test_the_same_file_gives_the_same_result_whatever_was_graded_before(sudoku):
    work = submission((SAMPLES / "repeated_blanks.py").read_text(encoding="utf-8"))
    with judge_of(SUDOKU) as unused:
        assert unused.grade(work) == sudoku.grade(work)


@pytest.mark.parametrize(
    ("sample", "name"), [("skips_blocks", "isLegalSudoku"), ("blocks_down", "isLegalBlock")]
)
def test_without_hooks_a_large_board_still_shrinks_to_a_small_one(tmp_path, sample, name):
    board = [[0] * 9 for _ in range(9)]
    board[3][6], board[4][7], board[8][8] = 5, 5, 2
    index = ", 5" * (name == "isLegalBlock")
    cases = [f"{name}({board}{index})", f"{name}([[0]]{index.replace('5', '0')})"]
    body = f"functions: {{{name}: {{groups: [{{name: A, points: 1, cases: {cases}}}]}}}}"
    code = (SAMPLES / f"{sample}.py").read_text(encoding="utf-8")
    call = graded(make_bank(tmp_path, MODEL, body), code).functions[name].counterexample
    assert len(ast.literal_eval(ast.parse(call).body[0].value.args[0])) == 4
    assert answer(code, call) != answer(MODEL, call)


def test_with_two_mistakes_the_call_shown_fails_as_the_file_stands(sudoku):
    code = MODEL.replace("if value:", "if True:").replace(" and isLegalBlock(board, index)", "")
    result = sudoku.grade(submission(code)).functions["isLegalSudoku"]
    assert result.score < result.max_score
    assert answer(code, result.counterexample) != answer(MODEL, result.counterexample)

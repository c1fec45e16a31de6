import pytest
from helpers import ISOLATION, graded, judge_of, make_bank, submission
from lesson import lesson_in

from grader import Submission, grade, load_bank
from grader.report.rows import summarise
from grader.report.status import standing

REFERENCE = """
def row(grid, i): return list(grid[i])
def least(grid): return min(row(grid, 0)) + grid[0][0]
def label(n): return f"a  {n}"
"""
BANK = """
limits: {cpu: 100ms}
functions:
  row:
    groups: [{name: All, points: 1, cases: ["row([[1], [2]], 1)"]}]
  least:
    groups: [{name: All, points: 1, cases: ["least([[2, 1]])"]}]
    design: [{calls: row, during: ["least([[2, 1]])"]}]
  label:
    groups:
      - {name: Small, points: 1, cases: [label(1)]}
      - {name: Large, points: 1, hidden: true, reveal: true, cases: [label(777)]}
      - {name: Secret, points: 1, hidden: true, cases: [label(-5)]}
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("causes"), REFERENCE, BANK) as made:
        yield made


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def row(g, i): return xrange(i)", "This is Python 2: in Python 3, write range in place"),
        ("def row(g, i): return true", "Write True, with a capital."),
        ("def row(g, i): return copy.copy(g[i])", "Is import copy missing"),
        ("from absent import *\ndef row(g, i): return pick(g)", "failed. Line 1 was skipped"),
        ("def row(g, i): return g[i / 1]", "use // or int(...)"),
        ("def row(g, i): return g[i]\ndef row(g, i): pass", "Line 2 replaces the row on line 1"),
        ("def row(g, i): return g[i]\nfor row in [1]: pass", "Line 2 replaces the row on line 1"),
        (
            "def at(g): pass\ndef row(g, i): return at(g)\nat = 3",
            "Line 3 replaces the at on line 1",
        ),
        ("def row(g, i): return list(g[i])\nlist = [1]", "Line 2 replaces Python's own list"),
    ],
)
def test_a_usual_slip_is_named(lesson, code, message):
    lesson.refuses("row", code, message)


@pytest.mark.parametrize(
    "rest",
    [
        "if __name__ == '__main__':\n    for row in [1]: pass",
        "if [row for row in [1]]: pass",
    ],
)
def test_a_line_that_binds_nothing_is_not_taken_for_the_definition(lesson, rest):
    function = lesson.refuses("row", f"def row(g, i): return []\n{rest}", "returned []")
    assert (function.at.line, function.notes) == (1, ())


def test_an_answer_printed_with_other_spacing_is_still_seen_to_be_printed(lesson):
    lesson.refuses("label", "def label(n): print('a', n)", "Use return instead of print.")


@pytest.mark.parametrize(("test", "is_told"), [("n > 9", True), ("n < 0", False)])
def test_a_hidden_group_names_the_limit_reached_only_if_it_may_reveal(lesson, test, is_told):
    code = f"def label(n):\n    while {test}: pass\n    return 'a  %d' % n"
    summary = lesson.answer("label", code).summary
    assert summary.startswith("label fails the hidden group")
    assert ("One call ran out of time" in summary) == is_told


def test_a_right_helper_is_not_accused_when_its_caller_changes_what_it_returns(lesson):
    least = "def least(g):\n    r = row(g, 0)\n    r.sort()\n    return r[0] + g[0][0]"
    result = lesson.result(submission(f"def row(g, i): return g[i]\n{least}"))
    assert "through a value that row returns" in result.functions["least"].notes[-1].message
    assert result.attention == ()


def test_unlike_exceptions_are_unlike_mistakes(lesson):
    def key(body):
        result = lesson.result(submission(f"def row(g, i): return {body}"), only=["row"])
        return summarise(result).parts["row"].causes[0].key

    assert key("g[7]") == key("g[8]")
    assert len({key("g[7]"), key("g()"), key("xrange"), key("math")}) == 4


def test_a_kit_that_checks_only_the_caller_of_a_wrong_helper_does_not_say_all_is_well(lesson):
    work = submission(REFERENCE.replace("list(grid[i])", "[9]"))
    with judge_of(lesson.bank.with_name("bank.kit.json")) as kit:
        assert standing(kit.grade(work, only=["least"]))[1] == "Check its helper first"
        assert standing(kit.grade(work, only=["label"]))[1] == "No mistake found so far"


def test_a_failed_import_names_no_path_of_the_machine(tmp_path):
    bank = "functions: {f: {groups: [{name: All, points: 1, cases: [f()]}]}}"
    result = graded(
        make_bank(tmp_path, "def f(): return 1", bank), "def f():\n    from json import load_s"
    )
    assert result.functions["f"].summary.endswith("cannot import name 'load_s' from 'json'.")


def test_a_refused_upload_is_listed_once_for_staff(tmp_path):
    bank = "functions: {f: {groups: [{name: All, points: 1, cases: [f()]}]}}"
    why = "x.zip is damaged."
    plan = load_bank(make_bank(tmp_path, "def f(): return 1", bank))
    result = grade(plan, Submission(student="e", choice=why, attention=(why,)), isolation=ISOLATION)
    assert summarise(result).look == (f"No submission. {why}",)

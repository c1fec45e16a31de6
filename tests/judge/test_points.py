import csv
from fractions import Fraction

import pytest
from helpers import run, submission, write
from lesson import lesson_in

from grader.model.plan import mark
from grader.report.text import function_text

BANK = """
functions:
  f:
    groups:
      - {name: Warm-up, points: 0, cases: [f(0)]}
      - {name: One, points: 1/3, cases: [f(1)]}
      - {name: Two, points: 1/3, cases: [f(2)]}
      - {name: Three, points: 1/3, cases: [f(3)]}
      - {name: Some, points: 1, credit: proportional, cases: [f(4), f(5), f(6)]}
      - {name: Bonus, points: 0.125, extra: true, cases: [f(7)]}
  g:
    groups:
      - {name: Tenth, points: 0.1, cases: [g()]}
      - {name: Fifth, points: 0.2, hidden: true, cases: [g()]}
"""


def wrong_on(*numbers):
    return f"def f(n): return n not in {numbers}\ndef g(): return 1\n"


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("points"), wrong_on(), BANK) as made:
        yield made


@pytest.mark.parametrize(
    ("wrong", "score"),
    [((7,), 2.3), ((), 2.43), ((0, 7), 2.3), ((1, 7), 1.97), ((1, 2, 4, 7), 1.3), ((4, 5), 1.76)],
)
def test_points_add_up_exactly_and_are_rounded_once(lesson, wrong, score):
    result = lesson.result(submission(wrong_on(*wrong)))
    assert (result.score, result.max_score) == (score, 2.3)


@pytest.mark.parametrize(
    ("points", "shown"), [("1/8", 0.13), ("2675/1000", 2.68), ("1/3", 0.33), ("1999/1000", 2)]
)
def test_halves_are_rounded_up(points, shown):
    assert repr(mark(Fraction(points))) == repr(shown)


def test_a_zero_point_group_still_gives_feedback(lesson):
    function = lesson.answer("f", wrong_on(0))
    assert "f(0) returned False, but should return True." in function_text("f", function)


def test_missed_extra_credit_is_nothing_to_fix(lesson):
    result = lesson.result(submission(wrong_on(7)))
    assert result.fix_first is None
    assert result.functions["f"].summary.startswith("For extra credit: f(7)")


def test_the_class_table_holds_the_same_marks(lesson, tmp_path):
    write(tmp_path, {"class/ada.py": wrong_on(), "class/bob.py": wrong_on(1, 7)})
    assert run("grade", lesson.bank, "class", "--out", "out", "-j", 1, cwd=tmp_path).returncode == 0
    rows = csv.DictReader((tmp_path / "out/grades.csv").read_text("utf-8-sig").splitlines())
    assert [(r["score"], r["max_score"]) for r in rows] == [("2.43", "2.3"), ("1.97", "2.3")]

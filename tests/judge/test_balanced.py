"""Balanced credit pays for partial work, and nothing for a constant."""

import pytest
from helpers import make_bank
from lesson import lesson_in

from grader import BankError, load_bank
from grader.report.text import function_text

REFERENCE = """
def small(n): return n < 2
def rest(n): return n % 3
def pair(n): return [n % 2, 1 - n % 2] if n < 8 else [5]
"""
SUPPORT = "def ten(rng): return [(n,) for n in range(10)]"
BANK = """
limits: {cpu: 100ms}
functions:
  small:
    groups: [{name: Ten, points: 8, credit: balanced, generate: {with: ten}}]
  rest:
    groups: [{name: Ten, points: 8, credit: balanced, generate: {with: ten}}]
  pair:
    compare: {order: any}
    groups: [{name: Ten, points: 8, credit: balanced, generate: {with: ten}}]
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("balanced"), REFERENCE, BANK, SUPPORT) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "body", "score"),
    [
        ("small", "n < 2", 8),
        ("small", "False", 0),
        ("small", "True", 0),
        ("small", "42", 0),
        ("small", "n >= 2", 0),
        ("small", "n < 1", 4),
        ("small", "n < 4", 6),
        ("small", "n in (1, 2, 3)", 2),
        ("small", "next(m for m in iter(lambda: n, None) if m != 5) < 2", 7),
        ("rest", "0", 0),
        ("rest", "min(n % 3, 1)", 4),
        ("rest", "n % 3 if n < 9 else 1", 7),
        ("pair", "[0, 1]", 0),
        ("pair", "[0, 1] if n < 9 else [5]", 4),
    ],
)
def test_the_mark_is_what_is_passed_beyond_a_constant(lesson, name, body, score):
    assert lesson.answer(name, f"def {name}(n): return {body}").score == score


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("small", "n < 4", "it fails 25% of the cases that expect False, so it loses 25% of the"),
        (
            "small",
            "n in (1, 2, 3)",
            "True and 25% of the cases that expect False, so it loses 75%",
        ),
        ("small", "False", "which is no better than always giving the same answer"),
        (
            "rest",
            "min(n % 3, 1)",
            "67% of the time; guessing gets 33% and no points, so this earns 50%",
        ),
    ],
)
def test_the_groups_line_says_why(lesson, name, body, words):
    text = function_text(name, lesson.answer(name, f"def {name}(n): return {body}"))
    assert words in next(line for line in text.splitlines() if "Ten:" in line)


def test_a_group_with_one_answer_is_refused_with_its_place(tmp_path):
    body = "functions: {small: {groups: [{name: A, points: 1, credit: balanced, cases: %s}]}}"
    with pytest.raises(BankError, match=r":3:\d+: every case of \"A\" expects the same answer"):
        load_bank(make_bank(tmp_path, REFERENCE, body % "[small(5), small(6)]"))

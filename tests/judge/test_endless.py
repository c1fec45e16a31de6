"""A time-out names the loop that never ended, and not the line that happened to be running."""

import pytest
from helpers import graded, judge_of, make_bank, submission

from grader.model.result import for_student, to_json

REFERENCE = "def f(n):\n    return n\n"
LIMITS = "limits: {cpu: 0.2s, load: 0.2s}\n"
BANK = LIMITS + "functions: {f: {groups: [{name: All, points: 1, cases: ['f(3)']%s}]}}"
HELPER = """
def total(n):
    t = 0
    while n:
        t, n = t + n, n - 1
    return t
"""
ROUND = "The loop on line {} kept going round, and did not end."
STUCK = {
    "a loop around a right helper": (
        HELPER + "def f(n):\n    while n > 0:\n        total(200)\n",
        ROUND.format(7),
    ),
    "a helper's loop within a right one": (
        HELPER + "def f(n):\n    while n > 0:\n        n -= total(-1)\n",
        ROUND.format(3),
    ),
    "the inner of two loops, after one that ended": (
        "def f(n):\n    while n < 900:\n        n += 1\n    for i in range(9):\n"
        "        while i == 5:\n            for j in range(9):\n                n = j\n",
        ROUND.format(5),
    ),
    "a loop that catches everything": (
        "def f(n):\n    while True:\n        try:\n            n = 1 / 0\n"
        "        except:\n            continue\n",
        ROUND.format(2),
    ),
    "a loop that prints": (
        HELPER + "def f(n):\n    while n:\n        print('the total is', total(n), '.' * 99)\n",
        ROUND.format(7),
    ),
    "a loop whose turns are slow": (
        "def f(n):\n    while n:\n        n = sum(range(200_000))\n        n += 1\n",
        ROUND.format(2),
    ),
    "a loop that draws on a right generator": (
        "def naturals(n):\n    while True:\n        yield n\n        n += 1\n"
        "def f(n):\n    for k in naturals(n):\n        if k < 0:\n            return k\n",
        "It was still in the loop on line 6.",
    ),
    "work that is finite": (
        HELPER + "def f(n):\n    for i in range(10**9):\n        n = total(9)\n",
        "It was still in the loop on line 7.",
    ),
    "slow recursion": (
        "def f(n):\n    return fib(60)\ndef fib(n):\n    if n < 2:\n        return n\n"
        "    return fib(n - 1) + fib(n - 2)\n",
        "It was still in the recursion that starts on line 6.",
    ),
    "one long operation": (
        "def f(n):\n    n += 1\n    return sum(range(10**12))\n",
        "It was still running line 3.",
    ),
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK % "")) as made:
        yield made


@pytest.mark.parametrize("name", STUCK)
def test_a_time_out_says_where_the_code_is_stuck(judge, name):
    code, sentence = STUCK[name]
    example = judge.grade(submission(code)).functions["f"].example
    assert sentence in example.message
    assert example.frames[-1].label in sentence


@pytest.mark.slow
def test_a_long_loop_that_did_end_is_not_blamed(tmp_path):
    code = "def f(n):\n    while n < 300_000:\n        n += 1\n    while n:\n        n = 1\n"
    bank = make_bank(tmp_path, REFERENCE, BANK.replace("cpu: 0.2s", "cpu: 0.5s") % "")
    example = graded(bank, code).functions["f"].example
    assert (example.verdict, example.frames) == ("timeout", ())
    assert "line" not in example.message


def test_a_top_level_statement_has_its_loop_named_and_costs_nothing(judge):
    code = HELPER + "def g(n):\n    while n:\n        total(200)\ng(1)\n" + REFERENCE
    result = judge.grade(submission(code))
    assert result.score == 1
    skipped, why = result.notes
    assert "total" not in skipped.message
    assert why.message == f"The statement on line 9 did not finish. {ROUND.format(7)}"


def test_the_loop_of_a_hidden_case_is_for_staff_alone(tmp_path):
    bank = make_bank(tmp_path, REFERENCE, BANK % ", hidden: true")
    result = graded(bank, "def f(n):\n    while n:\n        n = 1\n")
    assert ROUND.format(2) in result.functions["f"].staff_example.message
    assert b"going round" not in to_json(for_student(result))


def test_a_methods_loop_is_named_in_its_scenario(tmp_path):
    reference = "class Box:\n    def empty(self):\n        return 0\n"
    body = "functions: {Box: {groups: [{name: All, points: 1, cases: [{steps: %s}]}]}}"
    bank = make_bank(tmp_path, reference, LIMITS + body % "['b = Box()', 'b.empty()']")
    code = HELPER + "class Box:\n    def empty(self):\n        while self:\n            total(99)\n"
    assert ROUND.format(8) in graded(bank, code).functions["Box"].example.message


def test_a_programs_loop_is_named(tmp_path):
    group = "{name: All, points: 1, cases: [{input: '3'}]}"
    body = "functions: {count: {program: true, groups: [" + group + "]}}"
    bank = make_bank(tmp_path, "print(int(input()))\n", LIMITS + body)
    code = HELPER + "n = int(input())\nwhile n:\n    total(200)\n"
    assert ROUND.format(7) in graded(bank, code).functions["count"].example.message


@pytest.mark.slow
def test_a_loop_that_shows_only_with_a_right_helper_is_named_by_its_line_alone(tmp_path):
    reference = "def step(n):\n    return 1\ndef f(n):\n    return n * step(n)\n"
    body = """
functions:
  step: {groups: [{name: All, points: 1, cases: ['step(3)']}]}
  f:
    design: [{calls: step, points: 1, during: ['f(3)'], obeys: false}]
    groups: [{name: All, points: 1, cases: ['f(3)']}]
"""
    code = "def step(n):\n    return 0\n"
    code += "def f(n):\n    while step(n):\n        n = 3\n    return 0\n"
    example = graded(make_bank(tmp_path, reference, LIMITS + body), code).functions["f"].example
    assert example.once_right == ("step",)
    assert ROUND.format(4) in example.message
    assert [(frame.line, frame.function) for frame in example.frames] == [(4, "")]

import json
import textwrap

import pytest
from helpers import ISOLATION, graded, judge_of, make_bank, run, submission, write
from lesson import lesson_in

from grader import BankError, grade, load_bank
from grader.execution.staff_hooks import names_in

REFERENCE = """
prices = [3, 4, 6]
total = sum(prices)
mean = total / len(prices)
label = f"{mean:.1f} each"
names = ["fig", "plum"]
"""
BANK = """
functions:
  total:
    groups: [{name: Question 1, points: 1, cases: [total == 13]}]
  mean:
    groups: [{name: Question 2, points: 2, cases: [mean]}]
  label:
    groups: [{name: Question 3, points: 4, hidden: true, cases: [label]}]
  names:
    groups: [{name: Question 4, points: 8, credit: proportional, cases: [len(names), names]}]
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("variables"), REFERENCE, BANK) as lesson:
        yield lesson


def notebook(*cells):
    made = [{"cell_type": "code", "source": cell, "metadata": {}, "outputs": []} for cell in cells]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def test_each_variable_has_its_own_row(lesson):
    result = lesson.result(submission(REFERENCE.replace('"plum"', '"pear"')))
    marks = {name: row.score for name, row in result.functions.items()}
    assert marks == {"total": 1, "mean": 2, "label": 4, "names": 4}


def test_an_answer_that_is_worked_out_under_the_main_guard_counts(lesson):
    lesson.accepts("total", "if __name__ == '__main__':\n    total = 13\n")


def test_three_dots_are_not_an_answer(lesson):
    row = lesson.refuses("total", "total = ...\n", "total is not answered")
    assert (row.signature, row.notes[0].at.line) == ("missing", 1)


def test_an_absent_variable_is_named(lesson):
    lesson.refuses("total", "other = 1\n", "total is not defined in hw.py")


@pytest.mark.parametrize("mistake", ["sum(prices) + 1", "..."])
def test_an_answer_that_only_follows_from_an_earlier_one_says_so(lesson, mistake):
    result = lesson.result(submission(REFERENCE.replace("sum(prices)", mistake)))
    blamed = {name: row.blamed_on for name, row in result.functions.items()}
    assert blamed == {"total": None, "mean": "total", "label": "total", "names": None}
    assert result.fix_first == "total"
    assert "total" in result.functions["mean"].summary


def test_an_answer_with_a_mistake_of_its_own_is_not_excused(lesson):
    code = REFERENCE.replace("sum(prices)", "15").replace("len(prices)", "2")
    blamed = [row.blamed_on for row in lesson.result(submission(code)).functions.values()]
    assert blamed == [None, None, "mean", None]


def test_a_notebook_runs_once_for_the_visible_answers_and_once_for_the_hidden(tmp_path):
    """Its answer is the time at which it ran, which a check collects."""
    support = "runs = set()\n\ndef note(seen):\n    runs.add(seen.returned)\n    return True\n"
    names = [f"q{n}" for n in range(6)]
    body = "functions:\n" + "".join(
        f"  {name}:\n    check: note\n    groups:\n"
        f"      - {{name: a, points: 1, cases: [{name}]}}\n"
        f"      - {{name: b, points: 1, hidden: true, cases: [{name}]}}\n"
        for name in names
    )
    cells = ["import time\nrun = time.time_ns()", *(f"{name} = run" for name in names)]
    plan = load_bank(make_bank(tmp_path, "\n".join(cells), body, support))
    runs = names_in(plan.modules)["runs"]
    runs.clear()
    write(tmp_path, {"ada.ipynb": notebook(*cells)})
    assert grade(plan, tmp_path / "ada.ipynb", isolation=ISOLATION).score == 12
    assert len(runs) == 2


@pytest.mark.slow
def test_the_reference_may_be_a_notebook_and_each_answer_gets_a_column(tmp_path):
    files = {
        "answers.ipynb": notebook(*REFERENCE.strip().split("\n")),
        "bank.yaml": "format: 1\nreference: answers.ipynb" + BANK,
        "class/ada.py": REFERENCE,
        "class/bo.ipynb": notebook("%matplotlib inline", "total = 13", "mean = ..."),
    }
    write(tmp_path, files)
    assert run("grade", "bank.yaml", "class", "--out", "out", cwd=tmp_path).returncode == 0
    header, *rows = (tmp_path / "out/grades.csv").read_text("utf-8-sig").splitlines()
    marks = [dict(zip(header.split(","), row.split(","), strict=True)) for row in rows]
    assert [(row["score"], row["total"], row["mean"]) for row in marks] == [
        ("15", "1", "2"),
        ("1", "1", "0"),
    ]
    assert run("kit", "bank.yaml", "--out", "kit", cwd=tmp_path).returncode == 0
    assert (tmp_path / "kit/bank.py").read_text().startswith("total = ...\n")
    done = run("verify", "bank.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("total == 13", "total == 14", "the bank says 14, but the reference"),
        ("[mean]", "[total]", "total is listed under mean, but does not use it"),
        ("mean", "means", 'no variable and no function "means". Did you mean "mean"'),
        ("[mean]", "[mean()]", "the reference's mean is no function"),
    ],
)
def test_a_mistake_in_such_a_bank_is_named(tmp_path, old, new, message):
    with pytest.raises(BankError, match=message):
        load_bank(make_bank(tmp_path, REFERENCE, BANK.replace(old, new)))


ACCOUNT = """
class Account:
    def __init__(self, start):
        self.cents = start

    def deposit(self, amount):
        self.cents += amount

    def balance(self):
        return self.cents
"""
METHODS = """
functions:
  Account:
    groups: [{name: New, points: 1, cases: [Account(5).cents]}]
  Account.deposit:
    groups: [{name: Adds, points: 1, cases: [{steps: [a = Account(5), a.deposit(2), a.balance()]}]}]
  Account.balance:
    groups: [{name: Reads, points: 1, cases: [Account(5).balance()]}]
"""


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("cents = start", "cents = 0", [None, "Account", "Account"]),
        ("return self.cents", "return -self.cents", [None, "Account.balance", None]),
        ("+=", "-=", [None, None, None]),
        ("self.cents\n", "self.cents\n    deposit = print\n", [None, None, None]),
    ],
)
def test_a_method_that_fails_only_through_another_says_so(tmp_path, old, new, blamed):
    result = graded(make_bank(tmp_path, ACCOUNT, METHODS), ACCOUNT.replace(old, new))
    assert [row.blamed_on for row in result.functions.values()] == blamed
    for row in result.functions.values():
        assert not row.blamed_on or f"only because {row.blamed_on}" in row.summary


CHAIN = """
prices = [3, 4, 6]
def add_up(numbers):
    return sum(numbers)
total = add_up(prices)
mean = total / len(prices)
rows = [mean]
rows.append(1)
size = len(rows)
"""
CHAIN_BANK = """
functions:
  add_up: {groups: [{name: Q0, points: 16, cases: ["add_up([1, 2])"]}]}
  total: {groups: [{name: Q1, points: 1, cases: [total]}]}
  mean:
    groups:
      - {name: Value, points: 2, cases: [round(mean)]}
      - {name: Type, points: 32, cases: [type(mean).__name__]}
  rows: {groups: [{name: Q3, points: 4, hidden: true, cases: [len(rows)]}]}
  size: {groups: [{name: Q4, points: 8, cases: [size]}]}
"""


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("chain"), CHAIN, CHAIN_BANK)) as judge:
        yield judge


@pytest.mark.parametrize(
    ("edits", "lost"),
    [
        ({"add_up(prices)": "add_up(prices[2:])"}, 1),
        ({"add_up(prices)": "..."}, 1),
        ({"total = add_up(prices)": ""}, 1),
        ({"add_up(prices)": "add_up(prices"}, 1),
        ({"sum(numbers)": "sum(numbers[2:])"}, 16),
        ({"rows.append(1)": "rows.extend([1, 1])"}, 4),
        ({"add_up(prices)": "99", "len(prices)": "1"}, 1 + 2),
        ({"add_up(prices)": "99", "total / len": "total // len"}, 1 + 32),
        ({"add_up(prices)": "99", "total / len": "99 / len"}, 1 + 2),
    ],
)
def test_a_variable_keeps_the_marks_that_only_an_earlier_mistake_would_cost(chain, edits, lost):
    code = CHAIN
    for old, new in edits.items():
        code = code.replace(old, new)
    assert chain.grade(submission(code)).score == 63 - lost


@pytest.mark.parametrize(
    ("block", "edits", "lost"),
    [
        ('if __name__ == "__main__":', {"add_up(prices)": "99"}, 1),
        ('if __name__ == "__main__":', {"sum(numbers)": "sum(numbers[2:])"}, 16),
        ("with open(__file__):", {"rows.append(1)": "rows.extend([1, 1])"}, 4),
        ("with open(__file__):", {"add_up(prices)": "99", "len(prices)": "1"}, 1 + 2),
    ],
)
def test_it_keeps_them_where_both_are_in_one_block(chain, block, edits, lost):
    code = CHAIN
    for old, new in edits.items():
        code = code.replace(old, new)
    assert chain.grade(submission(block + textwrap.indent(code, "    "))).score == 63 - lost


def test_without_follow_through_a_follow_on_answer_is_named_and_charged(tmp_path):
    bank = make_bank(tmp_path, CHAIN, f"follow_through: false{CHAIN_BANK}")
    mean = graded(bank, CHAIN.replace("add_up(prices)", "99")).functions["mean"]
    assert (mean.score, mean.blamed_on) == (32, "total")

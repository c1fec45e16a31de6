"""Groups whose cases are the tests of an existing pytest or unittest file."""

import json

import pytest
from helpers import graded, make_bank, run, submission, write
from lesson import lesson_in

from grader import BankError, for_student, load_bank, student_page, to_json
from grader.report.text import function_text

REFERENCE = """
import random

class Clock:
    def __init__(self, minutes):
        self.minutes = minutes % 1440

def add(a, b):
    return a + b

def greet():
    print(f"Hello, {input('Name? ')}!")

def save(path, text):
    path.write_text(text.upper())

def roll():
    return random.randint(1, 6)
"""
TESTS = """
import unittest
from unittest import mock

import pytest

from hw import Clock, add, greet, roll, save

NOON = Clock(720)

@pytest.mark.parametrize(("a", "b", "total"), [(1, 2, 3), (0, 0, 0), (-1, -1, -2)])
def test_add(a, b, total):
    assert add(a, b) == total

def test_greet(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "Ada")
    greet()
    assert capsys.readouterr().out == "Hello, Ada!\\n"

def test_save(tmp_path, word):
    save(tmp_path / "a.txt", word)
    assert (tmp_path / "a.txt").read_text() == "FIG"

def test_noon():
    assert NOON is not None

@pytest.mark.skip
def test_skipped():
    assert False

def test_wrong_on_the_reference():
    assert add(1, 1) == 3

class Clocks(unittest.TestCase):
    def test_wraps(self):
        for minutes in (5, 1445):
            with self.subTest(minutes):
                self.assertEqual(Clock(minutes).minutes, 5)

    @mock.patch("random.randint", return_value=4)
    def test_roll(self, randint):
        self.assertEqual(roll(), 4)

    def test_refuses(self):
        with self.assertRaises(Exception):
            add("a", 1)
"""
FILES = {
    "hw_test.py": TESTS,
    "conftest.py": "import pytest\n\n@pytest.fixture\ndef word():\n    return 'fig'\n",
    "secret_test.py": "import hw\n\ndef test_zebra():\n    assert hw.add(70001, 2) == 70003\n",
}
BANK = """
file: hw.py
functions:
  homework:
    limits: {cpu: 0.3s}
    groups:
      - name: Visible
        points: 9
        credit: proportional
        suite: hw_test.py
        leave_out: test_wrong_on_the_reference
      - {name: Hidden, points: 10, hidden: true, suite: secret_test.py}
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("suite"), REFERENCE, BANK, **FILES) as lesson:
        yield lesson


def test_the_tests_that_pass_on_the_reference_count(lesson):
    row = lesson.accepts("homework", REFERENCE)
    assert [group.total for group in row.groups] == [9, 1]


@pytest.mark.parametrize(
    ("old", "new", "score", "told"),
    [
        ("a + b", "a + b if a else 1", 18, "test_add[0-0-0] failed: assert 1 == 0"),
        (" % 1440", "", 18, "Clocks::test_wraps failed: 1445 != 5"),
        ("text.upper()", "text.uper()", 18, "path.write_text(text.uper())"),
        ("def add", "def plus", 5, "cannot import name 'add'"),
        ("def roll():", "def roll(:", 18, "roll has a syntax error"),
        ("minutes % 1440", "1 / 0", 17, "ZeroDivisionError"),
        ("return a + b", "while a == 0: pass\n    return a + b", 18, "ran out of time"),
        ("return random", "import os; os._exit(0)\n    return random", 18, "made the program exit"),
        ("return random", "import pytest; pytest.skip()\n    return random", 18, "was skipped"),
        ("import random", "import random\nname = input()", 19, ""),
    ],
)
def test_a_mistake_costs_only_the_tests_that_meet_it(lesson, old, new, score, told):
    row = lesson.answer("homework", REFERENCE.replace(old, new))
    assert row.score == score
    assert told in function_text("homework", row)


@pytest.mark.slow
def test_several_hangs_cost_only_their_own_tests(lesson):
    code = REFERENCE.replace("return a + b", "while a in (1, 0, -1): pass\n    return a + b")
    assert graded(lesson.bank, code).score == 16


def test_the_students_own_pytest_files_have_no_say(lesson, tmp_path):
    skip_all = "def pytest_runtest_call(item):\n    item.runtest = lambda: None\n"
    files = {
        "hw.py": "",
        "conftest.py": skip_all,
        "hw_test.py": "def test_noon(): pass\n",
        "pytest.ini": "[pytest]\naddopts = --collect-only\n",
        "pytest.py": "raise SystemExit\n",
    }
    write(tmp_path, files | {"hw.py": REFERENCE.replace("a + b", "None")})
    assert json.loads(run("check", lesson.bank, tmp_path, "--json").stdout)["score"] == 5


def test_a_file_of_comments_is_told_what_it_lacks(lesson):
    row = lesson.result(submission("# to do\n")).functions["homework"]
    assert row.score == 0
    assert "cannot import name" in row.summary


def test_a_subtest_may_be_skipped_only_as_on_the_reference(tmp_path):
    tests = """
import unittest
from hw import add

class Sums(unittest.TestCase):
    def test_all(self):
        for n in (1, 2):
            with self.subTest(n):
                self.assertEqual(add(n, n), 2 * n)

    def test_most(self):
        for n in (2, 3, None):
            with self.subTest(n):
                if n is None:
                    self.skipTest("later")
                self.assertEqual(add(n, 0), n)
"""
    body = "file: hw.py\nfunctions: {hw: {groups: [{name: A, points: 2, credit: proportional, "
    skips = (
        "import unittest\ndef add(a, b):\n    if a == 2: raise unittest.SkipTest\n    return a + b"
    )
    with lesson_in(tmp_path, REFERENCE, body + "suite: t.py}]}}", **{"t.py": tests}) as lesson:
        assert lesson.accepts("hw", REFERENCE).groups[0].total == 2
        row = lesson.result(submission(skips)).functions["hw"]
    assert row.score == 0
    assert "was skipped" in row.summary


def test_sums_with_a_missing_name_do_not_raise_what_a_test_expects(tmp_path):
    tests = """
import pytest
from hw import LIMIT, add

PAIRS = [(LIMIT, "a")]

def test_refuses():
    with pytest.raises(TypeError):
        add(*PAIRS[0])
"""
    body = "file: hw.py\nfunctions: {hw: {groups: [{name: A, points: 1, suite: t.py}]}}"
    with lesson_in(tmp_path, REFERENCE + "LIMIT = 3\n", body, **{"t.py": tests}) as lesson:
        row = lesson.result(submission(REFERENCE)).functions["hw"]
    assert row.score == 0
    assert "cannot import name 'LIMIT'" in row.summary


def test_parameters_that_cannot_be_made_cost_only_their_own_test(tmp_path):
    tests = """
import pytest
from hw import Clock, add

CLOCKS = [(Clock(5), 5)]

@pytest.mark.parametrize("clock, minutes", CLOCKS)
def test_clock(clock, minutes):
    assert clock.minutes == minutes

@pytest.mark.parametrize("made", [add, Clock], ids=lambda made: made.__name__)
def test_callable(made):
    assert callable(made)

def test_add():
    assert add(1, 2) == 3
"""
    body = "file: hw.py\nfunctions: {hw: {groups: [{name: A, points: 4, credit: proportional, "
    with lesson_in(tmp_path, REFERENCE, body + "suite: t.py}]}}", **{"t.py": tests}) as lesson:
        row = lesson.result(submission(REFERENCE.replace("Clock", "Watch"))).functions["hw"]
    assert row.score == 2
    assert "cannot import name 'Clock'" in row.summary


@pytest.mark.slow
def test_a_hidden_suite_leaks_nothing(lesson, tmp_path):
    snoop = "import glob\nprint([open(n).read() for n in glob.glob('secret*')])\nraise OSError(a)"
    body = snoop.replace("\n", "\n    ")
    result = lesson.result(submission(REFERENCE.replace("return a + b", body)))
    assert "test_zebra" in to_json(result).decode()
    assert run("kit", lesson.bank, "--out", tmp_path).returncode == 0
    kit = "".join(path.read_text() for path in tmp_path.iterdir())
    assert "test_greet" in kit
    for shown in (to_json(for_student(result)).decode(), student_page(result), kit):
        assert "zebra" not in shown
        assert "70001" not in shown


@pytest.mark.slow
def test_chosen_tests_of_one_file_can_be_hidden_from_the_rest(tmp_path):
    body = """
    file: hw.py
    functions:
      add:
        groups:
          - {name: Calls, points: 1, cases: ["add(1, 1)"]}
          - {name: Tests, points: 2, suite: ["hw_test.py::test_add", "hw_test.py::test_save"]}
          - {name: Class, points: 4, hidden: true, suite: "hw_test.py::Clocks"}
    """
    with lesson_in(tmp_path, REFERENCE, body, **FILES) as lesson:
        assert [group.total for group in lesson.accepts("add", REFERENCE).groups] == [1, 4, 3]
    assert "1445" not in (tmp_path / "bank.kit.json").read_text()


@pytest.mark.slow
def test_a_script_can_be_run_by_importing_it_within_a_test(tmp_path):
    script = "first = input()\nsecond = input()\nprint(first + second)\n"
    tests = """
    import runpy
    from unittest import mock

    def test_joins(capsys):
        with mock.patch("builtins.input", side_effect=["a", "b"]):
            import solution
        assert capsys.readouterr().out == "ab\\n"

    def test_as_main(capsys):
        with mock.patch("builtins.input", side_effect=["c", "d"]):
            runpy.run_path("solution.py", run_name="__main__")
        assert capsys.readouterr().out == "cd\\n"
    """
    body = "functions: {it: {groups: [{name: a, points: 2, credit: proportional, suite: t.py}]}}"
    bank = make_bank(tmp_path, script, body, **{"t.py": tests})
    assert [graded(bank, code).score for code in (script, script + "1 / 0\n")] == [2, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "tests", "message"),
    [
        ("t.py", "import absent\n", "No module named 'absent'.*\"provide\""),
        ("t.py", "def test_a(:\n", r"t.py:1:\d+: the tests have a syntax error"),
        ("t.py", "x = 1\n", "pytest finds no test in t.py"),
        ("t.py::test_b", "def test_a(): pass\n", 'no test "test_b".*"test_a"'),
        ("t.py", "def test_a(): assert 1 == 2\n", "t.py::test_a raised.*1 == 2"),
        ("t.py", "def test_a():\n    while True: pass\n", 'Raise the "limits"'),
        ("u.py", "", "there is no file"),
    ],
)
def test_a_suite_that_cannot_be_used_is_a_bank_error(tmp_path, suite, tests, message):
    body = "limits: {cpu: 0.2s}\nfunctions: {it: {groups: [{name: a, points: 1, suite: '%s'}]}}"
    with pytest.raises(BankError, match=message):
        load_bank(make_bank(tmp_path, "x = 1\n", body % suite, **{"t.py": tests}))

import json

import courses
import pytest
import yaml
from courses import edited, grader, marks, marks_of, work_of
from helpers import write

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def ok(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("ok"), courses.OK)
    grader("new", folder / "words.py", "--tests", folder / "words.ok")
    return folder / "words.yaml"


@slow
def test_an_ok_file_grades_its_class(ok):
    work = work_of(courses.OK_STUDENTS, courses.WORDS)
    assert marks(ok, "words.py", work) == marks_of(courses.OK_STUDENTS)


@slow
def test_a_doctest_of_plain_calls_becomes_cases(ok):
    bank = yaml.safe_load(ok.read_text())
    assert bank["functions"]["vowels"]["groups"][0]["cases"] == [
        "vowels('plum')",
        "vowels('banana')",
    ]
    assert bank["provide"] == ["counting.py"]


@slow
def test_verify_tries_mutants_on_a_question_with_visible_and_hidden_cases(tmp_path):
    cases = [{"code": ">>> f(1)\n2"}, {"code": ">>> f(9)\n0", "hidden": True}]
    suite = {"type": "doctest", "setup": ">>> from step import *", "cases": cases}
    test = {"name": "f", "points": 1, "suites": [suite]}
    solved = "def f(n):\n    return n + 1 if n < 5 else 0\n"
    write(tmp_path, {"step.py": solved, "tests/f.py": f"test = {test}"})
    grader("new", tmp_path / "step.py", "--tests", tmp_path / "tests")
    said = grader("verify", tmp_path / "step.yaml", "--jobs", 1, status=1)
    assert "n < 5 -> n <= 5" in said
    assert "n + 1 -> n - 1" not in said


@slow
def test_the_starter_of_a_python_file_is_made_from_its_markers(ok):
    grader("kit", ok, "--out", ok.parent / "kit")
    given = "".join(p.read_text() for p in (ok.parent / "kit").rglob("*") if p.is_file())
    assert '>>> vowels("plum")' in (ok.parent / "kit" / "words.py").read_text()
    for secret in ("aeiou", "word * n", "tally.seen", "secret"):
        assert secret not in given


HIVE = """from plans import SIZE


class Cell:
    made = 0

    def __init__(self):
        Cell.made += 1

    def area(self):
        return SIZE**2
"""


@slow
def test_a_project_of_several_files_with_locked_answers_and_helpers(tmp_path):
    setup = ">>> from hive import *\n>>> import honey, tests.tools as tools"
    cases = [
        {"code": ">>> tools.twice(Cell().area)\n0a1b2c\n# locked\n# choice: 4", "locked": True},
        {"code": ">>> class Big(Cell):\n...     def area(self):\n...         return 9\n"
         ">>> honey.fill(Big())\n18\n>>> honey.fill(None)\nTraceback (most recent call last):\n"
         "  ...\nAttributeError: 'NoneType' object has no attribute 'area'"},
    ]  # fmt: skip
    suites = [{"type": "doctest", "setup": setup, "cases": [case]} for case in cases]
    settings = {"src": ["hive.py", "honey.py"], "tests": {"tests/[0-9]*.py": "ok_test"}}
    honey = "def fill(cell):\n    return 2 * cell.area()\n"
    files = {
        "given/hive.ok": json.dumps(settings),
        "given/hive.py": "class Cell:\n    pass\n",
        "given/plans.py": "SIZE = 2\n",
        "given/tests/01.py": "test = " + repr({"name": "1", "points": 4, "suites": suites}),
        "given/tests/tools.py": "def twice(f):\n    return f() + f()\n",
        "answers/hive.py": HIVE,
        "answers/honey.py": honey,
        "class/ada/hive.py": HIVE,
        "class/ada/honey.py": honey,
        "class/bo/hive.py": edited(HIVE, {"**2": "**3"}),
        "class/bo/honey.py": honey,
    }
    write(tmp_path, files)
    bank = tmp_path / "hive.yaml"
    said = grader("new", tmp_path / "answers/hive.py", "--tests", tmp_path / "given", "--out", bank)
    assert "own process" not in said
    grader("grade", bank, tmp_path / "class", "--out", tmp_path / "out", "--jobs", 1)
    rows = (tmp_path / "out" / "grades.csv").read_text().splitlines()[1:]
    assert [row.split(",")[2] for row in rows] == ["4", "2"]
    grader("kit", bank, "--out", tmp_path / "kit")
    assert (tmp_path / "kit" / "hive.py").read_text() == files["given/hive.py"]
    assert not (tmp_path / "kit" / "tests" / "01.py").exists()


@slow
def test_a_suites_teardown_runs_after_a_failure_too(tmp_path):
    patched = {
        "type": "doctest",
        "setup": ">>> import tax\n>>> tax.RATE = 3",
        "teardown": ">>> tax.RATE = 2",
        "cases": [{"code": ">>> tax.due(1)\n3"}],
    }
    plain = {
        "type": "doctest",
        "cases": [{"code": ">>> import tax\n>>> tax.RATE, tax.due(1)\n(2, 2)"}],
    }
    solved = "RATE = 2\ndef due(n):\n    return RATE * n\n"
    test = {"name": "due", "points": 2, "suites": [patched, plain]}
    write(tmp_path, {"tax.py": solved, "tests/due.py": f"test = {test}"})
    grader("new", tmp_path / "tax.py", "--tests", tmp_path / "tests")
    work = {"fixed": solved.replace("RATE * n", "2 * n")}
    assert marks(tmp_path / "tax.yaml", "tax.py", work) == {"fixed": 1}


FILES_TEST = """import unittest

from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.files import check_submitted_files


class TestFiles(unittest.TestCase):
    @weight(0.5)
    def test_handed_in(self):
        self.assertEqual(check_submitted_files(["money.py"]), [])
        self.assertIn("def cents", open("/autograder/submission/money.py").read())
"""


@slow
def test_a_gradescope_folder_gets_a_group_for_each_test(tmp_path):
    write(tmp_path, courses.GRADESCOPE | {"tests/test_files.py": FILES_TEST})
    said = grader("new", tmp_path / "money.py", "--tests", tmp_path / "tests")
    assert "To do: TestMoney::test_size is left out" in said
    groups = yaml.safe_load((tmp_path / "money.yaml").read_text())["functions"]["money"]["groups"]
    assert [(g["name"], g["points"], "hidden" in g) for g in groups] == [
        ("test_handed_in", 0.5, False),
        ("1.1 Reads whole amounts", 2, False),
        ("1.2 Rounds", 1.5, True),
        ("2 test_show", 4, False),
        ("test_unweighted", 0, False),
    ]
    work = work_of(courses.GRADESCOPE_STUDENTS, courses.GRADESCOPE["money.py"])
    due = {name: mark + 0.5 for name, mark in marks_of(courses.GRADESCOPE_STUDENTS).items()}
    assert marks(tmp_path / "money.yaml", "money.py", work) == due
    grader("kit", tmp_path / "money.yaml", "--out", tmp_path / "kit")
    assert "0.29" not in (tmp_path / "kit" / "tests" / "test_money.py").read_text()


HIDES_ERRORS = """
import unittest
from gradescope_utils.autograder_utils.decorators import hide_errors, weight
from double import double

class TestDouble(unittest.TestCase):
    @weight(1)
    def test_small(self):
        self.assertEqual(double(1), 2)

    @weight(1)
    @hide_errors("Try a large number.")
    def test_large(self):
        self.assertEqual(double(4321), 8642)
"""


@slow
def test_a_test_that_hides_its_errors_is_not_in_the_kit(tmp_path):
    solution = "def double(n):\n    return 2 * n\n"
    write(tmp_path, {"double.py": solution, "tests/test_double.py": HIDES_ERRORS})
    grader("new", tmp_path / "double.py", "--tests", tmp_path / "tests")
    assert "hint: Try a large number." in (tmp_path / "double.yaml").read_text()
    grader("kit", tmp_path / "double.yaml", "--out", tmp_path / "kit")
    given = (tmp_path / "kit" / "tests" / "test_double.py").read_text()
    assert "test_small" in given
    assert "8642" not in given


@slow
@pytest.mark.parametrize("is_named", [False, True])
def test_a_package_above_the_tests_is_provided(tmp_path, is_named):
    package = "elsewhere/kit_tools" if is_named else "kit_tools"
    files = {
        "src/double.py": "def double(n):\n    return 2 * n\n",
        f"{package}/__init__.py": "def points(f):\n    return f\n",
        "tests/test_double.py": "from kit_tools import points\nfrom src.double import double\n\n"
        "@points\ndef test_double():\n    assert double(2) == 4\n",
    }
    write(tmp_path, files)
    named = ["--provide", tmp_path / package] * is_named
    bank = tmp_path / "bank.yaml"
    grader("new", tmp_path / "src/double.py", "--tests", tmp_path / "tests", "--out", bank, *named)
    assert yaml.safe_load(bank.read_text())["provide"] == [package]

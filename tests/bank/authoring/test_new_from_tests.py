import pytest
from helpers import run, scores_in, write

pytestmark = pytest.mark.slow

SOLUTION = """
def is_leap(year):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
"""
TESTS = """
import unittest

from leap import is_leap
from years import known


class Years(unittest.TestCase):
    def test_common(self):
        self.assertIs(is_leap(2023), False)

    def test_known(self):
        self.assertEqual([year for year in known() if is_leap(year)], [2000, 2024])

    @unittest.skip("later")
    def test_julian(self):
        self.fail()
"""


@pytest.fixture
def course(tmp_path):
    files = {
        "answers/example.py": SOLUTION,
        "leap.py": "def is_leap(year):\n    pass\n",
        "leap_test.py": TESTS,
        "years.py": "def known():\n    return map(int, open('years.txt'))\n",
        "years.txt": "1900\n2000\n2024\n",
        "class/ada.py": SOLUTION,
        "class/bo.py": "def is_leap(year):\n    return year % 4 == 0\n",
    }
    return write(tmp_path, files)


def test_a_course_gets_from_its_suite_to_a_graded_class_in_two_commands(course):
    done = run(
        "new", "answers/example.py", "--tests", "leap_test.py", "--out", "hw.yaml", cwd=course
    )
    assert "Left out Years::test_julian" in done.stdout, done.stderr
    assert run("grade", "hw.yaml", "class", "--out", "out", cwd=course).returncode == 0
    assert scores_in(course / "out") == {"ada": "2", "bo": "1"}
    assert "needs a look" not in run("report", "out", cwd=course).stdout


def test_verify_tests_a_suite_with_mutants(course):
    write(course, {"years.txt": "2000\n2024\n"})
    run("new", "answers/example.py", "--tests", "leap_test.py", "--out", "hw.yaml", cwd=course)
    done = run("verify", "hw.yaml", cwd=course)
    assert "test_julian does not count" in done.stdout, done.stderr
    assert "this mutant earns full marks" in done.stdout
    assert " 0 caught" not in done.stdout


def test_tests_that_cannot_be_collected_are_explained(course):
    write(course, {"leap_test.py": "from leap import is_lean\n"})
    done = run("new", "answers/example.py", "--tests", "leap_test.py", cwd=course)
    assert done.returncode == 2
    assert done.stderr.startswith("leap_test.py: pytest cannot collect")
    assert "is_lean" in done.stderr


@pytest.mark.parametrize("line", ["from src.leap import is_leap", "from src import leap"])
def test_tests_may_import_the_solution_through_its_folder(tmp_path, line):
    call = "is_leap" if "is_leap" in line else "leap.is_leap"
    files = {
        "src/__init__.py": "",
        "src/leap.py": SOLUTION,
        "tests/test_leap.py": f"{line}\ndef test_century(): assert {call}(1900) is False\n",
        "class/ada/src/leap.py": SOLUTION,
        "class/ada/notes.txt": "Done.",
        "class/bo.py": SOLUTION,
        "class/cy.py": "def is_leap(year):\n    return year % 4 == 0\n",
    }
    write(tmp_path, files)
    tests = ("--tests", "tests/test_leap.py")
    assert run("new", "src/leap.py", *tests, "--out", "hw.yaml", cwd=tmp_path).stderr == ""
    assert run("grade", "hw.yaml", "class", "--out", "out", cwd=tmp_path).returncode == 0
    assert scores_in(tmp_path / "out") == {"ada": "1", "bo": "1", "cy": "0"}

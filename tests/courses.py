"""Made-up assignments for Otter, nbgrader, OK and Gradescope, with made-up submissions.

Each student is a list of replacements in the solution, and the mark that the tool itself gives.
"""

import json

from helpers import judge_of, run

from grader.model.submission import Submission


def cell(kind, source, output=None, **metadata):
    made = {"cell_type": kind, "metadata": metadata, "source": source.strip("\n")}
    if kind == "code":
        shown = {"output_type": "execute_result", "execution_count": 1, "metadata": {}}
        outputs = [shown | {"data": {"text/plain": output}}] if output else []
        made |= {"execution_count": 1, "outputs": outputs}
    return made


def code(source, output=None, **metadata):
    return cell("code", source, output, **metadata)


def text(source, **metadata):
    return cell("markdown", source, **metadata)


def raw(source):
    return cell("raw", source)


def notebook(cells, **metadata):
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    document = {"cells": cells, "metadata": {"kernelspec": kernel} | metadata}
    return json.dumps(document | {"nbformat": 4, "nbformat_minor": 4}, indent=1)


def grader(*arguments, status=0):
    """Run a command, and give all that it says."""
    done = run(*arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def results(bank, name, sources):
    """Grade each student's file, which is called `name`."""
    with judge_of(bank) as judge:
        return {
            student: judge.grade(Submission(student=student, files={name: one.encode()}, main=name))
            for student, one in sources.items()
        }


def marks(bank, name, sources):
    graded = results(bank, name, sources)
    assert {result.status for result in graded.values()} == {"graded"}
    return {student: result.score for student, result in graded.items()}


def edited(source, changes):
    for old, new in changes.items():
        assert old in source, old
        source = source.replace(old, new)
    return source


def edited_notebook(source, changes):
    return edited(source, {json.dumps(a)[1:-1]: json.dumps(b)[1:-1] for a, b in changes.items()})


def work_of(students, source):
    edit = edited_notebook if source.startswith("{") else edited
    return {student: edit(source, changes) for student, (changes, _) in students.items()}


def marks_of(students):
    return {student: mark for student, (_, mark) in students.items()}


def question(config, prompt, solution, *tests):
    cells = [raw(f"# BEGIN QUESTION\n{config}"), text(prompt)]
    cells += [raw("# BEGIN SOLUTION"), solution, raw("# END SOLUTION")]
    cells += [raw("# BEGIN TESTS"), *tests, raw("# END TESTS")] if tests else []
    return [*cells, raw("# END QUESTION")]


def configured(config, source):
    return f'""" # BEGIN TEST CONFIG\n{config}\n""" # END TEST CONFIG\n{source}'


OTTER_CONFIG = """# ASSIGNMENT CONFIG
files: [rain.csv]
export_cell: {pdf: false}
run_tests: false
generate: {seed: 11}
"""
RAINY = """
def rainy(days):
    # BEGIN SOLUTION
    return [day for day in days if day > 0]
    # END SOLUTION
"""
OTTER_CELLS = [
    raw(OTTER_CONFIG),
    code("import random\nimport numpy as np\nrain = np.loadtxt('rain.csv')"),
    text("Run the next two cells to see two kinds of error."),
    code("print('unfinished'"),
    code("rain / undefined"),
    *question(
        "name: q1\npoints: 3",
        "**Question 1.** How much rain fell?",
        code("total = rain.sum() # SOLUTION"),
        code(configured("points: 1\nfailure_message: It is a sum.", "bool(total > 0)"), "True"),
        code("# HIDDEN\nbool(np.isclose(total, 12.5))", "True"),
        code("# HIDDEN\nfloat(total)", "12.5"),
    ),
    code("total = None  # the name is used again"),
    *question(
        "name: q2\npoints: 2\nall_or_nothing: true",
        "**Question 2.** Keep the rainy days.",
        code(RAINY),
        code("days = [0, 2]\nrainy(days)", "[2]"),
        code("# HIDDEN\nassert rainy([-1, 77, 0]) == [77]"),
    ),
    *question(
        "name: q3",
        "**Question 3.** Draw a day.",
        code("drawn = random.randrange(1000) # SOLUTION"),
        code("# HIDDEN\ndrawn", "463"),
    ),
    *question(
        "name: q4\nmanual: true\npoints: 4",
        "**Question 4.** Was it a wet week?",
        text("Yes, for the season."),
    ),
    text("## The end"),
]
OTTER = {"rain.ipynb": notebook(OTTER_CELLS), "rain.csv": "0\n4.5\n8\n0\n"}
OTTER_STUDENTS = {
    "right": ({}, 6),
    "largest": ({"rain.sum()": "rain.max()"}, 4),
    "hidden_only": ({"day > 0": "day != 0", "randrange(1000)": "randrange(999) + 1"}, 3),
    "stopped": ({"total = rain.sum()": "oops\ntotal = rain.sum()", "day > 0": "day"}, 1),
}

FUNCTION_TEST = "def test_{0}(rainy, env):\n    assert {1}\n\ntest_{0}(rainy, globals())"
OTTER_FUNCTIONS = {
    "rain.ipynb": notebook(
        [
            raw("# ASSIGNMENT CONFIG\ntests: {ok_format: false}\nrun_tests: false\ngenerate: true"),
            *question(
                "name: q1\npoints: [1, 2]",
                "Keep the rainy days.",
                code(RAINY),
                code(FUNCTION_TEST.format("some", "rainy([0, 2]) == [2]")),
                code("# HIDDEN\n" + FUNCTION_TEST.format("none", "env['rainy']([-1]) == []")),
            ),
        ]
    )
}
OTTER_FUNCTIONS_STUDENTS = {"negative": ({"day > 0": "day != 0"}, 1)}


def graded(kind, name, source, points=None, **flags):
    flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3} | flags
    flags |= {"grade_id": name} | ({} if points is None else {"points": points})
    return cell(kind, source, nbgrader=flags)


def answer(name, source):
    return graded("code", name, source, solution=True)


def checked(name, points, source):
    return graded("code", name, source, points, grade=True, locked=True)


NBGRADER_CELLS = [
    graded("code", "setup", "import math\nLIMIT = 3", locked=True),
    answer(
        "cubes",
        "def cubes(n):\n    ### BEGIN SOLUTION\n    if n < 0:\n        raise ValueError(n)\n"
        "    return [i**3 for i in range(n)]\n    ### END SOLUTION",
    ),
    checked(
        "some_cubes",
        2,
        "assert cubes(LIMIT) == [0, 1, 8]\nsizes = [4]\n"
        "### BEGIN HIDDEN TESTS\nassert cubes(5)[-1] == 64\n### END HIDDEN TESTS",
    ),
    checked(
        "refuses",
        1,
        "try:\n    cubes(-1)\nexcept ValueError:\n    pass\nelse:\n    raise AssertionError",
    ),
    answer("total", "def total(n):\n    return sum(cubes(n))\n\nsmall = total(sizes[0])"),
    checked(
        "uses_cubes",
        1,
        "from unittest.mock import patch\nwith patch('__main__.cubes', return_value=[5]):\n"
        "    assert total(2) == 5\nkept = cubes\ndel cubes\ntry:\n    total(1)\n"
        "except NameError:\n    pass\nelse:\n    raise AssertionError('call cubes')\n"
        "finally:\n    cubes = kept",
    ),
    checked("partly", 3, "(small == 36) + 2 * math.isclose(total(6), 225)"),
    checked("automatic", 2, "### AUTOTEST small; small / 7\n### HASHED AUTOTEST cubes(4)"),
    code("small = 0"),
    graded("markdown", "why", "Because they grow fast.", 2, grade=True, solution=True),
    graded(
        "markdown",
        "plot",
        "Plot them.\n=== BEGIN MARK SCHEME ===\nOne for axes.\n=== END MARK SCHEME ===",
        1,
        task=True,
        locked=True,
    ),
]
NBGRADER = {"cubes.ipynb": notebook(NBGRADER_CELLS)}
NBGRADER_STUDENTS = {
    "right": ({}, 9),
    "short": ({"range(n)]": "range(min(n, 4))]"}, 5),
    "edits_tests": (
        {
            "sum(cubes(n))": "(n * (n - 1) // 2) ** 2",
            "raise AssertionError('call cubes')": "pass",
            "assert total(2) == 5": "pass",
            "LIMIT = 3": "LIMIT = 9",
        },
        8,
    ),
    "warns": ({"raise ValueError(n)": "import sys; print(n, file=sys.stderr); int('')"}, 8),
}

WORDS = '''from counting import Tally

SOURCE_FILE = __file__


def vowels(word):
    """Count the vowels.

    >>> vowels("plum")
    1
    >>> vowels("banana")
    3
    """
    # BEGIN SOLUTION
    return sum(letter in "aeiou" for letter in word)
    # END SOLUTION


def repeater(n):
    """Make a function that repeats a word, with no loop.

    >>> repeater(2)("ab")
    'abab'
    >>> import inspect
    >>> "fo" + "r " in inspect.getsource(repeater).split('"' * 3)[-1]
    False
    """
    return lambda word: word * n  # SOLUTION


def longest(words):
    # BEGIN PROBLEM 3
    tally = Tally()
    for word in words:
        tally.add(len(word))
    return max(tally.seen)
    # END PROBLEM 3
'''
LONGEST = {
    "name": "Longest",
    "points": 3,
    "suites": [
        {"type": "concept", "cases": [{"question": "Why?", "answer": "So", "choices": ["So"]}]},
        {
            "type": "doctest",
            "setup": ">>> from words import *\n>>> short = ['a', 'bb']",
            "cases": [
                {"code": ">>> longest(short)\n2\n>>> short.clear()"},
                {"code": ">>> longest(short + ['secret'])\n6", "hidden": True},
            ],
        },
        {
            "type": "doctest",
            "setup": ">>> import words",
            "cases": [{"code": ">>> words.longest([])\nValueError"}],
        },
    ],
}
OK = {
    "words.py": WORDS,
    "counting.py": "class Tally:\n    def __init__(self):\n        self.seen = []\n\n"
    "    def add(self, n):\n        self.seen.append(n)\n",
    "words.ok": json.dumps(
        {
            "name": "Words",
            "endpoint": "",
            "src": ["words.py"],
            "tests": {"words.py": "doctest", "tests/*.py": "ok_test"},
            "default_tests": ["vowels", "repeater", "longest"],
            "protocols": ["scoring"],
        }
    ),
    "tests/__init__.py": "",
    "tests/longest.py": f"test = {LONGEST!r}\n",
}
OK_STUDENTS = {
    "right": ({}, 5),
    "debugs": ({"    return sum(": '    print("DEBUG:", word)\n    return sum('}, 5),
    "prints": ({"    return sum(": "    print(word)\n    return sum("}, 4),
    "loops": ({"word * n": '"".join(word for _ in range(n))'}, 4),
    "never_raises": ({"max(tally.seen)": "max(tally.seen, default=0)"}, 3.5),
    "hidden_only": ({"len(word))": "min(2, len(word)))"}, 3.5),
}

GRADESCOPE = {
    "money.py": "def cents(text):\n    return round(float(text) * 100)\n\n\n"
    'def show(n):\n    return f"{n / 100:.2f}"\n',
    "run_tests.py": """import sys, unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

JSONTestRunner(visibility="visible").run(unittest.defaultTestLoader.discover("tests"))
""",
    "tests/test_money.py": '''import unittest

from gradescope_utils.autograder_utils.decorators import (
    leaderboard, number, partial_credit, visibility, weight,
)
from money import cents, show


class TestMoney(unittest.TestCase):
    @weight(2)
    @number("1.1")
    def test_cents(self):
        """Reads whole amounts"""
        self.assertEqual(cents("3"), 300)

    @weight(1.5)
    @number("1.2")
    @visibility("hidden")
    def test_rounding(self):
        """Rounds"""
        self.assertEqual(cents("0.29"), 29)

    @partial_credit(4)
    @number("2")
    def test_show(self, set_score=None):
        set_score(2 * (show(150) == "1.50") + 2 * (show(155) == "1.55"))

    def test_unweighted(self):
        self.assertEqual(show(100), "1.00")

    @leaderboard("size")
    def test_size(self, set_leaderboard_value=None):
        set_leaderboard_value(1)
''',
}
GRADESCOPE_STUDENTS = {
    "right": ({}, 7.5),
    "truncates": ({"round(": "int("}, 6),
    "no_zeros": ({":.2f": ""}, 5.5),
}

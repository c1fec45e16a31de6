"""Notebooks that are right under IPython get full marks, and no note."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, judge_of, make_bank

from grader import Submission

REFERENCE = "def double(n):\n    return 2 * n"
BANK = """
functions:
  double:
    groups: [{name: Doubles, points: 2, cases: [double(1), double(4)]}]
"""
USES_K = "def double(n):\n    return K * n"
WRONG = "def double(n):\n    return 0"


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"cells": cells, "nbformat": 4}).encode()


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK)) as judge:
        yield lambda *cells, files={}: judge.grade(
            Submission(
                student="ada", files={"hw.ipynb": notebook(*cells), **files}, main="hw.ipynb"
            )
        )


RIGHT = {
    "display": ["def double(n):\n    display(n)\n    return 2 * n"],
    "await": ["import asyncio\nK = await asyncio.sleep(0, 2)", USES_K],
    "prompt": ["import math\n>>> K = 2", USES_K],
    "last value": ["1 + 1", "print(5)", "7;", "K = _", USES_K],
    "earlier values": ["K = 0\n6", "3", "K = __ // _2 + Out[1] - 6", USES_K],
    "own underscore": ["for _ in range(3): pass", "9", "K = _", USES_K],
    "timeit": [REFERENCE, "%%timeit\n" + WRONG],
    "python3": [REFERENCE, "%%python3\n" + WRONG],
    "run": ["%%writefile util.py\nK = 2", "%run util.py", USES_K],
    "run defines it": ["%%writefile util.py\n" + REFERENCE, "%run ./util"],
    "run exits": ["%%writefile util.py\nK = 2\nraise SystemExit", "run util.py", USES_K],
    "a file written twice": [
        "%%writefile k.txt\n5",
        "K = int(open('k.txt').read())",
        "%%writefile k.txt\n1",
        "%%writefile -a k.txt\n2",
        "K -= sum(map(int, open('k.txt')))",
        USES_K,
    ],
    "capture": ["%%capture out\nprint(2)", "K = int(out.stdout)", USES_K],
    "another machine's folder": ["%cd /content/drive/MyDrive/hw", "!pip install x", REFERENCE],
    "exported magic": ["get_ipython().run_line_magic('matplotlib', 'inline')", REFERENCE],
    "otter": ["import otter\ngrader = otter.Notebook()", REFERENCE, "grader.check('q1')"],
    "colab": ["from google.colab import drive\ndrive.mount('/content/drive')", REFERENCE],
    "nbgrader": ["# YOUR CODE HERE\nK = 2\nraise NotImplementedError()", USES_K],
}


@pytest.mark.parametrize("cells", RIGHT.values(), ids=RIGHT)
def test_a_right_notebook_gets_full_marks_and_no_note(grade, cells):
    result = grade(*cells)
    assert (result.score, result.notes) == (2, ())


def test_a_notebook_can_run_another(grade):
    result = grade("%run setup.ipynb", USES_K, files={"setup.ipynb": notebook("!ls\nK = 2")})
    assert (result.score, result.notes) == (2, ())


def test_running_a_file_that_was_not_handed_in_is_reported(grade):
    result = grade("%run util.py", REFERENCE)
    assert result.score == 2
    assert "util.py" in result.notes[0].message


def test_imports_from_ipython_work_where_it_is_absent():
    script = (
        "from grader.source.notebook import shell; shell.install({})\n"
        "import IPython; from IPython.core.interactiveshell import InteractiveShell\n"
        "from IPython.display import HTML, clear_output\n"
        "clear_output(wait=True); IPython.display.display(HTML('<p>'), 'a')"
    )
    shown = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=ROOT, text=True)
    assert shown == "<IPython.core.display.HTML object>\n'a'\n"


SUMS = "def double(n):\n    return sum([n, n])"


@pytest.mark.parametrize(
    "cells", [(f"%%writefile util.py\n{SUMS}", "%run -i ./util.py"), ("%run sums.ipynb",)]
)
def test_a_forbidden_name_is_found_in_a_file_that_is_run(tmp_path, cells):
    bank = make_bank(
        tmp_path, REFERENCE, BANK.replace("    groups", "    forbid: {names: [sum]}\n    groups")
    )
    files = {"hw.ipynb": notebook(*cells), "sums.ipynb": notebook(SUMS)}
    with judge_of(bank) as judge:
        result = judge.grade(Submission(student="ada", files=files, main="hw.ipynb"))
    assert result.score == 0
    assert "sum" in result.functions["double"].summary

"""Nothing that students get holds the reference, staff code, hidden tests or a lone answer."""

import json

import pytest
from helpers import ISOLATION, judge_of, make_bank, submission

from grader import BankError, grade, load_bank
from grader.bank.compiler import compile_bank
from grader.bank.kit_export import kit_files
from grader.storage.files import zipped

REFERENCE = '''
def triple(n):
    """Give three times n."""
    return 3 * n  # the model answer


def halve(n):
    return n // 2
'''
SUPPORT = "def odd(rng):\n    yield (7919,)\n"
FUNCTIONS = """
functions:
  triple:
    groups:
      - {name: Seen, points: 1, cases: [triple(1)]}
      - {name: Unseen, points: 1, hidden: true, generate: {with: odd}}
  halve: {groups: [{name: Seen, points: 1, cases: [halve(4)]}]}
"""
TIDIED = "import math\ndef halve(n): return n//2\ndef triple(n): return 3*n\n"
NOTEBOOK = json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": TIDIED}]})


def kit_of(folder, keys, files):
    return kit_files(compile_bank(make_bank(folder, REFERENCE, keys + FUNCTIONS, SUPPORT, **files)))


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("answers.py", REFERENCE, "the reference"),
        ("old.py.bak", TIDIED, "the reference"),
        ("solved.ipynb", NOTEBOOK, "the reference"),
        ("all.zip", zipped([("hw/a.py", TIDIED.encode())]), "the reference"),
        ("solution.pyc", b"\0\0", "the reference"),
        ("more.py", SUPPORT.replace("\n", "\r\n").encode(), "the support file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_provided_folder_that_holds_a_secret_stops_the_bank(tmp_path, name, content, what):
    keys = "provide: [data]" + FUNCTIONS
    bank = make_bank(tmp_path, REFERENCE, keys, SUPPORT, **{f"data/{name}": content})
    with pytest.raises(BankError, match=f"bank.yaml:4:.*{name}.* holds {what}"):
        compile_bank(bank)


@pytest.mark.parametrize(
    ("keys", "files", "words"),
    [
        ("provide: [bank.yaml]", {}, "holds the bank"),
        ("provide: [s]\nverify: {samples: s}", {"s/ada.py": "x = 1"}, "is a sample"),
        ("starter: solution.py", {}, "holds the reference"),
        ("starter: s.ipynb", {"s.ipynb": NOTEBOOK}, "holds the reference"),
        ("starter: cases.py", {}, "holds the support file"),
        ("handout: h.md", {"h.md": f"# Task\n```\n{REFERENCE}```\n"}, "holds the reference"),
        ("publish: [cases.py]", {}, "would give students"),
        ("publish: [c.py]", {"c.py": TIDIED}, "holds the reference"),
        ("publish: [c.py]", {"c.py": "def odd(rng):\n    yield (3,)\n"}, "makes hidden cases"),
    ],
)
def test_no_key_puts_a_secret_in_a_kit(tmp_path, keys, files, words):
    with pytest.raises(BankError, match=words):
        kit_of(tmp_path, keys, files)


def test_a_copy_of_hidden_tests_cannot_be_provided(tmp_path):
    tests = "from solution import triple\ndef test_one():\n    assert triple(1) == 3\n"
    body = (
        "provide: [d]\nfunctions: {t: {groups: [{name: T, points: 1, hidden: true, suite: t.py}]}}"
    )
    bank = make_bank(tmp_path, REFERENCE, body, **{"t.py": tests, "d/copy.py": tests})
    with pytest.raises(BankError, match="holds the hidden tests"):
        compile_bank(bank)


def test_a_starter_with_a_bug_to_find_is_handed_out(tmp_path):
    starter = REFERENCE.replace("n // 2", "n / 2")
    files = {"s.py": starter, "data/__init__.py": "", "data/n.csv": "triple,halve\n1,2\n"}
    course, starters = kit_of(tmp_path, "starter: s.py\nprovide: [data]", files)
    assert b"n / 2" in starters["bank.py"]
    assert "data/n.csv" in course


def test_a_file_beside_the_reference_does_not_bring_it_along(tmp_path):
    files = {"ada.py": "from solution import *", "bo.py": "from own import *", "own.py": TIDIED}
    plan = load_bank(make_bank(tmp_path, REFERENCE, FUNCTIONS, SUPPORT, **files))
    marks = [
        grade(plan, tmp_path / name, isolation=ISOLATION).score for name in ("ada.py", "bo.py")
    ]
    assert marks == [0, 3]


SCRIPT = "sizes = [104729, 2, 3]\ntotal = sum(sizes) * 7\ncount = len(sizes)\n"
VARIABLES = """
functions:
  sizes: {groups: [{name: Q, points: 1, cases: [sizes]}]}
  total: {groups: [{name: Q, points: 2, cases: [total]}]}
  count: {groups: [{name: Q, points: 4, cases: [count == 3]}]}
"""


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variables")
    course, _ = kit_files(compile_bank(make_bank(folder, SCRIPT, VARIABLES)))
    (folder / "bank.kit.json").write_bytes(course["bank.kit.json"])
    return folder / "bank.kit.json"


def test_a_kit_holds_no_answer_that_the_bank_does_not_state(kit):
    assert b"104729" not in kit.read_bytes()
    assert b"733138" not in kit.read_bytes()


@pytest.mark.parametrize(
    ("code", "marks", "words"),
    [
        (SCRIPT, (4, 3), ""),
        ("sizes = [0, 0, 0]\ntotal = 0\ncount = 2\n", (0, 3), "count is 2, but should be 3"),
        (SCRIPT + "sizes = [1]\n", (4, 2), "is a list of 1 item, but should be a list of 3 items"),
        (SCRIPT + "total = 'many'\n", (4, 1), "total is a string, but should be a number"),
    ],
    ids=["right", "stated", "shape", "type"],
)
def test_a_kit_checks_the_type_and_shape_of_a_withheld_answer(kit, code, marks, words):
    with judge_of(kit) as judge:
        result = judge.grade(submission(code))
    assert (result.score, result.unchecked) == marks
    assert words in " ".join(row.summary for row in result.functions.values())
    notes = [note.message for row in result.functions.values() for note in row.notes]
    assert any("only at the type and shape" in note for note in notes)


@pytest.mark.slow
def test_a_kit_holds_nothing_of_a_cells_plot_or_table(tmp_path):
    script = (
        "import pandas as pd\nimport matplotlib.pyplot as plt\n"
        "table = pd.DataFrame({'rainfall': [1, 2]})\nplt.plot([1, 2])\nplt.title('Rainfall')\n"
    )
    body = """
    functions:
      table: {groups: [{name: Q, points: 1, cases: [table]}]}
      plot_1: {groups: [{name: Q, points: 1, cases: [plot_1]}]}
    """
    course, _ = kit_files(compile_bank(make_bank(tmp_path, script, body)))
    assert b"ainfall" not in course["bank.kit.json"]
    (tmp_path / "bank.kit.json").write_bytes(course["bank.kit.json"])
    with judge_of(tmp_path / "bank.kit.json") as judge:
        right = judge.grade(submission(script))
        wrong = judge.grade(submission(script.replace("[1, 2]}", "[1]}").partition("plt.plot")[0]))
    assert [(result.score, result.unchecked) for result in (right, wrong)] == [(0, 2), (0, 0)]

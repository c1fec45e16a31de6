import json

import pytest
from helpers import graded, judge_of, make_bank, run, submission, write
from lesson import lesson_in

from grader import BankError, Submission, load_bank

REFERENCE = "def isEven(n):\n    return n % 2 == 0\n\n\ndef half(n):\n    return n // 2\n"
BANK = """
style: {points: 4, select: [F, N802, E711]}
functions:
  isEven:
    groups: [{name: Parity, points: 2, cases: [isEven(2), isEven(3)]}]
  half:
    groups: [{name: Halves, points: 2, cases: [half(2), half(9)]}]
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("style"), REFERENCE, BANK) as lesson:
        yield lesson


def style_of(lesson, code, **others):
    return lesson.result(submission(code, **others)).functions["style"]


def test_clean_code_earns_the_points_and_a_required_name_costs_nothing(lesson):
    result = lesson.result(submission(REFERENCE))
    assert (result.score, result.max_score, result.functions["style"].score) == (8, 8, 4)


def test_one_habit_costs_once_and_is_shown_on_each_line(lesson):
    style = style_of(lesson, "import os\nimport re\n" + REFERENCE)
    assert style.score == 3
    assert [(note.at.line, note.at.text) for note in style.notes] == [
        (1, "import os"),
        (2, "import re"),
    ]
    assert "A rule costs 1 point, however often" in style.summary


def test_each_further_habit_costs_more_in_every_file_that_is_used(lesson):
    style = style_of(lesson, "import tools\n" + REFERENCE, tools="def myTool():\n    pass\n")
    assert style.score == 2
    assert [note.at.label for note in style.notes] == ["line 1", "tools.py, line 1"]


@pytest.mark.parametrize(
    "head",
    ["import os  # noqa\n", "# ruff: noqa\nimport os\n", "# ruff: disable[F401]\nimport os\n"],
)
def test_comments_cannot_switch_a_rule_off(lesson, head):
    assert style_of(lesson, head + REFERENCE).score == 3


def test_the_students_own_settings_have_no_say(lesson, tmp_path):
    write(tmp_path, {"hw.py": "import os\n" + REFERENCE, "ruff.toml": 'lint.ignore = ["F401"]\n'})
    done = run("check", lesson.bank, ".", "--json", cwd=tmp_path, RUFF_OUTPUT_FILE="elsewhere")
    assert json.loads(done.stdout)["score"] == 7


@pytest.mark.parametrize(
    "code",
    [
        "# to do\n",
        "x = 1\n",
        "def half(n):\n    print('TODO')\n",
        'def isEven(n):\n    """Later."""\n    return True\n\ndef half(n):\n    pass\n',
        "def half(n):\n    raise NotImplementedError\n\nprint('hello')\n",
    ],
)
def test_a_file_with_no_work_in_it_earns_none(lesson, code):
    style = style_of(lesson, code)
    assert (style.score, style.rules[0].status) == (0, "not_run")


def test_a_syntax_error_is_not_charged_again_as_style(lesson):
    code = "import math\n\ndef half(n:\n    return math.floor(n / 2)\n\n"
    assert style_of(lesson, code + "def isEven(n):\n    return half(n) * 2 == n\n").score == 4


def test_the_starter_is_neither_work_nor_the_students_habit(tmp_path):
    starter = "import os\n\ndef half(n):\n    result = 0\n    return result\n"
    bank = make_bank(tmp_path, REFERENCE, "starter: start.py" + BANK, **{"start.py": starter})
    assert graded(bank, starter).functions["style"].score == 0
    assert graded(bank, "import os\n" + REFERENCE).functions["style"].score == 4


def test_few_rules_share_the_points_equally(tmp_path):
    bank = make_bank(tmp_path, REFERENCE, BANK.replace("F, N802, E711", "F401, N802"))
    assert graded(bank, "import os\n" + REFERENCE).functions["style"].score == 2


@pytest.mark.parametrize(
    ("reference", "select", "message"),
    [
        (REFERENCE, "F, X999", 'bank.yaml:3:32: "X999" is not a stable rule'),
        (REFERENCE, "", "select at least one rule"),
        ("import os\n" + REFERENCE, "F", "the reference itself breaks a style rule"),
    ],
)
def test_a_bank_that_cannot_be_met_is_refused(tmp_path, reference, select, message):
    with pytest.raises(BankError, match=message):
        load_bank(make_bank(tmp_path, reference, BANK.replace("F, N802, E711", select)))


@pytest.mark.slow
def test_verify_and_the_class_outputs_carry_the_row(lesson, tmp_path):
    write(tmp_path, {"class/ada.py": "import os\n" + REFERENCE, "class/bo.py": ""})
    assert run("grade", lesson.bank, "class", "--out", "out", cwd=tmp_path).returncode == 0
    header, ada, _ = (tmp_path / "out/grades.csv").read_text("utf-8-sig").splitlines()
    assert dict(zip(header.split(","), ada.split(","), strict=True))["style"] == "3"
    assert "it earns 8 of 8" in run("verify", lesson.bank).stdout


@pytest.fixture(scope="module")
def pep8(tmp_path_factory):
    bank = BANK.replace("[F, N802, E711]", "[E, W, F, I, B018]")
    with judge_of(make_bank(tmp_path_factory.mktemp("pep8"), REFERENCE, bank)) as judge:
        yield lambda work: [
            note.message.partition(":")[0] for note in judge.grade(work).functions["style"].notes
        ]


def test_a_prefix_selects_the_spacing_rules_too(pep8):
    code = REFERENCE.replace("\n\n\n", "\n\n").replace("== 0", "==0")
    assert pep8(submission(code)) == ["E225 on line 2", "E302 on line 4"]


def test_a_spacing_rule_can_be_selected_alone(tmp_path):
    bank = make_bank(tmp_path, REFERENCE, BANK.replace("[F, N802, E711]", "[E225, E231]"))
    assert graded(bank, REFERENCE.replace("== 0", "==0")).functions["style"].score == 2


@pytest.mark.parametrize("comment", ["isort: skip_file", "ruff: isort: skip_file", "isort:off"])
def test_no_comment_excuses_unsorted_imports(pep8, comment):
    code = f"# {comment}\nimport sys\nimport os\n\nPLACES = os, sys\n\n\n{REFERENCE}"
    assert pep8(submission(code)) == ["I001 on line 2"]


@pytest.mark.parametrize("word", ["noqa", "type: ignore", "pylint: disable=all", "nosec"])
def test_no_comment_excuses_its_own_length(pep8, word):
    assert pep8(submission(f"A = 1  # {word} {'and more ' * 9}x\n\n\n{REFERENCE}")) == [
        "E501 on line 1"
    ]


def test_the_students_own_modules_are_first_party(pep8):
    code = f"import yaml\n\nimport tools\n\nUSED = yaml, tools\n\n\n{REFERENCE}"
    assert pep8(submission(code, tools="A = 1\n")) == []


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("display(half(2))", []),
        ("half(2);", []),
        ("%matplotlib inline\nimport asyncio\n\nawait asyncio.sleep(0)", []),
        ("%time x = 1\nx", []),
        ("x = 1\ny=x", ["E225 on cell 2, line 2"]),
        ("half\nx = 1", ["B018 on cell 2, line 1"]),
    ],
)
def test_a_notebook_is_linted_as_a_notebook(pep8, cell, found):
    cells = [{"cell_type": "code", "source": source} for source in (REFERENCE.strip(), cell)]
    files = {"hw.ipynb": json.dumps({"nbformat": 4, "cells": cells}).encode()}
    assert pep8(Submission(student="ada", files=files, main="hw.ipynb")) == found

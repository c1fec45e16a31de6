"""A kit of the first encoding gives the marks that it gave, or says why it cannot."""

import json

import pytest
from helpers import ROOT, graded, judge_of, make_bank, submission

from grader.bank.compiler import compile_bank
from grader.bank.kit import kit_bytes
from grader.bank.kit_export import student_plan

STORED = ROOT / "tests" / "fixtures" / "format-1" / "library-objects"
RIGHT = (STORED / "solution.py").read_text()
BANK = """
functions:
  f:
    groups: [{name: All, points: 1, cases: [f()]}]
"""


def early_kit(tmp_path, answer):
    """Write a kit with one case, whose answer is as the first encoding had it."""
    plan = student_plan(compile_bank(make_bank(tmp_path, "def f():\n    return 7\n", BANK)))
    kit = json.loads(kit_bytes(plan))
    del kit["kit"]["encoding"]
    kit["kit"]["functions"]["f"]["groups"][0]["cases"][0]["expected"][0]["value"] = answer
    path = tmp_path / "early.kit.json"
    path.write_text(json.dumps(kit))
    return path


def outcomes(result):
    return {
        name: (row.groups[0].passed, row.groups[0].unchecked, row.groups[0].total)
        for name, row in result.functions.items()
    }


def test_a_released_kit_judges_what_it_can_and_leaves_the_rest_unchecked():
    result = graded(STORED / "bank.kit.json", RIGHT)
    assert outcomes(result) == {
        "first_number": (1, 1, 2),
        "doubled": (0, 1, 1),
        "total": (1, 0, 1),
        "chain": (0, 1, 1),
        "receipt": (0, 1, 1),
        "countdown": (2, 0, 2),
        "instant": (0, 1, 1),
        "instants": (1, 0, 1),
    }
    assert (result.score, result.unchecked, result.fix_first) == (7, 9, None)
    reasons = {"first_number": "a Match", "doubled": "a Series", "receipt": "an in-memory file"}
    for name, value in reasons.items():
        (note,) = result.functions[name].notes
        assert f"recorded too little to judge {value}" in note.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "name", "outcome"),
    [
        (r"\d+", r"\d", "first_number", (1, 1, 2)),
        (r"\d+", r"\w+", "first_number", (0, 1, 2)),
        ("file.write(item)", "pass", "receipt", (0, 1, 1)),
        ("nx.path_graph(n)", "1 / 0", "chain", (0, 0, 1)),
        ("nx.path_graph(n)", "None", "chain", (0, 0, 1)),
        (".sum()", ".max()", "total", (0, 0, 1)),
        ("n, 0, -1", "n, -1, -1", "countdown", (0, 0, 2)),
    ],
)
def test_wrong_work_never_passes_a_released_kit_and_fails_where_that_is_sure(
    right, wrong, name, outcome
):
    with judge_of(STORED / "bank.kit.json") as judge:
        result = judge.grade(submission(RIGHT.replace(right, wrong)), only=[name])
    assert outcomes(result)[name] == outcome


@pytest.mark.parametrize(
    ("answer", "cls"),
    [
        ('{"instance":["Match",["goals",2]]}', "type('Match', (), {'goals': two})()"),
        ('{"instance":["Day",["goals",2]]}', "type('Day', (date,), {'goals': two})(2031, 1, 1)"),
        ('{"instance":["Foul",["goals",2]]}', "type('Foul', (Exception,), {'goals': two})()"),
    ],
)
def test_a_courses_own_class_keeps_its_marks(tmp_path, answer, cls):
    code = f"from datetime import date\ntwo = property(lambda _: 2)\ndef f():\n    return {cls}\n"
    kit = early_kit(tmp_path, answer)
    assert [graded(kit, work).score for work in (code, code.replace(": 2", ": 3"))] == [1, 0]

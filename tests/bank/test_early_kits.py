"""A kit of the first encoding gives the marks that it gave, or is refused."""

import json
import re

import pytest
from course import graded, make_bank

from grader import InputError, load_bank
from grader.bank.compiler import compile_bank
from grader.bank.kit import kit_bytes
from grader.bank.kit_export import student_plan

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


@pytest.mark.parametrize(
    "answer",
    [
        '{"instance":["Match",["endpos",1,"pos",0,"re",{"instance":["Pattern",[]]},"string","b"]]}',
        '[1,{"instance":["array",[]]}]',
        '{"instance":["Graph",["nodes",{"instance":["NodeView",[]]}]]}',
    ],
)
def test_an_answer_that_is_now_encoded_in_another_way_is_refused(tmp_path, answer):
    with pytest.raises(InputError, match=re.escape("answers for f. Ask the course's staff")):
        load_bank(early_kit(tmp_path, answer))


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

"""What users stored with format 1 opens whole. Its files are never regenerated."""

import json
import shutil

import pytest
from helpers import ISOLATION, ROOT, run

import grader
from grader.bank.kit import kit_bytes
from grader.model.result import from_json, to_json

STORED = ROOT / "tests" / "fixtures" / "format-1"


def holds(new, old):
    """Whether all of `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    ("name", "marks"), [("bank.yaml", (9.22, 8.33, 0)), ("bank.kit.json", (7.22, 8.33, 2))]
)
def test_a_bank_and_a_kit_give_the_marks_that_they_gave(name, marks):
    plan = grader.load_bank(STORED / name)
    result = grader.grade(plan, STORED / "class" / "hw.py", isolation=ISOLATION)
    assert (result.score, result.max_score, result.unchecked) == marks
    assert result.functions["evens"].design == "ok"


def test_nothing_in_a_result_or_a_kit_is_dropped_on_reading():
    saved = (STORED / "out" / "results" / "hw.json").read_bytes()
    assert holds(json.loads(to_json(from_json(saved, "hw.json"))), json.loads(saved))
    kit = STORED / "bank.kit.json"
    assert holds(json.loads(kit_bytes(grader.load_bank(kit))), json.loads(kit.read_bytes()))


def test_a_moved_course_renders_again_under_its_own_adjustments(tmp_path):
    course = shutil.copytree(STORED, tmp_path / "course")
    assert run("report", "out", cwd=course).returncode == 0
    assert "hw,graded,9.2,8.33,9.22,-0.02" in (course / "out" / "grades.csv").read_text()


def test_the_public_names_are_all_there():
    names = "BankError Code Explanation GraderError InputError Observed Plan Result Submission"
    for name in (*names.split(), "grade", "grade_many", "load_bank"):
        assert name in grader.__all__
        assert callable(getattr(grader, name))


def test_a_stored_kit_of_every_kind_of_check_gives_the_marks_that_it_gave():
    kit = STORED / "every-kind" / "bank.kit.json"
    plan = grader.load_bank(kit)
    results = [
        grader.grade(plan, kit.parent / "class" / n, isolation=ISOLATION) for n in ("ada", "bo")
    ]
    assert [(result.score, result.unchecked) for result in results] == [(16, 2), (7, 2)]
    # Since the kit was stored, two variables keep the mark that they lose only through the table.
    blamed = {name: row.blamed_on for name, row in results[1].functions.items() if row.blamed_on}
    assert blamed == {"total": "table", "chart": "table"}
    assert holds(json.loads(kit_bytes(plan)), json.loads(kit.read_bytes()))


def test_a_stored_run_of_every_kind_of_check_opens_whole(tmp_path):
    course = shutil.copytree(STORED / "every-kind", tmp_path / "course")
    saved = (course / "out" / "results" / "bo.json").read_bytes()
    assert holds(json.loads(to_json(from_json(saved, "bo.json"))), json.loads(saved))
    grades = (course / "out" / "grades.csv").read_bytes()
    assert run("report", "out", cwd=course).returncode == 0
    assert (course / "out" / "grades.csv").read_bytes() == grades
    assert "<svg" in (course / "out" / "students" / "bo.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_stored_kit_judges_the_plots_that_it_holds_whole_and_leaves_the_rest(tmp_path):
    kit = STORED / "plots" / "bank.kit.json"
    plan, right = grader.load_bank(kit), (kit.parent / "solution.py").read_text()
    marks = []
    for work in (right, right.replace("4, 1, 5", "4, 2, 5")):
        (tmp_path / "hw.py").write_text(work)
        result = grader.grade(plan, tmp_path / "hw.py", isolation=ISOLATION)
        marks.append((result.score, result.unchecked))
    assert marks == [(5, 2), (4, 2)]
    assert holds(json.loads(kit_bytes(plan)), json.loads(kit.read_bytes()))

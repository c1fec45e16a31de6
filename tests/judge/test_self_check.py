import pytest
from helpers import ISOLATION, make_bank, run, submission, write

import grader
from grader.api import self_check

BANK = "functions:\n  f:\n    groups: [{name: Calls, points: 1, cases: [f()]}]\n"
UNREPEATABLE = "import time\n\ndef f():\n    return time.time_ns()\n"


@pytest.mark.parametrize("command", ["grade bank.yaml class", "kit bank.yaml"])
def test_a_reference_that_loses_a_mark_stops_the_command(tmp_path, command):
    write(make_bank(tmp_path, UNREPEATABLE, BANK).parent, {"class/ada.py": UNREPEATABLE})
    done = run(*command.split(), "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert "bank.yaml:4:3: the reference fails its own bank" in done.stderr
    assert "f() returned" in done.stderr
    assert not (tmp_path / "out").exists()


def test_grade_many_grades_nobody_with_such_a_reference(tmp_path):
    plan = grader.load_bank(make_bank(tmp_path, UNREPEATABLE, BANK))
    with pytest.raises(grader.BankError, match="fails its own bank"):
        grader.grade_many(plan, [submission(UNREPEATABLE)], isolation=ISOLATION)


def test_a_pass_is_remembered_until_the_reference_changes(tmp_path, monkeypatch):
    runs, grade_reference = [], self_check.grade_reference
    monkeypatch.setenv("GRADER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        self_check, "grade_reference", lambda judge: runs.append(1) or grade_reference(judge)
    )
    counts = []
    for answer in (1, 1, 2):
        plan = grader.load_bank(make_bank(tmp_path, f"def f(): return {answer}", BANK))
        self_check.require_sound_reference(plan)
        counts.append(len(runs))
    assert counts == [1, 1, 2]

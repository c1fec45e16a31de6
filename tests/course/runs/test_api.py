import json
import os
import re
import signal
import sys
import typing
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import pytest
from helpers import ISOLATION, make_bank, submission

import grader
from grader.execution import process_pool, staff_limits
from grader.judge import grading


def test_the_public_api_grades_one_submission_or_many_in_order(course):
    plan = grader.load_bank(course / "bank.yaml")
    assert (plan.assignment, plan.max_score) == ("bank", 10)
    assert grader.grade(plan, course / "class/bob.py", isolation=ISOLATION).score == 4
    work = [submission("def double(n):\n while True: pass"), *sorted(course.glob("class/*"))]
    results = grader.grade_many(plan, work, jobs=2, isolation=ISOLATION)
    assert [result.score for result in results] == [0, 10, 4, 0]


def test_a_fault_of_the_grader_is_never_a_zero(course, monkeypatch):
    plan = grader.load_bank(course / "bank.yaml")
    monkeypatch.delenv("GRADER_DEBUG", raising=False)
    monkeypatch.setattr(grading, "score_function", lambda *args, **kwargs: 1 / 0)
    result = grader.grade(plan, course / "class/ada.py", isolation=ISOLATION)
    assert (result.status, result.score) == ("grader_error", None)
    assert "ZeroDivisionError" in result.error


class Fragile:
    """Dies the first time that it meets "once", and whenever it meets "always"."""

    def __init__(self, folder):
        self.marker = folder / "died"

    def __call__(self, item):
        if item == "always" or (item == "once" and not self.marker.exists()):
            if item == "once":
                self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return item.upper()

    def lost(self, item, why):
        return why

    def close(self):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="jobs must be forks to know this class")
def test_a_job_that_dies_costs_one_more_try_and_never_the_batch(tmp_path):
    done = dict(
        process_pool.map_unordered(partial(Fragile, tmp_path), ["a", "once", "always", "b"], 2)
    )
    assert done == {0: "A", 1: "ONCE", 2: "its job ended twice, with status -9", 3: "B"}


def test_a_result_has_a_student_view_json_and_a_page(course):
    result = grader.grade(
        grader.load_bank(course / "bank.yaml"), course / "class/bob.py", isolation=ISOLATION
    )
    view = grader.for_student(result)
    assert isinstance(view.functions["double"], grader.FunctionResult)
    assert json.loads(grader.to_json(view))["score"] == 4
    assert "4 of 10" in re.sub(r"<[^>]+>", "", grader.student_page(result))


def test_every_record_in_a_result_is_public():
    def records(kind):
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            yield kind
            inner = [
                hint for hint in typing.get_type_hints(kind).values() if kind is not grader.Origin
            ]
        else:
            inner = typing.get_args(kind)
        for part in inner:
            yield from records(part)

    for record in records(grader.Result):
        assert getattr(grader, record.__name__) is record


def test_a_submission_with_no_main_file_has_one_chosen(course):
    plan = grader.load_bank(course / "bank.yaml")
    files = {"notes.py": b"x = 1\n", "work.py": (course / "class/ada.py").read_bytes()}
    result = grader.grade(plan, grader.Submission(student="ada", files=files), isolation=ISOLATION)
    assert (result.file, result.score) == ("work.py", 10)
    essay = grader.Submission(student="bo", files={"essay.txt": b"Dear staff"})
    result = grader.grade(plan, essay, isolation=ISOLATION)
    assert (result.status, result.attention) == ("no_submission", (result.choice,))
    assert "essay.txt" in result.choice


HOOK = """
import time

def is_right(seen):
    print("checking")
    while seen.returned == "spin":
        pass
    time.sleep(60 if seen.returned == "sleep" else 0.01)
    return seen.returned == 1
"""


@pytest.mark.slow
@pytest.mark.parametrize("in_threads", [False, True])
def test_a_hook_keeps_its_limit_and_stays_off_stdout(tmp_path, monkeypatch, capsys, in_threads):
    body = "functions: {f: {check: is_right, groups: [{name: a, points: 1, cases: [f()]}]}}"
    plan = grader.load_bank(make_bank(tmp_path, "def f(): return 1", body, HOOK))
    monkeypatch.setattr(staff_limits, "SECONDS", 0.5)
    stdout = sys.stdout

    def grade(answer):
        return grader.grade(plan, submission(f"def f(): return {answer!r}"), isolation=ISOLATION)

    with ThreadPoolExecutor(4) as threads:
        results = list((threads.map if in_threads else map)(grade, [1, "spin", 1, "sleep", 1, 2]))
    assert [result.score for result in results] == [1, 0, 1, 0, 1, 0]
    assert all("did not end within" in results[n].attention[0] for n in (1, 3))
    assert sys.stdout is stdout
    assert capsys.readouterr().out == ""

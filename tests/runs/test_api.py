import os
import signal
import sys
from functools import partial

import pytest
from course import ISOLATION, submission

import grader
from grader import grading, process_pool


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

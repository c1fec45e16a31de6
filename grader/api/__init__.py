"""Grading one submission or many: the library's own entry points."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader import intake
from grader.execution.sandbox import backends
from grader.intake import main_file
from grader.judge.grading import Judge
from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.model.result import Isolation, Result
from grader.model.submission import Submission
from grader.values.english import clip, listed

Work = Submission | str | os.PathLike[str]


def expected_files(plan: Plan) -> intake.ExpectedFiles:
    """What to look for among a student's files."""
    graded = [
        f for f in plan.functions.values() if f.kind not in ("program", "suite") and f.file is None
    ]
    names = dict.fromkeys(function.name.partition(".")[0] for function in graded)
    required = tuple(name for name in plan.other_files if name not in plan.provided)
    others = (*plan.other_files, *plan.provided)
    private = plan.staff.secret if plan.staff else ()
    suites = [s for f in plan.functions.values() for s in f.suites.values() if not s.under_test]
    files = (file for suite in suites for file in suite.modules[1:])  # the first is the main one
    tested = tuple(dict.fromkeys(file.partition("/")[0].removesuffix(".py") for file in files))
    return intake.ExpectedFiles(
        plan.file, tuple(names), others, required, private=private, tested=tested
    )


def _with_main_file(plan: Plan, work: Submission) -> Submission:
    """Choose the main file as for a folder that a student hands in."""
    choice = main_file.choose(work.files, expected_files(plan))
    if choice is None:
        why = f"No Python file was found among {clip(listed(list(work.files)), 200)}."
        return replace(work, choice=why, attention=(*work.attention, why))
    attention = (*work.attention, *choice.doubts)
    return replace(work, main=choice.path, choice=choice.reason, attention=attention)


def _submission(plan: Plan, work: Work) -> Submission:
    if not isinstance(work, Submission):
        return intake.single(Path(work), expected_files(plan))
    if work.main is None and work.files:
        return _with_main_file(plan, work)
    if work.main is not None and work.main not in work.files:
        raise InputError(f"{work.student}: the main file {work.main} is not among the files.")
    return work


class GradeTask:
    """Grades the submissions that are given to one job process."""

    def __init__(self, plan: Plan, isolation: Isolation) -> None:
        self.judge = Judge(plan, isolation)

    def __call__(self, work: Work) -> Result:
        return self.judge.grade(_submission(self.judge.plan, work))

    def lost(self, work: Work, why: str) -> Result:
        return self.judge.failed(_submission(self.judge.plan, work), why)

    def close(self) -> None:
        self.judge.close()


def grade(plan: Plan, submission: Work, *, isolation: Isolation = "sandbox") -> Result:
    """Grade a `Submission`, or one student's file, folder or zip."""
    with closing(GradeTask(plan, isolation)) as task:
        return task(submission)


def grade_many(
    plan: Plan,
    submissions: Iterable[Work],
    *,
    jobs: int | None = None,
    isolation: Isolation = "sandbox",
) -> Iterator[Result]:
    """A result for each submission, in their order. By default there is a job for each core."""
    from grader.api import self_check
    from grader.execution import process_pool

    backends.require(isolation)
    self_check.require_sound_reference(plan)

    def in_order() -> Iterator[Result]:
        early: dict[int, Result] = {}
        due = 0
        make = partial(GradeTask, plan, isolation)
        with closing(
            process_pool.map_unordered(make, submissions, jobs or process_pool.cores())
        ) as finished:
            for place, result in finished:
                early[place] = result
                while due in early:
                    yield early.pop(due)
                    due += 1

    return in_order()

"""`grader explain`: one student's every case, for a disputed mark."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from grader import intake
from grader.batch import wanted
from grader.cli import options
from grader.cli.options import IsolationChoice
from grader.errors import InputError
from grader.judge.grading import Judge
from grader.judge.words import suggestion
from grader.plan import Plan
from grader.report.terminal import print_result
from grader.submission import Submission


def _from_class(plan: Plan, path: Path, student: str) -> Submission:
    entries = {entry.student: entry for entry in intake.discover([path], wanted(plan)).entries}
    if student not in entries:
        advice = suggestion(student, entries) or "The ids are in the first column of grades.csv."
        raise InputError(f'{path}: there is no student "{student}". {advice}')
    return entries[student].load()


def explain(
    bank: options.Bank,
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="One student's file or folder, or a whole class."),
    ],
    student: Annotated[
        str | None, typer.Argument(metavar="[STUDENT]", help="Their id, if PATH is a class.")
    ] = None,
    only: options.Only = None,
    isolation: options.Isolation = IsolationChoice.sandbox,
) -> None:
    """Replay one student and show every case, hidden ones too."""
    plan = options.staff_plan(bank)
    submission = _from_class(plan, path, student) if student else intake.single(path, wanted(plan))
    with closing(Judge(plan, isolation.value, [os.path.realpath(path)])) as judge:
        result = judge.grade(submission, only=options.chosen(plan, only), detail="every case")
    print_result(result, staff=True)
    raise typer.Exit(3 if result.status == "grader_error" else 0)

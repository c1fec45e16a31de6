"""`grader explain`: one student's every case, for a disputed mark."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from pathlib import Path

import click

from grader import intake
from grader.api import expected_files
from grader.cli import options
from grader.cli.options import PATH
from grader.course.fixes.jobs import FixSettings
from grader.course.fixes.preparation import wrong_functions
from grader.course.fixes.whole_class import with_fixes
from grader.judge.grading import Judge
from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.model.result import Isolation
from grader.model.submission import Submission
from grader.report.escape import escape_controls
from grader.report.terminal import print_result
from grader.values.english import suggestion

_CLASSMATES = 100  # graded so that a fix can draw on their right solutions


def _from_class(plan: Plan, path: Path, student: str) -> tuple[Submission, list[intake.Entry]]:
    """Find one student's submission in a class, and list the other students."""
    entries = {
        entry.student: entry for entry in intake.discover([path], expected_files(plan)).entries
    }
    if student not in entries:
        advice = suggestion(student, entries) or "The ids are in the first column of grades.csv."
        raise InputError(f'{path}: there is no student "{student}". {advice}')
    return entries.pop(student).load(), list(entries.values())


@click.command()
@options.bank
@click.argument("path", type=PATH)
@click.argument("student", required=False)
@options.only
@options.isolation
def explain(
    bank: Path, path: Path, student: str | None, only: tuple[str, ...], isolation: Isolation
) -> None:
    """Replay one student and show every case, hidden ones too, and any small fix.

    PATH is their file or folder. Or it is the whole class, and STUDENT is their id.
    """
    plan = options.staff_plan(bank)
    if student:
        submission, others = _from_class(plan, path, student)
    else:
        submission, others = intake.single(path, expected_files(plan)), []
    secret = [os.path.realpath(path)]
    with closing(Judge(plan, isolation, secret)) as judge:
        result = judge.grade(submission, only=options.chosen(plan, only), detail="every case")
        wrong = wrong_functions(plan, result)
        asked = others[:_CLASSMATES] if wrong else []
        classmates = [judge.grade(entry.load(), only=wrong, detail="marks") for entry in asked]
    settings = FixSettings(plan, isolation, secret)
    result, failure = with_fixes(settings, submission, result, classmates)
    print_result(result, staff=True)
    if failure:
        click.echo(escape_controls(failure), err=True)
    sys.exit(3 if result.status == "grader_error" else 0)

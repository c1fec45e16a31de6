"""Grading the reference as if a student had handed it in, before anyone else is graded.

A reference that loses a mark shows that the bank cannot be met, so no mark of it could be trusted.
Nor could one that a submission earns by doing nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress

from grader.api.idle_submission import idle_submission
from grader.execution.sandbox import backends
from grader.judge.grading import Judge
from grader.model.errors import BankError, GraderError, ReferenceViolation
from grader.model.plan import Plan
from grader.model.result import Result
from grader.report import status
from grader.report.text import function_text
from grader.storage import digests
from grader.storage.cache import cache_folder

_ADVICE = (
    "Its answers must be the same on every run. Look for the time, an object's address, or a limit "
    'that it nearly reaches. Where several answers are right, use a "check".'
)


def grade_reference(judge: Judge) -> Result:
    assert judge.plan.staff is not None
    result = judge.grade(judge.plan.staff.reference)
    if result.status == "grader_error":
        raise GraderError(f"the reference could not be graded: {result.error}")
    return result


def lost_marks(plan: Plan, result: Result) -> Iterator[BankError]:
    """An error for each row on which the reference's result falls short, extra credit included."""
    assert plan.staff is not None
    for name, function in result.functions.items():
        if status.state(function) != "passed" or any(map(status.fell_short, function.groups)):
            told = function_text(name, function, staff=True)
            problem = f"the reference fails its own bank.\n{told}"
            yield ReferenceViolation(plan.staff.places[name], problem)


def unearned_marks(judge: Judge) -> Iterator[BankError]:
    """An error for each graded name whose every mark goes to a submission that does nothing."""
    staff = judge.plan.staff
    assert staff is not None
    result = judge.grade(idle_submission(judge.plan), only=judge.plan.functions, detail="marks")
    for name, function in result.functions.items():
        is_whole = function.score >= function.max_score
        if function.score and is_whole and not any(map(status.fell_short, function.groups)):
            yield BankError(
                staff.places[name],
                f"a submission whose functions do nothing earns all the marks of {name}. Add a "
                "case that only real work passes. A test must assert, and not only print.",
            )


def require_sound_reference(plan: Plan) -> None:
    """Raise `BankError` if the reference loses a mark. A pass is remembered between runs."""
    if plan.staff is None:  # a kit, which was checked when it was written
        return
    passed = cache_folder("sound-references") / digests.combined(digests.of_plan(plan))
    with suppress(OSError):
        if passed.exists():
            return
    with closing(Judge(plan, backends.strongest())) as judge:
        error = next(lost_marks(plan, grade_reference(judge)), None)
        if not error and (unearned := next(unearned_marks(judge), None)):
            raise unearned
    if error:
        problem = f"{error.problem}\n\nNobody was graded, and nothing was written. {_ADVICE}"
        raise ReferenceViolation(error.place, problem)
    with suppress(OSError):  # without a cache, the next run only checks again
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()

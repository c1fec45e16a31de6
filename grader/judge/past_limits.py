"""Work that the grader did not read whole gets full marks if it earns them, or else no mark."""

from __future__ import annotations

from grader.model.plan import Plan
from grader.model.result import Result
from grader.model.submission import Submission


def why_no_mark(plan: Plan, submission: Submission, result: Result) -> str:
    """Say why a result cannot stand, if it cannot. A kit's mark is only advice, so it can."""
    if not (submission.past_limit and plan.staff) or result.score is None:
        return ""
    if result.status == "graded" and result.score >= result.max_score:
        return ""
    return (
        f"The work is past a limit of the grader. {submission.past_limit} Grade a copy without "
        "what it does not need."
    )

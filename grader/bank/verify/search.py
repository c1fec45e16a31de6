"""Trying new cases on code that passes the bank's own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing

from grader.execution.outcome import LIMIT_VERDICTS
from grader.execution.verdicts import judge_case
from grader.judge.case_runner import jobs
from grader.judge.context import GradingContext
from grader.judge.feedback.messages import FailureMessages
from grader.model.plan import Case, Function

_COSTLY = 2  # failures that each take a whole limit
CONFIRMATIONS = 20


def failing(
    context: GradingContext,
    function: Function,
    cases: Sequence[Case],
    substituted: Sequence[str] = (),
) -> Iterator[int]:
    """The positions of the cases that fail, within the function's budget."""
    session, costly = context.hidden, 0
    context.begin(session, function, list(substituted))
    deadline = session.used + function.budget
    with closing(session.run(jobs(cases))) as answers:
        for index, outcomes in enumerate(answers):
            if judge_case(function, cases[index], outcomes, context.hooks):
                costly += outcomes[-1].end in LIMIT_VERDICTS
                yield index
            if costly >= _COSTLY or session.used > deadline:
                return


def confirmed(
    context: GradingContext, function: Function, case: Case, substituted: Sequence[str] = ()
) -> str:
    """How the case fails when it is the only one run. Empty if it then passes."""
    with context.fresh() as session:
        context.begin(session, function, list(substituted))
        failure = context.attempt(session, function, case)
    if failure is None:
        return ""
    messages = FailureMessages(function, context.sources, context.hooks)
    return messages.failure(case, failure, drawn=False).message


def first_failure(
    context: GradingContext, function: Function, cases: Sequence[Case]
) -> tuple[int, str] | None:
    """The first case that fails by itself, and how."""
    for _, index in zip(range(CONFIRMATIONS), failing(context, function, cases), strict=False):
        if message := confirmed(context, function, cases[index]):
            return index, message
    return None

"""Trying new cases on code that passes the bank's own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grader.execution.verdicts import judge_case
from grader.judge.context import GradingContext
from grader.judge.feedback.messages import FailureMessages
from grader.model.plan import Case, Function

_STALLS = 2  # failures that each take a whole limit
CONFIRMATIONS = 20


def failing(
    context: GradingContext,
    function: Function,
    cases: Sequence[Case],
    substituted: Sequence[str] = (),
) -> Iterator[int]:
    """The positions of the cases that fail, within the function's budget."""
    with context.workers.open(context.spec(function, "secret", substituted)) as run:
        answers = run.cases(cases, most_stalls=_STALLS, until=function.budget)
        for index, (case, outcomes) in enumerate(answers):
            if judge_case(function, case, outcomes, context.hooks):
                yield index


def confirmed(
    context: GradingContext, function: Function, case: Case, substituted: Sequence[str] = ()
) -> str:
    """How the case fails when it is the only one run. Empty if it then passes."""
    failure = context.attempt_afresh(
        context.spec(function, "secret", substituted, alone=True), case
    )
    if failure is None:
        return ""
    messages = FailureMessages(function, context.sources, context.hooks)
    return messages.for_staff(case, failure, drawn=False).message


def first_failure(
    context: GradingContext, function: Function, cases: Sequence[Case]
) -> tuple[int, str] | None:
    """The first case that fails by itself, and how."""
    for _, index in zip(range(CONFIRMATIONS), failing(context, function, cases), strict=False):
        if message := confirmed(context, function, cases[index]):
            return index, message
    return None

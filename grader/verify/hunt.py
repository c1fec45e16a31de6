"""Trying new cases on code that passes the bank's own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing

from grader.judge.describe import Describer
from grader.judge.faults import assess
from grader.judge.outcome import COSTLY
from grader.judge.sitting import Sitting
from grader.judge.trial import jobs
from grader.plan import Case, Function

_COSTLY = 2  # failures that each take a whole limit
CONFIRMATIONS = 20


def failing(
    sitting: Sitting, function: Function, cases: Sequence[Case], lent: Sequence[str] = ()
) -> Iterator[int]:
    """The positions of the cases that fail, within the function's budget."""
    session, costly = sitting.sealed, 0
    sitting.begin(session, function, list(lent))
    deadline = session.used + function.budget
    with closing(session.run(jobs(cases))) as answers:
        for index, outcomes in enumerate(answers):
            if assess(function, cases[index], outcomes, sitting.hooks):
                costly += outcomes[-1].end in COSTLY
                yield index
            if costly >= _COSTLY or session.used > deadline:
                return


def confirmed(sitting: Sitting, function: Function, case: Case, lent: Sequence[str] = ()) -> str:
    """How the case fails when it is the only one run. Empty if it then passes."""
    with sitting.fresh() as session:
        sitting.begin(session, function, list(lent))
        fault = sitting.attempt(session, function, case)
    if fault is None:
        return ""
    describer = Describer(function, sitting.sources, sitting.hooks)
    return describer.failure(case, fault, drawn=False).message


def first_failure(
    sitting: Sitting, function: Function, cases: Sequence[Case]
) -> tuple[int, str] | None:
    """The first case that fails by itself, and how."""
    for _, index in zip(range(CONFIRMATIONS), failing(sitting, function, cases), strict=False):
        if message := confirmed(sitting, function, cases[index]):
            return index, message
    return None

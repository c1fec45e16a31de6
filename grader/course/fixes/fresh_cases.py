"""Cases that are not in the bank, so that a fix cannot pass by fitting the bank's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from random import Random
from typing import Any

from grader.execution.verdicts import expectation, judge_case
from grader.judge.context import BatchCache, GradingContext
from grader.judge.inputs.nearby import NearbySearch, Seed
from grader.model.plan import Case, Function, Group
from grader.model.submission import Submission

_WANTED = 300
_TRIED = 750  # valid inputs, of which the reference may refuse many
_STALLS = 2  # inputs on which some code reaches a limit, after which it is given no more
_LONGEST = 4000  # characters of a request that is varied, unless all are longer
_DISSENT = 0.25  # of right classmates, past which an input is taken to be outside the task


def _answered(cache: BatchCache, function: Function, request: str, like: Case) -> Case | None:
    """Have the reference answer a request. Each step must end as that of `like` does."""
    reference = cache.reference_runner
    if len(like.expected) == 1:
        return reference.case(function, request, like)
    outcomes, expected = reference.run(function, request, len(like.expected)), []
    for model, got in zip(like.expected, outcomes, strict=False):
        raised = got.error.types if got.end == "raised" and got.error else ()
        if (model.raises not in raised) if model.raises else (got.end != "returned"):
            return None
        expected.append(expectation(function, like.compare, got, model.raises))
    return Case(request=request, expected=tuple(expected), compare=like.compare, check=like.check)


def _seeds(group: Group) -> list[Seed[Case]]:
    # A pattern allows many answers, and says nothing of what another input's may be.
    exact = [case for case in group.cases if all(step.pattern is None for step in case.expected)]
    short = [case for case in exact if len(case.request) <= _LONGEST]
    return [Seed(case.request, case) for case in short or exact[:1]]


def _drawn(cache: BatchCache, function: Function, constants: list[Any]) -> Iterator[Case]:
    search = NearbySearch(function, cache.hooks, constants, Random(function.name))
    seeds = {n: _seeds(group) for n, group in enumerate(function.groups) if not group.extra}
    stalls = 0
    for found in search.near(seeds, _TRIED):
        if found.is_doubtful:
            continue
        if case := _answered(cache, function, found.request, found.origin):
            yield case
        stalls += cache.reference_runner.stalled
        if stalls == _STALLS:
            return


def _failed_by(
    cache: BatchCache, function: Function, cases: Sequence[Case], submission: Submission
) -> Iterator[int]:
    with (
        closing(GradingContext(cache, submission)) as context,
        context.workers.open(context.spec(function, "secret")) as run,
    ):
        for index, (case, outcomes) in enumerate(run.cases(cases, most_stalls=_STALLS)):
            if judge_case(function, case, outcomes, cache.hooks):
                yield index


def fresh_cases(
    cache: BatchCache, function: Function, constants: list[Any], right: Sequence[Submission]
) -> list[Case]:
    """Make valid inputs near the bank's own, with the reference's answers, the same each time.

    Without a `valid` hook, an input is dropped if much of `right` disagrees with the reference on
    it, as happens with a tie that the task leaves open.
    """
    cases = list(islice(_drawn(cache, function, constants), _WANTED))
    if function.valid:
        return cases
    dissent = Counter(index for one in right for index in _failed_by(cache, function, cases, one))
    most = max(1, _DISSENT * len(right))
    return [case for index, case in enumerate(cases) if dissent[index] <= most]

"""Cases that are not in the bank, so that a fix cannot pass by fitting the bank's own."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from random import Random
from typing import Any

from msgspec.structs import replace

from grader.execution.outcome import LIMIT_VERDICTS
from grader.execution.verdicts import expectation, judge_case
from grader.judge.context import BatchCache, GradingContext
from grader.judge.inputs.constraints import InputConstraints
from grader.judge.inputs.perturb import Perturber
from grader.model.plan import Case, Function
from grader.model.submission import Submission
from grader.values.codec import Unusable
from grader.values.request import Call, Scenario, parse_call, parse_request

_WANTED = 300
_TRIES = 3000
_STALLS = 2  # inputs on which some code reaches a limit, after which it is given no more
_LONGEST = 4000  # characters of a request that is varied, unless all are longer
_DISSENT = 0.25  # of right classmates, past which an input is taken to be outside the task


def _varied(
    request: str, rounds: int, perturber: Perturber, domains: list[InputConstraints]
) -> str | None:
    match parse_request(request):
        case Call(args=[], input=str(typed)) as call:
            lines = perturber.lines(typed.split("\n"))
            return dataclasses.replace(call, input="\n".join(lines)).text()
        case Call() as call if not (call.files or call.writes):
            values = call.values
            for _ in range(rounds):
                values = perturber.arguments(values)
            kwargs = dict(zip(call.kwargs, values[len(call.args) :], strict=True))
            text = dataclasses.replace(call, args=values[: len(call.args)], kwargs=kwargs).text()
            copy = parse_call(text)  # the bank's hook may change what it is given
            if copy and all(domain.allows(copy.args, copy.kwargs) for domain in domains):
                return text
        case Scenario() as scenario:
            steps = tuple(perturber.lines(list(scenario.steps)))
            return dataclasses.replace(scenario, steps=steps).text()
    return None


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


def _drawn(cache: BatchCache, function: Function, constants: list[Any]) -> Iterator[Case]:
    required = tuple(group for group in function.groups if not group.extra)
    known = {case.request for group in function.groups for case in group.cases}
    # A pattern allows many answers, and says nothing of what another input's may be.
    seeds = [
        case
        for group in required
        for case in group.cases
        if all(step.pattern is None for step in case.expected)
    ]
    seeds = [case for case in seeds if len(case.request) <= _LONGEST] or seeds[:3]
    domains = [InputConstraints(function, cache.hooks)]
    if len(required) < len(function.groups):  # `valid` allows what only extra credit asks for
        domains.insert(
            0, InputConstraints(replace(function, groups=required, valid=""), cache.hooks)
        )
    rng, stalls = Random(function.name), 0
    perturber = Perturber(rng, constants, domains[0])
    for _ in range(_TRIES):
        if not seeds or stalls == _STALLS:
            return
        seed = rng.choice(seeds)
        try:
            request = _varied(seed.request, rng.choice((1, 1, 2, 4)), perturber, domains)
        except Unusable:
            continue
        if request is None or request in known:
            continue
        known.add(request)
        if case := _answered(cache, function, request, seed):
            if rng.random() < 0.5:
                seeds.append(case)
            yield case
        stalls += cache.reference_runner.stalled


def _failed_by(
    cache: BatchCache, function: Function, cases: Sequence[Case], submission: Submission
) -> Iterator[int]:
    stalls = 0
    with closing(GradingContext(cache, submission)) as context:
        context.hidden.begin(function)
        with closing(context.hidden.run([case.job for case in cases])) as answers:
            for index, outcomes in enumerate(answers):
                if judge_case(function, cases[index], outcomes, cache.hooks):
                    yield index
                stalls += outcomes[-1].end in LIMIT_VERDICTS
                if stalls == _STALLS:
                    return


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

"""Whether the reference has ample room under the limits. Only CPU time counts, never the clock."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank.compiler import Compiled
from grader.bank.verify.findings import BankFinding, at
from grader.execution.run_spec import RunSpec
from grader.execution.student_code import StudentCode
from grader.execution.workers import Workers
from grader.judge.context import BatchCache
from grader.judge.feedback.messages import FailureMessages
from grader.model.plan import Function
from grader.values.english import clip, seconds, size

ROOM = 5  # a right answer may take this many times the reference's CPU time and output


class Cost(NamedTuple):
    """What the reference spends on one function."""

    slowest: float  # scaled down by its `stretch`
    stretch: float
    total: float
    call: str  # the slowest
    printed: int  # bytes, at most
    is_cramped: bool  # half the memory is too little


def _cost(cache: BatchCache, sources: StudentCode, function: Function) -> Cost:
    cases = [case for group in function.groups for case in group.cases]
    runs = []
    # The lesser of two timings, so that one disturbed reading fails no bank.
    for share in (1, 2):
        limits = replace(function.limits, memory=function.limits.memory // share)
        with (
            closing(Workers(cache.backend, sources, limits)) as workers,
            workers.open(RunSpec(replace(function, limits=limits), "secret")) as run,
        ):
            runs.append([outcomes for _, outcomes in run.cases(cases)])
    times = [
        min(
            limits.cpu if run[-1].fatal else max(got.cpu for got in run) / c.stretch for run in pair
        )
        for c, *pair in zip(cases, *runs, strict=True)
    ]
    slowest = cases[times.index(max(times))]
    call = FailureMessages(function, sources, cache.hooks).call(slowest)
    return Cost(
        slowest=max(times),
        stretch=slowest.stretch,
        total=sum(time * case.stretch for time, case in zip(times, cases, strict=True)),
        call=clip(call.replace("\n", "; "), 100),
        printed=max(len(got.printed.encode()) for steps in runs[0] for got in steps),
        is_cramped=any(steps[-1].end == "memory" for steps in runs[1]),
    )


def costs(compiled: Compiled, cache: BatchCache) -> dict[str, Cost]:
    sources = StudentCode(compiled.plan, compiled.reference.submission)
    return {name: _cost(cache, sources, f) for name, f in compiled.plan.functions.items()}


def check_room(compiled: Compiled, measured: dict[str, Cost]) -> BankFinding:
    problems = []
    for name, cost in measured.items():
        function = compiled.plan.functions[name]
        limits, place = function.limits, compiled.places.at("functions", name, "limits")
        failures = {
            f"takes {cost.slowest * cost.stretch:.3g} s on {cost.call}, over 1/{ROOM} of the cpu "
            f"limit of {seconds(limits.cpu * cost.stretch)}": cost.slowest * ROOM > limits.cpu,
            f"takes {cost.total:.3g} s in all, over 1/{ROOM} of the {seconds(function.budget)} "
            "that its cpu limit allows": cost.total * ROOM > function.budget,
            f"prints {size(cost.printed)}, over 1/{ROOM} of the output limit": (
                cost.printed * ROOM > limits.output
            ),
            f"needs over half of the memory limit of {size(limits.memory)}": cost.is_cramped,
        }
        advice = "A right answer could fail here. Raise the limit, or make the cases smaller."
        problems += [
            at(place, f"the reference's {name} {failure}. {advice}")
            for failure, holds in failures.items()
            if holds
        ]
    functions = compiled.plan.functions
    shares = [cost.slowest / functions[name].limits.cpu for name, cost in measured.items()]
    share = max(shares, default=0)
    used = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    return BankFinding("room", f"the slowest case uses {used} of its CPU limit", tuple(problems))

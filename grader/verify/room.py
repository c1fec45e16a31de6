"""Whether the reference has ample room under the limits. Only CPU time counts, never the clock."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank.compiler import Compiled
from grader.judge.describe import Describer
from grader.judge.session import Session
from grader.judge.sitting import Bench
from grader.judge.sources import Sources
from grader.judge.trial import jobs
from grader.judge.words import clip, seconds, size
from grader.plan import Function
from grader.verify.checks import Check, at

ROOM = 5  # a right answer may take this many times the reference's CPU time and output


class Cost(NamedTuple):
    """What the reference spends on one function."""

    slowest: float  # scaled down by its `stretch`
    stretch: float
    total: float
    call: str  # the slowest
    printed: int  # bytes, at most
    is_cramped: bool  # half the memory is too little


def _cost(bench: Bench, sources: Sources, function: Function) -> Cost:
    cases = [case for group in function.groups for case in group.cases]
    runs = []
    # The lesser of two timings, so that one disturbed reading fails no bank.
    for share in (1, 2):
        limits = replace(function.limits, memory=function.limits.memory // share)
        with closing(Session(bench.backend, sources, limits)) as session:
            session.begin(replace(function, limits=limits))
            runs.append(list(session.run(jobs(cases))))
    times = [
        min(
            limits.cpu if run[-1].fatal else max(got.cpu for got in run) / c.stretch for run in pair
        )
        for c, *pair in zip(cases, *runs, strict=True)
    ]
    slowest = cases[times.index(max(times))]
    call = Describer(function, sources, bench.hooks).call(slowest)
    return Cost(
        slowest=max(times),
        stretch=slowest.stretch,
        total=sum(time * case.stretch for time, case in zip(times, cases, strict=True)),
        call=clip(call.replace("\n", "; "), 100),
        printed=max(len(got.printed.encode()) for steps in runs[0] for got in steps),
        is_cramped=any(steps[-1].end == "memory" for steps in runs[1]),
    )


def costs(compiled: Compiled, bench: Bench) -> dict[str, Cost]:
    sources = Sources(compiled.plan, compiled.reference.submission)
    return {name: _cost(bench, sources, f) for name, f in compiled.plan.functions.items()}


def check_room(compiled: Compiled, measured: dict[str, Cost]) -> Check:
    problems = []
    for name, cost in measured.items():
        function = compiled.plan.functions[name]
        limits, place = function.limits, compiled.places.at("functions", name, "limits")
        faults = {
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
            at(place, f"the reference's {name} {fault}. {advice}")
            for fault, holds in faults.items()
            if holds
        ]
    functions = compiled.plan.functions
    share = max(cost.slowest / functions[name].limits.cpu for name, cost in measured.items())
    used = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    return Check("room", f"the slowest case uses {used} of its CPU limit", tuple(problems))

"""Whether a bank makes the same cases, and its reference the same answers, every time."""

from __future__ import annotations

import dataclasses
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from grader.bank.compiler import Compiled, compile_bank
from grader.bank.verify.findings import BankFinding, at
from grader.execution.run_spec import RunSpec
from grader.execution.sandbox import backends
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import judge_case
from grader.execution.workers import Workers
from grader.judge.context import BatchCache
from grader.judge.feedback.messages import FailureMessages
from grader.model.errors import BankError, GraderError, InputError
from grader.model.plan import Case, Function, Plan
from grader.model.result import Isolation
from grader.values.request import (
    SuiteTest,
    parse_request,
)

Requests = dict[str, dict[str, list[str]]]  # by the names of a function and a group

_HASH_SEEDS = (1, 2, 3)
_CHANCE = "the time, or randomness that does not come from `rng`"
_RELOAD = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from grader.bank.verify.repeatable import print_requests; print_requests(sys.argv[1])"
)


def _own(cases: Sequence[Case]) -> list[Case]:
    """Leave out the tests of a suite: pytest makes them, and they may rely on their order."""
    return [case for case in cases if not isinstance(parse_request(case.request), SuiteTest)]


def _requests(plan: Plan) -> Requests:
    return {
        name: {
            group.name: [case.request for case in _own(group.cases)] for group in function.groups
        }
        for name, function in plan.functions.items()
    }


def print_requests(path: str) -> None:
    """What a new process makes of the bank: its requests, or why it does not load."""
    try:
        print(json.dumps(_requests(compile_bank(Path(path)).plan)))
    except InputError as error:
        print(json.dumps(str(error)))


def _reloaded(compiled: Compiled, hash_seed: int) -> Requests | str:
    done = subprocess.run(
        [sys.executable, "-c", _RELOAD, str(compiled.path), *sys.path],
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GraderError(f"the bank could not be loaded in a second process ({why})")
    found: Requests | str = json.loads(done.stdout.splitlines()[-1])
    return found


def _redrafted(compiled: Compiled) -> Requests | str:
    """Make the cases again, with the support file's variables as the first load left them."""
    found: Requests = {}
    try:
        for name in compiled.plan.functions:
            spec = compiled.bank.functions[name]
            builder, seed = compiled.builder(name), compiled.bank.seed
            found[name] = {
                group.name: [
                    d.request for d in builder.group(group, ("functions", name, "groups", n), seed)
                ]
                for n, group in enumerate(spec.groups)
            }
    except BankError as error:
        return str(error)
    return found


def _unrepeatable_cases(compiled: Compiled) -> Iterator[str]:
    first = _requests(compiled.plan)
    loads = [(_redrafted(compiled), f"global state, {_CHANCE}")]
    loads += [
        (_reloaded(compiled, seed), f"the order of a set, {_CHANCE}")
        for seed in _HASH_SEEDS[:2]
        if compiled.plan.modules
    ]
    told = set()
    for again, causes in loads:
        if isinstance(again, str):
            yield f"{again}\nThis happens only on a second load. Look for {causes}."
            return
        for name, groups in first.items():
            for index, spec in enumerate(compiled.bank.functions[name].groups):
                title = spec.name
                if groups[title] != again[name][title] and (name, index) not in told:
                    told.add((name, index))
                    yield at(
                        compiled.places.at("functions", name, "groups", index, "generate"),
                        f'{name}\'s group "{title}" gets other cases on a second load, so it is '
                        f"not repeatable. In the code that makes them, look for {causes}.",
                    )


def _reseeded(case: Case) -> Case:
    request = parse_request(case.request)
    return replace(case, request=dataclasses.replace(request, seed=7).text())


def _disagreement(
    cache: BatchCache, sources: StudentCode, function: Function, cases: list[Case]
) -> str:
    """How the reference, in a new worker, first departs from its own recorded answers."""
    with (
        closing(Workers(cache.backend, sources, cache.plan.limits)) as workers,
        workers.open(RunSpec(function, "secret")) as run,
    ):
        for case, outcomes in run.cases(cases):
            if failure := judge_case(function, case, outcomes, cache.hooks):
                messages = FailureMessages(function, sources, cache.hooks)
                return messages.for_staff(case, failure, drawn=False).message
    return ""


def _unrepeatable_answers(
    compiled: Compiled, cache: BatchCache, isolation: Isolation
) -> Iterator[str]:
    plan = compiled.plan
    assert plan.staff is not None
    sources = StudentCode(plan, plan.staff.reference)
    other_draws = StudentCode(plan, plan.staff.reference, seed=7)
    steady = {name: [c for g in f.groups for c in g.cases] for name, f in plan.functions.items()}

    def again(
        cache: BatchCache,
        name: str,
        cases: list[Case],
        how: str,
        advice: str,
        code: StudentCode = sources,
    ) -> Iterator[str]:
        if name in steady and (said := _disagreement(cache, code, plan.functions[name], cases)):
            del steady[name]
            problem = f"the reference's {name} is not repeatable. {how}:\n  {said}\n{advice}"
            yield at(compiled.places.at("functions", name), problem)

    for name, cases in list(steady.items()):
        advice = "Look for global state, a mutable default, the time or unseeded randomness."
        yield from again(
            cache, name, [*_own(cases)[::-1], *cases], "Run again in another order", advice
        )
        # A program or a console game has no way to take a seed, so it may rely on the workers' own.
        if plan.functions[name].kind not in ("program", "variable"):
            advice = 'Only the very same draws would pass. Take a seed as input, or use a "check".'
            silent = (case for case in cases if parse_request(case.request).input is None)
            reseeded = [*map(_reseeded, silent)]
            yield from again(cache, name, reseeded, "With `random` seeded otherwise", advice)
        if plan.functions[name].kind == "variable":
            advice = (
                'Only the very same draws would pass. Set a seed in the file, or use a "check".'
            )
            yield from again(
                cache, name, cases, "With `random` seeded otherwise", advice, other_draws
            )
    for seed in _HASH_SEEDS:
        with closing(BatchCache(plan, backends.start(isolation, plan.staff.secret, seed))) as other:
            for name, cases in list(steady.items()):
                advice = 'It depends on the order of a set. Sort it, or compare with "order: any".'
                yield from again(other, name, cases, "With another hash seed", advice)


def check_repeatable(compiled: Compiled, cache: BatchCache, isolation: Isolation) -> BankFinding:
    problems = (*_unrepeatable_answers(compiled, cache, isolation), *_unrepeatable_cases(compiled))
    summary = "a second load differs" if problems else "the same cases and answers on every load"
    return BankFinding("repeatable", summary, problems)

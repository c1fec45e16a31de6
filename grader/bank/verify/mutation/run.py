"""Mutants through the judge, and the search for a case that exposes each one that survives."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from grader.bank.verify.baselines import marked
from grader.bank.verify.candidates import CandidateCase
from grader.bank.verify.headroom import Cost
from grader.bank.verify.mutation.generate import Mutant
from grader.bank.verify.reference_code import with_code
from grader.bank.verify.search import first_failure
from grader.execution import process_pool
from grader.execution.run_spec import RunSpec
from grader.judge.case_runner import run_function
from grader.judge.checks.table import CHECKS
from grader.judge.context import GradingContext
from grader.judge.grading import Judge
from grader.model.errors import GraderError
from grader.model.plan import Function, Plan
from grader.model.result import Isolation
from grader.report import status

# A mutant counts as hanging at this many times the reference's slowest case, or at the floor.
_HANG_FACTOR = 30
_HANG_FLOOR = 0.1

Noticed = Literal["cases", "rules", "extra", "unpaid", ""]


class MutantResult(NamedTuple):
    """Whether the bank noticed a mutant, and a new case that would."""

    mutant: Mutant
    noticed: Noticed  # the weightiest part of the bank that it fails
    exposing_case: CandidateCase | None = None  # a new case that it fails
    message: str = ""  # how it fails that

    @property
    def is_caught(self) -> bool:
        """Say whether it loses marks that count.

        A rule or extra credit is enough only if no required answer is found to be wrong.
        """
        return self.noticed in ("cases", "rules", "extra") and self.exposing_case is None


class _Task:
    def __init__(self, plan: Plan, isolation: Isolation) -> None:
        self.plan = plan
        self.judge = Judge(plan, isolation)

    def context(self, mutant: Mutant) -> closing[GradingContext]:
        return closing(
            GradingContext(self.judge.cache, with_code(self.plan, {mutant.file: mutant.code}))
        )

    def lost(self, item: object, why: str) -> MutantResult:
        raise GraderError(f"a mutant could not be judged: {why}")

    def close(self) -> None:
        self.judge.close()


def _required(function: Function) -> Function:
    return replace(function, groups=tuple(g for g in function.groups if g.points and not g.extra))


def _has_more_than_required_cases(function: Function) -> bool:
    return function != _required(function) or any(check.applies_to(function) for check in CHECKS)


class _MutantTask(_Task):
    """Runs the bank on one mutant."""

    def __call__(self, item: tuple[Mutant, dict[str, float]]) -> MutantResult:
        mutant, cpu = item
        functions = [self.plan.functions[name] for name in mutant.reaching]
        with self.context(mutant) as context:
            for function in functions:
                limits = replace(function.limits, cpu=cpu.get(function.name, function.limits.cpu))
                spec = RunSpec(replace(_required(function), limits=limits), "secret")
                with context.workers.open(spec) as run:
                    tried = run_function(context.workers, run, context.hooks, first_failure=True)
                if tried.failed():
                    return MutantResult(mutant, "cases")
        rest = [f.name for f in functions if _has_more_than_required_cases(f)]
        return MutantResult(mutant, self._otherwise(mutant, rest) if rest else "")

    def _otherwise(self, mutant: Mutant, names: list[str]) -> Noticed:
        result = marked(self.judge, with_code(self.plan, {mutant.file: mutant.code}), *names)
        functions = result.functions.values()
        if any(function.score < function.max_score for function in functions):
            return "rules"
        failed = [group for f in functions for group in f.groups if status.fell_short(group)]
        return "extra" if any(group.max_score for group in failed) else "unpaid" if failed else ""


class _SearchTask(_Task):
    """Looks for a new case that one mutant fails.

    An input unlike the bank's own is only a suggestion: it overturns no waiver and no catch.
    """

    def __init__(
        self,
        plan: Plan,
        isolation: Isolation,
        waived: Collection[Mutant],
        found: dict[str, list[CandidateCase]],
    ) -> None:
        super().__init__(plan, isolation)
        self._waived = waived
        self._found = found

    def __call__(self, result: MutantResult) -> MutantResult:
        with self.context(result.mutant) as context:
            for name in (name for name in result.mutant.users if name in self._found):
                function = self.plan.functions[name]
                candidates = self._found[name]
                if result.is_caught:
                    candidates = [p for p in candidates if not function.groups[p.group].extra]
                if result.is_caught or result.mutant in self._waived or result.exposing_case:
                    candidates = [p for p in candidates if not p.is_out_of_domain]
                if found := first_failure(context, function, [p.case for p in candidates]):
                    result = result._replace(exposing_case=candidates[found[0]], message=found[1])
                    if not candidates[found[0]].is_out_of_domain:
                        break
        return result


def try_mutants(
    plan: Plan,
    mutants: Sequence[Mutant],
    costs: dict[str, Cost],
    waived: Collection[Mutant],
    isolation: Isolation,
    jobs: int,
) -> list[MutantResult]:
    """Run the bank on each mutant. A waived one may be right but slow, so it gets full limits."""
    cpu = {
        name: min(plan.functions[name].limits.cpu, max(_HANG_FLOOR, _HANG_FACTOR * cost.slowest))
        for name, cost in costs.items()
    }
    items = [(mutant, {} if mutant in waived else cpu) for mutant in mutants]
    make = partial(_MutantTask, plan, isolation)
    with closing(process_pool.map_unordered(make, items, min(jobs, len(items)))) as finished:
        return [result for _, result in sorted(finished)]


def search(
    plan: Plan,
    results: Sequence[MutantResult],
    waived: Collection[Mutant],
    candidates: Callable[[str], list[CandidateCase]],
    isolation: Isolation,
    jobs: int,
) -> list[MutantResult]:
    """Add an exposing case, where one can be found, to each result that needs one."""
    results = list(results)
    # The owner's cases come first, and usually make those of its callers needless.
    for is_first in (True, False):
        places = [n for n, f in enumerate(results) if f.noticed != "cases" and not f.exposing_case]
        users = [results[place].mutant.users for place in places]
        names = {name for some in users for name in (some[:1] if is_first else some[1:])}
        if names:
            found = {name: candidates(name) for name in names}
            make = partial(_SearchTask, plan, isolation, waived, found)
            items = [results[place] for place in places]
            with closing(
                process_pool.map_unordered(make, items, min(jobs, len(items)))
            ) as finished:
                for index, result in finished:
                    results[places[index]] = result
    return results

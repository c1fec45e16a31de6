"""New inputs, tried on the functions that earned full marks."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from grader import intake, process_pool
from grader.api import expected_files
from grader.bank.compiler import Compiled
from grader.errors import GraderError, InputError
from grader.grading import Judge, helpers_first
from grader.judge.context import GradingContext
from grader.plan import Function, Plan
from grader.report import status
from grader.result import Isolation, Result
from grader.verify.candidates import CandidateCase, candidates_for
from grader.verify.search import CONFIRMATIONS, confirmed, failing

_STEPS = 20_000  # after which the best so far will do


class Disagreement(NamedTuple):
    student: str
    function: str
    message: str
    exposed_by: frozenset[int]  # positions among the function's candidates


class Audited(NamedTuple):
    student: str
    full: tuple[str, ...] = ()  # the functions that earned full marks
    found: tuple[Disagreement, ...] = ()
    error: str = ""


class Findings(NamedTuple):
    """For one function."""

    function: str
    tried: int  # new inputs
    full: int  # students
    found: list[Disagreement]
    cases: list[tuple[CandidateCase, list[str]]]  # the fewest, with the students whom each exposes


class Audit(NamedTuple):
    students: list[Audited]
    functions: list[Findings]
    skipped: list[str]


class _AuditTask:
    def __init__(
        self,
        plan: Plan,
        isolation: Isolation,
        secret: list[str],
        new: dict[str, list[CandidateCase]],
    ) -> None:
        self._judge = Judge(plan, isolation, secret)
        self._new = new

    def _disagreement(
        self, context: GradingContext, function: Function, result: Result, substituted: list[str]
    ) -> Disagreement | None:
        groups, new = result.functions[function.name].groups, self._new[function.name]
        # Extra credit that was not earned is not asked about.
        places = [n for n, p in enumerate(new) if groups[p.group].status == "passed"]
        cases = [new[place].case for place in places]
        failed = [places[n] for n in failing(context, function, cases, substituted)]
        if not failed:
            return None
        found = partial(Disagreement, result.student, function.name)
        if message := confirmed(context, function, new[failed[0]].case, substituted):
            # An input that may be unfair is proposed only where no other exposes the student.
            is_out_of_domain = new[failed[0]].is_out_of_domain
            return found(
                message, frozenset(n for n in failed if new[n].is_out_of_domain == is_out_of_domain)
            )
        for place in islice(failed, 1, CONFIRMATIONS):
            if message := confirmed(context, function, new[place].case, substituted):
                return found(message, frozenset([place]))
        return found("It fails only after other calls, or by chance.", frozenset())

    def __call__(self, entry: intake.Entry) -> Audited:
        plan, submission = self._judge.plan, entry.load()
        result = self._judge.grade(submission, detail="marks")
        marks = result.functions.items()
        full = [name for name, got in marks if status.state(got) != "failed"]
        if result.status != "graded" or not full:
            return Audited(entry.student, error=result.error)
        found = []
        wrong = {
            name
            for name, got in marks
            if got.signature != "ok"
            or any(status.fell_short(g) and not g.extra for g in got.groups)
        }
        try:
            with closing(GradingContext(self._judge.cache, submission)) as context:
                for function in (f for f in helpers_first(plan, full) if f.name in full):
                    # One mistake is reported once, in the helper that holds it.
                    substituted = [
                        name
                        for name in function.helpers
                        if name in wrong and function.name not in plan.functions[name].helpers
                    ]
                    if one := self._disagreement(context, function, result, substituted):
                        found.append(one)
                        wrong.add(function.name)
        except GraderError as error:
            self._judge.close()
            return self.lost(entry, str(error))
        return Audited(entry.student, tuple(full), tuple(found))

    def lost(self, entry: intake.Entry, why: str) -> Audited:
        return Audited(entry.student, error=why)

    def close(self) -> None:
        self._judge.close()


def fewest(sets: Sequence[Set[Hashable]]) -> list[int]:
    """Their positions. Of equal sets, the first is used."""
    first: dict[frozenset[Hashable], int] = {}
    for position, members in enumerate(sets):
        first.setdefault(frozenset(members), position)
    useful = [one for one in first if one and not any(one < other for other in first)]
    everything: frozenset[Hashable] = frozenset().union(*useful)
    holders = {item: [one for one in useful if item in one] for item in everything}
    rarest_first = sorted(everything, key=lambda item: (len(holders[item]), repr(item)))

    best, left = [], everything
    while left:
        best.append(max(useful, key=lambda one: len(one & left)))
        left -= best[-1]

    waiting: list[tuple[list[frozenset[Hashable]], frozenset[Hashable]]] = [([], everything)]
    for _ in range(_STEPS):
        if not waiting:
            break
        chosen, left = waiting.pop()
        if not left:
            best = min(best, chosen, key=len)
        elif len(chosen) + 1 < len(best):
            item = next(item for item in rarest_first if item in left)
            options = sorted(holders[item], key=lambda one: len(one & left))
            waiting += [([*chosen, one], left - one) for one in options]
    return sorted(first[one] for one in best)


def _findings(students: list[Audited], new: dict[str, list[CandidateCase]]) -> Iterator[Findings]:
    for name, candidates in new.items():
        found = [one for student in students for one in student.found if one.function == name]
        exposed = [{d.student for d in found if n in d.exposed_by} for n in range(len(candidates))]
        cases = [(candidates[n], sorted(exposed[n])) for n in fewest(exposed)]
        full = sum(name in student.full for student in students)
        yield Findings(name, len(candidates), full, found, cases)


def audit_class(
    compiled: Compiled,
    paths: Sequence[Path],
    isolation: Isolation,
    jobs: int | None = None,
    progress: Callable[[int], None] = lambda total: None,
) -> Audit:
    plan = compiled.plan
    found = intake.discover(paths, expected_files(plan))
    if not found.entries:
        where = ", ".join(map(str, paths))
        raise InputError(" ".join((f"{where}: no submission was found.", *found.skipped[:3])))
    with closing(Judge(plan, isolation)) as judge:
        new = {name: candidates_for(compiled, name, judge.cache.backend) for name in plan.functions}
    make = partial(_AuditTask, plan, isolation, [os.path.realpath(path) for path in paths], new)
    students, total = [], len(found.entries)
    with closing(
        process_pool.map_unordered(make, found.entries, min(jobs or process_pool.cores(), total))
    ) as finished:
        for _, student in finished:
            students.append(student)
            progress(total)
    students.sort(key=lambda student: student.student)
    return Audit(students, list(_findings(students, new)), found.skipped)

"""New inputs, tried on the functions that earned full marks.

The class is gone through twice. The first pass counts who fails which input, to find the inputs
that are themselves in question. The second confirms and describes the other failures.
"""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence, Set
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from grader import intake
from grader.api import expected_files
from grader.bank.compiler import Compiled
from grader.bank.verify.candidates import CandidateCase, candidates_for
from grader.bank.verify.doubts import Doubt, doubt_about, is_much_of_class
from grader.bank.verify.search import CONFIRMATIONS, confirmed, failing
from grader.execution import process_pool
from grader.execution.reference import ReferenceRunner
from grader.judge.context import GradingContext
from grader.judge.grading import Judge, helpers_first
from grader.model.errors import GraderError, InputError
from grader.model.plan import Function, Plan
from grader.model.result import FunctionResult, Isolation
from grader.report import status

_STEPS = 20_000  # of the search for the fewest cases, after which the best so far will do
_BY_CHANCE = "It fails only after other calls, or by chance."

Candidates = dict[str, list[CandidateCase]]  # by function


class _Trial(NamedTuple):
    """How one function with full marks fared on its new cases."""

    passed_groups: frozenset[int]  # only these groups' new cases were tried
    substituted: tuple[str, ...]  # its wrong helpers, which the reference answered for
    failed: tuple[int, ...]  # positions among the new cases


class _Student(NamedTuple):
    entry: intake.Entry
    trials: dict[str, _Trial]  # by function
    error: str = ""


class Disagreement(NamedTuple):
    """How one student's function differs from the reference."""

    student: str
    function: str
    message: str
    exposed_by: frozenset[int]  # positions among the function's new cases


class Dispute(NamedTuple):
    """The inputs of a function that are in question, and so count against nobody."""

    doubt: Doubt
    students: int  # who fail one of those inputs
    example: str  # the smallest input that much of the class fails, as it is written in a bank
    example_students: int
    message: str  # how one of them fails it


class FunctionAudit(NamedTuple):
    function: str
    tried: int  # new inputs
    full: int  # students with full marks
    found: list[Disagreement]
    cases: list[tuple[CandidateCase, list[str]]]  # the fewest, with the students whom each exposes
    dispute: Dispute | None

    def causes(self) -> list[tuple[str, list[str]]]:
        """Group the students whose smallest failing input goes wrong alike, largest group first."""
        students = defaultdict(list)
        for one in self.found:
            students[one.message].append(one.student)
        return sorted(students.items(), key=lambda pair: -len(pair[1]))


class Audit(NamedTuple):
    submissions: int
    functions: list[FunctionAudit]
    skipped: list[str]  # sentences about files that are no submission
    errors: dict[str, str]  # by student, for those who could not be audited


def _is_wrong(result: FunctionResult) -> bool:
    required = (group for group in result.groups if not group.extra)
    return result.signature != "ok" or any(map(status.fell_short, required))


class _Task:
    def __init__(
        self, plan: Plan, isolation: Isolation, secret: list[str], new: Candidates
    ) -> None:
        self.judge = Judge(plan, isolation, secret)
        self.new = new

    def close(self) -> None:
        self.judge.close()


class _TryTask(_Task):
    """Grades a submission, and runs the new cases on each function that has full marks."""

    def _trial(
        self, context: GradingContext, function: Function, result: FunctionResult, wrong: set[str]
    ) -> _Trial:
        # One mistake is reported once, in the helper that holds it.
        substituted = tuple(
            name
            for name in function.helpers
            if name in wrong and function.name not in context.plan.functions[name].helpers
        )
        # Extra credit that was not earned is not asked about.
        passed = frozenset(n for n, group in enumerate(result.groups) if group.status == "passed")
        new = self.new[function.name]
        asked = [n for n, candidate in enumerate(new) if candidate.group in passed]
        failed = failing(context, function, [new[n].case for n in asked], substituted)
        return _Trial(passed, substituted, tuple(asked[n] for n in failed))

    def __call__(self, entry: intake.Entry) -> _Student:
        plan, submission = self.judge.plan, entry.load()
        result = self.judge.grade(submission, detail="marks")
        marks = {name: got for name, got in result.functions.items() if name in plan.functions}
        full = [name for name, got in marks.items() if status.state(got) != "failed"]
        if result.status != "graded" or not full:
            return _Student(entry, {}, result.error)
        wrong = {name for name, got in marks.items() if _is_wrong(got)}
        trials = {}
        try:
            with closing(GradingContext(self.judge.cache, submission)) as context:
                for function in (f for f in helpers_first(plan, full) if f.name in full):
                    name = function.name
                    trials[name] = self._trial(context, function, marks[name], wrong)
                    if trials[name].failed:
                        wrong.add(name)
        except GraderError as error:
            self.judge.close()
            return self.lost(entry, str(error))
        return _Student(entry, trials)

    def lost(self, entry: intake.Entry, why: str) -> _Student:
        return _Student(entry, {}, why)


class _ConfirmTask(_Task):
    """Runs a student's failures one at a time, and describes the first that fails again.

    It gives a disagreement for each function, or else why it could not.
    """

    def _confirm(
        self, context: GradingContext, student: str, name: str, trial: _Trial
    ) -> Disagreement:
        function, new = context.plan.functions[name], self.new[name]
        for position in trial.failed[:CONFIRMATIONS]:
            if message := confirmed(context, function, new[position].case, trial.substituted):
                exposed_by = [position]
                if position == trial.failed[0]:
                    # An input that may be unfair is proposed only where no other will do.
                    is_doubtful = new[position].is_out_of_domain
                    exposed_by = [n for n in trial.failed if new[n].is_out_of_domain == is_doubtful]
                return Disagreement(student, name, message, frozenset(exposed_by))
        return Disagreement(student, name, _BY_CHANCE, frozenset())

    def __call__(self, student: _Student) -> list[Disagreement] | str:
        entry = student.entry
        try:
            with closing(GradingContext(self.judge.cache, entry.load())) as context:
                return [
                    self._confirm(context, entry.student, *pair) for pair in student.trials.items()
                ]
        except GraderError as error:
            self.judge.close()
            return str(error)

    def lost(self, student: _Student, why: str) -> list[Disagreement] | str:
        return why


def fewest(sets: Sequence[Set[Hashable]]) -> list[int]:
    """Give the positions of the fewest sets that between them hold everything.

    Of equal sets, the first is used.
    """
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


def _trials_of(name: str, students: Sequence[_Student]) -> list[_Trial]:
    return [student.trials[name] for student in students if name in student.trials]


def _doubt(
    function: Function, new: list[CandidateCase], trials: list[_Trial], reference: ReferenceRunner
) -> Doubt:
    failures = Counter(position for trial in trials for position in trial.failed)
    asked = Counter(group for trial in trials for group in trial.passed_groups)
    disputed = [n for n, count in failures.items() if is_much_of_class(count, asked[new[n].group])]
    return doubt_about(function, [candidate.case for candidate in new], disputed, reference)


def _beyond_doubt(student: _Student, doubts: dict[str, Doubt]) -> _Student:
    """Keep only a student's failures on inputs that are not in question."""
    trials = {}
    for name, trial in student.trials.items():
        excused = {*doubts[name].disputed, *doubts[name].alike}
        if failed := tuple(position for position in trial.failed if position not in excused):
            trials[name] = trial._replace(failed=failed)
    return student._replace(trials=trials)


def _dispute(
    name: str, doubt: Doubt, students: Sequence[_Student], confirm: _ConfirmTask
) -> Dispute:
    position, excused = doubt.disputed[0], {*doubt.disputed, *doubt.alike}
    failers = [s for s in students if name in s.trials and position in s.trials[name].failed]
    trial = failers[0].trials[name]._replace(failed=(position,))
    shown = confirm(failers[0]._replace(trials={name: trial}))
    written = confirm.new[name][position].written
    return Dispute(
        doubt,
        students=sum(not excused.isdisjoint(t.failed) for t in _trials_of(name, students)),
        example=written.call or "the smallest of them",
        example_students=len(failers),
        message=shown if isinstance(shown, str) else shown[0].message,
    )


def _fewest_cases(
    new: list[CandidateCase], found: list[Disagreement]
) -> list[tuple[CandidateCase, list[str]]]:
    exposed = [{one.student for one in found if n in one.exposed_by} for n in range(len(new))]
    return [(new[n], sorted(exposed[n])) for n in fewest(exposed)]


def audit_class(
    compiled: Compiled,
    paths: Sequence[Path],
    isolation: Isolation,
    jobs: int | None = None,
    progress: Callable[[int], None] = lambda total: None,
) -> Audit:
    """Audit the submissions at `paths`. `progress` is called after each, with their number."""
    plan, jobs = compiled.plan, jobs or process_pool.cores()
    handed_in = intake.discover(paths, expected_files(plan))
    if not (entries := handed_in.entries):
        where = ", ".join(map(str, paths))
        raise InputError(" ".join((f"{where}: no submission was found.", *handed_in.skipped[:3])))
    with closing(Judge(plan, isolation)) as judge:
        new = {name: candidates_for(compiled, name, judge.cache.backend) for name in plan.functions}
    secret = [os.path.realpath(path) for path in paths]

    students = []
    make_try = partial(_TryTask, plan, isolation, secret, new)
    with closing(process_pool.map_unordered(make_try, entries, min(jobs, len(entries)))) as done:
        for _, student in done:
            students.append(student)
            progress(len(entries))
    students.sort(key=lambda student: student.entry.student)
    errors = {student.entry.student: student.error for student in students if student.error}
    with closing(Judge(plan, isolation)) as judge:
        reference = judge.cache.reference_runner
        doubts = {
            name: _doubt(function, new[name], _trials_of(name, students), reference)
            for name, function in plan.functions.items()
        }

    found: list[Disagreement] = []
    suspects = [one for student in students if (one := _beyond_doubt(student, doubts)).trials]
    make_confirm = partial(_ConfirmTask, plan, isolation, secret, new)
    confirming = process_pool.map_unordered(make_confirm, suspects, min(jobs, len(suspects)))
    with closing(confirming):
        for index, answer in sorted(confirming):
            if isinstance(answer, str):
                errors[suspects[index].entry.student] = answer
            else:
                found += answer

    functions = []
    with closing(make_confirm()) as confirm:
        for name, doubt in doubts.items():
            own = [one for one in found if one.function == name]
            dispute = _dispute(name, doubt, students, confirm) if doubt.disputed else None
            full = len(_trials_of(name, students))
            cases = _fewest_cases(new[name], own)
            functions.append(FunctionAudit(name, len(new[name]), full, own, cases, dispute))
    return Audit(len(students), functions, handed_in.skipped, errors)

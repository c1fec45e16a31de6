"""The smallest failing call: shrunk within a budget, and confirmed in a fresh process."""

from __future__ import annotations

from contextlib import closing

from msgspec.structs import replace

from grader.judge.describe import Describer
from grader.judge.faults import Fault, assess
from grader.judge.outcome import COSTLY
from grader.judge.session import Session
from grader.judge.sitting import Sitting
from grader.judge.trial import KEPT, Tally, Trial, jobs
from grader.judge.words import listed
from grader.plan import Case, Function
from grader.result import CaseResult

ATTEMPTS = 1500
_CAREFUL_ATTEMPTS = 200  # each in a fresh namespace
_SHRINKING = 5  # times the limit of one case, for all attempts together
_REPLAYS = 40  # to find the earlier calls that a failure depends on


class Examples:
    """For one function, whose `trial` was run with the helpers in `lent` answered for it."""

    def __init__(self, sitting: Sitting, function: Function, trial: Trial, lent: list[str]) -> None:
        self._sitting = sitting
        self._function = function
        self._trial = trial
        self._lent = lent
        self.case: Case | None = None  # the example's, if it fails by itself
        self.is_masked = False  # a helper's own mistake hides this one, for now
        self._describer = Describer(function, sitting.sources, sitting.hooks)

    def find(self) -> tuple[CaseResult | None, CaseResult | None]:
        """One that the student may see, or failing that one for staff."""
        trial = self._trial
        start = trial.smallest(hidden=False)
        hidden = trial.smallest(hidden=True, revealed=True) or trial.smallest(hidden=True)
        if start and not (start[0].group.extra and hidden and not hidden[0].group.extra):
            return self._example(*start)[0], None
        if hidden is None:
            return None, None
        example, is_new = self._example(*hidden)
        return (example, None) if is_new and hidden[0].group.reveal else (None, example)

    def shown(self, case: Case, fault: Fault, *, hidden: bool, drawn: bool) -> CaseResult:
        """A failure of the trial, in words that its group's readers may see."""
        if hidden or not self._lent:
            return self._describer.failure(case, fault, drawn=drawn)
        session, own = self._sitting.open, None
        if not fault.outcome.fatal:
            session.begin(self._function)
            own = self._sitting.attempt(session, self._function, case)
        return self._unlent(case, fault, own, drawn)

    def _unlent(self, case: Case, fault: Fault, own: Fault | None, drawn: bool) -> CaseResult:
        if own and own.verdict == fault.verdict:
            return self._describer.failure(case, own, drawn=drawn)
        is_masked = own is None and not fault.outcome.fatal
        return self._describer.despite_helpers(case, fault, listed(self._lent), is_masked)

    def _fails_alone(self, case: Case) -> Fault | None:
        """With the student's own helpers, in a process that has seen nothing else."""
        with self._sitting.fresh() as fresh:
            fresh.begin(self._function)
            return self._sitting.attempt(fresh, self._function, case)

    def _start(self, session: Session, tally: Tally, index: int) -> tuple[Case, Fault] | None:
        """A case that fails by itself and, if one does, with the student's own helpers too."""
        sitting, function, masked = self._sitting, self._function, None
        for other in dict.fromkeys((index, *list(tally.faults)[:KEPT])):
            case = tally.group.cases[other]
            if tally.faults[other].outcome.end in COSTLY:
                continue
            sitting.begin(session, function, self._lent)
            if fault := sitting.attempt(session, function, case):
                if not self._lent or self._fails_alone(case):
                    return case, fault
                masked = masked or (case, fault)
        self.is_masked = masked is not None
        return masked

    def _example(self, tally: Tally, index: int) -> tuple[CaseResult, bool]:
        """With whether it is a new input, described by a process that saw no other."""
        sitting = self._sitting
        case, fault, hidden = tally.group.cases[index], tally.faults[index], tally.group.hidden
        if fault.outcome.end in COSTLY:  # every further try would cost a whole limit
            return self.shown(case, fault, hidden=hidden, drawn=True), False
        session = sitting.sealed if hidden or self._lent else sitting.open
        if (start := self._start(session, tally, index)) is None:
            shown = self.shown(case, fault, hidden=hidden, drawn=True)
            return replace(shown, after=self._history(session, tally, index)), False
        case, fault = start
        self.case = case
        for careful in (False, True) if sitting.plan.staff else ():
            small, found = self._shrink(session, case, fault, careful)
            if small is case:
                break
            own = self._fails_alone(small)
            if self._lent or (own and own.verdict == fault.verdict):
                self.case, self.is_masked = small, own is None
                return self._unlent(small, found, own, True), True
        return self.shown(case, fault, hidden=hidden, drawn=True), False

    def _shrink(
        self, session: Session, case: Case, fault: Fault, careful: bool
    ) -> tuple[Case, Fault]:
        sitting, function = self._sitting, self._function
        simplifier = sitting.bench.simplifier(function)
        attempts = _CAREFUL_ATTEMPTS if careful else ATTEMPTS
        deadline = session.used + _SHRINKING * function.limits.cpu
        tried: set[str] = set()
        candidates = simplifier.simpler(case)
        while attempts > 0 and session.used < deadline:
            if (candidate := next(candidates, case)) is case:
                break
            attempts -= 1
            if candidate is None or candidate.request in tried:
                continue
            tried.add(candidate.request)
            if careful:
                session.refresh()
            found = sitting.attempt(session, function, candidate)
            if found and _kind(found) == _kind(fault) and self._is_real(candidate):
                case, fault, candidates = candidate, found, simplifier.simpler(candidate)
            elif found and found.outcome.end in COSTLY:
                attempts //= 8
        return case, fault

    def _is_real(self, case: Case) -> bool:
        """Whether it fails for the student too, if the case that it came from does."""
        return not self._lent or self.is_masked or self._fails_alone(case) is not None

    def _history(self, session: Session, tally: Tally, index: int) -> tuple[str, ...]:
        """The fewest earlier calls after which this case fails. None, if it fails by chance."""
        earlier: list[Case] = []
        for other in self._trial.tallies:
            if other.group.hidden == tally.group.hidden:
                earlier += other.group.cases[: index if other is tally else len(other.verdicts)]
            if other is tally:
                break
        case, function, replays = tally.group.cases[index], self._function, _REPLAYS
        deadline = session.used + function.budget

        def fails_after(cases: list[Case]) -> bool:
            session.refresh()
            with closing(session.run(jobs([*cases, case]))) as answers:
                *_, outcomes = answers
            return assess(function, case, outcomes, self._sitting.hooks) is not None

        if not earlier or not fails_after(earlier):
            return ()
        step = max(1, len(earlier) // 2)
        while step and len(earlier) > 1:
            start = 0
            while start < len(earlier) > 1 and replays and session.used < deadline:
                replays -= 1
                fewer = earlier[:start] + earlier[start + step :]
                if fewer and fails_after(fewer):
                    earlier = fewer
                else:
                    start += step
            step //= 2
        return tuple(self._describer.call(other) for other in earlier[-20:])


def _kind(fault: Fault) -> tuple[str, str]:
    error = fault.outcome.error
    return fault.verdict, error.kind if error else ""

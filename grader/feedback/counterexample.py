"""The smallest failing call: shrunk within a budget, and confirmed in a fresh process."""

from __future__ import annotations

from contextlib import closing

from msgspec.structs import replace

from grader.english import listed
from grader.execution.outcome import LIMIT_VERDICTS
from grader.execution.session import WorkerSession
from grader.execution.verdicts import Failure, judge_case
from grader.feedback.messages import FailureMessages
from grader.judge.case_runner import KEPT, FunctionRun, GroupRun, jobs
from grader.judge.context import GradingContext
from grader.plan import Case, Function
from grader.result import CaseResult

ATTEMPTS = 1500
_CAREFUL_ATTEMPTS = 200  # each in a fresh namespace
_SHRINKING = 5  # times the limit of one case, for all attempts together
_REPLAYS = 40  # to find the earlier calls that a failure depends on


class CounterexampleFinder:
    """For one function, whose `function_run` was run with the helpers in `lent` answered for it."""

    def __init__(
        self,
        context: GradingContext,
        function: Function,
        function_run: FunctionRun,
        lent: list[str],
    ) -> None:
        self._context = context
        self._function = function
        self._function_run = function_run
        self._lent = lent
        self.case: Case | None = None  # the example's, if it fails by itself
        self.is_masked = False  # a helper's own mistake hides this one, for now
        self._messages = FailureMessages(function, context.sources, context.hooks)

    def find(self) -> tuple[CaseResult | None, CaseResult | None]:
        """One that the student may see, or failing that one for staff."""
        function_run = self._function_run
        start = function_run.smallest(hidden=False)
        hidden = function_run.smallest(hidden=True, revealed=True) or function_run.smallest(
            hidden=True
        )
        if start and not (start[0].group.extra and hidden and not hidden[0].group.extra):
            return self._example(*start)[0], None
        if hidden is None:
            return None, None
        example, is_new = self._example(*hidden)
        return (example, None) if is_new and hidden[0].group.reveal else (None, example)

    def shown(self, case: Case, failure: Failure, *, hidden: bool, drawn: bool) -> CaseResult:
        """A failure of the trial, in words that its group's readers may see."""
        if hidden or not self._lent:
            return self._messages.failure(case, failure, drawn=drawn)
        session, own = self._context.visible, None
        if not failure.outcome.fatal:
            session.begin(self._function)
            own = self._context.attempt(session, self._function, case)
        return self._unlent(case, failure, own, drawn)

    def _unlent(self, case: Case, failure: Failure, own: Failure | None, drawn: bool) -> CaseResult:
        if own and own.verdict == failure.verdict:
            return self._messages.failure(case, own, drawn=drawn)
        is_masked = own is None and not failure.outcome.fatal
        return self._messages.despite_helpers(case, failure, listed(self._lent), is_masked)

    def _fails_alone(self, case: Case) -> Failure | None:
        """With the student's own helpers, in a process that has seen nothing else."""
        with self._context.fresh() as fresh:
            fresh.begin(self._function)
            return self._context.attempt(fresh, self._function, case)

    def _start(
        self, session: WorkerSession, group_run: GroupRun, index: int
    ) -> tuple[Case, Failure] | None:
        """A case that fails by itself and, if one does, with the student's own helpers too."""
        context, function, masked = self._context, self._function, None
        for other in dict.fromkeys((index, *list(group_run.failures)[:KEPT])):
            case = group_run.group.cases[other]
            if group_run.failures[other].outcome.end in LIMIT_VERDICTS:
                continue
            context.begin(session, function, self._lent)
            if failure := context.attempt(session, function, case):
                if not self._lent or self._fails_alone(case):
                    return case, failure
                masked = masked or (case, failure)
        self.is_masked = masked is not None
        return masked

    def _example(self, group_run: GroupRun, index: int) -> tuple[CaseResult, bool]:
        """With whether it is a new input, described by a process that saw no other."""
        context = self._context
        case, failure, hidden = (
            group_run.group.cases[index],
            group_run.failures[index],
            group_run.group.hidden,
        )
        if failure.outcome.end in LIMIT_VERDICTS:  # every further try would cost a whole limit
            return self.shown(case, failure, hidden=hidden, drawn=True), False
        session = context.hidden if hidden or self._lent else context.visible
        if (start := self._start(session, group_run, index)) is None:
            shown = self.shown(case, failure, hidden=hidden, drawn=True)
            return replace(shown, after=self._history(session, group_run, index)), False
        case, failure = start
        self.case = case
        for careful in (False, True) if context.plan.staff else ():
            small, found = self._shrink(session, case, failure, careful)
            if small is case:
                break
            own = self._fails_alone(small)
            if self._lent or (own and own.verdict == failure.verdict):
                self.case, self.is_masked = small, own is None
                return self._unlent(small, found, own, True), True
        return self.shown(case, failure, hidden=hidden, drawn=True), False

    def _shrink(
        self, session: WorkerSession, case: Case, failure: Failure, careful: bool
    ) -> tuple[Case, Failure]:
        context, function = self._context, self._function
        shrinker = context.cache.shrinker(function)
        attempts = _CAREFUL_ATTEMPTS if careful else ATTEMPTS
        deadline = session.used + _SHRINKING * function.limits.cpu
        tried: set[str] = set()
        candidates = shrinker.simpler(case)
        while attempts > 0 and session.used < deadline:
            if (candidate := next(candidates, case)) is case:
                break
            attempts -= 1
            if candidate is None or candidate.request in tried:
                continue
            tried.add(candidate.request)
            if careful:
                session.refresh()
            found = context.attempt(session, function, candidate)
            if found and _kind(found) == _kind(failure) and self._is_real(candidate):
                case, failure, candidates = candidate, found, shrinker.simpler(candidate)
            elif found and found.outcome.end in LIMIT_VERDICTS:
                attempts //= 8
        return case, failure

    def _is_real(self, case: Case) -> bool:
        """Whether it fails for the student too, if the case that it came from does."""
        return not self._lent or self.is_masked or self._fails_alone(case) is not None

    def _history(self, session: WorkerSession, group_run: GroupRun, index: int) -> tuple[str, ...]:
        """The fewest earlier calls after which this case fails. None, if it fails by chance."""
        earlier: list[Case] = []
        for other in self._function_run.group_runs:
            if other.group.hidden == group_run.group.hidden:
                earlier += other.group.cases[: index if other is group_run else len(other.verdicts)]
            if other is group_run:
                break
        case, function, replays = group_run.group.cases[index], self._function, _REPLAYS
        deadline = session.used + function.budget

        def fails_after(cases: list[Case]) -> bool:
            session.refresh()
            with closing(session.run(jobs([*cases, case]))) as answers:
                *_, outcomes = answers
            return judge_case(function, case, outcomes, self._context.hooks) is not None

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
        return tuple(self._messages.call(other) for other in earlier[-20:])


def _kind(failure: Failure) -> tuple[str, str]:
    error = failure.outcome.error
    return failure.verdict, error.kind if error else ""

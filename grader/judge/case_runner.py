"""One run through a function's groups, and the points that it earns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from grader.execution.outcome import LIMIT_VERDICTS, Outcome
from grader.execution.session import WorkerSession
from grader.execution.staff_hooks import Hooks
from grader.execution.verdicts import Failure, is_beyond_kit, judge_case
from grader.judge.credit import Share, share_earned
from grader.model.plan import Case, Function, Group, Job, Limits
from grader.model.result import Verdict

KEPT = 3  # failures of a group that are kept and described, however large they are
_ROOM = 1_000_000  # characters that a group's further failures may hold together
_LIMITS_REACHED = 2  # a group with partial credit stops once so many cases have reached a limit


def jobs(cases: Sequence[Case]) -> list[Job]:
    return [case.job for case in cases]


def _length(outcome: Outcome) -> int:
    texts = [outcome.value, outcome.printed, *outcome.changed.values(), *outcome.files.values()]
    return sum(map(len, texts)) + len(outcome.drawn)


@dataclass
class GroupRun:
    """What became of one group's cases. Those past the end of `verdicts` were not run."""

    group: Group
    verdicts: list[Verdict] = field(default_factory=list)
    failures: dict[int, Failure] = field(default_factory=dict)  # by position, while there is room
    partial: dict[int, Fraction] = field(default_factory=dict)  # shares that a custom check gave
    room: int = _ROOM

    @property
    def passed(self) -> int:
        return self.verdicts.count("passed")

    @property
    def lost(self) -> int:
        return len(self.group.cases) - self.passed - self.verdicts.count("unchecked")

    @property
    def first_failure(self) -> Outcome:
        return next(iter(self.failures.values())).outcome

    def shares(self, *, with_unchecked: bool = False) -> list[Share]:
        """Give the share of its own marks that each case of the group has earned."""
        whole = ("passed", "unchecked") if with_unchecked else ("passed",)
        shares: list[Share] = [int(verdict in whole) for verdict in self.verdicts]
        for position, share in self.partial.items():
            shares[position] = share
        return shares + [0] * (len(self.group.cases) - len(shares))

    @cached_property
    def score(self) -> Fraction:
        """The points that it has earned. Ask only once the group has run."""
        if not self.verdicts:
            return Fraction()
        return self.group.points * share_earned(self.group, self.shares())

    @property
    def unchecked(self) -> Fraction:
        """Further points that it may earn in the staff's run."""
        if not self.group.cases:
            return self.group.points
        if "unchecked" not in self.verdicts:
            return Fraction()
        most = share_earned(self.group, self.shares(with_unchecked=True))
        return self.group.points * most - self.score

    def fail(self, failure: Failure, keep_all: bool) -> None:
        position = len(self.verdicts)
        self.verdicts.append(failure.verdict)
        if failure.mismatch.credit:
            self.partial[position] = failure.mismatch.credit
        self.room -= _length(failure.outcome)
        if keep_all or len(self.failures) < KEPT or self.room >= 0:
            self.failures[position] = failure


@dataclass
class FunctionRun:
    """What became of each group of one function."""

    group_runs: list[GroupRun]
    changed: tuple[Case, Outcome] | None = None  # a visible case that changed an argument
    out_of_time: bool = False

    @property
    def score(self) -> Fraction:
        return sum((group_run.score for group_run in self.group_runs), Fraction())

    def failed(self, *, extra: bool = True) -> bool:
        return any(run.lost for run in self.group_runs if extra or not run.group.extra)

    def first_failing_case(self) -> Case | None:
        """Give a case that failed: a required one before extra credit, and a visible one first."""
        failed = [run for run in self.group_runs if run.failures]
        if not failed:
            return None
        run = min(failed, key=lambda run: (run.group.hidden, run.group.extra))
        return run.group.cases[next(iter(run.failures))]


@dataclass
class _Runner:
    """Runs the groups of one function, within the function's total of time."""

    function: Function
    hooks: Hooks
    run: FunctionRun
    seconds_left: float
    first_failure: bool
    keep_all: bool
    limits: Limits | None
    limits_reached: int = 0

    def _has_only_reached_limits(self) -> bool:
        has_passed = any(group_run.passed for group_run in self.run.group_runs)
        return self.limits_reached >= _LIMITS_REACHED and not has_passed

    def _should_stop(self, group: Group, got: Outcome, limits_reached: int) -> bool:
        """Tell whether to leave the rest of a group, after one of its cases has failed."""
        if got.fatal and (self.first_failure or not (group.proportional or group.balanced)):
            return True  # a live worker goes on: stopping it would cost more than its cases do
        if got.end not in LIMIT_VERDICTS or self.function.suites:  # each test stands alone
            return False
        if group.balanced and self._has_only_reached_limits():
            return True
        return (group.proportional or group.balanced) and limits_reached >= _LIMITS_REACHED

    def run_group(self, group_run: GroupRun, session: WorkerSession) -> None:
        group, earlier = group_run.group, self.limits_reached
        deadline = session.used + self.seconds_left
        with closing(session.run(jobs(group.cases), self.limits)) as answers:
            for case, outcomes in zip(group.cases, answers, strict=False):
                got = outcomes[-1]
                if is_beyond_kit(self.function, case, got, self.hooks):
                    group_run.verdicts.append("unchecked")
                elif failure := judge_case(self.function, case, outcomes, self.hooks):
                    group_run.fail(failure, self.keep_all)
                    if got.end in LIMIT_VERDICTS:
                        self.limits_reached += 1
                    if self._should_stop(group, got, self.limits_reached - earlier):
                        break
                else:
                    group_run.verdicts.append("passed")
                if got.changed and not group.hidden and self.run.changed is None:
                    self.run.changed = case, got
                if session.used > deadline:
                    self.run.out_of_time = True
                    break
        self.seconds_left = deadline - session.used


def run_function(
    function: Function,
    visible: WorkerSession,
    hidden: WorkerSession,
    hooks: Hooks,
    *,
    first_failure: bool = False,
    keep_all: bool = False,
    limits: Limits | None = None,
    is_called_off: Callable[[], bool] = lambda: False,
) -> FunctionRun:
    """Run a function's groups, the visible ones first, and record each case's verdict.

    Both sessions must have begun the function, and they may be the same session. `limits` replaces
    the sessions' own, and `is_called_off` is asked after each group.
    """
    run = FunctionRun([GroupRun(group) for group in function.groups])
    runner = _Runner(function, hooks, run, function.budget, first_failure, keep_all, limits)
    for is_hidden, session in ((False, visible), (True, hidden)):
        if is_hidden and hidden is visible:
            session.refresh()  # as if it were another
        for group_run in run.group_runs:
            if group_run.group.hidden != is_hidden or not group_run.group.cases:
                continue
            runner.run_group(group_run, session)
            if run.out_of_time or (first_failure and group_run.lost) or is_called_off():
                return run
    return run

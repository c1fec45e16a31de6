"""One run through a function's groups, and the points that it earns."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction

from grader.execution.outcome import LIMIT_VERDICTS, Outcome
from grader.execution.session import WorkerSession
from grader.execution.staff_hooks import Hooks
from grader.execution.verdicts import Failure, judge_case
from grader.plan import Case, Function, Group, Job
from grader.result import Verdict

KEPT = 3  # failures of a group that are described, besides the smallest


def jobs(cases: Sequence[Case]) -> list[Job]:
    return [case.job for case in cases]


@dataclass
class GroupRun:
    """What became of one group's cases. Those past the end of `verdicts` were not run."""

    group: Group
    verdicts: list[Verdict] = field(default_factory=list)
    failures: dict[int, Failure] = field(default_factory=dict)  # by position; only some are kept
    smallest: int | None = None

    @property
    def passed(self) -> int:
        return self.verdicts.count("passed")

    @property
    def lost(self) -> int:
        return len(self.group.cases) - self.passed - self.verdicts.count("unchecked")

    @property
    def first_failure(self) -> Outcome:
        return next(iter(self.failures.values())).outcome

    def _worth(self, cases: int) -> Fraction:
        total = len(self.group.cases)
        if cases == total:
            return self.group.points
        return self.group.points * cases / total if self.group.proportional else Fraction()

    @property
    def score(self) -> Fraction:
        return self._worth(self.passed) if self.group.cases else Fraction()

    @property
    def unchecked(self) -> Fraction:
        """Further points that it may earn in the staff's run."""
        return self._worth(len(self.group.cases) - self.lost) - self.score

    def fail(self, failure: Failure, keep_all: bool) -> None:
        index, cases = len(self.verdicts), self.group.cases
        self.verdicts.append(failure.verdict)
        old = self.smallest
        if old is None or len(cases[index].request) < len(cases[old].request):
            self.smallest = index
            if not keep_all and len(self.failures) > KEPT:
                self.failures.popitem()
        if keep_all or len(self.failures) < KEPT or self.smallest == index:
            self.failures[index] = failure


@dataclass
class FunctionRun:
    group_runs: list[GroupRun]
    changed: tuple[Case, Outcome] | None = None  # a visible case that changed an argument
    out_of_time: bool = False

    @property
    def score(self) -> Fraction:
        return sum((group_run.score for group_run in self.group_runs), Fraction())

    def failed(self, *, extra: bool = True) -> bool:
        return any(t.lost for t in self.group_runs if extra or not t.group.extra)

    def smallest(self, *, hidden: bool, revealed: bool = False) -> tuple[GroupRun, int] | None:
        """The failing case to start from. Extra credit comes after what is required."""
        found = [
            (group_run, group_run.smallest)
            for group_run in self.group_runs
            if group_run.smallest is not None
            and group_run.group.hidden == hidden
            and (group_run.group.reveal or not revealed)
        ]

        def rank(pair: tuple[GroupRun, int]) -> tuple[bool, int]:
            return pair[0].group.extra, len(pair[0].group.cases[pair[1]].request)

        return min(found, key=rank, default=None)


def run_function(
    function: Function,
    visible: WorkerSession,
    hidden: WorkerSession,
    hooks: Hooks,
    *,
    first_failure: bool = False,
    keep_all: bool = False,
) -> FunctionRun:
    """The sessions have begun the function, and may be one and the same."""
    function_run = FunctionRun([GroupRun(group) for group in function.groups])
    room = function.budget
    for is_hidden, session in ((False, visible), (True, hidden)):
        if is_hidden and hidden is visible:
            session.refresh()  # as if it were another
        for group_run in (
            t for t in function_run.group_runs if t.group.hidden == is_hidden and t.group.cases
        ):
            deadline = session.used + room
            _run_group(
                function, function_run, group_run, session, hooks, deadline, first_failure, keep_all
            )
            room = deadline - session.used
            if function_run.out_of_time or (first_failure and group_run.lost):
                return function_run
    return function_run


def _run_group(
    function: Function,
    function_run: FunctionRun,
    group_run: GroupRun,
    session: WorkerSession,
    hooks: Hooks,
    deadline: float,
    first_failure: bool,
    keep_all: bool,
) -> None:
    group, costly = group_run.group, 0
    # Stopping a live worker would cost more than the rest of its cases do.
    is_settled = first_failure or not group.proportional
    with closing(session.run(jobs(group.cases))) as answers:
        for case, outcomes in zip(group.cases, answers, strict=False):
            got = outcomes[-1]
            if case.check and not hooks.has(case.check) and got.end == "returned":
                group_run.verdicts.append("unchecked")
            elif failure := judge_case(function, case, outcomes, hooks):
                group_run.fail(failure, keep_all)
                costly += got.end in LIMIT_VERDICTS
                if (costly == 2 and group.proportional) or (got.fatal and is_settled):
                    return
            else:
                group_run.verdicts.append("passed")
            if got.changed and not group.hidden and function_run.changed is None:
                function_run.changed = case, got
            if session.used > deadline:
                function_run.out_of_time = True
                return

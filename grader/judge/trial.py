"""One run through a function's groups, and the points that it earns."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction

from grader.judge.faults import Fault, assess
from grader.judge.hooks import Hooks
from grader.judge.outcome import COSTLY, Outcome
from grader.judge.session import Session
from grader.plan import Case, Function, Group, Job
from grader.result import Verdict

KEPT = 3  # failures of a group that are described, besides the smallest


def jobs(cases: Sequence[Case]) -> list[Job]:
    return [case.job for case in cases]


@dataclass
class Tally:
    """What became of one group's cases. Those past the end of `verdicts` were not run."""

    group: Group
    verdicts: list[Verdict] = field(default_factory=list)
    faults: dict[int, Fault] = field(default_factory=dict)  # by position; only some are kept
    smallest: int | None = None

    @property
    def passed(self) -> int:
        return self.verdicts.count("passed")

    @property
    def lost(self) -> int:
        return len(self.group.cases) - self.passed - self.verdicts.count("unchecked")

    @property
    def first_failure(self) -> Outcome:
        return next(iter(self.faults.values())).outcome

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

    def fail(self, fault: Fault, keep_all: bool) -> None:
        index, cases = len(self.verdicts), self.group.cases
        self.verdicts.append(fault.verdict)
        old = self.smallest
        if old is None or len(cases[index].request) < len(cases[old].request):
            self.smallest = index
            if not keep_all and len(self.faults) > KEPT:
                self.faults.popitem()
        if keep_all or len(self.faults) < KEPT or self.smallest == index:
            self.faults[index] = fault


@dataclass
class Trial:
    tallies: list[Tally]
    changed: tuple[Case, Outcome] | None = None  # a visible case that changed an argument
    out_of_time: bool = False

    @property
    def score(self) -> Fraction:
        return sum((tally.score for tally in self.tallies), Fraction())

    def failed(self, *, extra: bool = True) -> bool:
        return any(t.lost for t in self.tallies if extra or not t.group.extra)

    def smallest(self, *, hidden: bool, revealed: bool = False) -> tuple[Tally, int] | None:
        """The failing case to start from. Extra credit comes after what is required."""
        found = [
            (tally, tally.smallest)
            for tally in self.tallies
            if tally.smallest is not None
            and tally.group.hidden == hidden
            and (tally.group.reveal or not revealed)
        ]

        def rank(pair: tuple[Tally, int]) -> tuple[bool, int]:
            return pair[0].group.extra, len(pair[0].group.cases[pair[1]].request)

        return min(found, key=rank, default=None)


def run_trial(
    function: Function,
    visible: Session,
    hidden: Session,
    hooks: Hooks,
    *,
    first_failure: bool = False,
    keep_all: bool = False,
) -> Trial:
    """The sessions have begun the function, and may be one and the same."""
    trial = Trial([Tally(group) for group in function.groups])
    room = function.budget
    for is_hidden, session in ((False, visible), (True, hidden)):
        if is_hidden and hidden is visible:
            session.refresh()  # as if it were another
        for tally in (t for t in trial.tallies if t.group.hidden == is_hidden and t.group.cases):
            deadline = session.used + room
            _run_group(function, trial, tally, session, hooks, deadline, first_failure, keep_all)
            room = deadline - session.used
            if trial.out_of_time or (first_failure and tally.lost):
                return trial
    return trial


def _run_group(
    function: Function,
    trial: Trial,
    tally: Tally,
    session: Session,
    hooks: Hooks,
    deadline: float,
    first_failure: bool,
    keep_all: bool,
) -> None:
    group, costly = tally.group, 0
    # Stopping a live worker would cost more than the rest of its cases do.
    is_settled = first_failure or not group.proportional
    with closing(session.run(jobs(group.cases))) as answers:
        for case, outcomes in zip(group.cases, answers, strict=False):
            got = outcomes[-1]
            if case.check and not hooks.has(case.check) and got.end == "returned":
                tally.verdicts.append("unchecked")
            elif fault := assess(function, case, outcomes, hooks):
                tally.fail(fault, keep_all)
                costly += got.end in COSTLY
                if (costly == 2 and group.proportional) or (got.fatal and is_settled):
                    return
            else:
                tally.verdicts.append("passed")
            if got.changed and not group.hidden and trial.changed is None:
                trial.changed = case, got
            if session.used > deadline:
                trial.out_of_time = True
                return

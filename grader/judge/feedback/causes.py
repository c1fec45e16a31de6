"""Sorting a function's failing cases by their likely cause, and working out what each cause costs.

Failures are sorted first by symptom, such as an IndexError on one line. Wrong answers are then
sorted by what the bank says of each input, and by traits of the input that always go with failure.
"""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import NamedTuple

from grader.execution.staff_hooks import Hooks
from grader.execution.verdicts import Failure
from grader.judge.case_runner import FunctionRun, GroupRun
from grader.judge.credit import case_weights
from grader.judge.feedback.failed_tests import failed_test
from grader.judge.feedback.messages import NEAR_MISSES, explanation, near_miss
from grader.judge.feedback.symptoms import symptom_of, without_data
from grader.judge.feedback.traits import BY_CHANCE, telling_traits, traits_of
from grader.judge.inputs.shrink import size
from grader.model.plan import Case, Function, Group
from grader.values.codec import decode
from grader.values.request import Scenario, parse_request

# These say only that the answer is wrong, so one such symptom can have several causes.
WRONG_ANSWERS = frozenset(
    ("wrong_value", "wrong_output", "wrong_file", "wrong_change", "wrong_exit", "missing_exception")
)
_FEW_ANSWERS = 6  # up to so many distinct answers are labels, such as grades, and not amounts
_FEW_NUMBERS = 3  # the same for numbers: -1, 0 and 1 are labels, but 0 to 4 are counts
_ENOUGH = 3  # cases, before their ending alike says anything

_size = lru_cache(maxsize=4096)(size)


class FailedCase(NamedTuple):
    """One of the bank's cases, and how it failed."""

    group_run: GroupRun
    position: int
    failure: Failure

    @property
    def group(self) -> Group:
        return self.group_run.group

    @property
    def case(self) -> Case:
        return self.group_run.group.cases[self.position]


@dataclass
class FailureCause:
    """Failing cases that seem to have one cause."""

    failed: list[FailedCase]
    dividing: frozenset[str] = frozenset()  # the traits that tell it from other causes
    is_constant: bool = False  # the function does the same whatever it is given
    costs: dict[str, Fraction] = field(default_factory=dict)  # by group

    @property
    def cost(self) -> Fraction:
        return sum(self.costs.values(), Fraction())

    @property
    def is_extra(self) -> bool:
        return all(failed.group.extra for failed in self.failed)

    @property
    def is_hidden(self) -> bool:
        return all(failed.group.hidden for failed in self.failed)

    @property
    def is_crash(self) -> bool:
        return self.failed[0].failure.verdict == "exception"

    @cached_property
    def starts(self) -> list[FailedCase]:
        """The cases that an example may come from, the best first.

        They are required before extra credit, and as open to the student as can be. An input at
        the edge comes last, since a student could take it for a mere special case.
        """

        def openness(failed: FailedCase) -> tuple[bool, bool, bool]:
            group = failed.group
            return group.extra, group.hidden, group.hidden and not group.reveal

        best = min(map(openness, self.failed))
        found = [failed for failed in self.failed if openness(failed) == best]
        if self.is_constant:
            return found

        def rank(failed: FailedCase) -> tuple[object, ...]:
            edge = traits_of(failed.case.request).edge
            return edge == "empty", edge == "single", _size(failed.case.request)

        return sorted(found, key=rank)


def _expect_labels(cases: list[Case]) -> bool:
    """Tell whether the answers are a few labels, each of which may have its own mistake."""
    answers = {case.expected[-1].value for case in cases}
    if len(answers) > min(_FEW_ANSWERS, len(cases) // 2):
        return False
    if len(answers) <= _FEW_NUMBERS:
        return True
    return not all(type(decode(answer)) in (int, float) for answer in answers if answer)


def _names_in_step(case: Case, step: int) -> tuple[str, ...]:
    """List the methods and attributes that the failing step of a scenario uses."""
    request = parse_request(case.request)
    if not isinstance(request, Scenario):
        return ()
    nodes = ast.walk(ast.parse(request.steps[step]))
    return tuple(node.attr for node in nodes if isinstance(node, ast.Attribute))


def _first_wrong_line(expected: str, actual: str) -> str:
    pairs = zip_longest(expected.splitlines(), actual.splitlines(), fillvalue="")
    return next((ours for ours, theirs in pairs if ours != theirs), "")


def _by_trait(failed: list[FailedCase], comparable: list[Case]) -> list[FailureCause]:
    """Set apart the failures that each telling trait of the input accounts for."""
    by_group: defaultdict[str, set[str]] = defaultdict(set)
    for one in failed:
        by_group[one.group.name].add(one.case.request)
    dividing = telling_traits(list(by_group.values()), {case.request for case in comparable})
    parts: defaultdict[str, list[FailedCase]] = defaultdict(list)
    for one in failed:
        own = traits_of(one.case.request).others
        parts[next((trait for trait in dividing if trait in own), "")].append(one)
    return [FailureCause(part, frozenset(dividing)) for part in parts.values()]


class CauseSorter:
    """Sorts the failures of one function, and tells whether a new failure has a given cause."""

    def __init__(self, function: Function, run: FunctionRun, hooks: Hooks) -> None:
        self._function = function
        self._run = run
        self._hooks = hooks
        self._reasons: dict[str, str] = {}
        self._tried = [
            case
            for group_run in run.group_runs
            for case in group_run.group.cases[: len(group_run.verdicts)]
        ]
        self._has_labels = _expect_labels(self._tried)

    def _symptom(self, case: Case, failure: Failure) -> Hashable:
        """Give a value that is equal for this student's failures that look alike."""
        got, verdict = failure.outcome, failure.verdict
        is_unwanted = verdict in ("exception", "wrong_exception") and not failure.mismatch.subject
        if got.error and is_unwanted and not (self._function.suites and failed_test(case, got)):
            file_and_line = got.frames[-1][:2] if got.frames else None
            return got.error.kind, got.error.name, file_and_line
        words = symptom_of(self._function, case, failure).words
        if verdict not in WRONG_ANSWERS:
            return words
        if len(case.expected) > 1:
            return words, _names_in_step(case, failure.step)
        return words, case.expected[0].value if self._has_labels else ""

    def _reason(self, case: Case) -> str:
        """Give the wording of what the bank's `explain` hook says of an input."""
        if case.request not in self._reasons:
            said = explanation(self._function, case, self._hooks)
            self._reasons[case.request] = without_data(said.reason) if said else ""
        return self._reasons[case.request]

    def _manner(self, case: Case, failure: Failure) -> str:
        """Say what is known of a wrong answer beyond its symptom, without its data."""
        found = failure.mismatch
        if found.subject == "check":
            return without_data(found.detail)
        if reason := self._reason(case):
            return reason
        if found.subject in ("pattern", "plot") or type(found.expected) in (type(None), bool):
            return ""
        if near := near_miss(found.expected, found.actual, case.compare):
            return near
        if found.verdict == "wrong_output":
            return without_data(_first_wrong_line(found.expected, found.actual))
        return ""

    def includes(self, cause: FailureCause, start: FailedCase, case: Case, got: Failure) -> bool:
        """Tell whether a simpler case fails for the same cause as the case that it came from."""
        if self._symptom(case, got) != self._symptom(start.case, start.failure):
            return False
        if cause.is_constant:
            return True
        traits = traits_of(case.request)
        if traits.edge and traits.edge != traits_of(start.case.request).edge:
            return False
        if got.verdict not in WRONG_ANSWERS:
            return True
        if cause.dividing & traits.others != cause.dividing & traits_of(start.case.request).others:
            return False
        return self._manner(case, got) == self._manner(start.case, start.failure)

    def _is_constant(self, failed: list[FailedCase]) -> bool:
        """Tell whether every case, right or wrong, ended in one and the same way."""
        if len(self._tried) < _ENOUGH or any(len(one.case.expected) > 1 for one in failed):
            return False
        first = failed[0].failure.outcome
        if first.fatal:
            return False
        for got in (one.failure.outcome for one in failed):
            if (got.value, got.end, got.error) != (first.value, first.end, first.error):
                return False
            if got.printed or got.changed or got.files or got.drawn or got.frames != first.frames:
                return False
        return all(
            first.end == "returned" and not case.check and case.expected[-1].value == first.value
            for group_run in self._run.group_runs
            for case, verdict in zip(group_run.group.cases, group_run.verdicts, strict=False)
            if verdict in ("passed", "unchecked")
        )

    def _comparable(self, failed: list[FailedCase]) -> list[Case]:
        """List the cases that could have failed with the symptom that these have."""
        wanted = failed[0].case.expected[-1]
        return [
            case
            for case in self._tried
            if case.expected[-1].raises == wanted.raises
            and (not self._has_labels or case.expected[-1].value == wanted.value)
        ]

    def _always_fails(self, manner: str, failed: list[FailedCase], other_failures: int) -> bool:
        """Tell whether every case with this reason fails, in these groups, and not by chance."""
        if not manner or self._reason(failed[0].case) != manner:
            return False
        others = max(1, len(self._comparable(failed)) - len(failed))
        if (other_failures / others) ** len(failed) > BY_CHANCE:
            return False
        runs = {one.group.name: one.group_run for one in failed}.values()
        return not any(
            self._reason(case) == manner
            for run in runs
            for case, verdict in zip(run.group.cases, run.verdicts, strict=False)
            if verdict == "passed"
        )

    def _by_manner(self, failed: list[FailedCase]) -> dict[str, list[FailedCase]]:
        """Sort wrong answers by manner, where there is evidence that the manner matters.

        It does if it always goes with failure, or shows in a group where no commoner manner does.
        Otherwise its failures join the commonest manner of their group.
        """
        alike: defaultdict[str, list[FailedCase]] = defaultdict(list)
        for one in failed:
            alike[self._manner(one.case, one.failure)].append(one)
        in_groups = {manner: Counter(one.group.name for one in alike[manner]) for manner in alike}
        found: dict[str, list[FailedCase]] = {}
        for manner in sorted(alike, key=lambda manner: -len(alike[manner])):
            own = in_groups[manner]
            is_placed = all(any(name in in_groups[other] for other in found) for name in own)
            others = len(failed) - len(alike[manner])
            is_apart = not is_placed or manner in NEAR_MISSES
            if is_apart or self._always_fails(manner, alike[manner], others):
                found[manner] = list(alike[manner])
                continue
            for one in alike[manner]:
                found[max(found, key=lambda other: in_groups[other][one.group.name])].append(one)
        return found

    def _divide(self, failed: list[FailedCase]) -> Iterator[FailureCause]:
        """Divide the failures that have one symptom."""
        if failed[0].failure.verdict not in WRONG_ANSWERS or len(failed) == len(self._tried):
            yield FailureCause(failed)
            return
        rest = [one for one in failed if traits_of(one.case.request).edge != "empty"]
        if empty := [one for one in failed if traits_of(one.case.request).edge == "empty"]:
            yield FailureCause(empty)
        for manner, alike in self._by_manner(rest).items():
            if manner:
                yield FailureCause(alike)
            else:
                yield from _by_trait(alike, self._comparable(alike))

    def causes(self) -> list[FailureCause]:
        """Sort the failures. The costliest cause is first, and those of extra credit are last."""
        failed = [
            FailedCase(group_run, position, failure)
            for group_run in self._run.group_runs
            for position, failure in group_run.failures.items()
        ]
        if not failed:
            return []
        if self._is_constant(failed):
            causes = [FailureCause(failed, is_constant=True)]
        else:
            alike: defaultdict[Hashable, list[FailedCase]] = defaultdict(list)
            for one in failed:
                alike[self._symptom(one.case, one.failure)].append(one)
            causes = [cause for some in alike.values() for cause in self._divide(some)]
        for group_run in self._run.group_runs:
            _charge(group_run, causes)
        causes = [cause for cause in causes if cause.failed]
        return sorted(causes, key=lambda cause: (cause.is_extra, -cause.cost))


def _charge(group_run: GroupRun, causes: Iterable[FailureCause]) -> None:
    """Share a group's lost points among the causes, by the weight of the cases that each fails.

    A hidden group that reveals nothing goes whole to its main cause, so that the shares cannot
    tell a student about its cases.
    """
    group = group_run.group
    parts = [(c, [f.position for f in c.failed if f.group_run is group_run]) for c in causes]
    parts = [(cause, positions) for cause, positions in parts if positions]
    if len(parts) > 1 and group.hidden and not group.reveal:
        main = max(parts, key=lambda part: len(part[1]))
        for cause, _ in parts:
            if cause is not main[0]:
                cause.failed = [one for one in cause.failed if one.group_run is not group_run]
        parts = [main]
    lost = group.points - group_run.score - group_run.unchecked
    if len(parts) == 1:
        parts[0][0].costs[group.name] = lost
    elif parts:
        weights = case_weights(group)
        sums = [sum(weights[position] for position in positions) for _, positions in parts]
        for (cause, _), weight in zip(parts, sums, strict=True):
            cause.costs[group.name] = lost * weight / sum(sums)

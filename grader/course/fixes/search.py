"""The search for the smallest draft of one function that passes.

Drafts that change one line come first, then two, then three. A draft that passes more cases than
the student's own code becomes the start of further changes, which is how two separate mistakes get
mended. A swap, or the removal of a block, counts as one line. Every limit is a count, so the
outcome is the same on any machine.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, zip_longest
from typing import NamedTuple

from grader.course.fixes import size
from grader.course.fixes.definitions import functions_in
from grader.course.fixes.listing import RowListing
from grader.course.fixes.nearest import likeness
from grader.course.fixes.proposals import Proposals, SolutionIndex
from grader.course.fixes.rows import CodeRow, Draft, respelled, tokens_of
from grader.course.fixes.screen import DraftScreen, DraftTrial, ScreenCase, counting_sources
from grader.course.fixes.size import MAX_LINES
from grader.execution.verdicts import Failure

_BATCH = 80  # drafts that go to the worker at once
_MEASURED = 40  # cases that the student's own code is run on
_PATIENCE = 15  # times a case's usual steps that the student's own code may take
_SAMPLE = 12  # cases by which drafts are ranked
_PROBES = 2  # cases that every draft is run on
_PAIRS = 80  # steps forward that are paired with each other, and pairs that are tried
_REGRADES = 6
_OWN = 0.5  # the likeness to the student's row from which a changed row is still theirs
_SLIP = 1  # words changed, as when one is put for another
_BULKY = 6  # words changed in one line, past which a lighter change of two lines is preferred
_WORK_OF_A_PROPOSAL = 0.25
_WORK_OF_A_REVIEW = 30
# How near to right a failure is, where a pass is 10. Any other is 0.
_NEARNESS = {
    "wrong_value": 3,
    "wrong_output": 3,
    "wrong_change": 3,
    "wrong_exception": 3,
    "changed_argument": 6,
    "not_new": 6,
    "wrong_type": 2,
    "missing_exception": 2,
    "no_return": 1,
    "printed_instead": 1,
}
_PASS = 10


class SearchTask(NamedTuple):
    """The code to search in, and what may be done with it."""

    listing: RowListing
    editable: frozenset[str]  # the functions that may change
    constants: frozenset[int]  # the rows outside them that may change
    outer: tuple[str, ...]  # the names that the file defines or imports
    stand_ins: tuple[str, ...]  # code to run after each draft: the reference's, for wrong helpers
    cases: Sequence[ScreenCase]
    solutions: SolutionIndex
    may_print: bool  # whether output counts; if not, a new `print` only hides a statement
    may_pass_rules: Callable[[Draft], bool]  # a quick look, which can only say no
    passes_regrade: Callable[[Draft], bool]


class _Attempt(NamedTuple):
    """A draft, and how near to right it is on each of some cases."""

    draft: Draft
    nearness: dict[int, int]

    @property
    def failing(self) -> list[int]:
        return [case for case, nearness in self.nearness.items() if nearness < _PASS]


def _nearness(failure: Failure | None) -> int:
    return _NEARNESS.get(failure.verdict, 0) if failure else _PASS


def _prints(draft: Draft) -> int:
    return sum("print" in tokens_of(row.text) for row in draft)


def _varied(groups: Iterable[list[int]]) -> list[int]:
    """Take one case from each group in turn."""
    return [case for turn in zip_longest(*groups) for case in turn if case is not None]


class FixSearch:
    """One search, which ends when the screen has done `most_work`."""

    def __init__(self, task: SearchTask, screen: DraftScreen, most_work: float) -> None:
        self._task, self._screen, self._most_work = task, screen, most_work
        self._original = task.listing.rows
        self._dead_rows = size.dead_rows(self._original) or 0
        self._prints = _prints(self._original)
        self._seen = {tuple(row[:2] for row in self._original)}
        self._waiting: dict[int, list[Draft]] = {lines: [] for lines in range(MAX_LINES + 1)}
        self._promising: list[_Attempt] = []
        self._expanded: Counter[tuple[int, ...]] = Counter()  # by how they did on the sample
        self._built_on: list[_Attempt] = []
        self._sample: list[int] = []
        self._telling: list[int] = []  # cases that have caught a draft which passed the sample
        self._put_off: list[Draft] | None = []  # bulky drafts, while lighter ones are sought
        self._sizes: dict[Draft, tuple[int, int]] = {}
        self._slowness = 1
        self._regrades = _REGRADES

    @property
    def _is_spent(self) -> bool:
        return self._screen.work > self._most_work or not self._regrades

    def run(self) -> Draft | None:
        """Give the smallest draft found that passes its regrade."""
        start = self._measure()
        for found in self._stages(start):
            if found:
                return found
            if self._is_spent:
                break
        bulky, self._put_off = self._put_off or [], None
        return self._smallest_confirmed(bulky)

    def _stages(self, start: _Attempt) -> Iterator[Draft | None]:
        own = self._proposals(start.draft)
        likeliest = chain(
            own.swaps(), own.row_repairs(), own.from_nearest(1), own.parts_from_nearest()
        )
        yield self._try(start, own.plain_repairs(), 1)
        yield self._try(start, likeliest, 1)
        yield self._try(start, own.repairs_in_constants(self._task.constants), 1)
        yield self._try(start, own.reshapings(), 1)
        yield self._try(start, own.from_snippets(1, 600), 1)
        yield self._try(start, own.row_repairs(rare=True), 1)
        yield self._try(start, self._waiting.pop(2), 2)
        yield self._try(start, islice(own.from_nearest(2), 2000), 2)
        yield self._try(start, islice(own.twin_repairs(), 400), 2)
        bulky, self._put_off = self._put_off or [], None
        yield self._smallest_confirmed(bulky)
        yield self._try(start, islice(self._pairs(), _PAIRS), MAX_LINES)
        for lines in range(2, MAX_LINES + 1):
            if lines > 2:
                yield self._try(start, islice(own.from_nearest(lines), 2000), lines)
                yield self._try(start, self._waiting.pop(lines), lines)
                for base in self._built_on:  # until now, there was no room for two more lines
                    twins = self._proposals(self._tidied(base.draft)).twin_repairs()
                    yield self._try(base, islice(twins, 300), lines)
            yield self._try(start, own.from_snippets(lines, 1000 // lines), lines)
            for _ in range(4 if lines < MAX_LINES else 12):
                yield from self._build_on_best(lines)

    def _pairs(self) -> Iterator[Draft]:
        """Join two changes where each passes the cases that the other fails, smallest first."""
        steps = [one for one in self._promising if self._size(one.draft)[0] < MAX_LINES]
        steps = sorted(steps, key=lambda one: (len(one.failing), self._size(one.draft)))[:_PAIRS]
        failing = {one.draft: set(one.failing) for one in steps}
        joined = (
            size.merged(one, other, self._task.listing)
            for one, other in combinations(failing, 2)
            if failing[one].isdisjoint(failing[other])
        )
        yield from sorted(filter(None, joined), key=self._size)

    def _build_on_best(self, lines: int) -> Iterator[Draft | None]:
        def rank(attempt: _Attempt) -> tuple[float, int]:
            nearness = tuple(attempt.nearness[case] for case in self._sample)
            changed, words = self._size(attempt.draft)
            return _PASS * (self._expanded[nearness] + changed) - sum(nearness), words

        with_room = [one for one in self._promising if self._size(one.draft)[0] < lines]
        best = min(with_room, key=rank, default=None)
        if best is None:
            return
        self._promising.remove(best)
        self._built_on.append(best)
        self._expanded[tuple(best.nearness[case] for case in self._sample)] += 1
        more = self._proposals(self._tidied(best.draft))
        yield self._try(
            best, chain(more.from_nearest(1), more.row_repairs(), more.reshapings()), lines
        )
        yield self._try(best, chain(more.parts_from_nearest(), more.from_snippets(1, 120)), lines)
        if self._size(best.draft)[0] + 2 <= lines:
            yield self._try(best, chain(more.from_nearest(2), more.from_snippets(2, 150)), lines)
            yield self._try(best, islice(more.twin_repairs(), 300), lines)

    def _proposals(self, draft: Draft) -> Proposals:
        task = self._task
        return Proposals(draft, task.editable, task.outer, task.solutions)

    @staticmethod
    def _tidied(draft: Draft) -> Draft:
        return tuple(row.with_text(respelled(row.text)) if row.is_changed else row for row in draft)

    def _trial(self, draft: Draft, cases: Sequence[int], slowness: int) -> DraftTrial:
        chosen = [self._task.cases[case] for case in cases]
        sources = [*counting_sources(draft), *self._task.stand_ins]
        steps = slowness * sum(one.steps for one in chosen)
        return DraftTrial(sources, [one.case for one in chosen], steps)

    def _measure(self) -> _Attempt:
        """Run the student's own code, to choose the sample and to learn how slow it is."""
        cases = self._task.cases[:_MEASURED]
        trials = [self._trial(self._original, [case], _PATIENCE) for case in range(len(cases))]
        results = self._screen.run(trials, self._most_work)
        failing: dict[object, list[int]] = {}
        passing: dict[object, list[int]] = {}
        nearness = {}
        for case, (trial, result) in enumerate(zip(trials, results, strict=False)):
            failure, answer = result.failures[0], cases[case].case.expected[-1].value[:4]
            nearness[case] = _nearness(failure)
            if failure:
                failing.setdefault((failure.verdict, answer), []).append(case)
            else:
                passing.setdefault(answer, []).append(case)
            if result.steps < trial.steps:
                self._slowness = max(self._slowness, 2 * result.steps // cases[case].steps + 1)
        wrong, right = _varied(failing.values()), _varied(passing.values())
        wrong = wrong[: max(_SAMPLE * 2 // 3, _SAMPLE - len(right))]
        self._sample = [*wrong, *right][:_SAMPLE]
        return _Attempt(self._original, {case: nearness[case] for case in self._sample})

    def _run(self, drafts: Sequence[Draft], cases: Sequence[int]) -> list[_Attempt]:
        trials = [self._trial(draft, cases, self._slowness) for draft in drafts]
        results = self._screen.run(trials, self._most_work) if trials else []
        return [
            _Attempt(draft, dict(zip(cases, map(_nearness, result.failures), strict=True)))
            for draft, result in zip(drafts, results, strict=False)
        ]

    def _worth_running(
        self, drafts: Iterable[Draft], lines: int, *, keeps_larger: bool
    ) -> Iterator[Draft]:
        """Give the new and well-formed drafts within `lines`. Larger ones may wait their turn."""
        for draft in drafts:
            self._screen.work += _WORK_OF_A_PROPOSAL
            changed = size.lines_changed(draft, self._task.listing)
            if changed > lines:
                if keeps_larger and changed <= MAX_LINES:
                    self._waiting[changed].append(draft)
                continue
            if not self._task.may_print and _prints(draft) > self._prints:
                continue
            key = tuple(row[:2] for row in draft)
            if key not in self._seen:
                self._seen.add(key)
                dead = size.dead_rows(draft)
                if dead is not None and dead <= self._dead_rows:
                    yield draft

    def _try(self, base: _Attempt, drafts: Iterable[Draft], lines: int) -> Draft | None:
        """Screen some changes to `base`, and give the smallest that passes its regrade."""
        queue = self._worth_running(drafts, lines, keeps_larger=base.draft is self._original)
        failing = base.failing or self._sample
        probes = list(dict.fromkeys(failing[:: max(1, len(failing) // _PROBES)]))[:_PROBES]
        passing: list[Draft] = []
        while not self._is_spent and (batch := list(islice(queue, _BATCH))):
            passing += self._sift(base, self._probed(base, batch, probes))
            # A later draft of one line may change fewer words. After that, the first will do.
            if lines > 1 or any(self._size(draft)[1] <= _SLIP for draft in passing):
                if found := self._smallest_confirmed(passing):
                    return found
                passing.clear()
        return self._smallest_confirmed(passing)

    def _probed(self, base: _Attempt, drafts: list[Draft], probes: list[int]) -> list[Draft]:
        """Keep the drafts that do better than `base` on a probe, a case that it fails.

        One with no room for a further change must pass every probe, and is dropped at its first.
        """
        full: list[Draft] = []
        with_room: list[Draft] = []
        for draft in drafts:
            is_full = size.lines_changed(draft, self._task.listing) == MAX_LINES
            (full if is_full else with_room).append(draft)
        for case in (*reversed(probes), *self._sample[-2:]):
            full = [one.draft for one in self._run(full, [case]) if not one.failing]
        return full + [
            one.draft
            for one in self._run(with_room, probes)
            if not one.failing or any(one.nearness[case] > base.nearness[case] for case in probes)
        ]

    def _smallest_confirmed(self, drafts: list[Draft]) -> Draft | None:
        def rank(draft: Draft) -> tuple[int, int, int]:
            return *self._size(draft), -self._proposals(draft).usualness()

        for draft in sorted(map(self._tidied, drafts), key=rank):
            if self._put_off is not None and self._size(draft)[1] > _BULKY:
                self._put_off.append(draft)
            elif found := self._confirmed(draft):
                return found
        return None

    def _size(self, draft: Draft) -> tuple[int, int]:
        listing = self._task.listing
        if draft not in self._sizes:
            lines, words = size.lines_changed(draft, listing), size.words_changed(draft, listing)
            self._sizes[draft] = lines, words
        return self._sizes[draft]

    def _sift(self, base: _Attempt, drafts: list[Draft]) -> list[Draft]:
        """Give the drafts that pass the sample, and note the others that are a step forward."""
        before = sum(base.nearness[case] for case in self._sample)
        passing = []
        for attempt in self._run(drafts, self._sample):
            if not attempt.failing:
                passing.append(attempt.draft)
            elif sum(attempt.nearness.values()) > before:
                self._promising.append(attempt)
        return passing

    def _passes_every_case(self, draft: Draft) -> bool:
        others = [case for case in range(len(self._task.cases)) if case not in self._sample]
        nearness = dict.fromkeys(self._sample, _PASS)
        for cases in (self._telling, others[:20], others[20:]):
            attempts = self._run([draft], cases)
            if not attempts:
                return False
            if failing := attempts[0].failing:
                self._telling = list(dict.fromkeys([failing[0], *self._telling]))[:6]
                self._promising.append(_Attempt(draft, nearness | attempts[0].nearness))
                return False
        return True

    def _passes_sample(self, draft: Draft) -> bool:
        return any(not attempt.failing for attempt in self._run([draft], self._sample))

    def _is_own_row(self, row: CodeRow) -> bool:
        return row.origin >= 0 and likeness(row.text, self._original[row.origin].text) >= _OWN

    def _is_rewrite(self, draft: Draft) -> bool:
        if all(self._is_own_row(row) for row in draft):
            return False
        before = {function.name: function for function in functions_in(self._original)}
        for function in functions_in(draft):
            old = before.get(function.name)
            if old is None:
                return True
            own = self._original[old.start + 1 : old.end]
            if not size.keeps_enough(own, draft[function.start + 1 : function.end]):
                return True
            for bare in size.without_own_work(draft, function):
                if self._passes_sample(bare) and self._fails_nothing(bare):
                    return True
        return False

    def _works_around(self, draft: Draft) -> bool:
        """Say whether a changed function still has a branch that is switched off.

        The mistake is then there, and the change does that branch's work in some right line.
        A change of one word is too small for that.
        """
        if self._size(draft)[1] <= _SLIP:
            return False
        before = {
            one.name: self._original[one.start : one.end] for one in functions_in(self._original)
        }
        for function in functions_in(draft):
            old, new = before[function.name], draft[function.start : function.end]
            if new != old and size.switched_off(new) >= max(1, size.switched_off(old)):
                return True
        return False

    def _fails_nothing(self, draft: Draft) -> bool:
        attempts = self._run([draft], range(min(len(self._task.cases), 2 * _MEASURED)))
        return any(not attempt.failing for attempt in attempts)

    def _confirmed(self, draft: Draft) -> Draft | None:
        if self._screen.work > 1.1 * self._most_work or not self._regrades:
            return None
        self._screen.work += _WORK_OF_A_REVIEW
        if not (self._task.may_pass_rules(draft) and self._passes_every_case(draft)):
            return None
        if self._is_rewrite(draft) or self._works_around(draft):
            return None
        listing = self._task.listing
        for smaller in chain(size.without_one_change(draft, listing), size.plainer(draft, listing)):
            if self._passes_sample(smaller) and (found := self._confirmed(smaller)):
                return found
        self._regrades -= 1
        return draft if self._task.passes_regrade(draft) else None

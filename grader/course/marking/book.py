"""The marks as they stand now, and what they come to for each student under today's rubric."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from grader.course.marking.lines import Position, follow, follow_cell
from grader.course.marking.store import (
    Kind,
    MarkStore,
    Saved,
    SavedAdjustment,
    SavedComment,
    SavedItem,
    SavedMark,
    SavedRecheck,
    Slot,
)
from grader.course.marking.work import digests_of, work_of
from grader.model.result import FunctionResult, Result
from grader.model.rubric import (
    Criterion,
    CriterionMark,
    FunctionAdjustment,
    Marking,
    RubricItem,
    Score,
    StaffComment,
    total,
)
from grader.values.english import clip

RESUBMITTED = "The work has changed since it was marked by hand. The marks are kept: look again."
_QUOTE = 400  # characters of a line or a cell that a comment has lost

Value = TypeVar("Value", bound=Saved)


def with_added(function: FunctionResult, points: Score) -> Score:
    """A function's automatic mark with some points on top, kept within its range."""
    return min(max(total([function.score, points]), 0), max(function.max_score, function.score))


def _change(function: FunctionResult, saved: SavedAdjustment) -> Score:
    score = saved.score if saved.added is None else with_added(function, saved.added)
    return total([score, -function.score])


class MarkBook:
    """The current value of every slot in a folder's store, read against a rubric.

    With `until`, it is the book as it was after that action.
    """

    def __init__(self, out: Path, rubric: Sequence[Criterion], until: int = sys.maxsize) -> None:
        self._until = until
        self.store = MarkStore(out)
        self.rubric = {criterion.name: criterion for criterion in rubric}
        self.version = 0  # the id of the last action that has been read
        self.last_changed: dict[Slot, int] = {}  # the action that gave each slot its value
        self._values: dict[tuple[Kind, str], dict[str, Saved]] = {}  # by kind and owner, then key
        self.catch_up()

    def catch_up(self) -> set[str]:
        """Read what has been saved since the last call, and say which students it affects."""
        students: set[str] = set()
        for action_id, slot, value in self.store.changes_after(self.version):
            if action_id > self._until:
                break
            self.version = self.last_changed[slot] = action_id
            values = self._values.setdefault((slot.kind, slot.owner), {})
            if value is None:
                values.pop(slot.key, None)
            else:
                values[slot.key] = value
            if slot.kind == "item":
                students.update(self.holders(slot.owner, slot.key))
            else:
                students.add(slot.owner)
        return students

    def value(self, slot: Slot) -> Saved | None:
        return self._values.get((slot.kind, slot.owner), {}).get(slot.key)

    def value_at(self, slot: Slot, version: int) -> Saved | None:
        """What a slot held for someone who last saw the book at that version."""
        if self.last_changed.get(slot, 0) <= version:
            return self.value(slot)
        return self.store.value_before(slot, version + 1)

    def saved(self, kind: Kind, owner: str, record: type[Value]) -> dict[str, Value]:
        """One owner's values of one kind, by key."""
        values = self._values.get((kind, owner), {})
        return {key: value for key, value in values.items() if isinstance(value, record)}

    def everyone(self, kind: Kind, record: type[Value]) -> Iterator[tuple[Slot, Value]]:
        """Every value of one kind in the class."""
        for own_kind, owner in self._values:
            if own_kind == kind:
                for key, value in self.saved(kind, owner, record).items():
                    yield Slot(kind, owner, key), value

    def holders(self, criterion: str, item_id: str) -> dict[str, SavedMark]:
        """The students who have been given an item."""
        return {
            slot.owner: mark
            for slot, mark in self.everyone("criterion", SavedMark)
            if slot.key == criterion and item_id in mark.items
        }

    def items(self, criterion: Criterion) -> dict[str, RubricItem]:
        """A criterion's items by id: the bank's, then those that markers added.

        An item's id is the name that it first had. Where both a marker and the bank have changed
        an item, the later change holds.
        """
        in_bank = {item.name: item for item in criterion.items}
        items = dict(in_bank)
        for item_id, saved in self.saved("item", criterion.name, SavedItem).items():
            bank_points = in_bank[item_id].points if item_id in in_bank else None
            if saved.bank_points == bank_points:
                items[item_id] = RubricItem(saved.name, saved.points)
        return items

    def apply(self, result: Result) -> Result:
        """The result with the marks given by hand, in place of any that it had."""
        student, functions = result.student, result.functions
        marks = self.saved("criterion", student, SavedMark)
        criteria = tuple(self.criterion_mark(student, each) for each in self.rubric.values())
        adjustments = tuple(
            FunctionAdjustment(name, _change(functions[name], saved), saved.reason)
            for name, saved in self.saved("function", student, SavedAdjustment).items()
            if self.allows(result, name, saved)
        )
        marking = Marking(
            criteria=criteria,
            comments=tuple(self.comments(result).values()),
            adjustments=adjustments,
            doubts=tuple(self._doubts(result)) if result.status != "grader_error" else (),
            is_waived=bool(criteria) and result.status == "no_submission" and not marks,
        )
        return replace(result, marking=marking)

    @staticmethod
    def ceiling(result: Result, name: str) -> Score:
        """The most that a function can be given, which includes its extra credit."""
        function = result.functions[name]
        extra = [group.max_score for group in function.groups if group.extra]
        return total([function.max_score, *extra])

    def allows(self, result: Result, name: str, saved: SavedAdjustment) -> bool:
        """Whether the bank still has an adjusted function, and it is worth that much."""
        if name not in result.functions:
            return False
        return saved.added is not None or saved.score <= self.ceiling(result, name)

    def criterion_mark(self, student: str, criterion: Criterion) -> CriterionMark:
        note = self.saved("criterion comment", student, SavedComment).get(criterion.name)
        blank = CriterionMark(criterion.name, criterion.points, comment=note.text if note else "")
        mark = self.saved("criterion", student, SavedMark).get(criterion.name)
        if mark is None or self._misfit(criterion, mark):
            return blank
        if mark.score is not None:
            return replace(blank, score=mark.score)
        given = tuple(item for key, item in self.items(criterion).items() if key in mark.items)
        score = total([criterion.start, *(item.points for item in given)])
        return replace(blank, score=min(max(score, 0), criterion.points), items=given)

    def _misfit(self, criterion: Criterion, mark: SavedMark) -> str:
        """Why a mark cannot count under the rubric as it now is, if it cannot."""
        if mark.score is not None and mark.score > criterion.points:
            return f"it was given {mark.score:g}, and is now out of {criterion.points:g}"
        items, points = self.items(criterion), criterion.points
        out_of = mark.out_of or criterion.first_points or points
        if mark.score is not None and out_of != points:
            return f"it was given {mark.score:g} of {out_of:g}, and is now out of {points:g}"
        reachable = total(max(item.points, 0) for item in items.values())
        if mark.from_zero and out_of < points > reachable:
            return f"it was out of {out_of:g}, and its items do not reach the present {points:g}"
        if mark.from_zero not in (None, criterion.start == 0):
            return f"the bank's items have changed, so that it now starts at {criterion.start:g}"
        gone = [item_id for item_id in mark.items if item_id not in items]
        return f'its item "{gone[0]}" is no longer in the rubric' if gone else ""

    def comments(self, result: Result) -> dict[str, StaffComment]:
        """A student's comments by id, each on the line where its code now is."""
        saved = self.saved("comment", result.student, SavedComment)
        now = digests_of(result) if saved else set()
        return {key: self._placed(comment, result, now) for key, comment in saved.items()}

    def _placed(self, comment: SavedComment, result: Result, now: set[str]) -> StaffComment:
        if not (comment.line or comment.cell):
            return StaffComment(comment.text, about=comment.about)
        at = Position(comment.file, comment.line or comment.cell)
        if comment.code not in now:
            before = self.store.work(comment.code)
            if comment.cell:
                found = follow_cell(at, before.cells, work_of(result).cells)
                quote = before.cells[at.file][at.line - 1]
            else:
                found = follow(at, before.sources, result.sources)
                quote = before.sources[at.file].split("\n")[at.line - 1]
            if found is None:
                return StaffComment(comment.text, lost_line=clip(quote.strip(), _QUOTE))
            at = found
        if comment.cell:
            cell = replace(result.notebooks[at.file][at.line - 1], outputs=())
            return StaffComment(comment.text, at.file, cell=cell)
        return StaffComment(comment.text, at.file, at.line)

    def is_resubmitted(self, result: Result) -> bool:
        """Whether any mark or comment was given to other code, and nobody has looked since."""
        student = result.student
        marked = {
            value.code
            for values in (
                self.saved("criterion", student, SavedMark).values(),
                self.saved("criterion comment", student, SavedComment).values(),
                self.saved("comment", student, SavedComment).values(),
                self.saved("function", student, SavedAdjustment).values(),
            )
            for value in values
        }
        if not marked:
            return False
        now = digests_of(result)
        rechecked = {each.code for each in self.saved("recheck", student, SavedRecheck).values()}
        return not marked <= now and now.isdisjoint(rechecked)

    def _doubts(self, result: Result) -> Iterator[str]:
        if self.is_resubmitted(result):
            yield RESUBMITTED
        marks = self.saved("criterion", result.student, SavedMark)
        has_gaps = any(name not in marks for name in self.rubric)
        for name, mark in marks.items():
            if name not in self.rubric:
                if has_gaps:  # so it may have been renamed, and not just dropped
                    yield f'There is a mark for "{name}", which is no longer in the rubric.'
            elif why := self._misfit(self.rubric[name], mark):
                yield f'"{name}" must be marked again: {why}.'
        for name, saved in self.saved("function", result.student, SavedAdjustment).items():
            if not self.allows(result, name, saved):
                yield f"{name} was set to {saved.score:g} by hand, which the bank no longer allows."
            elif saved.added is not None:
                continue  # added points go on top of any automatic mark
            elif saved.out_of not in (None, result.functions[name].max_score):
                yield (
                    f"{name} was set to {saved.score:g} of {saved.out_of:g} by hand, and is now "
                    f"out of {result.functions[name].max_score:g}."
                )
            elif result.functions[name].score not in (saved.automatic, saved.score):
                yield (
                    f"{name} was set to {saved.score:g} by hand when its automatic mark was "
                    f"{saved.automatic:g}. That is now {result.functions[name].score:g}."
                )

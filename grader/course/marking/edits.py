"""What a marker can do. Each method checks its input and saves one action, which can be undone."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.course.marking.book import MarkBook, code_digest
from grader.course.marking.lines import Position
from grader.course.marking.store import (
    Action,
    Changes,
    Kind,
    Saved,
    SavedAdjustment,
    SavedComment,
    SavedItem,
    SavedMark,
    SavedRecheck,
    Slot,
)
from grader.intake.csv_table import number
from grader.model.errors import InputError
from grader.model.result import Result
from grader.model.rubric import Criterion, Score, total
from grader.report.escape import escape_controls
from grader.values.english import clip, count

GENERAL = "general"  # the id of the comment on a whole submission
MAX_NAME = 60
MAX_TEXT = 10_000  # characters in one comment


def marker_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"A marker's name needs from 1 to {MAX_NAME} printable characters.")
    return name


def score_from(text: str, lowest: Score, highest: Score) -> Score:
    """A typed number, with a decimal point or comma, rounded to two decimals."""
    value = number(text)
    if value is None:
        raise InputError(f'"{clip(text, 40)}" is not a number.')
    score = total([value])
    if not lowest <= score <= highest:
        raise InputError(f"{clip(text, 40)} is not between {lowest:g} and {highest:g}.")
    return score


def comment_from(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise InputError(f"A comment may have at most {MAX_TEXT:,} characters.")
    return "\n".join(text.strip().splitlines())


def _quoted(text: str) -> str:
    return f'"{clip(" ".join(text.split()), 80)}"'


def _by_items(result: Result, criterion: Criterion, item_ids: Sequence[str]) -> SavedMark:
    from_zero = criterion.start == 0
    return SavedMark(code_digest(result), tuple(item_ids), None, from_zero, criterion.points)


class Marker:
    """One person's changes to a book. `seen` is the book's version when they last looked at it.

    A method raises `Clash` if what it would replace has been changed since then.
    """

    def __init__(self, book: MarkBook, name: str, seen: int) -> None:
        self._book = book
        self._name = name
        self._seen = min(seen, book.version)

    def _save(self, words: str, changes: Changes, commented: Sequence[Result] = ()) -> None:
        if all(self._book.value(slot) == value for slot, value in changes.items()):
            return
        code = {code_digest(result): result.sources for result in commented}
        self._book.store.write(Action(marker=self._name, words=words), changes, self._seen, code)

    def _criterion(self, name: str) -> Criterion:
        if name not in self._book.rubric:
            raise InputError(f'The rubric has no criterion "{name}".')
        return self._book.rubric[name]

    def set_item(self, result: Result, name: str, item_id: str, *, applies: bool) -> None:
        """Give or take back an item. Taking back the last one leaves the criterion unmarked."""
        items = self._book.items(self._criterion(name))
        if item_id not in items:
            raise InputError(f'"{name}" has no item "{item_id}".')
        given = [each for each in self._given(result, name) if each != item_id]
        if applies:
            given.append(item_id)
        mark = _by_items(result, self._criterion(name), given) if given else None
        words = f"{name}: {'gave' if applies else 'took back'} {_quoted(items[item_id].name)}"
        self._save(words, {Slot("criterion", result.student, name): mark})

    def _given(self, result: Result, name: str) -> list[str]:
        items = self._book.items(self._criterion(name))
        mark = self._book.saved("criterion", result.student, SavedMark).get(name)
        return [item_id for item_id in mark.items if item_id in items] if mark else []

    def set_no_items(self, result: Result, name: str) -> None:
        """Mark a criterion by saying that none of its items applies."""
        mark = _by_items(result, self._criterion(name), [])
        self._save(f"{name}: no item applies", {Slot("criterion", result.student, name): mark})

    def set_score(self, result: Result, name: str, typed: str) -> None:
        """Give a criterion a score in place of items. With nothing typed, it is unmarked again."""
        criterion = self._criterion(name)
        slot = Slot("criterion", result.student, name)
        if not typed.strip():
            self._save(f"{name}: cleared the mark", {slot: None})
            return
        score = score_from(typed, 0, criterion.points)
        mark = SavedMark(code_digest(result), score=score, out_of=criterion.points)
        self._save(f"{name}: gave {score:g}", {slot: mark})

    def comment_on_criterion(self, result: Result, name: str, text: str) -> None:
        slot = Slot("criterion comment", result.student, self._criterion(name).name)
        self._set_comment(slot, f"the comment on {name}", SavedComment(code_digest(result), text))

    def comment_on_whole(self, result: Result, text: str) -> None:
        slot = Slot("comment", result.student, GENERAL)
        self._set_comment(slot, "the general comment", SavedComment(code_digest(result), text))

    def edit_comment(self, result: Result, comment_id: str, text: str) -> None:
        """Change a comment's words, or with no words delete it. It stays on its line."""
        saved = self._book.saved("comment", result.student, SavedComment).get(comment_id)
        if saved is None:
            raise InputError("That comment has been deleted meanwhile.")
        slot = Slot("comment", result.student, comment_id)
        self._set_comment(slot, "a comment", replace(saved, text=text))

    def _set_comment(self, slot: Slot, what: str, comment: SavedComment) -> None:
        if text := comment_from(comment.text):
            self._save(f"Wrote {what}: {_quoted(text)}", {slot: replace(comment, text=text)})
        else:
            self._save(f"Deleted {what}", {slot: None})

    def comment_on_line(self, result: Result, at: Position, text: str) -> None:
        lines = result.sources.get(at.file, "").count("\n") + 1
        if at.file not in result.sources or not 1 <= at.line <= lines:
            raise InputError("The student's code has no such line.")
        text = self._required(text, "Write the comment first.")
        comment = SavedComment(code_digest(result), text, at.file, at.line)
        slot = Slot("comment", result.student, secrets.token_hex(6))
        self._save(f"Commented on line {at.line}: {_quoted(text)}", {slot: comment}, [result])

    def comment_on_function(self, results: Sequence[Result], function: str, text: str) -> None:
        """Give many students one comment, on the first line of the function where they have it."""
        text = self._required(text, "Write the comment first.")
        comment_id = secrets.token_hex(6)
        changes = {}
        for result in results:
            comment = SavedComment(code_digest(result), text)
            at = result.functions[function].at
            if at and at.file in result.sources:
                comment = replace(comment, file=at.file, line=at.line)
            changes[Slot("comment", result.student, comment_id)] = comment
        words = f"Commented on {function} for {count(len(results), 'student')}: {_quoted(text)}"
        self._save(words, changes, results)

    @staticmethod
    def _required(text: str, problem: str) -> str:
        if not text.strip():
            raise InputError(problem)
        return comment_from(text)

    def adjust(self, result: Result, function: str, typed: str, reason: str) -> None:
        """Set a function's mark. With nothing typed, it goes back to the automatic one."""
        slot = Slot("function", result.student, function)
        if not typed.strip():
            self._save(f"{function}: back to the automatic mark", {slot: None})
            return
        if function not in result.functions:
            raise InputError(f'There is no function "{function}".')
        score = score_from(typed, 0, self._book.ceiling(result, function))
        saved = self._adjustment(result, function, score, reason)
        self._save(f"{function}: set to {score:g}, for {_quoted(reason)}", {slot: saved})

    def _adjustment(
        self, result: Result, function: str, score: Score, reason: str
    ) -> SavedAdjustment:
        reason = self._required(reason, "Give a reason. The student will see it.")
        own = result.functions[function]
        return SavedAdjustment(code_digest(result), score, own.score, reason, own.max_score)

    def adjust_all(self, results: Sequence[Result], function: str, typed: str, reason: str) -> int:
        """Add points to a function, within its range, and say for how many students.

        Anyone whose function is already adjusted is left alone.
        """
        changes = {}
        for result in results:
            most = self._book.ceiling(result, function)
            points = score_from(typed, -most, most)
            own = result.functions[function]
            score = min(max(total([own.score, points]), 0), max(own.max_score, own.score))
            slot = Slot("function", result.student, function)
            if self._book.value(slot) is None:
                changes[slot] = self._adjustment(result, function, score, reason)
        students = count(len(changes), "student")
        self._save(f"{function}: {typed} to {students}, for {_quoted(reason)}", changes)
        return len(changes)

    def confirm(self, result: Result) -> None:
        """Say that the marks still stand, after a resubmission or a regrade.

        An adjustment that the bank no longer allows is not among those marks, so it is dropped.
        """
        if result.status == "grader_error":
            raise InputError("This submission could not be graded. Grade it again first.")
        student = result.student
        changes: dict[Slot, Saved | None] = {
            Slot("recheck", student, ""): SavedRecheck(code_digest(result))
        }
        for name, saved in self._book.saved("function", student, SavedAdjustment).items():
            slot = Slot("function", student, name)
            if self._book.allows(result, name, saved):
                own = result.functions[name]
                changes[slot] = replace(saved, automatic=own.score, out_of=own.max_score)
            else:
                changes[slot] = None
        self._save("Looked again: the marks stand", changes)

    def add_item(self, result: Result, name: str, item_name: str, typed: str) -> None:
        """Add an item to a criterion, and give it to the student who prompted it."""
        criterion = self._criterion(name)
        item = self._item(criterion, None, item_name, typed)
        item_id = item.name
        while item_id in self._book.items(criterion):  # the id of an item that was renamed
            item_id += "'"
        mark = _by_items(result, criterion, [*self._given(result, name), item_id])
        changes: Changes = {
            Slot("item", name, item_id): item,
            Slot("criterion", result.student, name): mark,
        }
        self._save(f"{name}: added the item {_quoted(item.name)} ({item.points:+g})", changes)

    def change_item(self, name: str, item_id: str, item_name: str, typed: str) -> None:
        """Reword an item or change its points, for everyone who has it."""
        criterion = self._criterion(name)
        if item_id not in self._book.items(criterion):
            raise InputError(f'"{name}" has no item "{item_id}".')
        item = self._item(criterion, item_id, item_name, typed)
        words = f"{name}: changed an item to {_quoted(item.name)} ({item.points:+g})"
        self._save(words, {Slot("item", name, item_id): item})

    def _item(self, criterion: Criterion, item_id: str | None, name: str, typed: str) -> SavedItem:
        name = escape_controls(" ".join(self._required(name, "Give the item a name.").split()))
        others = (item for key, item in self._book.items(criterion).items() if key != item_id)
        if any(item.name == name for item in others):
            raise InputError(f'"{criterion.name}" already has an item with that name.')
        points = score_from(typed, -criterion.points, criterion.points)
        in_bank: Mapping[str | None, Score] = {item.name: item.points for item in criterion.items}
        return SavedItem(name, points, in_bank.get(item_id))

    def replace_item(self, name: str, old_id: str, new_id: str | None) -> None:
        """Take an item from everyone who has it, and give them `new_id`, if any, in its place.

        An item that a marker added leaves the rubric too.
        """
        criterion = self._criterion(name)
        items = self._book.items(criterion)
        if any(item.name == old_id for item in criterion.items):
            raise InputError("This item is in the bank. Remove it there, and grade again.")
        if new_id is not None and new_id not in items:
            raise InputError(f'"{name}" has no item "{new_id}".')
        changes: dict[Slot, Saved | None] = {}
        for student, mark in self._book.holders(name, old_id).items():
            kept = [each for each in mark.items if each not in (old_id, new_id)]
            if new_id is not None:
                kept.append(new_id)
            changes[Slot("criterion", student, name)] = replace(mark, items=tuple(kept))
        changes[Slot("item", name, old_id)] = None
        old_name = items[old_id].name if old_id in items else old_id
        words = f"{name}: removed the item {_quoted(old_name)}"
        if new_id is not None:
            words += f" for {_quoted(items[new_id].name)}"
        self._save(words, changes)

    def move_criterion(self, old: str, new: str) -> None:
        """Carry a renamed criterion's marks, comments and items over. Newer ones are kept."""
        self._criterion(new)
        moves = {
            Slot("item", old, item_id): Slot("item", new, item_id)
            for item_id in self._book.saved("item", old, SavedItem)
        }
        kinds: list[tuple[Kind, type[Saved]]]
        kinds = [("criterion", SavedMark), ("criterion comment", SavedComment)]
        for kind, record in kinds:
            slots = (slot for slot, _ in self._book.everyone(kind, record) if slot.key == old)
            moves |= {slot: slot._replace(key=new) for slot in slots}
        changes: dict[Slot, Saved | None] = {}
        for source, target in moves.items():
            if self._book.value(target) is None:
                changes |= {source: None, target: self._book.value(source)}
        self._save(f"Moved the marks for {_quoted(old)} to {_quoted(new)}", changes)

    def undo(self, action_id: int) -> Action:
        """Undo an action and return it. An item cannot vanish from under those who have it."""
        changes = self._book.store.changes_of(action_id)
        for slot, value in changes.items():
            is_added = isinstance(value, SavedItem) and value.bank_points is None
            if is_added and self._book.store.value_before(slot, action_id) is None:
                holders = self._book.holders(slot.owner, slot.key)
                if any(Slot("criterion", each, slot.owner) not in changes for each in holders):
                    raise InputError("Other students have that item now. Edit it to remove it.")
        return self._book.store.undo(self._name, action_id)

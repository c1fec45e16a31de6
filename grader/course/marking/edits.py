"""What a marker can do. Each method checks its input and saves one action, which can be undone."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.course.marking.book import MarkBook, with_added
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
from grader.course.marking.work import Work, work_digest, work_of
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
    """Whole, as the history may be the only place that still shows it."""
    return f'"{text.strip()}"'


def _place_of(result: Result, name: str) -> Position | None:
    """The first line of a function, or of the file that is a program or holds tests."""
    function = result.functions.get(name)
    if function and function.at and function.at.file in result.sources:
        return Position(function.at.file, function.at.line)
    if function and function.file in result.sources:
        code = result.sources[function.file]
        return Position(function.file, code[: len(code) - len(code.lstrip())].count("\n") + 1)
    return None


def _by_items(result: Result, criterion: Criterion, item_ids: Sequence[str]) -> SavedMark:
    from_zero = criterion.start == 0
    return SavedMark(work_digest(result), tuple(item_ids), None, from_zero, criterion.points)


class Marker:
    """One person's changes to a book. `seen` is the book's version when they last looked at it.

    A method raises `Clash` if what it would replace has been changed since then. The marker
    answers that by making the change again: with `overrules`, the id of the other's action, to
    replace it, or with `gives_way` to put their own words in the history and change nothing.
    """

    def __init__(
        self, book: MarkBook, name: str, seen: int, *, overrules: int = 0, gives_way: bool = False
    ) -> None:
        self._book = book
        self._name = name
        self._seen = min(seen, book.version)
        self._overrules = min(overrules, book.version)
        self._gives_way = gives_way

    def _save(self, words: str, changes: Changes, commented: Sequence[Work] = ()) -> None:
        action = Action(marker=self._name, words=words)
        if self._gives_way:
            action = replace(action, words=f"Not kept. {words}", source="aside")
            key = secrets.token_hex(6)
            changes = {Slot("aside", slot.owner, key): value for slot, value in changes.items()}
        if any(self._book.value(slot) != value for slot, value in changes.items()):
            self._book.store.write(action, changes, max(self._seen, self._overrules), commented)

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
        """The items that this marker saw given, without any that another has given since."""
        items = self._book.items(self._criterion(name))
        mark = self._book.value_at(Slot("criterion", result.student, name), self._seen)
        given = mark.items if isinstance(mark, SavedMark) else ()
        return [item_id for item_id in given if item_id in items]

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
        mark = SavedMark(work_digest(result), score=score, out_of=criterion.points)
        self._save(f"{name}: gave {score:g}", {slot: mark})

    def comment_on_criterion(self, result: Result, name: str, text: str) -> None:
        slot = Slot("criterion comment", result.student, self._criterion(name).name)
        self._set_comment(slot, f"the comment on {name}", SavedComment(work_digest(result), text))

    def comment_on_whole(self, result: Result, text: str) -> None:
        slot = Slot("comment", result.student, GENERAL)
        self._set_comment(slot, "the general comment", SavedComment(work_digest(result), text))

    def edit_comment(self, result: Result, comment_id: str, text: str) -> None:
        """Change a comment's words, or with no words delete it. It stays on its line."""
        slot = Slot("comment", result.student, comment_id)
        saved = self._book.value(slot) or self._book.value_at(slot, self._seen)
        if not isinstance(saved, SavedComment):
            raise InputError("That comment has been deleted meanwhile.")
        self._set_comment(slot, "a comment", replace(saved, text=text))

    def _set_comment(self, slot: Slot, what: str, comment: SavedComment) -> None:
        if text := comment_from(comment.text):
            self._save(f"Wrote {what}: {_quoted(text)}", {slot: replace(comment, text=text)})
        else:
            self._save(f"Deleted {what}", {slot: None})

    def comment_on_line(
        self, result: Result, at: Position, text: str, shown: Work | None = None
    ) -> None:
        """`shown` is the work that has that line, if the student has resubmitted since."""
        work = shown or work_of(result)
        if at.file not in work.sources or not 1 <= at.line <= work.sources[at.file].count("\n") + 1:
            raise InputError("The student's code has no such line.")
        comment = SavedComment(work.digest, text, at.file, at.line)
        self._add_comment(result, f"line {at.line}", comment, [work])

    def comment_on_cell(
        self, result: Result, at: Position, text: str, shown: Work | None = None
    ) -> None:
        work = shown or work_of(result)
        if not 1 <= at.line <= len(work.cells.get(at.file, ())):
            raise InputError("The student's notebook has no such cell.")
        comment = SavedComment(work.digest, text, at.file, cell=at.line)
        self._add_comment(result, f"cell {at.line}", comment, [work])

    def comment_on_replaced_work(self, result: Result, digest: str, text: str) -> None:
        """Keep a comment whose line is in work that is no longer known."""
        self._add_comment(result, "an earlier submission", SavedComment(digest, text))

    def _add_comment(
        self, result: Result, where: str, comment: SavedComment, commented: Sequence[Work] = ()
    ) -> None:
        text = self._required(comment.text, "Write the comment first.")
        changes = {
            Slot("comment", result.student, secrets.token_hex(6)): replace(comment, text=text)
        }
        self._save(f"Commented on {where}: {_quoted(text)}", changes, commented)

    def comment_on_function(self, results: Sequence[Result], function: str, text: str) -> None:
        """Give many students one comment, on the first line of the function where they have it."""
        text = self._required(text, "Write the comment first.")
        comment_id = secrets.token_hex(6)
        works = [work_of(result) for result in results]
        changes = {}
        for result, work in zip(results, works, strict=True):
            file, line = _place_of(result, function) or ("", 0)
            comment = SavedComment(work.digest, text, file, line, about=function)
            changes[Slot("comment", result.student, comment_id)] = comment
        what, students = function or "missing work", count(len(results), "student")
        self._save(f"Commented on {what} for {students}: {_quoted(text)}", changes, works)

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
        return SavedAdjustment(work_digest(result), score, own.score, reason, own.max_score)

    def adjust_all(self, results: Sequence[Result], function: str, typed: str, reason: str) -> int:
        """Add points to a function, within its range, and say for how many students.

        They stay added points if the automatic mark moves. Anyone whose function is already
        adjusted is left alone.
        """
        changes = {}
        for result in results:
            most = self._book.ceiling(result, function)
            points = score_from(typed, -most, most)
            score = with_added(result.functions[function], points)
            slot = Slot("function", result.student, function)
            if self._book.value(slot) is None:
                saved = self._adjustment(result, function, score, reason)
                changes[slot] = replace(saved, added=points)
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
            Slot("recheck", student, ""): SavedRecheck(work_digest(result))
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
            changes[source] = None
            if self._book.value(target) is None:
                changes[target] = self._book.value(source)
        self._save(f"Moved the marks for {_quoted(old)} to {_quoted(new)}", changes)

    def undo(self, action_id: int) -> Action:
        """Undo an action, and give the undoing. An item cannot vanish from under its holders."""
        changes = self._book.store.changes_of(action_id)
        for slot, value in changes.items():
            is_added = isinstance(value, SavedItem) and value.bank_points is None
            if is_added and self._book.store.value_before(slot, action_id) is None:
                holders = self._book.holders(slot.owner, slot.key)
                if any(Slot("criterion", each, slot.owner) not in changes for each in holders):
                    raise InputError("Other students have that item now. Edit it to remove it.")
        return self._book.store.undo(self._name, action_id)

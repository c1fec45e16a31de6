"""The rubric's marks as a CSV file, for those who mark in a spreadsheet."""

from __future__ import annotations

import csv
import hashlib
import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from grader.course.marking.book import MarkBook
from grader.course.marking.edits import comment_from, score_from
from grader.course.marking.store import (
    Action,
    Clash,
    Saved,
    SavedComment,
    SavedMark,
    SavedSheet,
    Slot,
)
from grader.course.marking.work import work_digest
from grader.intake import names
from grader.intake.csv_table import SheetRow
from grader.intake.lms import read_tables
from grader.model.errors import InputError
from grader.model.result import Result
from grader.report.cells import safe_cell
from grader.report.status import number
from grader.storage.files import write_atomically
from grader.values.english import clip, count, listed, suggestion

COLUMNS = ("student", "criterion", "score", "comment")
_MOST_PROBLEMS = 20  # that one refusal lists


class Imported(NamedTuple):
    marks: int  # that are new or changed
    comments: int
    replaced: list[str]  # a sentence for each mark or comment that took another's place


class _Cell(NamedTuple):
    """A score or comment in the file that differs from what is saved."""

    line: int
    value: Saved
    replaces: str  # the saved score or comment, in words; empty if there is none


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def export_marks(book: MarkBook, results: Iterable[Result], path: Path, marker: str) -> int:
    """Write a row for each student and criterion, marked or not, and return how many."""
    known = {action.file_digest for action in book.store.actions()} | {_digest(b"")}
    if path.exists() and not (path.is_file() and _digest(path.read_bytes()) in known):
        raise InputError(
            f"{path}: this exists, and may hold work that was never imported. Import it first, or "
            "choose another name."
        )
    rows = []
    exported: dict[Slot, Saved] = {}
    for result in results:
        marking = book.apply(result).marking
        if marking.is_waived:
            continue
        exported[Slot("sheet", result.student, "")] = SavedSheet(work_digest(result))
        for criterion in marking.criteria:
            score = "" if criterion.score is None else number(criterion.score)
            texts = (result.student, criterion.name, score, criterion.comment)
            rows.append([safe_cell(text) for text in texts])
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([COLUMNS, *rows])
    content = output.getvalue().encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    words = f"Exported {names.readable(path.name)}"
    action = Action(marker=marker, words=words, source="export", file_digest=_digest(content))
    book.store.write(action, exported, seen=sys.maxsize)  # two exports cannot clash
    return len(rows)


class _Names:
    """Finds a student or criterion by its name, as a spreadsheet may have rewritten that."""

    def __init__(self, noun: str, known: Iterable[str]) -> None:
        self._noun = noun
        self._known = set(known)
        self._by_spelling: defaultdict[str, set[str]] = defaultdict(set)
        for name in self._known:
            spellings = [name, safe_cell(name)]
            if name.isdecimal():  # taken for a number, so saved without its leading zeros
                spellings.append(name.lstrip("0"))
            for spelling in filter(None, spellings):
                self._by_spelling[names.folded(spelling)].add(name)

    def find(self, cell: str) -> str:
        if not cell:
            raise InputError(f"The {self._noun} is blank.")
        found = [cell] if cell in self._known else sorted(self._by_spelling[names.folded(cell)])
        if not found:
            advice = suggestion(cell, self._known)
            raise InputError(f'There is no {self._noun} "{clip(cell, 80)}". {advice}'.strip())
        if len(found) > 1:
            raise InputError(f'"{cell}" could be {listed(found, "or")}.')
        return found[0]


def _from_the_headings(rows: Sequence[SheetRow]) -> Sequence[SheetRow]:
    """The rows without any title that a spreadsheet or a person has put above the headings."""
    for index, row in enumerate(rows):
        if {"student", "criterion"} <= {cell.lower() for cell in row.cells}:
            return rows[index:]
    return rows


def _columns(path: Path, header: SheetRow) -> dict[str, int]:
    titles = [cell.lower() for cell in header.cells]
    for name in COLUMNS:
        if titles.count(name) > 1:
            raise InputError(f'{path}:{header.line}: there are two columns called "{name}".')
        if name not in titles and name != "comment":
            raise InputError(
                f'{path}:{header.line}: there is no column "{name}". The sheet needs the '
                f"headings {', '.join(COLUMNS)}."
            )
    return {name: titles.index(name) for name in COLUMNS if name in titles}


def _is_same_comment(cell: str, saved: str) -> bool:
    return cell.split() in (saved.split(), safe_cell(saved).split())


def _without_guard(cell: str) -> str:
    """A comment without the apostrophe that kept a spreadsheet from taking it for a formula."""
    return cell[1:] if safe_cell(cell[1:]) == cell else cell


class _RowReader:
    """Checks a file's rows one by one, and collects what they would change."""

    def __init__(
        self,
        book: MarkBook,
        students: Sequence[str],
        result_of: Callable[[str], Result],
        columns: dict[str, int],
        width: int,
    ) -> None:
        self._book = book
        self._result_of = result_of
        self._students = _Names("student", students)
        self._criteria = _Names("criterion", book.rubric)
        self._columns = columns
        self._width = width
        self._earlier: dict[tuple[str, str], tuple[int, str, str]] = {}
        self.changed: dict[Slot, _Cell] = {}

    def read(self, row: SheetRow) -> None:
        if any(row.cells[self._width :]):
            raise InputError(
                "This row has more cells than there are headings. Put quotation marks round a "
                "comment or a score that holds a comma."
            )
        student, name, typed, comment = (row.cell(self._columns.get(each)) for each in COLUMNS)
        student, name = self._students.find(student), self._criteria.find(name)
        if not (typed or comment):
            return
        line, *cells = self._earlier.setdefault((student, name), (row.line, typed, comment))
        if cells != [typed, comment]:
            raise InputError(f'Line {line} already marks "{name}" for {student}, differently.')
        result = self._book.apply(self._result_of(student))
        now = next(each for each in result.marking.criteria if each.name == name)
        # The student may have resubmitted while the sheet was being filled in.
        exported = self._book.value(Slot("sheet", student, ""))
        code = exported.code if isinstance(exported, SavedSheet) else work_digest(result)
        if typed and (score := score_from(typed, 0, now.max_score)) != now.score:
            old = "" if now.score is None else f"{number(now.score)} with {number(score)}"
            cell = _Cell(row.line, SavedMark(code, score=score, out_of=now.max_score), old)
            self.changed[Slot("criterion", student, name)] = cell
        if comment and not _is_same_comment(comment, now.comment):
            saved = SavedComment(code, comment_from(_without_guard(comment)))
            old = f'the comment "{clip(now.comment, 60)}"' if now.comment else ""
            self.changed[Slot("criterion comment", student, name)] = _Cell(row.line, saved, old)


def _refuse(problems: Sequence[str], advice: str) -> InputError:
    lines = list(problems[:_MOST_PROBLEMS])
    if len(problems) > _MOST_PROBLEMS:
        lines.append("There are more like these.")
    return InputError("\n".join([*lines, f"Nothing was imported. {advice}"]))


def _holds(book: MarkBook, slot: Slot, value: Saved) -> bool:
    """Whether a sheet that is exported from this book has this score or comment in its cell."""
    mark = book.criterion_mark(slot.owner, book.rubric[slot.key])
    if isinstance(value, SavedComment):
        return _is_same_comment(value.text, mark.comment)
    return isinstance(value, SavedMark) and value.score == mark.score


def _clashes(book: MarkBook, path: Path, changed: dict[Slot, _Cell]) -> list[str]:
    """The cells that would replace work which whoever filled in the sheet may never have seen.

    Nothing in a sheet says which export it came from, so it may be from any of them.
    """
    replacing = {slot: cell for slot, cell in changed.items() if cell.replaces}
    if not replacing:
        return []
    actions = {action.id: action for action in book.store.actions()}
    exports = [action.id for action in actions.values() if action.source == "export"]
    stale: set[Slot] = set()  # cells that are still as they were exported
    for export in exports:
        then = MarkBook(book.store.path.parent, list(book.rubric.values()), until=export)
        stale.update(slot for slot, cell in replacing.items() if _holds(then, slot, cell.value))
    clashes = []
    for slot, cell in replacing.items():
        last = actions[book.last_changed[slot]]
        if last.source == "review" and last.id > min(exports, default=0):
            why = f"{last.marker} has marked {slot.key} for {slot.owner} in the review pages"
        elif slot in stale:
            why = f"{slot.key} for {slot.owner} has changed since this was exported"
        else:
            continue
        clashes.append(f"{path}:{cell.line}: {why}. This row would replace {cell.replaces}.")
    return clashes


def import_marks(
    book: MarkBook,
    students: Sequence[str],
    result_of: Callable[[str], Result],
    path: Path,
    marker: str,
    *,
    overwrite: bool = False,
) -> Imported:
    """Save all of a file's marks as one action, or none if a row is bad. Blanks change nothing."""
    tables = read_tables(path)
    if len(tables) > 1:
        raise InputError(f"{path}: this has several sheets. Save the one with the marks as CSV.")
    header, *rows = _from_the_headings(tables[0].rows)
    width = max(index for index, title in enumerate(header.cells, 1) if title)
    reader = _RowReader(book, students, result_of, _columns(path, header), width)
    problems = []
    for row in rows:
        try:
            reader.read(row)
        except InputError as error:
            problems.append(f"{path}:{row.line}: {error}")
        if len(problems) > _MOST_PROBLEMS:
            break
    if problems:
        raise _refuse(problems, "Correct the file, and import it again.")
    changed = reader.changed
    if not overwrite and (clashes := _clashes(book, path, changed)):
        raise _refuse(clashes, "Blank those cells to keep their work, or add --overwrite.")
    marks = sum(slot.kind == "criterion" for slot in changed)
    comments = len(changed) - marks
    amounts = f"{count(marks, 'mark')} and {count(comments, 'comment')}"
    words = f"Imported {amounts} from {names.readable(path.name)}"
    digest = _digest(path.read_bytes())
    action = Action(marker=marker, words=words, source="import", file_digest=digest)
    try:
        book.store.write(action, {slot: cell.value for slot, cell in changed.items()}, book.version)
    except Clash as clash:
        problem = f"{path}: {clash.action.marker} changed one of these marks just now."
        raise _refuse([problem], "Import it again to see which.") from None
    replaced = [
        f"{slot.owner}, {slot.key}: replaced {cell.replaces}"
        for slot, cell in changed.items()
        if cell.replaces
    ]
    return Imported(marks, comments, replaced)

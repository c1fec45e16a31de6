"""Where in a gradebook the marks belong: the column, and each result's rows."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.course.gradebook.adjustments import Adjustments
from grader.intake import names
from grader.intake.match import match
from grader.intake.row_index import By, Index
from grader.intake.sheet import MarkColumn, Sheet
from grader.model.errors import InputError
from grader.model.result import Result
from grader.model.submission import Origin


class Placing(Struct, frozen=True):
    """Which rows of a gradebook belong to which result."""

    rows: dict[str, dict[int, By]]  # by student: positions in `Sheet.people`
    unmatched: list[str]  # a sentence for each submission, or member of a group, without a row


def has_mark(result: Result) -> bool:
    """Whether there is a mark to record. Sending nothing is a zero only if staff say so."""
    return result.status == "graded" or (result.score is not None and _staff_spoke(result))


def _staff_spoke(result: Result) -> bool:
    is_marked = any(criterion.score is not None for criterion in result.marking.criteria)
    return is_marked or bool(result.adjustments or result.marking.adjustments)


def _sent_something(result: Result) -> bool:
    return result.status != "no_submission" or bool(result.origin.entry)


def _senders(results: Sequence[Result]) -> dict[str, Origin]:
    return {result.student: result.origin for result in results if _sent_something(result)}


def origins_with_members(sheet: Sheet, results: Sequence[Result]) -> dict[str, Origin]:
    """Each student's origin, with the members that the gradebook lists where no roster did."""
    origins = {result.student: result.origin for result in results}
    senders = _senders(results)
    for student, found in match(senders, Index(sheet.people, senders)).items():
        if By.GROUP in found.rows.values():
            members = tuple(sheet.people[row].origin for row in found.rows)
            origins[student] = replace(origins[student], members=members)
    return origins


def place(sheet: Sheet, results: Sequence[Result], adjustments: Adjustments) -> Placing:
    """Find the rows of each result, and of each member who is adjusted apart from their group."""
    index = Index(sheet.people, _senders(results))
    settled = _settled(sheet, index, results, adjustments)
    absent = {result.student for result in results if not _sent_something(result)}
    marked = {
        result.student: result.origin
        for result in results
        if result.student not in absent or _staff_spoke(result) or result.student in settled
    }
    found = match(marked, index, settled, absent)
    rows = {student: dict(each.rows) for student, each in found.items()}
    # Someone whom only the roster knows may be in a group that sent work, so senders come first.
    taken = {row for each in found.values() for row in (*each.rows, *each.doubtful)}
    others = {result.student: result.origin for result in results if result.student not in marked}
    for student, each in match(others, index, absent=absent).items():
        rows[student] = {row: by for row, by in each.rows.items() if row not in taken}
    for member in adjustments.members:
        shared = rows[member.group]
        own = [r for r in index.look_up("", member.origin, may_be_group=False).rows if r in shared]
        if member.group in settled and shared and len(own) != 1:
            raise InputError(
                f"{sheet.table.path}: {member.student} is adjusted apart from {member.group}, but "
                "which of that group's rows is theirs cannot be told."
            )
        rows[member.student] = {own[0]: shared.pop(own[0])} if len(own) == 1 else {}
    return Placing(rows, [f"{s} {what}" for s, each in found.items() for what in each.problems])


def _settled(
    sheet: Sheet, index: Index, results: Sequence[Result], adjustments: Adjustments
) -> dict[str, list[int]]:
    settled: dict[str, list[int]] = {}
    for result in results:
        keys = adjustments.rows.get(names.folded(result.student))
        origin = result.origin
        is_test = origin.platform == sheet.platform and origin.lms_id in sheet.test_ids
        if keys is None and not is_test:
            continue
        settled[result.student] = []
        for key, where in keys or ():
            rows = index.by_key(key)
            if len(rows) != 1:
                fits = f"is on {index.lines(rows)}" if rows else "is no id, username or email"
                raise InputError(f'{where}: "{key}" {fits} in {sheet.table.path}.')
            settled[result.student] += rows
    return settled


def choose_column(sheet: Sheet, asked: str | None, result: Result) -> MarkColumn:
    """The column that was asked for, else the only one, else the one named after the bank."""
    path, columns = sheet.table.path, list(sheet.columns)
    headings = sheet.header.cells if sheet.header else ()
    if asked is None:
        titles = {names.squashed(title) for title in (result.title, result.assignment) if title}
        named = [column for column in columns if names.squashed(column.title) in titles]
        fitting = columns if len(columns) == 1 else named
    else:
        fitting = _called(asked, columns, headings)
        if not fitting and not (sheet.platform and columns):
            free = [MarkColumn(index, heading) for index, heading in enumerate(headings)]
            fitting = _called(asked, free, headings)
    if len(fitting) == 1:
        return fitting[0]
    if not columns and sheet.platform == "moodle":
        raise InputError(
            f"{path}: no column for marks was found, because this worksheet's columns are not as "
            "Moodle writes them. Download it again, or give the grade's heading with --column."
        )
    if not columns:
        raise InputError(
            f"{path}: no column for marks was found. Create the assignment in the LMS and download "
            "the gradebook again, or give the heading of a column with --column."
        )
    choices = "".join(f"\n  {headings[column.index]}" for column in (fitting or columns)[:100])
    problem = "there are several columns for marks"
    if asked is not None:
        problem = f'{"several columns are" if fitting else "no column for marks is"} "{asked}"'
    raise InputError(f"{path}: {problem}. Name one of these with --column:{choices}")


def _called(asked: str, columns: list[MarkColumn], headings: Sequence[str]) -> list[MarkColumn]:
    # Punctuation stays: "Lab 1.1" is not "Lab 11".
    def plain(text: str) -> str:
        return "".join(names.folded(text).split())

    def spellings(column: MarkColumn) -> list[str]:
        heading = headings[column.index]
        return [heading, column.title, *re.findall(r"[(|]\s*(\d+)\)?\Z", heading)]

    return [column for column in columns if plain(asked) in map(plain, spellings(column))]

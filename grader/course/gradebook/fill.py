"""Putting marks into an LMS's own gradebook file. Nothing else in it changes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import ROUND_HALF_UP, Decimal
from enum import Enum

from msgspec import Struct

from grader.course.gradebook.confirmed_names import NameMatch, name_match
from grader.course.gradebook.match_rows import Placing, has_mark
from grader.intake import names
from grader.intake.csv_table import SheetRow, number, with_cells
from grader.intake.lms import PLATFORMS
from grader.intake.row_index import By
from grader.intake.sheet import Ignored, MarkColumn, Person, Sheet
from grader.model.errors import InputError
from grader.model.result import Result

_EXCUSED = ("ex", "excused", "exempt", "exempted")
_UNMARKED = ("", "-", "needs grading", "needs marking", "in progress")


class Remark(Enum):
    """What staff should know before they upload, in the order in which they are told."""

    UNMATCHED = 'Not matched, so not exported (give the row under "rows" in the adjustments file)'
    UNCONFIRMED = (
        "Matched by name alone, so not exported, as a namesake could get the mark (check these, "
        'give any wrong one\'s row or [] under "rows", and export again with --confirm-names)'
    )
    ERROR = "Left as they were, because the grader failed (grade them again)"
    UNFINISHED = "Left as they were, because their rubric is unfinished (see `grader review`)"
    UNUSABLE = "Left as they were, because what was sent could not be graded"
    KEPT = "Left as they were, because they are excused or locked"
    UNASSIGNED = "Left as they were, because the LMS ignores N/A cells (unassigned, or anonymous)"
    NOT_POINTS = "Left as they were, because the LMS does not mark this assignment in points"
    MISSING = "Left as they were, because no submission was matched to them"
    RECHECK = "Exported, though their marks by hand need another look (see `grader review`)"
    REPLACED = "Marks that replace a different one"
    CAPPED = "Lowered to the maximum, because the LMS would skip a higher mark"
    ZEROED = "Given 0, because there was nothing to grade"
    ALONE = "Adjusted apart from their group, whose report does not say so"
    CONFIRMED = "Matched by name alone, and now confirmed"


class Filled(Struct, frozen=True):
    """A gradebook with its marks put in."""

    content: bytes  # as CSV
    marks: dict[int, Decimal]  # by line
    remarks: dict[Remark, list[str]]
    newly_confirmed: set[NameMatch]


def fill(
    sheet: Sheet,
    column: MarkColumn,
    results: Sequence[Result],
    placing: Placing,
    *,
    scale: bool | None = None,
    zero_missing: bool = False,
    alone: Collection[str] = (),
    confirmed: Collection[NameMatch] = (),
    confirm_names: bool = False,
) -> Filled:
    """Put each mark in its cell, unless the LMS would ignore it there.

    `scale` must be given where the column's maximum is not the bank's. `alone` names the results
    of members who are adjusted apart from their group. A match by name alone must be `confirmed`,
    or be so now with `confirm_names`.
    """
    _check_column(sheet, column)
    _check(sheet, results, placing, zero_missing)
    owners = {row: result for result in results for row in placing.rows[result.student]}
    platform = PLATFORMS.get(sheet.platform)
    ignored_cells = platform.ignored_cells if platform else ()
    point = sheet.decimal_sign or _decimal_mark(sheet, column)
    remarks: dict[Remark, list[str]] = defaultdict(list, {Remark.UNMATCHED: placing.unmatched})
    marks: dict[SheetRow, Decimal] = {}
    newly_confirmed = set()
    for position, person in enumerate(sheet.people):
        result, old, who = owners.get(position), person.row.cell(column.index), _label(person)
        if result is None:
            remarks[Remark.MISSING].append(who)
            continue
        if why := _why_left(result, person, old, zero_missing, ignored_cells):
            remarks[why].append(who)
            continue
        is_by_name = _rests_on_a_name(result, person, placing.rows[result.student][position])
        if is_by_name and (found := name_match(result.student, person)) not in confirmed:
            remark = Remark.CONFIRMED if confirm_names else Remark.UNCONFIRMED
            remarks[remark].append(f"{result.student} is {who}")
            if not confirm_names:
                continue
            newly_confirmed.add(found)
        maximum = person.maximum or column.maximum
        mark = _scaled(result, maximum, scale, f'{sheet.table.path}: "{column.title}"')
        most = number(maximum)
        if platform and platform.refuses_excess and most and mark > most:
            remarks[Remark.CAPPED].append(f"{who}: {_text(mark, point)} → {_text(most, point)}")
            mark = most
        marks[person.row] = mark
        if (
            number(old.replace(sheet.decimal_sign or ".", ".")) != mark
            and old.lower() not in _UNMARKED
        ):
            remarks[Remark.REPLACED].append(f"{who}: {old} → {_text(mark, point)}")
        if result.student in alone:
            remarks[Remark.ALONE].append(f"{who}: {_text(mark, point)}")
        if result.marking.doubts:
            remarks[Remark.RECHECK].append(who)
        if not has_mark(result):
            remarks[Remark.ZEROED].append(who)
    told = {remark: remarks[remark] for remark in Remark if remarks[remark]}
    content = with_cells(
        sheet.table, column.index, {row: _text(marks[row], point) for row in marks}
    )
    return Filled(content, {row.line: mark for row, mark in marks.items()}, told, newly_confirmed)


def _check_column(sheet: Sheet, column: MarkColumn) -> None:
    if sheet.doubt:
        raise InputError(f"{sheet.table.path}: {sheet.doubt}")
    platform = PLATFORMS.get(sheet.platform)
    heading = sheet.header.cell(column.index) if sheet.header else ""
    if platform and not platform.takes_column(heading):
        raise InputError(
            f'{sheet.table.path}: {platform.name.title()} would ignore marks under "{heading}". '
            "Choose another column, or change the assignment's name or type there."
        )


def _check(sheet: Sheet, results: Sequence[Result], placing: Placing, zero_missing: bool) -> None:
    marked = [result.student for result in results if has_mark(result)]
    if placing.unmatched and not any(placing.rows[student] for student in marked):
        if not any(person.origin.name for person in sheet.people):
            advice = "Export it with students' names"
        elif not (sheet.platform or any(person.origin.logins for person in sheet.people)):
            advice = 'Head the column of students\' ids "id", "username" or "email"'
        else:
            advice = "Check that it is this course's"
        raise InputError(
            f"{sheet.table.path}: no mark has a row to go in ({names.some(placing.unmatched, 3)}). "
            f'{advice}, or give students\' rows under "rows" in the adjustments file.'
        )
    if zero_missing and placing.unmatched:
        raise InputError(
            "--zero-missing could give 0 to someone who sent work, because "
            f'{names.some(placing.unmatched, 3)}. Under "rows" in the adjustments file, give each '
            "of them a row, or [] to leave them out."
        )


def _why_left(
    result: Result, person: Person, old: str, zero_missing: bool, ignored_cells: Collection[str]
) -> Remark | None:
    if result.score is None:
        return Remark.ERROR
    if result.marking.pending:
        return Remark.UNFINISHED
    if person.ignored is Ignored.NOT_POINTS:
        return Remark.NOT_POINTS
    if person.ignored is Ignored.LOCKED or old.lower() in _EXCUSED:
        return Remark.KEPT
    if old.upper() in ignored_cells:
        return Remark.UNASSIGNED
    if has_mark(result) or (zero_missing and old in ("", "-")):
        return None
    return Remark.UNUSABLE if result.origin.entry else Remark.MISSING


def _rests_on_a_name(result: Result, person: Person, by: By) -> bool:
    """Whether only a name ties a mark to a row, be it here or in the roster that gave its ids."""
    origin = result.origin
    has_lms_id = bool(origin.lms_id) and origin.platform == person.origin.platform
    return by == By.NAME or (origin.is_matched_by_name and by != By.STAFF and not has_lms_id)


def _label(person: Person) -> str:
    origin = person.origin
    key = origin.lms_id or next(iter(origin.logins), f"line {person.row.line}")
    return f"{origin.name} ({key})" if origin.name else key


def _scaled(result: Result, maximum: str, scale: bool | None, column: str) -> Decimal:
    if not has_mark(result):
        return Decimal(0)
    mark, ours = Decimal(str(result.final_score)), Decimal(str(result.final_max))
    theirs = number(maximum)
    if scale is False or theirs == ours or (scale is None and not re.search(r"\d", maximum)):
        return mark
    if not (theirs and ours):
        raise InputError(
            f"{column} has no maximum that marks can be scaled to (found: {maximum or 'none'}). "
            "Add --no-scale to export them as they are."
        )
    if scale is None:
        raise InputError(
            f"{column} is out of {maximum}, but the bank is out of {result.final_max}. Add --scale "
            "to convert the marks, or --no-scale to export them as they are."
        )
    return (mark * theirs / ours).quantize(Decimal("0.01"), ROUND_HALF_UP)


def _decimal_mark(sheet: Sheet, column: MarkColumn) -> str:
    """Find the decimal mark that the file uses. Failing that, semicolons suggest a comma."""
    columns = dict.fromkeys((column, *sheet.columns))
    cells = [each.maximum for each in columns] + [person.maximum for person in sheet.people]
    cells += (person.row.cell(each.index) for each in columns for person in sheet.people)
    marks = (re.fullmatch(r"-?[\d., ]*\d([.,])(?:\d\d?|\d{4,})", cell) for cell in cells)
    found = next(filter(None, marks), None)
    return found[1] if found else "," if sheet.table.delimiter == ";" else "."


def _text(mark: Decimal, point: str) -> str:
    return f"{mark.normalize():f}".replace(".", point)

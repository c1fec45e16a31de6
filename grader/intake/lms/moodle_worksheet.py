"""Moodle's offline grading worksheet, in any language.

Its headings are translated, but its columns keep their order. Those in brackets may be absent:

    identifier, [name], [email and other ids], status, [dates], [group], [marker], grade,
    maximum or scale, [workflow state], can be changed, [time submitted], [text], time graded, ...

So the middle is found by what the cells hold. Headings serve where columns were moved or deleted.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.intake import names, sheet
from grader.intake.csv_table import SheetRow, SheetTable
from grader.intake.lms.dates import shown_time
from grader.intake.sheet import Ignored, Person
from grader.model.errors import InputError
from grader.model.submission import Origin

_PARTICIPANT = (
    r"participante?|teilnehmer(?:[/:*]?in)?|deelnemer|partecipante|delta[kg](?:er|are)|uczestnik"
)
_IDENTIFIER = re.compile(r"(?P<word>\D+?)\s*(?P<number>[1-9][0-9]*)")
_DECIMAL = re.compile(r"-?\d+(?P<sign>\D)\d+")  # a language pack may choose any sign
_GRADE = r"grade|bewertung|note|nota|avaliacao|calificacion|cijfer|valutazione"
_MAXIMUM = r"bestwertung|.*maxim.*|.*massima"
_SCALE = r"scale|skala|escala|bareme|scala|schaal"

# No structure tells "yes" from "no", so these are the only words that a language has to supply.
_YES = (
    "yes oui ja sí sì si sim tak ano áno da igen kyllä jah já jā taip evet bəli ya bai po iva ie "
    "tá oo có ndiyo ναι да так иә тийм כן نعم بله بلی ہاں हाँ हां হ্যাঁ ஆம் ใช่ 是 是的 はい 예 네 "
    "დიახ այո"
)
_NO = (
    "no non nein nee nej nei não nie ne nu nem ei nē hayır xeyr tidak ez jo le na níl hindi không "
    "hapana όχι нет не ні жоқ үгүй לא لا خیر نه نہیں नहीं না இல்லை ไม่ ไม่ใช่ 否 不 不是 いいえ "
    "아니오 아니요 არა ոչ"
)
_MEANS_YES = {names.squashed(word): True for word in _YES.split()}
_MEANS_YES |= {names.squashed(word): False for word in _NO.split()}


class _Layout(Struct, frozen=True, kw_only=True):
    """The positions of the columns that say what Moodle will take."""

    grade: int | None = None
    maximum: int | None = None
    scale: int | None = None
    changeable: int | None = None
    submitted: int | None = None


class _Columns:
    """Questions about what all the students' cells in one column hold."""

    def __init__(self, header: SheetRow, rows: Sequence[SheetRow]) -> None:
        self.positions = range(len(header.cells))
        self._values = {i: {row.cell(i) for row in rows} for i in self.positions}

    def values(self, column: int | None) -> set[str]:
        return {""} if column is None else self._values.get(column, {""})

    def holds_marks(self, column: int) -> bool:
        cells = self.values(column)
        return all(re.fullmatch(r"[\d., -]*", cell) or _DECIMAL.fullmatch(cell) for cell in cells)

    def holds_times(self, column: int) -> bool:
        cells = self.values(column) - {""}
        return bool(cells) and all(c == "-" or len(re.findall(r"\d+", c)) >= 4 for c in cells)

    def holds_words(self, column: int) -> bool:
        return all(re.fullmatch(r"[^\d\n]+", c) and c != "-" for c in self.values(column))

    def holds_yes_or_no(self, column: int) -> bool:
        return all(names.squashed(cell) in _MEANS_YES for cell in self.values(column))

    def holds_emails(self, column: int) -> bool:
        cells = self.values(column) - {""}
        return bool(cells) and all(re.fullmatch(r"[^@\s]+@[^@\s]+", cell) for cell in cells)

    def constant(self, column: int) -> str:
        """What every row holds, or nothing if they differ."""
        cells = self.values(column)
        return next(iter(cells)) if len(cells) == 1 else ""

    def is_maximum(self, column: int) -> bool:
        is_number = self.holds_marks(column) and self.constant(column) not in ("", "-")
        return column >= 2 and is_number and self.holds_marks(column - 1)


def is_anonymous(name: str) -> bool:
    """Whether this is what Moodle calls everyone under anonymous marking, in a common language."""
    return re.fullmatch(_PARTICIPANT, name, re.IGNORECASE) is not None


def read_worksheet(table: SheetTable) -> sheet.Sheet | None:
    """Read a grading worksheet. Gives None if the table is something else."""
    for header, first in zip(table.rows[:20], table.rows[1:], strict=False):
        for column, cell in enumerate(first.cells):
            found = _IDENTIFIER.fullmatch(cell[:100])
            if not found or len(header.cells) < 2:
                continue
            word = found["word"]
            if is_anonymous(word):
                return _worksheet(table, header, column, word)
            # "s1" is a student number, but some languages say "participant" in two signs.
            could_be = column == 0 and (len(word) > 2 or not word.isascii())
            if could_be and _is_laid_out_as_moodles(header, table.rows[table.rows.index(first) :]):
                return _worksheet(table, header, column, word)
    return None


def _is_laid_out_as_moodles(header: SheetRow, rows: Sequence[SheetRow]) -> bool:
    columns = _Columns(header, rows[:200])
    found = _by_structure(columns)
    if found.changeable is None:
        return False
    return found.submitted is not None or columns.holds_yes_or_no(found.changeable)


def _by_structure(columns: _Columns) -> _Layout:
    """Find the grade from the columns that follow it: a maximum or scale, a word, and a time."""
    for time in reversed([i for i in columns.positions if columns.holds_times(i)]):
        word = time - 1
        if columns.is_maximum(word):  # "can be changed" has been deleted
            return _Layout(grade=word - 1, maximum=word)
        if word < 3 or not columns.holds_words(word) or len(columns.values(word)) > 2:
            continue
        has_second_time = any(map(columns.holds_times, columns.positions[time + 1 :]))
        found = _Layout(changeable=word, submitted=time if has_second_time else None)
        # A workflow state may stand between the two.
        limits = (word - 1, word - 2) if columns.holds_words(word - 1) else (word - 1,)
        for limit in limits:
            if columns.is_maximum(limit):
                return replace(found, grade=limit - 1, maximum=limit)
            if "\n" in columns.constant(limit):
                return replace(found, grade=limit - 1, scale=limit)
        is_one_line_scale = columns.constant(word - 1) and not columns.holds_times(word - 1)
        if is_one_line_scale and columns.holds_yes_or_no(word):
            return replace(found, grade=word - 2, scale=word - 1)
    return _Layout()


def _layout(header: SheetRow, columns: _Columns) -> _Layout:
    found = _by_structure(columns)
    headed = sheet.columns_named(header, _GRADE)
    if found.grade is not None and found.grade not in headed:
        headed = [column for column in headed if columns.holds_marks(column)]
    if found.grade is None or (headed and found.grade not in headed):
        found = _Layout(
            grade=headed[0] if headed else None,
            maximum=sheet.column_named(header, _MAXIMUM),
            scale=sheet.column_named(header, _SCALE),
        )
    if found.changeable is None:
        answers = [i for i in columns.positions if columns.holds_yes_or_no(i)]
        answers = sheet.columns_named(header, "gradecanbechanged") or answers
        found = replace(found, changeable=answers[-1] if answers else None)
    submitted = sheet.column_named(header, "lastmodifiedsubmission")
    return found if submitted is None else replace(found, submitted=submitted)


def _worksheet(table: SheetTable, header: SheetRow, identifier: int, word: str) -> sheet.Sheet:
    numbers = {}
    for row in sheet.rows_below(table, header):
        found = _IDENTIFIER.fullmatch(row.cell(identifier)[:100])
        if found and (found["word"] == word or is_anonymous(found["word"])):
            numbers[row] = found["number"]
    rows = list(numbers)
    columns = _Columns(header, rows)
    layout = _layout(header, columns)
    before_grade = range(identifier + 1, layout.grade or 0)
    emails = [column for column in before_grade if columns.holds_emails(column)]
    keys = [c for c in sorted({*sheet.key_columns(header), *emails}) if c != identifier]
    # Under anonymous marking the status comes next, and many students share one.
    has_names = len(before_grade) >= 2 and identifier + 1 not in keys
    has_names &= bool(keys) or 2 * len(columns.values(identifier + 1)) >= len(rows)
    has_names &= identifier + 1 not in sheet.columns_named(header, "status|statut|estado|stato")
    by_headings = {person.row: person for person in sheet.people(table, header, rows)}
    locked, doubt = _locked(columns.values(layout.changeable))
    maximum = _DECIMAL.fullmatch(max(columns.values(layout.maximum), default=""))
    sign = maximum["sign"] if maximum else ""
    people = []
    for row in rows:
        person = by_headings.get(row) or Person(row=row, origin=Origin())
        ids = tuple(sheet.identifier(table, row, column) for column in keys)
        name = row.cell(identifier + 1) if has_names else ""
        origin = Origin(
            platform="moodle",
            name=person.origin.name or name or "Participant",
            lms_id=numbers[row],
            logins=tuple(filter(None, ids)),
            submitted=shown_time(row.cell(layout.submitted)),
        )
        people.append(
            replace(
                person,
                origin=origin,
                keys=ids,
                anonymous_name=word,
                possible_groups=tuple(row.cell(column) for column in before_grade[-2:]),
                maximum=row.cell(layout.maximum).replace(sign or ".", "."),
                ignored=_ignored(row, layout, locked),
            )
        )
    grade = layout.grade
    return sheet.Sheet(
        table=table,
        platform="moodle",
        header=header,
        people=tuple(people),
        columns=() if grade is None else (sheet.MarkColumn(grade, header.cells[grade]),),
        decimal_sign=sign,
        doubt=doubt and f'under "{header.cell(layout.changeable)}", {doubt}',
    )


def _locked(answers: set[str]) -> tuple[set[str], str]:
    """The cells that mean a grade cannot be changed, and a doubt if that cannot be told."""
    meanings = {cell: _MEANS_YES.get(names.squashed(cell)) for cell in answers if cell}
    unknown = sorted(cell for cell, meaning in meanings.items() if meaning is None)
    if not unknown:
        return {cell for cell, is_yes in meanings.items() if not is_yes}, ""
    if len(meanings) == 2 and len(unknown) == 1:  # the other word's opposite
        (known,) = set(meanings) - set(unknown)
        return {unknown[0] if meanings[known] else known}, ""
    return set(), (
        f'"{unknown[0]}" could mean that a grade is locked, or that it is not. Put Yes or No in '
        "that column, which Moodle does not read back."
    )


def _ignored(row: SheetRow, layout: _Layout, locked: set[str]) -> Ignored | None:
    if layout.scale is not None or re.fullmatch(r"0(?:\D0*)?", row.cell(layout.maximum)):
        return Ignored.NOT_POINTS
    return Ignored.LOCKED if row.cell(layout.changeable) in locked else None


def is_participant(sender: Origin, person: Person) -> bool:
    """Whether a download's number is this row's own. A group's number can equal it by chance."""
    if sender.lms_id != person.origin.lms_id:
        return False
    name = names.squashed(sender.name)
    if is_anonymous(sender.name) or name == names.squashed(person.anonymous_name):
        return True
    spellings = names.spellings(person.origin.name)
    if person.group:  # older releases put the group's name before each member's
        return name in spellings or name.removeprefix(names.squashed(person.group)) in spellings
    # Some sites put a username beside the name.
    words = [names.squashed(word) for word in re.split(r"[\s,()-]+", sender.name)[:20]]
    runs = {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}
    return not spellings.isdisjoint(runs)


def with_groups(people: Sequence[Person], senders: Sequence[Origin]) -> Sequence[Person]:
    """Give people their groups, where the heading is unknown but a download names the groups."""
    if any(person.group for person in people):
        return people
    senders = [sender for sender in senders if sender.platform == "moodle"]
    by_number = {person.origin.lms_id: person for person in people if person.possible_groups}
    alone = sum(s.lms_id in by_number and is_participant(s, by_number[s.lms_id]) for s in senders)
    cells = {
        (column, names.squashed(cell))
        for person in people
        for column, cell in enumerate(person.possible_groups)
        if cell != person.origin.name
    }
    named = Counter(
        column for s in senders for column in (0, 1) if (column, names.squashed(s.name)) in cells
    )
    column, together = max(named.items(), key=lambda each: each[1], default=(0, 0))
    if together == alone > 0:
        raise InputError(
            f'The download\'s "{senders[0].name}" could be a student or a group. In the worksheet, '
            'head the column of groups "Group", or delete the column of markers.'
        )
    if together <= alone:
        return people
    return [replace(person, group=person.possible_groups[column]) for person in people]

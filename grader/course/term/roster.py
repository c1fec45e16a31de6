"""Who is in a course, in which group and in which section."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.intake import names
from grader.intake.csv_table import SheetRow, SheetTable
from grader.intake.lms import read_sheet
from grader.intake.sheet import Person, Sheet, column_named, identifier, key_columns
from grader.model.errors import InputError
from grader.model.submission import Origin
from grader.storage.text import DecodedText


class Student(Struct, frozen=True, kw_only=True):
    id: str  # safe as a file name
    name: str = ""
    logins: tuple[str, ...] = ()  # usernames, emails and student numbers
    group: str = ""  # safe as a file name, and no student's id
    sections: tuple[str, ...] = ()

    @property
    def owner(self) -> str:
        """The id under which their work is handed in and marked."""
        return self.group or self.id

    @property
    def origin(self) -> Origin:
        return Origin(name=self.name, logins=tuple(dict.fromkeys((self.id, *self.logins))))


class Roster:
    """The students of the roster file, and then any `others`, such as those of an LMS."""

    def __init__(self, path: Path | None, others: Iterable[Student] = ()) -> None:
        self.students: dict[str, Student] = {}
        self._rows: dict[str, Person] = {}
        table = SheetTable(Path("the roster"), (), ",", DecodedText("", "utf-8", b""))
        sheet = read_sheet(path) if path else Sheet(table=table, header=None, people=())
        self._read(sheet)
        for student in others:
            if student.id not in self.students:
                row, origin = SheetRow(len(self._rows) + 1, (), 0), student.origin
                person = Person(row=row, origin=origin, keys=origin.logins, group=student.group)
                self.students[student.id], self._rows[student.id] = student, person
        # Its rows are in the order of `students`, so that a download's work can be matched to them.
        self.sheet = replace(sheet, people=tuple(self._rows.values()))
        self.teams: dict[str, list[str]] = {}  # the students of each owner
        for student in self.students.values():
            self.teams.setdefault(student.owner, []).append(student.id)

    @property
    def sections(self) -> list[str]:
        return sorted({section for each in self.students.values() for section in each.sections})

    def require_section(self, section: str) -> None:
        """An empty one stands for the whole course."""
        if section and section not in self.sections:
            raise InputError("The roster has no such section.")

    def _read(self, sheet: Sheet) -> None:
        ids: dict[str, str] = {}  # by their folded form
        groups: dict[str, str] = {}
        column = _id_column(sheet)
        for person in sheet.people:
            student = _student(sheet, person, column)
            group = groups.setdefault(names.folded(student.group), student.group)
            student = replace(student, group=group)
            known = self.students.get(ids.setdefault(names.folded(student.id), student.id))
            if known and replace(known, sections=student.sections) != student:
                raise InputError(
                    f'{sheet.table.path}:{person.row.line}: "{student.id}" is also on line '
                    f"{self._rows[known.id].row.line}. Give each student one id of their own."
                )
            if known:  # a person may be listed once for each section
                student = replace(student, sections=(*known.sections, *student.sections))
            self.students[student.id] = student
            if student.id not in person.keys and not sheet.platform:
                person = replace(person, origin=student.origin, keys=(student.id, *person.keys))
            self._rows.setdefault(student.id, person)
        if clashes := ids.keys() & groups.keys():
            clash = min(clashes)
            raise InputError(
                f'{sheet.table.path}:{self._rows[ids[clash]].row.line}: "{ids[clash]}" is both a '
                "student and a group. Rename the group."
            )


def _id_column(sheet: Sheet) -> int | None:
    """The first column of ids or usernames, or else of emails."""
    if sheet.header is None or len(sheet.header.cells) == 1:
        return None
    columns = key_columns(sheet.header)
    plain = column_named(sheet.header, "students?")  # which may hold ids or names
    if plain is not None and not sheet.platform:
        holds_names = all(" " in person.row.cell(plain) for person in sheet.people)
        if not (columns and holds_names):
            columns = sorted([plain, *columns])
    headings = [names.squashed(cell) for cell in sheet.header.cells]
    used = [c for c in columns if any(person.row.cell(c) for person in sheet.people)]
    return min(used, key=lambda column: "mail" in headings[column], default=None)


def _student(sheet: Sheet, person: Person, column: int | None) -> Student:
    row, origin = person.row, person.origin
    if column is None:
        given = next(iter(origin.logins), origin.lms_id or origin.name)
    else:
        given = identifier(sheet.table, row, column)
    if not given:
        raise InputError(f"{sheet.table.path}:{row.line}: this student has no id.")
    name, section = origin.name, ""
    if sheet.header:
        section = row.cell(column_named(sheet.header, "sections?"))
        if name == given:
            name = row.cell(column_named(sheet.header, "(?:student|full|display)?name"))
    return Student(
        id=names.safe_id(given),
        name=name,
        logins=tuple(filter(None, (*origin.logins, origin.lms_id))),
        group=names.safe_id(person.group) if person.group else "",
        sections=(section,) if section else (),
    )

"""A roster or gradebook as people and grade columns, and the layout of one that no LMS made."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct

from grader.intake.csv_table import SheetRow, SheetTable
from grader.intake.names import squashed
from grader.model.errors import InputError
from grader.model.submission import Origin

_LAST = r"lastname|surname|familyname|last|nachname|nom|apellidos?"
_FIRST = r"firstname|givennames?|forename|first|vorname|prenom|nombre"
_NAME = (
    r"(?:student|full|sortable|display)?names?|students?|vollstandigername|nomcomplet"
    r"|nom(?:br)?ecompleto|volledigenaam"
)
# Whose id it is matters: "Parent email", "Section ID" and "Last login" identify nobody.
_ISSUER = (
    r"(?:students?|user|sis|sisuser|sislogin|login|canvas|canvasuser|moodle|blackboard|lms|net"
    r"|network|orgdefined|campus|uni|university|college|school|institution(?:al)?|andrew|github"
    r"|gitlab|git|roster|primary|preferred|official|computing|person|kerberos)"
)
_STUDENT_NUMBER = (
    r"(?:student|studentid|id|matriculation|matric|candidate|registration|reg|roll|enroll?ment)"
    r"(?:number|num|no|nr)|[su]id|uin|cwid|sisuserid|sisid|orgdefinedid|studentcode"
    r"|matrikel(?:nummer|nr)"
    r"|numerod?etudiant|numerodidentification|numerodeid|idnummer|student(?:en)?nummer|matric[ou]la"
)
_KEY = (
    rf"{_ISSUER}?(?:ids?|identifier|idnumber|usernames?|logins?|handle|accounts?)"
    rf"|{_ISSUER}?(?:login|logon|signin|account)(?:name|id)?"
    rf"|{_ISSUER}?e?mail(?:ad+ress?e?|id)?s?|{_STUDENT_NUMBER}|users?|github"
    r"|benutzername|anmeldename|identifiant|nomdutilisateur|(?:adressede)?courriel|gebruikersnaam"
    r"|(?:nombrede|nomede)?usuario|(?:direccionde)?correo(?:electronico)?|benutzerkennung"
)
_IDENTIFYING = "|".join((_KEY, _NAME, _LAST))
_GROUP = r"(?:group|team)(?:name)?|gruppe|groupe|grupo|gruppo|groep"
_GRADE = r"grade|score|marks?|points"


class Ignored(Enum):
    """Why an LMS would not take a number in a cell."""

    LOCKED = auto()
    NOT_POINTS = auto()  # the assignment is marked on a scale, or not at all


class Person(Struct, frozen=True, kw_only=True):
    """One student's row."""

    row: SheetRow
    origin: Origin
    keys: tuple[str, ...] = ()  # the cell of each identifying column, blank ones too
    student_numbers: tuple[str, ...] = ()  # the keys whose headings say that they are no LMS's
    anonymous_name: str = ""  # what the LMS calls everyone under anonymous marking
    group: str = ""
    possible_groups: tuple[str, ...] = ()  # cells that may be the group, under unknown headings
    maximum: str = ""  # where each row states its own
    ignored: Ignored | None = None


class MarkColumn(Struct, frozen=True):
    """A column that takes marks."""

    index: int
    title: str
    maximum: str = ""


class Sheet(Struct, frozen=True, kw_only=True):
    """A roster or gradebook."""

    table: SheetTable
    platform: str = ""
    header: SheetRow | None
    people: tuple[Person, ...]
    columns: tuple[MarkColumn, ...] = ()
    test_ids: tuple[str, ...] = ()  # of accounts that staff try things with: not among `people`
    doubt: str = ""  # why it is not known which cells the LMS will take, and what to do
    decimal_sign: str = ""  # where the LMS shows it beyond doubt


def columns_named(header: SheetRow, pattern: str) -> list[int]:
    """The columns whose heading fits a pattern, ignoring case, accents, spaces and punctuation."""
    return [i for i, cell in enumerate(header.cells) if re.fullmatch(pattern, squashed(cell))]


def column_named(header: SheetRow, pattern: str) -> int | None:
    return next(iter(columns_named(header, pattern)), None)


def key_columns(header: SheetRow) -> list[int]:
    """The columns that hold ids, usernames or emails."""
    return columns_named(header, _KEY)


def has_known_headings(table: SheetTable) -> bool:
    return find_header(table, _IDENTIFYING) is not None


def find_header(table: SheetTable, *patterns: str) -> SheetRow | None:
    """The first row near the top that has all these headings: a title may stand above it."""
    top = table.rows[:20]
    return next((row for row in top if all(columns_named(row, p) for p in patterns)), None)


def rows_below(table: SheetTable, header: SheetRow) -> list[SheetRow]:
    """The rows of data, without totals, or the repeated headings of lists pasted together."""
    rows = [row for row in table.rows if row.line > header.line and row.cells != header.cells]
    rows = [row for row in rows if not _is_remark(row)]
    while rows and _is_footer(rows[-1]):
        rows.pop()
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise InputError(
                f"{table.path}:{row.line}: this row has more cells than the heading on line "
                f'{header.line}. Put quotation marks around a cell that holds "{table.delimiter}".'
            )
    return rows


def identifier(table: SheetTable, row: SheetRow, column: int | None) -> str:
    """An id, without what Brightspace or a spreadsheet's number format put around it."""
    cell = row.cell(column).removeprefix("#").strip()
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", cell, re.IGNORECASE):
        raise InputError(
            f"{table.path}:{row.line}: a spreadsheet has rounded an id to {cell}. "
            "Download the file again, or format that column as text."
        )
    if re.fullmatch(r"\d{1,3}(?:[,.' ]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


def people(table: SheetTable, header: SheetRow, rows: Iterable[SheetRow]) -> list[Person]:
    """The people in some rows, going by the headings that most lists share."""
    numbers = columns_named(header, _STUDENT_NUMBER)
    keys, full = key_columns(header), column_named(header, _NAME)
    last, first = column_named(header, _LAST), column_named(header, _FIRST)
    group = column_named(header, _GROUP)
    if last is None and first is not None:
        last = full
    found = []
    for row in rows:
        ids = tuple(identifier(table, row, column) for column in keys)
        parts = ", ".join(filter(None, (row.cell(last), row.cell(first))))
        name = parts or row.cell(full)
        if any(ids) or name:
            origin = Origin(name=name, logins=tuple(filter(None, ids)))
            own = tuple(identifier(table, row, column) for column in numbers)
            found.append(
                Person(row=row, origin=origin, keys=ids, student_numbers=own, group=row.cell(group))
            )
    return found


def plain_sheet(table: SheetTable) -> Sheet:
    """A list that staff made: any table with a heading for ids or names, or one student a line."""
    headed = [row for row in table.rows[:20] if columns_named(row, _IDENTIFYING)]
    header = max(headed, key=lambda row: len(columns_named(row, _IDENTIFYING)), default=None)
    if header is None and len(table.rows[0].cells) > 1 and columns_named(table.rows[0], _GRADE):
        raise InputError(
            f"{table.path}:{table.rows[0].line}: no heading says which column holds the students. "
            'Head that column "id", "username", "email" or "name".'
        )
    if header is None or (len(header.cells) == 1 and not columns_named(header, _LAST)):
        listed = [row for row in table.rows if header is None or row.line > header.line]
        bare = [_bare(table, row) for row in listed if not _is_remark(row)]
        return Sheet(table=table, header=header, people=tuple(bare))
    rows = rows_below(table, header)
    columns = [MarkColumn(i, header.cells[i]) for i in columns_named(header, _GRADE)]
    found = people(table, header, rows)
    return Sheet(table=table, header=header, people=tuple(found), columns=tuple(columns))


def _is_remark(row: SheetRow) -> bool:
    return row.cells[0].startswith("# ") or not any(map(str.isalnum, "".join(row.cells)))


def _is_footer(row: SheetRow) -> bool:
    # A student whose surname is Mean has other words in their row.
    words = [squashed(cell) for cell in row.cells if any(map(str.isalpha, cell))]
    return len(words) == 1 and words[0] in ("total", "totals", "average", "mean")


def _bare(table: SheetTable, row: SheetRow) -> Person:
    cells = [identifier(table, row, column) for column in range(len(row.cells))]
    filled = list(filter(None, cells))
    words = [cell for cell in filled if not re.search(r"[\d@]", cell)]
    # "Okafor, Ada" is one name that a comma split, and neither half is a username.
    if len(words) == 2 and all(word[0].isupper() for word in words):
        name = ", ".join(words)
    else:
        name = next((word for word in words if " " in word), "")
    keys = tuple("" if name and cell in words and cell in name else cell for cell in cells)
    origin = Origin(name=name, logins=tuple(filter(None, keys)))
    return Person(row=row, origin=origin, keys=keys)

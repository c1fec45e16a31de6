"""A roster or gradebook as people and grade columns, and the layout of one that no LMS made."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec import Struct

from grader.errors import InputError
from grader.intake.csv_table import SheetRow, Table
from grader.intake.names import squashed
from grader.submission import Origin

_LAST = r"lastname|surname|familyname|last|nachname|nom|apellidos?"
_FIRST = r"firstname|givennames?|forename|first|vorname|prenom|nombre"
_NAME = r"(?:student|full|sortable|display)?names?|students?|vollstandigername"
_KEY = (
    r"(?:student|user|sis|sisuser|sislogin|login|canvas|canvasuser|net|orgdefined|campus|uni"
    r"|university|andrew|github|roster)?(?:ids?|identifier|idnumber|username|login)"
    r"|(?:student|matriculation|matric|candidate|registration|roll)(?:number|no|nr)"
    r"|(?:student)?e?mail(?:ad+ress?e?)?s?|[su]id|uin|users?|github|matrikel(?:nummer|nr)"
)
_GROUP = r"(?:group|team)(?:name)?|gruppe|groupe|grupo"
_GRADE = r"grade|score|marks?|points"


class Person(Struct, frozen=True, kw_only=True):
    row: SheetRow
    origin: Origin
    keys: tuple[str, ...] = ()  # the cell of each identifying column, blank ones too
    group: str = ""
    maximum: str = ""  # where each row states its own
    locked: bool = False


class Column(Struct, frozen=True):
    """A column that takes marks."""

    index: int
    title: str
    maximum: str = ""


class Sheet(Struct, frozen=True, kw_only=True):
    table: Table
    platform: str = ""
    header: SheetRow | None
    people: tuple[Person, ...]
    columns: tuple[Column, ...] = ()
    test_ids: tuple[str, ...] = ()  # of accounts that staff try things with: not among `people`


def columns_named(header: SheetRow, pattern: str) -> list[int]:
    """The columns whose heading fits a pattern, ignoring case, accents, spaces and punctuation."""
    return [i for i, cell in enumerate(header.cells) if re.fullmatch(pattern, squashed(cell))]


def column_named(header: SheetRow, pattern: str) -> int | None:
    return next(iter(columns_named(header, pattern)), None)


def find_header(table: Table, *patterns: str) -> SheetRow | None:
    """The first row near the top that has all these headings: a title may stand above it."""
    top = table.rows[:20]
    return next((row for row in top if all(columns_named(row, p) for p in patterns)), None)


def rows_below(table: Table, header: SheetRow) -> list[SheetRow]:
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


def identifier(table: Table, row: SheetRow, column: int | None) -> str:
    """An id, without what Brightspace or a spreadsheet's number format put around it."""
    cell = row.cell(column).removeprefix("#")
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", cell, re.IGNORECASE):
        raise InputError(
            f"{table.path}:{row.line}: a spreadsheet has rounded an id to {cell}. "
            "Download the file again, or format that column as text."
        )
    if re.fullmatch(r"\d{1,3}(?:[,.' ]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


def people(table: Table, header: SheetRow, rows: Iterable[SheetRow]) -> list[Person]:
    """The people in some rows, going by the headings that most lists share."""
    keys, full = columns_named(header, _KEY), column_named(header, _NAME)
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
            found.append(Person(row=row, origin=origin, keys=ids, group=row.cell(group)))
    return found


def plain_sheet(table: Table) -> Sheet:
    """A list that staff made: any table with a heading for ids or names, or one student a line."""
    known = "|".join((_KEY, _NAME, _LAST))
    headed = [row for row in table.rows[:20] if columns_named(row, known)]
    header = max(headed, key=lambda row: len(columns_named(row, known)), default=None)
    if header is None or (len(header.cells) == 1 and not columns_named(header, _LAST)):
        listed = [row for row in table.rows if header is None or row.line > header.line]
        bare = [_bare(table, row) for row in listed if not _is_remark(row)]
        return Sheet(table=table, header=header, people=tuple(bare))
    rows = rows_below(table, header)
    columns = [Column(i, header.cells[i]) for i in columns_named(header, _GRADE)]
    found = people(table, header, rows)
    return Sheet(table=table, header=header, people=tuple(found), columns=tuple(columns))


def _is_remark(row: SheetRow) -> bool:
    return row.cells[0].startswith("# ") or not any(map(str.isalnum, "".join(row.cells)))


def _is_footer(row: SheetRow) -> bool:
    # A student whose surname is Mean has other words in their row.
    words = [squashed(cell) for cell in row.cells if any(map(str.isalpha, cell))]
    return len(words) == 1 and words[0] in ("total", "totals", "average", "mean")


def _bare(table: Table, row: SheetRow) -> Person:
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

"""The platforms whose downloads and gradebooks the grader knows."""

from __future__ import annotations

from pathlib import Path

from grader.intake import file_tree
from grader.intake.csv_table import MAX_BYTES, SheetTable, read_csv
from grader.intake.lms import (
    autolab,
    blackboard,
    brightspace,
    canvas,
    gradescope,
    moodle,
    moodle_worksheet,
)
from grader.intake.sheet import Sheet, has_known_headings, plain_sheet
from grader.model.errors import InputError

# Where two claim as much of a download, the earlier wins. Canvas's names say the least.
PLATFORMS = {
    platform.name: platform
    for platform in (
        moodle.PLATFORM,
        brightspace.PLATFORM,
        blackboard.PLATFORM,
        gradescope.PLATFORM,
        autolab.PLATFORM,
        canvas.PLATFORM,
    )
}


_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, and the older .xls


def read_sheet(path: Path) -> Sheet:
    """Read a gradebook of any platform, or a plain list of students, saved as CSV or .xlsx."""
    tables = read_tables(path)
    if len(tables) == 1:
        sheet = _sheet(tables[0])
    else:
        lists = [sheet for sheet in map(_listing_students, tables) if sheet]
        if len(lists) != 1:
            tabs = ", ".join(f'"{each.tab}"' for each in [s.table for s in lists] or tables)
            raise InputError(
                f"{path}: the class could be on any of the sheets {tabs}. Put it on one sheet, and "
                "hide the others."
            )
        sheet = lists[0]
    if not sheet.people:
        raise InputError(f"{path}: there are headings, but no students below them.")
    return sheet


def read_tables(path: Path) -> list[SheetTable]:
    """Read a CSV file as one table, or a workbook as a table for each visible sheet."""
    if path.suffix.lower() in (".yaml", ".yml", ".py", ".ipynb", ".json", ".html"):
        raise InputError(f"{path}: this is not a class list or a gradebook. Give a CSV file.")
    if (node := file_tree.at(path)).kind == "folder":
        raise InputError(f"{path}: this is a folder, and a CSV file is needed.")
    try:
        data = file_tree.read(node, MAX_BYTES)
    except file_tree.Unreadable as refusal:
        raise InputError(f"{path} {refusal}.") from None
    if not data.startswith(_WORKBOOK_STARTS):
        return [read_csv(data, path)]
    from grader.intake.workbook import tables_in

    return tables_in(data, path)


def _sheet(table: SheetTable) -> Sheet:
    tried = (platform.sheet(table) for platform in PLATFORMS.values() if platform.sheet)
    return next(filter(None, tried), None) or plain_sheet(table)


def _listing_students(table: SheetTable) -> Sheet | None:
    """One sheet of a workbook, if its headings are those of a class and not of notes or totals."""
    if not (has_known_headings(table) or moodle_worksheet.read_worksheet(table)):
        return None
    sheet = _sheet(table)
    return sheet if sheet.people else None

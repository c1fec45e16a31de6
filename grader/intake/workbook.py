"""Rosters and gradebooks that were saved as Excel workbooks."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.intake.csv_table import MAX_BYTES, MAX_COLUMNS, SheetTable, parse_table, too_wide
from grader.intake.file_tree import MB
from grader.model.errors import InputError
from grader.storage.text import DecodedText

MAX_CELLS = 20_000_000  # blank ones included, up to each row's last formatted cell

_EXACT_DIGITS = 15  # a spreadsheet rounds a longer number


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions that openpyxl skips
            yield
    except InputError:
        raise
    except Exception:  # openpyxl raises many kinds of error on what it cannot read
        raise InputError(
            f"{path}: this is not a workbook that can be read. Save it as CSV or .xlsx, with no "
            "password."
        ) from None


def tables_in(data: bytes, path: Path) -> list[SheetTable]:
    """Read each visible sheet that holds something, as the CSV file that it would be saved as."""
    import openpyxl

    with _reading(path):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"{path} is larger than the limit of {MAX_BYTES // MB} MB unpacked."
                )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            visible = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
            filled = {tab.title: rows for tab in visible if (rows := _rows(tab, path))}
    if not filled:
        raise InputError(f"{path}: the file is empty.")
    return [_table(rows, path, title) for title, rows in filled.items()]


def _rows(tab: Any, path: Path) -> dict[int, list[str]]:
    """The rows that hold something, by the number that the spreadsheet shows."""
    tab.reset_dimensions()  # the size that a file states is often wrong
    rows, cells = {}, 0
    for line, row in enumerate(tab.iter_rows(), 1):
        cells += len(row) + 1
        if cells > MAX_CELLS:
            raise InputError(f"{path}: this has more than the limit of {MAX_CELLS:,} cells.")
        texts = {i: _shown(cell) for i, cell in enumerate(row) if cell.value is not None}
        width = max((i + 1 for i, text in texts.items() if text.strip()), default=0)
        if width > MAX_COLUMNS:
            raise too_wide(path, line)
        if width:
            rows[line] = [texts.get(i, "") for i in range(width)]
    return rows


def _shown(cell: Any) -> str:
    """A cell's value as text. An id keeps the leading zeros that its format gives it."""
    value = cell.value
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if (cell.number_format or "").endswith("0%"):  # 80% is stored as 0.8, which is not its mark
        return f"{value * 100:.{_EXACT_DIGITS}G}%"
    text = f"{value:.{_EXACT_DIGITS}G}"
    if text.isdigit() and re.fullmatch(r"0+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text


def _table(rows: dict[int, list[str]], path: Path, title: str) -> SheetTable:
    width = max(map(len, rows.values()))
    if width * len(rows) > MAX_CELLS:
        raise InputError(f"{path}: this has more than the limit of {MAX_CELLS:,} cells.")
    output, lines = io.StringIO(), {}
    for number, cells in rows.items():
        start = output.tell()
        csv.writer(output).writerow(cells + [""] * (width - len(cells)))
        lines[start] = number
    table = parse_table(DecodedText(output.getvalue(), "utf-8", b""), path, ",")
    numbered = tuple(replace(row, line=lines[row.start]) for row in table.rows)
    return replace(table, rows=numbered, tab=title)


def with_marks(table: SheetTable, column: int, marks: Mapping[int, Decimal]) -> bytes:
    """A copy of the table's workbook, with one column's cell replaced in some rows."""
    import openpyxl
    from openpyxl.cell import MergedCell

    with _reading(table.path):
        book = openpyxl.load_workbook(io.BytesIO(table.path.read_bytes()))
        for line, mark in marks.items():
            cell = book[table.tab].cell(line, column + 1)
            if isinstance(cell, MergedCell):
                raise InputError(
                    f"{table.path}:{line}: the cell {cell.coordinate} is merged with another, so "
                    "it cannot hold a mark. Unmerge it."
                )
            cell.value = mark
        output = io.BytesIO()
        book.save(output)
    return output.getvalue()

"""The one reader of CSV files, and a way to change cells that keeps every other byte."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from grader.intake import file_tree
from grader.model.errors import InputError
from grader.storage.text import DecodedText, decode_text

MAX_BYTES = 50 * file_tree.MB
MAX_COLUMNS = 2_000

_SPREADSHEET_COLUMNS = 16_384  # a spreadsheet may pad each row to this with empty cells
_SAMPLE = 200_000  # characters, from which the delimiter is told


class SheetRow(Struct, frozen=True):
    """One row of a table."""

    line: int
    cells: tuple[str, ...]  # trimmed, and never turned into numbers: ids keep their zeros
    start: int  # in `SheetTable.text.text`

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class SheetTable(Struct, frozen=True):
    """The cells of a CSV file, or of one sheet of a workbook."""

    path: Path
    rows: tuple[SheetRow, ...]  # without the blank ones
    delimiter: str
    text: DecodedText
    tab: str = ""  # the sheet's name, in a workbook


def too_wide(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}:{line}: this row has more than the limit of {MAX_COLUMNS:,} columns."
    )


def read_csv(data: bytes, path: Path) -> SheetTable:
    """Read a CSV file, whatever its encoding and delimiter."""
    text = decode_text(data)
    if "\0" in text.text:
        raise InputError(f"{path}: this is not readable text. Save it as CSV, in UTF-8.")
    return parse_table(text, path)


def parse_table(text: DecodedText, path: Path, delimiter: str = "") -> SheetTable:
    """Split text into rows and cells. The delimiter is detected unless it is given."""
    lines = io.StringIO(text.text, newline="").readlines()
    hint = re.match(r'"?sep=([,;\t|])"?[,;\t]*\s*\Z', lines[0], re.IGNORECASE) if lines else None
    sample = io.StringIO(text.text[:_SAMPLE], newline="").readlines()[:200]
    delimiter = delimiter or (
        hint[1] if hint else max("\t;,|", key=lambda mark: _fit(sample, mark))
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, done, start = [], 0, 0
    try:
        for cells in reader:
            if len(cells) > _SPREADSHEET_COLUMNS or any(cells[MAX_COLUMNS:]):
                raise too_wide(path, done + 1)
            raw = "".join(lines[done : reader.line_num])
            if reader.line_num > done + 1:
                # An unclosed quote swallows the rows below it, and only strict mode objects.
                list(csv.reader([raw], delimiter=delimiter, skipinitialspace=True, strict=True))
            row = SheetRow(done + 1, tuple(map(_clean, cells[:MAX_COLUMNS])), start)
            if any(row.cells) and not (hint and done == 0):
                rows.append(row)
            done, start = reader.line_num, start + len(raw)
    except csv.Error:
        raise InputError(
            f"{path}:{done + 1}: a quotation mark in this row is never closed, or a cell is too "
            "long. Correct the row, or download the file again."
        ) from None
    if not rows:
        raise InputError(f"{path}: the file is empty.")
    return SheetTable(path, tuple(rows), delimiter, text)


def _fit(lines: list[str], delimiter: str) -> tuple[int, int, bool]:
    """How well a delimiter explains some lines: how many agree on a width, and that width."""
    try:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
    except csv.Error:
        return 0, 0, False
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    # Rows that lack their last, empty cells still speak for the delimiter.
    return count + widths.total(), width, delimiter == "," and not widths


def _clean(cell: str) -> str:
    if not cell:
        return cell
    cell = cell.replace("\xa0", " ").replace("\ufeff", "").replace("\u200b", "").strip()
    kept_as_text = re.fullmatch(r'="(.*)"|\' *(\d+)', cell)  # how people protect leading zeros
    return (kept_as_text[1] or kept_as_text[2] or "").strip() if kept_as_text else cell


def number(cell: str) -> Decimal | None:
    """A cell's value, with a decimal point or comma. None if it is no number, or may be two."""
    text = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).replace("−", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):  # 1,000 is one or a thousand
        return None
    if re.fullmatch(r"[+-]?\d{1,3}(?:,\d{3})+\.\d+|[+-]?\d{1,3}(?:\.\d{3})+,\d+", text):
        text = re.sub(r"[.,](?=.*[.,])", "", text)
    if re.fullmatch(r"[+-]?(?:\d{1,9}(?:[.,]\d{0,20})?|[.,]\d{1,20})(?:[eE][+-]0?\d)?", text):
        return Decimal(text.replace(",", "."))
    return None


def with_cells(table: SheetTable, column: int, values: Mapping[SheetRow, str]) -> bytes:
    """A copy of the file with one column's cell replaced in some rows."""
    content, mark = table.text.text, table.delimiter
    field = re.compile(rf' *(?:"[^"]*(?:""[^"]*)*")?[^{re.escape(mark)}\r\n]*')
    pieces, copied = [], 0
    for row in sorted(values, key=lambda row: row.start):
        spans = [_span(field, content, row.start)]
        while len(spans) <= column and content.startswith(mark, spans[-1][1]):
            spans.append(_span(field, content, spans[-1][1] + 1))
        start, end = spans[-1]
        lacking = column + 1 - len(spans)
        value = values[row]
        if mark in value or (not lacking and content.startswith('"', start)):
            value = f'"{value}"'
        pieces += [content[copied : end if lacking else start], mark * lacking, value]
        copied = end
    return table.text.bom + "".join([*pieces, content[copied:]]).encode(table.text.encoding)


def _span(field: re.Pattern[str], content: str, start: int) -> tuple[int, int]:
    found = field.match(content, start)
    return start, found.end() if found else start

"""The one reader of spreadsheet files, and a way to change cells that keeps every other byte."""

from __future__ import annotations

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.intake import file_tree

MAX_BYTES = 50 * file_tree.MB

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Text(Struct, frozen=True):
    """A text file's content, and how to save it the same way."""

    content: str
    encoding: str
    bom: bytes = b""


class SheetRow(Struct, frozen=True):
    line: int
    cells: tuple[str, ...]  # trimmed, and never turned into numbers: ids keep their zeros
    start: int  # in `Table.text.content`

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Table(Struct, frozen=True):
    path: Path
    rows: tuple[SheetRow, ...]  # without the blank ones
    delimiter: str
    text: Text


def decode(data: bytes) -> Text:
    """Text as editors and spreadsheets save it. Raises UnicodeError where it is not text."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return Text(data[len(bom) :].decode(encoding), encoding, bom)
    if data[:200].count(0) > len(data[:200]) / 10:
        little = data[1:200:2].count(0) >= data[0:200:2].count(0)
        encoding = "utf-16-le" if little else "utf-16-be"
        return Text(data.decode(encoding), encoding)
    for encoding in ("utf-8", "cp1252"):
        try:
            return Text(data.decode(encoding), encoding)
        except UnicodeError:
            continue
    return Text(data.decode("latin-1"), "latin-1")


def read_text(path: Path, limit: int, kind: str) -> Text:
    """A file that staff wrote. `kind` names the format that it should have."""
    try:
        if (node := file_tree.at(path)).kind == "folder":
            raise InputError(f"{path}: this is a folder, and a {kind} file is needed.")
        data = file_tree.read(node, limit)
        if data.startswith(_WORKBOOKS):
            raise InputError(f"{path}: this is a workbook or an archive. Save it as {kind}.")
        text = decode(data)
        if "\0" in text.content:
            raise UnicodeError
    except file_tree.Unreadable as refusal:
        raise InputError(f"{path} {refusal}.") from None
    except UnicodeError:
        raise InputError(
            f"{path}: this is not readable text. Save it as {kind}, in UTF-8."
        ) from None
    return text


def read_table(path: Path) -> Table:
    if path.suffix.lower() in (".yaml", ".yml", ".py", ".ipynb", ".json", ".html"):
        raise InputError(f"{path}: this is not a class list or a gradebook. Give a CSV file.")
    text = read_text(path, MAX_BYTES, "CSV")
    lines = io.StringIO(text.content, newline="").readlines()
    hint = re.match(r'"?sep=([,;\t|])"?[,;\t]*\s*\Z', lines[0], re.IGNORECASE) if lines else None
    delimiter = hint[1] if hint else max("\t;,|", key=lambda mark: _fit(lines[:200], mark))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, done, start = [], 0, 0
    try:
        for cells in reader:
            raw = "".join(lines[done : reader.line_num])
            if reader.line_num > done + 1:
                # An unclosed quote swallows the rows below it, and only strict mode objects.
                list(csv.reader([raw], delimiter=delimiter, skipinitialspace=True, strict=True))
            row = SheetRow(done + 1, tuple(map(_clean, cells)), start)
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
    return Table(path, tuple(rows), delimiter, text)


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
    cell = cell.replace("\xa0", " ").replace("\ufeff", "").replace("\u200b", "").strip()
    kept_as_text = re.fullmatch(r'="(.*)"|\'(\d+)', cell)  # how people protect leading zeros
    return (kept_as_text[1] or kept_as_text[2] or "") if kept_as_text else cell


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


def with_cells(table: Table, column: int, values: Mapping[SheetRow, str]) -> bytes:
    """The file with one column's cell replaced in some rows."""
    content, mark = table.text.content, table.delimiter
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

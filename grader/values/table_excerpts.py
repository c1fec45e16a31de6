"""The rows and columns of two tables that lie around their first difference."""

from __future__ import annotations

from typing import Any

from grader.values.compare import same
from grader.values.comparison import Comparison
from grader.values.english import clip
from grader.values.kinds.tables.comparing import Spot, TableComparer
from grader.values.kinds.tables.standin import Table
from grader.values.kinds.tables.writing import cell_text, description
from grader.values.render import scrub_volatile, to_source
from grader.values.views import TableExcerpt

_ROWS, _COLUMNS, _LEVELS = 7, 5, 3
_WIDTH = 30  # characters in a cell
_GAP = "…"


def _window(size: int, middle: int | None, most: int) -> list[int | None]:
    """Choose up to `most` places around one. None marks where others are left out."""
    start = max(0, min((middle or 0) - most // 2, size - most))
    places: list[int | None] = list(range(start, min(size, start + most)))
    if start > 0:
        places.insert(0, None)
    if start + most < size:
        places.append(None)
    return places


def _needs_quotes(text: str) -> bool:
    """Whether a text could be taken for a number, or for a text without its spaces."""
    return not text[:1].isalpha() or text != " ".join(text.split()) or text in ("True", "False")


def _text(cell: Any, *, is_marked: bool = False) -> str:
    """Write a cell much as pandas does. The one at fault keeps all its digits."""
    if cell is None:
        return "NaN"
    if type(cell) is str and not (is_marked and _needs_quotes(cell)):
        return clip(cell, _WIDTH)
    if type(cell) is float and not is_marked:
        return repr(float(f"{cell:.7g}"))
    return clip(scrub_volatile(cell_text(cell, to_source)[:200]), _WIDTH)


def _label(label: Any) -> str:
    return "" if label is None else _text(label)


def _excerpt(title: str, table: Table, spot: Spot, near: Spot) -> TableExcerpt:
    """`near` is the place in the other table, for where this one has nothing to mark."""
    row, column = (own if own is not None else other for own, other in zip(spot, near, strict=True))
    levels = list(range(-len(table.index.levels), 0))[-_LEVELS:]
    columns = [*levels, *_window(len(table.columns), max(0, column or 0), _COLUMNS)]
    rows = _window(table.index.size, row, _ROWS)

    def heading(at: int | None) -> str:
        if at is None:
            return _GAP
        return _label(table.index.names[at] if at < 0 else table.header.at(at))

    def cell(row: int | None, at: int | None) -> str:
        if row is None or at is None:
            return _GAP
        holder = table.index.levels if at < 0 else table.columns
        return _text(holder[at].cells[row], is_marked=(row, at) == spot)

    marked_rows = [-1] if spot.row is None else [n for n, r in enumerate(rows) if r == spot.row]
    marked_columns = [n for n, at in enumerate(columns) if spot.column in (None, at)]
    marked = [(r, c) for r in marked_rows for c in marked_columns if spot != Spot()]
    return TableExcerpt(
        title=title,
        caption=description(table),
        header=tuple(map(heading, columns)),
        rows=tuple(tuple(cell(row, at) for at in columns) for row in rows),
        label_columns=len(levels),
        marked=tuple(marked),
    )


def excerpts(expected: Table, actual: Table, how: Comparison) -> tuple[TableExcerpt, TableExcerpt]:
    ours = theirs = Spot()
    is_comparable = expected.is_series == actual.is_series
    comparer = TableComparer(expected, actual, how, same, to_source)
    if is_comparable and (found := comparer.first_difference()):
        ours, theirs = found.expected, found.actual
    return _excerpt("Expected", expected, ours, theirs), _excerpt("Actual", actual, theirs, ours)

"""An excerpt of a table as lines of text, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grader.report.escape import one_line
from grader.values.views import TableExcerpt


def table_lines(table: TableExcerpt) -> Iterator[str]:
    """Lay out a table in columns, with carets under the cells at fault."""
    rows = [[one_line(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=False)]

    def line(cells: Sequence[str]) -> str:
        return "  " + "  ".join(
            cell.rjust(width) for cell, width in zip(cells, widths, strict=False)
        )

    yield f"{table.title} ({table.caption}):"
    for number, row in enumerate(rows, start=-1):
        if any(row):
            yield line(row)
        carets = ["^" * len(c) if (number, n) in table.marked else "" for n, c in enumerate(row)]
        if any(carets):
            yield line(carets)

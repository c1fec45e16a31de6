"""A notebook's cells as the Python that is run for them."""

from __future__ import annotations

from collections.abc import Sequence

from grader.source.notebook import leftovers, syntax
from grader.source.notebook.cells import CodeCell, written_by


def _as_python(source: str) -> list[str]:
    lines = syntax.as_python(source.split("\n"))
    written = written_by(source)
    if written and not written.name.endswith(".py"):  # a module is there from the start
        lines[0] = f"get_ipython().write_file{tuple(written)!a}"
    return lines


def python_cells(cells: Sequence[CodeCell]) -> list[list[str]]:
    """The lines to run for each cell, which are as many as the student wrote."""
    plain = [_as_python(cell.source) for cell in cells]
    return leftovers.from_notebook(plain, [cell.is_test for cell in cells])

"""A notebook's cells as the Python that is run for them."""

from __future__ import annotations

from collections.abc import Sequence

from grader.source.notebook import leftovers, syntax
from grader.source.notebook.cells import CodeCell


def python_cells(cells: Sequence[CodeCell]) -> list[list[str]]:
    """The lines to run for each cell, which are as many as the student wrote."""
    plain = [syntax.as_python(cell.source.split("\n")) for cell in cells]
    return leftovers.from_notebook(plain, [cell.is_test for cell in cells])

"""A student's files as numbered, coloured lines, for the review pages."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup

from grader.model.result import Result
from grader.report import source
from grader.report.escape import escape_controls
from grader.report.markup import text
from grader.values.english import clip

MAX_LINES = 5_000  # of a whole submission
_MAX_LINE = 500  # characters
_MAX_COLOURED = 60_000  # characters in a file; colouring more would hold the page up


class CodeLine(NamedTuple):
    number: int
    gutter: str  # the number as people know it; in a notebook, the cell and the line in it
    html: Markup


class CodeFile(NamedTuple):
    file: str
    lines: list[CodeLine]
    left_out: int  # lines past the limit


def listings(result: Result, mask: Callable[[str], str]) -> list[CodeFile]:
    """Every file, in the order of `result.sources`."""
    found = []
    room = MAX_LINES
    for file, code in result.sources.items():
        every = code.removesuffix("\n").split("\n")
        kept = every[:room]
        room -= len(kept)
        shown = escape_controls(mask("\n".join(clip(line, _MAX_LINE) for line in kept)))
        if len(shown) <= _MAX_COLOURED:
            marked_up = [Markup(line) for line in source.highlighted(shown)]
        else:
            marked_up = [text(line) for line in shown.split("\n")]
        cells = result.cells.get(file, ())
        lines = [
            CodeLine(number, source.gutter(number, cells), html)
            for number, html in enumerate(marked_up[: len(kept)], 1)
        ]
        found.append(CodeFile(file, lines, len(every) - len(kept)))
    return found

"""What markers have given, as a section of the student's page."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from markupsafe import Markup

from grader.model.result import Result
from grader.report import source
from grader.report.escape import escape_controls
from grader.report.markup import render
from grader.values.english import clip

_LEAD_IN = 2  # lines shown above a commented one
_LINE = 240  # characters


class CommentedLine(NamedTuple):
    file: str
    code: Markup  # it ends with the commented line
    comments: list[str]


def _commented_lines(result: Result) -> list[CommentedLine]:
    by_line: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for comment in result.marking.comments:
        if comment.line:
            by_line[comment.file, comment.line].append(comment.text)
    found = []
    for (file, line), comments in sorted(by_line.items()):
        first = max(1, line - _LEAD_IN)
        lines = result.sources.get(file, "").split("\n", line)[first - 1 : line]
        cells = result.cells.get(file, ())
        # Each is coloured alone, as an excerpt may begin in the middle of a string.
        rows = []
        for number, text in enumerate(lines, first):
            shown = escape_controls(clip(text, _LINE))
            html = source.highlighted(shown)[0]
            rows.append(source.code_line(source.gutter(number, cells), shown, html))
        found.append(CommentedLine(file, Markup("".join(rows)), comments))
    return found


class CommentedCell(NamedTuple):
    file: str
    number: int
    html: Markup
    comments: list[str]


def _commented_cells(result: Result) -> list[CommentedCell]:
    found: dict[tuple[str, int], CommentedCell] = {}
    for comment in result.marking.comments:
        if cell := comment.cell:
            # Imported here, as check.html and bundles have no comments, nor these libraries.
            from grader.report.markdown import rendered

            html = Markup("<pre>{}</pre>").format(escape_controls(cell.text))
            if cell.kind == "markdown":
                html = rendered(cell.text, cell.pictures)
            first = CommentedCell(comment.file, cell.number, html, [])
            found.setdefault((comment.file, cell.number), first).comments.append(comment.text)
    return [found[place] for place in sorted(found)]


def section(result: Result) -> Markup:
    """The rubric and the comments, or nothing if there are none."""
    marking = result.marking
    criteria = [c for c in marking.criteria if c.score is not None or not marking.is_waived]
    if not (criteria or marking.comments):
        return Markup()
    return render(
        "by_hand",
        marking=marking,
        criteria=criteria,
        general=[comment for comment in marking.comments if not (comment.line or comment.cell)],
        cells=_commented_cells(result),
        lines=_commented_lines(result),
    )

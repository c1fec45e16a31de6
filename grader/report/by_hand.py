"""What markers have given, as a section of the student's page."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from markupsafe import Markup

from grader.report import source
from grader.report.escape import clip, escape_controls
from grader.report.markup import render
from grader.result import Result

_LEAD_IN = 2  # lines shown above a commented one
_LINE = 240  # characters


class CommentedLine(NamedTuple):
    file: str
    code: list[tuple[str, Markup]]  # each line's number and text; the commented one is last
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
        code = [
            (source.gutter(n, cells), Markup(source.highlighted(escape_controls(text))[0]))
            for n, text in enumerate((clip(each, _LINE) for each in lines), first)
        ]
        found.append(CommentedLine(file, code, comments))
    return found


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
        general=[comment for comment in marking.comments if not comment.line],
        lines=_commented_lines(result),
    )

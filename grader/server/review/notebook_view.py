"""A notebook's cells as the marking screen shows them: all of them, or those of one question."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from grader.course.marking.questions import cells_of
from grader.model.notebook import Cell, Output
from grader.model.result import Result
from grader.model.rubric import Criterion
from grader.report import markdown
from grader.report.markup import text
from grader.server.review.listing import CodeFile, CodeLine, listings

_MAX_RENDERED = 500_000  # characters of Markdown in a notebook; the rest is shown as it was typed

Mask = Callable[[str], str]


class ShownCell(NamedTuple):
    number: int
    lines: Sequence[CodeLine]  # if it is code that was graded
    html: Markup  # otherwise
    typed: str  # its Markdown, since rendering may have left something out
    outputs: list[Markup]


class ShownFile(NamedTuple):
    place: int  # in `file_names`
    listing: CodeFile
    cells: list[ShownCell]  # empty unless it is a notebook


class ShownWork(NamedTuple):
    files: list[ShownFile]
    is_one_question: bool = False
    is_question_lost: bool = False  # so all is shown in its place


def file_names(sources: Mapping[str, object], notebooks: Mapping[str, object]) -> list[str]:
    """Pages give a file by its place in this list, as its name may be the student's."""
    return list(dict.fromkeys([*sources, *notebooks]))


def _as_typed(content: str) -> Markup:
    return Markup("<pre>\n{}</pre>").format(text(content))  # a browser drops that first newline


def _output(output: Output, mask: Mask) -> Markup:
    if output.kind == "picture":
        return Markup('<img src="{}" alt="A picture that this cell drew">').format(output.content)
    content = mask(output.content)
    if output.kind == "html":
        return markdown.safe_html(content)
    return markdown.rendered(content) if output.kind == "markdown" else _as_typed(content)


def _cells(
    cells: Sequence[Cell], listing: CodeFile, starts: Mapping[int, int], mask: Mask
) -> Iterator[ShownCell]:
    room = _MAX_RENDERED
    for cell in cells:
        outputs = [_output(output, mask) for output in cell.outputs]
        content = mask(cell.text)
        if cell.number in starts:
            first = starts[cell.number] - 1
            lines = listing.lines[first : first + cell.text.count("\n") + 1]
            yield ShownCell(cell.number, lines, Markup(), "", outputs)
        elif not content.strip():
            yield ShownCell(cell.number, (), Markup('<p class="quiet">Empty</p>'), "", outputs)
        elif cell.kind == "markdown" and len(content) <= room:
            room -= len(content)
            yield ShownCell(cell.number, (), markdown.rendered(content, cell.pictures), content, [])
        else:
            yield ShownCell(cell.number, (), _as_typed(content), "", outputs)


def shown_work(
    result: Result, rubric: Mapping[str, Criterion], criterion: str, mask: Mask
) -> ShownWork:
    """A submission's files, or only the cells of the question that `criterion` belongs to."""
    question = rubric[criterion].question if criterion else None
    every = [each.question for each in rubric.values() if each.question]
    asked = {
        file: found
        for file, cells in result.notebooks.items()
        if question and (found := cells_of(question, every, cells))
    }
    code = {listing.file: listing for listing in listings(result, mask)}
    files = []
    for place, file in enumerate(file_names(result.sources, result.notebooks)):
        if file in asked or not asked:
            listing = code.get(file, CodeFile(file, [], 0))
            cells = asked.get(file) or result.notebooks.get(file, ())
            starts = dict(result.cells.get(file, ()))
            files.append(ShownFile(place, listing, list(_cells(cells, listing, starts, mask))))
    return ShownWork(files, bool(asked), bool(question and files and not asked))

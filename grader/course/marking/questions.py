"""Finding the cells of one question in a student's notebook.

Students add, copy and delete cells. Wherever that leaves a doubt, more cells are chosen, since a
marker can pass over a cell but cannot mark one that is hidden.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from grader.model.notebook import Cell
from grader.model.rubric import Question

_DECORATION = "#*_> \t"  # what Markdown may put before the first word of a line
_LONGEST_LABEL = 30  # characters; a longer text is a quotation, which may stop inside a number


def _holding(words: str, cells: Sequence[Cell]) -> tuple[list[int], list[int]]:
    """The places of the cells with a line that starts with these words, and of all with them."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    if len(words) <= _LONGEST_LABEL:
        pattern += r"(?!(?<=\d)\.?\d)"  # "Question 1" is neither "Question 10" nor "Question 1.2"
    holding = [place for place, cell in enumerate(cells) if re.search(pattern, cell.text)]
    at_start = re.compile(f"^[{_DECORATION}]*{pattern}", re.MULTILINE)
    return [place for place in holding if at_start.search(cells[place].text)], holding


def _starts(question: Question, cells: Sequence[Cell]) -> list[int]:
    if question.cell_id:
        return [n for n, cell in enumerate(cells) if question.cell_id in (cell.grade_id, cell.id)]
    starting, holding = _holding(question.first_text, cells)
    return starting or holding


def _end_by_text(start: int, next_text: str, cells: Sequence[Cell]) -> int | None:
    if not next_text:
        return len(cells)
    starting, holding = _holding(next_text, cells[start + 1 :])
    # An answer may mention the next question, so a mere mention counts only as a last resort.
    ends = starting[:1] or holding[-1:]
    return start + 1 + ends[0] if ends else None


def _end_by_id(start: int, other_starts: set[int], cells: Sequence[Cell]) -> int:
    """An answer may run on into cells that the student has added after it."""
    for place in range(start + 1, len(cells)):
        cell = cells[place]
        is_heading = cell.kind == "markdown" and cell.text.lstrip().startswith("#")
        if cell.grade_id or place in other_starts or (is_heading and not cells[start].is_task):
            return place
    return len(cells)


def cells_of(question: Question, every: Iterable[Question], cells: Sequence[Cell]) -> list[Cell]:
    """A question's cells, or none if the notebook has lost its start or its end.

    `every` holds all the questions of the rubric.
    """
    all_starts = {place for other in every for place in _starts(other, cells)}
    places: set[int] = set()
    for start in _starts(question, cells):
        if start in places:
            continue
        if question.cell_id:
            places.update(range(start, _end_by_id(start, all_starts, cells)))
        elif end := _end_by_text(start, question.next_text, cells):
            places.update(range(start, end))
        else:
            break
    return [cells[place] for place in sorted(places)]

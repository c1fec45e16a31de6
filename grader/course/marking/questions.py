"""Finding the cells of one question in a student's notebook.

Students add, copy and delete cells. Wherever that leaves a doubt, more cells are chosen, since a
marker can pass over a cell but cannot mark one that is hidden.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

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


def _spans_by_text(question: Question, cells: Sequence[Cell]) -> Iterator[range]:
    starting, holding = _holding(question.next_text, cells) if question.next_text else ([], [])
    for start in _starts(question, cells):
        later = bisect_right(starting, start)
        if not question.next_text:
            yield range(start, len(cells))
            return
        if later < len(starting):
            yield range(start, starting[later])
        elif holding and holding[-1] > start:  # an answer may mention it too, so the last counts
            yield range(start, holding[-1])
            return


def _end_by_id(start: int, all_starts: set[int], cells: Sequence[Cell]) -> int:
    """An answer may run on into cells that the student has added after it."""
    later = range(start + 1, len(cells))
    end = next((n for n in later if cells[n].grade_id or n in all_starts), len(cells))
    prose = (n for n in range(start + 1, end) if cells[n].kind == "markdown")
    headings = [n for n in prose if cells[n].text.lstrip().startswith("#")]
    if not headings or cells[start].is_task:
        return end
    if not cells[start].grade_id:
        return headings[0]
    # Only the heading that leads to nbgrader's next cell is likely to be the course's own.
    return headings[-1] if end < len(cells) else end


def cells_of(question: Question, every: Iterable[Question], cells: Sequence[Cell]) -> list[Cell]:
    """A question's cells, or none if the notebook has lost its start or its end.

    `every` holds all the questions of the rubric.
    """
    if question.cell_id:
        all_starts = {place for other in (question, *every) for place in _starts(other, cells)}
        spans = [range(n, _end_by_id(n, all_starts, cells)) for n in _starts(question, cells)]
    else:
        spans = list(_spans_by_text(question, cells))
    return [cells[place] for place in sorted(set().union(*spans))]

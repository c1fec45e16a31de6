"""A fix as people read it: where to look, and the changed lines among their neighbours."""

from __future__ import annotations

from collections.abc import Sequence

from grader.course.fixes.layout import margin_of
from grader.course.fixes.rows import keyword_of
from grader.course.fixes.size import MAX_LINES
from grader.execution.student_code import StudentCode
from grader.model.result import FixEdit, FixLine, Line
from grader.values.english import listed


def _beside(lines: Sequence[str], edit: FixEdit) -> tuple[str, int]:
    """Say whether new lines go "before" or "after" a line of the student's, and which."""
    below = next((n for n in range(edit.line, len(lines) + 1) if lines[n - 1].strip()), 0)
    if below and margin_of(lines[below - 1]) == margin_of(edit.insert[0]):
        return "before", below
    return "after", edit.line - 1


def hint(
    code: StudentCode, file: str, edits: Sequence[FixEdit], helpers: Sequence[str]
) -> tuple[str, tuple[Line, ...]]:
    """Say where the edits are, and nothing of what they hold. Gives the lines named as well.

    `helpers` are the other functions whose fixes are needed too.
    """
    if not edits:
        return f"Mending {listed(helpers)} is enough.", ()
    lines = code.texts[file].shown.split("\n")
    named = [code.line(file, edit.line + n) for edit in edits for n in range(edit.remove)]
    where = listed([line.label for line in named]) if named else ""
    if len(named) > MAX_LINES:  # a block
        where = f"{named[0].label} to {named[-1].label}"
    sentences = [f"Look at {where}."] if named else []
    for edit in edits:
        if not edit.remove:
            side, number = _beside(lines, edit)
            is_check = keyword_of(edit.insert[0].strip()) in ("if", "elif")
            named.append(code.line(file, number))
            what = "A check" if is_check else "Something"
            sentences.append(f"{what} is missing {side} {named[-1].label}.")
    if helpers:
        sentences.append(f"Mend {listed(helpers)} as well.")
    return " ".join(sentences), tuple(named)


def shown_lines(code: StudentCode, file: str, edits: Sequence[FixEdit]) -> tuple[FixLine, ...]:
    """Give the removed and added lines, with one unchanged line on either side of each edit."""
    lines = code.texts[file].shown.split("\n")
    shown: list[FixLine] = []
    done = 0  # the last line that has been shown

    def keep(number: int) -> None:
        if done < number <= len(lines) and lines[number - 1].strip():
            shown.append(FixLine("kept", code.line(file, number).label, lines[number - 1]))

    for edit in edits:
        keep(edit.line - 1)
        done = edit.line + edit.remove - 1
        for number in range(edit.line, done + 1):
            shown.append(FixLine("removed", code.line(file, number).label, lines[number - 1]))
        shown += (FixLine("added", "", text) for text in edit.insert)
        if all(other.line != done + 1 for other in edits if other is not edit):
            keep(done + 1)
            done += 1
    return tuple(shown)

"""Results in the terminal.

Colour is a few escape codes, written directly: importing Rich would take longer than a whole
`grader check`, and nothing here may be wrapped or read as markup.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from grader.model.result import Result, for_student
from grader.report import status
from grader.report.escape import one_line, without_commands
from grader.report.text import Span, function_lines, note_lines, say

if TYPE_CHECKING:
    from grader.report.rows import Row

_CODES = {
    "passed": "32",
    "failed": "1;31",
    "blamed": "33",
    "unchecked": "36",
    "strong": "1",
    "quiet": "2",
}
_LABELS = {"passed": "ok", "failed": "FAIL", "blamed": "ok", "unchecked": "?"}
_LISTED = 40  # students; a larger class gets a summary


def _has_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return False
    # The old Windows console prints the codes as they are. Newer terminals announce themselves.
    return sys.platform != "win32" or "WT_SESSION" in os.environ or "TERM_PROGRAM" in os.environ


def _write(lines: Iterable[Span]) -> None:
    codes = _CODES if _has_colour() else {}
    output = ""
    for line in lines:
        text = without_commands(line.text)
        output += (
            f"\x1b[{codes[line.style]}m{text}\x1b[0m\n" if line.style in codes else f"{text}\n"
        )
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(output.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def _table(result: Result) -> Iterator[Span]:
    names = [*result.functions, *(criterion.name for criterion in result.marking.pending)]
    width = max((len(one_line(name)) for name in names), default=0)
    for name, function in result.functions.items():
        state = status.state(function)
        mark = status.function_mark(function, status.adjustment_of(result, name))
        if function.blamed_on:
            mark += f" (needs {one_line(function.blamed_on)} fixed)"
        yield Span(f"  {_LABELS[state]:4}  {one_line(name):{width}}  {mark}", state)
    for criterion in result.marking.pending:
        mark = status.criterion_mark(criterion)
        yield Span(f"  {'?':4}  {one_line(criterion.name):{width}}  {mark}", "unchecked")


def _result_lines(result: Result, *, staff: bool) -> Iterator[Span]:
    subject = result.student if staff else result.file or result.student
    title = ": ".join(filter(None, (result.title or result.assignment, subject)))
    yield Span(one_line(title), "strong")
    if staff and result.status == "graded":
        yield from say(result.choice, 0, "quiet")
    if result.isolation == "process" and result.status == "graded":
        yield Span(status.UNCONFINED, "quiet")
    for doubt in result.attention:
        yield from say(f"Needs a look: {doubt}", 0, "blamed")

    for note in status.syntax_errors(result):
        yield Span()
        yield from note_lines(note, 0)
    first = status.first_to_fix(result)
    for name, function in status.in_order(result):
        if staff or name == first or status.has_feedback(function):
            yield Span()
            prefix = "Fix this first. " if name == first else ""
            yield from function_lines(name, function, staff=staff, prefix=prefix)
    for note in status.other_notes(result):
        yield Span()
        yield from note_lines(note, 0)
    if status.ran(result):
        yield Span()
        yield from _table(result)

    # The last lines are the ones that stay on the screen.
    yield Span()
    if result.adjustments and result.score is not None:
        yield Span(f"Automatic mark: {status.number(result.score)}")
        for change in result.adjustments:
            yield from say(f"{status.signed(change.points)}: {change.reason}", 1)
    yield Span(f"Mark: {status.mark_line(result)}", "strong")
    if first:
        function = result.functions[first]
        syntax = (note.at for note in function.notes if note.kind == "syntax")
        at = next(syntax, function.at)
        yield from say(f"Start with {first}{f' ({at.label})' if at else ''}.", 0, "failed")
    else:
        state, heading, sentence = status.standing(result)
        yield from say(f"{heading}. {sentence}", 0, state)
    yield from say(result.error, 1)


def print_result(result: Result, *, staff: bool = False) -> None:
    """Print what a student may see or, for staff, every case that the result holds."""
    _write(_result_lines(result if staff else for_student(result), staff=staff))


def _short_mark(row: Row) -> str:
    if row.is_unfinished:
        return f"{status.number(row.automatic or 0)}+?"
    return "-" if row.score is None else status.number(row.score)


def _marks_lines(rows: Sequence[Row]) -> Iterator[Span]:
    from grader.report.rows import class_summary

    if 0 < len(rows) <= _LISTED:
        names = [one_line(row.student, 48) for row in rows]
        marks = [_short_mark(row) for row in rows]
        width = max(len("Student"), *map(len, names))
        yield Span(f"{'Student':{width}}  {'Mark':>6}  Fix first", "strong")
        for row, name, mark in zip(rows, names, marks, strict=True):
            remark = row.fix_first if row.status == "graded" else row.status.replace("_", " ")
            remark = one_line(remark)
            if row.look:
                remark = f"{remark}  (needs a look)".lstrip()
            style = "failed" if row.status == "grader_error" else ""
            yield Span(f"{name:{width}}  {mark:>6}  {remark}".rstrip(), style)
        yield Span()
    summary = class_summary(rows)
    counts = [f"{summary.graded} graded"]
    if summary.absent:
        counts.append(f"{summary.absent} with no submission")
    if summary.errors:
        counts.append(status.count(summary.errors, "grader error"))
    if looks := sum(bool(row.look) for row in rows):
        counts.append(f"{looks} to look at")
    students = status.count(sum(not row.is_member for row in rows), "student")
    yield Span(f"{students}: {', '.join(counts)}.", "strong")
    if summary.graded:
        figures = (summary.median, summary.max_score, summary.mean, summary.low, summary.high)
        line = "Median {} of {}, mean {}, lowest {}, highest {}."
        if summary.unfinished:
            line = "Automatic marks: median {} of {}, mean {}, lowest {}, highest {}."
        yield Span(line.format(*map(status.number, figures)))
    if summary.unfinished:
        students = status.count(summary.unfinished, "student")
        yield Span(f"The rubric is unfinished for {students}. Mark it with `grader review`.")


def print_marks(rows: Sequence[Row]) -> None:
    """Print each student's mark, or only the summary for a large class."""
    _write(_marks_lines(rows))

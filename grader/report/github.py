"""A student's result in GitHub Actions: the job summary and annotations."""

import posixpath
import re
from collections.abc import Iterator

from grader.model.result import Line, Result, for_student
from grader.report import status
from grader.report.escape import escape_controls, one_line, without_commands
from grader.report.size_limit import within_limit
from grader.report.text import function_text, note_lines, plain
from grader.values.english import clip

_PER_LEVEL = 10  # GitHub drops a step's further annotations
_STATES = {
    "passed": "✓ passed",
    "failed": "✗ to fix",
    "blamed": "✓ passes with a right helper",
    "unchecked": "? not fully checked",
}


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """Put text in a code span, the only inline Markdown in which links and mentions stay text."""
    text = one_line(text).replace("|", "\\x7c")
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}"


def _block(text: str) -> str:
    return f"{_fence(text, 3)}text\n{escape_controls(text)}\n{_fence(text, 3)}"


def _sections(result: Result) -> Iterator[str]:
    yield f"## Mark: {status.mark_line(result)}"
    yield " ".join(_code(part) for part in (result.title, result.file) if part)
    if result.adjustments and result.score is not None:
        changes = [f"{status.signed(c.points)}: {c.reason}" for c in result.adjustments]
        yield _block("\n".join([f"Automatic mark: {status.number(result.score)}", *changes]))
    for note in status.syntax_errors(result):
        yield _block(plain(note_lines(note, 0)))
    first = status.first_to_fix(result)
    if first:
        yield f"### Fix this first: {_code(first)}"
        yield _block(function_text(first, result.functions[first]))
    else:
        _, heading, sentence = status.standing(result)
        yield f"### {heading}"
        yield _block(sentence)
    if status.ran(result):
        yield "| Function | Mark | Result |\n|---|--:|---|\n" + "\n".join(
            f"| {_code(name)} | {status.function_mark(f)} | {_STATES[status.state(f)]} |"
            for name, f in result.functions.items()
        )
    for name, function in status.in_order(result):
        if name != first and status.has_feedback(function):
            yield _block(function_text(name, function))
    for note in status.other_notes(result):
        yield _block(plain(note_lines(note, 0)))
    if result.isolation == "process":
        yield status.UNCONFINED


def job_summary(result: Result) -> str:
    """Markdown for the file that `GITHUB_STEP_SUMMARY` names."""
    return within_limit(
        lambda shown: "\n\n".join(filter(None, _sections(shown))) + "\n", for_student(result)
    )


def _data(text: str) -> str:
    return without_commands(escape_controls(text)).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def refusal(message: str) -> tuple[str, str]:
    """The job summary and the annotation for a check that could not start."""
    return (
        f"## Nothing was checked\n\n{_block(message)}\n",
        f"::error title=Check::{_data(message)}",
    )


def annotations(result: Result, path: str) -> list[str]:
    """Give the annotations as workflow commands. `path` is the main file's, in the repository."""
    result = for_student(result)
    path = path.replace("\\", "/")
    found: dict[str, list[str]] = {"error": [], "warning": [], "notice": []}

    def add(level: str, title: str, message: str, at: Line | None = None) -> None:
        file = path
        if at and at.file != result.file:
            file = posixpath.join(posixpath.dirname(path), at.file)
        # A notebook's lines are those of its joined cells, not of the file in the repository.
        line = f",line={at.line}" if at and at.file not in result.cells else ""
        properties = f"file={_property(file)}{line},title={_property(clip(title, 200))}"
        found[level].append(f"::{level} {properties}::{_data(clip(message, 4000))}")

    if not status.ran(result):
        add("error", *status.standing(result)[1:])
    for name, function in status.in_order(result):
        if status.has_feedback(function):
            case = status.example(function)
            places = [note.at for note in function.notes if note.kind == "syntax"]
            places += case.frames[-1:] if case else ()
            places += [note.at for note in function.notes]
            at = next(filter(None, places), function.at)
            level = "error" if status.state(function) == "failed" else "warning"
            title, _, message = function_text(name, function).partition("\n\n")
            add(level, title, message or title, at)
    for note in status.general_notes(result):
        add("warning", "Note", note.message, note.at)
    add("notice", "Mark", status.mark_line(result))
    return [command for commands in found.values() for command in commands[:_PER_LEVEL]]

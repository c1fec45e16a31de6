"""Notes on a submission's files: syntax errors, skipped statements, and names lost or replaced."""

from __future__ import annotations

import builtins
import re
import sys
import typing

from msgspec.structs import replace

from grader.execution.end_messages import happened, sentence
from grader.execution.outcome import ENDLESS, Outcome, SyntaxFault
from grader.execution.student_code import StatementRef, StudentCode
from grader.model.plan import Limits
from grader.model.result import Line, Note
from grader.source.notebook import landmarks
from grader.values.english import clip, count

_LISTED = 12
_CALLED = re.compile(r"(?<![.\w])(\w+) ?\(")
_PYTHON_2 = {
    "xrange": "range",
    "raw_input": "input",
    "unicode": "str",
    "basestring": "str",
    "unichr": "chr",
    "reduce": "functools.reduce",
}


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:] if text.startswith(("line", "cell")) else text


def syntax_note(sources: StudentCode, file: str, error: SyntaxFault) -> Note:
    at = sources.line(file, error.line, column=error.column)
    subject = f"{error.name} has" if error.name else "There is"
    return Note("syntax", f"{subject} a syntax error on {at.label}. {error.message}", at)


def statement_line(sources: StudentCode, spot: StatementRef) -> Line:
    assert sources.parsed is not None
    return sources.line(spot[0], sources.parsed.units[spot[0]][spot[1]].first)


def why_stopped(failure: Outcome, limits: Limits) -> str:
    return happened(failure.end, failure, replace(limits, cpu=limits.load, wall=limits.load))


def skipped_note(sources: StudentCode, spot: StatementRef, limits: Limits, *, strict: bool) -> Note:
    failure, at = sources.failed[spot], statement_line(sources, spot)
    why = why_stopped(failure, limits)
    inner = sources.lines(failure.frames)
    if inner and inner[-1].function and failure.end not in ENDLESS:
        why += f" (at {inner[-1].label}, in {inner[-1].function})"
    if strict:
        return Note("skipped", sentence(f"The file does not load: {at.label} {why}"), at)
    return Note("skipped", sentence(f"{_capital(at.label)} was skipped because it {why}"), at)


def _annotation_problem(kind: str, text: str) -> str:
    if kind == "invalid":
        return f"has {clip(text, 60)}, which is not a type that Python can work out."
    if text in typing.__all__:
        return f"uses {text}, which is not imported. Add this above it: from typing import {text}."
    if kind == "early":
        return f'uses {text} before it is defined. Put it in quotes, as "{text}".'
    return f"uses {clip(text, 60)}, which is not defined."


def _annotation_notes(sources: StudentCode) -> list[Note]:
    """Give a note for each distinct problem with an annotation, at its first line."""
    places: dict[tuple[str, str], Line] = {}
    for file, faults in (sources.parsed.annotations if sources.parsed else {}).items():
        for line, kind, text in faults:
            places.setdefault((file, _annotation_problem(kind, text)), sources.line(file, line))
    ending = "This costs no marks, but it can stop your file when you run it yourself."
    return [
        Note("advice", f"The annotation on {at.label} {problem} {ending}", at)
        for (_, problem), at in places.items()
    ]


def file_notes(sources: StudentCode, limits: Limits, *, strict: bool) -> list[Note]:
    notes = [Note("advice", problem) for problem in sources.unreadable.values()]
    notes += [syntax_note(sources, *found) for found in sources.broken()[:_LISTED]]
    spots = sorted(spot for spot in sources.failed if spot[1] >= 0)
    notes += [skipped_note(sources, spot, limits, strict=strict) for spot in spots[:_LISTED]]
    if more := max(0, len(spots) - _LISTED) + max(0, len(sources.broken()) - _LISTED):
        notes.append(Note("advice", f"{count(more, 'more statement')} could not be run."))
    if sum(got.fatal for (_, index), got in sources.failed.items() if index >= -1) >= 3:
        message = "After three such statements, other calls at the top level are skipped too."
        notes.append(Note("advice", message))
    notes += _annotation_notes(sources)[:_LISTED]
    if sources.was_refused_a_process:
        allowed = f"at most {limits.processes} at once" if limits.processes else "none"
        message = f"Your code was refused a process: this assignment allows {allowed}."
        notes.append(Note("advice", message))
    for at, advice in sources.misspelt_paths()[:_LISTED]:
        message = f"{_capital(at.label)} has a path that will not work here. {advice}"
        notes.append(Note("advice", message, at))
    return list(dict.fromkeys(notes))


def why_undefined(sources: StudentCode, name: str, limits: Limits, *, strict: bool) -> Note | None:
    """The syntax error or the skipped statement that would have defined `name`."""
    owner = name.partition(".")[0]
    for file, error in reversed(sources.broken()):
        if error.name in (name, owner):
            return syntax_note(sources, file, error)
    for file, index in sorted(sources.failed, reverse=True):
        if index >= 0 and sources.parsed and owner in sources.parsed.units[file][index].names:
            return skipped_note(sources, (file, index), limits, strict=strict)
    return None


def guess_at(sources: StudentCode, name: str, line: str, limits: Limits) -> str:
    """Why `line` finds no `name`, where no statement would have defined it."""
    if name in _PYTHON_2:
        return f"This is Python 2: in Python 3, write {_PYTHON_2[name]} in place of {name}."
    if name in ("true", "false", "none"):
        return f"Write {name.title()}, with a capital."
    if name in sys.stdlib_module_names and f"{name}." in line:
        return f"Is import {name} missing from the top of the file?"
    star = why_undefined(sources, "*", limits, strict=False)
    return f"It may come from an import that failed. {star.message}" if star else ""


def replacements(sources: StudentCode, file: str, code: str) -> list[Note]:
    """Functions that `code` defines or calls, whose names the file goes on to use again."""
    called = set(_CALLED.findall(code))
    marked = sources.texts[file].landmarks if file in sources.texts else ()
    staffs = [(first, last) for name, first, last in marked if name == landmarks.TEST]
    bound: dict[str, list[Line]] = {}
    for index, unit in enumerate(sources.parsed.units.get(file, ()) if sources.parsed else ()):
        is_own = not any(first <= unit.first <= last for first, last in staffs)
        if is_own and unit.kind not in ("import", "broken") and (file, index) not in sources.failed:
            for name in sorted(called.intersection(unit.names)):
                bound.setdefault(name, []).append(sources.line(file, unit.first))
    notes = []
    for name, (*earlier, last) in bound.items():
        lost = [f"the {name} on {at.label}" for at in earlier if at.text.startswith("def ")]
        if hasattr(builtins, name) and not last.text.startswith(("def ", "class ", "@")):
            lost = lost or [f"Python's own {name}"]
        if lost:
            message = f"{_capital(last.label)} replaces {lost[-1]}: a name keeps its last meaning."
            notes.append(Note("advice", message, last))
    return notes[:3]

"""Feedback as plain text, for the terminal, pytest and other platforms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.report import status as wording
from grader.report.escape import escape_controls, one_line, quoted_spaces, without_commands
from grader.result import CaseResult, Difference, FunctionResult, GroupResult, Line, Note

_PRINTED_LINES = 8
_LABELS = {"passed": "ok", "failed": "FAIL", "not_run": "--", "unchecked": "?"}


class Span(NamedTuple):
    """One line of output. Its text is already inert."""

    text: str = ""
    style: str = ""  # a state, "strong" or "quiet"; a plain output ignores it


def say(text: str, depth: int = 0, style: str = "") -> Iterator[Span]:
    for line in escape_controls(text).split("\n") if text else ():
        yield Span("  " * depth + line, style)


def plain(lines: Iterable[Span]) -> str:
    return without_commands("\n".join(line.text.rstrip(" ") for line in lines))


def _place(at: Line, depth: int) -> Iterator[Span]:
    yield from say(at.label + (f", in {at.function}" if at.function else ""), depth, "quiet")
    code = at.text.replace("\t", " ")
    shown = code.lstrip(" ")
    yield from say(shown, depth + 1)
    if at.column and shown:
        before = escape_controls(code[len(code) - len(shown) : at.column - 1])
        yield from say(" " * len(before) + "^", depth + 1, "failed")
    if at.repeats:
        yield from say(f"... and {wording.count(at.repeats, 'more call')}", depth, "quiet")


def note_lines(note: Note, depth: int, said: str = "") -> Iterator[Span]:
    yield from say(wording.unsaid(note.message, said), depth)
    if note.at:
        yield from _place(note.at, depth + 1)


def _difference(difference: Difference, depth: int) -> Iterator[Span]:
    def shown(text: str) -> str:
        return quoted_spaces(text) if difference.is_text else one_line(text, len(text) + 1)

    # Both sides start equally far before the difference, so that the caret is on the screen.
    lead = min(difference.expected_at, difference.actual_at, 30)
    quote = '"' * difference.is_text
    yield from say(f"{difference.subject[:1].upper()}{difference.subject[1:]}:", depth)
    for label, text, at in (
        ("expected", difference.expected, difference.expected_at),
        ("actual  ", difference.actual, difference.actual_at),
    ):
        start = at - lead if max(len(difference.expected), len(difference.actual)) > 64 else 0
        end = start + 64
        before = f"{label}  {'...' * (start > 0)}{quote}{shown(text[start:at])}"
        yield from say(
            f"{before}{shown(text[at:end])}{quote}{'...' * (end < len(text))}", depth + 1
        )
    yield from say(" " * len(before) + "^", depth + 1, "failed")


def _block(title: str, text: str, depth: int) -> Iterator[Span]:
    if not text:
        return
    lines = text.removesuffix("\n").split("\n")
    yield from say(title, depth)
    for line in lines[:_PRINTED_LINES]:
        yield from say("| " + one_line(line), depth + 1, "quiet")
    if len(lines) > _PRINTED_LINES:
        left = wording.count(len(lines) - _PRINTED_LINES, "more line")
        yield from say(f"... and {left}", depth + 1, "quiet")


def _pasteable(title: str, code: str, depth: int) -> Iterator[Span]:
    yield from say(title, depth)
    yield from say(code, depth + 1, "strong")


def _case(case: CaseResult, depth: int, said: str = "") -> Iterator[Span]:
    yield from say(wording.unsaid(case.message, said), depth)
    said += case.message
    if wording.unsaid(case.reason, said):
        yield from say(f"Why: {case.reason}", depth)
    if case.after:
        yield from _pasteable(wording.KEEPS_STATE, "\n".join((*case.after, case.call)), depth)
    elif wording.unsaid(case.call, said):
        yield from _pasteable("To see it, run:", case.call, depth)
    yield from _block("Input:", case.input, depth)
    difference = case.difference
    if difference and (
        difference.is_text
        or len(difference.expected) > 20
        or not (difference.expected in said and difference.actual in said)
    ):
        yield from _difference(difference, depth)
    yield from say("Where:" * bool(case.frames), depth)
    for frame in case.frames:
        yield from _place(frame, depth + 1)
    if not (difference and difference.actual == case.printed):
        yield from _block("Printed:", case.printed, depth)


def _group(group: GroupResult, said: str, *, staff: bool) -> Iterator[Span]:
    details = wording.tags(group)
    if staff or not group.hidden:
        details.append(wording.progress(group))
    title = f"{one_line(group.name)}: {wording.out_of(group)} ({', '.join(details)})"
    yield from say(f"{_LABELS[group.status]:4}  {title}", 1, group.status)
    if wording.fell_short(group) and wording.unsaid(group.hint, said):
        yield from say(f"Hint: {group.hint}", 4)
    for case in group.cases if staff else ():
        label = _LABELS.get(case.verdict, "FAIL")
        opening = case.message if case.call in case.message else case.call
        yield from say(f"{label:4}  " + opening.replace("\n", "\n      "), 4)
        yield from _case(case, 7, said=opening)


def function_lines(
    name: str, function: FunctionResult, *, staff: bool = False, prefix: str = ""
) -> Iterator[Span]:
    title = f"{prefix}{one_line(name)}: {wording.function_mark(function)}"
    yield Span(title, wording.state(function))
    said = function.summary
    story = list(say(said, 1))
    if case := wording.example(function):
        story += _case(case, 1, said)
    for note in function.notes:
        story += note_lines(note, 1, said)
    if staff and function.staff_example:
        story += say("From a hidden case (the student does not see this):", 1, "quiet")
        story += _case(function.staff_example, 2)

    checks: list[Span] = []
    # When a function could not run, its groups would only say so again, one by one.
    if staff or function.signature == "ok":
        for group in function.groups:
            if staff or wording.fell_short(group):
                checks += _group(group, said, staff=staff)
        for rule in function.rules:
            if staff or wording.fell_short(rule):
                title = f"{one_line(rule.name)}: {wording.out_of(rule)} ({rule.kind})"
                checks += say(f"{_LABELS[rule.status]:4}  {title}", 1, rule.status)
                checks += say(wording.unsaid(rule.message, said), 4)
                if wording.fell_short(rule) and wording.unsaid(rule.hint, said):
                    checks += say(f"Hint: {rule.hint}", 4)
    for part in (story, checks):
        if part:
            yield Span()
            yield from part


def function_text(name: str, function: FunctionResult, *, staff: bool = False) -> str:
    """One function's mark and feedback. Without `staff`, nothing of a hidden case is in it."""
    return plain(function_lines(name, function, staff=staff))

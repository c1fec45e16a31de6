"""Feedback as plain text, for the terminal, pytest and other platforms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.model.result import (
    CaseResult,
    Difference,
    FunctionResult,
    GroupResult,
    Line,
    Note,
    RuleResult,
)
from grader.report import status, transcript
from grader.report.credit import why_this_mark
from grader.report.escape import escape_controls, one_line, quoted_spaces, without_commands
from grader.report.mistakes import ToldMistake, how_to_run, story
from grader.report.table_text import table_lines

_PRINTED_LINES = 8
_LABELS = {"passed": "ok", "failed": "FAIL", "not_run": "--", "unchecked": "?"}
_FIX_SIGNS = {"kept": (" ", "quiet"), "removed": ("-", "failed"), "added": ("+", "passed")}


class Span(NamedTuple):
    """One line of output. Its control characters are already escaped."""

    text: str = ""
    style: str = ""  # a state, "strong" or "quiet"; a plain output ignores it


def say(text: str, depth: int = 0, style: str = "") -> Iterator[Span]:
    if not text:
        return
    for line in escape_controls(text).split("\n"):
        yield Span("  " * depth + line, style)


def plain(lines: Iterable[Span]) -> str:
    return without_commands("\n".join(line.text.rstrip(" ") for line in lines))


def _place(at: Line, depth: int, *, is_named: bool = False) -> Iterator[Span]:
    if not is_named:
        yield from say(at.label + (f", in {at.function}" if at.function else ""), depth, "quiet")
    code = at.text.replace("\t", " ")
    shown = code.lstrip(" ")
    yield from say(shown, depth + 1)
    if at.column and shown:
        before = escape_controls(code[len(code) - len(shown) : at.column - 1])
        yield from say(" " * len(before) + "^", depth + 1, "failed")
    if at.repeats:
        yield from say(f"... and {status.count(at.repeats, 'more call')}", depth, "quiet")


def note_lines(note: Note, depth: int, said: str = "") -> Iterator[Span]:
    yield from say(status.unsaid(note.message, said), depth)
    if note.at:
        yield from _place(note.at, depth + 1, is_named=note.kind == "finding")


def _difference(difference: Difference, depth: int) -> Iterator[Span]:
    def shown(text: str) -> str:
        return quoted_spaces(text) if difference.is_text else one_line(text, len(text) + 1)

    # Both sides start equally far before the difference, so that the caret is on the screen.
    lead = min(difference.expected_at, difference.actual_at, 30)
    quote = '"' if difference.is_text else ""
    yield from say(f"{difference.subject[:1].upper()}{difference.subject[1:]}:", depth)
    for label, text, at in (
        ("expected", difference.expected, difference.expected_at),
        ("actual  ", difference.actual, difference.actual_at),
    ):
        start = at - lead if max(len(difference.expected), len(difference.actual)) > 64 else 0
        end = start + 64
        opening = "..." if start > 0 else ""
        ending = "..." if end < len(text) else ""
        before = f"{label}  {opening}{quote}{shown(text[start:at])}"
        yield from say(f"{before}{shown(text[at:end])}{quote}{ending}", depth + 1)
    yield from say(" " * len(before) + "^", depth + 1, "failed")


def _block(title: str, text: str, depth: int) -> Iterator[Span]:
    if not text:
        return
    lines = text.removesuffix("\n").split("\n")
    yield from say(title, depth)
    for line in lines[:_PRINTED_LINES]:
        yield from say("| " + one_line(line), depth + 1, "quiet")
    if len(lines) > _PRINTED_LINES:
        left = status.count(len(lines) - _PRINTED_LINES, "more line")
        yield from say(f"... and {left}", depth + 1, "quiet")


def _is_plain_from(said: str, difference: Difference) -> bool:
    """Tell whether a message already gives both values, and they are easy to compare there."""
    sides = (difference.expected, difference.actual)
    if len(difference.expected) > 20:
        return False
    if difference.is_text:
        return all(side.isalnum() and repr(side) in said for side in sides)
    return all(side in said for side in sides)


def _to_paste(case: CaseResult, depth: int) -> Iterator[Span]:
    title, code = how_to_run(case)
    yield from say(title, depth)
    if "\n" not in code:
        yield from say(code, depth + 1, "strong")
        return
    # Python refuses a block of code that is pasted with an indent.
    yield Span()
    yield from say(code, 0, "strong")
    yield Span()


def _case(case: CaseResult, depth: int, said: str = "") -> Iterator[Span]:
    yield from say(status.unsaid(case.message, said), depth)
    said += case.message
    if status.unsaid(case.reason, said):
        yield from say(f"Why: {case.reason}", depth)
    if case.after or status.unsaid(case.call, said):
        yield from _to_paste(case, depth)
    screens = transcript.sides(case)
    for label, turns in screens:
        yield from say(f"{label} ({transcript.TEXT_KEY}):", depth)
        yield from say(transcript.as_text(turns), depth + 1)
    if not screens:
        yield from _block("Input:", case.input, depth)
    difference = case.difference
    if difference and difference.tables:
        for table in difference.tables:
            yield from say("\n".join(table_lines(table)), depth)
    elif difference and not difference.pictures and not _is_plain_from(said, difference):
        yield from _difference(difference, depth)
    if case.frames:
        yield from say("Where:", depth)
    for frame in case.frames:
        yield from _place(frame, depth + 1)
    if not screens and not (difference and difference.actual == case.printed):
        yield from _block("Printed:", case.printed, depth)


def _group(group: GroupResult, said: str, *, staff: bool) -> Iterator[Span]:
    details = status.tags(group)
    if staff or not group.hidden:
        details.append(status.progress(group))
    elif why := why_this_mark(group):
        details[-1] += f": {why}"
    title = f"{one_line(group.name)}: {status.out_of(group)} ({', '.join(details)})"
    yield from say(f"{_LABELS[group.status]:4}  {title}", 1, group.status)
    if status.fell_short(group) and status.unsaid(group.hint, said):
        yield from say(f"Hint: {group.hint}", 4)
    if not staff:
        return
    for case in group.cases:
        label = _LABELS.get(case.verdict, "FAIL")
        opening = case.message if case.call in case.message else case.call
        yield from say(f"{label:4}  " + opening.replace("\n", "\n      "), 4)
        yield from _case(case, 7, said=opening)


def _rule(rule: RuleResult, said: str) -> Iterator[Span]:
    title = f"{one_line(rule.name)}: {status.out_of(rule)} ({rule.kind})"
    yield from say(f"{_LABELS[rule.status]:4}  {title}", 1, rule.status)
    yield from say(status.unsaid(rule.message, said), 4)
    if status.fell_short(rule) and status.unsaid(rule.hint, said):
        yield from say(f"Hint: {rule.hint}", 4)


def _checks(function: FunctionResult, said: str, *, staff: bool) -> Iterator[Span]:
    # When a function could not run, its groups would only say so again, one by one.
    if not staff and function.signature != "ok":
        return
    if status.state(function) == "failed":
        yield from say(status.scored_with(function), 1, "quiet")
    for group in function.groups:
        if staff or status.fell_short(group):
            yield from _group(group, said, staff=staff)
    for rule in function.rules:
        if staff or status.fell_short(rule):
            yield from _rule(rule, said)


def _mistake(told: ToldMistake, *, staff: bool) -> Iterator[Span]:
    if told.heading:
        yield from say(f"{told.heading}:", 1, "strong")
    yield from say(told.message, 1)
    if told.case:
        yield from _case(told.case, 1, told.message)
    if staff and told.staff_case:
        yield from say("From a hidden case (the student does not see this):", 1, "quiet")
        yield from _case(told.staff_case, 2)


def _notes(notes: Iterable[Note], said: str) -> Iterator[Span]:
    for note in notes:
        yield from note_lines(note, 1, said)


def _fix(function: FunctionResult) -> Iterator[Span]:
    """Say where a fix lies, and show its lines if this view of the result has them."""
    if not function.fix_hint:
        return
    yield from say(status.fix_sentence(function), 1)
    width = max((len(line.label) for line in function.fix_lines), default=0)
    for line in function.fix_lines:
        sign, style = _FIX_SIGNS[line.change]
        yield from say(f"{line.label:>{width}} {sign} {line.text.expandtabs(4)}", 2, style)


def function_lines(
    name: str, function: FunctionResult, *, staff: bool = False, prefix: str = ""
) -> Iterator[Span]:
    """Give a function's mark, then its mistakes, then the groups and rules that it fails."""
    yield Span(
        f"{prefix}{one_line(name)}: {status.function_mark(function)}", status.state(function)
    )
    told = story(function)
    leading = [note for note in function.notes if note.message == told.opening]
    paragraphs = [
        [*say(told.opening, 1), *_notes(leading, told.said)],
        *(list(_mistake(mistake, staff=staff)) for mistake in told.mistakes),
        list(say(told.rest, 1)),
        list(_fix(function)),
        list(_notes((note for note in function.notes if note not in leading), told.said)),
        list(_checks(function, told.said, staff=staff)),
    ]
    for paragraph in filter(None, paragraphs):
        yield Span()
        yield from paragraph if paragraph[-1].text else paragraph[:-1]


def function_text(name: str, function: FunctionResult, *, staff: bool = False) -> str:
    """One function's mark and feedback. Without `staff`, nothing of a hidden case is in it."""
    return plain(function_lines(name, function, staff=staff))

"""Every reason for which one function lost marks, named so that students can be grouped by it."""

from __future__ import annotations

import hashlib
import re

from msgspec import Struct
from msgspec.structs import replace

from grader.model.result import CaseResult, FunctionResult, Mark, NumericAnswer, RuleResult
from grader.report import status
from grader.report.escape import escape_controls
from grader.values.english import clip_middle

MISSING = "missing"  # the key for a function that is absent, or is still a stub
_LONGEST = 700  # characters
_PLACE = re.compile(r" \([^()]*\bline \d+[^()]*\)| (?:on|in|at) (?:cell \d+, )?line \d+")
_DESIGN = {
    "made": "the helper is never called",
    "arguments": "not every call that it needs is made, with the right values",
    "obeyed": "the helper's answer is not used",
}
_SYNTAX = "It has a syntax error, or needs code that has one."


class Cause(Struct, frozen=True, array_like=True):
    """One reason for lost marks. Within a function, equal keys mean the same reason."""

    key: str
    title: str  # true of every student who has this key
    cost: Mark = 0
    example: str = ""  # this student's own, where it adds to the title
    call: str = ""  # where the example does not hold it
    answer: NumericAnswer | None = None


def _key(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=6).hexdigest()


def _cause(key: str, title: str, cost: Mark, example: str = "", call: str = "") -> Cause:
    title, example, call = (
        escape_controls(clip_middle(text, _LONGEST)) for text in (title, example, call)
    )
    return Cause(key, title, round(cost, 2), example, call)


def _with_case(key: str, title: str, cost: Mark, case: CaseResult | None) -> Cause:
    if case is None or (case.message in title and case.call in title):
        return _cause(key, title, cost)
    example = f"{case.message} Why: {case.reason}" if case.reason else case.message
    return _cause(key, title, cost, example, status.unsaid(case.call, case.message))


def _broken_rules(rule: RuleResult) -> list[Cause]:
    lost = rule.max_score - rule.score
    if rule.kind == "style":  # its level lists the codes, and each is a habit of its own
        codes = rule.level.split()
        titles = [f"It breaks the style rule {code}." for code in codes]
        return [_cause(_key(title), title, lost / len(codes)) for title in titles]
    how = _DESIGN.get(rule.level, "")
    title = f'It breaks the rule "{rule.name}"{f": {how}" if how else ""}.'
    return [_cause(_key(rule.name, rule.level), title, lost, rule.message)]


def _saved_without_mistakes(function: FunctionResult) -> list[Cause]:
    """Name the failing groups of an older result, which has only a digest of how they failed."""
    groups = [group for group in function.groups if status.fell_short(group)]
    if not groups:
        return []
    key = _key([(group.name, group.status, group.pattern) for group in groups])
    names = "; ".join(group.name for group in groups)
    cases = (case for group in groups for case in status.failures(group))
    case = function.staff_example or function.example or next(cases, None)
    lost = sum(group.max_score - group.score for group in groups)
    return [_with_case(key, f"It fails the same cases of: {names}.", lost, case)]


def _why_unusable(function: FunctionResult) -> str:
    if function.signature == "mismatch":
        return "It is not defined as the assignment asks."
    return "It is misnamed, misplaced or left unfinished."


def causes_of(function: FunctionResult, *, is_stub: bool = False) -> list[Cause]:
    """List a function's causes, from the staff's view of it. A helper's mistake is not one."""
    lost = function.max_score - function.score
    kinds = ("syntax", *status.FORFEITS)
    notes = {note.kind: note for note in reversed(function.notes) if note.kind in kinds}
    is_absent = function.signature == "missing" and not any(note.at for note in function.notes)
    if is_stub or (is_absent and not (notes or function.blamed_on)):
        return [_cause(MISSING, "It was not written.", lost)]
    causes = []
    for kind, note in notes.items():
        # What the note says after its place is the error itself, which tells one from another.
        what = _PLACE.sub("", note.message)
        title = f"{_SYNTAX} {what.partition('. ')[2]}".strip() if kind == "syntax" else what
        causes.append(
            _cause(_key(title), title, lost, note.message if note.message != what else "")
        )
    if "syntax" in notes:
        return causes
    if function.signature != "ok":
        if function.blamed_on:
            return causes
        title = _why_unusable(function)
        return [*causes, _cause(_key(title), title, lost, function.summary)]
    if not function.blamed_on:
        for mistake in function.mistakes:
            case = mistake.example or mistake.staff_example
            cause = _with_case(mistake.cause, mistake.title, mistake.cost, case)
            causes.append(replace(cause, answer=mistake.answer))
        if not function.mistakes:
            causes += _saved_without_mistakes(function)
    for rule in function.rules:
        if rule.status == "failed":
            causes += _broken_rules(rule)
    return list({cause.key: cause for cause in reversed(causes)}.values())[::-1]

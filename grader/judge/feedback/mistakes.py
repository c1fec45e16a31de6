"""A function's distinct mistakes, the costliest first, each with its cost and an example."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from grader.judge.feedback.causes import WRONG_ANSWERS, FailureCause
from grader.judge.feedback.counterexample import CounterexampleFinder, Example
from grader.judge.feedback.messages import FailureMessages
from grader.judge.feedback.symptoms import key_of, symptom_of
from grader.model.plan import Function, mark
from grader.model.result import Mistake, NumericAnswer
from grader.values.codec import Unusable, decode
from grader.values.english import clip, clip_middle
from grader.values.render import scrub_volatile, to_source
from grader.values.request import parse_call

SHOWN = 3  # mistakes of one function that get an example
_LISTED = 12  # and that a result holds at all
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d*)?(?:e[-+]?\d+)?")
_NUMBERS = 30  # of one answer, that are compared with other students'
_FLOAT_NOISE = 1e-9


class FoundMistake(NamedTuple):
    """A mistake as a result holds it, with the example that was found for it."""

    mistake: Mistake
    example: Example | None


def _to_show(causes: list[FailureCause]) -> list[FailureCause]:
    """Choose the costliest causes, but never so that a crash, or all that is visible, is hidden."""
    shown, rest = causes[:SHOWN], causes[SHOWN:]
    for is_needed in (lambda c: c.is_crash, lambda c: not c.is_hidden):
        needed = next(filter(is_needed, rest), None)
        if needed and not any(map(is_needed, shown)):
            spare = next(c for c in reversed(shown) if not c.is_crash or c is shown[1])
            shown = [*(cause for cause in shown if cause is not spare), needed]
    return shown


def _constant(cause: FailureCause) -> str:
    """Give the source of the one value that a function returns, if it always does."""
    got, verdict = cause.failed[0].failure.outcome, cause.failed[0].failure.verdict
    if not cause.is_constant or verdict not in ("wrong_value", "wrong_type", "no_return"):
        return ""
    try:
        return clip(scrub_volatile(to_source(decode(got.value))), 90)
    except Unusable:
        return ""


def _naming(function: Function, cause: FailureCause, messages: FailureMessages) -> tuple[str, str]:
    """Give a cause's key, and a sentence that is true of every student who has that key.

    Wrong answers are known by the simplest of the bank's cases that shows them, and by the answer
    that was given to it. Anything else is known by its symptom.
    """
    first = cause.starts[0]
    if constant := _constant(cause):
        title = f"{function.name} returns {constant} on every case."
        return key_of(title), title
    if first.failure.verdict not in WRONG_ANSWERS:
        title = f"{function.name} {symptom_of(function, first.case, first.failure).words}"
        title += "" if title.endswith((".", "?", "!")) else "."
        return key_of(title), title
    shown = messages.for_staff(first.case, first.failure, drawn=False)
    title = shown.message
    if parse_call(first.case.request) is None:  # a command line would name each student's file
        words = symptom_of(function, first.case, first.failure).words
        title = f"{function.name} {words}." if function.kind == "program" else title
    if shown.call not in title:
        title += f' That is on case {first.position + 1} of "{first.group.name}".'
    if shown.reason:
        title += f" Why: {shown.reason}"
    actual = shown.difference.actual if shown.difference else ""
    key = key_of(title, actual)
    if actual and actual not in title and shown.difference:
        start = max(0, shown.difference.actual_at - 20)
        part = actual[start : start + 60]
        part = repr(part) if shown.difference.is_text else part
        title += f" Where it first differs, it has {part}"
    return key, clip_middle(title, 600)


def _numeric_answer(cause: FailureCause) -> NumericAnswer | None:
    """Give the numbers in the answer by which a cause is known, if they may be rounded."""
    first = cause.starts[0]
    found, how = first.failure.mismatch, first.case.compare
    is_answer = found.verdict in ("wrong_value", "wrong_output", "wrong_change")
    if not is_answer or cause.is_constant or found.subject == "plot":
        return None
    text = scrub_volatile(to_source(found.actual)[:5000])
    written = _NUMBER.findall(text)[:_NUMBERS]
    numbers = tuple(map(float, written))
    may_round = how.tolerance or how.relative or any("." in number for number in written)
    if not (numbers and may_round and all(map(math.isfinite, numbers))):
        return None
    around = "#".join(_NUMBER.split(text)[: len(numbers) + 1])
    shape = key_of(first.group.name, str(first.position), str(first.failure.step), around)
    return NumericAnswer(shape, numbers, how.tolerance or 0, how.relative or _FLOAT_NOISE)


def find_mistakes(
    function: Function,
    causes: list[FailureCause],
    messages: FailureMessages,
    finder: CounterexampleFinder,
) -> list[FoundMistake]:
    """Name each cause, and find examples for the few that are shown."""
    shown = _to_show(causes)
    others = [cause for cause in causes if not any(cause is one for one in shown)]
    found = []
    for place, cause in enumerate([*shown, *others][:_LISTED]):
        example = finder.example(cause) if place < len(shown) else None
        key, title = _naming(function, cause, messages)
        mistake = Mistake(
            cause=key,
            title=title,
            cost=mark(cause.cost),
            costs={group: mark(cost) for group, cost in cause.costs.items()},
            hidden=cause.is_hidden,
            example=example.shown if example and not example.is_for_staff else None,
            staff_example=example.shown if example and example.is_for_staff else None,
            answer=_numeric_answer(cause),
        )
        found.append(FoundMistake(mistake, example))
    return found

"""What a student may be told of a failure that was seen with the reference's helpers in place.

Such a worker has learnt answers from the reference, so none of its text is shown. What is left is
a short value without text, the type of a built-in exception, and lines of the student's own file.
"""

from __future__ import annotations

import builtins
from typing import Any

from msgspec.structs import replace

from grader.execution.outcome import Error, Outcome
from grader.execution.verdicts import Failure
from grader.judge.feedback.messages import FailureMessages
from grader.model.plan import Case, Function
from grader.model.result import CaseResult
from grader.values.english import listed
from grader.values.render import to_source

_LONGEST = 400  # characters of a value


def _has_no_text(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_has_no_text, value))
    if type(value) is dict:
        return all(map(_has_no_text, value.items()))
    return value is None or type(value) in (bool, int, float)


def _may_show(function: Function, failure: Failure, is_fresh: bool) -> bool:
    """Tell whether the returned value is safe. Only a fresh worker has seen no hidden input."""
    actual = failure.mismatch.actual
    if actual is None or type(actual) is bool:
        return True
    visible = (case for group in function.groups if not group.hidden for case in group.cases)
    if any(case.expected[-1].value == failure.outcome.value for case in visible):
        return True
    return is_fresh and _has_no_text(actual) and len(to_source(actual)) <= _LONGEST


def _without_text(function: Function, failure: Failure, is_fresh: bool) -> Failure | None:
    """Give the failure with only what may be shown of it, or None if that is nothing."""
    found, got = failure.mismatch, failure.outcome
    if found.verdict in ("wrong_value", "wrong_type", "no_return") and not found.subject:
        if _may_show(function, failure, is_fresh):
            return Failure(found, failure.step, Outcome(got.value))
    elif found.verdict == "exception" and got.error and hasattr(builtins, got.error.kind):
        frames = tuple((file, line, "", 0) for file, line, _, _ in got.frames[-1:])
        error = Error((got.error.kind,))
        shown = Outcome(end="raised", error=error, frames=frames if is_fresh else ())
        return Failure(found, failure.step, shown)
    elif found.verdict in ("timeout", "waiting", "recursion", "memory", "output_limit"):
        return Failure(found, failure.step, Outcome(end=got.end, stretch=got.stretch))
    return None


def with_right_helpers(
    messages: FailureMessages,
    function: Function,
    case: Case,
    failure: Failure,
    helpers: list[str],
    *,
    is_fresh: bool,
    drawn: bool = True,
) -> CaseResult:
    """Describe a failure that shows only once these helpers are right."""
    if safe := _without_text(function, failure, is_fresh):
        shown = messages.failure(case, safe, drawn=drawn)
    else:
        shown = messages.unquoted(case, failure, drawn=drawn)
    message = shown.message.replace("The last step", "the last step", 1)
    message = f"With a right {listed(helpers)} in place of yours, {message}"
    return replace(shown, message=message, once_right=tuple(helpers))

"""Whether a function's answer follows its helper's.

This is judged apart from whether the answer is right, so that a slip elsewhere in the function
costs its cases and not its design as well.
"""

from __future__ import annotations

from typing import Literal

from grader.execution.outcome import Outcome
from grader.model.plan import Expected, Function

_BOOLS = ("true", "false")


def _answer(function: Function, got: Outcome) -> object:
    # A debugging print of the helper's answer is not going by it.
    printed = got.printed if function.output or got.value == "null" else ""
    return got.end, got.value, printed, got.changed, got.error, got.files, got.drawn


def differ(function: Function, one: Outcome, other: Outcome) -> bool:
    return _answer(function, one) != _answer(function, other)


def reaction(
    function: Function, usual: Expected, forced: Expected, before: Outcome, after: Outcome
) -> Literal["follows", "ignores", "unclear"]:
    """Forcing one call took the reference from `usual` to `forced`, and the student's likewise."""
    if after.fatal:
        return "ignores"
    is_changed = differ(function, before, after)
    if before.end != ("raised" if usual.raises else "returned"):
        return "follows" if is_changed and after.value == forced.value else "unclear"
    if usual.value in _BOOLS and forced.value in _BOOLS:
        if after.end != "returned":
            return "ignores"
        if before.value in _BOOLS and after.value in _BOOLS:
            if after.value != forced.value:
                return "ignores"
            return "follows" if is_changed else "unclear"
    return "follows" if is_changed else "ignores"

"""The one list of what can stand out in an input, such as a zero or a repeat.

Feedback tells mistakes apart by these, an audit explains disputed inputs by them, and a search
keeps away from those that no case of the bank has.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from grader.values.render import to_source

NUMBERS = (int, float)
CONTAINERS = (list, tuple, set, frozenset, dict, str, bytes)

ZERO = "a zero"
NEGATIVE = "a negative number"
REPEAT = "a repeated value"
EMPTY = "an empty value"


def _numbers(parts: list[Any]) -> list[Any]:
    return [part for part in parts if type(part) in NUMBERS]


def _characters(parts: list[Any]) -> set[str]:
    return set("".join(part for part in parts if type(part) is str))


def _has_repeat(parts: list[Any]) -> bool:
    """None, True and False are bound to come again, so they do not count."""
    keys = [
        part if type(part) in (*NUMBERS, str) else (to_source(part),)
        for part in parts
        if part is not None and type(part) is not bool
    ]
    return len(set(keys)) < len(keys)


# Each is asked of some parts of an input that belong together, such as the items of a list.
TRAITS: dict[str, Callable[[list[Any]], bool]] = {
    ZERO: lambda parts: 0 in _numbers(parts),
    NEGATIVE: lambda parts: any(number < 0 for number in _numbers(parts)),
    REPEAT: _has_repeat,
    EMPTY: lambda parts: any(type(part) in CONTAINERS and not part for part in parts),
    "only negative numbers": lambda parts: max(_numbers(parts), default=0) < 0,
    "a float": lambda parts: any(type(part) is float for part in parts),
    "None": lambda parts: any(part is None for part in parts),
    "a capital": lambda parts: any(map(str.isupper, _characters(parts))),
    "a space": lambda parts: any(map(str.isspace, _characters(parts))),
    "a digit": lambda parts: any(map(str.isdigit, _characters(parts))),
    "punctuation": lambda parts: any(not (c.isalnum() or c.isspace()) for c in _characters(parts)),
}
OFTEN_EXCLUDED = (ZERO, NEGATIVE, REPEAT, EMPTY)  # by the wording of a task

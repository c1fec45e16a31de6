"""Other answers that a helper might have given, to see whether its caller goes by the real one."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from grader.values.codec import Unusable, can_revive, decode, encode
from grader.values.request import HelperAnswer

_MOST = 6  # for one answer


def _unlike(value: Any) -> Iterator[Any]:
    """Give values of the same shape as this one, and so of use to the same caller."""
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float):
        yield from (value + 1, value * 2 + 100, -value - 100)
    elif kind is str:
        yield from (value + (value[-1:] or "a"), value[::-1], value[1:], "z" * len(value))
    elif kind in (list, tuple):
        yield kind(next(_unlike(item), item) for item in value)
        for at in dict.fromkeys((0, len(value) - 1) if value else ()):
            for other in islice(_unlike(value[at]), 1):
                yield kind([*value[:at], other, *value[at + 1 :]])
        if kind is list:
            yield from (value[1:], value[:1], value[::-1])
    elif kind is dict:
        yield {key: next(_unlike(item), item) for key, item in value.items()}
        yield dict(list(value.items())[1:])
    elif kind in (set, frozenset):
        yield from (kind(sorted(value, key=repr)[1:]), kind())


def other_answers(answer: HelperAnswer | None) -> list[str]:
    """List encoded values to return in this answer's place, with no change to any argument."""
    if not answer or "value" not in answer or answer.get("object"):
        return []
    text = answer["value"]
    if not can_revive(text):
        return []
    try:
        others = dict.fromkeys(encode(other) for other in _unlike(decode(text)))
    except Unusable:
        return []
    without_change = [text] if answer.get("changed") else []
    return [*without_change, *(other for other in others if other != text)][:_MOST]

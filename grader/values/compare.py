"""Whether a value is the expected one. Both are decoded data, so no student code runs here."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from grader.values import pairing
from grader.values.codec import encode
from grader.values.comparison import Comparison
from grader.values.kinds.table import kind_for
from grader.values.scalars import close, has_tolerance, normal
from grader.values.standins import Instance

__all__ = ["agrees_with_stated", "items_of", "normal", "same", "same_kind"]

_NUMBERS = (bool, int, float, complex)


def _is_number(cls: type) -> bool:
    if cls in _NUMBERS:
        return True
    kind = kind_for(cls)
    return kind is not None and kind.is_number


def items_of(value: Any) -> Sequence[Any] | None:
    """Give a value's items, if it is a sequence of any kind."""
    cls = type(value)
    if cls is list or cls is tuple:
        return value  # type: ignore[no-any-return]
    kind = kind_for(cls)
    return kind.items(value) if kind else None


def _beside(value: Any, other: Any) -> Any:
    kind = kind_for(type(value))
    return kind.counts_as(value, other) if kind else value


def same_kind(expected: Any, actual: Any, how: Comparison) -> bool:
    """Whether the types agree at the top level."""
    if type(expected) is not type(actual):
        expected, actual = _beside(expected, actual), _beside(actual, expected)
    wanted, got = type(expected), type(actual)
    if wanted is got:
        kind = kind_for(wanted)
        if kind is None or kind.same_type(expected, actual):
            return True
    elif _is_number(wanted) and _is_number(got):
        # sum([]) is 0, not 0.0, so a whole number will do for a float.
        if how.numbers == "any" or (wanted, got) == (float, int):
            return True
        return has_tolerance(how) and (wanted, got) == (int, float)
    if how.sequences != "any":
        return False
    if items_of(expected) is not None and items_of(actual) is not None:
        return True
    return {wanted, got} in ({set, frozenset}, {bytes, bytearray})


def _sort_key(value: Any, how: Comparison) -> tuple[Any, ...]:
    """Give a key by which values that may be the same sort near one another."""
    if type(value) in (bool, int, float, Fraction) and value == value:
        return 0, value
    if type(value) is str:
        return 1, normal(value, how)
    if (items := items_of(value)) is not None:
        keys = [_sort_key(item, how) for item in items]
        return 2, sorted(keys) if how.order == "any-nested" else keys
    return 3, encode(value)


def _unordered(expected: Sequence[Any], actual: Sequence[Any], how: Comparison) -> bool:
    """Whether two collections hold the same items, which `how` compares, in any order."""
    if len(expected) != len(actual):
        return False
    ours, theirs = (sorted(side, key=lambda v: _sort_key(v, how)) for side in (expected, actual))
    if all(same(a, b, how) for a, b in zip(ours, theirs, strict=True)):
        return True
    if len(ours) > pairing.MOST:
        return False
    missing, _ = pairing.unpaired(ours, theirs, lambda a, b: same(a, b, how))
    return not missing


def _same_dict(expected: dict[Any, Any], actual: dict[Any, Any], how: Comparison) -> bool:
    if len(expected) != len(actual):
        return False
    keys = {key: key for key in actual}
    if all(key in keys for key in expected):
        return all(same(k, keys[k], how) and same(v, actual[k], how) for k, v in expected.items())
    ours, theirs = (
        [Instance("", {"key": key, "value": value}) for key, value in side.items()]
        for side in (expected, actual)
    )
    return _unordered(ours, theirs, how)


def _same_items(ours: Sequence[Any], theirs: Sequence[Any], how: Comparison) -> bool:
    if how.order != "exact":
        return _unordered(ours, theirs, how.for_items())
    if len(ours) != len(theirs):
        return False
    return all(same(a, b, how) for a, b in zip(ours, theirs, strict=True))


def same(expected: Any, actual: Any, how: Comparison) -> bool:
    """Whether `actual` is a right answer where `expected` is the reference's."""
    if type(expected) is not type(actual):
        expected, actual = _beside(expected, actual), _beside(actual, expected)
    cls = type(expected)
    if cls is type(actual):
        if cls is str:
            return normal(expected, how) == normal(actual, how)
        if cls in _NUMBERS:
            return close(expected, actual, how)
    if not same_kind(expected, actual, how):
        return False
    if cls is dict:
        return _same_dict(expected, actual, how)
    if cls is set or cls is frozenset:
        return _unordered(list(expected), list(actual), how.for_items())
    if _is_number(cls):
        return close(expected, actual, how)
    kind = kind_for(cls)
    if kind and cls is type(actual) and not kind.agrees(expected, actual, how, same):
        return False
    ours, theirs = items_of(expected), items_of(actual)
    if ours is None or theirs is None:
        return kind is not None or bool(expected == actual)
    if getattr(expected, "more", False) != getattr(actual, "more", False):
        return False
    return _same_items(ours, theirs, how)


def agrees_with_stated(value: Any, stated: Any, how: Comparison) -> bool:
    """Whether what a bank states under `returns` describes the reference's value.

    YAML has only plain data, so a list may stand for an array, and a mapping for a table.
    """
    kind = kind_for(type(value))
    if kind is None:
        return same(value, stated, how)
    how = replace(how, sequences="any")
    return same(value, stated, how) or kind.agrees_with_stated(value, stated, how, same)

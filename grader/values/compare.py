"""Whether a value is the expected one. Both are decoded data, so no student code runs here."""

from __future__ import annotations

import cmath
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from grader.values.codec import encode
from grader.values.comparison import Comparison
from grader.values.standins import Array, Instance, Items

RELATIVE = 1e-9
NEAR_ZERO = 1e-12

_NUMBERS = (bool, int, float, complex, Fraction, Decimal)
_MATCHED = 300  # items; longer lists in any order are only sorted and compared


def normal(text: str, how: Comparison) -> str:
    if how.case == "ignore":
        text = text.casefold()
    if how.whitespace == "trailing":
        return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))
    if how.whitespace != "exact":
        return (" " if how.whitespace == "collapse" else "").join(text.split())
    return text


def items_of(value: Any) -> Sequence[Any] | None:
    kind = type(value)
    if kind is list or kind is tuple:
        return value  # type: ignore[no-any-return]
    return value.items if kind is Items or kind is Array else None


def same_kind(expected: Any, actual: Any, how: Comparison) -> bool:
    """Whether the types agree at the top level."""
    wanted, got = type(expected), type(actual)
    if wanted in _NUMBERS and got in _NUMBERS:
        if wanted is got or how.numbers == "any":
            return True
        # sum([]) is 0, not 0.0, so a whole number will do for a float.
        inexact = how.tolerance is not None or how.relative is not None
        return (wanted, got) == (float, int) or (inexact and (wanted, got) == (int, float))
    if how.sequences == "any":
        if items_of(expected) is not None and items_of(actual) is not None:
            return True
        if {wanted, got} in ({set, frozenset}, {bytes, bytearray}):
            return True
    if wanted is not got:
        return False
    return expected.kind == actual.kind if wanted in (Items, Instance) else True


def _close(expected: Any, actual: Any, how: Comparison) -> bool:
    stated = how.tolerance is not None or how.relative is not None
    try:
        if expected == actual or (expected != expected and actual != actual):
            return True
        if not stated and not isinstance(expected, float | complex):
            return False
        relative = how.relative or 0.0
        if how.relative is None and how.tolerance != 0 and isinstance(expected, float | complex):
            relative = RELATIVE
        absolute = (how.tolerance or 0.0) if stated else NEAR_ZERO
        if not isinstance(expected, float | complex) and not isinstance(actual, float | complex):
            apart = abs(Fraction(expected) - Fraction(actual))
            return apart <= max(Fraction(absolute), Fraction(relative) * abs(Fraction(expected)))
        return cmath.isclose(complex(expected), complex(actual), rel_tol=relative, abs_tol=absolute)
    except (ArithmeticError, ValueError):  # too large for a float, or not finite
        return False


def _sort_key(value: Any, how: Comparison) -> tuple[Any, ...]:
    """Values that may be the same sort near one another."""
    if type(value) in (bool, int, float, Fraction) and value == value:
        return 0, value
    if type(value) is str:
        return 1, normal(value, how)
    if (items := items_of(value)) is not None:
        keys = [_sort_key(item, how) for item in items]
        return 2, sorted(keys) if how.order == "any-nested" else keys
    return 3, encode(value)


def _pairs_up(expected: Sequence[Any], actual: Sequence[Any], fits: Callable[..., bool]) -> bool:
    """Whether each can have a partner of its own. With a tolerance, first come is not enough."""
    options = [[n for n, item in enumerate(actual) if fits(wanted, item)] for wanted in expected]
    taken: dict[int, int] = {}

    def seat(index: int, tried: set[int]) -> bool:
        for option in sorted(options[index], key=taken.__contains__):
            if option not in tried:
                tried.add(option)
                if option not in taken or seat(taken[option], tried):
                    taken[option] = index
                    return True
        return False

    return all(seat(index, set()) for index in range(len(expected)))


def _unordered(expected: Sequence[Any], actual: Sequence[Any], how: Comparison) -> bool:
    """`how` is for the items."""
    if len(expected) != len(actual):
        return False
    ours, theirs = (sorted(side, key=lambda v: _sort_key(v, how)) for side in (expected, actual))
    if all(same(a, b, how) for a, b in zip(ours, theirs, strict=True)):
        return True
    return len(ours) <= _MATCHED and _pairs_up(ours, theirs, lambda a, b: same(a, b, how))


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


def same(expected: Any, actual: Any, how: Comparison) -> bool:
    if not same_kind(expected, actual, how):
        return False
    kind = type(expected)
    if kind in _NUMBERS:
        return _close(expected, actual, how)
    if kind is str:
        return normal(expected, how) == normal(actual, how)
    if kind is dict:
        return _same_dict(expected, actual, how)
    if kind is Instance:
        # What else an object keeps is the student's own business.
        own = actual.attributes
        return all(k in own and same(v, own[k], how) for k, v in expected.attributes.items())
    inner = replace(how, order="exact") if how.order == "any" else how
    if kind is set or kind is frozenset:
        return _unordered(list(expected), list(actual), inner)
    ours, theirs = items_of(expected), items_of(actual)
    if ours is None or theirs is None:
        return bool(expected == actual)
    if getattr(expected, "more", False) != getattr(actual, "more", False):
        return False
    if kind is Array and type(actual) is Array and expected.shape != actual.shape:
        return False
    if how.order != "exact":
        return _unordered(ours, theirs, inner)
    return len(ours) == len(theirs) and all(
        same(a, b, how) for a, b in zip(ours, theirs, strict=True)
    )

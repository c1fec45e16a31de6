"""Whether two numbers, or two texts, agree under a bank's `compare` keys."""

from __future__ import annotations

import cmath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison


RELATIVE = 1e-9
NEAR_ZERO = 1e-12


def normal(text: str, how: Comparison) -> str:
    """Rewrite a text without the capitals and whitespace that the bank lets pass."""
    if how.case == "ignore":
        text = text.casefold()
    if how.whitespace == "trailing":
        return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))
    if how.whitespace != "exact":
        return (" " if how.whitespace == "collapse" else "").join(text.split())
    return text


def has_tolerance(how: Comparison) -> bool:
    return how.tolerance is not None or how.relative is not None


def margins(how: Comparison, *, is_float: bool) -> tuple[float, float]:
    """Give the relative and the absolute error that an expected number allows."""
    if not has_tolerance(how):
        return (RELATIVE, NEAR_ZERO) if is_float else (0.0, 0.0)
    if how.relative is None and how.tolerance != 0 and is_float:
        return RELATIVE, how.tolerance or 0.0
    return how.relative or 0.0, how.tolerance or 0.0


def close(expected: Any, actual: Any, how: Comparison) -> bool:
    """Whether two numbers of any types agree. NaN agrees with NaN."""
    try:
        if expected == actual or (expected != expected and actual != actual):
            return True
        is_float = isinstance(expected, float | complex)
        if not is_float and not has_tolerance(how):
            return False
        relative, absolute = margins(how, is_float=is_float)
        if is_float or isinstance(actual, float | complex):
            ours, theirs = complex(expected), complex(actual)
            return cmath.isclose(ours, theirs, rel_tol=relative, abs_tol=absolute)
        from fractions import Fraction

        apart = abs(Fraction(expected) - Fraction(actual))
        return apart <= max(Fraction(absolute), Fraction(relative) * abs(Fraction(expected)))
    except (ArithmeticError, ValueError):  # too large for a float, or not finite
        return False

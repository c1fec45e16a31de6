"""Whether two numbers, or two texts, agree under a bank's `compare` keys."""

from __future__ import annotations

import cmath
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison


RELATIVE = 1e-9
NEAR_ZERO = 1e-12  # the most that rounding may leave of a true zero
_LEAST_NOISE = 1e-19  # and about the least, from numbers of an everyday size
_SMALL = 1e-6  # where all of a function's answers are below this, they are on a scale of their own
_TRIGONOMETRY = math.cos(math.pi / 2)  # what is left of a zero since pi itself is rounded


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


def is_residue(number: complex) -> bool:
    """Whether a tiny number is a few of a float's last digits, perhaps divided by a count."""
    from fractions import Fraction

    for unit in (1.0, _TRIGONOMETRY):
        digits = math.frexp(max(abs(number.real), abs(number.imag)) / unit)[0]
        if math.isclose(Fraction(digits).limit_denominator(50_000), digits, rel_tol=1e-15):
            return True
    return False


def _is_zero(expected: complex, how: Comparison) -> bool:
    """Whether a reference's number stands for zero. A photon's energy is as small, and does not."""
    size = abs(expected)
    if not _LEAST_NOISE < size <= NEAR_ZERO:
        return size == 0
    if float(f"{size:.6g}") == size:
        return False  # someone wrote it down
    is_dwarfed = size < how.scale * NEAR_ZERO / 10
    return is_dwarfed or is_residue(expected)


def margins(how: Comparison, *, is_float: bool) -> tuple[float, float]:
    """Give the most relative and absolute error that any expected number allows."""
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
            if not has_tolerance(how) and not cmath.isclose(ours, theirs, rel_tol=relative):
                noise = absolute * how.scale if 0 < how.scale < _SMALL else absolute
                return abs(ours - theirs) <= noise and _is_zero(ours, how)
            return cmath.isclose(ours, theirs, rel_tol=relative, abs_tol=absolute)
        from fractions import Fraction

        apart = abs(Fraction(expected) - Fraction(actual))
        return apart <= max(Fraction(absolute), Fraction(relative) * abs(Fraction(expected)))
    except (ArithmeticError, ValueError):  # too large for a float, or not finite
        return False

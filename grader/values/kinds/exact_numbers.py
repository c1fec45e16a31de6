"""Fractions and decimals. They decode as themselves, since neither runs anyone's code."""

from __future__ import annotations

import sys
from typing import Any

from grader.values.kinds.base import Encoder, ToSource, ValueKind, is_a
from grader.values.limits import TOO_LARGE, Unusable, typed

_MAX_BITS = 20_000  # reducing a fraction takes quadratic time


def _is_fraction(cls: type) -> bool:
    return is_a(cls, "fractions", "Fraction")


def _fraction(content: list[Any]) -> Any:
    from fractions import Fraction

    parts = typed(content, int, int)
    if max(part.bit_length() for part in parts) > _MAX_BITS:
        raise Unusable(TOO_LARGE)
    return Fraction(*parts)


def _decimal(text: str) -> Any:
    from decimal import Decimal

    number = Decimal(text)
    if len(text) > _MAX_BITS or abs(number.adjusted()) > _MAX_BITS:
        raise Unusable(TOO_LARGE)
    return Decimal("NaN") if number.is_nan() else number


class ExactNumberKind(ValueKind):
    tags = {"fraction": list, "decimal": str}
    is_number = True

    def recognises(self, cls: type) -> bool:
        return _is_fraction(cls) or is_a(cls, "decimal", "Decimal")

    def encode(self, value: Any, encoder: Encoder) -> Any:
        if _is_fraction(type(value)):
            return {"fraction": encoder.each((value.numerator, value.denominator))}
        return {"decimal": encoder.tree(sys.modules["decimal"].Decimal.__str__(value))}

    def decode(self, tag: str, content: Any) -> Any:
        return _fraction(content) if tag == "fraction" else _decimal(content)

    def source(self, value: Any, to_source: ToSource) -> str:
        if _is_fraction(type(value)):
            return f"Fraction({to_source(value.numerator)}, {to_source(value.denominator)})"
        return repr(value)

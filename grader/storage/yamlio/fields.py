"""What the records that describe a bank's YAML have in common. This imports no YAML library."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from grader.model.errors import BankError, Place

_MAX_POINTS = 1_000_000

T = TypeVar("T")
Key = tuple[str | int, ...]  # the keys and indexes that lead to a value

Source = Annotated[str, Meta(description="Python source.", extra={"python": True})]
Points = Annotated[float | str, Meta(description="A number, or a fraction such as 1/3.")]


class Spec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Keys with values, as a bank writes them."""


def as_list(value: T | list[T]) -> list[T]:
    """For a key that takes one value or several."""
    return value if isinstance(value, list) else [value]


def read_points(value: float | str, place: Place) -> Fraction:
    text = str(value).strip()
    if isinstance(value, float) or re.fullmatch(r"-?\d{1,9}(\.\d{1,9}| ?/ ?0*[1-9]\d{0,8})?", text):
        amount = Fraction(text.replace(" ", ""))
        if 0 <= amount <= _MAX_POINTS:
            return amount
        raise BankError(place, f"points must be from 0 to {_MAX_POINTS:,}.")
    raise BankError(place, f'points must be a number such as 4, 2.5 or 1/3, not "{text[:40]}".')

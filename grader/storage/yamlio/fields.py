"""What the records that describe a bank's YAML have in common. This imports no YAML library."""

from __future__ import annotations

from typing import Annotated, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")
Key = tuple[str | int, ...]  # the keys and indexes that lead to a value

Source = Annotated[str, Meta(description="Python source.", extra={"python": True})]
Points = Annotated[float | str, Meta(description="A number, or a fraction such as 1/3.")]


class Spec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Keys with values, as a bank writes them."""


def as_list(value: T | list[T]) -> list[T]:
    """For a key that takes one value or several."""
    return value if isinstance(value, list) else [value]

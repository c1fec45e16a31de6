"""How strictly two values are compared: a bank's `compare` keys, with their defaults."""

from __future__ import annotations

from msgspec import Struct

from grader.values.limits import TAKE


class Comparison(Struct, frozen=True, kw_only=True, omit_defaults=True):
    tolerance: float | None = None
    relative: float | None = None
    order: str = "exact"
    sequences: str = "exact"
    numbers: str = "exact"
    case: str = "exact"
    whitespace: str = "exact"
    message: str = "ignore"
    prompts: str = "ignore"
    take: int = TAKE
    objects: str = "whole"
    rows: str = "exact"
    columns: str = "exact"
    index: str = "compare"
    dtypes: str = "ignore"
    names: str = "ignore"
    plots: str = "compare"
    styles: str = "ignore"


STRICT = Comparison()

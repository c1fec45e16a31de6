"""How strictly two values are compared: a bank's `compare` keys, with their defaults."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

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
    debug: str = "compare"
    take: int = TAKE
    objects: str = "whole"
    rows: str = "exact"
    columns: str = "exact"
    index: str = "compare"
    dtypes: str = "ignore"
    names: str = "ignore"
    plots: str = "compare"
    styles: str = "ignore"
    # No key of a bank: the size of the function's largest answer, where some answers are tiny.
    scale: float = 0.0

    def for_items(self) -> Comparison:
        """Give the comparison for a collection's items: `order: any` is for the outermost alone."""
        return replace(self, order="exact") if self.order == "any" else self

    def within(self, tolerance: float, relative: float | None = None) -> Comparison:
        return replace(self, tolerance=tolerance, relative=relative)

    def for_labels(self) -> Comparison:
        """Give the comparison for the labels of a table or a plot, which have no tolerance."""
        return replace(self, order="exact", tolerance=None, relative=None)


STRICT = Comparison()

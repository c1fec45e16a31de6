"""Noting how large a function's answers are, so that a tiny one can be told from a rounded zero."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from grader.model.plan import Case
from grader.values.codec import children, decode
from grader.values.kinds.tables.standin import Table
from grader.values.scalars import NEAR_ZERO, is_residue

_MAY_BE_TINY = re.compile(r'\de-(?:1[2-9]|[2-9]\d|\d{3})|\{"(?:table|data8)":')


def _sizes(value: Any) -> Iterator[float]:
    """Give the size of each float in a decoded value, apart from zeros and infinities."""
    if type(value) in (float, complex) and 0 < abs(value) < math.inf:
        yield abs(value)
    elif type(value) is Table:
        for column in value.columns:
            if column.dtype.lower().startswith("float"):
                yield from (abs(n) for n in column.cells if n and math.isfinite(n))
    for child in children(value):
        yield from _sizes(child)


def with_scale(groups: list[list[Case]]) -> list[list[Case]]:
    """Give a function's cases the size of its largest answer, if any answer is tiny."""
    steps = [step for cases in groups for case in cases for step in case.expected]
    texts = [text for step in steps for text in (step.value, *step.changed.values())]
    if not any(map(_MAY_BE_TINY.search, texts)):
        return groups
    sizes = [size for text in texts for size in _sizes(decode(text))]
    largest = max(sizes, default=0.0)
    if min(sizes, default=1) > NEAR_ZERO or (largest <= NEAR_ZERO and is_residue(largest)):
        return groups
    scale = 10.0 ** math.floor(math.log10(largest))  # a kit holds this, so it must tell no answer
    return [
        [replace(case, compare=replace(case.compare, scale=scale)) for case in cases]
        for cases in groups
    ]

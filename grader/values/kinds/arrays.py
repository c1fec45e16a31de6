"""NumPy's arrays. Its scalars count as the Python values that they hold."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from grader.values.kinds.base import Differs, Encoder, Same, ToSource, ValueKind, is_a
from grader.values.kinds.numpy_times import times_in
from grader.values.limits import MAX_TEXT, TOO_LARGE, Unusable, require, typed
from grader.values.standins import Array

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_USUAL_DTYPES = ("int64", "float64", "bool")


class ArrayKind(ValueKind):
    tags = {"array": list}

    def recognises(self, cls: type) -> bool:
        return cls is Array or is_a(cls, "numpy", "ndarray", "generic")

    def encode(self, value: Any, encoder: Encoder) -> Any:
        if type(value) is Array:
            return {"array": [value.dtype, value.shape, encoder.tree(value.items)]}
        numpy = sys.modules["numpy"]
        if isinstance(value, numpy.generic):
            return encoder.tree(float(value) if type(value) is numpy.longdouble else value.item())
        if math.prod(max(1, size) for size in value.shape) > encoder.room // 2:
            raise Unusable(TOO_LARGE)
        items = encoder.tree(value.tolist())
        if encoder.loose or not value.shape:
            return items
        return {"array": [str(value.dtype), list(value.shape), items]}

    def decode(self, tag: str, content: Any) -> Array:
        dtype, shape, items = typed(content, str, list, list)
        require(shape and all(type(size) is int and 0 <= size <= MAX_TEXT for size in shape))
        return Array(dtype[:100], shape, items)

    def rebuild(self, tag: str, content: Any) -> Any:
        import numpy

        dtype, shape, items = content
        return numpy.array(items, dtype=dtype).reshape(shape)

    def copy_into(self, target: Any, content: Any) -> None:
        target[...] = content

    def children(self, value: Array) -> Iterable[Any]:
        return (*value.shape, *value.items)

    def items(self, value: Array) -> Sequence[Any]:
        if value.dtype.partition("[")[0] in ("datetime64", "timedelta64"):
            return times_in(value.items, value.dtype)  # type: ignore[no-any-return]
        return value.items  # type: ignore[no-any-return]

    def first_difference(
        self, expected: Array, actual: Array, how: Comparison, same: Same, to_source: ToSource
    ) -> Differs | None:
        if expected.shape == actual.shape:
            return None
        wanted, got = tuple(expected.shape), tuple(actual.shape)
        return Differs(f"has the shape {got}, but should have {wanted}")

    def source(self, value: Array, to_source: ToSource) -> str:
        if value.dtype in _USUAL_DTYPES:
            return f"numpy.array({to_source(value.items)})"
        return f"numpy.array({to_source(value.items)}, dtype={value.dtype!r})"

    def noun(self, value: Array) -> str:
        return "NumPy array"

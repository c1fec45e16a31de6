"""The table of value kinds. To add a kind, write its module and give it a line here."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from grader.values.kinds import (
    arrays,
    code,
    exact_numbers,
    iterators,
    library_objects,
    missing,
    numpy_times,
    objects,
    plots,
    tables,
)
from grader.values.kinds.base import ValueKind

# The first that recognises a class is its kind.
KINDS: tuple[ValueKind, ...] = (
    code.CodeKind(),
    exact_numbers.ExactNumberKind(),
    missing.MissingKind(),
    numpy_times.NumpyTimeKind(),
    arrays.ArrayKind(),
    tables.TableKind(),
    plots.PlotKind(),
    library_objects.LibraryObjectKind(),
    iterators.IteratorKind(),
    objects.ObjectKind(),
)

_PLAIN = (type(None), bool, int, float, complex, str, bytes, bytearray)
_CONTAINERS = (list, tuple, dict, set, frozenset)


def _find_kind(cls: type) -> ValueKind | None:
    """Find the kind of a class's values. Plain data, and most subclasses of it, have none."""
    if cls in _PLAIN or cls in _CONTAINERS:
        return None
    return next((kind for kind in KINDS if kind.recognises(cls)), None)


kind_for: Callable[[type], ValueKind | None] = lru_cache(maxsize=1024)(_find_kind)

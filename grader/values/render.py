"""Values and calls as Python source."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

from grader.values.codec import encode
from grader.values.english import a
from grader.values.kinds.table import kind_for
from grader.values.standins import StandIn

_DIGITS = 13_000  # bits; Python refuses to write a much longer integer in decimal
_NOUNS = {
    "int": "integer",
    "str": "string",
    "bool": "Boolean",
    "dict": "dictionary",
    "bytes": "bytes object",
}
# What differs from one run to the next.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}")
_LIBRARY = re.compile(r"(cannot import name '\w+' from '[\w.]+') \(.*\)")
_SCRATCH = re.compile(r"(?<![^\s'\"(])[^\s'\"]{0,200}[/\\]grader-\w{6,20}(?:[/\\]+\d+)?")


def _joined(items: Iterable[Any]) -> str:
    return ", ".join(map(to_source, items))


def _set_source(value: set[Any] | frozenset[Any]) -> str:
    if not value:
        return f"{type(value).__name__}()"
    is_numeric = all(type(item) in (int, float) for item in value)
    inside = "{" + _joined(sorted(value, key=None if is_numeric else encode)) + "}"
    return inside if type(value) is set else f"frozenset({inside})"


def to_source(value: Any) -> str:
    """Write a decoded value as the Python that makes it, as far as there is any."""
    cls = type(value)
    if cls is int:
        return str(value) if value.bit_length() < _DIGITS else hex(value)
    if cls is list:
        return f"[{_joined(value)}]"
    if cls is tuple:
        return f"({_joined(value)},)" if len(value) == 1 else f"({_joined(value)})"
    if cls is dict:
        return "{" + ", ".join(f"{to_source(k)}: {to_source(v)}" for k, v in value.items()) + "}"
    if cls is set or cls is frozenset:
        return _set_source(value)
    if cls is float and not math.isfinite(value):
        return f"float('{value}')"
    kind = kind_for(cls)
    if kind and (isinstance(value, StandIn) or kind.is_number):
        return kind.source(value, to_source)
    return repr(value)


def kind_of(value: Any) -> str:
    """Name a decoded value's type for a sentence: "a list", "an integer"."""
    if value is None:
        return "None"
    if kind := kind_for(type(value)):
        return a(kind.noun(value))
    name = type(value).__name__
    return a(_NOUNS.get(name, name))


def invocation(name: str, args: Iterable[Any], kwargs: dict[str, Any] | None = None) -> str:
    named = [f"{key}={to_source(value)}" for key, value in (kwargs or {}).items()]
    return f"{name}({', '.join([*map(to_source, args), *named])})"


def scrub_volatile(text: str) -> str:
    """Remove from a student's text what would make two reports of one file differ."""
    text = _LIBRARY.sub(r"\1", _ADDRESS.sub("", text))
    return _SCRATCH.sub(".", text) if "grader-" in text else text

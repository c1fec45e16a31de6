"""Values and calls as Python source."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

from grader.english import a
from grader.values.codec import encode
from grader.values.standins import Array, Code, Instance, Items

_DIGITS = 13_000  # bits; Python refuses to write a much longer integer in decimal
_NOUNS = {"int": "integer", "str": "string", "bool": "Boolean", "dict": "dictionary"}
# What differs from one run to the next.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}")
_LIBRARY = re.compile(r"(cannot import name '\w+' from '[\w.]+') \(.*\)")
_SCRATCH = re.compile(r"(?<![^\s'\"(])[^\s'\"]{0,200}[/\\]grader-\w{6,20}(?:[/\\]+\d+)?")


def _joined(items: Iterable[Any]) -> str:
    return ", ".join(map(to_source, items))


def _stand_in(value: Any) -> str:
    if type(value) is Code:
        return value.source
    if type(value) is Array:
        dtype = f", dtype={value.dtype!r}" * (value.dtype not in ("int64", "float64", "bool"))
        return f"numpy.array({to_source(value.items)}{dtype})"
    if type(value) is Instance:
        fields = ", ".join(f"{name}={to_source(item)}" for name, item in value.attributes.items())
        return f"{value.kind}({fields})" if fields else f"<{value.kind}>"
    items = value.items
    if value.kind == "range" and items and all(type(n) is int for n in items):
        step = items[1] - items[0] if len(items) > 1 else 1
        return f"range({_joined([items[0], items[-1] + step, *[step] * (step != 1)])})"
    if value.kind == "range" and not items:
        return "range(0)"
    name = "iter" if value.kind == "iterator" else value.kind[:100]
    return f"{name}([{_joined(items)}{', ...' * value.more}])"


def to_source(value: Any) -> str:
    kind = type(value)
    if kind is int:
        return str(value) if value.bit_length() < _DIGITS else hex(value)
    if kind is list:
        return f"[{_joined(value)}]"
    if kind is tuple:
        return f"({_joined(value)}{',' * (len(value) == 1)})"
    if kind is dict:
        return "{" + ", ".join(f"{to_source(k)}: {to_source(v)}" for k, v in value.items()) + "}"
    if kind is set or kind is frozenset:
        numeric = all(type(item) in (int, float) for item in value)
        inside = "{" + _joined(sorted(value, key=None if numeric else encode)) + "}"
        return inside if kind is set and value else f"{kind.__name__}({inside * bool(value)})"
    if kind is float and not math.isfinite(value):
        return f"float('{value}')"
    if kind in (Code, Array, Instance, Items):
        return _stand_in(value)
    if kind.__name__ == "Fraction":
        return f"Fraction({_joined((value.numerator, value.denominator))})"
    return repr(value)


def kind_of(value: Any) -> str:
    """ "a list", "an integer"."""
    if value is None:
        return "None"
    if type(value) is Array:
        return "a NumPy array"
    if type(value) is Instance and value.kind not in ("function", "class", "method"):
        return a(f"{value.kind} object")
    name = value.kind if type(value) in (Instance, Items) else type(value).__name__
    return a({"bytes": "bytes object", **_NOUNS}.get(name, name[:100]))


def invocation(name: str, args: Iterable[Any], kwargs: dict[str, Any] | None = None) -> str:
    named = [f"{key}={to_source(value)}" for key, value in (kwargs or {}).items()]
    return f"{name}({', '.join([*map(to_source, args), *named])})"


def scrub_volatile(text: str) -> str:
    """Student text without what would make two reports of one file differ."""
    text = _LIBRARY.sub(r"\1", _ADDRESS.sub("", text))
    return _SCRATCH.sub(".", text) if "grader-" in text else text

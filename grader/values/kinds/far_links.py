"""The far end of a long chain of objects, such as a linked list, which is too deep to nest."""

from __future__ import annotations

from typing import Any

from grader.values.kinds.base import Encoder
from grader.values.kinds.objects import ObjectKind, read_instance
from grader.values.kinds.table import kind_for
from grader.values.limits import MAX_DEPTH

_SCALARS = (type(None), bool, int, float, str)
_Route = tuple[tuple[str, int], ...]  # each step, and how many times in a row it is taken


def _longer(route: _Route, step: str) -> _Route:
    if route and route[-1][0] == step:
        return (*route[:-1], (step, route[-1][1] + 1))
    return (*route, (step, 1))


def _text(route: _Route) -> str:
    steps = (step if times == 1 else f"{step} ({times} times) " for step, times in route)
    return "".join(steps).strip(". ")


def _parts(value: Any, encoder: Encoder) -> tuple[str, dict[str, Any]] | None:
    """Name a value's type, and give its parts by the step to each. None if those are not all."""
    cls = type(value)
    if cls in (list, tuple):
        return f"sequence of {len(value)}", {f"[{at}]": item for at, item in enumerate(value)}
    if cls is dict and all(type(key) in _SCALARS for key in value):
        return f"dict of {len(value)}", {f"[{key!r}]": item for key, item in value.items()}
    if type(kind_for(cls)) is not ObjectKind or callable(value):
        return None
    read = read_instance(value, encoder)
    if read.hidden:
        return None
    return read.kind, {f".{name}": item for name, item in read.attributes.items()}


def far_attributes(start: Any, encoder: Encoder) -> dict[str, Any] | None:
    """List all that an object leads to, each part under its route: "next (40 times) .value".

    None means that there is too much, or that some part needs a value kind of its own.
    """
    found: dict[str, Any] = {}
    waiting: list[tuple[Any, _Route, int]] = [(start, (), MAX_DEPTH)]
    depths = {link: depth for depth, link in enumerate(encoder.path)}  # where each was last met
    try:
        while waiting:
            value, route, depth = waiting.pop()
            del encoder.path[depth:]
            name = _text(route) or "(type)"
            encoder.far_room -= len(name) + 20
            if encoder.far_room < 0:
                return None
            if type(value) in _SCALARS:
                found[name] = value
            elif (met := depths.get(id(value), depth)) < depth and encoder.path[met] == id(value):
                found[name] = "<a link back>"
            elif read := _parts(value, encoder):
                found[name] = f"<{read[0]}>"
                encoder.path.append(id(value))
                depths[id(value)] = depth
                parts = reversed(read[1].items())
                waiting += [(item, _longer(route, step), depth + 1) for step, item in parts]
            else:
                return None
    finally:
        del encoder.path[MAX_DEPTH:]
    return found

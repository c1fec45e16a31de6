"""Marks that are made of several strokes, found by their geometry and brought to one form.

Each library builds a box, a stepped histogram or an error bar from different parts.
"""

from __future__ import annotations

import math
from itertools import groupby, pairwise

from grader.values.kinds.plots.standin import Layer, Point

_BOX_PARTS = 8  # that may follow its outline: whiskers, caps, median, mean and outliers


def _near(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)


def _middle(values: list[float]) -> float:
    return (min(values) + max(values)) / 2


def _is_upright(layer: Layer) -> bool:
    return layer.shape == "line" and len(layer.x) == 2 and layer.x[0] == layer.x[1]


def _is_level(layer: Layer) -> bool:
    return _is_upright(layer.turned())


def _box(outline: Layer, following: list[Layer]) -> tuple[Layer, list[int]] | None:
    """Make an upright box of an outline and of some layers that follow it, and say which."""
    xs, ys = outline.x, outline.y
    is_closed = outline.shape == "area" or (xs[0], ys[0]) == (xs[-1], ys[-1])
    if outline.shape not in ("line", "area") or len(xs) not in (4, 5, 6, 10, 11, 12):
        return None
    if not is_closed or len(set(xs)) not in (2, 4):
        return None
    # A notch may reach past the quartiles, but the outline starts along the lower one.
    place, low, high = _middle(xs), ys[0], ys[2 if len(xs) < 10 else 5]
    whiskers, median, parts = [], None, []
    for index, part in enumerate(following):
        if part.shape == "points":
            continue
        if part.shape != "line" or len(part.x) != 2 or not _near(_middle(part.x), place):
            break
        if _is_upright(part) and part.y[0] in (low, high):
            whiskers.append(part.y[1])
        elif _is_level(part) and median is None and _is_median(part, outline):
            median = part.y[0]
        else:
            continue
        parts.append(index)
    if median is None:
        return None
    ends = min([low, *whiskers]), max([high, *whiskers])
    more = [[n] for n in (low, high, *ends, max(xs) - min(xs))]
    caps = [
        index
        for index, part in enumerate(following)
        if _is_level(part) and _near(_middle(part.x), place) and part.y[0] in ends
    ]
    return outline._replace(shape="boxes", style="", x=[place], y=[median], more=more), parts + caps


def _is_median(part: Layer, outline: Layer) -> bool:
    """A median runs from one side of its box to the other, or across its notch."""
    sides = sorted(set(outline.x))
    inner = sides[len(sides) // 2 - 1]
    is_within = min(outline.y) <= part.y[0] <= max(outline.y)
    return is_within and _near(min(part.x), inner)


def _with_boxes(layers: list[Layer]) -> list[Layer]:
    found = []
    used: set[int] = set()
    for at, layer in enumerate(layers):
        if at in used:
            continue
        following = layers[at + 1 : at + 1 + _BOX_PARTS] if len(layer.x) > 3 else []
        made = _box(layer, following)
        if not made and (made := _box(layer.turned(), [x.turned() for x in following])):
            made = made[0].turned()._replace(shape="horizontal boxes"), made[1]
        if made:
            layer = made[0]
            used.update(at + 1 + index for index in made[1])
        found.append(layer)
    return found


def edges_of(corners: list[Point]) -> tuple[list[Point], list[Point]]:
    """Split an outline into its lower and its upper edge, both from left to right."""
    ring = [corner for corner, _ in groupby(corners)]
    if len(ring) > 1 and ring[0] == ring[-1]:
        ring.pop()
    start = ring.index(min(ring))
    ring = ring[start:] + ring[: start + 1]
    end = ring.index(max(ring))
    edges = []
    for edge in (ring[: end + 1], ring[end:][::-1]):
        first, last = 0, len(edge) - 1
        while first < last and edge[first][0] == edge[first + 1][0]:
            first += 1
        while first < last and edge[last][0] == edge[last - 1][0]:
            last -= 1
        edges.append(edge[first : last + 1])
    lower, upper = sorted(edges, key=lambda edge: sum(y / len(edge) for _, y in edge))
    return lower, upper


def _steps(layer: Layer) -> Layer | None:
    """Read a row of steps that stands on the x axis as the bars of a histogram."""
    if layer.shape not in ("line", "area"):
        return None
    corners = list(zip(layer.x, layer.y, strict=True))
    if layer.shape == "area":
        floor, corners = edges_of(corners)
        if any(y for _, y in floor):
            return None
    elif layer.y[0] or layer.y[-1] or layer.x[0] != layer.x[1]:
        return None
    if any(x2 < x1 or (x1 != x2 and y1 != y2) for (x1, y1), (x2, y2) in pairwise(corners)):
        return None
    treads = [(x1, x2, y) for (x1, y), (x2, _) in pairwise(corners) if x1 != x2]
    if len({y for _, _, y in treads}) < 2:
        return None
    rows = [((x1 + x2) / 2, y, 0.0, x2 - x1) for x1, x2, y in treads if y]
    x, y, *more = map(list, zip(*rows, strict=True))
    is_opaque = layer.is_opaque and layer.shape == "area"
    return layer._replace(shape="bars", style="", x=x, y=y, more=more, is_opaque=is_opaque)


def _as_bars(layer: Layer) -> Layer:
    if bars := _steps(layer):
        return bars
    bars = _steps(layer.turned())
    return bars.turned()._replace(shape="horizontal bars") if bars else layer


def _without_caps(layers: list[Layer]) -> list[Layer]:
    """Leave out the strokes that only cross the end of an error bar."""
    ends: dict[bool, set[Point]] = {True: set(), False: set()}  # by whether the bar is upright
    strokes = [x for x in layers if (_is_upright(x) or _is_level(x)) and not x.is_endless]
    for bar in strokes:
        ends[_is_upright(bar)].update(map(_rounded, zip(bar.x, bar.y, strict=True)))
    caps = {
        id(cap)
        for cap in strokes
        if _rounded((_middle(cap.x), _middle(cap.y))) in ends[_is_level(cap)]
        and max(abs(cap.x[1] - cap.x[0]), abs(cap.y[1] - cap.y[0])) <= 1
    }
    return [layer for layer in layers if id(layer) not in caps]


def _rounded(point: Point) -> Point:
    return round(point[0], 9), round(point[1], 9)


def _with_optional_borders(layers: list[Layer]) -> list[Layer]:
    """A line along the edge of an area adds nothing to it."""
    areas = [x for x in layers if x.shape == "area" and not x.is_optional]
    corners = {corner for area in areas for corner in zip(area.x, area.y, strict=True)}
    return [
        layer._replace(is_optional=True)
        if layer.shape == "line" and corners.issuperset(zip(layer.x, layer.y, strict=True))
        else layer
        for layer in layers
    ]


def in_one_form(layers: list[Layer]) -> list[Layer]:
    if any(layer.shape == "slices" for layer in layers):  # a disc of paper makes a pie a ring
        layers = [x for x in layers if (x.shape, x.colour) != ("area", "#ffffff")]
    layers = [*map(_as_bars, _with_boxes(layers))]
    return _with_optional_borders(_without_caps(layers))

"""Violins, read at their library's usual width, since how wide they are drawn shows no data."""

from __future__ import annotations

from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

from grader.values.kinds.plots.standin import Axis, Layer


class Violins(NamedTuple):
    """Those that one call drew."""

    along: str  # the axis on which they stand side by side
    places: list[float]
    width: float  # of the widest
    usual_width: float


def _violins(along: str, places: list[Any], widths: list[Any], usual: float) -> Violins | None:
    if not (places and all(isinstance(n, Real) for n in places + widths) and max(widths) > 0):
        return None
    if any(b - a < max(widths) for a, b in pairwise(sorted(places))):
        return None  # they may hide each other
    return Violins(along, [*map(float, places)], float(max(widths)), usual)


def _from_matplotlib(given: dict[str, Any]) -> Violins | None:
    is_upright = given.get("orientation") != "horizontal" and given.get("vert") in (None, True)
    return _violins("x" if is_upright else "y", [*given["positions"]], [*given["widths"]], 0.5)


def _from_seaborn(given: dict[str, Any]) -> Violins | None:
    plotter = given["self"]
    if plotter.var_types.get(plotter.orient) != "categorical":
        return None
    places = [*range(len(plotter.var_levels[plotter.orient]))]
    return _violins(plotter.orient, places, [given["width"]], 0.8)


# Each library's function that draws violins, with a reader of its arguments.
READERS = {"violin": _from_matplotlib, "plot_violins": _from_seaborn}


def at_usual_width(layer: Layer, violins: Violins) -> Layer:
    """Stretch a part of one violin about the place where that stands."""
    if violins.width == violins.usual_width:
        return layer
    upright = layer if violins.along == "x" else layer.turned()
    middle = (min(upright.x) + max(upright.x)) / 2
    place = min(violins.places, key=lambda place: abs(place - middle))
    stretch = violins.usual_width / violins.width
    upright = upright._replace(x=[place + (x - place) * stretch for x in upright.x])
    return upright if violins.along == "x" else upright.turned()


def with_room(axis: Axis, along: str, every: list[Violins]) -> Axis:
    """Move an axis's limits out by as much as its violins were widened."""
    room = max((v.usual_width - v.width for v in every if v.along == along), default=0) / 2
    if room <= 0 or axis.is_categories or not axis.limits:
        return axis
    low, high = axis.limits
    return axis._replace(limits=(low - room, high + room))

"""The ways to line up an axis of two panels, so that equal positions mean the same to a reader.

One library puts the bar for 2030 at 2030, and another at 1 with a label. So a student's positions
are moved to the reference's, and all marks are then compared as plain numbers.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.values.kinds.plots.names import name_text, position_text, quantity
from grader.values.kinds.plots.standin import Layer, Panel
from grader.values.scalars import normal

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_NEAR = 0.499  # of the space between ticks: grouped bars and jittered points lie this close
_UNITS_PER_DAY = (1, 24, 1440, *(86_400 * 1000**n for n in range(4)))

# From a position to the common one. If the second argument is true, it is drawn to its category.
Move = Callable[[float, bool], float]


class Alignment(NamedTuple):
    expected: Move
    actual: Move
    unit: str
    names: dict[float, str] = {}  # by common position, if the axes are read as categories
    orders: tuple[list[float], list[float]] = ([], [])  # each side's categories, as positions

    def text(self, position: float) -> str:
        if position in self.names:
            name = name_text(self.names[position])[:80]
            is_number = (found := quantity(name)) and not found.unit
            return name if is_number else repr(name)
        text = position_text(position, self.unit)
        return repr(text) if self.unit else text


def _stands_along(layer: Layer, along: str) -> bool:
    return layer.shape.endswith(("bars", "boxes")) and layer.is_horizontal == (along == "y")


def has_positions(layer: Layer, along: str) -> bool:
    """Whether a layer's x or y places it, and is not a length or a share."""
    if layer.shape.endswith(("bars", "boxes", "rug")):
        return layer.is_horizontal == (along == "y")
    return layer.shape not in ("image", "slices")


def _used(panel: Panel, along: str) -> list[float]:
    """List the positions along an axis at which there is data."""
    layers = [layer for layer in panel.layers if _stands_along(layer, along)]
    if not layers:
        placed = [x for x in panel.layers if has_positions(x, along) and not x.is_endless]
        across = "y" if along == "x" else "x"
        marks = [x for x in placed if x.shape != "area"]
        layers = [
            x for x in marks if x.shape != "line" or len(set(getattr(x, across))) > 1
        ] or marks
        if not layers:
            ends = ((min(getattr(x, along)), max(getattr(x, along))) for x in placed)
            return sorted({low / 2 + high / 2 for low, high in ends})
    return sorted({position for layer in layers for position in getattr(layer, along)})


class _Ticks:
    """The places of some categories along an axis, each with its name."""

    def __init__(self, names: dict[float, str], reach: float | None = None) -> None:
        self.names = names
        self.places = sorted(names)
        spacing = min((b - a for a, b in pairwise(self.places)), default=1.0)
        self.reach = _NEAR * spacing if reach is None else reach

    def nearest(self, position: float) -> float:
        at = bisect_left(self.places, position)
        return min(self.places[max(0, at - 1) : at + 1], key=lambda place: abs(place - position))

    def holds(self, position: float) -> bool:
        return abs(self.nearest(position) - position) <= self.reach

    def move(self, targets: dict[float, float]) -> Move:
        def moved(position: float, is_drawn_in: bool) -> float:
            place = self.nearest(position)
            is_there = is_drawn_in and abs(position - place) <= self.reach
            return targets[place] + (0 if is_there else position - place)

        return moved


class _Side:
    """One axis of one panel."""

    def __init__(self, panel: Panel, along: str) -> None:
        self.axis = panel.axis(along)
        self.used = _used(panel, along)
        self._standing = [x.upright() for x in panel.layers if _stands_along(x, along)]
        self.has_boxes = any(layer.shape.endswith("boxes") for layer in self._standing)
        self.named = self._named()

    def _has_one_at_each(self, ticks: _Ticks) -> bool:
        """Whether each category has at most one bar of a colour, as a histogram's does not."""
        bars = (x for x in self._standing if x.shape.endswith("bars"))
        return all(len(set(map(ticks.nearest, x.x))) == len(set(x.x)) for x in bars)

    def _named(self) -> _Ticks | None:
        """Give the axis's categories, if all of the data lies at them."""
        names = self.axis.names
        if not (names and self.used) or not (self.axis.is_categories or says_more(names)):
            return None
        may_stray = self.axis.is_categories or self._standing
        ticks = _Ticks(names, None if may_stray else 0)
        if not (all(map(ticks.holds, self.used)) and self._has_one_at_each(ticks)):
            return None
        return _Ticks({place: names[place] for place in map(ticks.nearest, self.used)}, ticks.reach)

    def grouped(self) -> _Ticks | None:
        """Give the whole numbers around which bars of several colours stand, if they do."""
        if len({layer.colour for layer in self._standing}) < 2:
            return None
        ticks = self.ticks_at([float(round(position)) for position in self.used], _NEAR)
        return ticks if self._has_one_at_each(ticks) else None

    def ticks_at(self, places: list[float], reach: float = 0) -> _Ticks:
        return _Ticks({place: position_text(place, self.axis.unit) for place in places}, reach)

    def ranked(self) -> _Ticks:
        return _Ticks({place: str(rank) for rank, place in enumerate(self.used, 1)})


def says_more(names: dict[float, str]) -> bool:
    """Whether ticks' labels tell more than their own positions."""
    return any(quantity(name) != ("", place, None) for place, name in names.items())


class _Values(NamedTuple):
    """What the positions or the names along an axis stand for."""

    unit: str
    values: list[float]
    periods: dict[float, float]


def _year(days: float) -> float:
    text = position_text(days, "dates")
    return float(text[:4]) if text[4:] in ("-01-01", "-12-31") else days


def _in_common(own: _Values, other: _Values) -> Callable[[float], float]:
    """Make the function that brings one side's values to terms that both sides share."""
    if own.unit == "dates" and not other.unit:
        is_yearly = all(_year(value) != value for value in own.values)
        return (lambda days: _year(days) if days % 1 == 0 else days) if is_yearly else float
    if own.unit == "dates" and other.periods and not own.periods:
        starts = sorted(other.periods)

        def period(days: float) -> float:
            start = starts[max(0, bisect_right(starts, days) - 1)]
            return start if start <= days < other.periods[start] else days

        return period
    if not own.unit and other.unit == "durations":  # they may be counted in any unit
        ours, theirs = (max(map(abs, side.values), default=0) for side in (own, other))
        per_day = min(_UNITS_PER_DAY, key=lambda n: abs(ours / n - theirs))
        return lambda count: count / per_day
    return float


def _by_position(ours: _Side, theirs: _Side) -> Alignment:
    a, b = (_Values(side.axis.unit, side.used, side.axis.periods) for side in (ours, theirs))
    expected, actual = _in_common(a, b), _in_common(b, a)
    unit = a.unit
    if a.unit != b.unit:
        unit = "durations" if "durations" in (a.unit, b.unit) else ""
    return Alignment(lambda p, _: expected(p), lambda p, _: actual(p), unit)


def _values_of(side: _Side, ticks: _Ticks) -> _Values | None:
    found = [quantity(ticks.names[place]) for place in ticks.places]
    known = [one for one in found if one]
    if len(known) < len(found) or len({one.unit for one in known}) != 1:
        return None
    periods = {one.start: one.end for one in known if one.end} or side.axis.periods
    return _Values(known[0].unit, [one.start for one in known], periods)


def _by_name(
    sides: tuple[_Side, _Side], ticks: tuple[_Ticks, _Ticks], how: Comparison
) -> Alignment:
    a, b = map(_values_of, sides, ticks)
    keys: list[list[Any]]
    if a and b:
        pairs = ((a, b), (b, a))
        keys = [[f"{n:.12g}" for n in map(_in_common(*pair), pair[0].values)] for pair in pairs]
    else:
        keys = [[normal(name_text(t.names[p]).strip(), how) for p in t.places] for t in ticks]
    ours, theirs = ticks
    places = dict(zip(keys[0], ours.places, strict=True))
    own = {place: places[key] for key, place in zip(keys[0], ours.places, strict=True)}
    names, targets = dict(ours.names), {}
    for key, place in zip(keys[1], theirs.places, strict=True):
        targets[place] = places.setdefault(key, ours.places[-1] + len(places))
        names.setdefault(targets[place], theirs.names[place])
    orders = list(dict.fromkeys(own.values())), list(dict.fromkeys(targets.values()))
    return Alignment(ours.move(own), theirs.move(targets), "", names, orders)


def _alignments(expected: Panel, actual: Panel, along: str, how: Comparison) -> list[Alignment]:
    sides = ours, theirs = _Side(expected, along), _Side(actual, along)
    plain = _by_position(ours, theirs)
    if not (ours.used and theirs.used) or expected.of_shape("image"):
        return [plain]
    if ours.has_boxes and theirs.has_boxes:
        is_counted = ours.used[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(ours.used))
        if len(ours.used) == 1 or (is_counted and not ours.named):
            return [_by_name(sides, (ours.ranked(), theirs.ranked()), how)]
    if ours.named and theirs.axis.names and not theirs.named and says_more(theirs.axis.names):
        return [plain]  # pandas names only some of the ticks under a line
    found = []
    if ours.named or theirs.named:
        a, b = (side.named or side.grouped() or side.ticks_at(side.used) for side in sides)
        if ours.named:
            return [_by_name(sides, (a, b), how)]
        if _values_of(theirs, b):
            found.append(_by_name(sides, (a, b), how))
    if (own := ours.grouped()) and (other := theirs.grouped()):
        found.append(_by_name(sides, (own, other), how))
    return [*found, plain]


def alignments(expected: Panel, actual: Panel, how: Comparison) -> list[tuple[Alignment, ...]]:
    """List the ways in which the x and y axes of two panels may be read alike, likeliest first."""
    return list(product(*(_alignments(expected, actual, along, how) for along in "xy")))


def moved(layer: Layer, along: str, move: Move, categories: int) -> Layer:
    """Give a layer with its positions along one axis moved to the common ones."""
    if not has_positions(layer, along):
        return layer
    # A curve or an outline has a shape of its own between the categories.
    is_curve = layer.shape == "area" or (
        layer.shape == "line" and len(layer.x) > max(2, categories)
    )
    is_drawn_in = not (is_curve or layer.is_endless)
    positions = [move(position, is_drawn_in) for position in getattr(layer, along)]
    low, high = min(positions), max(positions)
    if categories and layer.shape == "area" and 0 < high - low < 1:  # a violin's width is free
        own = getattr(layer, along)
        middle = move(min(own) / 2 + max(own) / 2, True)
        positions = [middle + (position - low) / (high - low) - 0.5 for position in positions]
    if not all(map(math.isfinite, positions)):
        return layer
    return layer._replace(x=positions) if along == "x" else layer._replace(y=positions)

"""What a position along an axis means to a reader: a number, a date or a category."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from grader.values.kinds.plots.standin import Axis, Layer

_NEAR = 0.499  # grouped bars and jittered points lie this close to their category's tick

Meaning = Callable[[float], Any]


def date_text(days: float) -> str:
    from datetime import datetime, timedelta

    try:
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(days * 86_400_000))
    except OverflowError:
        return f"day {days:g}"
    return str(moment).removesuffix(" 00:00:00")


def name_value(name: str) -> Any:
    """Read a tick's label, since pandas labels bars with the text of numbers and dates."""
    try:
        number = float(name.replace("−", "-"))
    except ValueError:
        return name.removesuffix(" 00:00:00")
    return number if math.isfinite(number) else name


def _nearest_name(axis: Axis, position: float) -> str | None:
    if position in axis.names:
        return axis.names[position]
    whole = round(position)
    if whole in axis.names and abs(position - whole) < _NEAR:
        return axis.names[whole]
    near = (name for place, name in axis.names.items() if abs(position - place) < _NEAR)
    return next(near, None) if len(axis.names) < 100 else None


def by_name(axis: Axis) -> Meaning:
    def meaning(position: float) -> Any:
        name = _nearest_name(axis, position)
        return position if name is None else name_value(name)

    return meaning if axis.names else by_position(axis, axis)


def by_position(axis: Axis, other: Axis) -> Meaning:
    """Read positions as numbers or dates. A date counts as the other axis's month or the like."""
    if not axis.is_dates:
        return lambda position: position
    periods = {} if axis.periods else other.periods
    starts = sorted(periods)

    def meaning(days: float) -> str:
        index = bisect_right(starts, days) - 1
        return date_text(starts[index] if index >= 0 and days < periods[starts[index]] else days)

    return meaning


def positions_of(layers: list[Layer], along: str) -> set[float]:
    """Gather the positions that the layers use along "x" or "y"."""
    across = "horizontal lines" if along == "x" else "vertical lines"
    unplaced = ("image", "slices", "bands", across)
    return {p for layer in layers if layer.shape not in unplaced for p in getattr(layer, along)}


def categories(axis: Axis, positions: set[float]) -> list[Any] | None:
    """List the categories at these positions, in order. None if some position has no name."""
    if not axis.names or not positions:
        return None
    names = [_nearest_name(axis, position) for position in sorted(positions)]
    if None in names:
        return None
    return [name_value(str(name)) for name in dict.fromkeys(names)]


class Reading(NamedTuple):
    """One way to give meaning to the positions along an axis of each of two panels."""

    expected: Meaning
    actual: Meaning
    is_by_name: bool


def readings(ours: Axis, theirs: Axis, are_named: tuple[bool, bool]) -> list[Reading]:
    """List the ways in which two axes may be read alike, the likeliest first.

    `are_named` says, for each, whether every position that is used has a name.
    """
    names = Reading(by_name(ours), by_name(theirs), True)
    positions = Reading(by_position(ours, theirs), by_position(theirs, ours), False)
    if are_named[0]:
        # pandas names only some of the ticks under a line.
        return [positions] if theirs.names and not are_named[1] else [names]
    return [names, positions] if are_named[1] and not ours.names else [positions]

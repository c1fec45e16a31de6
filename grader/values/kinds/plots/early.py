"""The migration of plots that earlier kits store under the tag "plot".

Those hold less of a figure. What they lack, such as limits and colour bars, is left unknown.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from grader.values.kinds.plots.encoding import checked, decode_axis, unpacked
from grader.values.kinds.plots.standin import Axis, Layer, Panel, Plot
from grader.values.limits import require, typed


def _axis(content: Any) -> Axis:
    *plain, is_dates, names, periods = typed(content, str, str, bool, bool, list, list)
    return decode_axis([*plain, "dates" if is_dates else "", names, periods, False, []])


def _layers(content: Any) -> Iterator[Layer]:
    shape, label, colour, style, packed = typed(content, str, str, str, str, list)
    x, y, *more = unpacked(packed)
    layer = Layer(shape, label, colour, style, x, y, more)
    line = layer._replace(shape="line", more=[])
    if shape == "points":
        yield layer._replace(more=[[1.0] * len(y), [float(int(colour[1:], 16))] * len(y)])
    elif shape == "image":
        require(len(x) > 1 and max(x) <= len(y))
        yield layer._replace(more=[[*map(float, range(int(n) + 1))] for n in (x[1], x[0])])
    elif shape == "horizontal lines":
        yield from (line._replace(x=[0.0, 1.0], y=[at, at], is_endless=True) for at in y)
    elif shape == "vertical lines":
        yield from (line._replace(x=[at, at], y=[0.0, 1.0], is_endless=True) for at in x)
    elif shape == "segments":
        ends = zip(x, y, *more, strict=True)
        yield from (line._replace(x=[x1, x2], y=[y1, y2]) for x1, y1, x2, y2 in ends)
    elif shape in ("shapes", "bands"):
        yield layer._replace(shape="area")
    else:
        yield layer


def _panel(content: Any) -> Panel:
    title, x_axis, y_axis, legend, layers = typed(content, str, list, list, list, list)
    require(all(type(entry) is str for entry in legend))
    upgraded = [checked(layer) for stored in layers for layer in _layers(stored)]
    return Panel(title, _axis(x_axis), _axis(y_axis), legend, upgraded)


def decode_early_plot(content: Any) -> Plot:
    title, panels, unread, others = typed(content, str, list, str, list)
    require(all(type(other) is Plot and not other.others for other in others))
    return Plot(title, [*map(_panel, panels)], unread, others)


def is_read_as_before(plot: Plot) -> bool:
    """Whether an early plot has only bars, points, pies and whole lines, so it can be judged."""
    for panel in plot.panels:
        lines = panel.of_shape("line")
        is_in_pieces = len(lines) > len({line.colour for line in lines})  # as a box was
        has_clock = panel.x_axis.unit and any(x % 1 for line in lines for x in line.x)
        has_stub = any(line.is_endless or len(line.x) < 3 for line in lines)
        if is_in_pieces or has_clock or has_stub or panel.of_shape("area", "image"):
            return False
    return True

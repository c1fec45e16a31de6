"""matplotlib figures, compared by what they show. That covers pandas' and seaborn's plots."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from grader.values.english import count, listed
from grader.values.kinds.base import Differs, Encoder, Same, ToSource, ValueKind, is_a
from grader.values.kinds.plots import comparing, figures
from grader.values.kinds.plots.standin import SHAPES, Axis, Layer, LeftDrawn, Panel, Plot
from grader.values.limits import dict_from, require, typed

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_CLASSES = (
    ("matplotlib.artist", "Artist"),
    ("matplotlib.container", "Container"),
    ("seaborn.axisgrid", "_BaseGrid"),
)


def _flat(mapping: dict[float, Any]) -> list[Any]:
    return [part for pair in mapping.items() for part in pair]


def _encode_panel(panel: Panel, encoder: Encoder) -> list[Any]:
    def axis(own: Axis) -> list[Any]:
        return encoder.each([*own[:4], _flat(own.names), _flat(own.periods)])

    def layer(own: Layer) -> list[Any]:
        columns = [array("d", column).tobytes() for column in (own.x, own.y, *own.more)]
        return [*encoder.each(own[:4]), [*map(encoder.packed, columns)]]

    title, legend = encoder.tree(panel.title), encoder.each(panel.legend)
    return [title, axis(panel.x_axis), axis(panel.y_axis), legend, [*map(layer, panel.layers)]]


def _are_finite(numbers: Iterable[Any]) -> bool:
    return all(type(number) is float and math.isfinite(number) for number in numbers)


def _decode_axis(content: Any) -> Axis:
    label, scale, is_inverted, is_dates, names, periods = typed(
        content, str, str, bool, bool, list, list
    )
    require(_are_finite(names[::2] + periods) and all(type(name) is str for name in names[1::2]))
    return Axis(label, scale, is_inverted, is_dates, dict_from(names), dict_from(periods))


def _decode_layer(content: Any) -> Layer:
    shape, label, colour, style, packed = typed(content, str, str, str, str, list)
    require(re.fullmatch("#[0-9a-f]{6}", colour))
    x, y, *more = (array("d", data).tolist() for data in typed(packed, *[bytes] * len(packed)))
    require(len(more) == SHAPES[shape] and y)
    if shape == "image":
        require(len(x) in (2, 3) and all(size >= 1 and size.is_integer() for size in x))
        require(math.prod(x) == len(y))
    else:
        require(all(len(c) == len(y) and all(map(math.isfinite, c)) for c in (x, y, *more)))
    return Layer(shape, label, colour, style, x, y, more)


def _decode_panel(content: Any) -> Panel:
    title, x_axis, y_axis, legend, layers = typed(content, str, list, list, list, list)
    require(all(type(entry) is str for entry in legend))
    axes = _decode_axis(x_axis), _decode_axis(y_axis)
    return Panel(title, *axes, legend, [*map(_decode_layer, layers)])


def candidates(plot: Plot) -> list[Plot]:
    """List the figures that a student's plot offers as the answer."""
    return [plot, *plot.others] if plot.panels or not plot.others else plot.others


class PlotKind(ValueKind):
    tags = {"plot": list}

    def recognises(self, cls: type) -> bool:
        return cls in (Plot, LeftDrawn) or any(is_a(cls, *known) for known in _CLASSES)

    def encode(self, value: Any, encoder: Encoder) -> Any:
        plot = value if type(value) is Plot else figures.read(value)
        panels = [_encode_panel(panel, encoder) for panel in plot.panels]
        others = [self.encode(other, encoder) for other in plot.others]
        return {"plot": [encoder.tree(plot.title), panels, encoder.tree(plot.unread), others]}

    def decode(self, tag: str, content: Any) -> Plot:
        title, panels, unread, others = typed(content, str, list, str, list)
        require(all(type(other) is Plot and not other.others for other in others))
        return Plot(title, [*map(_decode_panel, panels)], unread, others)

    def can_rebuild(self, value: Plot) -> bool:
        return False

    def why_incomparable(self, value: Plot, how: Comparison) -> str:
        return "" if how.plots == "ignore" else value.unread

    def agrees(self, expected: Plot, actual: Plot, how: Comparison, same: Same) -> bool:
        if how.plots == "ignore":
            return True
        return any(not comparing.difference(expected, one, how, same) for one in candidates(actual))

    def first_difference(
        self, expected: Plot, actual: Plot, how: Comparison, same: Same, to_source: ToSource
    ) -> Differs | None:
        if self.agrees(expected, actual, how, same):
            return None
        meant = comparing.nearest(expected, candidates(actual))
        found = comparing.difference(expected, meant, how, same)
        return Differs(found.told) if found else None

    def agrees_with_stated(self, value: Plot, stated: Any, how: Comparison, same: Same) -> bool:
        """A mapping states some of the first panel's text, and the data of its first layer."""
        if type(stated) is not dict or not stated or not value.panels:
            return False
        panel = value.panels[0]
        facts: dict[str, Any] = {"title": panel.title, "legend": panel.legend}
        for name, axis in (("x", panel.x_axis), ("y", panel.y_axis)):
            facts |= {f"{name}label": axis.label, f"{name}scale": axis.scale}
            if panel.layers:
                facts[name] = [axis.names.get(p, p) for p in getattr(panel.layers[0], name)]
        return all(key in facts and same(facts[key], fact, how) for key, fact in stated.items())

    def source(self, value: Plot, to_source: ToSource) -> str:
        if len(value.panels) != 1:
            return f"<plot of {count(len(value.panels), 'panel')}>"
        (panel,) = value.panels
        title = f" {panel.title[:200]!r}" if panel.title else ""
        return f"<plot{title}: {listed(comparing.shapes_in(panel)) or 'no data'}>"

    def noun(self, value: Plot) -> str:
        return "plot"

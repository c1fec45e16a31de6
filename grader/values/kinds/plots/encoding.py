"""A plot's stand-in as JSON data, and back from data that cannot be trusted."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Iterable
from itertools import chain
from typing import Any

from grader.values.kinds.base import Encoder
from grader.values.kinds.plots.standin import SHAPES, Axis, ColourBar, Frame, Layer, Panel, Plot
from grader.values.limits import dict_from, require, typed


def _axis(axis: Axis) -> list[Any]:
    names, periods = ([*chain(*pairs.items())] for pairs in (axis.names, axis.periods))
    return [*axis[:4], names, periods, axis.is_categories, list(axis.limits)]


def _layer(layer: Layer, encoder: Encoder) -> list[Any]:
    columns = [array("d", column).tobytes() for column in (layer.x, layer.y, *layer.more)]
    return [*encoder.each([*layer[:4], *layer[7:]]), [*map(encoder.packed, columns)]]


def _panel(panel: Panel, encoder: Encoder) -> list[Any]:
    words = [panel.title, _axis(panel.x_axis), _axis(panel.y_axis), panel.legend]
    words += [
        panel.legend_title,
        list(panel.place),
        list(panel.automatic),
        [*map(list, panel.tags)],
    ]
    return [*encoder.each(words), [_layer(layer, encoder) for layer in panel.layers]]


def encode_plot(plot: Plot, encoder: Encoder) -> Any:
    frame = plot.frame
    around = [*frame[:2], [*map(list, frame.colour_bars)], list(frame.automatic)]
    words = [plot.title, plot.unread, around, [*map(list, plot.drawn_at)]]
    panels = [_panel(panel, encoder) for panel in plot.panels]
    others = [encode_plot(other, encoder) for other in plot.others]
    return {"figure": [*encoder.each(words), panels, others]}


def _all_of(cls: type, items: list[Any]) -> tuple[Any, ...]:
    return tuple(typed(items, *[cls] * len(items)))


def _are_finite(numbers: Iterable[Any]) -> bool:
    return all(type(number) is float and math.isfinite(number) for number in numbers)


def decode_axis(content: Any) -> Axis:
    *plain, names, periods, is_categories, limits = typed(
        content, str, str, bool, str, list, list, bool, list
    )
    require(_are_finite(names[::2] + periods + limits) and len(limits) in (0, 2))
    _all_of(str, names[1::2])
    return Axis._make([*plain, dict_from(names), dict_from(periods), is_categories, tuple(limits)])


def unpacked(columns: list[Any]) -> list[list[float]]:
    return [array("d", data).tolist() for data in _all_of(bytes, columns)]


def checked(layer: Layer) -> Layer:
    """Make sure that a layer can be compared and drawn."""
    x, y, more = layer.x, layer.y, layer.more
    require(re.fullmatch("#[0-9a-f]{6}", layer.colour) and len(more) in SHAPES[layer.shape] and y)
    require(_are_finite([layer.leeway]) and layer.leeway >= 0)
    if layer.shape == "image":
        require(len(x) in (2, 3) and all(size >= 1 and size.is_integer() for size in x))
        require(math.prod(x) == len(y) and [len(edges) - 1 for edges in more] == [x[1], x[0]])
        require(_are_finite(more[0] + more[1]))
    else:
        require(all(len(c) == len(y) and all(map(math.isfinite, c)) for c in (x, y, *more)))
    return layer


def _decode_layer(content: Any) -> Layer:
    *plain, packed = typed(content, str, str, str, str, bool, bool, bool, float, list)
    x, y, *more = unpacked(packed)
    return checked(Layer._make([*plain[:4], x, y, more, *plain[4:]]))


def _decode_tag(content: Any) -> tuple[str, float, float]:
    text, x, y = typed(content, str, float, float)
    require(_are_finite((x, y)))
    return text, x, y


def _decode_panel(content: Any) -> Panel:
    title, x_axis, y_axis, legend, legend_title, place, automatic, tags, layers = typed(
        content, str, list, list, list, str, list, list, list, list
    )
    require(len(place) in (0, 2))
    return Panel(
        title,
        decode_axis(x_axis),
        decode_axis(y_axis),
        list(_all_of(str, legend)),
        [*map(_decode_layer, layers)],
        legend_title,
        _all_of(int, place),
        _all_of(str, automatic),
        tuple(map(_decode_tag, tags)),
    )


def _decode_frame(content: Any) -> Frame:
    x_label, y_label, bars, automatic = typed(content, str, str, list, list)
    colour_bars = tuple(ColourBar(*typed(bar, str, str, float, float, bool)) for bar in bars)
    return Frame(x_label, y_label, colour_bars, _all_of(str, automatic))


def decode_plot(content: Any) -> Plot:
    title, unread, frame, lines, panels, others = typed(content, str, str, list, list, list, list)
    require(all(type(other) is Plot and not other.others for other in others))
    drawn_at = tuple((file, line) for file, line in (typed(at, str, int) for at in lines))
    panels = [*map(_decode_panel, panels)]
    return Plot(title, panels, unread, others, _decode_frame(frame), drawn_at)

"""A plot drawn again from its data, at a bounded size.

No image comes from a worker. So a picture shows just what was compared, is made only for a case
that a report shows, and needs no matplotlib, even in a kit.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from grader.values.compare import same
from grader.values.comparison import Comparison
from grader.values.english import clip
from grader.values.kinds.plots.comparing import difference, nearest
from grader.values.kinds.plots.images import cell_names
from grader.values.kinds.plots.names import name_text, position_text
from grader.values.kinds.plots.scene import PlotDifference
from grader.values.kinds.plots.standin import Axis, Layer, Panel, Plot, Point
from grader.values.render import to_source
from grader.values.views import Lettering, Picture, Stroke

_WIDTH, _HEIGHT = 400, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 384, 30, 226  # of the frame
_MARKS = 1500  # points, bars and corners in one picture
_LAYERS = 150
_CELLS = 32  # on each side of an image
_LEGEND = 8  # entries
_HUGE = 1e300
_RING = "#c5221f"


class _Scale:
    """Turns positions along an axis into pixels, and chooses its ticks."""

    def __init__(self, axis: Axis, positions: Sequence[float], start: int, end: int) -> None:
        self._axis = axis
        self._is_log = axis.scale == "log"
        self._start, self._end = (end, start) if axis.is_inverted else (start, end)
        shown = [self._flat(p) for p in positions if p > 0 or not self._is_log] or [0.0]
        low, high = min(shown), max(shown)
        margin = (high - low) * 0.05 or abs(low) * 0.05 or 0.5
        margin = max(margin, 1e-200)
        self._low, self._high = low - margin, high + margin

    def _flat(self, position: float) -> float:
        if self._is_log:
            return math.log10(position) if position > 0 else -_HUGE
        return max(-_HUGE, min(position, _HUGE))

    def __call__(self, position: float) -> int:
        share = (self._flat(position) - self._low) / (self._high - self._low or 1)
        return round(self._start + max(0, min(share, 1)) * (self._end - self._start))

    def shows(self, position: float) -> bool:
        return self._low <= self._flat(position) <= self._high

    def ticks(self) -> list[tuple[int, str]]:
        if names := sorted(pair for pair in self._axis.names.items() if self.shows(pair[0])):
            every = math.ceil(len(names) / 12)
            return [(self(p), clip(name_text(name), 11)) for p, name in names[::every]]
        rough = max((self._high - self._low) / (3 if self._axis.unit else 6), 1e-200)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n >= rough)
        if self._is_log and self._high - self._low >= 1:
            step = max(1, round(step))
        first = math.ceil(self._low / step)
        flat = [step * n for n in range(first, first + 8) if step * n <= self._high]
        if self._is_log:
            return [(self(10.0**p), f"{10.0**p:.4g}") for p in flat if abs(p) < 300]
        if self._axis.unit:
            return [(self(p), position_text(p, self._axis.unit)[:16]) for p in flat]
        return [(self(p), f"{p:.6g}") for p in flat]


def _thinned(items: Sequence[Any], most: int) -> Sequence[Any]:
    return items[:: math.ceil(len(items) / most) or 1]


def _figures(layer: Layer, most: int) -> list[list[Point]]:
    """List up to about `most` marks of a layer, as runs of points that are joined by lines."""
    if layer.is_horizontal:
        upright = layer.turned()._replace(shape=layer.shape.split()[1])
        return [[(x, y) for y, x in run] for run in _figures(upright, most)]
    marks = _thinned(list(zip(layer.x, layer.y, *layer.more, strict=True)), most)
    if layer.shape == "bars":
        return [_box(x - w / 2, x + w / 2, base, base + y) for x, y, base, w in marks]
    if layer.shape == "boxes":
        return [run for mark in marks for run in _box_and_whiskers(*mark)]
    if layer.shape == "rug":
        return [[(x, -math.inf)] * 2 for x, _ in marks]
    if layer.shape == "points":
        return [[mark[:2]] * 2 for mark in marks]
    return [list(marks)]


def _box(left: float, right: float, bottom: float, top: float) -> list[Point]:
    return [(left, bottom), (left, top), (right, top), (right, bottom), (left, bottom)]


def _box_and_whiskers(x: float, median: float, *rest: float) -> list[list[Point]]:
    low, high, lowest, highest, width = rest
    left, right = x - width / 2, x + width / 2
    whiskers = [(x, low), (x, lowest)], [(x, high), (x, highest)]
    return [_box(left, right, low, high), [(left, median), (right, median)], *whiskers]


def _stroke_kind(layer: Layer) -> Any:
    if layer.shape.endswith("bars"):
        return "fill" if layer.is_opaque else "shade"
    if layer.shape == "area":
        return "shade"
    if layer.shape.endswith(("points", "rug")):
        return "dots"
    return "dashes" if layer.style.startswith(("--", ":", "-.")) else "line"


def _ring(x: int, y: int) -> Stroke:
    return Stroke("line", _RING, f"M{x - 10} {y}a10 10 0 1 0 20 0a10 10 0 1 0-20 0")


def _dots(layer: Layer, most: int, x: _Scale, y: _Scale, largest: float) -> Iterator[Stroke]:
    """Draw points in their own colours, and at their own sizes if those vary."""
    paths: dict[int, list[str]] = {}
    rows = list(zip(layer.x, layer.y, *layer.more[:2], strict=True))
    for across, up, size, colour in _thinned(rows, most):
        if x.shows(across) and y.shows(up):
            r = max(1, round(9 * math.sqrt(abs(size) / largest))) if largest else 3
            dot = (
                f"M{x(across) - r} {y(up)}a{r} {r} 0 1 0 0-.1"
                if r != 3
                else f"M{x(across)} {y(up)}h0"
            )
            shade = int(colour) & (0xFFFFFF if len(paths) < 2 else 0xF8F8F8)
            paths.setdefault(2 * shade + (r == 3), []).append(dot)
    for key, dots in list(paths.items())[:_LAYERS]:
        yield Stroke(
            "dots" if key % 2 else "fill", f"#{key // 2:06x}", "".join(dict.fromkeys(dots))
        )


def _path(runs: Sequence[Sequence[tuple[int, int]]]) -> str:
    written = ("M" + "L".join(f"{x} {y}" for x, y in run) for run in runs)
    return "".join(dict.fromkeys(written))


def _axes_lettering(panel: Panel, x: _Scale, y: _Scale) -> Iterator[Lettering]:
    ticks = x.ticks()
    is_crowded = sum(len(text) + 1 for _, text in ticks) > 48
    for at, text in ticks:
        if is_crowded:
            yield Lettering(text, at + 4, _BOTTOM + 13, "end", -30)
        else:
            yield Lettering(text, at, _BOTTOM + 17)
    for at, text in y.ticks():
        yield Lettering(clip(text, 9), _LEFT - 6, at + 4, "end")
    yield Lettering(clip(panel.x_axis.label, 50), (_LEFT + _RIGHT) // 2, _HEIGHT - 8)
    yield Lettering(clip(panel.y_axis.label, 34), 12, (_TOP + _BOTTOM) // 2, angle=-90)


def _drawn(panel: Panel) -> list[tuple[Layer, int]]:
    """Choose the layers to draw on a chart, each with its share of the marks."""
    layers = [layer for layer in panel.layers if layer.shape not in ("image", "slices")][:_LAYERS]
    total = sum(len(layer.y) for layer in layers)
    return [(layer, max(6, _MARKS * len(layer.y) // total)) for layer in layers]


def _extent(panel: Panel, along: str) -> list[float]:
    at, found = "xy".index(along), []
    for layer, _ in _drawn(panel):
        own = [p[at] for run in _figures(layer, 20 * _MARKS) for p in run if math.isfinite(p[at])]
        if own and (not layer.is_endless or min(own) == max(own)):
            found += [min(own), max(own), min((p for p in own if p > 0), default=min(own))]
    return found


def _scale(panel: Panel, other: Panel | None, along: str, found: PlotDifference) -> _Scale:
    """Fit an axis to the data of both plots, so that they can be compared by eye."""
    axis, positions = panel.axis(along), _extent(panel, along)
    if found.is_about_limits and axis.limits:
        positions = list(axis.limits)
    elif other:
        twin = other.axis(along)
        if (axis.scale, axis.unit, bool(axis.names)) == (twin.scale, twin.unit, bool(twin.names)):
            positions += _extent(other, along)
    return _Scale(axis, positions, *((_LEFT, _RIGHT) if along == "x" else (_BOTTOM, _TOP)))


def _is_in_view(run: list[Point], x: _Scale, y: _Scale) -> bool:
    for scale, own in zip((x, y), zip(*run, strict=True), strict=True):
        is_one_place = len({*map(scale, own)}) == 1
        if is_one_place and not any(map(scale.shows, own)) and math.isfinite(own[0]):
            return False
    return True


def _chart(panel: Panel, x: _Scale, y: _Scale, at: Point | None) -> Iterator[Stroke | Lettering]:
    dots = [layer for layer in panel.of_shape("points") if not layer.is_optional]
    sizes = {abs(size) for layer in dots for size in layer.more[0]}
    for layer, most in _drawn(panel):
        if layer.shape == "points":
            yield from _dots(
                layer, most, x, y, max(sizes) if len(sizes) > 1 and layer in dots else 0
            )
            continue
        runs = [run for run in _figures(layer, most) if _is_in_view(run, x, y)]
        pixels = [[(x(across), y(up)) for across, up in run] for run in runs]
        yield Stroke(_stroke_kind(layer), layer.colour, _path(pixels))
    if at:
        yield _ring(x(at[0]), y(at[1]))
    marks = [f"M{place} {_BOTTOM}v4" for place, _ in x.ticks()]
    marks += [f"M{_LEFT} {place}h-4" for place, _ in y.ticks()]
    yield Stroke("frame", "#777777", f"M{_LEFT} {_TOP}H{_RIGHT}V{_BOTTOM}H{_LEFT}z{''.join(marks)}")
    yield from _axes_lettering(panel, x, y)


def _pie(slices: list[Layer], wrong: Point | None) -> Iterator[Stroke | Lettering]:
    def at(turns: float, radius: int) -> tuple[int, int]:
        angle = turns % 1 * math.tau
        return round(200 + radius * math.cos(angle)), round(150 - radius * math.sin(angle))

    for layer in slices[:40]:
        start, share = layer.x[0] % 1, max(0, min(layer.y[0], 1))
        arc = [at(start + share * step / 24, 95) for step in range(25)]
        yield Stroke("fill", layer.colour, _path([[(200, 150), *arc]]))
        x, y = at(start + share / 2, 108)
        text = f"{clip(layer.label, 10)} {share:.0%}"
        yield Lettering(text, x, y + 4, "start" if x > 200 else "end")
    if wrong:
        yield _ring(*at(wrong[0], 60))


def _image(panel: Panel, layer: Layer, wrong: Point | None) -> Iterator[Stroke | Lettering]:
    """Draw an image in shades of blue, the darkest for the largest value."""
    height, width = int(layer.x[0]), int(layer.x[1])
    rows, columns = _thinned(range(height), _CELLS), _thinned(range(width), _CELLS)
    depth = len(layer.y) // (height * width)
    cells = {
        (down, across): layer.y[(row * width + column) * depth]
        for down, row in enumerate(rows)
        for across, column in enumerate(columns)
    }
    cells = {place: value for place, value in cells.items() if abs(value) < _HUGE}
    low, high = min(cells.values(), default=0), max(cells.values(), default=0)
    wide, tall = (_RIGHT - _LEFT) // len(columns), (_BOTTOM - _TOP) // len(rows)
    paths: dict[int, str] = {}
    for (down, across), value in cells.items():
        shade = round(15 * (value - low) / (high - low or 1))
        left, top = _LEFT + across * wide, _TOP + down * tall
        paths[shade] = paths.get(shade, "") + f"M{left} {top}h{wide}v{tall}h-{wide}z"
        if len(rows) <= 8 and len(columns) <= 8:
            yield Lettering(f"{value:.3g}", left + wide // 2, top + tall // 2 + 4)
    for shade, path in paths.items():
        yield Stroke("fill", f"#{240 - 10 * shade:02x}{246 - 6 * shade:02x}ff", path)
    if (width, height) == (len(columns), len(rows)):
        for across, name in cell_names(panel.x_axis, layer.more[0]).items():
            left = _LEFT + across * wide + wide // 2
            yield Lettering(clip(name, 11), left, _BOTTOM + 12, "end", -30)
        for down, name in cell_names(panel.y_axis, layer.more[1]).items():
            yield Lettering(clip(name, 9), _LEFT - 6, _TOP + down * tall + tall // 2 + 4, "end")
    if wrong:
        left = _LEFT + round((wrong[0] + 0.5) / width * wide * len(columns))
        yield _ring(left, _TOP + round((wrong[1] + 0.5) / height * tall * len(rows)))


def _legend(panel: Panel) -> Iterator[Stroke | Lettering]:
    """Draw the legend below the panel, where it hides no data."""
    colours = {layer.label: layer.colour for layer in panel.layers}
    for index, text in enumerate(panel.legend[:_LEGEND]):
        x, y = 16 + 96 * (index % 4), _HEIGHT + 12 + 16 * (index // 4)
        if text in colours:
            yield Stroke("fill", colours[text], f"M{x} {y}h10v-10h-10z")
        yield Lettering(clip(text, 13), x + 14, y - 1, "start")


def _picture(
    title: str, plot: Plot, beside: Plot, found: PlotDifference, at: Point | None
) -> Picture:
    """Draw the panel of a plot in which it differs from the other, with a ring `at` that place."""
    parts: list[Stroke | Lettering] = []
    height, description = _HEIGHT, to_source(plot).strip("<>")
    if plot.panels:
        index = min(found.panel, len(plot.panels) - 1)
        panel = plot.panels[index]
        if slices := [layer for layer in panel.layers if layer.shape == "slices"]:
            parts += _pie(slices, at)
        elif images := [layer for layer in panel.layers if layer.shape == "image"]:
            parts += _image(panel, images[0], at)
        else:
            other = beside.panels[index] if index < len(beside.panels) else None
            x, y = (_scale(panel, other, along, found) for along in "xy")
            parts += _chart(panel, x, y, at)
        parts += _legend(panel)
        heading = ": ".join(filter(None, (plot.title, panel.title)))
        parts.append(Lettering(clip(heading, 48), (_LEFT + _RIGHT) // 2, 19, is_heading=True))
        height += 16 * math.ceil(min(len(panel.legend), _LEGEND) / 4) + 4
        if len(plot.panels) > 1:
            title += f", panel {index + 1} of {len(plot.panels)}"
    else:
        parts.append(Lettering("Nothing is drawn.", _WIDTH // 2, _HEIGHT // 2))
    strokes = tuple(part for part in parts if isinstance(part, Stroke))
    lettering = tuple(part for part in parts if isinstance(part, Lettering) and part.text)
    return Picture(title, description, _WIDTH, height, strokes, lettering)


def pictures_of(expected: Plot, actual: Plot | None, how: Comparison) -> tuple[Picture, Picture]:
    """Draw both plots, each at the first panel in which they differ."""
    meant = nearest(expected, actual.candidates()) if actual else Plot("", [], "", [])
    found = difference(expected, meant, how, same) or PlotDifference("")
    return (
        _picture("Expected", expected, meant, found, found.expected_at),
        _picture("Actual", meant, expected, found, found.actual_at),
    )

"""The first difference between two plots, in words: their data first, and then their text."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.values import pairing
from grader.values.english import clip, count, listed
from grader.values.kinds.base import Same
from grader.values.kinds.plots.positions import (
    Meaning,
    Reading,
    categories,
    name_value,
    positions_of,
    readings,
)
from grader.values.kinds.plots.standin import SHAPES, Axis, Layer, Panel, Plot
from grader.values.rows import ColumnPair, cells_agree, unpaired_rows

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_Row = tuple[Any, ...]


class PlotDifference(NamedTuple):
    told: str  # completes "It ..."
    panel: int = 0


def _text(cell: Any) -> str:
    if type(cell) is float:
        return f"{cell:.10g}"
    return "a missing value" if cell is None else clip(repr(cell), 80)


def _some(cells: list[Any]) -> str:
    shown = [_text(cell) for cell in cells[:6]]
    return listed([*shown, f"{len(cells) - 6} more"] if len(cells) > 6 else shown)


def _of_shape(panel: Panel, shape: str) -> list[Layer]:
    return [layer for layer in panel.layers if layer.shape == shape]


def shapes_in(panel: Panel) -> list[str]:
    return [shape for shape in SHAPES if shape != "bands" and _of_shape(panel, shape)]


def _contents(panel: Panel) -> str:
    names = {"line": "a line", "image": "an image", "slices": "a pie"}
    return listed([names.get(shape, shape) for shape in shapes_in(panel)]) or "no data"


def _rows(layer: Layer, x: Meaning, y: Meaning) -> list[_Row]:
    """List a layer's marks, each as the numbers and names that say where it is."""
    if layer.shape == "bars":
        return list(zip(map(x, layer.x), layer.y, layer.more[0], strict=True))
    if layer.shape == "horizontal bars":
        return list(zip(map(y, layer.y), layer.x, layer.more[0], strict=True))
    if layer.shape == "horizontal lines":
        return [(y(position),) for position in layer.y]
    if layer.shape == "vertical lines":
        return [(x(position),) for position in layer.x]
    if layer.shape == "slices":
        return [(name_value(layer.label), share) for share in layer.y]
    columns = [map(x, layer.x), map(y, layer.y)]
    if layer.shape == "segments":
        columns += map(x, layer.more[0]), map(y, layer.more[1])
    rows = list(zip(*columns, strict=True))
    if layer.shape == "line" and rows and (layer.x[0], layer.y[0]) > (layer.x[-1], layer.y[-1]):
        rows.reverse()  # a line looks the same from either end
    return rows


def _mark(shape: str, row: _Row) -> str:
    """Name one mark, to follow "the" or "an extra"."""
    if shape.endswith("bars"):
        base = f", starting at {_text(row[2])}" if row[2] else ""
        size = "height" if shape == "bars" else "length"
        return f"bar of {size} {_text(row[1])} at {_text(row[0])}{base}"
    if shape == "slices":
        name = f"{_text(row[0])} " if row[0] != "" else ""
        return f"slice {name}of {row[1]:.1%}"
    if shape.endswith("lines"):
        return f"{shape[:-1]} at {_text(row[0])}"
    place = f"({_text(row[0])}, {_text(row[1])})"
    if shape == "segments":
        return f"segment from {place} to ({_text(row[2])}, {_text(row[3])})"
    return f"point {place}" if shape == "points" else f"corner {place}"


class _PanelComparer:
    """Compares two panels, with one reading of each axis."""

    def __init__(
        self, expected: Panel, actual: Panel, x: Reading, y: Reading, how: Comparison, same: Same
    ) -> None:
        self._expected, self._actual = expected, actual
        self._x, self._y = x, y
        self._how, self._label_how, self._same = how.for_items(), how.for_labels(), same
        self._is_ordered = how.order == "exact"

    def first_difference(self) -> str:
        expected, actual = self._expected, self._actual
        if shapes_in(expected) != shapes_in(actual):
            return f"shows {_contents(actual)}, but should show {_contents(expected)}"
        return (
            self._in_data(None)
            or self._in_axis("x", expected.x_axis, actual.x_axis, self._x)
            or self._in_axis("y", expected.y_axis, actual.y_axis, self._y)
            or self._in_text("title", expected.title, actual.title)
            or self._in_legend()
            or self._in_styles()
        )

    def _texts_agree(self, expected: Any, actual: Any) -> bool:
        return cells_agree(expected, actual, self._label_how, self._same)

    def _in_text(self, what: str, expected: str, actual: str) -> str:
        if not expected or self._texts_agree(expected.strip(), actual.strip()):
            return ""
        if not actual:
            return f"has no {what}, but should have {_text(expected)}"
        return f"has the {what} {_text(actual)}, but should have {_text(expected)}"

    def _in_axis(self, name: str, ours: Axis, theirs: Axis, reading: Reading) -> str:
        if ours.scale != theirs.scale:
            got, wanted = clip(theirs.scale, 20), ours.scale
            return f"has a {got} scale on its {name} axis, but should have a {wanted} scale"
        return self._in_names(name, ours, theirs, reading) or self._in_text(
            f"{name} label", ours.label, theirs.label
        )

    def _in_names(self, name: str, ours: Axis, theirs: Axis, reading: Reading) -> str:
        """Compare the order of categories, or the tick labels where data is read by position."""
        wanted = categories(ours, positions_of(self._expected.layers, name))
        got = categories(theirs, positions_of(self._actual.layers, name))
        if _of_shape(self._expected, "image"):
            wanted, got = (
                [name_value(n) for _, n in sorted(a.names.items())] for a in (ours, theirs)
            )
            if not wanted or self._same(wanted, got, self._label_how):
                return ""
            return f"labels its {name} axis with {_some(got) or 'numbers'}, not {_some(wanted)}"
        if not reading.is_by_name:
            words = {p: text for p, text in ours.names.items() if type(name_value(text)) is str}
            if words and not theirs.names:
                return f"lacks the {name} tick labels {_some(list(words.values()))}"
            for place, text in words.items():
                if told := self._in_text(f"{name} tick label", text, theirs.names.get(place, text)):
                    return told
            return ""
        if not (wanted and self._is_ordered):
            return ""
        got = got or [reading.actual(p) for p in sorted(positions_of(self._actual.layers, name))]
        got = list(dict.fromkeys(got))
        orders = [got] if ours.is_inverted == theirs.is_inverted else [got, got[::-1]]
        if len(wanted) != len(got) or any(all(map(self._texts_agree, wanted, o)) for o in orders):
            return ""
        return f"has {_some(got)} along its {name} axis, but the order should be {_some(wanted)}"

    def _in_legend(self) -> str:
        ours, theirs = self._expected.legend, self._actual.legend
        if not ours:
            return ""
        if not theirs:
            return f"has no legend, but should have one with {_some(ours)}"
        if any(unpaired_rows([ColumnPair(ours, theirs, self._label_how)], self._same)):
            return f"has {_some(theirs)} in its legend, but should have {_some(ours)}"
        labelled = [
            {layer.label for layer in panel.layers if layer.label and layer.shape != "bands"}
            for panel in (self._expected, self._actual)
        ]
        if len(labelled[0]) > 1 and len(labelled[0]) == len(labelled[1]) and self._in_data("label"):
            return "has the right data, but its legend gives the names to the wrong parts of it"
        return ""

    def _in_styles(self) -> str:
        if self._how.styles == "ignore":
            return ""
        for field, words in (("colour", "colours"), ("style", "line styles and markers")):
            if self._in_data(field):
                wanted, got = (
                    _some(list(dict.fromkeys(getattr(layer, field) for layer in panel.layers)))
                    for panel in (self._expected, self._actual)
                )
                return f"has the {words} {got}, but should have {wanted}"
        return ""

    def _in_data(self, tag: str | None) -> str:
        """Compare the marks. With a `tag`, each must also have that field of its layer right."""
        for shape in shapes_in(self._expected):
            ours, theirs = _of_shape(self._expected, shape), _of_shape(self._actual, shape)
            if shape == "line":
                told = self._in_lines(ours, theirs, tag)
            elif shape == "image":
                told = self._in_images(ours, theirs)
            else:
                told = self._in_marks(shape, ours, theirs, tag)
            if told:
                return told
        return ""

    def _expected_rows(self, layer: Layer) -> list[_Row]:
        return _rows(layer, self._x.expected, self._y.expected)

    def _actual_rows(self, layer: Layer) -> list[_Row]:
        return _rows(layer, self._x.actual, self._y.actual)

    def _columns(self, shape: str, ours: list[_Row], theirs: list[_Row]) -> list[ColumnPair]:
        """Pair the columns of two lists of marks. One that holds a category has no tolerance."""
        first = self._y if shape.startswith("horizontal") else self._x
        pairs = zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=False)
        return [
            ColumnPair(a, b, self._label_how if index == 0 and first.is_by_name else self._how)
            for index, (a, b) in enumerate(pairs)
        ]

    def _in_marks(
        self, shape: str, layers: list[Layer], others: list[Layer], tag: str | None
    ) -> str:
        """Compare marks that have no order, however they are shared out among layers."""
        if shape == "slices" and not any(layer.label for layer in layers):
            others = [layer._replace(label="") for layer in others]
        ours = [(*row, _tag(x, tag)) for x in layers for row in self._expected_rows(x)]
        theirs = [(*row, _tag(x, tag)) for x in others for row in self._actual_rows(x)]
        if shape == "shapes":
            ours, theirs = list(dict.fromkeys(ours)), list(dict.fromkeys(theirs))
        if ours == theirs:
            return ""
        missing, extra = unpaired_rows(self._columns(shape, ours, theirs), self._same)
        if not (missing or extra):
            return ""
        if missing and extra and (shape.endswith("bars") or shape == "slices"):
            wanted = ours[missing[0]]
            got = next((theirs[n] for n in extra if theirs[n][0] == wanted[0]), None)
            if got:
                return f"has a {_mark(shape, got)}, but should have a {_mark(shape, wanted)}"
        told = []
        if len(ours) != len(theirs) and shape != "shapes":
            told.append(f"has {count(len(theirs), shape[:-1])}, but should have {len(ours)}. It ")
        parts = [f"lacks the {_mark(shape, ours[row])}" for row in missing[:1]]
        parts += [f"has an extra {_mark(shape, theirs[row])}" for row in extra[:1]]
        return "".join(told) + ", and ".join(parts)

    def _in_line(self, ours: list[_Row], theirs: list[_Row]) -> str:
        if len(ours) != len(theirs):
            return f"of {count(len(theirs), 'point')}, but it should have {len(ours)}"
        if ours == theirs:
            return ""
        pairs = self._columns("line", ours, theirs)
        found = [pair.first_difference(self._same, len(ours)) for pair in pairs]
        row = min((row for row in found if row is not None), default=None)
        if row is None:
            return ""
        if set(ours) == set(theirs):
            return "that joins the right points in the wrong order"
        wanted, got = (f"({_text(rows[row][0])}, {_text(rows[row][1])})" for rows in (ours, theirs))
        return f"through {got}, where it should go through {wanted}"

    def _in_lines(self, layers: list[Layer], others: list[Layer], tag: str | None) -> str:
        if len(layers) != len(others):
            return f"has {count(len(others), 'line')}, but should have {len(layers)}"
        ours, theirs = [*map(self._expected_rows, layers)], [*map(self._actual_rows, others)]

        def fits(one: int, other: int) -> bool:
            is_tagged_alike = self._texts_agree(_tag(layers[one], tag), _tag(others[other], tag))
            return is_tagged_alike and not self._in_line(ours[one], theirs[other])

        missing = extra = [line for line in range(len(layers)) if not fits(line, line)]
        if 1 < len(missing) <= pairing.MOST:
            missing, extra = pairing.unpaired(missing, extra, fits)
        if not missing:
            return ""
        label = layers[missing[0]].label
        other = next((line for line in extra if others[line].label == label), extra[0])
        name = f" {_text(others[other].label)}" if others[other].label else ""
        return f"has a line{name} {self._in_line(ours[missing[0]], theirs[other])}"

    def _in_images(self, layers: list[Layer], others: list[Layer]) -> str:
        if len(layers) != len(others):
            return f"has {count(len(others), 'image')}, but should have {len(layers)}"
        for ours, theirs in zip(layers, others, strict=True):
            if ours.x != theirs.x:
                wanted, got = (" by ".join(map(_text, layer.x)) for layer in (ours, theirs))
                return f"has an image of {got} cells, but should have one of {wanted}"
            cells = [[v if v == v else None for v in layer.y] for layer in (ours, theirs)]
            at = ColumnPair(cells[0], cells[1], self._how).first_difference(self._same, len(ours.y))
            if at is not None:
                per_cell = len(ours.y) // int(ours.x[0] * ours.x[1])
                row, column = divmod(at // per_cell, int(ours.x[1]))
                wanted, got = _text(cells[0][at]), _text(cells[1][at])
                return f"shows {got} in row {row}, column {column}, but should show {wanted}"
        return ""


def _tag(layer: Layer, field: str | None) -> str:
    return getattr(layer, field) if field else ""


def _readings(expected: Panel, actual: Panel, along: str) -> list[Reading]:
    ours, theirs = (getattr(panel, f"{along}_axis") for panel in (expected, actual))
    is_ours_named = categories(ours, positions_of(expected.layers, along)) is not None
    is_theirs_named = categories(theirs, positions_of(actual.layers, along)) is not None
    return readings(ours, theirs, (is_ours_named, is_theirs_named))


def _without_markers(panel: Panel) -> Panel:
    """Leave out points that only mark each point of a line, as its own markers would."""
    lines = [(layer.x, layer.y) for layer in _of_shape(panel, "line")]
    kept = [x for x in panel.layers if x.shape != "points" or (x.x, x.y) not in lines]
    return panel._replace(layers=kept)


def _in_panel(expected: Panel, actual: Panel, how: Comparison, same: Same) -> str:
    if not _of_shape(expected, "points") and how.styles == "ignore":
        actual = _without_markers(actual)
    found = []
    for x, y in product(_readings(expected, actual, "x"), _readings(expected, actual, "y")):
        found.append(_PanelComparer(expected, actual, x, y, how, same).first_difference())
        if not found[-1]:
            return ""
    return found[0]


def difference(expected: Plot, actual: Plot, how: Comparison, same: Same) -> PlotDifference | None:
    """Compare two figures. Text that the expected one lacks, such as a label, is free."""
    if actual.unread and not expected.unread:
        return PlotDifference(clip(actual.unread, 80))
    if not expected.panels:
        has_data = any(panel.layers for panel in actual.panels)
        return PlotDifference("shows data, but should be empty") if has_data else None
    if not actual.panels:
        return PlotDifference("is empty")
    if len(expected.panels) != len(actual.panels):
        got = count(len(actual.panels), "panel")
        return PlotDifference(f"has {got}, but should have {len(expected.panels)}")
    for index, panels in enumerate(zip(expected.panels, actual.panels, strict=True)):
        if told := _in_panel(*panels, how, same):
            where = f"differs in panel {index + 1}, which " if len(expected.panels) > 1 else ""
            return PlotDifference(where + told, index)
    if expected.title and not same(expected.title, actual.title, how):
        got = _text(actual.title) if actual.title else "none"
        return PlotDifference(f"should have the heading {_text(expected.title)}, but has {got}")
    return None


def _likeness(expected: Plot, actual: Plot) -> int:
    score = 0
    for ours, theirs in zip(expected.panels, actual.panels, strict=False):
        score += 3 if shapes_in(ours) == shapes_in(theirs) else 1
        score += sum(a.y == b.y for a, b in zip(ours.layers, theirs.layers, strict=False))
        texts = (ours.title, theirs.title), (ours.x_axis.label, theirs.x_axis.label)
        score += sum(2 for a, b in texts if a and a.casefold() == b.casefold())
    return score


def nearest(expected: Plot, candidates: list[Plot]) -> Plot:
    """Choose, of figures that are all wrong, the one that was likeliest meant as the answer."""
    return max(candidates, key=lambda candidate: _likeness(expected, candidate))

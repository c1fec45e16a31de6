"""The first difference between two plots, in words: their data first, and then their text."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from grader.values.english import clip, count, listed
from grader.values.kinds.base import Same
from grader.values.kinds.plots.framing import in_framing
from grader.values.kinds.plots.images import in_images
from grader.values.kinds.plots.looks import in_looks
from grader.values.kinds.plots.marks import in_marks
from grader.values.kinds.plots.names import quantity
from grader.values.kinds.plots.paths import in_hidden_areas, in_paths
from grader.values.kinds.plots.positions import alignments
from grader.values.kinds.plots.scene import Placed, PlotDifference, Scene, of_shape, quoted, some
from grader.values.kinds.plots.standin import SHAPES, Layer, Panel, Plot
from grader.values.kinds.plots.tags import in_tags

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_NOUNS = {"line": "a line", "image": "an image", "slices": "a pie", "area": "a shaded area"}


def contents(panel: Panel) -> str:
    return listed([_NOUNS.get(shape, shape) for shape in panel.shapes()]) or "no data"


def _optional(layers: list[Placed]) -> list[Placed]:
    return [Placed(layer._replace(is_optional=True), drawn) for layer, drawn in layers]


def _as_markers(line: Placed) -> Placed:
    def dots(layer: Layer) -> Layer:
        return layer._replace(shape="points", is_optional=True)

    return Placed(*map(dots, line))


def _is_an_axis(line: Layer) -> bool:
    """Whether a line only marks zero across the panel, which a student may add."""
    return line.is_endless and not (any(line.x) and any(line.y))


def _in_shape(ours: list[Placed], theirs: list[Placed], scene: Scene) -> PlotDifference | None:
    if all(placed.layer.is_optional for placed in (*ours, *theirs)):
        return None
    is_path = (ours or theirs)[0].layer.shape in ("line", "area")
    return (in_paths if is_path else in_marks)(ours, theirs, scene)


def _in_data(scene: Scene) -> PlotDifference | None:
    expected, actual = scene.expected, scene.actual
    shared = [shape for shape in expected.shapes() if shape in actual.shapes()]
    # Bars and boxes come first, since their error bars and outliers follow from them.
    for shape in sorted(SHAPES, key=lambda s: not (s in shared and s.endswith(("bars", "boxes")))):
        ours, theirs = of_shape(scene.ours, shape), of_shape(scene.theirs, shape)
        if shape == "points" and theirs:  # they may only mark a line's points, as markers would
            ours += map(_as_markers, of_shape(scene.ours, "line"))
        if shape == "line":
            theirs = [_optional([line])[0] if _is_an_axis(line.layer) else line for line in theirs]
        if found := in_images(scene) if shape == "image" else _in_shape(ours, theirs, scene):
            if shape not in shared and expected.shapes() != actual.shapes():
                told = f"shows {contents(actual)}, but should show {contents(expected)}"
                return found._replace(told=told)
            return found
    return None


def _name_the_same(ours: list[Placed], theirs: list[Placed], scene: Scene) -> bool:
    """Whether two sides' marks are the same, but for more on one side, such as a line's band."""
    for shape in SHAPES:
        a, b = (
            [
                Placed(layer._replace(is_optional=False), drawn)
                for layer, drawn in of_shape(side, shape)
            ]
            for side in (ours, theirs)
        )
        if (
            a
            and b
            and not (_in_shape(a, _optional(b), scene) and _in_shape(_optional(a), b, scene))
        ):
            return True
    return False


def _in_legend(scene: Scene, whole: Plot) -> PlotDifference | None:
    """`whole` is the student's figure, in which one legend may serve every panel."""
    expected = scene.expected
    if not expected.legend or "legend" in expected.automatic:
        return None
    if whole.frame.colour_bars and all(map(quantity, expected.legend)):
        return None  # that is as good a key to numbers
    entries = list(dict.fromkeys(text for panel in whole.panels for text in panel.legend))
    wanted = some([*map(quoted, expected.legend)])
    if not entries:
        return PlotDifference(f"has no legend, but should have one with {wanted}")
    for text in expected.legend:
        if not any(scene.texts_agree(text, entry) for entry in entries):
            got = some([*map(quoted, entries)])
            return PlotDifference(f"has {got} in its legend, but should have {wanted}")
    for text in expected.legend:
        ours, theirs = (
            [placed for placed in side if scene.texts_agree(text, placed.layer.label)]
            for side in (scene.ours, scene.theirs)
        )
        if ours and not any(placed.layer.label for placed in scene.theirs):
            told = f"has the right data, but its legend does not show which part is {quoted(text)}"
            return PlotDifference(told)
        if ours and not _name_the_same(ours, theirs, scene):
            told = "has the right data, but its legend gives the names to the wrong parts of it"
            return PlotDifference(told)
    return None


def _in_text(
    what: str, wanted: str, offered: list[str], agree: Callable[..., bool]
) -> PlotDifference | None:
    """Any of the `offered` texts will do. The first that there is, is the one that is quoted."""
    if not wanted.strip() or any(agree(wanted, text) for text in offered):
        return None
    if got := next(filter(None, offered), ""):
        return PlotDifference(f"has the {what} {quoted(got)}, but should have {quoted(wanted)}")
    return PlotDifference(f"has no {what}, but should have {quoted(wanted)}")


def _in_texts(scene: Scene, whole: Plot) -> PlotDifference | None:
    expected, actual, frame = scene.expected, scene.actual, whole.frame
    titles = [actual.legend_title] if actual.legend else [p.legend_title for p in whole.panels]
    own_x, own_y = actual.x_axis.label, actual.y_axis.label
    for what, wanted, offered in (
        ("x label", expected.x_axis.label, [own_x] if own_x else [frame.x_label]),
        ("y label", expected.y_axis.label, [own_y] if own_y else [frame.y_label]),
        ("title", expected.title, [actual.title, whole.title if len(whole.panels) == 1 else ""]),
        ("legend title", expected.legend_title, titles),
    ):
        found = _in_text(what, wanted, offered, scene.texts_agree)
        if found and what not in expected.automatic:
            return found
    return None


def _in_styles(scene: Scene) -> PlotDifference | None:
    if scene.how.styles == "ignore":
        return None
    sides = [[p for p in side if not p.layer.is_optional] for side in (scene.ours, scene.theirs)]
    for words, style_of in (("colours", _colour), ("line styles and markers", _line_style)):
        for style, shape in {(style_of(p), p.layer.shape) for side in sides for p in side}:
            a, b = ([p for p in of_shape(side, shape) if style_of(p) == style] for side in sides)
            if shape != "image" and _in_shape(a, b, scene):
                wanted, got = (sorted({quoted(style_of(p)) for p in side}) for side in sides)
                return PlotDifference(
                    f"has the {words} {some(got)}, but should have {some(wanted)}"
                )
    return None


def _colour(placed: Placed) -> str:
    return placed.layer.colour


def _line_style(placed: Placed) -> str:
    return placed.layer.style if placed.layer.shape == "line" else ""


def _in_panel(
    plots: tuple[Plot, Plot], index: int, how: Comparison, same: Same
) -> PlotDifference | None:
    """Compare two panels under each reading of their axes. The nearest miss is told."""
    expected, actual = (plot.panels[index] for plot in plots)
    if expected == actual:
        return None
    in_data, in_rest = None, None
    for alignment in alignments(expected, actual, how.for_labels()):
        scene = Scene(expected, actual, alignment, how, same)
        if found := _in_data(scene):
            in_data = in_data or found
            continue
        found = (
            in_framing(scene)
            or in_hidden_areas(scene)
            or in_looks(scene, has_colour_bar=bool(plots[0].frame.colour_bars))
            or _in_texts(scene, plots[1])
            or _in_legend(scene, plots[1])
            or in_tags(scene)
            or _in_styles(scene)
        )
        if found is None:
            return None
        in_rest = in_rest or found
    return in_rest or in_data


def _grid(plot: Plot) -> str:
    rows, columns = (1 + max(panel.place[at] for panel in plot.panels) for at in (0, 1))
    return f"{count(rows, 'row')} and {count(columns, 'column')}"


def _in_arrangement(expected: Plot, actual: Plot) -> PlotDifference | None:
    if len(expected.panels) != len(actual.panels):
        got = count(len(actual.panels), "panel")
        return PlotDifference(f"has {got}, but should have {len(expected.panels)}")
    ours, theirs = ([panel.place for panel in plot.panels] for plot in (expected, actual))
    if ours == theirs or not all(ours + theirs):
        return None
    if _grid(expected) == _grid(actual):
        return PlotDifference("has its panels in the wrong places")
    return PlotDifference(f"has its panels in {_grid(actual)}, but should have {_grid(expected)}")


def _in_colour_bars(
    expected: Plot, actual: Plot, agree: Callable[..., bool]
) -> PlotDifference | None:
    for bar in expected.frame.colour_bars:
        if not actual.frame.colour_bars:
            return PlotDifference("has no colour bar, but should have one")
        fitting = [
            other
            for other in actual.frame.colour_bars
            if other.scale == bar.scale
            and (other.is_of_data or all(map(math.isclose, bar[2:4], other[2:4])))
        ]
        if not fitting:
            scale = f"a {bar.scale} scale from {bar.low:.6g} to {bar.high:.6g}"
            return PlotDifference(f"has the wrong colour bar, which should show {scale}")
        if "colour bar label" not in expected.frame.automatic:
            labels = [other.label for other in fitting]
            if found := _in_text("colour bar label", bar.label, labels, agree):
                return found
    return None


def _in_frame(expected: Plot, actual: Plot, how: Comparison, same: Same) -> PlotDifference | None:
    def agree(wanted: str, got: str) -> bool:
        return same(wanted.strip(), got.strip(), how.for_labels())

    ours, theirs = expected.frame, actual.frame
    heading = "" if "heading" in ours.automatic else expected.title
    texts = [("heading", heading, [actual.title])]
    for along, wanted, got in zip("xy", ours[:2], theirs[:2], strict=True):
        on_panels = {panel.axis(along).label for panel in actual.panels} - {""}
        offered = [got] if got or len(on_panels) != 1 else list(on_panels)
        texts.append((f"{along} label for the whole figure", wanted, offered))
    for what, wanted, offered in texts:
        if found := _in_text(what, wanted, offered, agree):
            return found
    return _in_colour_bars(expected, actual, agree)


def difference(expected: Plot, actual: Plot, how: Comparison, same: Same) -> PlotDifference | None:
    """Compare two figures. Text that the expected one lacks, such as a label, is free."""
    if actual.unread and not expected.unread:
        return PlotDifference(clip(actual.unread, 80))
    if not expected.panels:
        has_data = any(panel.layers for panel in actual.panels)
        return PlotDifference("shows data, but should be empty") if has_data else None
    if not actual.panels:
        return PlotDifference("is empty")
    if found := _in_arrangement(expected, actual):
        return found
    for index in range(len(expected.panels)):
        if found := _in_panel((expected, actual), index, how, same):
            where = f"differs in panel {index + 1}, which " if len(expected.panels) > 1 else ""
            return found._replace(told=where + found.told, panel=index)
    return _in_frame(expected, actual, how, same)


def _likeness(expected: Plot, actual: Plot) -> int:
    score = 0
    for ours, theirs in zip(expected.panels, actual.panels, strict=False):
        score += 3 if ours.shapes() == theirs.shapes() else 1
        score += sum(a.y == b.y for a, b in zip(ours.layers, theirs.layers, strict=False))
        texts = (ours.title, theirs.title), (ours.x_axis.label, theirs.x_axis.label)
        score += sum(2 for a, b in texts if a and a.casefold() == b.casefold())
    return score


def nearest(expected: Plot, candidates: list[Plot]) -> Plot:
    """Choose, of figures that are all wrong, the one that was likeliest meant as the answer."""
    return max(candidates, key=lambda candidate: _likeness(expected, candidate))

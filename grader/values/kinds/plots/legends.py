"""A real legend's entries, and the marks that a reader would take each of them to name."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from grader.values.kinds.plots import origins
from grader.values.kinds.plots.artists import (
    NOTHING,
    dashes_of,
    line_style,
    look_of,
    marker_look,
    marker_style,
    stroke_look,
)
from grader.values.kinds.plots.standin import Layer

_FILLED = ("bars", "horizontal bars", "boxes", "horizontal boxes", "area", "slices")
_PALETTE = 10  # colours, after which matplotlib repeats them by itself
# Besides its colour, all that can tell one sample from another.
_TRAITS = (
    *("alpha", "facecolor", "edgecolor", "hatch", "linewidth", "linestyle", "sizes"),
    *("markersize", "markerfacecolor", "markeredgecolor", "fillstyle"),
)


class Entry(NamedTuple):
    text: str
    is_automatic: bool
    colour: str  # "" if it has no sample
    shapes: tuple[str, ...]  # that its sample resembles
    styles: tuple[str, ...]  # that a layer which looks like its sample may have
    dashes: str
    traits: str  # all the rest that its sample shows, or "" if that is not known


def _traits(sample: Any) -> str:
    from matplotlib.collections import LineCollection

    is_shaded = hasattr(sample, "get_array") and sample.get_array() is not None
    if is_shaded or isinstance(sample, LineCollection):  # an error bar is only part of its sample
        return ""
    getters = (getattr(sample, f"get_{trait}", None) for trait in _TRAITS)
    return repr([dashes_of(sample), *(get() for get in getters if get)])


def _entry(text: Any, sample: Any) -> Entry:
    from matplotlib.collections import LineCollection, PathCollection
    from matplotlib.lines import Line2D
    from matplotlib.markers import MarkerStyle

    shapes: tuple[str, ...] = _FILLED
    look, styles = None, [""]
    if isinstance(sample, Line2D):
        marker = "" if str(sample.get_marker()) in NOTHING else str(sample.get_marker())
        if look := stroke_look(sample):
            shapes, styles = ("line",), [f"{line_style(sample)} {marker}".strip()]
        else:
            drawn = MarkerStyle(sample.get_marker())
            outline = drawn.get_path().transformed(drawn.get_transform())
            look, shapes = marker_look(sample), ("points",)
            styles = [f" {marker}", marker_style(outline)]
    elif isinstance(sample, LineCollection):
        look, shapes = look_of(sample.get_edgecolor()), ("line", "points")  # error bars
    elif isinstance(sample, PathCollection):
        look, shapes = look_of(sample.get_facecolor(), sample.get_edgecolor()), ("points",)
        styles = [*map(marker_style, sample.get_paths())]
    elif hasattr(sample, "get_facecolor"):
        look = look_of(sample.get_facecolor(), sample.get_edgecolor())
        styles = [sample.get_hatch() or ""]
    colour, traits = (look.colour, _traits(sample)) if look else ("", "")
    words = text.get_text(), origins.is_automatic(text)
    return Entry(*words, colour, shapes, tuple(styles), dashes_of(sample), traits)


def _through_error_bar(bar: Entry, text: Any, drawn: list[Any]) -> Entry:
    """Go by the line and marker that are drawn over an error bar, whose own colour may differ."""
    parts = [_entry(text, part) for part in drawn[1:][-2:] if part.get_visible()]
    parts = [part for part in parts if part.colour]
    if not parts:
        return bar
    styles = (*parts[-1].styles, "".join(part.styles[0] for part in parts))
    traits = "".join(part.colour + part.traits for part in parts)
    return bar._replace(colour=parts[-1].colour, styles=styles, traits=traits)


def entries_of(legends: list[Any]) -> list[Entry]:
    from matplotlib.collections import LineCollection
    from matplotlib.offsetbox import DrawingArea

    entries: list[Entry] = []
    for legend in legends:
        samples = getattr(legend, "legend_handles", None) or getattr(legend, "legendHandles", [])
        boxes = [box.get_children() for box in legend.findobj(DrawingArea)]
        for text, sample in zip(legend.get_texts(), samples, strict=False):
            entry = _entry(text, sample)
            if isinstance(sample, LineCollection):
                drawn = [part for box in boxes if sample in box for part in box]
                entry = _through_error_bar(entry, text, drawn)
            entries.append(entry)
    return [entry for entry in entries if entry.text]


def look_alikes(entries: list[Entry]) -> set[str]:
    """Find the entries that name nothing for a reader, since another has the very same sample."""
    texts: dict[tuple[Any, ...], set[str]] = defaultdict(set)
    for entry in entries:
        if entry.traits:
            texts[entry.colour, entry.shapes, entry.styles, entry.traits].add(entry.text)
    if len(texts) >= _PALETTE:
        return set()
    return {text for alike in texts.values() if len(alike) > 1 for text in alike}


def _named_by(entry: Entry, layers: list[Layer], texts: set[str]) -> list[int]:
    """Find the layers that look most like an entry's sample."""
    alike = [at for at, layer in enumerate(layers) if layer.colour == entry.colour]
    if not alike:
        return [at for at, layer in enumerate(layers) if layer.label == entry.text]
    for is_closer in (
        lambda layer: layer.shape in entry.shapes,
        lambda layer: layer.style in entry.styles,
        lambda layer: layer.label == entry.text,
        lambda layer: layer.label not in texts,
        lambda layer: not entry.dashes or layer.label == entry.dashes,
    ):
        alike = [at for at in alike if is_closer(layers[at])] or alike
    return alike


def labelled(layers: list[Layer], entries: list[Entry]) -> list[Layer]:
    """Give each layer the label that a reader would. A slice has its own beside it."""
    labels = {
        at: layer.label
        for at, layer in enumerate(layers)
        if layer.shape == "slices" and layer.label[:1] not in ("", "_")
    }
    texts, unclear = {entry.text for entry in entries}, look_alikes(entries)
    for entry in entries:
        if entry.text not in unclear:
            for at in _named_by(entry, layers, texts):
                labels.setdefault(at, entry.text)
    return [layer._replace(label=labels.get(at, "")) for at, layer in enumerate(layers)]

"""A real legend's entries, and the marks that a reader would take each of them to name."""

from __future__ import annotations

from typing import Any, NamedTuple

from grader.values.kinds.plots import origins
from grader.values.kinds.plots.artists import NOTHING, look_of, marker_look, stroke_look
from grader.values.kinds.plots.standin import Layer

_FILLED = ("bars", "horizontal bars", "boxes", "horizontal boxes", "area", "slices")


class Entry(NamedTuple):
    text: str
    is_automatic: bool
    colour: str  # "" if it has no sample
    shapes: tuple[str, ...]  # that its sample resembles
    style: str


def _entry(text: Any, sample: Any) -> Entry:
    from matplotlib.collections import LineCollection, PathCollection
    from matplotlib.lines import Line2D

    shapes: tuple[str, ...] = _FILLED
    look, style = None, ""
    if isinstance(sample, Line2D):
        marker = "" if str(sample.get_marker()) in NOTHING else str(sample.get_marker())
        if look := stroke_look(sample):
            shapes, style = ("line",), f"{sample.get_linestyle()} {marker}".strip()
        else:
            look, shapes, style = marker_look(sample), ("points",), f" {marker}"
    elif isinstance(sample, LineCollection):
        look, shapes = look_of(sample.get_edgecolor()), ("line", "points")  # error bars
    elif isinstance(sample, PathCollection):
        look, shapes = look_of(sample.get_facecolor(), sample.get_edgecolor()), ("points",)
    elif hasattr(sample, "get_facecolor"):
        look = look_of(sample.get_facecolor(), sample.get_edgecolor())
        style = sample.get_hatch() or ""
    return Entry(
        text.get_text(), origins.is_automatic(text), look.colour if look else "", shapes, style
    )


def entries_of(legends: list[Any]) -> list[Entry]:
    entries: list[Entry] = []
    for legend in legends:
        samples = getattr(legend, "legend_handles", None) or getattr(legend, "legendHandles", [])
        entries += map(_entry, legend.get_texts(), samples)
    return [entry for entry in entries if entry.text]


def _named_by(entry: Entry, layers: list[Layer], texts: set[str]) -> list[int]:
    """Find the layers that look most like an entry's sample."""
    alike = [at for at, layer in enumerate(layers) if layer.colour == entry.colour]
    if not alike:
        return [at for at, layer in enumerate(layers) if layer.label == entry.text]
    for is_closer in (
        lambda layer: layer.shape in entry.shapes,
        lambda layer: layer.style == entry.style,
        lambda layer: layer.label == entry.text,
        lambda layer: layer.label not in texts,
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
    texts = {entry.text for entry in entries}
    for entry in entries:
        for at in _named_by(entry, layers, texts):
            labels.setdefault(at, entry.text)
    return [layer._replace(label=labels.get(at, "")) for at, layer in enumerate(layers)]

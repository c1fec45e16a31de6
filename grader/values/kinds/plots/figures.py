"""A real matplotlib figure as its stand-in: its panels, their places, and what is around them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from grader.values.kinds.plots import legends, origins, violins
from grader.values.kinds.plots.artists import Unread, drawn_on, layers_of, tags_of
from grader.values.kinds.plots.compounds import in_one_form
from grader.values.kinds.plots.rulers import read_axis
from grader.values.kinds.plots.standin import NOT_DRAWN, ColourBar, Frame, LeftDrawn, Panel, Plot

_TOUCHING = 0.005  # of a figure's side: panels that overlap by less are apart


class _Parts:
    """All that a figure holds, at any depth, sorted by kind."""

    def __init__(self, figure: Any) -> None:
        self.axes: list[Any] = []
        self.colour_bars: list[Any] = []
        self.legends: list[Any] = []
        self.texts: list[Any] = []
        self._add(figure)

    def _add(self, artist: Any) -> None:
        from matplotlib import axes, figure, legend, lines, patches, text
        from matplotlib.axes._secondary_axes import SecondaryAxis

        if not artist.get_visible():
            return
        if isinstance(artist, figure.FigureBase):
            for child in artist.get_children():
                self._add(child)
        elif hasattr(artist, "_colorbar"):
            self.colour_bars.append(artist._colorbar)
        elif isinstance(artist, axes.Axes):
            self.axes.append(artist)
            for child in artist.child_axes:
                self._add(child)
        elif isinstance(artist, legend.Legend):
            self.legends.append(artist)
        elif isinstance(artist, text.Text):
            self.texts.append(artist)
        # Lines and patches of the figure itself are placed by no data, and nor is a second ruler.
        elif not isinstance(artist, lines.Line2D | patches.Patch | SecondaryAxis):
            raise Unread(f"a {type(artist).__name__}")


def _box(axes: Any) -> Any:
    """Find where an Axes lies on the whole figure, before it is shrunk to keep its aspect."""
    locator = axes.get_axes_locator()
    box = axes.get_position(original=True)
    if type(locator).__name__ == "_TransformedBoundsLocator":  # an inset
        box = locator(axes, None)
    return box.transformed(axes.figure.transSubfigure - axes.figure.figure.transFigure)


def _twins(axes: Any, parts: _Parts) -> list[Any]:
    """List an Axes and those that share its frame."""
    siblings = [*axes.get_shared_x_axes().get_siblings(axes)]
    siblings += axes.get_shared_y_axes().get_siblings(axes)
    near = [other for other in parts.axes if other is not axes and other in siblings]
    return [
        axes,
        *(other for other in near if _box(other).contains(*_box(axes).get_points().mean(0))),
    ]


def _ranks(spans: list[tuple[float, float]]) -> list[int]:
    """Number some spans along a line, by how many others lie one after another before each."""
    ranks: dict[tuple[float, float], int] = {}
    for start, end in sorted(spans):
        before = (rank + 1 for (_, other), rank in ranks.items() if other <= start + _TOUCHING)
        ranks[start, end] = max(before, default=0)
    return [ranks[span] for span in spans]


def _legends_on(axes: list[Any]) -> list[Any]:
    from matplotlib.legend import Legend

    return [artist for one in axes for artist in drawn_on(one) if isinstance(artist, Legend)]


def _titles(axes: Any) -> Iterator[Any]:
    titles = (axes._left_title, axes.title, axes._right_title)
    return (title for title in titles if title.get_visible() and title.get_text())


def _panel(axes: Any, parts: _Parts) -> Panel:
    if axes.name not in ("rectilinear", "polar"):
        raise Unread("a 3D panel" if axes.name == "3d" else f"a {axes.name} projection")
    x_axis, layers = read_axis(axes.xaxis, "x", in_one_form(layers_of(axes)) + tags_of(axes))
    y_axis, layers = read_axis(axes.yaxis, "y", layers)
    widened = [found for found in map(origins.violins_of, drawn_on(axes)) if found]
    x_axis = violins.with_room(x_axis, "x", widened)
    y_axis = violins.with_room(y_axis, "y", widened)
    tags = [(layer.label, layer.x[0], layer.y[0]) for layer in layers if layer.shape == "text"]
    layers = layers[: len(layers) - len(tags)]
    twins = _twins(axes, parts)
    titles = [title for twin in twins for title in _titles(twin)]
    texts = {"title": titles, "x label": [axes.xaxis.label], "y label": [axes.yaxis.label]}
    for twin in twins[1:]:
        if not x_axis.label and twin.get_shared_x_axes().joined(twin, axes):
            x_axis, texts["x label"] = x_axis._replace(label=twin.get_xlabel()), [twin.xaxis.label]
    own = _legends_on(twins) or parts.legends
    entries = legends.entries_of(own)
    # One legend may serve several panels.
    layers = legends.labelled(layers, entries or legends.entries_of(_legends_on(parts.axes)))
    labels = {layer.label for layer in layers} | legends.look_alikes(entries)
    entries = [entry for entry in entries if entry.text in labels or not entry.is_automatic]
    texts["legend title"] = [one.get_title() for one in own if one.get_title().get_text()]
    automatic = [name for name, found in texts.items() if any(map(origins.is_automatic, found))]

    if len(entries) == 1 and entries[0].is_automatic:
        automatic.append("legend")  # it tells no marks apart
    return Panel(
        title=" ".join(title.get_text() for title in titles),
        x_axis=x_axis,
        y_axis=y_axis,
        legend=[entry.text for entry in entries],
        layers=layers,
        legend_title=" ".join(title.get_text() for title in texts["legend title"]),
        automatic=tuple(automatic),
        tags=tuple(tags),
    )


def _placed(chosen: list[Any], parts: _Parts) -> list[Panel]:
    """Read the panels that show something, by row and then from the left."""
    read = [(axes, _panel(axes, parts)) for axes in chosen]
    shown = [(axes, panel) for axes, panel in read if panel.layers or any(_titles(axes))]
    if not any(panel.layers for _, panel in read) and any(axes.texts for axes in chosen):
        raise Unread("only text")
    boxes = [_box(axes) for axes, _ in shown]
    rows = _ranks([(-box.y1, -box.y0) for box in boxes])
    columns = _ranks([(box.x0, box.x1) for box in boxes])
    placed = [
        (row, column, axes.yaxis.get_label_position() == "right", panel)
        for row, column, (axes, panel) in zip(rows, columns, shown, strict=True)
    ]
    placed.sort(key=lambda entry: entry[:3])
    return [panel._replace(place=(row, column)) for row, column, _, panel in placed]


def _bar_label(bar: Any) -> Any:
    texts = (bar.ax.yaxis.label, bar.ax.xaxis.label, bar.ax.title)
    return next((text for text in texts if text.get_text()), texts[0])


def _colour_bar(bar: Any, chosen: list[Any]) -> ColourBar:
    coloured = [a for axes in chosen for a in (*axes.images, *axes.collections)]
    is_of_data = any(
        artist.get_array() is not None
        and artist.get_clim() == bar.mappable.get_clim()
        and artist.get_cmap() == bar.mappable.get_cmap()
        for artist in coloured
    )
    scale = "log" if type(bar.norm).__name__ == "LogNorm" else "linear"
    return ColourBar(
        _bar_label(bar).get_text(), scale, float(bar.vmin), float(bar.vmax), is_of_data
    )


def _around(figure: Any, texts: list[Any]) -> list[Any]:
    """Find a figure's heading and its x and y labels. A plain text in such a place is one too."""
    found = [getattr(figure, name, None) for name in ("_suptitle", "_supxlabel", "_supylabel")]
    found = [text if text in texts else None for text in found]
    for text in texts:
        x, y = text.get_position()
        is_central = 0.3 < x < 0.7
        places = is_central and y > 0.85, is_central and y < 0.15, x < 0.15 and 0.3 < y < 0.7
        if text not in found and text.figure is figure and any(places):
            found[places.index(True)] = found[places.index(True)] or text
    return found


def _read(figure: Any, only: Any) -> Plot:
    """Read a figure, or `only` one of its Axes with any twin that shares its frame."""
    parts = _Parts(figure)
    chosen = parts.axes if only is None else _twins(only, parts) + only.child_axes
    chosen = [axes for axes in parts.axes if axes in chosen]
    panels = _placed(chosen, parts)
    is_whole = not any(axes.has_data() for axes in parts.axes if axes not in chosen)
    bars = [b for b in parts.colour_bars if is_whole or getattr(b.mappable, "axes", None) in chosen]
    around = _around(figure, parts.texts)
    heading, x_label, y_label = (text.get_text() if text else "" for text in around)
    automatic = []
    if any(origins.is_automatic(_bar_label(bar)) for bar in bars):
        automatic.append("colour bar label")
    if origins.is_automatic(around[0]):
        automatic.append("heading")
    frame = Frame(
        x_label,
        y_label,
        colour_bars=tuple(_colour_bar(bar, chosen) for bar in bars),
        automatic=tuple(automatic),
    )
    if not is_whole:
        heading = ""
    elif len(panels) == 1 and not panels[0].title and "heading" not in automatic:
        heading, panels = "", [panels[0]._replace(title=heading)]
    return Plot(heading, panels, "", [], frame, origins.lines_that_drew(figure))


def read_figure(figure: Any, only: Any = None) -> Plot:
    """A fault in reading a figure is not the fault of the code that drew it."""
    try:
        return figure if type(figure) is Plot else _read(figure.figure, only)
    except Unread as unread:
        why = f"holds {unread}"
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        why = f"cannot be read ({type(error).__name__})"
    return Plot("", [], why, [], drawn_at=origins.lines_that_drew(figure))


def read_all(figures: list[Any]) -> list[Plot]:
    """Read those of some figures that are not empty."""
    return [plot for plot in map(read_figure, figures) if plot.panels or plot.unread]


def _left_drawn(value: LeftDrawn) -> Plot:
    plots = read_all(value.figures)
    if len(plots) < value.number:
        return Plot("", [], NOT_DRAWN, plots)
    chosen = plots.pop(value.number - 1)
    return chosen.beside(plots)


def read(value: Any) -> Plot:
    """Read a figure, an Axes, a seaborn grid, or the Axes that holds a line or some bars."""
    from matplotlib.axes import Axes

    if isinstance(value, LeftDrawn):
        return _left_drawn(value)
    if isinstance(value, tuple):  # a container, such as the bars of a histogram
        value = next(iter(value.get_children()), None)  # type: ignore[attr-defined]
    figure, axes = getattr(value, "figure", None), getattr(value, "axes", None)
    if figure is None:
        return Plot("", [], "", [])
    is_grid = type(value).__module__.startswith("seaborn")
    return read_figure(figure, axes if isinstance(axes, Axes) and not is_grid else None)

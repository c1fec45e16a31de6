"""A real matplotlib figure as its stand-in: its panels, their axes and their legends."""

from __future__ import annotations

from typing import Any

from grader.values.kinds.plots.artists import colour_of, layers_of
from grader.values.kinds.plots.standin import NOT_DRAWN, Axis, Layer, LeftDrawn, Panel, Plot

_DAY = 86_400 * 10**6  # microseconds


def _tick_names(axis: Any) -> dict[float, str]:
    """Read the ticks' labels where they are categories, or were set by hand."""
    from matplotlib import category, ticker

    formatter = axis.get_major_formatter()
    function = getattr(getattr(formatter, "func", None), "func", None)
    is_by_hand = getattr(function, "__name__", "") == "_format_with_dict"  # from set_ticklabels
    if not (
        is_by_hand or isinstance(formatter, category.StrCategoryFormatter | ticker.FixedFormatter)
    ):
        return {}
    places = [float(place) for place in axis.get_majorticklocs()]
    low, high = sorted(axis.get_data_interval())
    names = zip(places, map(str, formatter.format_ticks(places)), strict=True)
    return {place: name for place, name in names if name and low - 0.5 < place < high + 0.5}


def _axis(axis: Any) -> Axis:
    converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    names = _tick_names(axis)
    label = axis.get_label_text() if axis.label.get_visible() else ""
    is_dates = "Date" in type(converter).__name__ and not names
    return Axis(label, axis.get_scale(), bool(axis.get_inverted()), is_dates, names, {})


def _with_dates(frequency: Any, axis: Axis, layers: list[Layer]) -> tuple[Axis, list[Layer]]:
    """Turn the x positions of pandas' time series, which count periods, into days."""
    import numpy
    import pandas

    try:
        dtype = pandas.PeriodDtype(frequency)
    except (TypeError, ValueError, AttributeError):
        return axis, layers
    ends: dict[float, float] = {}

    def days(counts: list[float]) -> list[float]:
        periods = pandas.arrays.PeriodArray(numpy.round(counts).astype("int64"), dtype=dtype)
        start, end = (
            (times.to_timestamp().to_numpy("datetime64[us]").astype("int64") / _DAY).tolist()
            for times in (periods, periods + 1)
        )
        ends.update((a, b) for a, b in zip(start, end, strict=True) if b - a > 3)
        return start  # type: ignore[no-any-return]

    dated = [
        x if x.shape in ("horizontal lines", "image") else x._replace(x=days(x.x)) for x in layers
    ]
    return axis._replace(is_dates=True, periods=ends), dated


def _legend(axes: Any) -> list[tuple[str, str]]:
    """List the text and colour of each entry in the legend that serves an Axes."""
    own = axes.get_legend()
    entries = []
    legends = [own] if own else axes.figure.legends
    for legend in legends:
        if legend.get_visible():
            handles = getattr(legend, "legend_handles", None) or getattr(
                legend, "legendHandles", []
            )
            pairs = zip(legend.get_texts(), handles, strict=False)
            entries += [(text.get_text(), colour_of(handle)) for text, handle in pairs]
    return entries


def _labelled(layer: Layer, legend: list[tuple[str, str]]) -> Layer:
    """Give a layer the label that a reader would: that of the one entry in its colour."""
    if layer.shape == "slices" and layer.label and not layer.label.startswith("_"):
        return layer
    alike = [text for text, colour in legend if colour == layer.colour]
    if len(alike) == 1:
        return layer._replace(label=alike[0])
    is_listed = any(text == layer.label for text, _ in legend)
    return layer if is_listed else layer._replace(label="")


def _panel(axes: Any, unread: list[str]) -> Panel:
    if axes.name == "3d":
        unread.append("a 3D panel")
    x_axis, y_axis = _axis(axes.xaxis), _axis(axes.yaxis)
    has_categories = bool(x_axis.names or y_axis.names)
    layers = [] if axes.name == "3d" else layers_of(axes, unread, has_categories=has_categories)
    frequency = getattr(axes, "freq", None) or getattr(axes.xaxis, "freq", None)
    if frequency and not x_axis.names:
        x_axis, layers = _with_dates(frequency, x_axis, layers)
    if axes.name == "polar":
        x_axis = x_axis._replace(scale="polar")
    legend = _legend(axes)
    titles = (axes.get_title(side) for side in ("left", "center", "right"))
    layers = [_labelled(layer, legend) for layer in layers]
    return Panel(
        " ".join(filter(None, titles)), x_axis, y_axis, [text for text, _ in legend], layers
    )


def _place(axes: Any) -> tuple[float, float]:
    """Sort panels as they are read: by row, and then from the left."""
    spec = axes.get_subplotspec()
    if spec is None:
        return 2, 0
    spec = spec.get_topmost_subplotspec()
    rows, columns = spec.get_gridspec().get_geometry()
    return spec.rowspan.start / rows, spec.colspan.start / columns


def _read(figure: Any, only: Any = None) -> Plot:
    """Read a figure, or `only` one of its Axes with any twin that shares its place."""
    everything = [a for a in figure.axes if a.get_visible() and a.get_label() != "<colorbar>"]
    chosen = [axes for axes in everything if not hasattr(axes, "_colorbar")]
    if only is not None:
        place = only.get_position(original=True).bounds
        chosen = [a for a in chosen if a.get_position(original=True).bounds == place] or [only]
    unread: list[str] = []
    panels = [_panel(axes, unread) for axes in sorted(chosen, key=_place)]
    panels = [panel for panel in panels if panel.layers or panel.title]
    heading = getattr(figure, "_suptitle", None)
    title = heading.get_text() if heading else ""
    if len(panels) == 1 and not panels[0].title and (only is None or len(everything) <= 2):
        title, panels = "", [panels[0]._replace(title=title)]
    why = f"holds {unread[0]}" if unread else ""
    return Plot(title if only is None else "", panels, why, [])


def _attempt(figure: Any, only: Any = None) -> Plot:
    """A fault in reading a figure is not the fault of the code that drew it."""
    try:
        return _read(figure, only)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        return Plot("", [], f"cannot be read ({type(error).__name__})", [])


def read_all(figures: list[Any]) -> list[Plot]:
    """Read those of some figures that are not empty."""
    return [plot for plot in map(_attempt, figures) if plot.panels or plot.unread]


def _left_drawn(value: LeftDrawn) -> Plot:
    plots = read_all(value.figures)
    if len(plots) < value.number:
        return Plot("", [], NOT_DRAWN, plots)
    chosen = plots.pop(value.number - 1)
    return Plot(chosen.title, chosen.panels, chosen.unread, plots)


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
    return _attempt(figure, axes if isinstance(axes, Axes) and not is_grid else None)

"""The lines, points, bars and other marks of one real Axes, as layers.

matplotlib, pandas and seaborn make one picture from different artists, so each is brought to one
form here: markers without a line are points, and a stepped histogram is bars.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from grader.values.kinds.plots.standin import Layer

_NOTHING = ("", " ", "None", "none")


def hex_colour(colour: Any) -> str:
    from matplotlib.colors import to_hex

    return str(to_hex(colour))


def colour_of(artist: Any) -> str:
    """Find the colour by which a reader would match an artist with a legend's entry."""
    from matplotlib.colors import to_rgba_array
    from matplotlib.lines import Line2D

    if isinstance(artist, Line2D):
        is_markers = artist.get_linestyle() in _NOTHING
        choices = [artist.get_markerfacecolor() if is_markers else "none", artist.get_color()]
    elif hasattr(artist, "get_facecolor"):
        choices = [artist.get_facecolor(), artist.get_edgecolor()]
    else:
        choices = []
    for colours in map(to_rgba_array, choices):
        if len(colours) and colours[0][3]:
            return hex_colour(colours[0])
    return "#000000"


def _layer(shape: str, artist: Any, *columns: Any, colour: str = "", style: str = "") -> Layer:
    """Make a layer of the rows that can be drawn: those with no missing or infinite number."""
    import numpy

    table = numpy.array([numpy.ma.filled(numpy.ma.asarray(c, float), numpy.nan) for c in columns])
    x, y, *more = table[:, numpy.isfinite(table).all(axis=0)].tolist()
    return Layer(
        shape, str(artist.get_label() or ""), colour or colour_of(artist), style, x, y, more
    )


def _with_steps(layer: Layer, drawstyle: str) -> Layer:
    """Add the corners of a line that is drawn as steps, since it does not join its points."""
    from matplotlib.cbook import STEP_LOOKUP_MAP

    if drawstyle == "default" or len(layer.x) < 2:
        return layer
    x, y = STEP_LOOKUP_MAP[drawstyle](layer.x, layer.y)
    return layer._replace(x=x.tolist(), y=y.tolist())


def _from_line(line: Any, axes: Any) -> Iterator[Layer]:
    import numpy

    transform = line.get_transform()
    x, y = numpy.asarray(line.get_xydata(), float).reshape(-1, 2).T
    marker = "" if str(line.get_marker()) in _NOTHING else str(line.get_marker())
    style = f"{line.get_linestyle()} {marker}".strip()
    if line.get_linestyle() in _NOTHING:
        if marker:
            yield _layer("points", line, x, y)
    elif transform is axes.get_yaxis_transform():
        yield _layer("horizontal lines", line, [0], y[:1], style=style)
    elif transform is axes.get_xaxis_transform():
        yield _layer("vertical lines", line, x[:1], [0], style=style)
    elif hasattr(line, "get_slope"):  # from axline, which has no ends
        (x1, y1), other = line.get_xy1(), line.get_xy2()
        slope = line.get_slope() if other is None else numpy.divide(other[1] - y1, other[0] - x1)
        if numpy.isfinite(slope):
            yield _layer(
                "line", line, [0, 1], [y1 - slope * x1, y1 + slope * (1 - x1)], style=style
            )
        else:
            yield _layer("vertical lines", line, [x1], [0], style=style)
    else:
        yield _with_steps(_layer("line", line, x, y, style=style), line.get_drawstyle())


def _from_bars(container: Any) -> Iterator[Layer]:
    is_level = getattr(container, "orientation", None) == "horizontal"
    by_colour: dict[Any, list[tuple[float, ...]]] = {}
    for bar in container.patches:
        left, bottom, width, height = bar.get_x(), bar.get_y(), bar.get_width(), bar.get_height()
        if not (bar.get_visible() and width and height):
            continue
        if is_level:
            row = width, bottom + height / 2, left, height
        else:
            row = left + width / 2, height, bottom, width
        by_colour.setdefault(bar.get_facecolor(), []).append(row)
    for colour, rows in by_colour.items():
        shape = "horizontal bars" if is_level else "bars"
        yield _layer(shape, container, *zip(*rows, strict=True), colour=hex_colour(colour))


def _steps(artist: Any, edges: Any, heights: Any) -> Layer:
    widths, is_drawn = edges[1:] - edges[:-1], heights != 0
    columns = (edges[:-1] + widths / 2, heights, 0 * heights, widths)
    return _layer("bars", artist, *(column[is_drawn] for column in columns))


def _from_outline(artist: Any, corners: Any) -> Layer:
    """Read a shape's corners. One that is a row of steps on the x axis is a histogram."""
    x, y = corners.T
    last = int(x.argmax()) + 2  # the steps end here, and a filled shape then runs back
    if last >= 4 and last % 2 == 0 and last <= len(x) and not (y[0] or y[last - 1 :].any()):
        is_stepped = (x[0:last:2] == x[1:last:2]).all()
        if is_stepped and (y[1 : last - 1 : 2] == y[2:last:2]).all():
            return _steps(artist, x[0:last:2], y[1 : last - 1 : 2])
    return _layer("shapes", artist, x, y)


def _from_patch(patch: Any, axes: Any) -> Iterator[Layer]:
    from matplotlib import patches

    if isinstance(patch, patches.Wedge):
        share = (patch.theta2 - patch.theta1) / 360
        yield _layer("slices", patch, [patch.theta1 / 360], [round(float(share), 6)])
    elif isinstance(patch, patches.StepPatch) and patch.orientation == "vertical":
        heights, edges, _ = patch.get_data()
        yield _steps(patch, edges, heights)
    elif isinstance(patch, patches.Shadow | patches.FancyArrowPatch):
        return
    elif isinstance(patch, patches.Rectangle) and not (patch.get_width() and patch.get_height()):
        return  # seaborn adds these for its legend
    elif len(patch.get_path().vertices):
        corners = patch.get_patch_transform().transform(patch.get_path().vertices)
        if patch.get_data_transform() is axes.transData:
            yield _from_outline(patch, corners)
        elif patch.get_data_transform() is axes.get_xaxis_transform():  # from axvspan
            yield _layer("vertical lines", patch, sorted(set(corners[:, 0])), [0, 0])
        elif patch.get_data_transform() is axes.get_yaxis_transform():
            yield _layer("horizontal lines", patch, [0, 0], sorted(set(corners[:, 1])))


def _from_scatter(collection: Any) -> Iterator[Layer]:
    import numpy

    points: Any = numpy.ma.asarray(collection.get_offsets()).reshape(-1, 2)
    collection.update_scalarmappable()
    colours = collection.get_facecolors()
    if len(colours) != len(points) or len(points) < 2:
        yield _layer("points", collection, *points.T)
        return
    different, places = numpy.unique(colours, axis=0, return_inverse=True)
    if len(different) > 30:  # a colour scale, and not groups
        yield _layer("points", collection, *points.T)
        return
    for place, colour in enumerate(different):
        own = points[places.ravel() == place]
        yield _layer("points", collection, *own.T, colour=hex_colour(colour))


def _image(values: Any) -> Layer:
    import numpy

    cells = numpy.ma.filled(numpy.ma.asarray(values, float), numpy.nan)
    return Layer("image", "", "#000000", "", [*map(float, cells.shape)], cells.ravel().tolist(), [])


def _from_collection(collection: Any, unread: list[str]) -> Iterator[Layer]:
    import numpy
    from matplotlib import collections

    name = type(collection).__name__
    if isinstance(collection, collections.PathCollection):
        yield from _from_scatter(collection)
    elif isinstance(collection, collections.QuadMesh):
        rows, columns, _ = collection.get_coordinates().shape
        values: Any = collection.get_array()
        is_flat = values.size == (rows - 1) * (columns - 1)
        yield _image(values.reshape(rows - 1, columns - 1) if is_flat else values)
    elif isinstance(collection, collections.LineCollection):
        paths = [path for path in collection.get_segments() if len(path) > 1]
        if paths:
            ends = numpy.concatenate([numpy.hstack([path[:-1], path[1:]]) for path in paths])
            yield _layer("segments", collection, *ends.T)
    elif name in ("PolyCollection", "FillBetweenPolyCollection") and collection.get_array() is None:
        for path in collection.get_paths():
            yield _layer("bands", collection, *path.vertices.T)
    else:
        unread.append(f"a {name}, as contour, hexbin and quiver draw")


def _is_error_bar(line: Layer, tops: dict[str, list[tuple[float, float]]]) -> bool:
    """Whether a line is one of seaborn's error bars, which it draws from random samples."""
    if len(line.x) not in (2, 6):
        return False
    middle = slice(2, 4) if len(line.x) == 6 else slice(0, 2)  # the rest are its caps
    for name, across, along in (("x", line.x, line.y), ("y", line.y, line.x)):
        (at, other), (low, high) = across[middle], sorted(along[middle])
        margin = 1e-9 * (1 + abs(high))
        if at == other and any(
            abs(place - at) < 1e-9 and low - margin <= top <= high + margin
            for place, top in tops[name]
        ):
            return True
    return False


def _without_error_bars(layers: list[Layer], estimates: list[Layer]) -> list[Layer]:
    tops: dict[str, list[tuple[float, float]]] = {"x": [], "y": []}
    for layer in estimates:
        tops["x"] += zip(layer.x, layer.y, strict=True)
        tops["y"] += zip(layer.y, layer.x, strict=True)
    return [
        layer
        for layer in layers
        if layer.shape != "line" or layer in estimates or not _is_error_bar(layer, tops)
    ]


def layers_of(axes: Any, unread: list[str], *, has_categories: bool) -> list[Layer]:
    """Read all that is drawn on an Axes. What cannot be read is added to `unread`."""
    from matplotlib.container import BarContainer, ErrorbarContainer

    layers: list[Layer] = []
    done: set[int] = set()
    for container in axes.containers:
        if isinstance(container, BarContainer):
            layers += _from_bars(container)
            done.update(map(id, container.patches))
        elif isinstance(container, ErrorbarContainer):
            done.update(map(id, container.lines[1]))  # its caps are a matter of style

    def visible(artists: Any) -> list[Any]:
        return [artist for artist in artists if artist.get_visible() and id(artist) not in done]

    for line in visible(axes.lines):
        layers += _from_line(line, axes)
    for patch in visible(axes.patches):
        layers += _from_patch(patch, axes)
    for collection in visible(axes.collections):
        layers += _from_collection(collection, unread)
    layers += [_image(image.get_array()) for image in visible(axes.images)]
    if visible(axes.tables):
        unread.append("a table")
    layers = [layer for layer in layers if layer.y]
    if has_categories:
        # seaborn marks each estimate with a bar, or with a marker.
        marked = [x for x in layers if x.shape.endswith("bars") or x.style.endswith(" o")]
        layers = _without_error_bars(layers, marked)
    if not any(layer.shape in ("line", "points") for layer in layers):
        layers = [x._replace(shape="shapes") if x.shape == "bands" else x for x in layers]
    return layers

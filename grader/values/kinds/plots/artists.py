"""Everything that is visible on one real Axes, as layers in its data coordinates.

Each artist is read, is known to be decoration, or raises `Unread`.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from grader.values.kinds.plots import origins, violins
from grader.values.kinds.plots.standin import Layer

NOTHING = ("", " ", "None", "none")
_FAINT = 0.004  # an opacity below one step of 255
_WISP = 0.02  # an opacity below this shows only where marks pile up
_PILE = 0.2  # the opacities of such marks must add up to this
_COLOURED_PARTS = ("", "face", "edge", "markerface", "markeredge")
_GROUPS = 30  # colours; more than these in one set of points are a scale
_RUG = 0.2  # of a panel's side: a line that is pinned to the edge and no longer is a tick
_SAMPLING_ERROR = 0.2  # of a confidence interval's length


class Unread(Exception):
    """A figure holds something that cannot be compared. The message completes "holds ..."."""


class Look(NamedTuple):
    colour: str
    is_opaque: bool


def hex_colour(colour: Any) -> str:
    from matplotlib.colors import to_hex

    return str(to_hex(colour))


def look_of(*colours: Any) -> Look | None:
    """Choose the colour that a reader sees: the first that shows, and white only as a last."""
    from matplotlib.colors import to_rgba_array

    firsts = [rgba[0] for rgba in map(to_rgba_array, colours) if len(rgba)]
    looks = [Look(hex_colour(c), bool(c[3] > 0.95)) for c in firsts if c[3] > _FAINT]
    return min(looks, key=lambda look: look.colour == "#ffffff", default=None)


def marker_look(line: Any) -> Look | None:
    from matplotlib.colors import to_rgba

    if str(line.get_marker()) in NOTHING or not line.get_markersize():
        return None
    colours = line.get_markerfacecolor(), line.get_markeredgecolor()
    return look_of(*(to_rgba(colour, line.get_alpha()) for colour in colours))


def marker_style(outline: Any) -> str:
    """Name a marker by its outline, which is all that a set of points keeps of it."""
    return f" {len(outline.vertices)}:{abs(outline.vertices).sum():.2f}"


def dashes_of(line: Any) -> str:
    """Give a line's own pattern of dashes as a hidden label, or "" if it is solid."""
    _, pattern = getattr(line, "_unscaled_dash_pattern", (0, None))
    return f"_dashes {[*map(float, pattern)]}" if pattern is not None and len(pattern) else ""


def line_style(line: Any) -> str:
    """matplotlib calls any line with a pattern of its own "--", even a solid one."""
    name = str(line.get_linestyle())
    return "-" if name == "--" and not dashes_of(line) else name


def stroke_look(line: Any) -> Look | None:
    from matplotlib.colors import to_rgba

    if line.get_linestyle() in NOTHING or not line.get_linewidth():
        return None
    return look_of(to_rgba(line.get_color(), line.get_alpha()))


def _floats(values: Any) -> Any:
    import numpy

    return numpy.ma.filled(numpy.ma.asarray(values, float), numpy.nan)


def _layer(shape: str, label: Any, look: Look, *columns: Any, style: str = "") -> Layer:
    """Make a layer of the rows that can be drawn: those with no missing or infinite number."""
    import numpy

    table = numpy.array(numpy.broadcast_arrays(*map(_floats, columns)))
    x, y, *more = table[:, numpy.isfinite(table).all(axis=0)].tolist()
    return Layer(shape, str(label or ""), look.colour, style, x, y, more, is_opaque=look.is_opaque)


def _in_data(points: Any, transform: Any, axes: Any) -> tuple[Any, str]:
    """Give points in data coordinates, and name the directions that were fixed to the panel."""
    points = _floats(points).reshape(-1, 2)
    if transform.contains_branch(axes.transData):
        return (transform - axes.transData).transform(points), ""
    seen = axes.transData.inverted().transform(transform.transform(points))
    pinned = ""
    for index, data in enumerate((axes.get_xaxis_transform(), axes.get_yaxis_transform())):
        if transform == data or transform.contains_branch(data):
            seen[:, index] = (transform - data).transform(points)[:, index]
        else:
            pinned += "xy"[index]
    return seen, pinned


def _on_panel(points: Any, axes: Any) -> Any:
    """Place points so that the panel is the unit square."""
    return axes.transAxes.inverted().transform(axes.transData.transform(points))


def _share(on_panel: Any, pinned: str) -> float:
    """Measure how much of the panel some points span, in the directions that are fixed to it."""
    columns = (on_panel[:, "xy".index(along)] for along in pinned)
    return max((float(column.max() - column.min()) for column in columns), default=0.0)


def _runs(points: Any) -> list[slice]:
    """Split a line where a missing value leaves a gap in it."""
    import numpy

    gaps = numpy.flatnonzero(~numpy.isfinite(points).all(axis=1)).tolist()
    ends = zip([-1, *gaps], [*gaps, len(points)], strict=True)
    return [slice(start + 1, end) for start, end in ends if end - start > 2]


def _strokes(
    points: Any, pinned: str, axes: Any, label: Any, look: Look, style: str
) -> Iterator[Layer]:
    on_panel = _on_panel(points, axes) if pinned else points
    blank = Layer("line", str(label or ""), look.colour, style, [], [], [])
    for run in _runs(points):
        x, y = points[run].T.tolist()
        share = _share(on_panel[run], pinned)
        if pinned == "y" and share < _RUG:
            yield blank._replace(shape="rug", x=x[:1], y=[0.0])
        elif pinned == "x" and share < _RUG:
            yield blank._replace(shape="horizontal rug", x=[0.0], y=y[:1])
        elif min(x) != max(x) or min(y) != max(y):
            yield blank._replace(x=x, y=y, is_endless=share > 0.99 and len(x) == 2)


def _from_line(line: Any, axes: Any) -> Iterator[Layer]:
    import numpy
    from matplotlib.cbook import STEP_LOOKUP_MAP

    points, pinned = _in_data(line.get_xydata(), line.get_transform(), axes)
    stroke, dots = stroke_look(line), marker_look(line)
    marker = str(line.get_marker()) if dots else ""
    if stroke and len(points) > 1:
        corners = numpy.transpose(STEP_LOOKUP_MAP[line.get_drawstyle()](*points.T))
        style, label = f"{line_style(line)} {marker}".strip(), str(line.get_label())
        if label.startswith("_"):  # so that a legend can still tell it from other dashed lines
            label = dashes_of(line)
        yield from _strokes(corners, pinned, axes, label, stroke, style)
    if dots:
        rest = line.get_markersize() ** 2, int(dots.colour[1:], 16)
        layer = _layer("points", line.get_label(), dots, *points.T, *rest, style=f" {marker}")
        yield layer._replace(is_optional=bool(stroke) and len(points) > 1)


def _from_outline(
    path: Any, transform: Any, axes: Any, label: Any, look: Look, *, is_filled: bool
) -> Iterator[Layer]:
    import numpy
    from matplotlib.path import Path

    points, pinned = _in_data(path.vertices, transform, axes)
    if pinned == "xy" or not len(points):  # a backdrop or a frame, which no data places
        return
    codes = numpy.full(len(points), Path.LINETO) if path.codes is None else path.codes
    starts = numpy.flatnonzero(codes == Path.MOVETO)[1:]
    for part, steps in zip(numpy.split(points, starts), numpy.split(codes, starts), strict=True):
        is_closed = steps[-1] == Path.CLOSEPOLY
        if is_filled or is_closed:
            corners = part[:-1] if is_closed else part
            is_span = _share(_on_panel(corners, axes), pinned) > 0.99
            layer = _layer("area", label, look, *corners.T, style=pinned if is_span else "")
            yield layer._replace(is_endless=is_span)
        else:
            yield from _strokes(part, pinned, axes, label, look, "-")


def _from_patch(patch: Any, axes: Any, container: Any) -> Iterator[Layer]:
    from matplotlib import patches

    edge = patch.get_edgecolor() if patch.get_linewidth() else "none"
    look = look_of(patch.get_facecolor(), edge)
    if look is None or isinstance(patch, patches.Shadow | patches.ConnectionPatch):
        return
    face = look_of(patch.get_facecolor())
    look = look._replace(is_opaque=bool(face and face.is_opaque))
    label = (patch if container is None else container).get_label()
    is_in_data = patch.get_data_transform() is axes.transData
    if isinstance(patch, patches.Wedge):
        share = round(float(patch.theta2 - patch.theta1) / 360, 6)
        if share:
            yield _layer("slices", label, look, [patch.theta1 / 360], [share])
    elif isinstance(patch, patches.Rectangle) and is_in_data and not patch.get_angle():
        left, bottom, width, height = map(
            float, (patch.get_x(), patch.get_y(), patch.get_width(), patch.get_height())
        )
        if not (width and height):
            return
        if getattr(container, "orientation", None) == "horizontal":
            shape, row = "horizontal bars", (width, bottom + height / 2, left, abs(height))
        else:
            shape, row = "bars", (left + width / 2, height, bottom, abs(width))
        yield _layer(shape, label, look, *([n] for n in row), style=patch.get_hatch() or "")
    elif isinstance(patch, patches.FancyArrowPatch):
        ends, pinned = _in_data(vars(patch)["_posA_posB"], patch.get_data_transform(), axes)
        yield from _strokes(ends, pinned, axes, label, look, "-")
    else:
        outline = patch.get_path(), patch.get_transform()
        yield from _from_outline(*outline, axes, label, look, is_filled=face is not None)


def _in_turn(values: Any, size: int, otherwise: Any) -> Any:
    """Give one value for each of a collection's members, which take theirs in turn."""
    import numpy

    values = numpy.asarray(values if len(values) else [otherwise], float)
    return values[numpy.arange(size) % len(values)]


def _from_scatter(dots: Any, axes: Any) -> Iterator[Layer]:
    import numpy

    points, _ = _in_data(dots.get_offsets(), dots.get_offset_transform(), axes)
    size, paths = len(points), dots.get_paths()
    if not (size and paths):
        return
    faces, edges = (
        _in_turn(colours, size, (0, 0, 0, 0))
        for colours in (dots.get_facecolor(), dots.get_edgecolor())
    )
    is_hollow = (faces[:, 3] <= _FAINT) | (faces[:, :3] == 1).all()
    rgba = numpy.where(is_hollow[:, None], edges, faces)
    if len(numpy.unique(rgba[:, 3])) > 3:
        raise Unread("points whose opacity stands for data")
    colours = numpy.round(rgba[:, :3] * 255) @ (65536, 256, 1)
    sizes = _in_turn(dots.get_sizes(), size, 1)
    columns = [*points.T, sizes, colours]
    if dots.get_array() is not None and dots.get_array().size == size:
        columns.append(_floats(dots.get_array()).ravel().clip(*sorted(dots.get_clim())))
    markers = numpy.array([*map(marker_style, paths)])[numpy.arange(size) % len(paths)]
    is_seen = (rgba[:, 3] > _FAINT) & (sizes > 0)
    groups = colours if len(set(colours.tolist())) <= _GROUPS else 0 * colours
    looks = zip(groups[is_seen].tolist(), markers[is_seen].tolist(), strict=True)
    for group, marker in dict.fromkeys(looks):
        own = is_seen & (groups == group) & (markers == marker)
        look = Look(f"#{int(colours[own][0]):06x}", True)
        yield _layer("points", dots.get_label(), look, *(c[own] for c in columns), style=marker)


def _image(artist: Any, cells: Any, x_edges: Any, y_edges: Any, axes: Any) -> Iterator[Layer]:
    """Turn cells the way that they are seen. Values past the colour scale's ends look alike."""
    import numpy

    if artist.get_alpha() is not None and numpy.max(artist.get_alpha()) <= _FAINT:
        return
    if cells.ndim == 2:
        cells = _floats(cells).clip(*sorted(artist.get_clim()))
    else:
        cells = _floats(cells)[..., :3] / (255 if cells.dtype.kind in "iu" else 1)
    if (x_edges[0] > x_edges[-1]) != axes.xaxis_inverted():
        cells, x_edges = cells[:, ::-1], x_edges[::-1]
    if (y_edges[0] < y_edges[-1]) != axes.yaxis_inverted():
        cells, y_edges = cells[::-1], y_edges[::-1]
    edges = [_floats(x_edges).tolist(), _floats(y_edges).tolist()]
    shape = [*map(float, cells.shape)]
    scale = "log" if type(artist.norm).__name__ == "LogNorm" else "linear"
    yield Layer("image", "", "#000000", scale, shape, cells.ravel().tolist(), edges)


def _from_image(image: Any, axes: Any) -> Iterator[Layer]:
    import numpy

    cells = image.get_array()
    left, right, bottom, top = image.get_extent()
    first, last = (top, bottom) if image.origin == "upper" else (bottom, top)
    x_edges = numpy.linspace(left, right, cells.shape[1] + 1)
    yield from _image(image, cells, x_edges, numpy.linspace(first, last, len(cells) + 1), axes)


def _from_mesh(mesh: Any, axes: Any) -> Iterator[Layer]:
    corners = _floats(mesh.get_coordinates())
    x, y = corners[..., 0], corners[..., 1]
    rows, columns = len(x) - 1, len(x[0]) - 1
    if (x != x[0]).any() or (y != y[:, :1]).any() or mesh.get_array().size != rows * columns:
        raise Unread("a mesh whose cells are not plain rectangles")
    yield from _image(mesh, mesh.get_array().reshape(rows, columns), x[0], y[:, 0], axes)


def _from_collection(collection: Any, axes: Any) -> Iterator[Layer]:
    import numpy
    from matplotlib import collections

    collection.update_scalarmappable()
    name, label = type(collection).__name__, collection.get_label()
    if isinstance(collection, collections.PathCollection):
        yield from _from_scatter(collection, axes)
        return
    if name in ("QuadMesh", "PolyQuadMesh"):
        yield from _from_mesh(collection, axes)
        return
    is_lines = isinstance(collection, collections.LineCollection)
    is_shapes = name in ("PolyCollection", "FillBetweenPolyCollection", "PatchCollection")
    if not (is_lines or is_shapes) or collection.get_array() is not None:
        raise Unread(f"a {name}, such as contour, hexbin and quiver draw")
    if collection.get_offsets().any():
        raise Unread(f"a {name} with offsets")
    paths, transform = collection.get_paths(), collection.get_transform()
    faces, edges = (
        _in_turn(colours, len(paths), (0, 0, 0, 0))
        for colours in (collection.get_facecolor(), collection.get_edgecolor())
    )
    widths = _in_turn(collection.get_linewidth(), len(paths), 0)
    members = zip(paths, faces.tolist(), edges.tolist(), widths.tolist(), strict=True)
    for (face, edge, width), alike in groupby(members, lambda member: member[1:]):
        look = look_of("none" if is_lines else face, edge if width else "none")
        own = [path for path, *_ in alike]
        if look and is_lines:  # there may be thousands, so they are read as one line with gaps
            gap = numpy.full((1, 2), numpy.nan)
            points = numpy.concatenate([part for path in own for part in (path.vertices, gap)])
            style = "-" if collection.get_linestyle()[0][1] is None else "--"
            yield from _strokes(*_in_data(points, transform, axes), axes, label, look, style)
        elif look:
            for path in own:
                yield from _from_outline(path, transform, axes, label, look, is_filled=True)


def _from_artist(artist: Any, axes: Any, container: Any) -> Iterator[Layer]:
    from matplotlib import collections, image, legend, lines, offsetbox, patches, text

    if isinstance(artist, lines.Line2D):
        yield from _from_line(artist, axes)
    elif isinstance(artist, patches.Patch):
        yield from _from_patch(artist, axes, container)
    elif isinstance(artist, collections.Collection):
        yield from _from_collection(artist, axes)
    elif type(artist) is image.AxesImage:
        yield from _from_image(artist, axes)
    elif not isinstance(artist, text.Text | legend.Legend | offsetbox.AnchoredText):
        name = type(artist).__name__
        if name != "InsetIndicator":
            raise Unread(f"a {name}")


def _sampled(layer: Layer, sampling: str) -> Layer:
    """Allow for a confidence interval that seaborn works out from random samples."""
    lengths = [max(layer.x) - min(layer.x), max(layer.y) - min(layer.y)]
    if layer.shape == "area":
        heights: dict[float, list[float]] = {}
        for x, y in zip(layer.x, layer.y, strict=True):
            heights.setdefault(x, []).append(y)
        lengths = [max(ends) - min(ends) for ends in heights.values()]
    return layer._replace(is_optional=sampling == "default", leeway=_SAMPLING_ERROR * max(lengths))


def _merged(layers: list[Layer]) -> list[Layer]:
    """Join bars or ticks that follow one another and look alike, since each is drawn alone."""
    merged = []
    for (shape, *_), group in groupby(layers, lambda layer: (*layer[:4], layer.is_opaque)):
        alike = list(group)
        if shape.endswith(("bars", "rug")):
            columns = zip(*((layer.x, layer.y, *layer.more) for layer in alike), strict=True)
            x, y, *more = ([n for part in parts for n in part] for parts in columns)
            alike = [alike[0]._replace(x=x, y=y, more=more)]
        merged += alike
    return merged


def drawn_on(axes: Any) -> list[Any]:
    """List all that is on an Axes but its own furniture."""
    furniture = [axes.patch, axes.xaxis, axes.yaxis, *axes.spines.values(), *axes.child_axes]
    own = set(map(id, furniture))
    return [a for a in axes.get_children() if a.get_visible() and id(a) not in own]


def _count_marks(artist: Any) -> int:
    from matplotlib import collections, lines

    if isinstance(artist, collections.Collection):
        return max(len(artist.get_offsets()), len(artist.get_paths()))
    has_markers = isinstance(artist, lines.Line2D) and marker_look(artist)
    return len(artist.get_xydata()) if has_markers else 1


def _opacity(artist: Any) -> float:
    """Give that of an artist's strongest colour, or 1 if it has none of its own."""
    from matplotlib.colors import to_rgba_array

    if isinstance(artist.get_alpha(), float):
        return float(artist.get_alpha())
    getters = (getattr(artist, f"get_{part}color", None) for part in _COLOURED_PARTS)
    strongest = (to_rgba_array(get())[:, 3].max(initial=0) for get in getters if get)
    return float(max(strongest, default=0)) or 1.0


def _without_wisps(artists: list[Any]) -> list[Any]:
    """Leave out what is too faint to see, unless there is enough of it to pile up."""
    wisps = {artist: alpha for artist in artists if (alpha := _opacity(artist)) < _WISP}
    if sum(alpha * _count_marks(artist) for artist, alpha in wisps.items()) >= _PILE:
        return artists
    return [artist for artist in artists if artist not in wisps]


def layers_of(axes: Any) -> list[Layer]:
    """Read all that is drawn on an Axes, in the order in which it was added."""
    from matplotlib.container import BarContainer, ErrorbarContainer

    holders: dict[int, Any] = {}
    caps: set[int] = set()
    for container in axes.containers:
        if isinstance(container, BarContainer):
            holders.update(dict.fromkeys(map(id, container.patches), container))
        elif isinstance(container, ErrorbarContainer):
            caps.update(map(id, container.lines[1]))
    artists = _without_wisps([artist for artist in drawn_on(axes) if id(artist) not in caps])
    bars = iter(sorted((a for a in artists if id(a) in holders), key=lambda a: a.get_zorder()))
    layers = []
    for artist in artists:
        if id(artist) in holders:  # they may hide one another, so their depth counts
            artist = next(bars)
        found = [x for x in _from_artist(artist, axes, holders.get(id(artist))) if x.y]
        if part_of := origins.violins_of(artist):
            found = [violins.at_usual_width(layer, part_of) for layer in found]
        sampling = origins.sampling_of(artist)
        layers += [_sampled(layer, sampling) for layer in found] if sampling else found
    paper = hex_colour(axes.get_facecolor())
    grounds = ("area", "image", "bars", "horizontal bars")
    if not any(layer.shape in grounds and layer.colour != paper for layer in layers):
        layers = [x for x in layers if x.colour != paper or _has_many_colours(x)]
    return _merged(layers)


def tags_of(axes: Any) -> list[Layer]:
    """Read the texts that are placed by the data, each as a layer with the text for its label."""
    tags = []
    for text in axes.texts:
        if hasattr(text, "xycoords"):  # an annotation
            place, is_in_data = text.xy, isinstance(text.xycoords, str) and text.xycoords == "data"
        else:
            place, is_in_data = text.get_position(), text.get_transform() is axes.transData
        if is_in_data and text.get_visible() and text.get_text().strip():
            x, y = axes.convert_xunits(place[0]), axes.convert_yunits(place[1])
            columns = (_floats(position).ravel()[:1] for position in (x, y))
            tags.append(_layer("text", text.get_text(), Look("", True), *columns))
    return [tag for tag in tags if tag.y]


def _has_many_colours(layer: Layer) -> bool:
    return layer.shape == "image" or (layer.shape == "points" and len(set(layer.more[1])) > 1)

"""Images and heat maps, compared cell by cell as they are seen."""

from __future__ import annotations

from bisect import bisect_right

from grader.values.english import count
from grader.values.kinds.plots.names import name_text
from grader.values.kinds.plots.scene import PlotDifference, Scene, quoted, some
from grader.values.kinds.plots.standin import Axis, Layer
from grader.values.rows import ColumnPair


def cell_names(axis: Axis, edges: list[float]) -> dict[int, str]:
    """Give the names of an image's columns or rows, by their number as they are seen."""
    sign = 1 if edges[0] < edges[-1] else -1
    rising = [sign * edge for edge in edges]
    names = {bisect_right(rising, sign * place) - 1: name for place, name in axis.names.items()}
    return {at: name_text(name) for at, name in sorted(names.items()) if 0 <= at < len(edges) - 1}


def _only_count(edges: list[float]) -> bool:
    return min(edges) in (0, -0.5) and max(edges) - min(edges) == len(edges) - 1


def _in_cells(ours: Layer, theirs: Layer, scene: Scene) -> PlotDifference | None:
    if ours.x != theirs.x:
        wanted, got = (" by ".join(f"{size:g}" for size in layer.x) for layer in (ours, theirs))
        return PlotDifference(f"has an image of {got} cells, but should have one of {wanted}")
    if ours.style != theirs.style:
        return PlotDifference(f"should colour its image on a {ours.style} scale")
    a, b = ([value if value == value else None for value in layer.y] for layer in (ours, theirs))
    at = ColumnPair(a, b, scene.how.for_items()).first_difference(scene.same, len(a))
    if at is None:
        return None
    per_row = len(a) // int(ours.x[0])
    if a == [cell for start in range(len(b), 0, -per_row) for cell in b[start - per_row : start]]:
        return PlotDifference("shows its image upside down")
    row, column = divmod(at * int(ours.x[0] * ours.x[1]) // len(a), int(ours.x[1]))
    wanted, got = ("nothing" if c[at] is None else f"{c[at]:.10g}" for c in (a, b))
    told = f"shows {got} in row {row}, column {column}, but should show {wanted}"
    return PlotDifference(told, (column, row), (column, row))


def _in_edges(ours: Layer, theirs: Layer, along: str, scene: Scene) -> PlotDifference | None:
    a, b = (layer.more["xy".index(along)] for layer in (ours, theirs))
    wanted = cell_names(scene.expected.axis(along), a)
    got = cell_names(scene.actual.axis(along), b)
    if any(name != str(at) for at, name in wanted.items()):
        shared = wanted.keys() & got.keys()
        if shared and all(scene.texts_agree(wanted[at], got[at]) for at in shared):
            return None
        found, right = (some([*map(quoted, names.values())]) for names in (got, wanted))
        return PlotDifference(f"labels its {along} axis with {found or 'numbers'}, not {right}")
    cell = abs(a[1] - a[0])  # an extent may be given to the cells' middles, or to their edges
    if _only_count(a) or all(abs(p - q) <= 0.51 * cell for p, q in zip(a, b, strict=True)):
        return None
    told = f"has an image from {b[0]:.6g} to {b[-1]:.6g} along its {along} axis"
    return PlotDifference(f"{told}, but should have one from {a[0]:.6g} to {a[-1]:.6g}")


def in_images(scene: Scene) -> PlotDifference | None:
    layers, others = scene.expected.of_shape("image"), scene.actual.of_shape("image")
    if len(layers) != len(others):
        return PlotDifference(f"has {count(len(others), 'image')}, but should have {len(layers)}")
    for ours, theirs in zip(layers, others, strict=True):
        found = _in_cells(ours, theirs, scene)
        if (
            found := found
            or _in_edges(ours, theirs, "x", scene)
            or _in_edges(ours, theirs, "y", scene)
        ):
            return found
    return None

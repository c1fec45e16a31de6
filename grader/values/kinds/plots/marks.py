"""Marks that have no order: bars, boxes, points, ticks and slices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.values.english import count
from grader.values.kinds.plots.names import name_text
from grader.values.kinds.plots.scene import Placed, PlotDifference, Scene, quoted
from grader.values.kinds.plots.standin import Layer, Point
from grader.values.rows import ColumnPair, unpaired_rows

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_NOUNS = {"bars": "bar", "boxes": "box", "points": "point", "rug": "tick", "slices": "slice"}
_OVERLAP = 0.25  # of a bar's width; bars that share less only touch


class Mark(NamedTuple):
    row: tuple[Any, ...]  # what is compared: its place, and then its size
    placed: Placed
    at: int  # among the marks of its layer

    @property
    def is_optional(self) -> bool:
        return self.placed.layer.is_optional

    def more(self, column: int) -> float:
        return self.placed.layer.more[column][self.at]

    def point(self) -> Point:
        """Say where it is drawn. A slice's place is its middle, in turns."""
        layer = self.placed.drawn
        x, y = layer.upright().x[self.at], layer.upright().y[self.at]
        if layer.shape.endswith("bars"):
            y += self.more(0)
        elif layer.shape == "slices":
            x += y / 2
        return (y, x) if layer.is_horizontal else (x, y)


def _rows(layer: Layer) -> Iterator[tuple[Any, ...]]:
    x, y = layer.upright()[4:6]
    if layer.shape.endswith("bars"):
        ends = (sorted((base, base + size)) for size, base in zip(y, layer.more[0], strict=True))
        return ((place, *both) for place, both in zip(x, ends, strict=True))
    if layer.shape == "slices":
        return ((name_text(layer.label), share) for share in y)
    if layer.shape.endswith("boxes"):
        return zip(x, y, *layer.more[:4], strict=True)
    return zip(x, y, strict=True)


def marks_of(layers: list[Placed]) -> list[Mark]:
    return [Mark(row, one, at) for one in layers for at, row in enumerate(_rows(one.layer))]


def _comparisons(shape: str, scene: Scene) -> list[Comparison]:
    if shape == "slices":
        return [
            scene.how.for_labels(),
            scene.how.within(scene.how.tolerance or 2e-6, scene.how.relative),
        ]
    along, up = scene.rulers(shape)
    return [along.how, *[up.how] * 5]


def columns_of(ours: list[Mark], theirs: list[Mark], scene: Scene) -> list[ColumnPair]:
    shape = ours[0].placed.layer.shape
    sides = (zip(*(mark.row for mark in side), strict=True) for side in (ours, theirs))
    return [ColumnPair(*column) for column in zip(*sides, _comparisons(shape, scene), strict=False)]


def _unpaired(ours: list[Mark], theirs: list[Mark], scene: Scene) -> tuple[list[Mark], list[Mark]]:
    if not (ours and theirs):
        return ours, theirs
    if [mark.row for mark in ours] == [mark.row for mark in theirs]:
        return [], []
    missing, extra = unpaired_rows(columns_of(ours, theirs, scene), scene.same)
    return [ours[n] for n in missing], [theirs[n] for n in extra]


def _required(marks: list[Mark]) -> list[Mark]:
    return [mark for mark in marks if not mark.is_optional]


def _alone(ours: list[Mark], theirs: list[Mark], scene: Scene) -> tuple[list[Mark], list[Mark]]:
    """List each side's marks that must have a partner and have none."""
    missing, extra = _unpaired(_required(ours), _required(theirs), scene)
    missing = _unpaired(missing, [mark for mark in theirs if mark.is_optional], scene)[0]
    return missing, _unpaired([mark for mark in ours if mark.is_optional], extra, scene)[1]


def _once_each(marks: list[Mark]) -> list[Mark]:
    return list({(mark.row, mark.is_optional): mark for mark in marks}.values())


def _overlaps(bars: list[Mark]) -> Iterator[tuple[int, int, float]]:
    """Give each bar that a later one overlaps, that one, and the share of its width under it."""
    spans = []
    for bar in bars:
        middle, width = bar.placed.drawn.upright().x[bar.at], bar.more(1)
        spans.append((middle - width / 2, middle + width / 2))
    order = sorted(range(len(bars)), key=spans.__getitem__)
    for position, one in enumerate(order):
        for other in order[position + 1 : position + 50]:
            shared = min(spans[one][1], spans[other][1]) - spans[other][0]
            if shared <= 0:
                break
            under, over = sorted((one, other))
            (_, low, high), (_, bottom, top) = bars[under].row, bars[over].row
            if min(high, top) - max(low, bottom) > 1e-9 * max(abs(high), abs(low)):
                yield under, over, shared / (bars[under].more(1) or 1)


def _as_seen(bars: list[Mark]) -> list[Mark]:
    """Cut off what later bars cover. A short bar in front of a tall one makes a stack."""
    seen = list(bars)
    for under, over, share in _overlaps(bars):
        (place, low, high), (_, bottom, top) = seen[under].row, bars[over].row
        if share > 0.99 and bars[over].placed.layer.is_opaque:
            low, high = (
                top if bottom <= low < top else low,
                bottom if bottom < high <= top else high,
            )
            seen[under] = seen[under]._replace(row=(place, low, high))
    return [bar for bar in seen if bar.row[1] < bar.row[2]]


def _in_crowding(ours: list[Mark], theirs: list[Mark]) -> PlotDifference | None:
    """Find a bar that is half hidden by its neighbour, where the reference's bars stand clear."""
    if any(share > _OVERLAP for _, _, share in _overlaps(ours)):
        return None
    for under, over, share in _overlaps(theirs):
        bar, neighbour = theirs[under], theirs[over]
        if share >= 0.5 and neighbour.placed.layer.is_opaque and bar.row[0] != neighbour.row[0]:
            return PlotDifference("has bars so wide that they hide each other", None, bar.point())
    return None


def _in_overlaps(ours: list[Mark], theirs: list[Mark]) -> PlotDifference | None:
    """Compare how the same bars stand: side by side, or one in front of another."""
    a, b = (
        [
            (bars[under], bars[over])
            for under, over, share in _overlaps(bars)
            if share > _OVERLAP and bars[under].placed.layer[2:4] != bars[over].placed.layer[2:4]
        ]
        for bars in (ours, theirs)
    )
    if a and not b:
        return PlotDifference("has bars side by side that should overlap", a[0][0].point())
    wanted, got = (
        [
            under
            for under, over in pairs
            if over.placed.layer.is_opaque and over.row[2] >= under.row[2]
        ]
        for pairs in (a, b)
    )
    if len(got) > len(wanted) or (b and not a):
        advice = "" if a else ", but should have them side by side"
        return PlotDifference(
            f"has bars that hide each other{advice}", None, (got or b[0])[0].point()
        )
    return _in_crowding(ours, theirs)


def _words(mark: Mark, scene: Scene) -> str:
    """Name one mark, to follow "the" or "an extra"."""
    shape, row = mark.placed.layer.shape, mark.row
    along, up = scene.rulers(shape)
    if shape.endswith("bars"):
        length, base = mark.placed.layer.upright().y[mark.at], mark.more(0)
        size = f"{'height' if shape == 'bars' else 'length'} {length:.10g}"
        start = f", starting at {up.text(base)}" if base else ""
        return f"bar of {size} at {along.text(row[0])}{start}"
    if shape.endswith("boxes"):
        median, low, high, lowest, highest = map(up.text, row[1:])
        parts = f"from {low} to {high}, with its median at {median}"
        return f"box at {along.text(row[0])} {parts} and whiskers to {lowest} and {highest}"
    if shape == "slices":
        return f"slice {quoted(row[0]) + ' ' if row[0] else ''}of {row[1]:.1%}"
    return (
        f"point {scene.point_text(row)}" if shape == "points" else f"tick at {along.text(row[0])}"
    )


def _told(
    missing: list[Mark], extra: list[Mark], counts: tuple[int, int], scene: Scene
) -> PlotDifference:
    shape = (missing or extra)[0].placed.layer.shape
    if missing and shape != "points":
        wanted = missing[0]
        if got := next((mark for mark in extra if mark.row[0] == wanted.row[0]), None):
            told = f"has a {_words(got, scene)}, but should have a {_words(wanted, scene)}"
            return PlotDifference(told, wanted.point(), got.point())
    told = ""
    if counts[0] != counts[1]:
        told = (
            f"has {count(counts[1], _NOUNS[shape.split()[-1]])}, but should have {counts[0]}. It "
        )
    parts = [f"lacks the {_words(mark, scene)}" for mark in missing[:1]]
    parts += [f"has an extra {_words(mark, scene)}" for mark in extra[:1]]
    ours, theirs = (marks[0].point() if marks else None for marks in (missing, extra))
    return PlotDifference(told + ", and ".join(parts), ours, theirs)


def in_marks(layers: list[Placed], others: list[Placed], scene: Scene) -> PlotDifference | None:
    """Compare marks of one shape, however they are shared out among layers."""
    shape = (layers or others)[0].layer.shape
    ours, theirs = marks_of(layers), marks_of(others)
    if shape == "slices" and not any(mark.row[0] for mark in ours):
        theirs = [mark._replace(row=("", mark.row[1])) for mark in theirs]
    missing, extra = _alone(ours, theirs, scene)
    are_bars = shape.endswith("bars")
    if not (missing or extra):
        return _in_overlaps(ours, theirs) if are_bars else None
    if are_bars and not any(_alone(_as_seen(ours), _as_seen(theirs), scene)):
        return None
    # A mark on top of its twin is not seen, unless jitter moves them apart.
    has_jitter = scene.expected.x_axis.is_categories or scene.expected.y_axis.is_categories
    may_coincide = shape in ("points", "rug", "horizontal rug") and not has_jitter
    if may_coincide and not any(_alone(_once_each(ours), _once_each(theirs), scene)):
        return None
    return _told(missing, extra, (len(_required(ours)), len(_required(theirs))), scene)

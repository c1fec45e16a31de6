"""Two panels in common coordinates, and what it takes for two positions in them to agree."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.values.english import clip, listed
from grader.values.kinds.base import Same
from grader.values.kinds.plots.positions import Alignment, moved
from grader.values.kinds.plots.standin import Layer, Panel, Point
from grader.values.scalars import has_tolerance, margins

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison

_NOISE = 1e-7  # of the data's whole extent along an axis
_MOMENT = 2e-8  # days: about a millisecond


class PlotDifference(NamedTuple):
    told: str  # completes "It ..."
    expected_at: Point | None = None  # in each side's own coordinates
    actual_at: Point | None = None
    is_about_limits: bool = False
    panel: int = 0


def quoted(text: str) -> str:
    return clip(repr(text), 80)


def some(texts: Sequence[str]) -> str:
    return listed([*texts[:6], f"{len(texts) - 6} more"] if len(texts) > 6 else texts)


def tips(layer: Layer) -> Iterator[Point]:
    """Give the places that a reader looks at to read a layer's data."""
    if layer.is_horizontal:
        yield from ((x, y) for y, x in tips(layer.turned()._replace(shape=layer.shape[11:])))
    elif layer.shape == "bars":
        yield from (
            (x, base + y) for x, y, base in zip(layer.x, layer.y, layer.more[0], strict=True)
        )
    elif layer.shape == "boxes":
        yield from (p for ys in (layer.y, *layer.more[:4]) for p in zip(layer.x, ys, strict=True))
    elif layer.shape == "image":
        xs, ys = ([a / 2 + b / 2 for a, b in (e[:2], e[-2:])] for e in layer.more)
        yield from zip(xs, ys, strict=True)
    elif layer.shape not in ("slices", "rug"):
        yield from zip(layer.x, layer.y, strict=True)


class Ruler:
    """One axis, for both panels."""

    def __init__(
        self, alignment: Alignment, scale: str, data: list[float], how: Comparison
    ) -> None:
        self.alignment = alignment
        self.scale = scale
        self.text = alignment.text
        self.low, self.high = min(data, default=0.0), max(data, default=0.0)
        if alignment.names or alignment.unit:
            how = how.within(_MOMENT, relative=0.0)
        elif not has_tolerance(how) and scale != "log" and self.low != self.high:
            how = how.within(_NOISE * self.high - _NOISE * self.low)
        self.how = how
        self._relative, self._absolute = margins(how, is_float=True)

    def near(self, a: float, b: float, leeway: float = 0.0) -> bool:
        return math.isclose(a, b, rel_tol=self._relative, abs_tol=max(self._absolute, leeway))

    def flat(self, position: float) -> float:
        """Give a position as it is spaced on the page."""
        return math.log10(max(position, 1e-300)) if self.scale == "log" else position

    @property
    def length(self) -> float:
        return self.flat(self.high) - self.flat(self.low)


class Placed(NamedTuple):
    layer: Layer  # in common coordinates
    drawn: Layer  # in its own


class Scene:
    def __init__(
        self,
        expected: Panel,
        actual: Panel,
        alignments: tuple[Alignment, ...],
        how: Comparison,
        same: Same,
    ) -> None:
        self.expected, self.actual, self.how, self.same = expected, actual, how, same
        self.ours = [_placed(layer, alignments, "expected") for layer in expected.layers]
        self.theirs = [_placed(layer, alignments, "actual") for layer in actual.layers]
        data = [tip for layer, _ in self.ours if not layer.is_endless for tip in tips(layer)]
        self.x, self.y = (
            Ruler(alignment, expected.axis(along).scale, [tip[at] for tip in data], how.for_items())
            for at, (along, alignment) in enumerate(zip("xy", alignments, strict=True))
        )

    def rulers(self, shape: str) -> tuple[Ruler, Ruler]:
        """Give the rulers for a shape's upright form."""
        return (self.y, self.x) if shape.startswith("horizontal") else (self.x, self.y)

    def point_text(self, point: Sequence[float]) -> str:
        return f"({self.x.text(point[0])}, {self.y.text(point[1])})"

    def texts_agree(self, expected: Any, actual: Any) -> bool:
        return self.same(expected.strip(), actual.strip(), self.how.for_labels())


def _placed(drawn: Layer, alignments: tuple[Alignment, ...], side: str) -> Placed:
    layer = drawn
    for along, alignment in zip("xy", alignments, strict=True):
        layer = moved(layer, along, getattr(alignment, side), len(alignment.names))
    return Placed(layer, drawn)


def of_shape(layers: list[Placed], *shapes: str) -> list[Placed]:
    return [placed for placed in layers if placed.layer.shape in shapes]

"""Texts that label many marks one by one, such as the names of points or the values of bars."""

from __future__ import annotations

import math
import re

from grader.values.kinds.plots.scene import PlotDifference, Scene, quoted
from grader.values.kinds.plots.standin import Panel, Point

_MANY = 3  # fewer texts than these are remarks, which are free
_MOST = 300
_NUMBER = re.compile(r"\W{0,3}?(-?\d[\d,]{0,30}(?:\.(\d{0,20}))?)\D{0,8}")


def _number(text: str) -> tuple[float, float] | None:
    """Read a number, and how much its rounding may have changed it."""
    found = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    return (float(found[1].replace(",", "")), 10.0 ** -len(found[2] or "")) if found else None


def _placed(panel: Panel, side: str, scene: Scene) -> list[tuple[str, Point]]:
    """Place a panel's texts so that the reference's data fills the unit square."""

    def share(position: float, along: str) -> float:
        ruler = scene.x if along == "x" else scene.y
        return ruler.flat(getattr(ruler.alignment, side)(position, True)) / (ruler.length or 1)

    return [(text, (share(x, "x"), share(y, "y"))) for text, x, y in panel.tags[:_MOST]]


def _agree(wanted: str, got: str, scene: Scene) -> bool:
    ours, theirs = _number(wanted), _number(got)
    if not (ours and theirs):
        return scene.texts_agree(wanted, got)
    scales = (1, 100, 0.01) if ("%" in wanted) != ("%" in got) else (1,)
    return any(abs(ours[0] * n - theirs[0]) <= max(ours[1] * n, theirs[1]) for n in scales)


def in_tags(scene: Scene) -> PlotDifference | None:
    """Each name must be at its mark. Numbers only repeat the marks, so they may be absent."""
    expected, actual = scene.expected, scene.actual
    if len(expected.tags) < _MANY or expected.of_shape("image", "slices"):
        return None
    ours, theirs = _placed(expected, "expected", scene), _placed(actual, "actual", scene)
    has_numbers = (
        len({sum(bool(_number(text)) for text, _ in side) for side in (ours, theirs)}) == 1
    )
    for at, (text, place) in enumerate(ours):
        if _number(text) and not has_numbers:
            continue
        offered = [other for got, other in theirs if _agree(text, got, scene)]
        nearest = min((math.dist(place, other) for _, other in theirs), default=0)
        if not any(math.dist(place, other) <= nearest + 0.05 for other in offered):
            return PlotDifference(
                f"lacks the label {quoted(text)} at its mark", expected.tags[at][1:]
            )
    return None

"""How the same data is set out along the axes: its scale, direction, order, and what is in view."""

from __future__ import annotations

from grader.values.english import clip
from grader.values.kinds.plots.names import quantity
from grader.values.kinds.plots.positions import says_more
from grader.values.kinds.plots.scene import Placed, PlotDifference, Ruler, Scene, quoted, some, tips
from grader.values.kinds.plots.standin import Axis

_EDGE = 0.01  # of a view's length: a mark this far outside is still partly seen
_CUT_OFF = 0.05  # and a mark this far outside was meant to be left out
_SQUASHED = 50  # times smaller than in the reference's panel: the data is then a smudge


def _is_ranking(scene: Scene, names: list[str]) -> bool:
    """Whether bars are sorted by their length, so that it matters which is on top."""
    bars = scene.expected.of_shape("horizontal bars")
    lengths = [
        x for _, x in sorted(pair for bar in bars for pair in zip(bar.y, bar.x, strict=True))
    ]
    return names != sorted(names) and lengths in (sorted(lengths), sorted(lengths)[::-1])


def _runs_down_by_itself(axis: Axis) -> bool:
    """seaborn lists categories from the top, and the other libraries from the bottom."""
    return axis.is_inverted and axis.is_categories and axis.limits == (-0.5, len(axis.names) - 0.5)


def _in_order(along: str, ruler: Ruler, scene: Scene) -> PlotDifference | None:
    ours, theirs = scene.expected.axis(along), scene.actual.axis(along)
    wanted, got = ruler.alignment.orders
    if scene.how.order != "exact" or len(wanted) != len(got):
        return None
    is_ranking = _is_ranking(scene, [ruler.alignment.names[place] for place in wanted])
    if wanted == got and any(map(_runs_down_by_itself, (ours, theirs))) and not is_ranking:
        return None
    # As they are read: from the left, or from the top.
    wanted, got = (
        order[::-1] if axis.is_inverted == (along == "x") else order
        for order, axis in ((wanted, ours), (got, theirs))
    )
    if wanted == got:
        return None
    found, right = (some([*map(ruler.text, order)]) for order in (got, wanted))
    way = "along" if along == "x" else "down"
    return PlotDifference(f"has {found} {way} its {along} axis, but the order should be {right}")


def _in_tick_labels(along: str, scene: Scene) -> PlotDifference | None:
    """Compare the words on an axis whose data is read by position."""
    ours, theirs = scene.expected.axis(along), scene.actual.axis(along)
    words = {place: name for place, name in ours.names.items() if name and not quantity(name)}
    if words and not any(theirs.names.values()):
        return PlotDifference(
            f"lacks the {along} tick labels {some([*map(quoted, words.values())])}"
        )
    required = ours.names if says_more(ours.names) else {}
    for place, name in required.items():
        other = theirs.names.get(place, name)
        is_same = scene.texts_agree(name, other) or (quantity(name) or 0) == quantity(other)
        if name and not is_same:
            told = f"has the {along} tick label {quoted(other)}, but should have {quoted(name)}"
            return PlotDifference(told)
    return None


def _in_axis(along: str, ruler: Ruler, scene: Scene) -> PlotDifference | None:
    ours, theirs = scene.expected.axis(along), scene.actual.axis(along)
    if ours.scale != theirs.scale:
        told = f"has a {clip(theirs.scale, 20)} scale on its {along} axis"
        return PlotDifference(f"{told}, but should have a {ours.scale} scale")
    if scene.expected.of_shape("image", "slices"):
        return None
    if ruler.alignment.names:
        return _in_order(along, ruler, scene)
    if ours.is_inverted != theirs.is_inverted and ruler.low != ruler.high:
        return PlotDifference(
            f"has its {along} axis {'upside down' if along == 'y' else 'reversed'}"
        )
    return _in_tick_labels(along, scene)


def _outside(position: float, axis: Axis, ruler: Ruler) -> float:
    """Measure how far a position is out of view, as a share of the view's length."""
    low, high = map(ruler.flat, axis.limits)
    position = ruler.flat(position)
    return max(low - position, position - high, 0) / (high - low or 1)


def _positions(layers: list[Placed], at: int, *, are_common: bool) -> list[float]:
    """List the positions along an axis that a reader has to see."""
    found = []
    for placed in layers:
        layer = placed.layer if are_common else placed.drawn
        own = [tip[at] for tip in tips(layer)]
        if not layer.is_optional and (not layer.is_endless or len(set(own)) == 1):
            is_floor = layer.shape == "area" and at == 1  # it may stand on 0, as bars do
            found += [position for position in own if position or not is_floor]
    return found


def _in_view(along: str, ruler: Ruler, scene: Scene) -> PlotDifference | None:
    ours, theirs = scene.expected.axis(along), scene.actual.axis(along)
    if not (ours.limits and theirs.limits):
        return None
    at = "xy".index(along)
    own, other = (_positions(side, at, are_common=False) for side in (scene.ours, scene.theirs))
    if not (own and other):
        return None
    is_moved = any(p.layer[4 + at] != p.drawn[4 + at] for p in (*scene.ours, *scene.theirs))
    if is_moved or scene.expected.of_shape("image"):  # so each is held against its own limits
        a = [max(_outside(position, ours, ruler) for position in own)]
        b = [max(_outside(position, theirs, ruler) for position in other)]
    else:
        a, b = ([_outside(position, axis, ruler) for position in own] for axis in (ours, theirs))
    told = ""
    if any(not here and there > _EDGE for here, there in zip(a, b, strict=True)):
        told = f"has data out of view, beyond the limits of its {along} axis"
    elif any(here > _CUT_OFF and not there for here, there in zip(a, b, strict=True)):
        low, high = map(ruler.text, ours.limits)
        told = f"shows too much of its {along} axis, which should run from {low} to {high}"
    elif _share(other, theirs, ruler) * _SQUASHED < min(1, _share(own, ours, ruler)):
        told = f"has its data squeezed into a sliver of its {along} axis"
    return PlotDifference(told, is_about_limits=True) if told else None


def _share(positions: list[float], axis: Axis, ruler: Ruler) -> float:
    low, high = map(ruler.flat, axis.limits)
    return (ruler.flat(max(positions)) - ruler.flat(min(positions))) / (high - low or 1)


def in_framing(scene: Scene) -> PlotDifference | None:
    for check in (_in_axis, _in_view):
        if found := check("x", scene.x, scene) or check("y", scene.y, scene):
            return found
    return None

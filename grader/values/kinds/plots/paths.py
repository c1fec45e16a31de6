"""Lines and areas, compared by the course that they take and not by the points that state it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations, groupby, pairwise

from grader.values.english import count
from grader.values.kinds.plots.compounds import edges_of
from grader.values.kinds.plots.scene import Placed, PlotDifference, Ruler, Scene, quoted, tips
from grader.values.kinds.plots.standin import Layer, Point

_STRAIGHT = 1e-7  # of the panel: a corner that is no farther from a straight course is none
_SHORTFALL = 0.15  # of the data's extent, at each end of a line that is to run across all of it
_SMOOTH = 25  # points, from which a line may be samples of a curve
_UNSEEN = 0.005  # of the panel: how far two samplings of one curve may lie apart
_SAMPLE_STEP = 0.03  # of a curve's extent: how far short of its end a sampling may stop


class _Course:
    """A run of points, and the rulers that it is drawn against."""

    def __init__(self, points: Sequence[Point], layer: Layer, x: Ruler, y: Ruler) -> None:
        self.points = [point for point, _ in groupby(points)]
        self.layer, self.x, self.y = layer, x, y

    def on_page(self, point: Point) -> Point:
        """Place a point so that the reference's data fills the unit square."""
        x, y = self.x, self.y
        across = (x.flat(point[0]) - x.flat(x.low)) / (x.length or 1)
        return across, (y.flat(point[1]) - y.flat(y.low)) / (y.length or 1)

    @cached_property
    def corners(self) -> list[Point]:
        """Its points, but for those on a straight course between others."""
        page = [*map(self.on_page, self.points)]
        ends = page.index(min(page)), page.index(max(page))
        if all(_distance(point, page[ends[0]], page[ends[1]]) < _STRAIGHT for point in page):
            return [self.points[end] for end in ends]
        kept = [0]
        for at in range(1, len(page) - 1):
            before, here, after = page[kept[-1]], page[at], page[at + 1]
            is_between = math.dist(before, after) >= math.dist(before, here)
            if not (is_between and _distance(here, before, after) < _STRAIGHT):
                kept.append(at)
        return [self.points[at] for at in (*kept, len(page) - 1)]

    @property
    def is_straight(self) -> bool:
        return len(self.corners) == 2

    @cached_property
    def samples(self) -> list[Point]:
        """Its points on the page from left to right, if it is the graph of a function."""
        page = [*map(self.on_page, self.points)]
        page = page if page[0] < page[-1] else page[::-1]
        return page if all(a[0] < b[0] for a, b in pairwise(page)) else []


def _distance(point: Point, start: Point, end: Point) -> float:
    """Measure how far a point is from the endless line through two others."""
    (x, y), (x1, y1), (x2, y2) = point, start, end
    length = math.dist(start, end)
    if not length:
        return math.dist(point, start)
    return abs((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / length


def _parting(ours: Sequence[Point], theirs: Sequence[Point], course: _Course) -> int | None:
    """Find the first of two runs' points that differ."""
    x, y, leeway = course.x, course.y, course.layer.leeway
    is_level = len(ours) == 2 and ours[0][1] == ours[1][1]
    across, up = (leeway, 0.0) if is_level else (0.0, leeway)
    for at, (a, b) in enumerate(zip(ours, theirs, strict=False)):
        if not (x.near(a[0], b[0], across) and y.near(a[1], b[1], up)):
            return at
    return None if len(ours) == len(theirs) else min(len(ours), len(theirs))


def _same_points(ours: list[Point], theirs: list[Point], course: _Course) -> bool:
    if len(ours) != len(theirs):
        return False
    return any(_parting(ours, one, course) is None for one in (theirs, theirs[::-1]))


def _height(samples: list[Point], x: float, outside: float) -> float:
    if not samples[0][0] <= x <= samples[-1][0]:
        return outside
    at = max(1, bisect_left(samples, (x, -math.inf)))
    (x1, y1), (x2, y2) = samples[at - 1], samples[at]
    return y1 + (y2 - y1) * (x - x1) / (x2 - x1)


def _is_evenly_sampled(course: _Course) -> bool:
    if len(course.points) < _SMOOTH or not course.samples or course.x.alignment.unit:
        return False
    steps = [b[0] - a[0] for a, b in pairwise(course.samples)]
    return max(steps) < 1.001 * min(steps)


def _same_curve(ours: _Course, theirs: _Course) -> bool:
    """Whether two lines are one curve, sampled at different places. Tails at zero are free."""
    if not (_is_evenly_sampled(ours) and _is_evenly_sampled(theirs)):
        return False
    a, b = ours.samples, theirs.samples
    if math.isclose(a[1][0] - a[0][0], b[1][0] - b[0][0], rel_tol=1e-6):
        return False  # these are data, which agree point by point or not at all
    slack, zero = _SAMPLE_STEP * (a[-1][0] - a[0][0]), ours.on_page((0.0, 0.0))[1]
    for one, other in ((a, b), (b, a)):
        for x, y in one:
            is_near_end = other[0][0] - slack < x < other[-1][0] + slack
            if abs(_height(other, x, y if is_near_end else zero) - y) > _UNSEEN:
                return False
    return True


class _Paths:
    """Decides whether two lines, or two areas, of one scene look the same."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def line(self, placed: Placed) -> list[_Course]:
        layer, scene = placed.layer, self._scene
        return [_Course(list(zip(layer.x, layer.y, strict=True)), layer, scene.x, scene.y)]

    def area(self, placed: Placed) -> list[_Course]:
        """Give its lower and upper edges, and then its left and right ones."""
        layer, x, y = placed.layer, self._scene.x, self._scene.y
        level = edges_of(list(zip(layer.x, layer.y, strict=True)))
        upright = edges_of(list(zip(layer.y, layer.x, strict=True)))
        turned = ([point[::-1] for point in edge] for edge in upright)
        return [_Course(edge, layer, x, y) for edge in (*level, *turned)]

    @cached_property
    def _data(self) -> list[Point]:
        """The reference's data that a straight line may be drawn across."""
        found: list[Point] = []
        for placed in self._scene.ours:
            layer = placed.layer
            is_rule = layer.shape == "line" and self.line(placed)[0].is_straight
            is_rule |= layer.shape == "area" and all(e.is_straight for e in self.area(placed))
            if not (layer.is_endless or layer.is_optional or is_rule):
                found += tips(layer)
        return found

    def _same_rule(self, ours: _Course, theirs: _Course) -> bool:
        """Whether two straight lines run alike across the data, wherever they end beyond it."""
        is_endless = ours.layer.is_endless, theirs.layer.is_endless
        if not (self._data or any(is_endless)):
            return False
        a, b = ([*map(ours.on_page, course.corners)] for course in (ours, theirs))
        along = int(abs(a[0][0] - a[1][0]) < _STRAIGHT)  # y, for an upright line
        if b[0][along] == b[1][along] or a[0] == a[1]:
            return False
        across = ours.x if along else ours.y
        for point, page in zip(ours.corners, a, strict=True):
            share = (page[along] - b[0][along]) / (b[1][along] - b[0][along])
            start, end = (across.flat(corner[1 - along]) for corner in theirs.corners)
            if not across.near(across.flat(point[1 - along]), start + share * (end - start)):
                return False
        data = [ours.on_page(point)[along] for point in self._data] or [0.0, 1.0]
        low, high = min(data), max(data)
        slack = _SHORTFALL * (high - low)
        own, other = (sorted(point[along] for point in ends) for ends in (a, b))
        if not is_endless[0]:
            if own[0] > low + slack or own[1] < high - slack:
                return False  # where it ends is the point of it
            low, high = min(low, own[0]), max(high, own[1])
        return is_endless[1] or (other[0] <= low + slack and other[1] >= high - slack)

    def _same_course(self, ours: _Course, theirs: _Course) -> bool:
        if not ours.layer.is_endless and _same_points(ours.points, theirs.points, ours):
            return True
        if " " in ours.layer.style and " " in theirs.layer.style:  # markers show each point
            return False
        if ours.is_straight and theirs.is_straight and self._same_rule(ours, theirs):
            return True
        return _same_points(ours.corners, theirs.corners, ours) or _same_curve(ours, theirs)

    def fit(self, ours: list[_Course], theirs: list[_Course]) -> bool:
        ways = [slice(0, 1)]
        if len(ours) == 4:  # a span has edges only along its own direction
            spans = {side[0].layer.style for side in (ours, theirs) if side[0].layer.is_endless}
            ways = [
                way
                for way, along in zip((slice(2), slice(2, 4)), "xy", strict=True)
                if spans <= {along}
            ]
        return any(all(map(self._same_course, ours[way], theirs[way])) for way in ways)


def _first_alone(own: list[Placed], others: int, fits: Callable[[int, int], bool]) -> int | None:
    """Find a path that must have a partner and has none. Partners are mostly in the same order."""
    start = 0
    for at, placed in enumerate(own):
        if not placed.layer.is_optional:
            order = (n % others for n in range(start, start + others))
            if (found := next((n for n in order if fits(at, n)), None)) is None:
                return at
            start = found + 1
    return None


def _point(placed: Placed, at: int) -> Point:
    layer = placed.drawn
    if layer.is_endless:
        return sum(layer.x) / len(layer.x), sum(layer.y) / len(layer.y)
    return layer.x[at], layer.y[at]


def _noun(placed: Placed, scene: Scene) -> str:
    """Name a path, to follow "the" or "an extra"."""
    layer = placed.layer
    if layer.shape == "line" and len(set(layer.y)) == 1:
        ends = f" from {scene.x.text(min(layer.x))} to {scene.x.text(max(layer.x))}"
        return f"horizontal line at {scene.y.text(layer.y[0])}{'' if layer.is_endless else ends}"
    if layer.shape == "line" and len(set(layer.x)) == 1:
        ends = f" from {scene.y.text(min(layer.y))} to {scene.y.text(max(layer.y))}"
        return f"vertical line at {scene.x.text(layer.x[0])}{'' if layer.is_endless else ends}"
    kind = "line" if layer.shape == "line" else "shaded area"
    return f"{kind} through {scene.point_text((layer.x[0], layer.y[0]))}"


def _between(ours: Placed, theirs: Placed, scene: Scene) -> PlotDifference:
    """Say how a path differs from the one that it was likeliest meant as."""
    layer = ours.layer
    a, b = (list(zip(p.layer.x, p.layer.y, strict=True)) for p in (ours, theirs))
    if layer.shape == "line" and min(len(set(layer.x)), len(set(layer.y))) == 1:
        told = f"lacks the {_noun(ours, scene)}, and has an extra {_noun(theirs, scene)}"
        return PlotDifference(told, _point(ours, 0), _point(theirs, 0))
    name = f" {quoted(theirs.layer.label)}" if theirs.layer.label else ""
    if layer.shape == "area":
        corners = set(a), set(b)
        at = next((n for n, point in enumerate(a) if point not in corners[1]), 0)
        other = min(range(len(b)), key=lambda n: (abs(b[n][0] - a[at][0]), b[n] in corners[0]))
        told = f"has a shaded area{name} with a corner at {scene.point_text(b[other])}"
        told += f", where it should have one at {scene.point_text(a[at])}"
        return PlotDifference(told, _point(ours, at), _point(theirs, other))
    is_reversed = (a[0] < a[-1]) != (b[0] < b[-1])
    b = b[::-1] if is_reversed else b
    at = _parting(a, b, _Course(a, layer, scene.x, scene.y)) or 0
    at, other = min(at, len(a) - 1), min(at, len(b) - 1)
    if len(a) != len(b):
        how = f"of {count(len(b), 'point')}, but it should have {len(a)}"
    elif set(a) == set(b):
        how = "that joins the right points in the wrong order"
    else:
        how = f"through {scene.point_text(b[at])}, where it should go through "
        how += scene.point_text(a[at])
    other = -1 - other if is_reversed else other
    return PlotDifference(f"has a line{name} {how}", _point(ours, at), _point(theirs, other))


def _covers(over: Layer, under: Layer) -> bool:
    """Whether an area hides another, along the same positions."""
    if not over.is_opaque or over.x != under.x or over.y == under.y:
        return False
    (low, high), (bottom, top) = (edges_of(list(zip(a.x, a.y, strict=True))) for a in (under, over))
    pairs = (*zip(bottom, low, strict=False), *zip(high, top, strict=False))
    return all(lower[1] <= upper[1] for lower, upper in pairs)


def in_hidden_areas(scene: Scene) -> PlotDifference | None:
    wanted, got = (
        sum(_covers(over, under) for under, over in combinations(panel.of_shape("area")[:30], 2))
        for panel in (scene.expected, scene.actual)
    )
    return PlotDifference("has a shaded area that hides another") if got > wanted else None


def _leftmost(placed: Placed) -> Point:
    return min(zip(placed.layer.x, placed.layer.y, strict=True))


def in_paths(ours: list[Placed], theirs: list[Placed], scene: Scene) -> PlotDifference | None:
    """Compare some lines, or some areas. One that is drawn twice looks as it does once."""
    ours, theirs = (sorted(side, key=_leftmost) for side in (ours, theirs))
    paths = _Paths(scene)
    shape = (ours or theirs)[0].layer.shape
    read = paths.line if shape == "line" else paths.area
    a, b = [*map(read, ours)], [*map(read, theirs)]
    missing = _first_alone(ours, len(b), lambda one, other: paths.fit(a[one], b[other]))
    extra = _first_alone(theirs, len(a), lambda other, one: paths.fit(a[one], b[other]))
    if missing is None and extra is None:
        return None
    wanted, got = (sum(not p.layer.is_optional for p in side) for side in (ours, theirs))
    told = ""
    if wanted != got and wanted and got:
        told = f"has {count(got, shape.replace('area', 'shaded area'))}, but should have {wanted}"
    elif missing is not None and extra is not None:
        return _between(ours[missing], theirs[extra], scene)
    told += ". It " if told else ""
    if missing is not None:
        told += f"lacks the {_noun(ours[missing], scene)}"
        return PlotDifference(told, _point(ours[missing], 0))
    assert extra is not None
    told += f"has an extra {_noun(theirs[extra], scene)}"
    return PlotDifference(told, None, _point(theirs[extra], 0))

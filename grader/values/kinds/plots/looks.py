"""Colours and sizes that stand for data. Which colour or size stands for what is free."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import groupby
from typing import Any

from grader.values.kinds.plots.marks import Mark, columns_of, marks_of
from grader.values.kinds.plots.scene import PlotDifference, Scene, of_shape
from grader.values.rows import likeness_keys

_PALETTE = 12  # colours; more than these are a scale, and not groups
_UNEVEN = 1.3  # times: widths that differ by less may only follow the lengths of months
_SAME_SHADE = 6  # of 255: how far rounding may move a colour along its scale

_Spots = dict[Any, list[Mark]]  # the marks at each place


def _spots(ours: list[Mark], theirs: list[Mark], scene: Scene) -> tuple[_Spots, _Spots]:
    """Gather each side's marks under keys that both sides share."""
    keys = [likeness_keys(pair) for pair in columns_of(ours, theirs, scene)]
    found: tuple[_Spots, _Spots] = defaultdict(list), defaultdict(list)
    for side, marks in enumerate((ours, theirs)):
        for mark, *key in zip(marks, *(column[side] for column in keys), strict=True):
            found[side][tuple(key)].append(mark)
    shared = [key for key in found[0] if key in found[1]]
    return {key: found[0][key] for key in shared}, {key: found[1][key] for key in shared}


def _colour(mark: Mark) -> int:
    layer = mark.placed.layer
    return int(mark.more(1)) if layer.shape == "points" else int(layer.colour[1:], 16)


def _look(mark: Mark) -> tuple[int, str]:
    return _colour(mark), mark.placed.layer.style


def _has_value(mark: Mark) -> bool:
    return mark.placed.layer.shape == "points" and len(mark.placed.layer.more) == 3


def _groups(spots: _Spots) -> set[frozenset[Any]]:
    """Gather the places of the marks that look alike."""
    groups = defaultdict(set)
    for key, marks in spots.items():
        for mark in marks:
            groups[_look(mark)].add(key)
    return set(map(frozenset, groups.values()))


def _only_take_turns(marks: list[Mark]) -> bool:
    """Whether marks that stand alone get one colour after another, from a list that may repeat."""
    looks = [*map(_look, marks)]
    period = len(set(looks))
    is_alone = len({mark.row[0] for mark in marks}) == len(marks) or period in (1, len(marks))
    return is_alone and all(look == looks[at % period] for at, look in enumerate(looks))


def _rise_together(ours: list[float], theirs: list[float]) -> bool:
    """Whether one list is the other, stretched and shifted."""
    shares = []
    for values in (ours, theirs):
        low, high = min(values), max(values)
        shares.append([(value - low) / (high - low or 1) for value in values])
    return all(abs(a - b) < 1e-3 for a, b in zip(*shares, strict=True))


def _means(spots: _Spots, keys: list[Any], column: int, power: float = 1) -> list[float]:
    values = ([mark.more(column) for mark in spots[key]] for key in keys)
    return [
        sum(math.copysign(min(abs(v), 1e150) ** power, v) for v in own) / len(own) for own in values
    ]


def _apart(one: int, other: int) -> float:
    return math.dist(*([colour >> shift & 255 for shift in (16, 8, 0)] for colour in (one, other)))


def _run_along_a_scale(colours: list[int]) -> bool:
    """Whether each colour lies between its neighbours, and none comes back."""
    steps = [colour for colour, _ in groupby(colours)]
    strays = sum(
        max(_apart(a, b), _apart(b, c)) > _apart(a, c) + _SAME_SHADE
        for a, b, c in zip(steps, steps[1:], steps[2:], strict=False)
    )
    return len(steps) > 2 and strays <= len(steps) // 10


def _scale_order(colours: set[int]) -> dict[int, int]:
    """Number the colours of a scale from one of its ends, by stepping to the nearest."""
    left = sorted(colours)[:: math.ceil(len(colours) / 256)]
    chain = [left.pop()]
    while left:
        _, end, colour = min((_apart(chain[end], c), end, c) for c in left for end in (0, -1))
        left.remove(colour)
        chain.insert(len(chain) if end else 0, colour)
    return {colour: rank for rank, colour in enumerate(chain)}


def _same_scale(ours: _Spots, theirs: _Spots) -> bool:
    """Whether points are shaded by the same column, where one side at least has only colours."""
    pairs = [
        (ours[key][0], theirs[key][0]) for key in ours if len(ours[key]) == len(theirs[key]) == 1
    ]
    if all(sorted(map(_colour, ours[key])) == sorted(map(_colour, theirs[key])) for key in ours):
        return True
    for known in (0, 1):
        if pairs and all(_has_value(pair[known]) for pair in pairs):
            pairs.sort(key=lambda pair: pair[known].more(2))
            return _run_along_a_scale([_colour(pair[1 - known]) for pair in pairs])
    ranks = _scale_order({_colour(a) for a, _ in pairs} or {0})
    ranked = sorted((ranks[_colour(a)], _colour(b)) for a, b in pairs if _colour(a) in ranks)
    return _run_along_a_scale(list(dict(ranked).values()))


def _are_shades(marks: list[Mark]) -> bool:
    """Whether colours come from a scale: there are many, or they run from dark to light."""
    colours = {*map(_colour, marks)}
    if not 4 < len(colours) <= _PALETTE:
        return len(colours) > _PALETTE
    light = [2 * (c >> 16) + 7 * (c >> 8 & 255) + (c & 255) for c in _scale_order(colours)]
    return light in (sorted(light), sorted(light)[::-1])


def _is_decoration(marks: list[Mark], scene: Scene) -> bool:
    """Whether colours tell nothing that the marks' places do not."""
    looks = {*map(_look, marks)}
    is_points = marks[0].placed.layer.shape == "points"
    for at, ruler in enumerate((scene.x, scene.y) if is_points else ()):
        places = {mark.row[at] for mark in marks}
        pairs = {(mark.row[at], _look(mark)) for mark in marks}
        if ruler.alignment.names and len(pairs) == len(places) == len(looks):
            return True  # each category has its own
    if is_points and (_are_shades(marks) or any(len(m.placed.layer.x) > 1 for m in marks)):
        return len(looks) == 1
    return _only_take_turns(marks)


def _same_colours(marks: list[Mark], ours: _Spots, theirs: _Spots, has_key: bool) -> bool:
    """`has_key` says that a colour bar tells the values themselves."""
    shaded = [key for key in ours if all(map(_has_value, ours[key]))]
    looks = len({*map(_look, marks)})
    are_groups = looks <= _PALETTE and 2 * looks <= len(marks)
    if shaded and all(_has_value(mark) for key in shaded for mark in theirs[key]):
        a, b = _means(ours, shaded, 2), _means(theirs, shaded, 2)
        if has_key:
            return all(math.isclose(*pair, rel_tol=1e-6) for pair in zip(a, b, strict=True))
        return _rise_together(a, b) or (are_groups and _groups(ours) == _groups(theirs))
    is_scale = marks[0].placed.layer.shape == "points" and (shaded or _are_shades(marks))
    if are_groups or not is_scale:
        return _groups(ours) == _groups(theirs)
    if not shaded and 4 * looks <= len(marks) and _groups(ours) == _groups(theirs):
        return True
    keys = shaded or list(ours)
    return _same_scale({key: ours[key] for key in keys}, {key: theirs[key] for key in keys})


def _same_widths(ours: _Spots, theirs: _Spots) -> bool:
    """Bars of unequal widths, such as uneven bins, must be in the same proportions."""
    a, b = (_means(spots, list(ours), 1) for spots in (ours, theirs))
    return max(a) <= _UNEVEN * min(a) or _rise_together(a, b)


def _same_sizes(marks: list[Mark], ours: _Spots, theirs: _Spots) -> bool:
    """A size may stand for a column by its area or by its width."""
    layers = {id(mark.placed): mark.placed.layer for mark in marks}
    varied = {key for key, layer in layers.items() if len(set(layer.more[0])) > 1}
    if len({mark.more(0) for mark in marks}) > 3:  # fewer only set some points off from the rest
        varied = set(layers) if len(varied) != 1 or len(layers) > 3 else varied
    keys = [key for key in ours if all(id(mark.placed) in varied for mark in ours[key])]
    return not keys or any(
        _rise_together(_means(ours, keys, 0), _means(theirs, keys, 0, power))
        for power in (1, 0.5, 2)
    )


def in_looks(scene: Scene, *, has_colour_bar: bool) -> PlotDifference | None:
    """Compare the colours and sizes of marks that are known to be in the right places."""
    for shape in ("points", "bars", "horizontal bars"):
        marks = [mark for mark in marks_of(of_shape(scene.ours, shape)) if not mark.is_optional]
        others = marks_of(of_shape(scene.theirs, shape))
        others = [mark for mark in others if not mark.is_optional] or others
        size = 0 if shape == "points" else 1
        if not others or len({(_look(mark), mark.more(size)) for mark in marks}) < 2:
            continue
        ours, theirs = _spots(marks, others, scene)
        if not ours:
            continue
        noun = shape.split()[-1]
        has_colours = any(map(_has_value, marks)) or not _is_decoration(marks, scene)
        if has_colours and not _same_colours(marks, ours, theirs, has_colour_bar):
            return _told(noun, "colour", len({*map(_look, others)}))
        sizes = len({mark.more(size) for mark in others})
        if shape == "points" and not _same_sizes(marks, ours, theirs):
            return _told(noun, "size", sizes)
        if shape != "points" and not _same_widths(ours, theirs):
            return _told(noun, "width", sizes)
    return None


def _told(marks: str, trait: str, different: int) -> PlotDifference:
    if different == 1:
        return PlotDifference(f"has {marks} of one {trait}, but their {trait}s should show data")
    return PlotDifference(f"has the right {marks}, but their {trait}s show the wrong data")

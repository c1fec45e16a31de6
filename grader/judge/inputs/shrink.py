"""Simpler cases to try in place of a failing one, each valid and answered by the reference."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, islice
from math import isfinite, isqrt
from typing import Any, NamedTuple

from grader.execution.reference import ReferenceRunner
from grader.execution.staff_hooks import HookFailed, Hooks
from grader.judge.inputs.constraints import InputConstraints
from grader.model.plan import Case, Expected, Function
from grader.values.codec import Unusable, decode
from grader.values.render import to_source
from grader.values.request import Call, Program, Scenario, parse_call, parse_request

_PER_ATTEMPT = 3  # proposals that come to nothing count as an attempt, so that they too are bounded
_SPARSE = 4  # cells a side, up to which every placing is tried
_REMEMBERED = 400  # cases; students with the same mistake take the same path


class Size(NamedTuple):
    """How hard an input is to read. Sizes are compared field by field, in this order."""

    items: int
    non_zero: int
    characters: int
    magnitudes: list[float]


def size_of(values: Iterable[Any]) -> Size:
    """Measure some values: fewer items are simpler, then more zeros, then shorter and lower."""
    items = non_zero = characters = 0
    magnitudes: list[float] = []
    waiting = list(values)
    for value in waiting:
        items += 1
        kind = type(value)
        if kind is int or (kind is float and isfinite(value)):
            if value:
                non_zero += 1
                characters += len(to_source(value))
            magnitudes.append(abs(value))
        elif kind in (list, tuple):
            waiting += value
        elif kind in (set, frozenset):
            waiting += sorted(value, key=to_source)
        elif kind is dict:
            waiting += [*value, *value.values()]
        else:
            non_zero += 1
            characters += len(value if kind in (str, bytes) else to_source(value))
    return Size(items, non_zero, characters, magnitudes)


def size(request: str) -> Size:
    """Measure all that a request gives to the student's code."""
    parsed = parse_request(request)
    given: list[Any] = [*(parsed.input or "").splitlines(), *parsed.files.values()]
    if isinstance(parsed, Call):
        given += parsed.values
    elif isinstance(parsed, Scenario):
        given += parsed.steps
    elif isinstance(parsed, Program):
        given += parsed.argv
    return size_of(given)


def _runs(length: int) -> Iterator[tuple[int, int]]:
    """Spans to leave out or to blank: all, then halves, and so on down to single items."""
    step = length
    while step:
        yield from ((start, min(length, start + step)) for start in range(0, length, step))
        step //= 2


def _smaller_number(number: float) -> Iterator[float]:
    kind = type(number)
    if kind is float and not abs(number) < 1e300:
        return
    whole = int(number)
    nearer = (whole // 10, whole // 2, whole - 1) if whole > 0 else (-whole, -1, whole + 1)
    for simpler in dict.fromkeys((0, 1, 2, 3, whole, *nearer)):
        if simpler != number and abs(simpler) <= abs(number):
            yield kind(simpler)


def _smaller_grid(rows: list[list[Any]]) -> Iterator[list[list[Any]]]:
    height, width = len(rows), len(rows[0])
    for side in range(1, min(height, width)):
        starts = dict.fromkeys((0, isqrt(height) % (height - side + 1), height - side))
        for top in starts:
            for left in dict.fromkeys((0, min(top, width - side), width - side)):
                yield [row[left : left + side] for row in rows[top : top + side]]
    if width > 1:
        for col in range(width):
            yield [row[:col] + row[col + 1 :] for row in rows]
    numbered = [(r, c) for r in range(height) for c in range(width) if type(rows[r][c]) is int]
    for old in sorted({rows[r][c] for r, c in numbered} - {0, 1})[:2]:  # equal cells stay equal
        yield [[1 if type(v) is int and v == old else v for v in row] for row in rows]
    lows = (1, 0) if all(rows[r][c] > 0 for r, c in numbered) else (0,)
    for low in lows:
        cells = [(r, c) for r, c in numbered if rows[r][c] not in (0, low)]
        for start, end in _runs(len(cells)):
            flat = set(cells[start:end])
            yield [
                [low if (r, c) in flat else v for c, v in enumerate(row)]
                for r, row in enumerate(rows)
            ]


def _sparse_grids(args: list[Any], index: int) -> Iterator[list[Any]]:
    """Put a nearly blank square grid's cells on smaller grids, with each index that may suit."""
    rows = args[index]
    if type(rows) is not list or not all(type(r) is list and len(r) == len(rows) for r in rows):
        return
    filled = [value for row in rows for value in row if value != 0]
    if not 0 < len(filled) <= 2 or any(type(value) is not int for value in filled):
        return
    numbers = [n for n, value in enumerate(args) if type(value) is int][:1]
    for side in range(1, min(len(rows), _SPARSE + 1)):
        lowest = [1 + (value != filled[0]) for value in filled]
        indexes = range(side) if numbers else (0,)
        kept = [side + 1 if value > len(rows) else min(value, side) for value in filled]
        for values in dict.fromkeys(map(tuple, (lowest, kept))):
            for cells in combinations(range(side * side), len(values)):
                placed = dict(zip(cells, values, strict=True))
                grid = [[placed.get(r * side + c, 0) for c in range(side)] for r in range(side)]
                for number in indexes:
                    changes = {index: grid, **dict.fromkeys(numbers, number)}
                    yield [changes.get(n, value) for n, value in enumerate(args)]


def smaller(value: Any) -> Iterator[Any]:
    """Values of the same type that are simpler, the boldest first."""
    kind = type(value)
    if kind in (int, float):
        yield from _smaller_number(value)
    elif kind in (str, bytes):
        yield from (value[:start] + value[end:] for start, end in _runs(len(value)))
    elif kind in (list, tuple, set, frozenset, dict):
        items = sorted(value, key=repr) if kind in (set, frozenset) else list(value)
        items = list(value.items()) if kind is dict else items
        is_grid = all(type(row) is list and len(row) == len(items[0]) > 0 for row in items)
        if kind is list and items and is_grid:
            yield from _smaller_grid(items)
        yield from (kind(items[:start] + items[end:]) for start, end in _runs(len(items)))
        if kind in (list, tuple) and all(type(item) is int for item in items):
            yield from (kind(items[:n]) for n in range(1, min(len(items), 10)))
            yield from (kind(items[:a] + [0] * (b - a) + items[b:]) for a, b in _runs(len(items)))
            for old in sorted(set(items))[:8]:  # equal items stay equal
                for new in _smaller_number(old):
                    yield kind(new if item == old else item for item in items)
        for index, item in enumerate(items):
            for simpler in smaller(item[1] if kind is dict else item):
                changed = (item[0], simpler) if kind is dict else simpler
                yield kind([*items[:index], changed, *items[index + 1 :]])


def _generic(args: list[Any]) -> Iterator[list[Any]]:
    for index, value in enumerate(args):
        for simpler in smaller(value):
            yield [*args[:index], simpler, *args[index + 1 :]]
    for index in range(len(args)):
        yield from _sparse_grids(args, index)
    # Lists of one length may have to stay so.
    lengths = {len(value) for value in args if type(value) in (list, tuple, str)}
    if len(lengths) != 1 or len(args) == 1:
        return
    for start, end in _runs(min(lengths)):
        yield [v[:start] + v[end:] if type(v) in (list, tuple, str) else v for v in args]


class _Replay:
    """An iterator that can be read from its start any number of times."""

    def __init__(self, source: Iterator[Case | None]) -> None:
        self._source = source
        self._seen: list[Case | None] = []

    def __iter__(self) -> Iterator[Case | None]:
        index = 0
        while index < len(self._seen) or self._draw():
            yield self._seen[index]
            index += 1

    def _draw(self) -> bool:
        before = len(self._seen)
        self._seen += islice(self._source, 1)
        return len(self._seen) > before


class Shrinker:
    """Proposes simpler cases for one function, and remembers them through a whole batch."""

    def __init__(self, function: Function, reference_runner: ReferenceRunner, hooks: Hooks) -> None:
        self._function = function
        self._reference_runner = reference_runner
        self._hooks = hooks
        self._domain = InputConstraints(function, hooks)
        self.hidden = {c.request for g in function.groups if g.hidden for c in g.cases}
        self.hidden -= {c.request for g in function.groups if not g.hidden for c in g.cases}
        self._replays: dict[object, _Replay] = {}

    def simpler(self, case: Case) -> Iterator[Case | None]:
        """Give cases that are simpler than this one. Each None stands for invalid proposals."""
        wanted = case.expected[0]
        strictness = (wanted.message is None, wanted.printed is None, wanted.pattern)
        key = case.request, case.compare, case.check, strictness
        # Put back at the end, so that the first is the one that has gone longest unused.
        self._replays[key] = self._replays.pop(key, _Replay(self._cases(case)))
        if len(self._replays) > _REMEMBERED:
            del self._replays[next(iter(self._replays))]
        return iter(self._replays[key])

    def _proposals(self, request: Call) -> Iterator[list[Any]]:
        name, hooks = self._function.shrink, self._hooks
        if not name:
            yield from _generic(request.args)
            return
        try:
            found = hooks.attempt(name, lambda: iter(hooks.function(name)(*request.args)))
            while (args := hooks.attempt(name, lambda: [list(a) for a in islice(found, 1)])) != []:
                yield args[0]
        except HookFailed:
            return

    def _cases(self, case: Case) -> Iterator[Case | None]:
        request = parse_call(case.request)
        if request is None or case.expected[0].pattern is not None:
            return
        limit, seen, wasted = size_of(request.args), set(), 0
        for args in self._proposals(request):
            try:
                text = replace(request, args=args).text()
            except Unusable:
                text = case.request
            found = None
            is_new = text not in seen and text not in self.hidden and size_of(args) < limit
            if (
                is_new
                and _names_same_files(request, args)
                and self._domain.allows(args, request.kwargs)
            ):
                found = self._reference_runner.case(self._function, text, case)
                if self._reference_runner.stalled:
                    return
            seen.add(text)
            if found and _is_alike(found.expected[0], case.expected[0]):
                yield found
            elif (wasted := wasted + 1) % _PER_ATTEMPT == 0:
                yield None


def _names_same_files(request: Call, args: list[Any]) -> bool:
    files = [*request.files, *request.writes]
    pairs = zip(request.args, args, strict=False)
    return all(old == new for old, new in pairs if old in files)


def _is_alike(answer: Expected, wanted: Expected) -> bool:
    """Tell whether two cases expect the same exception or, for a yes or no, the same answer."""
    value = decode(wanted.value)
    is_flipped = type(value) is bool and decode(answer.value) is not value
    return answer.raises == wanted.raises and not is_flipped

"""Which inputs a search may propose for a function.

A bank's `valid` hook settles it. Without one, an input must share every simple property that all
of the bank's own inputs have: if each list is sorted and none is empty, so is each proposal.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from itertools import permutations
from math import isqrt
from typing import Any

from grader.execution.staff_hooks import HookFailed, Hooks
from grader.plan import Function
from grader.request import (
    arguments_of,
    parse_request,
)

Fact = tuple[object, ...]
_SIZED = (list, tuple, str, dict, set, bytes)
_NUMBERS = (int, float)
# What a few cases often share by chance. An assignment is likelier to demand the other facts.
_INCIDENTAL = {"length", "distinct", ">= 1", ">= 2", "non-zero", "<", "<="}


def _of_number(number: float) -> Iterator[str]:
    yield from (f">= {low}" for low in (0, 1, 2) if number >= low)
    yield from ["non-zero"] * (number != 0)


def _of_items(items: list[Any]) -> Iterator[Fact]:
    numbers = [item for item in items if type(item) in _NUMBERS]
    if len(numbers) == len(items):
        yield from (("all", fact) for fact in _of_number(min(numbers, default=2)) if ">" in fact)
        yield from [("all", "non-zero")] * (0 not in numbers)
    if len(numbers) == len(items) or all(type(item) is str for item in items):
        yield from [("sorted",)] * (items == sorted(items))
        yield from [("distinct",)] * (len(set(items)) == len(items))


def _facts(value: Any) -> Iterator[Fact]:
    yield ("type", type(value))
    if type(value) in _NUMBERS:
        yield from ((fact,) for fact in _of_number(value))
    if type(value) not in _SIZED:
        return
    size = len(value)
    yield from (("length", fact) for fact in _of_number(size))
    yield ("length", "is", size)
    yield from [("length", "square")] * (isqrt(size) ** 2 == size)
    if type(value) not in (list, tuple):
        return
    if all(type(row) in (list, tuple) for row in value):
        widths = {len(row) for row in value}
        yield from [("rectangle",)] * (len(widths) <= 1)
        yield from [("square",)] * (widths <= {size})
        yield from [("no empty row",)] * (0 not in widths)
        yield from (("width", width) for width in widths if len(widths) == 1)
        yield from (("cells", *fact) for fact in _of_items([c for row in value for c in row]))
    yield from _of_items(list(value))


def _all_facts(args: list[Any]) -> set[Fact]:
    facts: set[Fact] = {(n, *fact) for n, value in enumerate(args) for fact in _facts(value)}
    for (m, one), (n, other) in permutations(enumerate(args[:6]), 2):
        sizes = [len(v) if type(v) in _SIZED else v for v in (one, other)]
        if all(type(size) in _NUMBERS for size in sizes):
            facts.update([(m, "<", n)] * (sizes[0] < sizes[1]))
            facts.update([(m, "<=", n)] * (sizes[0] <= sizes[1]))
    return facts


class InputConstraints:
    def __init__(self, function: Function, hooks: Hooks) -> None:
        self._function = function
        self._hooks = hooks
        self._shared: dict[int, set[Fact]] = {}  # by the number of arguments

    def _required(self, count: int) -> set[Fact]:
        if count not in self._shared:
            cases = (case for group in self._function.groups for case in group.cases)
            arguments = (arguments_of(parse_request(case.request))[0] for case in cases)
            known = [_all_facts(args) for args in arguments if len(args) == count]
            shared = set.intersection(*known) if known else set()
            if len(known) < 3:  # too few to tell a fixed length from chance
                shared = {fact for fact in shared if "is" not in fact}
            self._shared[count] = shared
        return self._shared[count]

    def may_allow(self, args: list[Any]) -> bool:
        """Whether it keeps the types, signs, order and layout of the bank's own inputs."""
        lacking = self._required(len(args)) - _all_facts(args)
        return all(_INCIDENTAL.intersection(fact) for fact in lacking)

    def allows(self, args: list[Any], kwargs: dict[str, Any]) -> bool:
        if not self._function.valid:
            return self._required(len(args)) <= _all_facts(args)
        try:
            return bool(self._hooks.call(self._function.valid, *args, **deepcopy(kwargs)))
        except HookFailed:
            return False

"""Find the traits of their inputs by which a function's failures can be told apart."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Literal, NamedTuple

from grader.judge.inputs.traits import CONTAINERS, TRAITS
from grader.values.request import parse_call

BY_CHANCE = 0.02  # a trait tells nothing if all its cases would fail by chance more often
_LOOKED_AT = 200  # items of one argument


class Traits(NamedTuple):
    """What stands out in one input."""

    # An input at the edge of what is allowed often has a rule of its own, and so a bug of its own.
    edge: Literal["empty", "single", ""] = ""
    others: frozenset[str] = frozenset()


def _edge(values: list[Any]) -> Literal["empty", "single", ""]:
    containers = [value for value in values if type(value) in CONTAINERS]
    if not containers:
        return "empty" if len(values) == 1 and values[0] == 0 and values[0] is not False else ""
    if not all(containers):
        return "empty"
    return "single" if all(len(value) == 1 for value in containers) else ""


def _items(value: Any) -> list[Any]:
    """List the plain values inside a value, up to a limit."""
    found: list[Any] = []
    waiting = [value]
    while waiting and len(found) < _LOOKED_AT:
        item = waiting.pop()
        if type(item) in (list, tuple, set, frozenset):
            waiting += item
        elif type(item) is dict:
            waiting += item.values()
        else:
            found.append(item)
    return found


@lru_cache(maxsize=8192)  # a whole class is asked the same cases
def traits_of(request: str) -> Traits:
    """Find the traits of a call's arguments. A scenario or a program has none."""
    call = parse_call(request)
    if call is None:
        return Traits()
    others = {
        f"argument {position} has {trait}"
        for position, items in enumerate(map(_items, call.values))
        for trait, holds in TRAITS.items()
        if holds(items)
    }
    return Traits(_edge(call.values), frozenset(others))


def _having(trait: str, requests: set[str]) -> set[str]:
    return {request for request in requests if trait in traits_of(request).others}


def _traits_of_groups(groups: list[set[str]], passing: set[str]) -> list[str]:
    """Find a trait for each group's failures, such as capitals in one and spaces in another.

    They count only if they cover every failure between them, and an input with none of them passes.
    """
    found: list[str] = []
    for failing in groups:
        shared = frozenset.intersection(*(traits_of(request).others for request in failing))
        if shared and shared.isdisjoint(found):
            found.append(min(sorted(shared), key=lambda trait: len(_having(trait, passing))))

    def has_one(request: str) -> bool:
        return not traits_of(request).others.isdisjoint(found)

    covers = all(has_one(request) for failing in groups for request in failing)
    return found if len(found) > 1 and covers and not all(map(has_one, passing)) else []


def _always_failing(failing: set[str], requests: set[str]) -> str | None:
    """Find the commonest trait with which every case fails, if that is not likely by chance."""
    traits = {trait for request in failing for trait in traits_of(request).others}
    having = {trait: _having(trait, requests) for trait in traits}
    for trait in sorted(traits, key=lambda trait: (-len(having[trait]), trait)):
        others = requests - having[trait]
        if having[trait] <= failing and others:
            rate = len(others & failing) / len(others)
            if rate ** len(having[trait]) <= BY_CHANCE:
                return trait
    return None


def telling_traits(groups: list[set[str]], requests: set[str]) -> list[str]:
    """List the traits that seem to decide failure, given each group's failing requests and all."""
    failing = set().union(*groups)
    requests = {request for request in requests if traits_of(request).edge != "empty"}
    if found := _traits_of_groups(groups, requests - failing):
        return found
    while trait := _always_failing(failing, requests):
        found.append(trait)
        requests -= _having(trait, requests)
        failing &= requests
    return found

"""The search for valid inputs near a function's own, for `verify`, `audit` and suggested fixes."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from grader.execution.staff_hooks import Hooks
from grader.judge.inputs.constraints import InputConstraints, Validity
from grader.judge.inputs.perturb import Perturber
from grader.judge.inputs.shrink import smaller
from grader.model.plan import Function
from grader.values.codec import Unusable
from grader.values.request import Call, Request, Scenario, parse_call, parse_request

T = TypeVar("T")

_TRIES = 4  # edits made for each input that is wanted, since many are invalid or already known
_IDLE = 300  # edits in a row that bring nothing new
_SHRUNK = 20  # simpler forms of each argument of a group's smallest case
_MOST_DOUBTFUL = 200
_EDITED_AGAIN = 0.2  # the share of new inputs that are edited in their turn


@dataclasses.dataclass(frozen=True)
class Seed(Generic[T]):
    """An input to edit. `origin` is the caller's own record of the case that it comes from."""

    request: str
    origin: T


class Nearby(NamedTuple):
    """A new input, on the terms of one group."""

    group: int
    request: str
    origin: Any  # that of its seed
    is_doubtful: bool  # unlike the bank's inputs, so the assignment may exclude it


def _with_values(call: Call, values: list[Any]) -> Call:
    args, named = values[: len(call.args)], values[len(call.args) :]
    return dataclasses.replace(call, args=args, kwargs=dict(zip(call.kwargs, named, strict=True)))


class NearbySearch:
    """Finds new inputs for one function, the same ones for the same `rng`."""

    def __init__(self, function: Function, hooks: Hooks, constants: list[Any], rng: Random) -> None:
        self._function = function
        self._rng = rng
        self._constraints = InputConstraints(function, hooks)
        # `valid` allows what extra credit asks for, and required work must not be held to that.
        required = tuple(group for group in function.groups if not group.extra)
        narrower = replace(function, groups=required, valid="")
        has_extra = len(required) < len(function.groups)
        self._required = InputConstraints(narrower, hooks) if has_extra else None
        self._perturber = Perturber(rng, constants, self._constraints)
        self._known = {case.request for group in function.groups for case in group.cases}
        self._tried: set[tuple[int, str]] = set()
        self._doubtful = 0

    def validity(self, group: int, request: str) -> Validity:
        """Judge an input for one group. The bank's hook may change its copy, so it runs last."""
        call = parse_call(request)
        if call is None:
            return "valid"
        if self._required and not self._function.groups[group].extra:
            validity = self._required.validity(call.args, call.kwargs)
            if validity != "valid":
                return "invalid" if self._function.valid else validity
        return self._constraints.validity(call.args, call.kwargs)

    def _simpler(self, request: Request) -> Iterator[Request]:
        if isinstance(request, Call) and not (request.files or request.writes):
            values = request.values
            for place, value in enumerate(values):
                for simpler in islice(smaller(value), _SHRUNK):
                    yield _with_values(request, [*values[:place], simpler, *values[place + 1 :]])

    def _edits(self, request: Request) -> Iterator[Request]:
        perturber = self._perturber
        if isinstance(request, Call) and not (request.files or request.writes):
            yield _with_values(request, perturber.arguments(request.values))
        # `valid` judges arguments, so it cannot vouch for other steps or other typed input.
        if self._function.valid:
            return
        if request.input:
            typed = "\n".join(perturber.lines(request.input.split("\n")))
            yield dataclasses.replace(request, input=typed)
        elif isinstance(request, Scenario):
            yield dataclasses.replace(request, steps=tuple(perturber.lines(list(request.steps))))

    def _new(self, group: int, seed: Seed[T], requests: Iterator[Request]) -> Iterator[Nearby]:
        for request in requests:
            try:
                text = request.text()
            except Unusable:
                continue
            if text in self._known or (group, text) in self._tried:
                continue
            self._tried.add((group, text))
            validity = self.validity(group, text)
            is_doubtful = validity == "doubtful"
            if validity == "valid" or (is_doubtful and self._doubtful < _MOST_DOUBTFUL):
                self._doubtful += is_doubtful
                self._known.add(text)
                yield Nearby(group, text, seed.origin, is_doubtful)

    def near(self, seeds: Mapping[int, Sequence[Seed[T]]], wanted: int) -> Iterator[Nearby]:
        """Give simpler forms of each group's smallest seed, and then random edits of the seeds.

        It stops after `wanted` edits that are valid beyond doubt, or when it finds no more.
        """
        rng = self._rng
        pools = {n: sorted(own, key=lambda s: len(s.request)) for n, own in seeds.items() if own}
        for group, (smallest, *_) in pools.items():
            yield from self._new(group, smallest, self._simpler(parse_request(smallest.request)))
        found = idle = 0
        for _ in range(wanted * _TRIES if pools else 0):
            if found >= wanted or idle > _IDLE:
                return
            group = rng.choice(list(pools))
            # Mostly the small ones, which make cases that a person can read.
            seed = pools[group][int(rng.random() ** 2 * len(pools[group]))]
            idle += 1
            for new in self._new(group, seed, self._edits(parse_request(seed.request))):
                idle = 0
                found += not new.is_doubtful
                if rng.random() < _EDITED_AGAIN:
                    pools[group].append(Seed(new.request, seed.origin))
                yield new

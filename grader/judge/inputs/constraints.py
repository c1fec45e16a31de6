"""Which inputs a search may propose for a function.

A bank's `valid` hook settles it. Without one, an input must resemble the bank's own inputs in two
ways. Each part of it must be of a kind that the bank has in that place, and the whole must have
every simple property that they all share: if each list is sorted, so is each new one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from itertools import permutations
from math import isqrt
from typing import Any, Literal, NamedTuple

from grader.execution.staff_hooks import HookFailed, Hooks
from grader.judge.inputs.traits import CONTAINERS, EMPTY, NUMBERS, REPEAT, TRAITS, ZERO
from grader.model.plan import Function
from grader.values.request import Call, parse_call

Slot = tuple[object, ...]  # an argument's position, and then a step for each level inside it
# A doubtful input lacks only what the bank's inputs may well share by chance.
Validity = Literal["valid", "doubtful", "invalid"]

_FEWEST_FOR_FIXED_LENGTH = 3  # inputs; fewer may have one length by chance
_COMPARED = 6  # arguments whose sizes are compared in pairs


class _Property(NamedTuple):
    """Something that is true of one input, such as that its first argument is sorted."""

    where: Slot
    name: str
    amount: int = 0
    is_incidental: bool = False  # a few cases often share it by chance


def slot_inside(value: Any, slot: Slot, index: int = 0) -> Slot:
    """Give the slot of an item of `value`.

    A tuple within an argument is a record, whose fields each have a slot. The items of any other
    container share one.
    """
    is_record = type(value) is tuple and (len(slot) > 1 or len(set(map(type, value))) > 1)
    return (*slot, index if is_record else "item")


def _parts_of(value: Any, slot: Slot) -> Iterator[tuple[Slot, Any]]:
    yield slot, value
    if type(value) is dict:
        for key, item in value.items():
            yield from _parts_of(key, (*slot, "key"))
            yield from _parts_of(item, (*slot, "item"))
    elif type(value) in (list, tuple, set, frozenset):
        items = value if type(value) in (list, tuple) else sorted(value, key=repr)
        for index, item in enumerate(items):
            yield from _parts_of(item, slot_inside(value, slot, index))


def parts_of_arguments(values: list[Any]) -> Iterator[tuple[Slot, Any]]:
    """Give each argument and all that it holds, at any depth, each with its slot."""
    for position, value in enumerate(values):
        yield from _parts_of(value, (position,))


class _Allowed:
    """The kinds of value that one slot may hold, going by what the bank has there."""

    def __init__(self, seen: list[Any], is_record: bool) -> None:
        self.types = set(map(type, seen))
        self._signed = {type(part) for part in seen if type(part) in NUMBERS and part < 0}
        self._is_record = is_record
        self._record_lengths = {len(part) for part in seen if type(part) is tuple}
        # A few texts that keep coming back, such as "F" and "M", are the only ones there are.
        texts = [part for part in seen if type(part) is str]
        self._labels = set(texts) if len(set(texts)) * 2 <= len(texts) else None

    def includes(self, part: Any) -> bool:
        kind = type(part)
        if kind not in self.types:
            return False
        if kind in NUMBERS and part < 0:
            return kind in self._signed
        if kind is str and self._labels is not None:
            return part in self._labels
        if kind is tuple and self._is_record:
            return len(part) in self._record_lengths
        return True


def _number_properties(numbers: list[Any], where: Slot) -> Iterator[_Property]:
    for low in (1, 2):
        if all(number >= low for number in numbers):
            yield _Property(where, "at least", low, is_incidental=True)
    if not TRAITS[ZERO](numbers):
        yield _Property(where, "not zero", is_incidental=True)


def _item_properties(items: list[Any], where: Slot) -> Iterator[_Property]:
    are_numbers = all(type(item) in NUMBERS for item in items)
    if are_numbers:
        yield from _number_properties(items, where)
    if are_numbers or all(type(item) is str for item in items):
        if items == sorted(items):
            yield _Property(where, "sorted")
        if not TRAITS[REPEAT](items):
            yield _Property(where, "distinct", is_incidental=True)


def _grid_properties(rows: list[Any], where: Slot) -> Iterator[_Property]:
    widths = {len(row) for row in rows}
    if len(widths) <= 1:
        yield _Property(where, "rectangle")
    if len(widths) == 1:
        yield _Property(where, "width", len(rows[0]))
    if widths <= {len(rows)}:
        yield _Property(where, "square")
    if not TRAITS[EMPTY](rows):
        yield _Property(where, "no empty row")
    yield from _item_properties([cell for row in rows for cell in row], (*where, "cell"))


def _argument_properties(value: Any, where: Slot) -> Iterator[_Property]:
    if type(value) in NUMBERS:
        yield from _number_properties([value], where)
    if type(value) in CONTAINERS:
        length = len(value)
        yield from _number_properties([length], (*where, "length"))
        yield _Property(where, "length", length, is_incidental=True)
        if isqrt(length) ** 2 == length:
            yield _Property(where, "length is a square", is_incidental=True)
    if type(value) in (list, tuple):
        yield from _item_properties(list(value), (*where, "item"))
        if all(type(row) in (list, tuple) for row in value):
            yield from _grid_properties(list(value), where)


def _properties(args: list[Any]) -> set[_Property]:
    found = {one for n, value in enumerate(args) for one in _argument_properties(value, (n,))}
    sizes = [len(value) if type(value) in CONTAINERS else value for value in args[:_COMPARED]]
    numbers = [(n, size) for n, size in enumerate(sizes) if type(size) in NUMBERS]
    for (m, one), (n, other) in permutations(numbers, 2):
        if one < other:
            found.add(_Property((m,), "less than argument", n, is_incidental=True))
        if one <= other:
            found.add(_Property((m,), "at most argument", n, is_incidental=True))
    return found


class InputConstraints:
    """What the inputs of one function are like, according to its `valid` hook or its cases."""

    def __init__(self, function: Function, hooks: Hooks) -> None:
        self._function = function
        self._hooks = hooks
        self._shared: dict[int, set[_Property]] = {}  # by the number of arguments

    @cached_property
    def _calls(self) -> list[Call]:
        requests = (case.request for group in self._function.groups for case in group.cases)
        return [call for text in dict.fromkeys(requests) if (call := parse_call(text))]

    @cached_property
    def seen(self) -> dict[Slot, list[Any]]:
        """Every value that the cases have in each slot."""
        found = defaultdict(list)
        for call in self._calls:
            for slot, part in parts_of_arguments(call.values):
                found[slot].append(part)
        return dict(found)

    @cached_property
    def _allowed(self) -> dict[Slot, _Allowed]:
        return {slot: _Allowed(parts, (*slot, 0) in self.seen) for slot, parts in self.seen.items()}

    @cached_property
    def _nests(self) -> list[Slot]:
        """Where lists stand beside other items, as in [1, [2, 3]], and so may nest to any depth."""
        return [slot for slot, one in self._allowed.items() if {list} < one.types and len(slot) > 1]

    def outermost(self, slot: Slot) -> Slot:
        """Give the first level of the nested lists that a slot is in, or else the slot itself."""
        return next((nest for nest in self._nests if slot[: len(nest)] == nest), slot)

    def _fits(self, slot: Slot, part: Any) -> bool:
        return slot in self._allowed and self._allowed[slot].includes(part)

    def _shared_properties(self, count: int) -> set[_Property]:
        if count not in self._shared:
            known = [_properties(call.args) for call in self._calls if len(call.args) == count]
            shared = set.intersection(*known) if known else set()
            if len(known) < _FEWEST_FOR_FIXED_LENGTH:
                shared = {one for one in shared if one.name != "length"}
            self._shared[count] = shared
        return self._shared[count]

    def _hook_allows(self, args: list[Any], kwargs: dict[str, Any]) -> bool:
        try:
            return bool(self._hooks.call(self._function.valid, *args, **deepcopy(kwargs)))
        except HookFailed:
            return False

    def validity(self, args: list[Any], kwargs: dict[str, Any]) -> Validity:
        """Judge an input. The bank's hook gets `args` themselves, and could change them."""
        if self._function.valid:
            return "valid" if self._hook_allows(args, kwargs) else "invalid"
        lacking = self._shared_properties(len(args)) - _properties(args)
        if not all(one.is_incidental for one in lacking):
            return "invalid"
        misfits = [
            pair for pair in parts_of_arguments([*args, *kwargs.values()]) if not self._fits(*pair)
        ]
        if not all(self._fits(self.outermost(slot), part) for slot, part in misfits):
            return "invalid"
        return "doubtful" if lacking or misfits else "valid"

    def allows(self, args: list[Any], kwargs: dict[str, Any]) -> bool:
        """Say whether an input is valid beyond doubt."""
        return self.validity(args, kwargs) == "valid"

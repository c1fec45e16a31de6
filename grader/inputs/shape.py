"""What a function's inputs hold at each depth, such as a label and an age in each pair of a list.

Where a bank has no `valid`, an edited input must keep to this as well as to the judge's domain.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

Slot = tuple[object, ...]  # an argument's position, and then a step for each level inside it


def inside(value: Any, slot: Slot, index: int = 0) -> Slot:
    """A tuple within an argument is a record, whose fields differ. Other items are all alike."""
    is_record = type(value) is tuple and (len(slot) > 1 or len(set(map(type, value))) > 1)
    return (*slot, index if is_record else "item")


def _parts(value: Any, slot: Slot) -> Iterator[tuple[Slot, Any]]:
    yield slot, value
    if type(value) is dict:
        for key, item in value.items():
            yield from _parts(key, (*slot, "key"))
            yield from _parts(item, (*slot, "item"))
    elif type(value) in (list, tuple, set, frozenset):
        items = value if type(value) in (list, tuple) else sorted(value, key=repr)
        for index, item in enumerate(items):
            yield from _parts(item, inside(value, slot, index))


class Shape:
    def __init__(self, inputs: Iterable[list[Any]]) -> None:
        self.seen: dict[Slot, list[Any]] = defaultdict(list)
        for values in inputs:
            for position, value in enumerate(values):
                for slot, part in _parts(value, (position,)):
                    self.seen[slot].append(part)
        self._kinds = {slot: set(map(self._kind, parts)) for slot, parts in self.seen.items()}
        # Lists beside other items, as in [1, [2, 3]], suggest nesting to any depth.
        self._nests = [slot for slot, kinds in self._kinds.items() if {list} < kinds and slot[1:]]
        self._labels = {}
        for slot, parts in self.seen.items():
            texts = [part for part in parts if type(part) is str]
            if len(set(texts)) * 2 <= len(texts):
                self._labels[slot] = set(texts)

    @staticmethod
    def _kind(part: Any) -> object:
        if type(part) in (int, float):
            return type(part), part < 0
        return type(part)

    def _fits(self, slot: Slot, part: Any) -> bool:
        kinds = self._kinds.get(slot, ())
        if type(part) is str and part not in self._labels.get(slot, (part,)):
            return False
        if type(part) is tuple and (*slot, 0) in self.seen:
            return any(type(one) is tuple and len(one) == len(part) for one in self.seen[slot])
        return self._kind(part) in kinds or (type(part), True) in kinds

    def outermost(self, slot: Slot) -> Slot:
        """Where lists are nested, the first level of the nest. Otherwise the slot itself."""
        return next((nest for nest in self._nests if slot[: len(nest)] == nest), slot)

    def allows(self, values: list[Any], *, any_depth: bool = False) -> bool:
        parts = (pair for n, value in enumerate(values) for pair in _parts(value, (n,)))
        return all(
            self._fits(slot, part) or (any_depth and self._fits(self.outermost(slot), part))
            for slot, part in parts
        )

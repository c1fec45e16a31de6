"""Pairing up two collections whose order does not count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

MOST = 300  # items on a side; the work grows with the square of this, or worse


def without_twin(keys: Sequence[Any], twins: Counter[Any]) -> list[int]:
    """List the places of the keys that are left over once so many of each have been paired."""
    room, lone = dict(twins), []
    for index, key in enumerate(keys):
        if count := room.get(key):
            room[key] = count - 1
        else:
            lone.append(index)
    return lone


def unpaired(
    expected: Sequence[Any], actual: Sequence[Any], fits: Callable[[Any, Any], bool]
) -> tuple[list[Any], list[Any]]:
    """Give as many items as possible a partner of their own, and list each side's leftovers.

    With a tolerance, taking the first partner that fits is not enough, so partners are swapped.
    """
    options = [[n for n, item in enumerate(actual) if fits(wanted, item)] for wanted in expected]
    taken: dict[int, int] = {}

    def seat(index: int, tried: set[int]) -> bool:
        for option in sorted(options[index], key=taken.__contains__):
            if option not in tried:
                tried.add(option)
                if option not in taken or seat(taken[option], tried):
                    taken[option] = index
                    return True
        return False

    missing = [item for index, item in enumerate(expected) if not seat(index, set())]
    return missing, [item for index, item in enumerate(actual) if index not in taken]

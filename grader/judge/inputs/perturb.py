"""Inputs that are a small random edit away from a case's own."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from random import Random
from typing import Any

from grader.judge.inputs.constraints import InputConstraints, Slot, slot_inside
from grader.values.standins import Array, Code

_NUMBER = re.compile(r"""(?<![\w.'"])\d+(?![\w.'"])""")
_SEQUENCES = (list, tuple, str)


def boundary_constants(trees: Iterable[ast.AST]) -> list[Any]:
    """List the short constants in some code, since its boundaries tend to lie at them."""
    nodes = (node for tree in trees for node in ast.walk(tree))
    values: list[Any] = [node.value for node in nodes if isinstance(node, ast.Constant)]
    numbers = [v for v in values if type(v) in (int, float) and abs(v) <= 1e6]
    return list(dict.fromkeys([*numbers, *(v for v in values if type(v) is str and len(v) < 12)]))


class Perturber:
    """Makes small random edits to inputs.

    An edit keeps a value's type, or puts in what another case has in that place.
    """

    def __init__(self, rng: Random, constants: list[Any], constraints: InputConstraints) -> None:
        self._seen, self._outermost = constraints.seen, constraints.outermost
        self._rng = rng
        self._numbers = [0, 1, 2, *(c for c in constants if type(c) is not str)]
        self._words = [" ", "a", *(c for c in constants if type(c) is str)]

    def _number(self, value: float, beside: list[Any]) -> Any:
        rng = self._rng
        if type(value) is float and not math.isfinite(value):
            return 0.0
        others = [len(v) if type(v) in _SEQUENCES else v for v in beside]
        others = [v for v in others if type(v) in (int, float) and abs(v) < 1e18]
        base = rng.choice([value, rng.choice(self._numbers), rng.choice(others or [value])])
        steps = [0, 0, 1, -1, *([0.5, -0.5, 0.01, -0.01] if type(value) is float else [2, -2])]
        near = base + rng.choice(steps)
        return type(value)(rng.choice([near] * 7 + [-value, value // 2, rng.randint(0, 12)]))

    def _items(self, items: list[Any], slot: Slot | None) -> list[Any]:
        """Edit a list of items. With no slot, they are the characters of a string."""
        rng = self._rng
        if not items:
            return [rng.choice(self._seen.get(slot, self._numbers) if slot else self._words)]
        i, j = rng.randrange(len(items)), rng.randrange(len(items))
        edit = rng.randrange(12)
        if edit == 0:
            return items[min(i, j) : max(i, j)]
        if edit == 1:
            del items[i]
        elif edit == 2:
            items.insert(i, items[j])
        elif edit == 3:
            items[i] = items[j]
        elif edit == 4:
            items[i], items[j] = items[j], items[i]
        elif edit == 5:
            items.reverse()
        elif slot is None:
            word = rng.choice(self._words)
            items[i] = rng.choice([items[i].swapcase(), word, word[-1:], items[i] + word[:1]])
        else:
            items[i] = self._value(items[i], items, slot)
        return items

    def _value(self, value: Any, beside: list[Any], slot: Slot) -> Any:
        """Give an edited copy of a value."""
        kind, within = type(value), slot_inside(value, slot)
        if slot in self._seen and self._rng.random() < 0.15:
            return self._rng.choice(self._seen[slot])
        if (nest := self._outermost(slot)) != slot and self._rng.random() < 0.3:
            return self._rng.choice(self._seen[nest])
        if kind is Code:
            return Code(self.lines([value.source])[0])
        if kind is bool:
            return not value
        if kind in (int, float):
            return self._number(value, beside)
        if kind is str:
            return "".join(self._items(list(value), None))
        if kind is Array:
            return Array(value.dtype, value.shape, self._cells(value.items, value.dtype))
        if within[-1] == 0:
            return tuple(self._one_of(list(value), slot)) if value else value
        if kind in (list, tuple):
            return kind(self._items(list(value), within))
        if kind in (set, frozenset):
            with suppress(TypeError):  # an item from another case need not be hashable
                return kind(self._items(sorted(value, key=repr), within))
        if kind is dict and value:
            key = self._rng.choice(list(value))
            if self._rng.random() < 0.3:
                return {k: v for k, v in value.items() if k is not key}
            return value | {key: self._value(value[key], list(value.values()), within)}
        return value

    def _cells(self, items: Any, dtype: str) -> Any:
        """An array's items, with one number changed. Only a negative one may end up negative."""
        if type(items) is list and items:
            n = self._rng.randrange(len(items))
            return [*items[:n], self._cells(items[n], dtype), *items[n + 1 :]]
        if dtype not in ("int64", "float64") or type(items) is list:
            return items
        number = self._number(items, [])
        return number if items < 0 else abs(number)

    def _one_of(self, fields: list[Any], slot: Slot) -> list[Any]:
        index = self._rng.randrange(len(fields))
        changed = self._value(fields[index], fields, (*slot, index))
        return [*fields[:index], changed, *fields[index + 1 :]]

    def arguments(self, values: list[Any]) -> list[Any]:
        for _ in range(self._rng.choice((1, 1, 2, 3)) if values else 0):
            values = self._one_of(values, ())
        return values

    def lines(self, lines: list[str]) -> list[str]:
        """Steps, an expression or typed input, with one whole number changed.

        Nothing says which of these the assignment allows, so a number stays above zero.
        """
        found = [(n, m) for n, line in enumerate(lines) for m in _NUMBER.finditer(line)]
        found = [(n, match) for n, match in found if len(match[0]) < 18 and int(match[0])]
        if not found:
            return lines
        index, match = self._rng.choice(found)
        number = max(1, self._number(int(match[0]), [int(m[0]) for _, m in found]))
        line = f"{lines[index][: match.start()]}{number}{lines[index][match.end() :]}"
        return [*lines[:index], line, *lines[index + 1 :]]

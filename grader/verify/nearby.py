"""Inputs that are a small random edit away from a case's own."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterable
from random import Random
from typing import Any

_NUMBER = re.compile(r"""(?<![\w.'"])\d+(?![\w.'"])""")
_SEQUENCES = (list, tuple, str)


def landmarks(trees: Iterable[ast.AST]) -> list[Any]:
    """The short constants in some code. Its boundaries tend to lie at them."""
    nodes = (node for tree in trees for node in ast.walk(tree))
    values: list[Any] = [node.value for node in nodes if isinstance(node, ast.Constant)]
    numbers = [v for v in values if type(v) in (int, float) and abs(v) <= 1e6]
    return list(dict.fromkeys([*numbers, *(v for v in values if type(v) is str and len(v) < 12)]))


class Editor:
    """Every edit keeps a value's type."""

    def __init__(self, rng: Random, constants: list[Any]) -> None:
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

    def _items(self, items: list[Any], is_text: bool) -> list[Any]:
        rng = self._rng
        if not items:
            return [rng.choice(self._words if is_text else self._numbers)]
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
        elif is_text:
            word = rng.choice(self._words)
            items[i] = rng.choice([items[i].swapcase(), word, word[-1:], items[i] + word[:1]])
        else:
            items[i] = self.value(items[i], items)
        return items

    def value(self, value: Any, beside: list[Any]) -> Any:
        """The value itself is left as it is."""
        kind = type(value)
        if kind is bool:
            return not value
        if kind in (int, float):
            return self._number(value, beside)
        if kind is str:
            return "".join(self._items(list(value), True))
        if kind in (list, tuple):
            return kind(self._items(list(value), False))
        if kind in (set, frozenset):
            return kind(self._items(sorted(value, key=repr), False))
        if kind is dict and value:
            key = self._rng.choice(list(value))
            if self._rng.random() < 0.3:
                return {k: v for k, v in value.items() if k is not key}
            return value | {key: self.value(value[key], list(value.values()))}
        return value

    def arguments(self, values: list[Any]) -> list[Any]:
        values = list(values)
        for _ in range(self._rng.choice((1, 1, 2, 3)) if values else 0):
            index = self._rng.randrange(len(values))
            values[index] = self.value(values[index], values)
        return values

    def lines(self, lines: list[str]) -> list[str]:
        """Steps or typed input, with one whole number changed.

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

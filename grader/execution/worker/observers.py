"""What a call did to its arguments, and how deeply it recursed."""

from __future__ import annotations

import marshal
import sys
from collections import Counter
from collections.abc import Container, Iterator
from types import FrameType
from typing import Any

from grader.values.codec import Unusable, encode
from grader.values.kinds.table import kind_for
from grader.values.limits import UNWATCHABLE

_PLAIN = (int, float, str, bool, bytes, type(None))


def _marshalled(value: Any) -> bytes | None:
    try:
        return marshal.dumps(value, 2)  # many times faster than `encode`
    except ValueError:
        return None


def _encoded(value: Any) -> str:
    try:
        return encode(value, 0, far=True)
    except Unusable:
        return UNWATCHABLE


class MutationObserver:
    """A call's arguments, from just before it is made. `new` is the request's option."""

    def __init__(self, values: list[Any], new: object = None, marshalled: bytes = b"") -> None:
        self._values = values
        self._before = marshalled or _marshalled(values) or [*map(_encoded, values)]
        self._is_shallow = new == "shallow"
        self._parts = mutable_parts(values) if new else {}

    def changes(self) -> dict[str, str]:
        """By position, the values that may have changed. The judge decides whether they did."""
        values = self._values
        if isinstance(self._before, list):
            kept = [_encoded(now) == old for now, old in zip(values, self._before, strict=True)]
        elif _marshalled(values) == self._before:
            return {}
        else:
            pairs = zip(values, marshal.loads(self._before), strict=True)
            kept = [_marshalled(now) == _marshalled(old) for now, old in pairs]
        return {str(n): _encoded(value) for n, value in enumerate(values) if not kept[n]}

    def report(self, outcome: dict[str, Any]) -> None:
        if changed := self.changes():
            outcome["changed"] = changed

    def are_shared_by(self, result: Any) -> bool:
        own = {id(result)} if self._is_shallow else mutable_parts(result)
        return not self._parts.keys().isdisjoint(own)


def copy_into(target: Any, content: Any) -> None:
    if isinstance(target, list | bytearray):
        target[:] = content
    elif isinstance(target, dict | set):
        target.clear()
        target.update(content)
    elif kind := kind_for(type(target)):
        kind.copy_into(target, content)


def _mutable_parts(value: Any) -> Iterator[Any]:
    waiting, seen = [value], set()
    while waiting:
        value = waiting.pop()
        if type(value) in _PLAIN or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list | tuple | dict):
            waiting += value.values() if isinstance(value, dict) else value
        if isinstance(value, list | dict | set | bytearray):
            yield value
        elif hasattr(value, "__array_interface__"):
            yield value if getattr(value, "base", None) is None else value.base
        elif hasattr(value, "__dict__") and not callable(value):
            yield value


def mutable_parts(value: Any) -> dict[int, Any]:
    """By id. Holding the parts keeps their ids from being used again."""
    return {id(part): part for part in _mutable_parts(value)}


class RecursionObserver:
    """The most activations that one of the student's functions had at once."""

    def __init__(self, files: Container[str]) -> None:
        self._files = files
        self._stack: list[tuple[int, ...]] = []
        self._active: Counter[tuple[int, ...]] = Counter()
        self.deepest = 0

    def start(self) -> None:
        sys.setprofile(self._event)

    def stop(self, value: Any) -> int:
        sys.setprofile(None)
        return self.deepest

    def _event(self, frame: FrameType, event: str, argument: Any) -> None:
        if frame.f_code.co_filename not in self._files:
            return
        if event == "call":
            function = _function_running_in(frame)
            self._stack.append(function)
            self._active[function] += 1
            self.deepest = max(self.deepest, self._active[function])
        elif event == "return" and self._stack:
            self._active[self._stack.pop()] -= 1


def _function_running_in(frame: FrameType) -> tuple[int, ...]:
    """One decorator on two functions makes two wrappers, told apart by the functions they hold."""
    code = frame.f_code
    held = [frame.f_locals.get(name) for name in code.co_freevars]
    return id(code), *(id(value) for value in held if callable(value))


class CallersObserver:
    """For each of the student's functions by name, the top-level lines that led to a call of it."""

    def __init__(self, files: Container[str]) -> None:
        self._files = files
        self._lines: dict[str, set[tuple[str, int]]] = {}

    def start(self) -> None:
        sys.setprofile(self._event)

    def stop(self, value: Any) -> dict[str, list[tuple[str, int]]]:
        sys.setprofile(None)
        return {name: sorted(lines) for name, lines in self._lines.items()}

    def _event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event != "call" or frame.f_code.co_filename not in self._files:
            return
        caller = frame.f_back
        while caller and caller.f_code is not frame.f_code:  # a call of itself adds nothing
            code = caller.f_code
            if code.co_name == "<module>" and code.co_filename in self._files:
                lines = self._lines.setdefault(frame.f_code.co_name, set())
                lines.add((code.co_filename, caller.f_lineno))
                return
            caller = caller.f_back

"""What a call did to its arguments, and how deeply it recursed."""

from __future__ import annotations

import inspect
import marshal
import sys
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from types import FrameType
from typing import Any

from grader.worker.codec import Unusable, encode

_PLAIN = (int, float, str, bool, bytes, type(None))


def _fingerprint(value: Any) -> object:
    if type(value) in _PLAIN:
        return None
    if type(value) is list:
        try:
            return marshal.dumps(value, 2)  # many times faster than `encode`
        except ValueError:
            pass
    try:
        return encode(value, 0)
    except Unusable:
        return b""


class Snapshot:
    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values
        self._before = [_fingerprint(value) for value in values]

    def changes(self) -> dict[str, str]:
        """By position, the values that may have changed. The judge decides whether they did."""
        changed = {}
        for index, value in enumerate(self._values):
            if _fingerprint(value) != self._before[index]:
                try:
                    changed[str(index)] = encode(value, 0)
                except Unusable:
                    changed[str(index)] = '{"instance":["enormous or circular",[]]}'
        return changed


def copy_into(target: Any, content: Any) -> None:
    if isinstance(target, list | bytearray):
        target[:] = content
    elif isinstance(target, dict | set):
        target.clear()
        target.update(content)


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


class Depth:
    """The most activations that one of the student's functions had at once."""

    def __init__(self, files: Container[str]) -> None:
        self._files = files
        self._active: Counter[int] = Counter()
        self.deepest = 0

    def __enter__(self) -> None:
        sys.setprofile(self._event)

    def __exit__(self, *details: object) -> None:
        sys.setprofile(None)

    def _event(self, frame: FrameType, event: str, argument: Any) -> None:
        code = frame.f_code
        # One decorator on two functions puts its wrapper on the stack twice, with no recursion.
        is_wrapper = code.co_flags & inspect.CO_VARARGS and code.co_freevars
        if code.co_filename not in self._files or is_wrapper:
            return
        if event == "call":
            self._active[id(code)] += 1
            self.deepest = max(self.deepest, self._active[id(code)])
        elif event == "return":
            self._active[id(code)] -= 1

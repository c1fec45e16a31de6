"""What one side does for the other: each use of an object that a handle forwards."""

from __future__ import annotations

import sys
from collections.abc import Callable
from copy import copy, deepcopy
from inspect import signature
from types import new_class
from typing import Any

from grader.execution.worker.apart.faults import Uncarried
from grader.execution.worker.apart.guard import Guard
from grader.execution.worker.apart.handles import SPECIALS, far_of
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_DECORATORS: dict[str, Callable[..., Any]] = {
    "": lambda item: item,
    "property": property,
    "staticmethod": staticmethod,
    "classmethod": classmethod,
}
Pairs = tuple[tuple[str, Any], ...]


def _bound(item: Any, value: Any, kind: type) -> Any:
    bind = getattr(type(item), "__get__", None)
    return bind(item, value, kind) if bind else item


def _inherited(kind: type, name: str) -> Any:
    for base in kind.__mro__:
        if name in vars(base):
            return vars(base)[name]
    raise TypeError(f"{kind.__name__!r} object has no {name}")


class Operations:
    """The operations, by the names in `table`. With a guard, only what it allows is done."""

    def __init__(self, guard: Guard | None) -> None:
        self._guard = guard
        self._loop: Any = None
        self.table: dict[str, Callable[..., Any]] = {
            "get": guard.get if guard else getattr,
            "set": self._set,
            "delete": self._delete,
            "own": self._own,
            "names": lambda owner: tuple(vars(owner)),
            "member": self._member,
            "special": self._special,
            "truth": bool,
            "spec": lambda value: value.__class__ if far_of(value.__class__) else None,
            "is instance": lambda kind, value: isinstance(value, kind),
            "copy": lambda value, is_deep: deepcopy(value) if is_deep else copy(value),
            "signature": self._signature,
            "await": self._await,
            "subclass": self._subclass,
        }

    def _set(self, value: Any, name: str, item: Any) -> None:
        if self._guard:
            self._guard.require_writable(value, name)
        setattr(value, name, item)

    def _delete(self, value: Any, name: str) -> None:
        if self._guard:
            self._guard.require_writable(value, name)
        delattr(value, name)

    def _own(self, owner: Any, name: str) -> Any:
        if self._guard and not self._guard.may_read(owner, name):
            raise KeyError(name)
        return vars(owner)[name]

    def _member(self, owner: type, name: str, value: Any, kind: type | None) -> Any:
        if self._guard:
            self._guard.require_readable(owner, name)
        return _bound(_inherited(owner, name), value, kind or type(value))

    def _special(self, value: Any, name: str, args: tuple[Any, ...], named: Pairs) -> Any:
        if name == "__call__":
            return value(*args, **dict(named))
        if name == "__getitem__":  # which a class may have as `__class_getitem__`
            return value[args[0]]
        if type(name) is not str or name not in SPECIALS:
            raise AttributeError(name)
        return _bound(_inherited(type(value), name), value, type(value))(*args)

    def _signature(self, kind: type) -> tuple[Any, ...]:
        return tuple(
            (p.name, int(p.kind), () if p.default is p.empty else (p.default,))
            for p in signature(kind).parameters.values()
        )

    def _await(self, awaitable: Any) -> Any:
        """Run something to its end. A loop that is running here is waiting for that, if any is."""
        asyncio = sys.modules.get("asyncio") or __import__("asyncio")

        async def result() -> Any:
            return await awaitable

        self._loop = self._loop or asyncio.new_event_loop()
        loop = asyncio.new_event_loop() if self._loop.is_running() else self._loop
        outer = asyncio._get_running_loop()
        task = outer and asyncio.current_task(outer)
        if task:
            asyncio._leave_task(outer, task)
        asyncio._set_running_loop(None)
        try:
            return loop.run_until_complete(result())
        finally:
            asyncio._set_running_loop(outer)
            if task:
                asyncio._enter_task(outer, task)
            if loop is not self._loop:
                loop.close()

    def _subclass(self, name: str, bases: tuple[type, ...], own: Any, keys: Pairs) -> type:
        if self._guard and not self._guard.holds_code:
            raise Uncarried(f"{name}, a subclass of one of the tests' classes")

        def fill(names: dict[str, Any]) -> None:
            for key, decorator, items in own:
                names[key] = _DECORATORS[decorator](*items)

        return new_class(name, bases, dict(keys), fill)

"""The observer that sees a forbidden name being called, however the code came by it.

Each such function or class is replaced, where it is defined, by a stand-in that notes its caller.
The process is used for nothing else, and its answers earn no marks.
"""

from __future__ import annotations

import builtins
import importlib
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial, wraps
from types import FrameType, ModuleType
from typing import Any

Call = tuple[str, int, str]  # file, line, and what is forbidden

_EVALUATED = "<string>"  # the file of code that is given to `eval` or `exec`


def _module(name: str) -> ModuleType | None:
    if name.partition(".")[0] in sys.stdlib_module_names:
        with suppress(Exception):
            return importlib.import_module(name)
    return sys.modules.get(name)


def _owners(name: str) -> list[ModuleType]:
    """List the modules in which a name such as `sorted`, `math.sqrt` or `sqrt` may be defined."""
    module, _, last = name.rpartition(".")
    if module or hasattr(builtins, last):
        return [found] if (found := _module(module or "builtins")) else []
    return [found for key, found in [*sys.modules.items()] if key in sys.stdlib_module_names]


def _targets(rule: dict[str, Any]) -> Iterator[tuple[ModuleType, str, str]]:
    """Give each forbidden thing's module and name there, and the words for it."""
    for name in rule.get("names", ()):
        yield from ((owner, name.rpartition(".")[2], name) for owner in _owners(name))
    for name in rule.get("imports", ()):
        if module := _module(name):
            public = [member for member in vars(module) if not member.startswith("_")]
            yield from ((module, member, f"the module {name}") for member in public)


def _stand_in(real: Any, note: Callable[[FrameType], None]) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        note(sys._getframe(1))
        return real(*args, **kwargs)

    if not isinstance(real, type):
        return wraps(real)(call)

    class StandIn:
        """Can be used as the class can, but for `is`."""

        __call__ = staticmethod(call)
        __getattr__ = staticmethod(partial(getattr, real))

        def __instancecheck__(self, value: Any) -> bool:
            return isinstance(value, real)

        def __subclasscheck__(self, other: type) -> bool:
            return issubclass(other, real)

        def __mro_entries__(self, bases: Any) -> tuple[type]:
            return (real,)

        def __eq__(self, other: Any) -> bool:
            return other is real or other is self

        def __hash__(self) -> int:
            return hash(real)

        def __getitem__(self, item: Any) -> Any:
            return real[item]

        def __or__(self, other: Any) -> Any:
            return real | other

        def __ror__(self, other: Any) -> Any:
            return other | real

    return StandIn()


class ForbiddenCallsObserver:
    """Lists the forbidden calls that the student's own code makes during one step."""

    def __init__(self, files: Collection[str], rule: dict[str, Any]) -> None:
        """`rule` has the arguments of `grader.source.forbidden.breaches`."""
        self._files = files
        self._methods = {method.lstrip(".") for method in rule.get("methods", ())}
        self._helpers = set(rule["stop_at"]) - {rule["function"]}
        self._calls: dict[Call, None] = {}
        self._stand_ins = {
            (owner, name): (real, _stand_in(real, partial(self._note, what)))
            for owner, name, what in _targets(rule)
            if callable(real := vars(owner).get(name))
        }

    def _note(self, what: str, caller: FrameType | None) -> None:
        # The methods that `dataclass` writes are evaluated too, and are not the student's.
        while caller and caller.f_code.co_filename == _EVALUATED:
            caller = None if caller.f_code.co_name.startswith("__") else caller.f_back
        if caller is None or caller.f_code.co_filename not in self._files:
            return
        outer: FrameType | None = caller
        while outer and outer.f_code.co_name not in self._helpers:
            outer = outer.f_back
        if outer is None:  # a required helper answers for its own calls
            self._calls[caller.f_code.co_filename, caller.f_lineno, what] = None

    def _on_call(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and called.__name__ in self._methods:
            if not isinstance(called.__self__, ModuleType):
                self._note(f"the method .{called.__name__}()", frame)
        elif event == "call" and (code := frame.f_code).co_name in self._methods:
            is_method = code.co_varnames[:1] == ("self",)
            if is_method and code.co_filename not in self._files:
                self._note(f"the method .{code.co_name}()", frame.f_back)

    def put_stand_ins(self) -> None:
        for (owner, name), (_, stand_in) in self._stand_ins.items():
            vars(owner)[name] = stand_in

    def start(self) -> None:
        self._calls.clear()
        self.put_stand_ins()
        if self._methods:
            sys.setprofile(self._on_call)

    def stop(self, value: Any) -> list[Call]:
        sys.setprofile(None)
        for (owner, name), (real, _) in self._stand_ins.items():
            vars(owner)[name] = real
        return [*self._calls][:20]

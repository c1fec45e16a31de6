"""Staff code, run in the judge: loading a bank's modules, and calling their functions."""

from __future__ import annotations

import builtins
import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from types import ModuleType
from typing import Any

from grader.plan import Module

SECONDS = 10

_serial = count()


class TooSlow(BaseException):
    """Not an `Exception`, so that staff code cannot catch it by accident."""


def _interrupt(number: int, frame: object) -> None:
    raise TooSlow


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Raise `TooSlow` after `SECONDS` of CPU time, where a signal can do that."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@lru_cache(maxsize=16)
def names_in(modules: tuple[Module, ...]) -> dict[str, Any]:
    """What the entry modules define.

    The modules see one another under their own names, and nothing else does, so two banks can each
    have a `cases.py`.
    """
    by_name = {module.name: module for module in modules}
    loaded: dict[str, ModuleType] = {}
    prefix = f"_grader_support_{next(_serial)}_"

    def load(name: str) -> ModuleType:
        if name not in loaded:
            module = loaded[name] = sys.modules[prefix + name] = ModuleType(prefix + name)
            module.__file__ = by_name[name].path
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": own_import}
            code = compile(by_name[name].code, module.__file__, "exec", dont_inherit=True)
            exec(code, vars(module))
        return loaded[name]

    def own_import(name: str, *args: Any, **kwargs: Any) -> ModuleType:
        return load(name) if name in by_name else __import__(name, *args, **kwargs)

    names: dict[str, Any] = {}
    with contextlib.redirect_stdout(sys.stderr):
        for entry in (module for module in modules if module.is_entry):
            names |= {k: v for k, v in vars(load(entry.name)).items() if not k.startswith("__")}
    return names


class HookFailed(Exception):
    pass


class Hooks:
    """Calls the bank's hooks. One that fails never stops the grading: staff are warned."""

    def __init__(self, modules: tuple[Module, ...]) -> None:
        self._modules = modules
        self.staff_warnings: dict[str, str] = {}

    def has(self, name: str) -> bool:
        return name in names_in(self._modules)

    def attempt(self, name: str, action: Callable[[], Any]) -> Any:
        """Do something that runs the hook `name`. Raises only `HookFailed`."""
        try:
            with time_limit(), contextlib.redirect_stdout(sys.stderr):
                return action()
        except TooSlow:
            problem = f"did not end within {SECONDS} seconds"
        except (Exception, SystemExit) as error:
            problem = f"raised {type(error).__name__}: {str(error)[:200]}"
        self.staff_warnings.setdefault(name, f"The bank's {name} {problem}")
        raise HookFailed(problem)

    def function(self, name: str) -> Callable[..., Any]:
        return names_in(self._modules)[name]  # type: ignore[no-any-return]

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        hook = self.function(name)
        return self.attempt(name, lambda: hook(*args, **kwargs))

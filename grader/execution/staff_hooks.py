"""Staff code, run in the judge: loading a bank's modules, and calling their functions."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from types import ModuleType
from typing import Any

from grader.execution import staff_limits
from grader.model.errors import GraderError
from grader.model.plan import Module
from grader.values.codec import for_staff

_serial = count()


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
    for entry in modules:
        if entry.is_entry:
            names |= {k: v for k, v in vars(load(entry.name)).items() if not k.startswith("__")}
    return names


def _load(modules: tuple[Module, ...]) -> dict[str, Any]:
    if not modules:
        return {}
    try:
        return staff_limits.run_limited(lambda: names_in(modules))
    except staff_limits.TooSlow:
        raise GraderError("the bank's own code did not load in time") from None


class HookFailed(Exception):
    """A hook raised an exception, or did not end in time."""


class Hooks:
    """Calls the bank's hooks. One that fails never stops the grading: staff are warned."""

    def __init__(self, modules: tuple[Module, ...]) -> None:
        self._names = _load(modules)
        self.staff_warnings: dict[str, str] = {}

    def has(self, name: str) -> bool:
        return name in self._names

    def attempt(self, name: str, action: Callable[[], Any]) -> Any:
        """Do something that runs the hook `name`. Raises only `HookFailed`."""
        try:
            return staff_limits.run_limited(action)
        except staff_limits.TooSlow:
            problem = f"did not end within {staff_limits.SECONDS} seconds"
        except (Exception, SystemExit) as error:
            problem = f"raised {type(error).__name__}: {str(error)[:200]}"
        self.staff_warnings.setdefault(name, f"The bank's {name} {problem}")
        raise HookFailed(problem)

    def function(self, name: str) -> Callable[..., Any]:
        return self._names[name]  # type: ignore[no-any-return]

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        hook = self.function(name)
        return self.attempt(name, lambda: hook(*map(for_staff, args), **kwargs))

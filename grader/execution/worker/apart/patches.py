"""What a test has changed in Python's and the libraries' modules, so that the code sees it too."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib import import_module
from io import TextIOBase
from operator import is_
from types import ModuleType
from typing import Any

from grader.execution.worker.apart.guard import RUNNERS
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

# A module, the path of a class in it, a name there, and its new value, or none to undo the patch.
Patch = tuple[str, str, str, tuple[Any, ...]]

ALWAYS_WATCHED = ("builtins", "random", "time", "os", "os.path")
_OF_SYS = ("stdin", "stdout", "stderr", "exit", "platform", "version_info")
_ABSENT = object()


class _Watched:
    """The names of a module or a class, as they were and as they were last sent."""

    def __init__(self, owner: Any, module: str, path: str) -> None:
        self._names = vars(owner)
        self._module, self._path = module, path
        self._original = dict(self._names)
        self._sent = dict(self._names)

    def patches(self) -> Iterable[Patch]:
        names, sent = self._names, self._sent
        if len(names) == len(sent) and all(map(is_, names.values(), sent.values())):
            return
        self._sent = dict(names)
        for name in {**sent, **self._sent}:
            value, original = names.get(name, _ABSENT), self._original.get(name, _ABSENT)
            # A package gains names as its modules are imported, and a library keeps private state.
            is_news = not (name.startswith("_") and name != "__import__" and not self._path)
            is_news = is_news and not isinstance(value, ModuleType) and name.isidentifier()
            if value is not sent.get(name, _ABSENT) and is_news:
                is_undone = value is original or value is _ABSENT
                yield self._module, self._path, name, () if is_undone else (value,)


class PatchWatcher:
    """Finds the tests' patches. Make it before any test is collected."""

    def __init__(self, modules: Iterable[str], is_library: Callable[[str], bool]) -> None:
        """`modules` are those that the code imports."""
        self._is_library = is_library
        self._watched: dict[int, _Watched] = {}
        self._modules = {name: sys.modules.get(name) for name in (*ALWAYS_WATCHED, *modules)}
        self._of_sys = {name: getattr(sys, name) for name in _OF_SYS}
        self._sent_of_sys = dict(self._of_sys)
        for module in self._modules.values():
            self.watch(module)

    def watch(self, owner: Any) -> None:
        """Watch a library's module or class from now on. Anything else is passed over."""
        if id(owner) in self._watched or owner is sys:
            return
        if type(owner) is ModuleType:
            module, path = owner.__name__, ""
        elif issubclass(type(owner), type) and "<" not in owner.__qualname__:
            module, path = str(owner.__module__), owner.__qualname__
        else:
            return
        if self._is_library(module) and module.partition(".")[0] not in RUNNERS:
            self._watched[id(owner)] = _Watched(owner, module, path)

    def _replaced_modules(self) -> Iterable[Patch]:
        for name, known in self._modules.items():
            module = sys.modules.get(name)
            if module is known:
                continue
            self._modules[name] = module
            if module is None or getattr(module, "__spec__", None):
                self.watch(module)
                yield "sys", "modules", name, ()
            else:
                yield "sys", "modules", name, (module,)

    def _patches_of_sys(self) -> Iterable[Patch]:
        for name, original in self._of_sys.items():
            value = getattr(sys, name)
            if name in ("stdout", "stderr") and isinstance(value, TextIOBase):
                value = original  # what the code prints comes with each message, which is quicker
            if value is not self._sent_of_sys[name]:
                self._sent_of_sys[name] = value
                yield "sys", "", name, () if value is original else (value,)

    def patches(self) -> tuple[Patch, ...]:
        """Give what has been patched, or put back, since this was last asked."""
        found = [*self._replaced_modules(), *self._patches_of_sys()]
        for watched in self._watched.values():
            found += watched.patches()
        return tuple(found)


class Patcher:
    """Makes the tests' patches on the code's side, and undoes them."""

    def __init__(self, is_allowed: Callable[[str, str], bool]) -> None:
        self._is_allowed = is_allowed
        self._originals: dict[tuple[str, str, str], Any] = {}

    def apply(self, module: str, path: str, name: str, new: tuple[Any, ...]) -> None:
        key = module, path, name
        is_module = (module, path) == ("sys", "modules")
        if not self._is_allowed(*((name, "") if is_module else (module, name))):
            return
        if not (new or key in self._originals):
            return
        owner: Any = import_module(module)
        for part in filter(None, path.split(".")):
            owner = getattr(owner, part)
        names = owner if is_module else vars(owner)
        self._originals.setdefault(key, names.get(name, _ABSENT))
        value = new[0] if new else self._originals.pop(key)
        if value is not _ABSENT:
            names.__setitem__(name, value) if is_module else setattr(owner, name, value)
        elif name in names:
            names.pop(name) if is_module else delattr(owner, name)


_getcwd, _chdir = os.getcwd, os.chdir
_environment: Any = os.environ


@lru_cache(maxsize=1)
def _as_text(variables: tuple[tuple[Any, Any], ...]) -> tuple[tuple[str, str], ...]:
    return tuple((os.fsdecode(name), os.fsdecode(text)) for name, text in variables)


def _variables() -> tuple[tuple[str, str], ...]:
    """Give the environment, without the running test's id, whose parameters may be the answer."""
    variables = dict(getattr(os.environ, "_data", os.environ))
    for name in (b"PYTEST_CURRENT_TEST", "PYTEST_CURRENT_TEST"):
        variables.pop(name, None)
    return _as_text(tuple(variables.items()))


def settings(folder: str, extra_frames: int) -> dict[str, Any]:
    """Give what a test may have set for the whole process. `folder` is the scratch folder."""
    try:
        working = _getcwd()
    except OSError:  # a test has removed it
        working = folder
    return {
        "argv": tuple(sys.argv),
        "path": tuple(
            p for p in map(str, sys.path) if p.startswith(folder) or not os.path.isabs(p)
        ),
        "environment": _variables(),
        "folder": working,
        "recursion": sys.getrecursionlimit() - extra_frames,
    }


def take_setting(name: str, value: Any, extra_frames: int) -> None:
    if name == "argv":
        sys.argv = [*value]
    elif name == "path":
        sys.path[:0] = [folder for folder in value if folder not in sys.path]
    elif name == "environment":
        wanted = dict(value)
        for key in _environment.keys() - wanted.keys():
            del _environment[key]
        _environment.update(wanted)
    elif name == "folder":
        _chdir(value)
    elif name == "recursion":
        sys.setrecursionlimit(value + extra_frames)


class RandomState:
    """The shared generators of `random` and NumPy, which either side may seed or draw from."""

    def __init__(self) -> None:
        generator = import_module("random")._inst
        self._get, self._set = generator.getstate, generator.setstate
        self._agreed: dict[str, Any] = {}

    def _states(self) -> dict[str, Any]:
        states = {"random": self._get()}
        if numpy_random := sys.modules.get("numpy.random"):
            name, keys, *rest = numpy_random.mtrand._rand.get_state()
            states["numpy"] = (name, keys.tobytes(), *rest)
        return states

    def agree(self) -> None:
        self._agreed = self._states()

    def changes(self) -> tuple[tuple[str, Any], ...]:
        agreed, self._agreed = self._agreed, self._states()
        return tuple(pair for pair in self._agreed.items() if pair[1] != agreed.get(pair[0]))

    def apply(self, changes: tuple[tuple[str, Any], ...]) -> None:
        for library, state in changes:
            if library == "random":
                self._set(state)
            elif numpy_random := sys.modules.get("numpy.random"):
                keys = sys.modules["numpy"].frombuffer(state[1], "uint32")
                numpy_random.mtrand._rand.set_state((state[0], keys, *state[2:]))
        self.agree()

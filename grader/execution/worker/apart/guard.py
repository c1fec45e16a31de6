"""What the side that holds the staff's files lets the student's side do and name.

That is the tests' side for a suite, and the code's side for a student's own tests.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable, Collection
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from grader.execution.worker.apart import plain
from grader.execution.worker.apart.handles import SPECIALS
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

# Their exceptions would steer the run of the tests, and their objects equal anything.
RUNNERS = ("unittest", "pytest", "_pytest", "pluggy", "grader", "bdb", "doctest", "mock")
_READABLE = SPECIALS | {
    *("__name__", "__qualname__", "__module__", "__doc__", "__annotations__"),
    *("__match_args__", "__flags__", "__members__", "__all__", "__isabstractmethod__"),
}
_OTHER_DATA = ("NoneType", "ndarray")
_BAGS = ("Namespace", "SimpleNamespace")  # of the libraries' classes, those that only hold names
# Ordinary code may ask for these, so it is not to blame if it fails for want of one.
_ORDINARY = ("__dict__", "__reduce_ex__", "__getstate__", "__wrapped__")
_INTERNALS = ("gi_", "cr_", "ag_", "tb_")  # of generators and the like: their frames and code
_OF_MOCKS = ("assert", "method_calls", "mock_", "await_")
_STAR_ARGUMENTS = 0x04, 0x08  # flags of a code object
_NOTHING = (lambda: None).__code__


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def is_from_a_runner(kind: type) -> bool:
    return any(_package(base) in RUNNERS for base in kind.__mro__)


def _mock_class() -> Any:
    return getattr(sys.modules.get("unittest.mock"), "NonCallableMock", ())


def _is_a_class(value: Any, name: str) -> bool:
    return name == "__dict__" and isinstance(value, type)


def _outline(code: CodeType) -> CodeType:
    """Give code that does nothing, with the same parameters, so that `inspect` can read those."""
    count = code.co_argcount + code.co_kwonlyargcount
    count += sum(bool(code.co_flags & flag) for flag in _STAR_ARGUMENTS)
    return _NOTHING.replace(
        co_name=code.co_name,
        co_argcount=code.co_argcount,
        co_posonlyargcount=code.co_posonlyargcount,
        co_kwonlyargcount=code.co_kwonlyargcount,
        co_varnames=code.co_varnames[:count],
        co_nlocals=count,
        co_flags=code.co_flags,
    )


class Guard:
    """Keeps the other side to the objects that it was given, and to their ordinary uses."""

    def __init__(
        self, is_own: Callable[[str], bool], private_files: Collection[str], *, holds_code: bool
    ) -> None:
        """`is_own` says whether a module is one of the staff's files on this side."""
        self._is_own = is_own
        self.holds_code = holds_code  # so the other side may import, patch and subclass it
        self._private_files = private_files
        self.is_serving = False
        self.withheld = ""  # what the other side was last refused, though it asked fairly
        sys.addaudithook(self._watch)

    def _watch(self, event: str, args: tuple[Any, ...]) -> None:
        """Refuse to open a private file for the other side, as a mock that wraps `open` would."""
        if event == "open" and self.is_serving and not isinstance(args[0], int):
            is_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
            if not is_import and os.fsdecode(os.path.realpath(args[0])) in self._private_files:
                raise PermissionError(13, "Permission denied", args[0])

    def owns(self, value: Any) -> bool:
        """Say whether a module, a class or an object's class is written in the staff's files."""
        if isinstance(value, ModuleType):
            return self._is_own(value.__name__)
        kind = value if isinstance(value, type) else type(value)
        return self._is_own(str(kind.__module__)) and not is_from_a_runner(kind)

    def accepts(self, kind: type) -> bool:
        """Say whether the other side may have a test use this side's class of the same name."""
        if issubclass(kind, BaseException):
            return not is_from_a_runner(kind)
        is_built_in = vars(builtins).get(kind.__name__) is kind and kind is not super
        is_table = _package(kind) in ("numpy", "pandas") and any(
            base.__name__ in ("generic", "DataFrame", "Series") for base in kind.__mro__
        )
        return is_built_in or is_table or kind in plain.NAMES or kind.__name__ in _OTHER_DATA

    def may_read(self, value: Any, name: str) -> bool:
        mock = _mock_class()
        if type(name) is not str:  # a subclass's methods would be the other side's
            return False
        if isinstance(value, mock) and not name.startswith("__"):
            return not (hasattr(mock, name) or name.startswith(("_", *_OF_MOCKS)))
        if name == "__doc__":  # a wrong version's may tell it from the right one, or name its bug
            return not self.holds_code
        if name == "__init__":
            return self.owns(value)
        if name in ("__dict__", "__dataclass_fields__", "__dataclass_params__", "__slots__"):
            is_open = self.owns(value) or type(value).__name__ in _BAGS
            return is_open and not isinstance(value, ModuleType) and not _is_a_class(value, name)
        if name.startswith("__"):
            return name in _READABLE
        if name.startswith("_"):
            return self.owns(value)
        return self.owns(value) or not name.startswith(_INTERNALS)

    def get(self, value: Any, name: str) -> Any:
        if name == "__doc__" and self.holds_code:
            return None
        function = value.__func__ if type(value) is MethodType else value
        if type(function) is FunctionType:
            if name == "__code__":
                return _outline(function.__code__)
            if name == "__defaults__":
                return function.__defaults__ and (None,) * len(function.__defaults__)
            if name == "__kwdefaults__":
                return function.__kwdefaults__ and dict.fromkeys(function.__kwdefaults__)
            if name in ("__func__", "__self__") and function is not value:
                return function if name == "__func__" else object()
            if name == "__dict__":
                return {}
        self.require_readable(value, name)
        return getattr(value, name)

    def require_readable(self, value: Any, name: str) -> None:
        if not self.may_read(value, name):
            is_ordinary = name in _ORDINARY or (name[:1] == "_" and name[:2] != "__")
            is_excused = is_ordinary and not (self.holds_code or is_from_a_runner(type(value)))
            if is_excused and type(name) is str and hasattr(value, name):
                self.withheld = f"the attribute {name} of the tests' {type(value).__name__}"
            raise AttributeError(f"{type(value).__name__!r} object has no attribute {name!r}")

    def require_writable(self, value: Any, name: str) -> None:
        if type(name) is not str:
            is_allowed = False
        elif self.holds_code and self.owns(value):
            is_allowed = not name.startswith("__") or name in _READABLE
        else:  # nothing that the tests will later call may be replaced
            is_method = callable(getattr(type(value), name, None))
            is_allowed = not (isinstance(value, type) or is_method or name.startswith("__"))
            is_allowed = is_allowed and self.may_read(value, name)
        if not is_allowed:
            raise AttributeError(f"attribute {name!r} of {type(value).__name__!r} is read-only")

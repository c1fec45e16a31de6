"""The global names of a test that is written as if it ran among the student's own."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Collection, Iterator, MutableMapping
from types import ModuleType
from typing import Any

from grader.execution.worker.apart.handles import far_of
from grader.execution.worker.cell_tests.checks import expect
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

# The tests have their own copy of a library whose values cross as data, so that no student can
# replace `np.isclose`. The objects of any other stay with the code, and so its functions do too.
_OWN_LIBRARIES = frozenset(("numpy", "pandas", "nose", "pytest", "_pytest"))
_LOOK_AT_THE_PROCESS = frozenset(
    ("inspect", "dis", "gc", "importlib", "tracemalloc", "traceback", "sqlite3", "pickle")
)
_TYPE_OF = "@type"


def is_the_tests_own(module: str) -> bool:
    top = module.partition(".")[0]
    is_standard = top in sys.stdlib_module_names and top not in _LOOK_AT_THE_PROCESS
    return is_standard or top in _OWN_LIBRARIES


def _type_of(value: Any) -> type:
    """Give the class that the test would get by importing it."""
    far = far_of(type(value))
    if far and far.library_class and is_the_tests_own(far.library_class.__module__):
        return far.library_class
    return type(value)


def prepare(tree: ast.Module) -> None:
    """Have a failed `assert` show its values, and `type(x)` see through a handle."""
    from _pytest.assertion.rewrite import rewrite_asserts

    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("type") as function, [argument], []):
                if not isinstance(argument, ast.Starred):
                    function.id = _TYPE_OF
    if any(isinstance(node, ast.Assert) for node in ast.walk(tree)):
        rewrite_asserts(tree, b"")


_Dict: Any = dict  # a type checker sees no order for these two bases


class _Builtins(_Dict):  # type: ignore[misc]
    """The body of a class looks here for what its globals do not really hold."""

    find: Callable[[str], Any]

    def __missing__(self, name: str) -> Any:
        return self.find(name)


class TestNames(MutableMapping[str, Any], _Dict):  # type: ignore[misc]
    """A test's globals. It is a dict, as `exec` wants one.

    The `shared` names are those of the solution, which live in the student's namespace alone. Any
    other is first what the tests have made it, then Python's own, and only then the student's.
    """

    def __init__(
        self, module: str, theirs: MutableMapping[str, Any], importer: Callable[..., ModuleType]
    ) -> None:
        """`module` is the name of the tests' own."""
        self.shared: Collection[str] = ()
        self.imports: dict[str, str] = {}  # statements that give names which no test has bound yet
        self._theirs = theirs
        self._unsent: set[str] = set()
        fallback = _Builtins(__import__=importer, __build_class__=builtins.__build_class__)
        fallback.find = self.__getitem__
        dict.update(self, {"__name__": module, "__builtins__": fallback, _TYPE_OF: _type_of})
        dict.__setitem__(self, "_expect", expect)

    def __getitem__(self, name: str) -> Any:
        if dict.__contains__(self, name):
            return dict.__getitem__(self, name)
        if name in self.imports:
            made: dict[str, Any] = {}
            exec(self.imports[name], {"__builtins__": self["__builtins__"]}, made)
            return dict.setdefault(self, name, made[name])
        if name not in self.shared and hasattr(builtins, name):
            return getattr(builtins, name)
        try:
            return self._theirs[name]
        except KeyError:
            if hasattr(builtins, name):
                return getattr(builtins, name)
            raise KeyError(name) from None

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self.shared:
            self._theirs[name] = value
        else:
            dict.__setitem__(self, name, value)
            self._unsent.add(name)

    def __delitem__(self, name: str) -> None:
        if dict.__contains__(self, name):
            dict.__delitem__(self, name)
        elif name in [*self._theirs]:
            del self._theirs[name]
        else:
            raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        held: Iterator[str] = dict.__iter__(self)
        own = filter(str.isidentifier, held)
        return iter([*dict.fromkeys((*self._theirs, *own))])

    def __contains__(self, name: object) -> bool:
        return dict.__contains__(self, name) or name in [*self._theirs]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def copy(self) -> dict[str, Any]:
        return dict(self.items())

    def hand_over(self, wanted: Collection[str]) -> None:
        """Give later cells what a test has defined. Until it ended, that could be its answer."""
        for name in [name for name in self.shared if dict.__contains__(self, name)]:
            self._theirs[name] = dict.pop(self, name)  # a `global` statement has put it here
        unsent, self._unsent = self._unsent, set()
        for name in sorted(unsent):
            if name in wanted and dict.__contains__(self, name):
                self._theirs[name] = dict.__getitem__(self, name)

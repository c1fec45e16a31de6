"""Whether some code could leave a trace in its process, outside its own namespace.

Code that cannot may share a worker between functions, for speed. Any doubt counts as a trace.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from opcode import opmap
from types import CodeType

# Nothing that these offer changes the process. `random` is seeded again before every case.
_STATELESS_MODULES = frozenset(
    (
        *("__future__", "abc", "bisect", "cmath", "collections", "copy", "dataclasses", "enum"),
        *("fractions", "functools", "heapq", "itertools", "math", "operator", "random", "re"),
        *("string", "typing"),
    )
)
# Names and attributes that lead to the process's state, or that change a module's.
_WAYS_OUT = frozenset(
    (
        *("open", "exec", "eval", "compile", "exit", "quit", "help", "breakpoint", "globals"),
        *("locals", "vars", "getattr", "setattr", "delattr", "attrgetter", "methodcaller"),
        *("register", "total_ordering", "update_wrapper", "sys", "_sys", "os", "_os"),
        *("__import__", "__builtins__", "__globals__", "__self__", "__dict__", "__del__"),
        *("__subclasses__", "__setattr__", "__loader__", "__spec__", "__traceback__"),
    )
)
_SET_AN_ATTRIBUTE = frozenset((opmap["STORE_ATTR"], opmap["DELETE_ATTR"]))
_IMPORT = frozenset((opmap["IMPORT_NAME"],))


def _is_contained(codes: Iterable[CodeType], banned: frozenset[int]) -> bool:
    """Say whether this code, and all inside it, avoids the ways out and the `banned` operations."""
    waiting = list(codes)
    for code in waiting:
        if not _WAYS_OUT.isdisjoint(code.co_names):
            return False
        if banned and not banned.isdisjoint(code.co_code[::2]):
            return False
        waiting += [inner for inner in code.co_consts if type(inner) is CodeType]
    return True


def files_leave_none(codes: Iterable[CodeType], modules: Collection[str]) -> bool:
    """Say whether a submission leaves no trace. `modules` are the libraries that it imports."""
    if not _STATELESS_MODULES.issuperset(modules):
        return False
    # Built-in types cannot be patched, but a module and its classes can.
    return _is_contained(codes, _SET_AN_ATTRIBUTE if modules else frozenset())


def case_leaves_none(code: CodeType) -> bool:
    """Say whether some source in a case leaves no trace."""
    return _is_contained([code], _IMPORT)

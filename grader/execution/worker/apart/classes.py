"""Describing a class to the other side, and making the class that mirrors it there."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from grader.execution.worker.apart import handles, plain
from grader.execution.worker.apart.handles import SPECIALS, Far, Handle, Member, Mirror
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_ABSTRACT = ("abc", "enum", "collections", "collections.abc", "typing", "numbers")
_NOT_MEMBERS = frozenset(("_far", "mro"))
_SPECIAL_MEMBERS = frozenset(("__init__", "__post_init__"))
# The types of functions, generators and the like, which no module has under their own names.
_UNNAMED = {
    kind.__name__: kind for kind in vars(sys.modules["types"]).values() if type(kind) is type
}


class Description(NamedTuple):
    """All that the other side needs to know of a class."""

    number: int
    module: str
    name: str  # qualified
    is_named: bool  # a library or the course has it under that name
    bases: list[int]
    members: list[str]  # its own
    specials: list[str]  # that its objects have, besides those of the built-in type of their data
    lacks: list[str]  # specials that are set to None, as `__hash__` often is
    class_specials: list[str]


def find(module: str, name: str) -> type | None:
    """Find a class of a module that is loaded already."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = None if handles.far_of(found) else getattr(found, "__dict__", {}).get(part)
    if found is None and module == "builtins":
        found = _UNNAMED.get(name)
    return found if isinstance(found, type) and not handles.far_of(found) else None


def describe(kind: type, number: int, bases: list[int], *, is_named: bool) -> Description:
    found: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if base is not object and not (type(base) is type and base in plain.BASES):
            found |= {name: item for name, item in vars(base).items() if name in SPECIALS}
    of_class = {name for base in type(kind).__mro__[:-2] for name in vars(base)}
    return Description(
        number,
        str(kind.__module__),
        kind.__qualname__,
        is_named,
        bases,
        [name for name in vars(kind) if type(name) is str],
        [name for name, item in found.items() if item is not None],
        [name for name, item in found.items() if item is None],
        sorted(of_class & {*handles.CLASS_SPECIALS, "__instancecheck__"}),
    )


def data_base(mirror: type) -> type | None:
    """Give the built-in type of data that a mirrored class is derived from, if there is one."""
    return next((base for base in mirror.__mro__ if base in plain.BASES), None)


def _is_member(name: str) -> bool:
    return name in _SPECIAL_MEMBERS or not (name.startswith("__") or name in _NOT_MEMBERS)


def _names(described: Description, data: type | None, is_exception: bool) -> dict[str, Any]:
    names: dict[str, Any] = {name: Member() for name in described.members if _is_member(name)}
    specials = SPECIALS.intersection(described.specials) | {"__dir__"}
    if data is None:
        specials |= {*handles.ALWAYS}
    names |= {name: handles.forwarder(name, data) for name in specials}
    names |= dict.fromkeys(SPECIALS.intersection(described.lacks))
    if "__eq__" in specials and "__hash__" not in names:
        names["__hash__"] = (data or object).__hash__
    if is_exception:  # pytest hashes and tests these at any time, and `args` is the exception's own
        for name in ("args", "__eq__", "__ne__", "__hash__", "__bool__", "__len__"):
            names.pop(name, None)
    return names | {"__module__": described.module, "__qualname__": described.name}


def mirror(
    described: Description,
    far: Far,
    bases: list[type],
    is_shared: Callable[[type], bool],
) -> type:
    """Make a class's mirror. `bases` has this side's own class for each base that it has too."""
    mirrors: list[type] = [base for base in bases if type(base) is Mirror]
    real = [base for base in bases if type(base) is not Mirror]
    inherited = [base for kind in real for base in kind.__mro__[:-1]]
    solid = [base for base in real if issubclass(base, BaseException)]
    solid = solid or [base for base in inherited if base in plain.BASES][:1]
    solid = [base if type(base) is type else Exception for base in solid]
    far.specials = frozenset(described.class_specials)
    far.library_bases = [
        *(base for kind in mirrors for base in handles.vars_of(kind)["_far"].library_bases),
        *(base for base in inherited if base.__module__ in _ABSTRACT or is_shared(base)),
    ]
    far.library_bases = [base for base in far.library_bases if base not in plain.BASES]
    chosen: tuple[type, ...] = (*(mirrors or [Handle]), *solid)
    data = next(filter(None, map(data_base, chosen)), None)
    is_exception = any(issubclass(base, BaseException) for base in chosen)
    names = _names(described, data, is_exception) | {"_far": far}
    for base in inherited:  # for `super().__init__(...)` in a subclass that the tests write
        if not mirrors and "__init__" in vars(base):
            names.setdefault("__init__", Member())
    if far.library_class is FunctionType:
        names["__get__"] = handles.bind
    name = described.name.rpartition(".")[2]
    try:
        return Mirror(name, chosen, names)
    except TypeError:  # a library's base keeps its fields in a way that the mirror does not
        far.library_bases = []
        return Mirror(name, chosen, names)

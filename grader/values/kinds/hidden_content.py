"""Whether an object's public attributes hold its content, and if not, how a case can see it.

This runs in a worker. Only the reference's answers are held to it: they decide whether a bank is
refused, and never what a student earns.
"""

from __future__ import annotations

import re
import types
from collections.abc import Container, Iterator, Mapping, Sized
from functools import cached_property, lru_cache
from typing import Any

from grader.values.kinds import private_uses

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8  # in `type.__flags__`
_SCALARS = (bool, int, float, complex, str, bytes)
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")

# Libraries and classes whose objects are known to show all their content in public attributes.
_OPEN_LIBRARIES = ("pathlib", "ipaddress", "uuid")
_OPEN_CLASSES = (types.SimpleNamespace, slice, re.Pattern, type(Ellipsis), type(NotImplemented))
# Libraries of things that an object may work with, and that are no part of its content.
_TOOLS = ("_thread", "threading", "logging", "random", "weakref")
_BOOKKEEPING = re.compile(r"(?:^|_)(?:cached?|memo|hash|lock|logger|rng)(?:_|$)")
_SIZE = re.compile(r"_(?:n|size|len|length|count)$")
_MAX_LINKS = 5000  # that are followed, in search of one object


def needs_no_search(cls: type, *, is_attribute: bool) -> bool:
    """Whether objects of this class, with all that they hold, can be taken as they appear."""
    library = str(getattr(cls, "__module__", "")).partition(".")[0]
    return cls in _OPEN_CLASSES[1:] or library in _OPEN_LIBRARIES + (_TOOLS if is_attribute else ())


def _is_written_in_c(cls: type) -> bool:
    """Whether its objects have storage that is neither a `__dict__` nor slots."""
    for base in cls.__mro__:
        is_native = not base.__flags__ & _HEAP_TYPE or base.__flags__ & _IMMUTABLE_TYPE
        is_native = is_native or isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        if is_native and base not in _OPEN_CLASSES and base.__basicsize__ > object.__basicsize__:
            return True
    return False


@lru_cache(maxsize=256)
def _code_of(cls: type) -> dict[str, types.CodeType]:
    """Find the code of each of a class's methods and properties."""
    found = {}
    for base in reversed(cls.__mro__):
        for name, member in vars(base).items():
            if isinstance(member, property):
                member = member.fget
            elif isinstance(member, cached_property):
                member = member.func
            if isinstance(member, types.FunctionType):
                found[name] = member.__code__
    return found


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


@lru_cache(maxsize=4096)
def _names_used(cls: type, member: str) -> frozenset[str]:
    """Find the names that a method or property uses, itself or through the class's others."""
    code, waiting = _code_of(cls), [member]
    found: set[str] = set()
    while waiting:
        name = waiting.pop()
        if name in code:
            new = set(_names_in(code[name])) - found
            found |= new
            waiting += new
    return frozenset(found)


def _could_show(shown: Any, private: Any) -> bool:
    """Whether a property's value has room for a private one: `is_empty` cannot show a list."""
    if isinstance(private, _SCALARS):
        return not isinstance(shown, bool) or isinstance(private, bool)
    if type(private) in (list, tuple, dict, set, frozenset) or isinstance(private, Mapping):
        return isinstance(shown, Sized) and len(shown) >= len(private)
    return not isinstance(shown, (*_SCALARS, Iterator)) and shown is not None


@lru_cache(maxsize=4096)
def _is_set_once(cls: type, name: str) -> bool:
    """Whether none of the class's methods but its constructor assigns to an attribute."""
    import dis

    for method, code in _code_of(cls).items():
        if method not in _CONSTRUCTORS and name in code.co_names:
            steps = dis.get_instructions(code)
            if any(step.opname == "STORE_ATTR" and step.argval == name for step in steps):
                return False
    return True


def _follows_from_public(cls: type, name: str, public: dict[str, Any]) -> bool:
    """Whether the constructor alone sets an attribute, from arguments that are all public."""
    code = _code_of(cls).get("__init__")
    if code is None or name not in _names_used(cls, "__init__"):
        return False
    parameters = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    return bool(parameters) and set(parameters) <= set(public) and _is_set_once(cls, name)


@lru_cache(maxsize=4096)
def _is_bookkeeping(cls: type, name: str) -> bool:
    methods = [code for code in _code_of(cls).values() if name in _names_in(code)]
    return private_uses.is_bookkeeping(name, methods)


def _is_reached(private: Any, public: dict[str, Any]) -> bool:
    """Whether public attributes lead to this very object, as a list's head leads to its tail."""
    waiting = list(public.values())
    seen: set[int] = set()
    while waiting and len(seen) < _MAX_LINKS:
        value = waiting.pop()
        if value is private:
            return True
        if id(value) in seen or isinstance(value, _SCALARS):
            continue
        seen.add(id(value))
        if type(value) in (list, tuple, dict):
            waiting += value.values() if type(value) is dict else value
            continue
        for name in (*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())):
            if not str(name).startswith("_"):
                waiting.append(getattr(value, str(name), None))
    return False


def _is_accounted_for(cls: type, name: str, private: Any, public: dict[str, Any]) -> bool:
    """Whether a private attribute is shown in public, or is no part of the object's content."""
    if not public:
        return False
    is_empty = private is None or (type(private) in (list, dict, set) and not private)
    is_scalar = isinstance(private, _SCALARS)
    if is_empty or _BOOKKEEPING.search(name):
        return True
    for shown_name, shown in public.items():
        if shown is private and (not is_scalar or name.endswith(f"_{shown_name}")):
            return True
        if name in _names_used(cls, shown_name) and _could_show(shown, private):
            return True
    if not is_scalar:
        return _is_reached(private, public) or _is_bookkeeping(cls, name)
    if _SIZE.search(name) and not all(isinstance(shown, _SCALARS) for shown in public.values()):
        return True  # the size of a structure that is itself public
    if name.endswith(("_height", "_depth")) and {"left", "children"} & public.keys():
        return True  # that of a tree whose shape is public
    if hasattr(cls, "get_params"):
        return True  # scikit-learn keeps what a model has learnt in arrays, and settings here
    return _follows_from_public(cls, name, public) or _is_bookkeeping(cls, name)


def _look(cls: type, hidden: list[str]) -> str:
    """Write an expression that shows the hidden content, with `{}` for the object."""
    code = _code_of(cls)
    if hasattr(cls, "keys") and hasattr(cls, "__getitem__"):
        return "dict({})"
    if hasattr(cls, "__iter__"):
        return "list({})"
    readers = [
        f"{{}}.{name}()"
        for name, method in code.items()
        if not name.startswith("_")
        and isinstance(getattr(cls, name, None), types.FunctionType)
        and method.co_argcount == 1
        and _names_used(cls, name).intersection(hidden)
    ]
    if 0 < len(readers) <= 4:
        return readers[0] if len(readers) == 1 else f"({', '.join(readers)})"
    for name in ("tolist", "tobytes", "hexdigest"):
        if hasattr(cls, name):
            return f"{{}}.{name}()"
    has_text = any({"__str__", "__repr__"} & vars(base).keys() for base in cls.__mro__[:-1])
    return "str({})" if has_text and not hasattr(cls, "get_params") else ""


def find(
    value: Any, stored: dict[str, Any], public: dict[str, Any], around: Container[int]
) -> tuple[str, str]:
    """Say why `public` is not the object's content, and how to see that. Both are "" if it is.

    `around` has the ids of the values that hold this one, such as a node's parent.
    """
    cls = type(value)
    if _is_written_in_c(cls):
        return "keeps its content where no attribute shows it", _look(cls, [])
    hidden = [
        name
        for name, private in stored.items()
        if name.startswith("_")
        and not name.endswith("__")
        and not (public and id(private) in around)
        and not _is_accounted_for(cls, name, private, public)
    ]
    if not hidden:
        return "", ""
    return f"keeps content in the private attribute {hidden[0][:100]}", _look(cls, hidden)

"""Whether an object's public attributes hold its content, and if not, how a case can see it.

This runs in a worker. Only the reference's answers are held to it: they decide whether a bank is
refused, and never what a student earns.
"""

from __future__ import annotations

import re
import types
from collections import deque
from collections.abc import Container
from functools import cached_property
from typing import Any

from grader.values.kinds.base import is_a

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8  # in `type.__flags__`
_SCALARS = (bool, int, float, complex, str, bytes)
_COLLECTIONS = (list, tuple, dict, set, frozenset, deque)

# Libraries and classes whose objects are known to show all their content in public attributes.
_OPEN_LIBRARIES = ("pathlib", "ipaddress", "uuid")
_OPEN_CLASSES = (types.SimpleNamespace, slice, re.Pattern, type(Ellipsis), type(NotImplemented))
# Locks, loggers and random generators: an object works with them, and they are not its content.
_TOOLS = (
    ("_thread", "LockType", "RLock"),
    ("threading", "Condition", "Semaphore", "Event"),
    ("logging", "Logger", "LoggerAdapter"),
    ("random", "Random"),
    ("numpy.random", "Generator", "RandomState"),
)
_MAX_LINKS = 20_000  # that are followed, in search of one object


def _is_tool(cls: type) -> bool:
    return any(is_a(cls, *names) for names in _TOOLS)


def needs_no_search(cls: type, *, is_attribute: bool) -> bool:
    """Whether objects of this class, with all that they hold, can be taken as they appear."""
    library = str(getattr(cls, "__module__", "")).partition(".")[0]
    is_open = cls in _OPEN_CLASSES[1:] or library in _OPEN_LIBRARIES
    return is_open or (is_attribute and _is_tool(cls))


def _is_written_in_c(cls: type) -> bool:
    """Whether its objects have storage that is neither a `__dict__` nor slots."""
    for base in cls.__mro__:
        is_native = not base.__flags__ & _HEAP_TYPE or base.__flags__ & _IMMUTABLE_TYPE
        is_native = is_native or isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        if is_native and base not in _OPEN_CLASSES and base.__basicsize__ > object.__basicsize__:
            return True
    return False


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


def _is_shown_by(shown: Any, private: Any) -> bool:
    """Whether a property gives a private value, or a copy of a private collection."""
    if not (isinstance(private, _COLLECTIONS) and isinstance(shown, _COLLECTIONS)):
        return shown is private
    if isinstance(private, dict):
        return isinstance(shown, dict) and _is_shown_by([*shown.items()], [*private.items()])
    return len(shown) == len(private) and all(map(_is_shown_by, shown, private))


def _is_accounted_for(cls: type, private: Any, public: dict[str, Any]) -> bool:
    """Whether a private attribute is empty, is a tool, or can be reached from a public one."""
    if not public:
        return False
    is_empty = private is None or (isinstance(private, (*_COLLECTIONS, str)) and not private)
    if is_empty or _is_tool(type(private)):
        return True
    for name, shown in public.items():
        is_property = isinstance(getattr(cls, name, None), property | cached_property)
        if is_property and _is_shown_by(shown, private):
            return True
    # Python shares equal numbers and texts, so meeting one elsewhere shows nothing.
    return not isinstance(private, _SCALARS) and _is_reached(private, public)


def _look(cls: type, hidden: list[str]) -> str:
    """Write an expression that shows the hidden content, with `{}` for the object."""
    if hasattr(cls, "keys") and hasattr(cls, "__getitem__"):
        return "dict({})"
    if hasattr(cls, "__iter__"):
        return "list({})"
    readers = [
        f"{{}}.{name}()"
        for name in dir(cls)
        if not name.startswith("_")
        and isinstance(method := getattr(cls, name, None), types.FunctionType)
        and method.__code__.co_argcount == 1
        and not set(hidden).isdisjoint(method.__code__.co_names)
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
        and not _is_accounted_for(cls, private, public)
    ]
    if not hidden:
        return "", ""
    return f"keeps content in the private attribute {hidden[0][:100]}", _look(cls, hidden)

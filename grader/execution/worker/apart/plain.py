"""The kinds of data that cross as copies.

A value is taken apart into simpler values, from which the other side makes its own. Only this
table decides what is made, so the sender can have no code run.
"""

from __future__ import annotations

import dataclasses
import re
from array import array
from binascii import a2b_base64, b2a_base64
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from operator import is_
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

Parts = list[Any]


class Fixed(NamedTuple):
    """A kind of value that cannot change."""

    type: type
    parts: Callable[[Any], Iterable[Any]]
    make: Callable[..., Any]


class Changing(NamedTuple):
    """A kind of container. The two sides each have one, and keep their contents alike."""

    type: type
    contents: Callable[[Any], Parts]
    fill: Callable[[Any, Parts], object]
    is_hashed: bool = False  # so it is filled last, when its keys are whole


def _text_of(data: Any) -> Parts:
    return [b2a_base64(data, newline=False).decode()]


def _fields(*names: str) -> Callable[[Any], Parts]:
    return lambda value: [getattr(value, name) for name in names]


def _with_fold(kind: Callable[..., Any]) -> Callable[..., Any]:
    return lambda fold, *fields: kind(*fields, fold=fold)


def _as_text(kind: type) -> Fixed:
    return Fixed(kind, lambda value: [kind.__str__(value)], kind)  # type: ignore[call-arg]


_DAY, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second", "microsecond", "tzinfo")
# `dataclasses` tells a class's fields by the identity of these.
_FIELD_KINDS = {n: vars(dataclasses)[n] for n in ("_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")}
_BOUNDS = _fields("start", "stop", "step")

FIXED = {
    "int": Fixed(int, lambda value: [hex(int.__int__(value))], lambda text: int(text, 16)),
    "float": Fixed(float, lambda value: [float.__float__(value)], float),
    "str": Fixed(str, lambda value: [str.__str__(value)], str),
    "bytes": Fixed(bytes, _text_of, a2b_base64),
    "complex": Fixed(complex, _fields("real", "imag"), complex),
    "tuple": Fixed(tuple, tuple.__iter__, lambda *items: items),
    "frozenset": Fixed(frozenset, frozenset.__iter__, lambda *items: frozenset(items)),
    "range": Fixed(range, _BOUNDS, range),
    "slice": Fixed(slice, _BOUNDS, slice),
    "ellipsis": Fixed(type(...), lambda _: (), lambda: ...),
    "unimplemented": Fixed(type(NotImplemented), lambda _: (), lambda: NotImplemented),
    "keys": Fixed(type({}.keys()), iter, lambda *keys: dict.fromkeys(keys).keys()),
    "values": Fixed(type({}.values()), iter, lambda *items: dict(enumerate(items)).values()),
    "items": Fixed(type({}.items()), iter, lambda *pairs: dict(pairs).items()),
    "fraction": Fixed(Fraction, _fields("numerator", "denominator"), Fraction),
    "date": Fixed(date, _fields(*_DAY), date),
    "time": Fixed(time, _fields("fold", *_CLOCK), _with_fold(time)),
    "datetime": Fixed(datetime, _fields("fold", *_DAY, *_CLOCK), _with_fold(datetime)),
    "timedelta": Fixed(timedelta, _fields("days", "seconds", "microseconds"), timedelta),
    "timezone": Fixed(timezone, lambda zone: zone.__getinitargs__(), timezone),
    "zone": Fixed(ZoneInfo, _fields("key"), ZoneInfo),
    "pattern": Fixed(re.Pattern, _fields("pattern", "flags"), re.compile),
    "no default": Fixed(type(dataclasses.MISSING), lambda _: (), lambda: dataclasses.MISSING),
    "kind of field": Fixed(type(_FIELD_KINDS["_FIELD"]), _fields("name"), _FIELD_KINDS.__getitem__),
    "decimal": _as_text(Decimal),
    "uuid": _as_text(UUID),
    "path": _as_text(type(Path())),
    "posix path": _as_text(PurePosixPath),
    "windows path": _as_text(PureWindowsPath),
}


def _pairs(contents: Parts) -> Iterable[tuple[Any, Any]]:
    return zip(contents[::2], contents[1::2], strict=True)


def _dict_contents(kind: Any) -> Callable[[Any], Parts]:
    return lambda value: [*chain.from_iterable(kind.items(value))]


def _fill_dict(value: Any, contents: Parts) -> None:
    kind: Any = OrderedDict if isinstance(value, OrderedDict) else dict
    kind.clear(value)
    for key, item in _pairs(contents):
        kind.__setitem__(value, key, item)


def _fill_defaultdict(value: Any, contents: Parts) -> None:
    defaultdict.__init__(value, contents[0])
    _fill_dict(value, contents[1:])


def _fill_array(value: Any, contents: Parts) -> None:
    del value[:]
    value.frombytes(contents[0])


def _fill_object(value: Any, contents: Parts) -> None:
    fields, kind = dict(_pairs(contents)), type(value)
    for name in {*_object_contents(value)[::2]} - fields.keys():
        object.__delattr__(value, name)
    for name, item in fields.items():
        if not callable(getattr(kind, name, None)):  # or it would hide a method
            object.__setattr__(value, name, item)


def _object_contents(value: Any) -> Parts:
    contents = [*chain.from_iterable(getattr(value, "__dict__", {}).items())]
    for kind in type(value).__mro__:
        for name in vars(kind).get("__slots__", ()):
            if not name.startswith("__") and hasattr(value, name):
                contents += name, getattr(value, name)
    return contents


CHANGING = {
    "list": Changing(list, list.copy, list.__init__),
    "set": Changing(set, lambda value: [*set.__iter__(value)], set.__init__, True),
    "dict": Changing(dict, _dict_contents(dict), _fill_dict, True),
    "counter": Changing(Counter, _dict_contents(dict), _fill_dict, True),
    "ordered": Changing(OrderedDict, _dict_contents(OrderedDict), _fill_dict, True),
    "defaultdict": Changing(
        defaultdict,
        lambda value: [
            defaultdict.default_factory.__get__(value),  # type: ignore[misc,union-attr]
            *chain.from_iterable(dict.items(value)),
        ],
        _fill_defaultdict,
        True,
    ),
    "deque": Changing(
        deque,
        lambda value: [deque.maxlen.__get__(value), *deque.__iter__(value)],
        lambda value, contents: deque.__init__(value, contents[1:], contents[0]),
    ),
    "bytearray": Changing(
        bytearray,
        lambda value: [bytes(memoryview(value))],
        lambda value, contents: bytearray.__init__(value, contents[0]),
    ),
    "array": Changing(array, lambda value: [value.tobytes()], _fill_array),
    "object": Changing(object, _object_contents, _fill_object),  # of a class that both sides have
}

NAMES = {kind.type: name for name, kind in FIXED.items()}
NAMES |= {kind.type: name for name, kind in CHANGING.items() if name != "object"}
# A subclass of one of these keeps its own methods. One of any other kind crosses as that kind.
BASES = frozenset(
    (int, float, str, bytes, complex, tuple, frozenset, list, set, dict, deque, bytearray)
) | {Counter, OrderedDict, defaultdict}


def name_of(kind: type) -> str | None:
    """Name the kind of data that a class is, or is derived from."""
    return next((NAMES[base] for base in kind.__mro__ if base in NAMES), None)


def are_same(old: Parts, new: Parts) -> bool:
    """Say whether contents are unchanged, without asking any object what it equals."""
    if len(old) != len(new):
        return False
    if all(map(is_, old, new)):
        return True
    return all(
        one is other or (type(one) is type(other) is bytes and one == other)
        for one, other in zip(old, new, strict=True)
    )

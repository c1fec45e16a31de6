"""Values as tagged JSON text, bounded in size and depth.

Lists, strings, small integers, finite floats, booleans and None are themselves, so that the common
case runs in C. Everything else is `{"tag": content}`. Equal text means equal values of equal types.
`decode` accepts text from a worker, so it must survive any input.
"""

from __future__ import annotations

import json
import math
import sys
import types
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Any

from grader.values.standins import Array, Code, Instance, Items, StandIn

MAX_TEXT = 2_000_000
MAX_DEPTH = 60
TAKE = 1000

_MAX_INT_BITS = 1_000_000
_MAX_FRACTION_BITS = 20_000  # reducing a fraction takes quadratic time
_MAX_COLLISIONS = 32  # keys of one hash, which make a set quadratic to build
_MAX_MADE = 2  # objects in a row that properties make anew, which could go on without end
_SMALL = 2**63
_CONTAINER = 16  # what a container counts as, in characters: it is slow to walk
_CONSTANTS = {bool, type(None)}
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_OPAQUE: tuple[type, ...] = (
    type,
    types.ModuleType,
    types.BuiltinFunctionType,
    types.FunctionType,
    types.MethodType,
    types.CoroutineType,
    types.AsyncGeneratorType,
)
_SLOT = types.MemberDescriptorType
_COMPUTED = (property, cached_property)
_TOO_LARGE = "is too large to check"
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"

dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode


class Unusable(Exception):
    """The value cannot cross. The message completes "a value that ..."."""


def _read_all(value: Any, names: Iterable[Any]) -> dict[str, Any]:
    found = {}
    for name in sorted(n for n in names if isinstance(n, str)):
        try:
            found[name] = getattr(value, name)
        except Exception:
            continue
    return found


class _Encoder:
    def __init__(self, take: int, loose: bool) -> None:
        self.take = take
        self.loose = loose
        self.room = MAX_TEXT
        self.path: list[int] = []
        self.instances = 0
        self.stored: dict[int, Any] = {}  # by id: what the objects met so far keep
        self.made = 0

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise Unusable(_TOO_LARGE)

    def each(self, items: Iterable[Any]) -> list[Any]:
        # Refusing must be quick, or a value that is too large would look like a time-out.
        flat = list(islice(items, self.room // 2 + 1))
        self.spend(2 * len(flat) + _CONTAINER)
        kinds = set(map(type, flat))
        if kinds == {int} and min(flat) > -_SMALL and max(flat) < _SMALL:
            return flat
        if kinds <= _CONSTANTS or (kinds == {float} and math.isfinite(sum(flat))):
            self.spend(2 * len(flat))
            return flat
        if kinds == {str}:
            self.spend(len(flat) + sum(map(len, flat)))
            return flat
        if kinds == {list} and len(self.path) < MAX_DEPTH and type(next(iter(flat[0]), 0)) is int:
            cells = list(islice(chain.from_iterable(flat), self.room // 2 + 1))
            if set(map(type, cells)) == {int} and min(cells) > -_SMALL and max(cells) < _SMALL:
                self.spend(2 * len(cells) + _CONTAINER * len(flat))  # a grid, in one sweep
                return flat
        return [self.tree(item) for item in flat]

    def tree(self, value: Any) -> Any:
        # A subclass counts as the built-in value that it holds, whatever its methods claim.
        kind = type(value)
        if value is None or kind is bool:
            return value
        if issubclass(kind, int):
            number = int.__int__(value)
            if -_SMALL < number < _SMALL:
                return number
            if number.bit_length() > _MAX_INT_BITS:
                raise Unusable(_TOO_LARGE)
            self.spend(number.bit_length() // 4)
            return {"int": hex(number)}
        if issubclass(kind, str):
            self.spend(str.__len__(value))
            return str.__str__(value)
        if issubclass(kind, float):
            real = float.__float__(value)
            return real if math.isfinite(real) else {"float": repr(real)}
        if issubclass(kind, complex):
            return {"complex": self.each((value.real, value.imag))}
        if issubclass(kind, bytes | bytearray):
            self.spend(2 * len(value))
            return {"bytes" if issubclass(kind, bytes) else "bytearray": memoryview(value).hex()}
        if id(value) in self.path or len(self.path) >= MAX_DEPTH:
            if self.instances:  # linked objects are ordinary, and are cut short instead
                return {"instance": [kind.__name__, []]}
            raise Unusable("contains itself" if id(value) in self.path else _TOO_DEEP)
        self.path.append(id(value))
        try:
            return self.container(value, kind)
        finally:
            self.path.pop()

    def container(self, value: Any, kind: type) -> Any:
        if issubclass(kind, list):
            return self.each(list.__iter__(value))
        if issubclass(kind, tuple):
            items = self.each(tuple.__iter__(value))
            return items if self.loose else {"tuple": items}
        if issubclass(kind, dict):
            return {"dict": self.each(part for pair in dict.items(value) for part in pair)}
        for base in (set, frozenset):
            if issubclass(kind, base):
                return {base.__name__: sorted(self.each(base.__iter__(value)), key=dumps)}
        if kind is Code:
            return {"code": value.source}
        if kind is Items:
            return {"items": [value.kind, self.each(value.items), value.more]}
        if kind is Array:
            return {"array": [value.dtype, value.shape, self.tree(value.items)]}
        if kind is Instance:
            return self.instance(value.kind, value.attributes)
        if kind in (range, deque, *_VIEWS):
            items = self.each(value)
            return items if self.loose else {"items": [kind.__name__, items, False]}
        return self.library(value, kind)

    def library(self, value: Any, kind: type) -> Any:
        # A module that nobody has imported has no instances, so none is imported here.
        if (module := sys.modules.get("fractions")) and issubclass(kind, module.Fraction):
            return {"fraction": self.each((value.numerator, value.denominator))}
        if (module := sys.modules.get("decimal")) and issubclass(kind, module.Decimal):
            return {"decimal": self.tree(module.Decimal.__str__(value))}
        if module := sys.modules.get("numpy"):
            if issubclass(kind, module.generic):
                return self.tree(float(value) if kind is module.longdouble else value.item())
            if issubclass(kind, module.ndarray):
                if math.prod(max(1, n) for n in value.shape) > self.room // 2:
                    raise Unusable(_TOO_LARGE)
                items = self.tree(value.tolist())
                if self.loose or not value.shape:
                    return items
                return {"array": [str(value.dtype), list(value.shape), items]}
        if issubclass(kind, Iterator):
            drawn = self.each(islice(value, self.take + 1)) if self.take else [None]
            return {"items": ["iterator", drawn[: self.take], len(drawn) > self.take]}
        if issubclass(kind, _OPAQUE):
            return self.instance("class" if issubclass(kind, type) else kind.__name__, {})
        is_made = self.instances > 0 and id(value) not in self.stored
        self.made += is_made
        try:
            return self.instance(kind.__name__, self.attributes(value, kind))
        finally:
            self.made -= is_made

    def note_stored(self, values: Iterable[Any]) -> None:
        for value in values:
            self.stored[id(value)] = value
            if type(value) in (list, tuple, set, deque, dict):
                items = value.values() if type(value) is dict else value
                self.stored.update((id(item), item) for item in islice(items, TAKE))

    def attributes(self, value: Any, kind: type) -> dict[str, Any]:
        if kind.__module__ == "datetime":
            return {"value": str(value)}
        members = [pair for base in kind.__mro__ for pair in vars(base).items()]
        names = {*getattr(value, "__dict__", ()), *(n for n, m in members if type(m) is _SLOT)}
        computed = {name for name, member in members if isinstance(member, _COMPUTED)}
        self.note_stored(_read_all(value, names).values())
        if self.made < _MAX_MADE:
            names |= computed
        if hasattr(kind, "__members__"):  # an enum
            names = {"name"}
        return _read_all(value, (n for n in names if isinstance(n, str) and n[:1] != "_"))

    def instance(self, name: str, attributes: dict[str, Any]) -> Any:
        take, self.take = self.take, 0  # looking at an object must not use up its iterators
        self.instances += 1
        try:
            flat = self.each(part for pair in attributes.items() for part in pair)
            return {"instance": [name[:100], flat]}
        finally:
            self.take = take
            self.instances -= 1


def encode(value: Any, take: int = TAKE, *, loose: bool = False) -> str:
    """Draws up to `take` items from each iterator. `loose` writes every sequence as a list."""
    if value is True:
        return "true"
    if value is False:
        return "false"
    text = dumps(_Encoder(take, loose).tree(value))
    if len(text) > MAX_TEXT:
        raise Unusable(_TOO_LARGE)
    return text


def _typed(content: Any, *kinds: type) -> list[Any]:
    if type(content) is not list or tuple(map(type, content)) != kinds:
        raise ValueError("malformed")
    return content


def _keys(keys: list[Any]) -> list[Any]:
    if len(keys) > _MAX_COLLISIONS and max(Counter(map(hash, keys)).values()) > _MAX_COLLISIONS:
        raise Unusable("has too many keys that look alike")
    return keys


def _dict(flat: list[Any]) -> dict[Any, Any]:
    return dict(zip(_keys(flat[::2]), flat[1::2], strict=True))


def _int(text: str) -> int:
    if len(text) > _MAX_INT_BITS // 4 + 4:
        raise Unusable(_TOO_LARGE)
    return int(text, 16)


def _fraction(content: list[Any]) -> Any:
    from fractions import Fraction

    parts = _typed(content, int, int)
    if max(part.bit_length() for part in parts) > _MAX_FRACTION_BITS:
        raise Unusable(_TOO_LARGE)
    return Fraction(*parts)


def _decimal(text: str) -> Any:
    from decimal import Decimal

    number = Decimal(text)
    if len(text) > _MAX_FRACTION_BITS or abs(number.adjusted()) > _MAX_FRACTION_BITS:
        raise Unusable(_TOO_LARGE)
    return Decimal("NaN") if number.is_nan() else number


def _instance(content: list[Any]) -> Instance:
    kind, flat = _typed(content, str, list)
    if set(map(type, flat[::2])) - {str}:
        raise ValueError("malformed")
    return Instance(kind[:100], _dict(flat))


def _array(content: list[Any]) -> Array:
    dtype, shape, items = _typed(content, str, list, list)
    if not shape or any(type(size) is not int or not 0 <= size <= MAX_TEXT for size in shape):
        raise ValueError("malformed")
    return Array(dtype[:100], shape, items)


_Tags = dict[str, tuple[type, Callable[[Any], Any]]]
_TAGS: _Tags = {
    "tuple": (list, tuple),
    "dict": (list, _dict),
    "set": (list, lambda items: set(_keys(items))),
    "frozenset": (list, lambda items: frozenset(_keys(items))),
    "int": (str, _int),
    "float": (str, float),
    "complex": (list, lambda parts: complex(*_typed(parts, float, float))),
    "bytes": (str, bytes.fromhex),
    "bytearray": (str, bytearray.fromhex),
    "fraction": (list, _fraction),
    "decimal": (str, _decimal),
    "code": (str, Code),
    "items": (list, lambda content: Items(*_typed(content, str, list, bool))),
    "array": (list, _array),
    "instance": (list, _instance),
}


def _live_items(content: list[Any]) -> Any:
    kind, items, more = content
    if more:
        raise Unusable("is an unfinished iterator")
    if kind == "range":
        step = items[1] - items[0] if len(items) > 1 else 1
        return range(items[0], items[-1] + step, step) if items else range(0)
    return deque(items) if kind == "deque" else iter(items) if kind == "iterator" else items


def _live_array(content: list[Any]) -> Any:
    import numpy

    dtype, shape, items = content
    return numpy.array(items, dtype=dtype).reshape(shape)


def _live_instance(content: list[Any]) -> Any:
    raise Unusable(f"is a {content[0]} object, not plain data")


def _reader(tags: _Tags) -> json.JSONDecoder:
    def untag(tagged: dict[str, Any]) -> Any:
        ((tag, content),) = tagged.items()
        kind, build = tags[tag]
        if type(content) is not kind:
            raise ValueError("malformed")
        return build(content)

    return json.JSONDecoder(object_hook=untag)


_decoder = _reader(_TAGS)
_revive = _reader(
    _TAGS
    | {"items": (list, _live_items), "array": (list, _live_array)}
    | {"instance": (list, _live_instance)}
).raw_decode


def revive(text: str) -> Any:
    """Trusted text to real objects, for passing to the code under test."""
    return _revive(text)[0]


def stand_ins_in(text: str) -> list[StandIn]:
    """Every stand-in that a trusted, encoded value holds, at any depth."""
    found = []

    def collect(tagged: dict[str, Any]) -> Any:
        value = _decoder.object_hook(tagged)
        if isinstance(value, StandIn):
            found.append(value)
        return value

    json.loads(text, object_hook=collect)
    return found


def can_revive(text: str) -> bool:
    """Whether a worker can build this encoded value again."""
    for part in stand_ins_in(text):
        if type(part) is Instance or (type(part) is Items and part.more):
            return False
    return True


def children(value: Any) -> Iterable[Any]:
    """What a decoded value directly holds."""
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return value  # type: ignore[no-any-return]
    if kind is dict:
        return (*value, *value.values())
    if kind is Instance:
        return (*value.attributes, *value.attributes.values())
    if kind is Array:
        return (*value.shape, *value.items)
    return value.items if kind is Items else ()


def decode(text: str) -> Any:
    """Untrusted text to plain data and stand-ins. Raises only `Unusable`."""
    if len(text) > MAX_TEXT:
        raise Unusable(_TOO_LARGE)
    try:
        value = _decoder.decode(text)
    except RecursionError:
        raise Unusable(_TOO_DEEP) from None
    except (ValueError, TypeError, KeyError, ArithmeticError):
        raise Unusable("could not be read") from None
    if text.count("[") > MAX_DEPTH:
        level = [value]
        for _ in range(MAX_DEPTH + 2):
            level = [child for item in level if type(item) is not int for child in children(item)]
        if level:
            raise Unusable(_TOO_DEEP)
    return value

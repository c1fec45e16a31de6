"""Values as tagged JSON text, bounded in size and depth.

Lists, strings, small integers, finite floats, booleans and None are themselves, so that the common
case runs in C. Everything else is `{"tag": content}`. Equal text means equal values of equal types.
`decode` accepts text from a worker, so it must survive any input.
"""

from __future__ import annotations

import json
import math
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from typing import Any

from grader.values.kinds.far_links import far_attributes
from grader.values.kinds.objects import encode_instance
from grader.values.kinds.table import KINDS, kind_for
from grader.values.limits import (
    MAX_DEPTH,
    MAX_PACKED,
    MAX_TEXT,
    TAKE,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MUCH_DATA,
    Unusable,
    checked_keys,
    dict_from,
    typed,
)
from grader.values.standins import Instance, StandIn

__all__ = [
    "MAX_DEPTH",
    "MAX_TEXT",
    "TAKE",
    "Encoder",
    "Unusable",
    "can_revive",
    "children",
    "decode",
    "decode_for_staff",
    "dumps",
    "encode",
    "for_staff",
    "revive",
    "stand_ins_in",
]

_MAX_INT_BITS = 1_000_000
_MAX_PACKED_TEXT = MAX_PACKED * 4 // 3
_SMALL = 2**63
_CONTAINER = 16  # what a container counts as, in characters: it is slow to walk
_CONSTANTS = {bool, type(None)}

dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode


class Encoder:
    """Turns one value into JSON data. A kind calls `tree`, `each` and `packed` for its parts."""

    def __init__(self, take: int, loose: bool, far: bool = False) -> None:
        self.take = take
        self.loose = loose
        self.room = MAX_TEXT
        self.packed_text = 0  # characters of packed data so far
        self.path: list[int] = []  # the ids of the values that the walk is inside
        # The rest is the state of a walk through objects.
        self.finds_hidden = take > 0
        self.instances = 0  # how many objects the walk is inside
        self.made = 0  # how many of those a property made anew
        self.stored: dict[int, Any] = {}  # by id: what the objects met so far keep
        # Characters for what lies deeper than `MAX_DEPTH`. Watching a value must stay cheap.
        self.far_room = MAX_TEXT // 4 if take or far else 0
        self._goes_far = far

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise Unusable(TOO_LARGE)

    def packed(self, data: bytes) -> Any:
        """Encode bulk data, which has an allowance of its own and decodes as `bytes`."""
        self.spend(_CONTAINER)
        self.packed_text += (len(data) + 2) // 3 * 4
        if self.packed_text > _MAX_PACKED_TEXT:
            raise Unusable(TOO_MUCH_DATA)
        return {"packed": b2a_base64(data, newline=False).decode()}

    def each(self, items: Iterable[Any]) -> list[Any]:
        # Refusing must be quick, or a value that is too large would look like a time-out.
        flat = list(islice(items, self.room // 2 + 1))
        self.spend(2 * len(flat) + _CONTAINER)
        types = set(map(type, flat))
        if types == {int} and min(flat) > -_SMALL and max(flat) < _SMALL:
            return flat
        if types <= _CONSTANTS or (types == {float} and math.isfinite(sum(flat))):
            self.spend(2 * len(flat))
            return flat
        if types == {str}:
            self.spend(len(flat) + sum(map(len, flat)))
            return flat
        if types == {list} and len(self.path) < MAX_DEPTH and type(next(iter(flat[0]), 0)) is int:
            cells = list(islice(chain.from_iterable(flat), self.room // 2 + 1))
            if set(map(type, cells)) == {int} and min(cells) > -_SMALL and max(cells) < _SMALL:
                self.spend(2 * len(cells) + _CONTAINER * len(flat))  # a grid, in one sweep
                return flat
        return [self.tree(item) for item in flat]

    def tree(self, value: Any) -> Any:
        # A subclass counts as the built-in value that it holds, whatever its methods claim.
        cls = type(value)
        if value is None or cls is bool:
            return value
        if issubclass(cls, int):
            number = int.__int__(value)
            if -_SMALL < number < _SMALL:
                return number
            if number.bit_length() > _MAX_INT_BITS:
                raise Unusable(TOO_LARGE)
            self.spend(number.bit_length() // 4)
            return {"int": hex(number)}
        if issubclass(cls, str):
            self.spend(str.__len__(value))
            return str.__str__(value)
        if issubclass(cls, float):
            real = float.__float__(value)
            return real if math.isfinite(real) else {"float": repr(real)}
        if issubclass(cls, complex):
            return {"complex": self.each((value.real, value.imag))}
        if issubclass(cls, bytes | bytearray):
            self.spend(2 * len(value))
            return {"bytes" if issubclass(cls, bytes) else "bytearray": memoryview(value).hex()}
        if id(value) in self.path or len(self.path) >= MAX_DEPTH:
            return self._cut_short(value)
        self.path.append(id(value))
        try:
            return self._container(value, cls)
        finally:
            self.path.pop()

    def _cut_short(self, value: Any) -> Any:
        """Objects that link back, or on and on, are ordinary. Plain data that does is refused."""
        is_loop = id(value) in self.path
        if not self.instances:
            raise Unusable("contains itself" if is_loop else TOO_DEEP)
        if type(value) is Instance and not any(map(children, value.attributes.values())):
            return encode_instance(value, self)  # it was cut short here when it was first encoded
        rest = {} if is_loop else far_attributes(value, self)
        hidden = TOO_DEEP if (self.finds_hidden or self._goes_far) and rest is None else ""
        return encode_instance(Instance(type(value).__name__, rest or {}, hidden), self)

    def _container(self, value: Any, cls: type) -> Any:
        if cls is not list and (kind := kind_for(cls)):
            return kind.encode(value, self)
        if issubclass(cls, list):
            return self.each(list.__iter__(value))
        if issubclass(cls, tuple):
            items = self.each(tuple.__iter__(value))
            return items if self.loose else {"tuple": items}
        if issubclass(cls, dict):
            return {"dict": self.each(part for pair in dict.items(value) for part in pair)}
        base: Any = set if issubclass(cls, set) else frozenset
        return {base.__name__: sorted(self.each(base.__iter__(value)), key=dumps)}


def encode(value: Any, take: int = TAKE, *, loose: bool = False, far: bool = False) -> str:
    """Write a value as text, drawing up to `take` items from each iterator in it.

    A `take` of 0 is for a value that is only being watched, and is not an answer: its objects are
    not searched for hidden content either. `loose` writes every sequence as a list. `far`
    follows a watched chain of objects to its end, as an answer's always is.
    """
    if value is True:
        return "true"
    if value is False:
        return "false"
    encoder = Encoder(take, loose, far)
    text = dumps(encoder.tree(value))
    if len(text) - encoder.packed_text > MAX_TEXT:
        raise Unusable(TOO_LARGE)
    return text


def _int(text: str) -> int:
    if len(text) > _MAX_INT_BITS // 4 + 4:
        raise Unusable(TOO_LARGE)
    return int(text, 16)


_Tags = dict[str, tuple[type, Callable[[Any], Any]]]
_PLAIN_TAGS: _Tags = {
    "tuple": (list, tuple),
    "dict": (list, dict_from),
    "set": (list, lambda items: set(checked_keys(items))),
    "frozenset": (list, lambda items: frozenset(checked_keys(items))),
    "int": (str, _int),
    "float": (str, float),
    "complex": (list, lambda parts: complex(*typed(parts, float, float))),
    "bytes": (str, bytes.fromhex),
    "bytearray": (str, bytearray.fromhex),
    "packed": (str, a2b_base64),
}
_KIND_TAGS = [(kind, tag, content) for kind in KINDS for tag, content in kind.tags.items()]
_TAGS = _PLAIN_TAGS | {
    tag: (content, partial(kind.decode, tag)) for kind, tag, content in _KIND_TAGS
}
_LIVE_TAGS = _PLAIN_TAGS | {
    tag: (content, partial(kind.rebuild, tag)) for kind, tag, content in _KIND_TAGS
}


def _reader(tags: _Tags) -> json.JSONDecoder:
    def untag(tagged: dict[str, Any]) -> Any:
        ((tag, content),) = tagged.items()
        content_type, build = tags[tag]
        if type(content) is not content_type:
            raise ValueError("malformed")
        return build(content)

    return json.JSONDecoder(object_hook=untag)


_decoder = _reader(_TAGS)
_revive = _reader(_LIVE_TAGS).raw_decode


def revive(text: str) -> Any:
    """Turn trusted text into real objects, for passing to the code under test."""
    return _revive(text)[0]


def stand_ins_in(text: str) -> list[StandIn]:
    """List every stand-in that a trusted, encoded value holds, at any depth."""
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
        if (kind := kind_for(type(part))) and not kind.can_rebuild(part):
            return False
    return True


def children(value: Any) -> Iterable[Any]:
    """Give what a decoded value directly holds."""
    cls = type(value)
    if cls in (list, tuple, set, frozenset):
        return value  # type: ignore[no-any-return]
    if cls is dict:
        return (*value, *value.values())
    kind = kind_for(cls)
    return kind.children(value) if kind else ()


def _decode_long(text: str) -> Any:
    """Text may be longer than `MAX_TEXT` only by the packed data in it."""
    parts = sum(map(text.count, ",[{"))  # each takes memory, so they are bounded before parsing
    if len(text) > MAX_TEXT + _MAX_PACKED_TEXT or parts > MAX_TEXT:
        raise Unusable(TOO_LARGE)
    packed = []

    def unpack(content: str) -> bytes:
        packed.append(len(content))
        return a2b_base64(content)

    value = _reader(_TAGS | {"packed": (str, unpack)}).decode(text)
    if len(text) - sum(packed) > MAX_TEXT:
        raise Unusable(TOO_LARGE)
    return value


def decode(text: str) -> Any:
    """Turn untrusted text into plain data and stand-ins. Raises only `Unusable`."""
    try:
        value = _decoder.decode(text) if len(text) <= MAX_TEXT else _decode_long(text)
    except RecursionError:
        raise Unusable(TOO_DEEP) from None
    except (ValueError, TypeError, KeyError, ArithmeticError):
        raise Unusable("could not be read") from None
    if text.count("[") > MAX_DEPTH:
        level = [value]
        for _ in range(MAX_DEPTH + 2):
            level = [child for item in level if type(item) is not int for child in children(item)]
        if level:
            raise Unusable(TOO_DEEP)
    return value


def for_staff(value: Any) -> Any:
    """Give one decoded value, but not its parts, in the form that a bank's own functions get."""
    kind = kind_for(type(value))
    return kind.for_staff(value) if kind else value


def decode_for_staff(text: str) -> Any:
    """Decode a value for a bank's own functions, which get tables as real pandas objects."""
    decode(text)

    try:
        return json.loads(text, object_hook=lambda tagged: for_staff(_decoder.object_hook(tagged)))
    except (ValueError, TypeError, LookupError, ArithmeticError, NotImplementedError):
        raise Unusable("could not be read") from None

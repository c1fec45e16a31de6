"""How large a value may be, and the error for one that cannot cross from a worker."""

from __future__ import annotations

from collections import Counter
from typing import Any

MAX_TEXT = 2_000_000  # characters of encoded text, not counting packed data
MAX_PACKED = 24 << 20  # bytes of packed data: the content of tables and plots
MAX_DEPTH = 60
TAKE = 1000  # items drawn from an iterator, unless the request says otherwise
COUNT = -1  # as a request's `take`: each iterator is only counted, as far as there is time to

TOO_LARGE = "is too large to check"
TOO_MUCH_DATA = f"{TOO_LARGE} (tables and plots may hold {MAX_PACKED >> 20} MB of data)"
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
UNWATCHABLE = '{"instance":["enormous or circular",[]]}'  # an argument that cannot be encoded

_MAX_COLLISIONS = 32  # keys of one hash, which make a set quadratic to build


class Unusable(Exception):
    """The value cannot cross. The message completes "a value that ..."."""


def require(condition: object) -> None:
    """Refuse encoded content that no honest worker would have written."""
    if not condition:
        raise ValueError("malformed")


def typed(content: Any, *types: type) -> list[Any]:
    """Check that encoded content is a list of exactly these types, and give it back."""
    require(type(content) is list and tuple(map(type, content)) == types)
    return content  # type: ignore[no-any-return]


def checked_keys(keys: list[Any]) -> list[Any]:
    """Check that a set or dict of these keys is quick to build, and give them back."""
    if len(keys) > _MAX_COLLISIONS and max(Counter(map(hash, keys)).values()) > _MAX_COLLISIONS:
        raise Unusable("has too many keys that look alike")
    return keys


def dict_from(flat: list[Any]) -> dict[Any, Any]:
    """Build a dict from its keys and values in turn."""
    if not flat:  # as in nearly every request
        return {}
    return dict(zip(checked_keys(flat[::2]), flat[1::2], strict=True))

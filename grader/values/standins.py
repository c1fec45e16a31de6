"""Stand-ins for values that are not plain data. They hold data only, and run no student code."""

from __future__ import annotations

from typing import Any


class StandIn:
    """The base of all stand-ins, which are equal when their types and their slots are."""

    __slots__: tuple[str, ...] = ()

    def _fields(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.__slots__)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._fields()))})"


class Code(StandIn):
    """An argument given as Python source, such as `Code("lambda x: x + 1")`."""

    __slots__ = ("source",)

    def __init__(self, source: str) -> None:
        self.source = source


class Instance(StandIn):
    """An object, as its class's name and its public attributes.

    Where those do not hold its content, `hidden` says why not, and `look` may be an expression
    that does show it, with `{}` for the object.
    """

    __slots__ = ("kind", "attributes", "hidden", "look")  # noqa: RUF023

    def __init__(
        self, kind: str, attributes: dict[str, Any], hidden: str = "", look: str = ""
    ) -> None:
        self.kind = kind
        self.attributes = attributes
        self.hidden = hidden
        self.look = look


class Items(StandIn):
    """What an iterator, range, deque or dict view held. `more` says that it had not ended."""

    __slots__ = ("kind", "items", "more")  # noqa: RUF023

    def __init__(self, kind: str, items: list[Any], more: bool) -> None:
        self.kind = kind
        self.items = items
        self.more = more


class Array(StandIn):
    """A NumPy array, as nested lists. The judge needs no NumPy."""

    __slots__ = ("dtype", "shape", "items")  # noqa: RUF023

    def __init__(self, dtype: str, shape: list[int], items: Any) -> None:
        self.dtype = dtype
        self.shape = shape
        self.items = items


class NumpyTime(StandIn):
    """A datetime64 or timedelta64, as the text of a "date", a "datetime" or a "timedelta"."""

    __slots__ = ("kind", "text")

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text

    def standard(self) -> Instance:
        """Give the stand-in that the same time has as an object of Python's own class."""
        return Instance(self.kind, {"value": self.text})


class Missing(StandIn):
    """NA or NaT, as its class's name."""

    __slots__ = ("kind",)

    def __init__(self, kind: str) -> None:
        self.kind = kind

"""What an entry in the table of value kinds provides.

Workers import every kind, so a kind's module imports the standard library alone. It finds another
library in `sys.modules`, since one that nobody has imported has no instances. Its methods get what
they need for the parts of a value (`encoder`, `same`, `to_source`) as arguments.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison


Same = Callable[[Any, Any, "Comparison"], bool]
ToSource = Callable[[Any], str]


class Encoder(Protocol):
    """What a kind may use of the codec's walk through one value."""

    take: int  # items to draw from an iterator
    loose: bool  # every sequence is written as a list
    room: int  # characters that are left
    path: list[int]  # the ids of the values that the walk is inside
    finds_hidden: bool
    instances: int
    made: int
    stored: dict[int, Any]
    far_room: int

    def tree(self, value: Any) -> Any:
        """Encode one part."""

    def each(self, items: Iterable[Any]) -> list[Any]:
        """Encode some parts, as a list."""

    def packed(self, data: bytes) -> Any:
        """Encode bulk data."""

    def spend(self, size: int) -> None:
        """Use up some of the room, or raise `Unusable`."""


class Differs(NamedTuple):
    """A difference in words. They complete "It ...", as in "has no attribute size"."""

    told: str  # empty where the two values, written out, say it all
    expected_part: int | None = 0  # which of the value's parts to point at; None is its end
    actual_part: int | None = 0


class DiffersInside(NamedTuple):
    """A difference within one part, such as an attribute, which is then searched in its turn."""

    step: str  # from the value to the part: ".size"
    expected: Any
    actual: Any
    expected_part: int
    actual_part: int


class ValueKind:
    """One kind of value that is not plain data.

    `recognises` and `encode` see real values, in a worker. `rebuild` makes one again. The other
    methods see only what `decode` gave.
    """

    tags: dict[str, type] = {}  # each tag that it reads, and the JSON type of the tag's content
    is_number = False  # if so, it is compared by arithmetic, under the bank's tolerances

    def recognises(self, cls: type) -> bool:
        """Whether values of this class, real or decoded, are of this kind."""
        raise NotImplementedError

    def encode(self, value: Any, encoder: Encoder) -> Any:
        """Give a real or decoded value as JSON data, usually `{tag: content}`."""
        raise NotImplementedError

    def decode(self, tag: str, content: Any) -> Any:
        """Read untrusted content, whose parts are decoded already, or raise ValueError."""
        raise NotImplementedError

    def can_rebuild(self, value: Any) -> bool:
        return True

    def rebuild(self, tag: str, content: Any) -> Any:
        """Make the real value from trusted content, to pass it as an argument."""
        return self.decode(tag, content)

    def for_staff(self, value: Any) -> Any:
        """Give the value in the form that a bank's own functions get."""
        return value

    def copy_into(self, target: Any, content: Any) -> None:
        """Make a real value hold what another does, as if a function had changed it in place."""

    def children(self, value: Any) -> Iterable[Any]:
        """Give the values that it directly holds."""
        return self.items(value) or ()

    def items(self, value: Any) -> Sequence[Any] | None:
        """Give its items if it is a sequence. They are then compared as a list's are."""
        return None

    def why_incomparable(self, value: Any, how: Comparison) -> str:
        """Complete "a value that ..." if comparing it would let wrong answers pass."""
        return ""

    def counts_as(self, value: Any, other: Any) -> Any:
        """Give what it counts as when it is compared with a value of another class."""
        return value

    def same_type(self, expected: Any, actual: Any) -> bool:
        """Whether two values of one decoded class stand for values of one type."""
        return True

    def agrees(self, expected: Any, actual: Any, how: Comparison, same: Same) -> bool:
        """Whether there is no `first_difference`. Override it where the words are costly."""
        return self.first_difference(expected, actual, how, same, lambda value: "") is None

    def first_difference(
        self, expected: Any, actual: Any, how: Comparison, same: Same, to_source: ToSource
    ) -> Differs | DiffersInside | None:
        """Compare two values of one type, apart from their `items`. None means that they agree."""
        return None

    def agrees_with_stated(self, value: Any, stated: Any, how: Comparison, same: Same) -> bool:
        """Whether plain data, as a bank can state it in YAML, describes the value."""
        return False

    def source(self, value: Any, to_source: ToSource) -> str:
        """Write it for a person to read: as Python that makes it, if it can be rebuilt."""
        return repr(value)

    def noun(self, value: Any) -> str:
        """Name its type, without an article: "NumPy array"."""
        return type(value).__name__


def is_a(cls: type, module: str, *names: str) -> bool:
    """Whether a class derives from one of a library's classes. The library is never imported."""
    library = sys.modules.get(module)
    bases = (getattr(library, name, None) for name in names)
    return any(isinstance(base, type) and issubclass(cls, base) for base in bases)

"""Where the reference gave plain data, so that no object of a student's can answer for it.

A source names how a test came by a value: "LIMIT" for an attribute, "show()" for a call.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

_EQUALITY = "=="  # a source of data, unless an object of the reference's equals anything


class Expectations:
    """Notes what the reference gives, or holds other code to that."""

    def __init__(self, data_sources: Iterable[str] = (), *, is_enforced: bool = False) -> None:
        self._data_sources = frozenset(data_sources)
        self.is_enforced = is_enforced
        self.compares = False  # in the running test, the reference's objects meet plain data
        self.of_data = {_EQUALITY}
        self.of_objects: set[str] = set()

    def want_data(self, sources: Collection[str]) -> bool:
        return not self._data_sources.isdisjoint(sources)

    def note(self, sources: Iterable[str], *, gave_object: bool) -> None:
        if not self.is_enforced:
            (self.of_objects if gave_object else self.of_data).update(sources)

    def has_met(self, source: str) -> bool:
        """Say whether the reference's run came to the same thing. It is so in that run itself."""
        self.note([source], gave_object=False)
        return not self.is_enforced or source in self._data_sources

    def may_equal_anything(self) -> bool:
        self.note([_EQUALITY], gave_object=True)
        return not self.want_data([_EQUALITY])

    def may_compare(self) -> bool:
        """Say whether an object may be asked if it equals something that is not of its side."""
        self.compares |= not self.is_enforced
        return self.compares

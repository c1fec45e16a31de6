"""What a submission's code depends on, from the names that a worker found as it compiled it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from grader.execution.outcome import Parsed
from grader.source.reach import Reach

# Code that reads one of these can find a name that it never spells.
_LOOKS_UP_NAMES = frozenset(
    (
        *("globals", "locals", "vars", "eval", "exec", "getattr", "attrgetter", "methodcaller"),
        *("__dict__", "__getattribute__", "__builtins__", "builtins", "__import__", "importlib"),
        *("modules", "getmembers", "__globals__", "f_builtins"),
    )
)


class Part(NamedTuple):
    """A top-level statement, or one method of a class."""

    file: str
    position: int  # of the statement, in its file
    names: tuple[str, ...]  # that it binds or changes; a method's is like "Stack.push"
    reads: tuple[str, ...]


def _parts(parsed: Parsed) -> Iterator[Part]:
    for file, units in parsed.units.items():
        for index, unit in enumerate(units):
            yield Part(file, index, (*unit.names, *unit.changes), unit.reads)
            for method, reads in unit.methods.items():
                owner = unit.names[0]
                siblings = [f"{owner}.{name}" for name in reads if name in unit.methods]
                yield Part(file, index, (f"{owner}.{method}",), (*reads, *siblings))


class Outline:
    """Answers questions about student code, so that the judge never has to parse it."""

    def __init__(self, parsed: Parsed, provided: Collection[str]) -> None:
        """`provided` is the code of the course's own modules."""
        self._parts = list(_parts(parsed))
        self._provided = provided
        self._reach = Reach(self._parts, lambda part: part.names, lambda part: part.reads)

    @property
    def looks_up_names(self) -> bool:
        """Whether any of the code can come by a name that it does not spell."""
        return any(not _LOOKS_UP_NAMES.isdisjoint(part.reads) for part in self._parts)

    def names_read(self, name: str) -> list[str]:
        """List the names that the last definition of a name reads itself."""
        defining = self._reach.providing([name])
        return list(defining[-1].reads) if defining else []

    def parts_reached(self, name: str) -> list[Part]:
        """List what defines a name, and all that this may use, the nearest first."""
        return self._reach.reached([name]) or self._reach.reached([name.partition(".")[0]])

    def names_reached(self, name: str) -> list[str]:
        """List the names that a definition reads, itself or through others, the nearest first."""
        return list(dict.fromkeys(read for part in self.parts_reached(name) for read in part.reads))

    def may_use(self, name: str, other: str) -> bool:
        """Say whether one name's definition may use another name. In doubt, it may."""
        # An object's methods can be called by operators, and by code that never names its class.
        methods = [part for part in self._parts if any("." in bound for bound in part.names)]
        parts = self._reach.reached(statements=[*self.parts_reached(name), *methods])
        reads = {read for part in parts for read in part.reads}
        if other in reads or not _LOOKS_UP_NAMES.isdisjoint(reads):
            return True
        return not self.parts_reached(name) or any(other in code for code in self._provided)

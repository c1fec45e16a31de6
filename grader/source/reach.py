"""Find the definitions that some code may depend on, from what each one binds and reads.

This errs towards including a definition. `forbidden` must err the other way, since it accuses, and
so it follows only what `resolver` can prove.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from grader.source.main_guard import is_main_guard
from grader.source.names import bound_names, changed_names, free_names
from grader.source.trees import nested_statements

Part = TypeVar("Part", bound=Hashable)


class Reach(Generic[Part]):
    """The parts of some code, such as its top-level statements, indexed by the names they bind."""

    def __init__(
        self,
        parts: Iterable[Part],
        binds: Callable[[Part], Iterable[str]],
        reads: Callable[[Part], Iterable[str]],
    ) -> None:
        self._reads = reads
        self._providers: dict[str, list[Part]] = {}
        for part in parts:
            for name in binds(part):
                self._providers.setdefault(name, []).append(part)

    def reached(self, names: Iterable[str] = (), statements: Iterable[Part] = ()) -> list[Part]:
        """List `statements`, the providers of `names`, and all that those need, nearest first."""
        found = list(dict.fromkeys([*statements, *self.providing(names)]))
        seen = set(found)
        for part in found:
            for provider in self.providing(self._reads(part)):
                if provider not in seen:
                    seen.add(provider)
                    found.append(provider)
        return found

    def providing(self, names: Iterable[str]) -> list[Part]:
        """List the parts that bind any of these names."""
        return [part for name in names for part in self._providers.get(name, ())]


class Dependencies(Reach[ast.stmt]):
    """The same for the syntax trees of top-level statements, from one file or several."""

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        statements = list(statements)
        self._imported = {
            (alias.asname or alias.name).rpartition(".")[2]
            for inner in nested_statements(statements)
            if isinstance(inner, ast.Import | ast.ImportFrom)
            for alias in inner.names
        }
        super().__init__(statements, _provided_by, self._read_by)

    def _read_by(self, statement: ast.stmt) -> Iterator[str]:
        yield from free_names([statement])
        for node in ast.walk(statement):
            match node:
                case ast.Global(names):
                    yield from names
                case ast.alias(name):
                    yield name
                case ast.Attribute(ast.Name(owner), name) if owner in self._imported:
                    yield name


def _provided_by(statement: ast.stmt) -> list[str]:
    if is_main_guard(statement):
        return []
    return [*bound_names(statement), *changed_names(statement)]

"""Find the top-level statements that some code may depend on, going by the names that it reads.

This errs towards including a statement. `forbidden` must err the other way, since it accuses, and
so it follows only what `resolver` can prove.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from grader.source.main_guard import is_main_guard
from grader.source.names import bound_names, free_names
from grader.source.trees import nested_statements


class Dependencies:
    """The top-level statements of one or more files, indexed by the names that each provides."""

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        statements = list(statements)
        self._imported = {
            (alias.asname or alias.name).rpartition(".")[2]
            for inner in nested_statements(statements)
            if isinstance(inner, ast.Import | ast.ImportFrom)
            for alias in inner.names
        }
        self._providers: dict[str, list[ast.stmt]] = {}
        for statement in statements:
            if not is_main_guard(statement):
                for name in (*bound_names(statement), *_filled_in(statement)):
                    self._providers.setdefault(name, []).append(statement)

    def reached(
        self, names: Iterable[str] = (), statements: Iterable[ast.stmt] = ()
    ) -> list[ast.stmt]:
        """List `statements`, the providers of `names`, and all that those need, nearest first."""
        found = list(dict.fromkeys([*statements, *self._providing(names)]))
        seen = set(found)
        for statement in found:
            for provider in self._providing(self._reads(statement)):
                if provider not in seen:
                    seen.add(provider)
                    found.append(provider)
        return found

    def _providing(self, names: Iterable[str]) -> list[ast.stmt]:
        return [statement for name in names for statement in self._providers.get(name, ())]

    def _reads(self, statement: ast.stmt) -> Iterator[str]:
        yield from free_names([statement])
        for node in ast.walk(statement):
            match node:
                case ast.Global(names):
                    yield from names
                case ast.alias(name):
                    yield name
                case ast.Attribute(ast.Name(owner), name) if owner in self._imported:
                    yield name


def _filled_in(statement: ast.stmt) -> Iterator[str]:
    """Give the names whose values a statement changes, as `table[key] = 1` and `seen.add(1)` do."""
    nodes: list[ast.AST] = [statement]
    for node in nodes:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                continue
            case ast.Subscript(ast.Name(name), ctx=ast.Store()):
                yield name
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
                yield name
        nodes += ast.iter_child_nodes(node)

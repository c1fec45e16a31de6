"""The reference's code, and which graded functions depend on each part of it."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank.expressions import free_names
from grader.execution.student_code import StudentCode
from grader.plan import Function, Plan
from grader.request import (
    Program,
    parse_request,
)
from grader.submission import Submission

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Spot(NamedTuple):
    """Where a node starts."""

    file: str
    line: int
    column: int


def spot(file: str, node: ast.stmt | ast.expr) -> Spot:
    return Spot(file, node.lineno, node.col_offset)


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a bad escape would be reported once for each mutant
        return ast.parse(code)


def is_main_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and bool(
        re.fullmatch(r"__name__ == '__main__'|'__main__' == __name__", ast.unparse(node))
    )


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def with_code(plan: Plan, changed: dict[str, str]) -> Submission:
    """The reference, with new text in some of its files."""
    assert plan.staff is not None
    reference = plan.staff.reference
    files = reference.files | {file: code.encode() for file, code in changed.items()}
    # A notebook's code is plain Python by now, and is read as such whatever its file is called.
    return replace(reference, files=files)


def _binds(statement: ast.stmt) -> Iterator[str]:
    """The names that a top-level statement defines or fills in."""
    waiting: list[ast.AST] = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, DEFINITIONS):
            yield node.name
            continue
        waiting += ast.iter_child_nodes(node)
        match node:
            case ast.alias():
                yield node.asname or node.name
            case ast.Name(ctx=ast.Store()):
                yield node.id
            case ast.Subscript(value=ast.Name(name), ctx=ast.Store()) | ast.Expr(
                ast.Call(ast.Attribute(ast.Name(name)))
            ):
                yield name


def _reads(statement: ast.stmt, modules: set[str]) -> Iterator[str]:
    is_class = isinstance(statement, ast.ClassDef)
    for part in ast.iter_child_nodes(statement) if is_class else [statement]:
        yield from free_names([part])
    for node in ast.walk(statement):
        match node:
            case ast.Global():
                yield from node.names
            case ast.alias():
                yield node.name
            case ast.Attribute(value=ast.Name(name)) if name in modules:
                yield node.attr


class ReferenceCode:
    def __init__(self, plan: Plan) -> None:
        assert plan.staff is not None
        sources = StudentCode(plan, plan.staff.reference)
        self.texts = {file: text.code for file, text in sources.texts.items()}
        self.trees = {file: parse(code) for file, code in self.texts.items()}
        self._users: dict[ast.stmt, list[str]] = {}
        modules = {
            (alias.asname or alias.name).rpartition(".")[2]
            for tree in self.trees.values()
            for alias in ast.walk(tree)
            if isinstance(alias, ast.alias)
        }
        self._names = {
            statement: (set(_binds(statement)), set(_reads(statement, modules)))
            for tree in self.trees.values()
            for statement in tree.body
            if not (isinstance(statement, ast.If) and is_main_test(statement.test))
        }
        for function in plan.functions.values():
            for statement in self._needed(function, sources.file_of(function.file), modules):
                self._users.setdefault(statement, []).append(function.name)

    def _needed(self, function: Function, file: str, modules: set[str]) -> set[ast.stmt]:
        found: set[ast.stmt] = set()
        names = {function.name.partition(".")[0]}
        if function.kind == "program":
            found = {s for s in self.trees[file].body if not isinstance(s, DEFINITIONS)}
            names = {name for statement in found for name in _reads(statement, modules)}
        for case in (case for group in function.groups for case in group.cases):
            request = parse_request(case.request)
            if not isinstance(request, Program) and request.names:
                names.update(request.names.uses)
        while new := [s for s, (own, _) in self._names.items() if own & names and s not in found]:
            found.update(new)
            names.update(*(self._names[statement][1] for statement in new))
        return found

    def users(self, statement: ast.stmt) -> list[str]:
        """The graded functions that may depend on a top-level statement, going by its names.

        There are none for the reference's own tests and demonstrations.
        """
        return self._users.get(statement, [])

"""The functions and methods in a draft, with their variables and the part that each plays."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from grader.course.fixes.rows import (
    Draft,
    block_end,
    enclosing,
    keyword_of,
    shifted,
    source_of,
    tokens_of,
)
from grader.source.names import local_names
from grader.source.scopes import assigned
from grader.source.trees import parse_if_valid

PARAMETER = "parameter"
INNER = "inner"  # of a lambda or a comprehension
OTHER = "other"


class FunctionRows(NamedTuple):
    """A function or a method. Its header is the row at `start`."""

    name: str  # as a bank would write it: "mean" or "Account.deposit"
    start: int
    end: int
    # Each variable's role, such as "parameter", "index" or "list". Parameters come first.
    roles: dict[str, str]

    @property
    def parameters(self) -> list[str]:
        return [name for name, role in self.roles.items() if role == PARAMETER]

    @property
    def variables(self) -> list[str]:
        """Those that any of its rows can use."""
        return [name for name, role in self.roles.items() if role != INNER]

    @property
    def body(self) -> range:
        return range(self.start + 1, self.end)


def functions_in(draft: Draft) -> list[FunctionRows]:
    """List a draft's functions and methods. A nested function is part of the one around it."""
    found: list[FunctionRows] = []
    for index, row in enumerate(draft):
        if keyword_of(row.text) != "def" or (found and index < found[-1].end):
            continue
        end = block_end(draft, index)
        tree = parse_if_valid(source_of(shifted(draft[index:end], -row.depth)))
        if tree is None:
            continue
        node = tree.body[0]
        assert isinstance(node, ast.FunctionDef)
        outer = [draft[above].text for above in enclosing(draft, index)]
        classes = [tokens_of(text)[1] for text in outer if keyword_of(text) == "class"]
        found.append(FunctionRows(".".join([*classes, node.name]), index, end, _roles(node)))
    return found


def _roles(function: ast.FunctionDef) -> dict[str, str]:
    roles = {part.arg: PARAMETER for part in ast.walk(function.args) if isinstance(part, ast.arg)}
    for name, role in _first_uses(function):
        if roles.get(name, INNER) == INNER:
            roles[name] = role
    return {name: roles.get(name, OTHER) for name in local_names(function)}


def _first_uses(function: ast.FunctionDef) -> Iterator[tuple[str, str]]:
    for node in ast.walk(function):
        match node:
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"))):
                yield name, "index"
            case ast.For(target):
                yield from ((name, "item") for name in _targets(target))
            case ast.comprehension(target):
                yield from ((name, INNER) for name in _targets(target))
            case ast.Lambda(arguments):
                yield from ((argument.arg, INNER) for argument in arguments.args)
            case ast.Assign() as assignment:
                for target, value, is_exact in assigned(assignment):
                    if isinstance(target, ast.Name):
                        yield target.id, _role_of_value(value) if is_exact else OTHER


def _targets(target: ast.expr) -> list[str]:
    names = (node for node in ast.walk(target) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _role_of_value(value: ast.expr) -> str:
    match value:
        case ast.List() | ast.ListComp() | ast.Tuple() | ast.Call(ast.Name("list")):
            return "list"
        case ast.Dict() | ast.Set() | ast.Call(ast.Name("dict" | "set")):
            return "table"
        case ast.Constant(bool()):
            return "flag"
        case ast.Constant(str()):
            return "text"
        case ast.Constant(int() | float()) | ast.Call(ast.Name("len")):
            return "number"
    return OTHER

"""Make a syntax tree, and ask it the small questions that many modules share."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Iterator

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# What Python may raise for code that it will not parse or compile.
REFUSALS = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)


def parse_quietly(code: str) -> ast.Module:
    """Parse code without printing Python's warnings about it. Raises one of `REFUSALS`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(code)


def parse_if_valid(code: str) -> ast.Module | None:
    """Parse code quietly, or give None if Python refuses it."""
    try:
        return parse_quietly(code)
    except REFUSALS:
        return None


def first_line(statement: ast.stmt) -> int:
    """Give the line on which a statement starts, counting its decorators."""
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def callee(call: ast.Call) -> str:
    """Give the last name of what is called: "sqrt" for both `sqrt(x)` and `math.sqrt(x)`."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def nested_statements(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Give these statements and all those inside them, outermost first."""
    nodes: list[ast.AST] = list(statements)
    for node in nodes:
        if isinstance(node, ast.stmt):
            yield node
        for block in ("body", "orelse", "handlers", "finalbody", "cases"):
            nodes += getattr(node, block, ())


def strings_in(trees: Iterable[ast.AST]) -> Iterator[str]:
    """Give the string constants in these trees."""
    for tree in trees:
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value

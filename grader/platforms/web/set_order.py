"""Telling when an answer may rest on the order of a set, which is another in a browser."""

from __future__ import annotations

import ast
from typing import Any

_WALKERS = ("list", "tuple", "iter", "enumerate", "zip", "map", "filter", "Counter")
_WALKING_METHODS = ("join", "extend", "fromkeys")
_RANKERS = ("max", "min", "sorted")  # with a key, they settle a tie by the order
_SET_METHODS = ("union", "intersection", "difference", "symmetric_difference", "copy")


def _is_set(node: ast.AST | None, names: set[str]) -> bool:
    match node:
        case ast.Set() | ast.SetComp() | ast.Call(func=ast.Name("set" | "frozenset")):
            return True
        case ast.Call(func=ast.Attribute(value, method)):
            return method in _SET_METHODS and _is_set(value, names)
        case ast.BinOp(left, _, right):
            return _is_set(left, names) or _is_set(right, names)
        case ast.Name(name) | ast.Attribute(attr=name):
            return name in names
    return False


def _names_of_sets(tree: ast.AST) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and _is_set(node.value, names):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for target in targets:
                match target:
                    case ast.Name(name) | ast.Attribute(attr=name):
                        names.add(name)
    return names


def _taken_in_order(node: ast.AST) -> list[ast.expr]:
    """List the expressions whose order this node can pass on."""
    match node:
        case ast.For(iter=walked) | ast.comprehension(iter=walked) | ast.Starred(walked):
            return [walked]
        case ast.Call(ast.Attribute(popped, "pop"), []):
            return [popped]
        case ast.Call(ast.Attribute(attr=method), arguments) if method in _WALKING_METHODS:
            return arguments
        case ast.Call(ast.Name(name), arguments, keywords):
            has_key = any(keyword.arg == "key" for keyword in keywords)
            if name in _WALKERS or (name in _RANKERS and has_key):
                return arguments
    return []


def walks_a_set(code: str) -> bool:
    """Say whether a statement makes a set and then takes its items in the set's own order."""
    try:
        tree = ast.parse(code)
        names = _names_of_sets(tree)
        walked = (taken for node in ast.walk(tree) for taken in _taken_in_order(node))
        return any(_is_set(taken, names) for taken in walked)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def may_show_order(answer: Any) -> bool:
    """Say whether an answer holds text or a tuple, as an item picked from a set might be.

    Small numbers have the same order in a browser, and neither a set nor a key shows one.
    """
    if isinstance(answer, dict):
        return any(map(may_show_order, answer.values()))
    if isinstance(answer, list):
        return any(map(may_show_order, answer))
    return isinstance(answer, str | tuple)

"""What a class's own methods do with a private attribute, read from their source.

A cache, or a tally that nothing reads, is no part of an object's content. Where the source cannot
be had, neither is recognised, and the attribute counts as content.
"""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType

_Method = ast.FunctionDef | ast.AsyncFunctionDef


def is_bookkeeping(name: str, methods: Iterable[CodeType]) -> bool:
    """Whether these methods, which are all that name the attribute, only cache or count in it."""
    trees = [_methods_in(code.co_filename).get(code.co_firstlineno) for code in methods]
    users = [tree for tree in trees if tree is not None]
    if len(users) < len(trees) or not all(_uses(user, name) for user in users):
        return False
    users = [user for user in users if not _uses(user, name) <= set(_resets(user, name))]
    if not users:
        return False
    return all(_only_counts(user, name) for user in users) or all(
        _only_caches(user, name) for user in users
    )


@lru_cache(maxsize=16)
def _methods_in(file: str) -> dict[int, _Method]:
    """Find a file's functions by their first lines, which may be those of decorators."""
    try:
        nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    except (SyntaxError, ValueError):
        return {}
    methods = [node for node in nodes if isinstance(node, _Method)]
    return {min(part.lineno for part in (m, *m.decorator_list)): m for m in methods}


def _uses(tree: ast.AST, name: str) -> set[ast.AST]:
    nodes = ast.walk(tree)
    return {node for node in nodes if isinstance(node, ast.Attribute) and node.attr == name}


def _is_blank(value: ast.expr | None) -> bool:
    return value is not None and ast.unparse(value) in ("None", "0", "{}", "dict()")


def _resets(method: _Method, name: str) -> Iterator[ast.AST]:
    """Find the uses that empty the attribute."""
    for node in ast.walk(method):
        if isinstance(node, ast.AnnAssign) and _is_blank(node.value):
            yield node.target
        elif isinstance(node, ast.Call) and ast.unparse(node).endswith(f".{name}.clear()"):
            yield from _uses(node, name)
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                    pairs = zip(target.elts, node.value.elts, strict=False)
                    yield from (part for part, value in pairs if _is_blank(value))
                elif _is_blank(node.value):
                    yield target


def _only_counts(method: _Method, name: str) -> bool:
    """Whether it adds one to the attribute, beside work of its own, and never reads it."""
    counts = {
        node.target
        for node in method.body
        if isinstance(node, ast.AugAssign) and ast.unparse(node).endswith(f".{name} += 1")
    }
    work = [node for node in method.body if not _uses(node, name) and not _is_idle(node)]
    return bool(work) and _uses(method, name) <= counts


def _is_idle(statement: ast.stmt) -> bool:
    """Whether it is a docstring, or `return self`."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return ast.unparse(statement) == "return self"


def _only_caches(method: _Method, name: str) -> bool:
    """Whether it looks for its result in the attribute, and else works it out and stores it."""
    nodes = list(ast.walk(method))
    tests = [node.test for node in nodes if isinstance(node, ast.If) and _uses(node.test, name)]
    results = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    stores = [node for node in nodes if isinstance(node, ast.Assign)]
    stores = [store for store in stores if _uses(store.targets[0], name)]
    if len(tests) != 1 or len(stores) != 1:
        return False
    place = ast.unparse(stores[0].targets[0])
    # A result may depend on an argument only if it is kept under that argument.
    arguments = {argument.arg for argument in method.args.args[1:]}
    keys = {node.id for node in ast.walk(stores[0].targets[0]) if isinstance(node, ast.Name)}
    known = _uses(tests[0], name) | _uses(stores[0].targets[0], name)
    returned = [result for result in results if ast.unparse(result) == place]
    return (
        bool(returned)
        and arguments <= keys
        and _uses(method, name) <= known.union(*(_uses(result, name) for result in returned))
    )

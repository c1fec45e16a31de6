"""Recognise `if __name__ == "__main__"`, in each of the ways that people write it."""

from __future__ import annotations

import ast


def is_main_test(node: ast.AST) -> bool:
    """Say whether an expression is a comparison of `__name__` with "__main__"."""
    return _truth_in_a_program(node) is not None


def is_main_guard(node: ast.AST) -> bool:
    """Say whether a statement is an `if` whose body runs only when its file is the program."""
    return (
        isinstance(node, ast.If)
        and known_truth(node.test, main=False) is False
        and known_truth(node.test, main=True) is not False
    )


def known_truth(test: ast.expr, *, main: bool) -> bool | None:
    """Give a condition's value if it is settled before the file runs, and otherwise None.

    `main` says whether the file is run as the program or is imported.
    """
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.BoolOp(ast.And(), [ast.Compare() as first, *_]):
            return False if known_truth(first, main=main) is False else None
    truth = _truth_in_a_program(test)
    return None if truth is None else truth == main


def _truth_in_a_program(node: ast.AST) -> bool | None:
    match node:
        case ast.UnaryOp(ast.Not(), ast.Compare() as inner):
            truth = _truth_in_a_program(inner)
            return None if truth is None else not truth
        case ast.Compare(ast.Name("__name__"), [operator], [other]):
            pass
        case ast.Compare(other, [operator], [ast.Name("__name__")]):
            pass
        case _:
            return None
    match operator, other:
        case ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn(), ast.Constant("__main__"):
            return isinstance(operator, ast.Eq | ast.In)
        case ast.In() | ast.NotIn(), ast.Tuple(names) | ast.List(names) | ast.Set(names):
            if any(isinstance(name, ast.Constant) and name.value == "__main__" for name in names):
                return isinstance(operator, ast.In)
    return None

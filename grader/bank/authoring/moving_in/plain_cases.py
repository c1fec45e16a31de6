"""A function's doctest as ordinary cases, where they ask exactly what it does."""

from __future__ import annotations

import ast
import builtins
from typing import Any

from grader.bank.authoring.moving_in.assignment import Question, as_yaml_points
from grader.execution.worker.cell_tests.transcripts import Example, examples_in
from grader.source.names import free_names
from grader.source.trees import DEFINITIONS, parse_if_valid


def _has_plain_signature(node: ast.stmt | None) -> bool:
    """A case holds students to all of the reference's parameters, and a doctest does not."""
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    args = node.args
    return not (args.defaults or args.vararg or args.kwonlyargs or args.kwarg)


def _shows_data(example: Example, shown: str | None) -> bool:
    if example.expected.startswith("Traceback"):
        return False
    try:
        return shown is None or ast.literal_eval(shown) is not ...
    except (ValueError, SyntaxError, TypeError):
        return False


def _is_call_of(name: str, tree: ast.Module) -> bool:
    match tree.body:
        case [ast.Expr(ast.Call(ast.Name(called), args, []))]:
            return called == name and not any(isinstance(arg, ast.Starred) for arg in args)
    return False


def as_function(
    question: Question, shown: list[str | None], raises: bool, solution: ast.Module
) -> dict[str, Any] | None:
    """Give a bank's entry for a doctest, or None. `shown` has the value of each example."""
    test, name = question.tests[0], question.name
    defined = {node.name: node for node in solution.body if isinstance(node, DEFINITIONS)}
    if (
        not test.is_function
        or test.options
        or raises
        or not _has_plain_signature(defined.get(name))
    ):
        return None
    examples = [*zip(examples_in(test.text), shown, strict=True)][1:]  # after its import
    parsed = [(parse_if_valid(example.source), example) for example, _ in examples]
    trees = [tree for tree, _ in parsed if tree and tree.body]
    imports = any(isinstance(n, ast.Import | ast.ImportFrom) for t in trees for n in ast.walk(t))
    names = set(free_names(trees))
    is_plain = all(_shows_data(*pair) for pair in examples) and not imports
    is_known = name in names and names <= {*defined, *vars(builtins)}
    if not (is_plain and is_known and any(example.expected for example, _ in examples)):
        return None
    sources = [example.source for tree, example in parsed if tree and tree.body]
    cases: list[Any] = [{"steps": sources}]
    if all(_is_call_of(name, tree) for tree in trees):
        cases = [ast.unparse(tree) for tree in trees]
    return {
        "arguments": "free",
        "output": "compare",
        "compare": {"debug": "ignore"},
        "groups": [{"name": "Doctests", "points": as_yaml_points(test.points), "cases": cases}],
    }

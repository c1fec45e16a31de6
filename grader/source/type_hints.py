"""Keep an annotation from stopping the code that it describes, and say which ones would.

Python 3.14 works an annotation out only when it is read. Earlier versions do so as the definition
runs, where a forgotten `from typing import List` would lose a right function.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, TypeVar

from grader.source.trees import DEFINITIONS, nested_statements

LAZY_FROM = (3, 14)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
_BUILT_IN = frozenset(dir(builtins))
_TAKE_NO_BRACKETS = frozenset(("int", "float", "str", "bool", "any", "callable", "range", "object"))
_CONTAINERS = frozenset(("list", "tuple", "set", "dict"))

N = TypeVar("N", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Annotation(NamedTuple):
    """One that may fail, and that Python works out."""

    node: ast.expr
    is_in_function: bool  # so the whole file has loaded by then


class AnnotationFault(NamedTuple):
    """An annotation that Python cannot work out."""

    line: int
    kind: str  # "undefined", "early" (the name is defined only later) or "invalid"
    text: str  # the name, or the invalid part


def _may_fail(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Name):
        return node.id not in _BUILT_IN
    return not (node is None or isinstance(node, ast.Constant | ast.Starred))


def _parameters(arguments: ast.arguments) -> list[ast.arg]:
    rests = [rest for rest in (arguments.vararg, arguments.kwarg) if rest]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *rests]


def annotations_in(statement: ast.stmt) -> list[Annotation]:
    """List those in a statement. Python never works out that of a function's local variable."""
    found = []
    # Each node comes with whether its own scope is a function's, and whether any around it is.
    nodes: list[tuple[ast.AST, bool, bool]] = [(statement, False, False)]
    for node, is_local, is_in_function in nodes:
        own: list[ast.expr | None] = []
        if isinstance(node, _FUNCTIONS):
            own = [*(parameter.annotation for parameter in _parameters(node.args)), node.returns]
        elif isinstance(node, ast.AnnAssign) and not is_local:
            own = [node.annotation]
        found += [Annotation(one, is_in_function) for one in own if one and _may_fail(one)]
        if isinstance(node, DEFINITIONS):
            is_local = isinstance(node, _FUNCTIONS)
        inner = (one for block in _BLOCKS for one in getattr(node, block, ()))
        nodes += ((one, is_local, is_in_function or is_local) for one in inner)
    return found


def _placed(new: N, old: ast.AST) -> N:
    return ast.fix_missing_locations(ast.copy_location(new, old))


def _as_text(annotation: ast.expr) -> ast.expr:
    return ast.Constant(ast.unparse(annotation))


def _attempt(first: list[ast.stmt], otherwise: ast.stmt) -> ast.stmt:
    # A bare `except`, since the student may have given the name Exception another meaning.
    return ast.Try(first, [ast.ExceptHandler(None, None, [otherwise])], [], [])


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _guarded_function(function: Function) -> list[ast.stmt]:
    """Work out each annotation beforehand, into a variable that is deleted afterwards."""
    attempts: list[ast.stmt] = []
    names: list[str] = []

    def guarded(annotation: ast.expr | None) -> ast.expr | None:
        if annotation is None or not _may_fail(annotation):
            return annotation
        name = f"__annotation_{len(names)}__"
        names.append(name)
        if not getattr(function, "type_params", ()):
            value = _assign(name, annotation)
            attempts.append(_attempt([value], _assign(name, _as_text(annotation))))
            return _placed(ast.Name(name, ast.Load()), annotation)
        # In `def f[T]`, T exists only within the definition, so an empty one is tried first.
        trial = copy(function)
        trial.name, trial.returns, trial.decorator_list = name, annotation, []
        trial.args, trial.body = ast.arguments([], [], None, [], [], None, []), [ast.Pass()]
        attempts.append(_attempt([trial], _assign(name, ast.Constant(None))))
        choice = ast.IfExp(ast.Name(name, ast.Load()), annotation, _as_text(annotation))
        return _placed(choice, annotation)

    def parameter(old: ast.arg) -> ast.arg:
        return ast.copy_location(ast.arg(old.arg, guarded(old.annotation)), old)

    old = function.args
    function.args = new = copy(old)
    new.posonlyargs, new.args = [*map(parameter, old.posonlyargs)], [*map(parameter, old.args)]
    new.vararg = old.vararg and parameter(old.vararg)
    new.kwonlyargs = [*map(parameter, old.kwonlyargs)]
    new.kwarg = old.kwarg and parameter(old.kwarg)
    function.returns = guarded(function.returns)
    if not names:
        return [function]
    tidying = _placed(ast.Delete([ast.Name(name, ast.Del()) for name in names]), function)
    return [*(_placed(attempt, function) for attempt in attempts), function, tidying]


def _guarded_variable(statement: ast.AnnAssign) -> list[ast.stmt]:
    target, text = statement.target, _placed(_as_text(statement.annotation), statement)
    if not statement.simple:  # as in `a.b: int = 1`, whose annotation is thrown away
        return [ast.copy_location(ast.AnnAssign(target, text, statement.value, 0), statement)]
    as_written = ast.AnnAssign(target, statement.annotation, None, 1)
    attempt = _placed(_attempt([as_written], ast.AnnAssign(target, text, None, 1)), statement)
    if statement.value is None:
        return [attempt]
    return [ast.copy_location(ast.Assign([target], statement.value), statement), attempt]


def _guarded(node: N, annotations: list[ast.expr]) -> Sequence[N | ast.stmt]:
    if isinstance(node, ast.stmt):
        last = node.end_lineno or node.lineno
        annotations = [one for one in annotations if node.lineno <= one.lineno <= last]
    if not annotations:
        return [node]
    if isinstance(node, ast.AnnAssign) and node.annotation in annotations:
        return _guarded_variable(node)
    node = copy(node)  # the rules are checked against the tree as it was written
    for block in _BLOCKS:
        if inner := getattr(node, block, ()):
            setattr(node, block, [new for old in inner for new in _guarded(old, annotations)])
    return _guarded_function(node) if isinstance(node, _FUNCTIONS) else [node]


def guarded(statement: ast.stmt, annotations: list[Annotation]) -> list[ast.stmt]:
    """Rewrite a statement so that each of its annotations is kept as text if it raises.

    Any other has the value that Python gives it, which dataclasses and the like go on to read.
    """
    if sys.version_info >= LAZY_FROM:
        return [statement]
    return list(_guarded(statement, [annotation.node for annotation in annotations]))


def guard_all(tree: ast.Module) -> None:
    """Rewrite a whole file so, unless it has Python put its annotations off."""
    imports = (one for one in tree.body if isinstance(one, ast.ImportFrom))
    names = ((one.module, alias.name) for one in imports for alias in one.names)
    if ("__future__", "annotations") not in names:
        tree.body = [new for old in tree.body for new in guarded(old, annotations_in(old))]


def _first_bindings(trees: Sequence[ast.stmt]) -> dict[str, int]:
    """Give the line by which each name has first been bound, in whatever scope."""
    found: list[tuple[int, str]] = []
    for node in ast.walk(ast.Module(list(trees), [])):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                found.append((node.lineno, name))
            case ast.alias(name, other):
                found.append((node.lineno, other or name.partition(".")[0]))
    for statement in nested_statements(trees):
        if isinstance(statement, DEFINITIONS):
            found.append((statement.end_lineno or 0, statement.name))
        found += [(0, one.name) for one in getattr(statement, "type_params", ())]
    return {name: line for line, name in sorted(found, reverse=True)}


def _is_invalid(node: ast.AST, python: tuple[int, int]) -> bool:
    """Recognise the usual ways to misspell a type: `str[5]`, `list(int)` and `"Node" | None`."""
    match node:
        case ast.Subscript(ast.Name(name)):
            return name in _TAKE_NO_BRACKETS
        case ast.Call(ast.Name(name), [ast.Name(), *_]):
            return name in _CONTAINERS
        case ast.BinOp(ast.Constant(str()), ast.BitOr(), ast.Constant()):
            return python < LAZY_FROM
    return False


def faults(
    annotations: Iterable[Annotation],
    trees: Sequence[ast.stmt],
    bound: dict[str, int],
    python: tuple[int, int],
) -> Iterator[AnnotationFault]:
    """Find the annotations that the text alone shows to fail on that version of Python.

    `bound` gives the last line of the first top-level statement that binds each name.
    """
    anywhere: dict[str, int] | None = None  # takes a walk through the file, so it is put off
    for annotation, is_in_function in annotations:
        line = annotation.lineno
        for node in ast.walk(annotation):
            if _is_invalid(node, python):
                yield AnnotationFault(line, "invalid", ast.unparse(node))
            if not isinstance(node, ast.Name) or node.id in _BUILT_IN or "*" in bound:
                continue
            if bound.get(node.id, line) < line:
                continue
            anywhere = anywhere or bound | _first_bindings(trees)
            if node.id not in anywhere:
                yield AnnotationFault(line, "undefined", node.id)
            elif anywhere[node.id] >= line and not is_in_function and python < LAZY_FROM:
                yield AnnotationFault(line, "early", node.id)

"""A file as units: top-level statements, compiled apart so that each can fail alone."""

from __future__ import annotations
import __future__

import ast
import re
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from grader.analysis.recovery.parse import BrokenCode, broken_from, parse

LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_INNER_IMPORT = re.compile(r"^[ \t]+(?:import|from)[ \t]", re.MULTILINE)


class Statement(NamedTuple):
    kind: str  # "safe" (cannot hang), "definition", "import", "call", "other" or "broken"
    first: int
    last: int
    names: tuple[str, ...]  # what it binds; "*" for a star import
    code: CodeType | None


def _is_constant(node: ast.AST | None) -> bool:
    plain = (ast.Constant, ast.List, ast.Tuple, ast.Load)
    return node is None or all(isinstance(part, plain) for part in ast.walk(node))


def _kind(statement: ast.stmt) -> str:
    if isinstance(statement, ast.FunctionDef):
        signature = statement.args
        parameters = (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
        evaluated = [*statement.decorator_list, *signature.defaults, *signature.kw_defaults]
        evaluated += [statement.returns, *(parameter.annotation for parameter in parameters)]
        evaluated += [rest.annotation for rest in (signature.vararg, signature.kwarg) if rest]
        return "safe" if all(map(_is_constant, evaluated)) else "definition"
    if isinstance(statement, _DEFINITIONS):
        return "definition"
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return "import"
    is_to_name = isinstance(statement, ast.Assign) and set(map(type, statement.targets)) == {
        ast.Name
    }
    if (is_to_name or isinstance(statement, ast.Expr)) and _is_constant(statement.value):  # type: ignore[attr-defined]
        return "safe"
    return "call" if isinstance(statement, ast.Expr | ast.Assert) else "other"


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def _bound(node: ast.AST) -> Iterator[str]:
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Assign):
            waiting += node.targets
        elif isinstance(node, ast.If) and _is_main_guard(node.test):
            waiting += node.orelse
        elif not isinstance(node, ast.Expr | ast.Assert | ast.comprehension):
            waiting += ast.iter_child_nodes(node)


def _apart(statement: ast.stmt) -> list[ast.stmt]:
    """`import a, b` as two statements, so that an absent `a` does not cost `b`."""
    if isinstance(statement, ast.Import) and len(statement.names) > 1:
        return [ast.copy_location(ast.Import([alias]), statement) for alias in statement.names]
    return [statement]


def compile_statement(statement: ast.stmt, file: str, flags: int) -> CodeType:
    code: CodeType = compile(ast.Module([statement], []), file, "exec", flags, dont_inherit=True)
    return code


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def build(
    code: str, file: str, cell_starts: Sequence[int]
) -> tuple[list[Statement], list[BrokenCode], list[ast.stmt]]:
    units: list[Statement] = []
    errors: list[BrokenCode] = []
    statements: list[ast.stmt] = []
    flags = 0

    def lose(broken: BrokenCode) -> None:
        errors.append(broken)
        names = (broken.name,) if broken.name else ()
        units.append(Statement("broken", broken.first, broken.last, names, None))

    for piece in parse(code, file, cell_starts):
        if isinstance(piece, BrokenCode):
            lose(piece)
            continue
        for statement in _apart(piece):
            try:
                compiled = compile_statement(statement, file, flags)
            except SyntaxError as error:
                lose(broken_from(error, statement))
                continue
            except (RecursionError, ValueError):
                problem: Any = ("this is nested too deeply", (file, statement.lineno, 1, ""))
                lose(broken_from(SyntaxError(*problem), statement))
                continue
            flags |= compiled.co_flags & LAZY_ANNOTATIONS
            span = first_line(statement), statement.end_lineno or statement.lineno
            units.append(Statement(_kind(statement), *span, tuple(_bound(statement)), compiled))
            statements.append(statement)
    return units, errors, statements


def inner_imports(code: str, statements: Sequence[ast.stmt]) -> dict[str, list[str]]:
    """For each definition, the modules that it imports when it runs."""
    found: dict[str, list[str]] = {}
    if _INNER_IMPORT.search(code):
        for statement in statements:
            if not isinstance(statement, _DEFINITIONS):
                continue
            for node in ast.walk(statement):
                if isinstance(node, ast.Import):
                    found.setdefault(statement.name, []).extend(a.name for a in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    found.setdefault(statement.name, []).append(node.module)
    return found

"""The reference with one slip, in every way that the operators allow."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from grader.analysis.main_guard import is_main_test
from grader.analysis.reach import DEFINITIONS
from grader.plan import Function, Plan
from grader.verify.coverage import Coverage
from grader.verify.mutation import operators
from grader.verify.reference_code import (
    ReferenceCode,
    is_docstring,
    parse,
    position_of,
)

_UNRUN = ("annotation", "returns", "decorator_list", "bases", "type_params", "pattern")
_CONTEXT = 60  # characters of the code around a change that its id may hold


class Mutant(NamedTuple):
    id: str  # "clamp: x < low -> x <= low". It holds no position, so other edits leave it alone
    file: str
    line: int
    code: str  # the whole file
    owner: str  # the graded function that answers for it
    reaching: tuple[str, ...]  # the functions whose cases run the changed statement
    users: tuple[str, ...]  # those that might, on other inputs


def id_key(mutant_id: str) -> str:
    """An id without what Python versions write differently."""
    return re.sub(r"""[\s()'"]""", "", mutant_id)


class _Compared(NamedTuple):
    """What the bank looks at besides values. A change to anything else cannot be noticed."""

    output: bool
    prompts: bool
    messages: bool
    asserts: bool
    copies: bool


def _compared(functions: list[Function]) -> _Compared:
    steps = [e for f in functions for g in f.groups for case in g.cases for e in case.expected]
    return _Compared(
        output=any(e.printed is not None or e.pattern is not None for e in steps),
        prompts=any(e.prompts is not None for e in steps),
        messages=any(e.raises and e.message is not None for e in steps),
        asserts=any(e.raises == "AssertionError" for e in steps),
        copies=any(f.new_object or f.arguments == "unchanged" for f in functions),
    )


def _is_unseen(node: ast.AST, parents: list[ast.AST], compared: _Compared) -> bool:
    """Whether nothing in this node can matter to a mark."""
    match parents[-1:], node:
        case _, ast.Expr(ast.Call(ast.Name("print"), keywords=keywords)):
            files = [ast.unparse(k.value) for k in keywords if k.arg == "file"]
            return files in (["sys.stderr"], ["stderr"]) or not (files or compared.output)
        case _, ast.Expr(ast.Call(ast.Attribute(ast.Name("logging" | "logger" | "warnings")))):
            return True
        case _, ast.Assert():
            return not compared.asserts
        case _, ast.keyword(arg="encoding" | "newline" | "flush"):
            return True
        case [ast.Call(func=ast.Name("input"))], _:
            return not compared.prompts
        case [ast.Raise()], _:
            return not compared.messages
        case [ast.Assert(msg=message)], _ if node is message:
            return not compared.messages
    return is_docstring(node) or is_main_test(node)


def _changes(
    node: ast.AST, parents: list[ast.AST], compared: _Compared
) -> Iterator[tuple[list[ast.AST], ast.AST]]:
    """Each is the path down to a node, and what replaces that node."""
    if _is_unseen(node, parents, compared):
        return
    path = [*parents, node]
    is_copy = isinstance(node, ast.Call) and operators.callee(node) in operators.COPIES
    if isinstance(node, ast.stmt):
        yield from ((path, new) for new in operators.statements(node))
    elif isinstance(node, ast.expr) and (compared.copies or not is_copy):
        yield from ((path, new) for new in operators.expressions(node, parents))
    for field, value in ast.iter_fields(node):
        children = value if isinstance(value, list) else [value]
        for child in children:
            if isinstance(child, ast.AST) and field not in _UNRUN:
                yield from _changes(child, path, compared)


def _swap(parent: ast.AST, old: ast.AST, new: ast.AST) -> None:
    for field, value in ast.iter_fields(parent):
        if value is old:
            setattr(parent, field, new)
        elif isinstance(value, list):
            value[:] = [new if item is old else item for item in value]


def _written(node: ast.AST, path: list[ast.AST], new: ast.AST) -> str:
    """`node`, which is on the path, as it reads after the change."""
    if node is path[-1]:
        return ast.unparse(new)
    _swap(path[-2], path[-1], new)
    try:
        return ast.unparse(node)
    finally:
        _swap(path[-2], new, path[-1])


def _scope(path: list[ast.AST]) -> str:
    return ".".join(node.name for node in path if isinstance(node, DEFINITIONS))


def _description(path: list[ast.AST], new: ast.AST) -> str:
    """A bare `1 -> 2` would say too little, so a constant is shown with what holds it."""
    shown = path[-1]
    if not isinstance(shown, ast.Constant):
        return f"{ast.unparse(shown)} -> {ast.unparse(new)}"
    for outer in reversed(path[:-1]):
        text = ast.unparse(outer)
        if "\n" in text or len(id_key(text)) > _CONTEXT:
            break
        shown = outer
        if not isinstance(outer, ast.UnaryOp | ast.Slice | ast.keyword):
            break
    return f"{ast.unparse(shown)} -> {_written(shown, path, new)}"


class _Editor:
    """Changes one node's text, and leaves the rest of the file as its author wrote it."""

    def __init__(self, code: str) -> None:
        self._data = code.encode()
        self._starts = [0, 0, *accumulate(len(row) + 1 for row in self._data.split(b"\n"))]

    def edited(self, path: list[ast.AST], new: ast.AST) -> str | None:
        """None where the text cannot be made to say what the changed tree does."""
        top, old = path[1], path[-1]
        assert isinstance(old, ast.stmt | ast.expr) and isinstance(top, ast.stmt)
        start = self._starts[old.lineno] + old.col_offset
        end = self._starts[old.end_lineno or 0] + (old.end_col_offset or 0)
        first = min(node.lineno for node in (top, *getattr(top, "decorator_list", ())))
        head = self._data[self._starts[first] + top.col_offset : start]
        tail = self._data[end : self._starts[top.end_lineno or 0] + (top.end_col_offset or 0)]
        text, wanted = ast.unparse(new), _written(top, path, new)
        # Inside an f-string, the other kind of quote may be needed.
        for spelling in (text, f"({text})", text.replace("'", '"')):
            try:
                if ast.unparse(parse((head + spelling.encode() + tail).decode())) == wanted:
                    return (self._data[:start] + spelling.encode() + self._data[end:]).decode()
            except (SyntaxError, ValueError):
                continue
        return None


def _owner(scope: str, users: list[str]) -> str:
    parts = scope.split(".")
    named = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
    return next((name for name in named if name in users), users[0])


def mutants_of(plan: Plan, code: ReferenceCode, coverage: Coverage) -> list[Mutant]:
    found = []
    seen: Counter[str] = Counter()
    for file, tree in code.trees.items():
        editor = _Editor(code.texts[file])
        known = set()
        for top in tree.body:
            users = coverage.users(file, top)
            if not users:
                continue
            compared = _compared([plan.functions[name] for name in users])
            for path, new in _changes(top, [tree], compared):
                old = path[-1]
                assert isinstance(old, ast.stmt | ast.expr)
                changed = ast.dump(new) != ast.dump(old) and editor.edited(path, new)
                if not changed or changed in known:
                    continue
                known.add(changed)
                name = f"{_scope(path) or file}: {_description(path, new)}"
                seen[id_key(name)] += 1
                if seen[id_key(name)] > 1:
                    name += f" [{seen[id_key(name)]}]"
                owner = _owner(_scope(path), users)
                ranked = sorted(users, key=owner.__ne__)
                statement = next(n for n in reversed(path) if isinstance(n, ast.stmt))
                reaching = tuple(
                    n for n in ranked if n in coverage.reaching(position_of(file, statement))
                )
                found.append(Mutant(name, file, old.lineno, changed, owner, reaching, (*ranked,)))
    return found

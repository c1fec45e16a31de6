"""Make every slip that the operators allow in some code, and leave the rest of its text alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from grader.source.main_guard import is_main_guard, is_main_test
from grader.source.mutation import operators
from grader.source.trees import DEFINITIONS, callee, first_line, parse_quietly

_UNRUN = ("annotation", "returns", "decorator_list", "bases", "type_params", "pattern")


class Noticed(NamedTuple):
    """What the tests look at besides values. A change to anything else could not be caught."""

    output: bool = False
    prompts: bool = False
    messages: bool = False
    asserts: bool = False
    copies: bool = False


class Slip(NamedTuple):
    """One changed node, and the whole file with that change."""

    path: list[ast.AST]  # from the module down to the node
    new: ast.AST
    code: str

    @property
    def scope(self) -> str:
        """The definition that holds it, such as "Stack.push". It is empty at the top level."""
        return ".".join(node.name for node in self.path if isinstance(node, DEFINITIONS))


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_only_a_type(name: str, module: ast.Module, seen: frozenset[str] = frozenset()) -> bool:
    """Whether a top-level name is read, but only by annotations and by other such names."""
    is_read = False
    nodes: list[tuple[ast.AST, ast.stmt, bool]] = [(top, top, False) for top in module.body]
    for node, top, is_annotation in nodes:
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            match top:
                case _ if is_annotation:
                    is_read = True
                case ast.Assign([ast.Name(other)]) if other not in seen and _is_only_a_type(
                    other, module, seen | {name}
                ):
                    is_read = True
                case _:
                    return False
        hints = getattr(node, "annotation", None), getattr(node, "returns", None)
        nodes += [
            (part, top, is_annotation or part in hints) for part in ast.iter_child_nodes(node)
        ]
    return is_read


def _is_unseen(node: ast.AST, parents: list[ast.AST], noticed: Noticed) -> bool:
    """Whether nothing in this node can matter to a mark."""
    match parents[-1:], node:
        case _, ast.Expr(ast.Call(ast.Name("print"), keywords=keywords)):
            files = [ast.unparse(k.value) for k in keywords if k.arg == "file"]
            return files in (["sys.stderr"], ["stderr"]) or not (files or noticed.output)
        case _, ast.Expr(ast.Call(ast.Attribute(ast.Name("logging" | "logger" | "warnings")))):
            return True
        case [ast.Module() as module], ast.Assign([ast.Name(name)]):
            return _is_only_a_type(name, module)
        case _, ast.Assert():
            return not noticed.asserts
        case _, ast.keyword(arg="encoding" | "newline" | "flush"):
            return True
        case [ast.Call(func=ast.Name("input"))], _:
            return not noticed.prompts
        case [ast.Raise()], _:
            return not noticed.messages
        case [ast.Assert(msg=message)], _ if node is message:
            return not noticed.messages
    return is_docstring(node) or is_main_test(node)


def _changes(
    node: ast.AST, parents: list[ast.AST], noticed: Noticed
) -> Iterator[tuple[list[ast.AST], ast.AST]]:
    """Each is the path down to a node, and what replaces that node."""
    if _is_unseen(node, parents, noticed):
        return
    path = [*parents, node]
    is_copy = isinstance(node, ast.Call) and callee(node) in operators.COPIES
    if isinstance(node, ast.stmt):
        yield from ((path, new) for new in operators.statements(node))
    elif isinstance(node, ast.expr) and (noticed.copies or not is_copy):
        yield from ((path, new) for new in operators.expressions(node, parents))
    for field, value in ast.iter_fields(node):
        children = value if isinstance(value, list) else [value]
        for child in children:
            if isinstance(child, ast.AST) and field not in _UNRUN:
                yield from _changes(child, path, noticed)


def _swap(parent: ast.AST, old: ast.AST, new: ast.AST) -> None:
    for field, value in ast.iter_fields(parent):
        if value is old:
            setattr(parent, field, new)
        elif isinstance(value, list):
            value[:] = [new if item is old else item for item in value]


def written(node: ast.AST, path: list[ast.AST], new: ast.AST) -> str:
    """`node`, which is on the path, as it reads after the change."""
    if node is path[-1]:
        return ast.unparse(new)
    _swap(path[-2], path[-1], new)
    try:
        return ast.unparse(node)
    finally:
        _swap(path[-2], new, path[-1])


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
        head = self._data[self._starts[first_line(top)] + top.col_offset : start]
        tail = self._data[end : self._starts[top.end_lineno or 0] + (top.end_col_offset or 0)]
        text, wanted = ast.unparse(new), written(top, path, new)
        # Inside an f-string, the other kind of quote may be needed.
        for spelling in (text, f"({text})", text.replace("'", '"')):
            try:
                if ast.unparse(parse_quietly((head + spelling.encode() + tail).decode())) == wanted:
                    return (self._data[:start] + spelling.encode() + self._data[end:]).decode()
            except (SyntaxError, ValueError):
                continue
        return None


def slips_within(code: str, tree: ast.Module, top: ast.stmt, noticed: Noticed) -> Iterator[Slip]:
    """Give each distinct slip in one top-level statement of `tree`, which is `code` parsed."""
    editor, known = _Editor(code), set()
    for path, new in _changes(top, [tree], noticed):
        changed = ast.dump(new) != ast.dump(path[-1]) and editor.edited(path, new)
        if changed and changed not in known:
            known.add(changed)
            yield Slip(path, new, changed)


def slips_in(code: str) -> list[tuple[str, str]]:
    """List the scope and the changed code of each slip that could change a value."""
    tree = parse_quietly(code)
    tops = (top for top in tree.body if not is_main_guard(top))
    return [
        (one.scope, one.code) for top in tops for one in slips_within(code, tree, top, Noticed())
    ]

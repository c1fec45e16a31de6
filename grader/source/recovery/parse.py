"""Parse a student's file so that a syntax error costs only the definition that holds it.

CPython's parser decides what is valid. Nothing is repaired: a piece is kept as written, or lost.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from grader.source.recovery.logical_lines import LogicalLine, logical_lines
from grader.source.recovery.messages import describe
from grader.source.recovery.older_python import RUNNING, Version, parse_as
from grader.source.recovery.split import Piece, defined_name, member_indent, split
from grader.source.trees import REFUSALS, first_line

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MAX_CLASS_DEPTH = 5
# Before 3.12 the parser raises a bare MemoryError for deep nesting too. In code of fewer
# characters than this, that is the only cause.
_LONG = 50_000
# Given a real file's name, Python would read that file to place an error in a part of it.
_NO_FILE = "<piece>"


class BrokenCode(NamedTuple):
    """A piece of the file that Python refuses. Lines and columns count from 1."""

    first: int
    last: int
    name: str  # what it would have defined: "f", "Account", "Account.deposit", or ""
    line: int
    column: int
    message: str


def parse(
    code: str, filename: str, cell_starts: Sequence[int] = (), python: Version = RUNNING
) -> list[ast.stmt | BrokenCode]:
    """The top-level statements in file order. A class comes after the members that it lost."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not cell_starts:
            return _parse_cell(code, filename, 0, python)
        rows = code.split("\n")
        edges = sorted({0, len(rows), *(start - 1 for start in cell_starts)})
        return [
            item
            for start, end in pairwise(edges)
            for item in _parse_cell("\n".join(rows[start:end]) + "\n", filename, start, python)
        ]


def broken_from(error: SyntaxError, statement: ast.stmt) -> BrokenCode:
    """The loss of a statement that parses but does not compile."""
    first = first_line(statement)
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            pass
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            pass
        case _:
            name = ""
    last, column = statement.end_lineno or first, max(error.offset or 1, 1)
    return BrokenCode(first, last, name, error.lineno or first, column, describe(error.msg, ""))


def _parse_cell(
    code: str, filename: str, offset: int, python: Version
) -> list[ast.stmt | BrokenCode]:
    refusal = None
    try:
        tree = parse_as(code, filename, python)
        if not any(map(is_misplaced, tree.body)):
            return list(ast.increment_lineno(tree, offset).body if offset else tree.body)
    except REFUSALS as error:
        if isinstance(error, MemoryError) and not error.args and len(code) > _LONG:
            raise  # no line is at fault, so this is not a syntax error
        refusal = error
    recovery = _Recovery(code, offset, python)
    items = recovery.block(logical_lines(code), "", "")
    if refusal and not any(isinstance(item, BrokenCode) for item in items):
        # The fault lies between statements, and must still be reported.
        row = min(getattr(refusal, "lineno", 0) or 1, len(recovery.rows)) - 1
        fault = recovery.broken(refusal, row, row + 1, "", 0)
        items.append(fault)
        items.sort(key=lambda item: item.first if isinstance(item, BrokenCode) else item.lineno)
    return items


def is_misplaced(statement: ast.stmt) -> bool:
    """Whether a statement that parses holds an error whose cost only recovery can settle."""
    if isinstance(statement, ast.ClassDef):
        try:
            _compile([statement])
        except REFUSALS:
            return True
        return False
    return any(
        isinstance(inner, ast.Return) or isinstance(getattr(inner, "value", None), ast.Yield)
        for inner in _outside_functions(statement)
    )


def _outside_functions(statement: ast.stmt) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if not isinstance(node, _FUNCTIONS):
            yield node
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                pending += getattr(node, part, ())


def _compile(statements: list[ast.stmt]) -> None:
    compile(ast.Module(statements, []), _NO_FILE, "exec", dont_inherit=True)


def _renumbered(message: str, shift: int) -> str:
    return re.sub(r"(?<=\bline )\d+", lambda number: str(int(number[0]) + shift), message)


def _always_leaves(statement: ast.stmt) -> bool:
    """Whether no line added after this statement, or to its last function, could ever run."""
    pending = [statement.body[-1] if isinstance(statement, ast.ClassDef) else statement]
    if not isinstance(pending[0], _FUNCTIONS):
        return isinstance(statement, ast.ClassDef)
    pending = pending[0].body[-1:]
    while pending:
        match pending.pop():
            case ast.Return() | ast.Raise():
                pass
            case ast.If(_, body, orelse) if orelse:
                pending += (body[-1], orelse[-1])
            case ast.With(_, body):
                pending.append(body[-1])
            case ast.Try(body, handlers, orelse):
                pending += ((orelse or body)[-1], *(handler.body[-1] for handler in handlers))
            case _:
                return False
    return True


class _Recovery:
    """Parses the pieces of one file or cell. `margin` is the indentation of a class's members."""

    def __init__(self, code: str, offset: int, python: Version) -> None:
        self.rows = code.split("\n")
        self.offset = offset
        self.python = python

    def block(
        self, lines: list[LogicalLine], margin: str, owner: str
    ) -> list[ast.stmt | BrokenCode]:
        def is_finished(piece: Piece) -> bool:
            try:
                return _always_leaves(self._statements(piece, margin)[-1])
            except (*REFUSALS, IndexError):
                return False

        items: list[ast.stmt | BrokenCode] = []
        for piece in split(lines, len(margin.expandtabs(8)), is_finished):
            for item in self._piece(piece, margin, owner):
                previous = items[-1] if items else None
                if isinstance(item, BrokenCode) and isinstance(previous, BrokenCode):
                    # The prose of an unclosed docstring is not a list of further mistakes.
                    is_prose = not item.name and previous.message.startswith("Unterminated triple")
                    if is_prose:
                        items[-1] = previous._replace(last=item.last)
                        continue
                items.append(item)
        return items

    def _piece(self, piece: Piece, margin: str, owner: str) -> Sequence[ast.stmt | BrokenCode]:
        first, end = piece.lines[0].row, piece.lines[-1].end
        shift = first - (2 if margin else 0)
        try:
            statements = self._statements(piece, margin)
        except REFUSALS as error:
            assigned = re.match(r"([^\W\d]\w*)\s*=(?!=)", piece.header.text)
            name = defined_name(piece.header) or (assigned[1] if assigned else "")
            name = f"{owner}.{name}" if owner and name else name
            may_divide = piece.is_class and name.count(".") < _MAX_CLASS_DEPTH
            rest = self._class(piece, margin, name) if may_divide else []
            return rest or [self.broken(error, first, end, name, shift)]
        return [ast.increment_lineno(statement, shift + self.offset) for statement in statements]

    def _statements(self, piece: Piece, margin: str) -> list[ast.stmt]:
        source = "\n".join(self.rows[piece.lines[0].row : piece.lines[-1].end])
        statements = self._parse(source, margin)
        if margin or piece.rejoined or piece.is_class:
            _compile(statements)
        if not margin:
            return statements
        holder = statements[0]
        if len(statements) > 1 or not isinstance(holder, ast.ClassDef):
            message = "unindent does not match any outer indentation level"
            raise IndentationError(message, (_NO_FILE, statements[-1].lineno, 1, ""))
        return holder.body[1:]

    def _parse(self, source: str, margin: str) -> list[ast.stmt]:
        opening = f"class _:\n{margin}pass\n" if margin else ""
        return parse_as(f"{opening}{source}\n", _NO_FILE, self.python).body

    def _class(self, piece: Piece, margin: str, name: str) -> list[ast.stmt | BrokenCode]:
        """The lost members and then the class without them; nothing if the class itself is lost."""
        first, body = piece.lines[0].row, piece.body
        if not body or (level := member_indent(body)) <= piece.header.indent:
            return []
        row = self.rows[next(line.row for line in body if line.indent == level)]
        inner = row[: len(row) - len(row.lstrip(" \t"))] or " " * level
        header = "\n".join(self.rows[first : piece.header.end])
        try:
            node = self._parse(f"{header}\n{inner}pass", margin)[0]
        except REFUSALS:
            return []
        if margin and isinstance(node, ast.ClassDef):
            node = node.body[-1]
        items = self.block(body, inner, name)
        lost = [item for item in items if isinstance(item, BrokenCode)]
        if not lost or not isinstance(node, ast.ClassDef):
            return []
        ast.increment_lineno(node, first - (2 if margin else 0) + self.offset)
        node.body = [item for item in items if not isinstance(item, BrokenCode)] or node.body
        node.end_lineno = body[-1].end + self.offset
        node.end_col_offset = len(self.rows[body[-1].end - 1].encode("utf-8", "replace"))
        return [*lost, node]

    def broken(
        self, error: BaseException, first: int, end: int, name: str, shift: int
    ) -> BrokenCode:
        """The loss of rows `first` to `end`. Adding `shift` to the error's lines gives ours."""
        row, column, message = first, 1, "this is nested too deeply for Python to read"
        for index in range(first, end):
            if found := re.search("[\0\ud800-\udfff]", self.rows[index]):
                row, column = index, found.start() + 1
                message = f"invalid non-printable character U+{ord(found[0]):04X}"
                break
        else:
            if isinstance(error, SyntaxError):
                row = min(max((error.lineno or 1) - 1 + shift, first), end - 1)
                while row > first and not self.rows[row].strip(" \t"):
                    row -= 1
                text = self.rows[row]
                column = min(max(error.offset or 1, 1), len(text) + 1)
                if isinstance(error, IndentationError) and text.strip():
                    column = len(text) - len(text.lstrip()) + 1
                message = _renumbered(error.msg, shift + self.offset)
            elif isinstance(error, ValueError):
                message = str(error)
        while end - 1 > row and not self.rows[end - 1].strip():
            end -= 1
        base = self.offset + 1
        explained = describe(message, self.rows[row])
        return BrokenCode(first + base, end - 1 + base, name, row + base, column, explained)

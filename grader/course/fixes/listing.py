"""The part of a file that one graded function uses, as rows that remember their lines."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from typing import NamedTuple

from grader.course.fixes.rows import CodeRow, Draft, ParsedLine, keyword_of
from grader.model.plan import Function
from grader.source.reach import Dependencies
from grader.source.recovery.logical_lines import logical_lines
from grader.source.recovery.parse import BrokenCode, parse
from grader.source.trees import REFUSALS, first_line
from grader.values.request import Program, parse_request

# The judge itself parses what it searches, so it takes only files of a homework's size.
MAX_CHARACTERS = 200_000
MOST_ROWS = 300  # of one function and all that it uses


class LineSpan(NamedTuple):
    """The lines of the file that hold a row, counted from 0. Several rows may share them."""

    start: int
    end: int


class RowListing(NamedTuple):
    """Some top-level statements as rows. Comments and docstrings are not rows."""

    rows: Draft
    spans: tuple[LineSpan, ...]  # one for each row


def names_used(function: Function) -> list[str]:
    """List the names that a function's cases take from the student's file."""
    names = [function.name.partition(".")[0]]
    for case in (case for group in function.groups for case in group.cases):
        request = parse_request(case.request)
        if not isinstance(request, Program) and request.names:
            names += request.names.uses
    return list(dict.fromkeys(names))


class ParsedFile:
    """A file's valid top-level statements. It has none if it is too large."""

    def __init__(self, code: str) -> None:
        self.lines = code.split("\n")
        pieces = parse(code, "<fixes>") if len(code) <= MAX_CHARACTERS else []
        self.statements = [piece for piece in pieces if isinstance(piece, ast.stmt)]
        self.broken = [piece for piece in pieces if isinstance(piece, BrokenCode)]
        self.imports = [s for s in self.statements if isinstance(s, ast.Import | ast.ImportFrom)]
        # Of two definitions of one name, only the later counts.
        last = {getattr(statement, "name", None): statement for statement in self.statements}
        self._live = [
            statement
            for statement in self.statements
            if not isinstance(statement, ast.FunctionDef) or last[statement.name] is statement
        ]
        self._needed: dict[tuple[tuple[str, ...], frozenset[str]], list[ast.stmt]] = {}

    def needed_by(self, names: Iterable[str], stop_at: Collection[str] = ()) -> list[ast.stmt]:
        """List, in the file's order, the statements besides imports that these names depend on.

        The functions in `stop_at` are left out, and so is what only they need.
        """
        key = tuple(names), frozenset(stop_at)
        if key not in self._needed:
            statements = [s for s in self._live if getattr(s, "name", "") not in stop_at]
            needed = set(Dependencies(statements).reached(key[0])).difference(self.imports)
            self._needed[key] = [statement for statement in statements if statement in needed]
        return self._needed[key]

    def listing(self, statements: Iterable[ast.stmt]) -> RowListing:
        rows: list[CodeRow] = []
        spans: list[LineSpan] = []
        for statement in statements:
            span = LineSpan(first_line(statement) - 1, statement.end_lineno or 0)
            if spans and span.start < spans[-1].end:  # it shares a line with the last
                continue
            for row, own in self._rows_in(span):
                rows.append(CodeRow(row.depth, row.text, len(rows), is_changed=False))
                spans.append(own)
        return RowListing(tuple(rows), tuple(spans))

    def _rows_in(self, span: LineSpan) -> list[tuple[CodeRow, LineSpan]]:
        found: list[tuple[CodeRow, LineSpan]] = []
        indents: list[int] = []
        for line in logical_lines("\n".join(self.lines[span.start : span.end])):
            while indents and indents[-1] >= line.indent:
                indents.pop()
            depth = len(indents)
            indents.append(line.indent)
            if line.text == '""' and found and not _opens_plain_block(found[-1][0], depth):
                continue
            own = LineSpan(span.start + line.row, span.start + line.end)
            text = "\n".join(self.lines[own.start : own.end]).strip()
            if line.text == '""':
                text = "pass"
            try:
                rows = ParsedLine(text, line.text.endswith(":")).rows()
            except REFUSALS:  # such as `match x:`, which cannot be read apart from its cases
                rows = [CodeRow(0, text)]
            found += ((row.at_depth(row.depth + depth), own) for row in rows)
        return found


def _opens_plain_block(previous: CodeRow, depth: int) -> bool:
    return previous.depth < depth and keyword_of(previous.text) not in ("def", "class")

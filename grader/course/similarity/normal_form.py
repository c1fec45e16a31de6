"""A file written out afresh from its syntax tree, so that no formatter can change how it looks."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from grader.source.recovery.parse import BrokenCode, parse
from grader.source.trees import DEFINITIONS, REFUSALS, first_line, parse_quietly


class NormalLine(NamedTuple):
    text: str
    origin: range  # the lines of the file that it stands for


def _clauses(statement: ast.stmt) -> list[ast.stmt | ast.ExceptHandler]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.stmt | ast.ExceptHandler)]


def _own_lines(clause: ast.stmt | ast.ExceptHandler, rows: list[str]) -> range:
    """A clause's lines without those of its body, and with an `else:` that leads to it."""
    first = first_line(clause) if isinstance(clause, ast.stmt) else clause.lineno
    body = getattr(clause, "body", None)
    last = first_line(body[0]) - 1 if body else clause.end_lineno or first
    follows_else = first > 1 and rows[first - 2].strip() in ("else:", "finally:")
    return range(first - follows_else, max(first, last) + 1)


def _rewritten(statement: ast.stmt, rows: list[str]) -> list[NormalLine]:
    code = ast.unparse(statement)
    (again,) = parse_quietly(code).body
    pairs = zip(_clauses(again), _clauses(statement), strict=True)
    origins = {new.lineno: _own_lines(old, rows) for new, old in pairs}
    return [
        NormalLine(text, origins.get(n, range(0))) for n, text in enumerate(code.split("\n"), 1)
    ]


def _as_written(first: int, last: int, rows: list[str]) -> list[NormalLine]:
    numbered = enumerate(rows[first - 1 : last], first)
    return [NormalLine(text, range(number, number + 1)) for number, text in numbered]


def normal_lines(source: str) -> Iterator[NormalLine]:
    """Definitions come last, so it makes no difference where they stood among other statements.

    A statement that Python refuses stays as it was written, and does not spoil the rest.
    """
    rows = source.split("\n")
    for piece in sorted(parse(source, "<similar>"), key=lambda one: isinstance(one, DEFINITIONS)):
        if isinstance(piece, BrokenCode):
            yield from _as_written(piece.first, piece.last, rows)
            continue
        try:
            yield from _rewritten(piece, rows)
        except REFUSALS:  # it is nested too deeply to write out
            yield from _as_written(first_line(piece), piece.end_lineno or piece.lineno, rows)

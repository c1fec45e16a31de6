"""Code as a list of rows, which is the form in which the search edits it.

A row is one simple statement or one header, such as `else:`, in the spelling of `ast.unparse`. A
draft is the student's rows after some changes, or none.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from grader.source.trees import REFUSALS, parse_quietly

INDENT = "    "
CLAUSES = frozenset(("elif", "else", "except", "finally"))
EXITS = frozenset(("return", "raise", "break", "continue"))
LOOPS = frozenset(("for", "while"))
CACHED = 1 << 14  # rows whose analysis is remembered
LONGEST_EDITED = 400  # characters; a longer row is pasted data, and is left alone

_DEEPEST = 80  # levels of a syntax tree
_KEYWORDS = CLAUSES | EXITS | LOOPS | {"if", "def", "class", "try", "with", "pass", "import"}
_FIRST_WORD = re.compile(r"\w*")
_TOKEN = re.compile(
    r"""[a-zA-Z]{0,2}(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\#.*|\d+\.\d*|\w+"""
    r"|(?://|\*\*|<<|>>|[-+*/%<>=!:&|^])=|//|\*\*|<<|>>|->|\S"
)
# What must come before a clause for Python to read it.
_OPENERS = {"elif": "if 0:0\n", "else": "if 0:0\n", "except": "try:0\n", "finally": "try:0\n"}


class CodeRow(NamedTuple):
    """One statement or header, and how many blocks it is inside."""

    depth: int
    text: str
    origin: int = -1  # the index of the student's row that it was made from, if any
    is_changed: bool = True

    def with_text(self, text: str) -> CodeRow:
        return CodeRow(self.depth, text, self.origin)

    def at_depth(self, depth: int) -> CodeRow:
        return CodeRow(depth, self.text, self.origin)


Draft = tuple[CodeRow, ...]


@lru_cache(CACHED)
def keyword_of(text: str) -> str:
    """Give the keyword that says what kind of row this is. An assignment or a call has none."""
    word = _FIRST_WORD.findall(text)[0]
    return str(word) if word in _KEYWORDS else ""


def is_header(text: str) -> bool:
    return text.endswith(":")


def token_matches(text: str) -> list[re.Match[str]]:
    """Find the tokens and comments of a statement, which need not be valid."""
    return list(_TOKEN.finditer(text))


@lru_cache(CACHED)
def tokens_of(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def _is_too_deep(tree: ast.AST) -> bool:
    level = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


class ParsedLine:
    """One logical line, parsed inside as much other code as Python needs to accept it."""

    def __init__(self, text: str, opens_block: bool) -> None:
        """Raise one of `REFUSALS` if the line is not valid."""
        word = keyword_of(text)
        opener = _OPENERS.get(word, "")
        closer = "\n pass" if opens_block else ""
        if word == "try":
            closer += "\nfinally:0"
        elif text.startswith("@"):
            closer = "\ndef _():0"
        self._before = 2 if opener else 0  # lines, once it is written out again
        self._after = closer.count("\n") + closer.count(":0")
        self.line_number = 2 if opener else 1
        self.tree = parse_quietly(opener + text + closer)
        if len(text) > _DEEPEST and _is_too_deep(self.tree):
            raise RecursionError("this line is too deeply nested to be written out again")

    def nodes(self) -> list[ast.AST]:
        """List the nodes that are written on the line itself."""
        return [n for n in ast.walk(self.tree) if getattr(n, "lineno", 0) == self.line_number]

    def rows(self) -> list[CodeRow]:
        """Write the line out again. It makes several rows if it is like `if x: return y`."""
        lines = [line for line in ast.unparse(self.tree).split("\n") if line]
        own = lines[self._before : len(lines) - self._after]
        return [
            CodeRow((len(line) - len(line.lstrip())) // len(INDENT), line.lstrip()) for line in own
        ]


def parse_row(text: str) -> ParsedLine | None:
    try:
        return ParsedLine(text, is_header(text))
    except REFUSALS:
        return None


@lru_cache(CACHED)
def respelled(text: str) -> str:
    """Give a row's text as `ast.unparse` spells it, or unchanged if it is not valid."""
    parsed = parse_row(text)
    rows = parsed.rows() if parsed else []
    return rows[0].text if len(rows) == 1 else text


class RowNames(NamedTuple):
    """The variables that a row reads, and those that it binds."""

    read: frozenset[str]
    bound: frozenset[str]


@lru_cache(CACHED)
def names_in(text: str) -> RowNames:
    parsed = parse_row(text)
    nodes = parsed.nodes() if parsed else []
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    for node in nodes:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            bound.discard(node.target.id)
            read.add(node.target.id)
    return RowNames(frozenset(read), frozenset(bound))


def block_end(draft: Draft, index: int) -> int:
    """Give the index after the row at `index` and the rows that are indented under it."""
    end = index + 1
    while end < len(draft) and draft[end].depth > draft[index].depth:
        end += 1
    return end


def statement_end(draft: Draft, index: int) -> int:
    """Give the index after a whole statement, its `elif` and `else` included."""
    end = block_end(draft, index)
    while end < len(draft) and draft[end].depth == draft[index].depth:
        if keyword_of(draft[end].text) not in CLAUSES:
            break
        end = block_end(draft, end)
    return end


def ends_of(draft: Draft, index: int) -> list[int]:
    """Give the index after a row's own block, and that after its whole statement if it differs."""
    return list(dict.fromkeys((block_end(draft, index), statement_end(draft, index))))


def enclosing(draft: Draft, index: int) -> Iterator[int]:
    """Give the indexes of the headers that a row lies under, the nearest first."""
    depth = draft[index].depth
    for above in reversed(range(index)):
        if draft[above].depth < depth:
            depth = draft[above].depth
            yield above


def spliced(draft: Draft, start: int, end: int, rows: Iterable[CodeRow] = ()) -> Draft:
    return (*draft[:start], *rows, *draft[end:])


def shifted(rows: Iterable[CodeRow], by: int) -> list[CodeRow]:
    return [row.at_depth(row.depth + by) for row in rows]


def source_of(rows: Iterable[CodeRow]) -> str:
    return "".join(f"{INDENT * row.depth}{row.text}\n" for row in rows)

"""Refuse syntax that the course's Python lacks, where a kit is checked on a newer one.

Python's parser does much of this when it is given a `feature_version`. It does not do so for
f-strings or for a star in brackets, and for a block it names the last line instead of the first.
"""

from __future__ import annotations

import ast
import io
import sys
import tokenize
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

Version = tuple[int, int]
RUNNING: Version = sys.version_info[0], sys.version_info[1]
_FREE_F_STRINGS = (3, 12)


class _Use(NamedTuple):
    """A place that needs some version of Python."""

    line: int
    column: int  # from 0
    since: Version
    what: str  # completes "Python 3.11 does not allow ..."
    advice: str = ""


def _in_f_strings(code: str) -> Iterator[_Use]:
    quotes: list[str] = []  # of the f-strings that are open, the outermost first
    recent: deque[tokenize.TokenInfo] = deque(maxlen=2)
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        kind, text = tokenize.tok_name[token.type], token.string
        # Those within whose braces the token lies.
        around = quotes[:-1] if kind in ("FSTRING_MIDDLE", "FSTRING_END") else quotes
        what, advice = "", ""
        if any(quote in text for quote in around):
            what, advice = "the same kind of quote", "Use the other kind there."
        elif around and "\\" in text:
            what, advice = "a backslash", "Put that text in a variable first."
        elif around and kind == "COMMENT":
            what = "a comment"
        elif "\n" in text and any(len(quote) == 1 for quote in around):
            what, advice = "a line break", "Keep it on one line."
        elif around and recent[0].string == "!" and recent[1].end != token.start:
            what = f"a space after !{recent[1].string}"
        recent.append(token)
        if what:
            yield _Use(*token.start, _FREE_F_STRINGS, f"{what} inside an f-string's braces", advice)
        if kind == "FSTRING_START":
            quotes.append(text.lstrip("fFrR"))
        elif kind == "FSTRING_END":
            quotes.pop()


def _is_bare(items: ast.Tuple) -> bool:
    """Say whether a tuple is written without brackets of its own."""
    first = items.elts[0]
    return (items.lineno, items.col_offset) == (first.lineno, first.col_offset)


def _in_tree(tree: ast.Module) -> Iterator[_Use]:
    for node in ast.walk(tree):
        place = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        if type(node).__name__ == "TryStar":
            yield _Use(*place, (3, 11), "except* in this try statement")
        if getattr(node, "type_params", ()):
            yield _Use(*place, (3, 12), "type parameters in square brackets")
        match node:
            case ast.Subscript(slice=ast.Tuple([_, *_]) as items) if _is_bare(items):
                if any(isinstance(item, ast.Starred) for item in items.elts):
                    yield _Use(*place, (3, 11), "a * in an index")
            case ast.arg(annotation=ast.Starred()):
                yield _Use(*place, (3, 11), "a * in an annotation")
            case ast.ExceptHandler(ast.Tuple([_, *_]) as kinds) if _is_bare(kinds):
                yield _Use(*place, (3, 14), "this without brackets", "Write except (A, B).")


def parse_as(code: str, filename: str, python: Version) -> ast.Module:
    """Parse code as that version of Python would, if it is no newer than this one."""
    tree = ast.parse(code, filename)
    if python >= RUNNING:
        return tree
    uses = list(_in_tree(tree))
    has_f_string = any(isinstance(node, ast.JoinedStr) for node in ast.walk(tree))
    if has_f_string and python < _FREE_F_STRINGS <= RUNNING:
        uses += _in_f_strings(code)
    course = "your course uses Python {}.{}".format(*python)
    if use := min((use for use in uses if use.since > python), default=None):
        message = f"{course}, which does not allow {use.what}. {use.advice}".strip()
        raise SyntaxError(message, (filename, use.line, use.column + 1, ""))
    try:
        return ast.parse(code, filename, feature_version=python)
    except SyntaxError as error:
        error.msg = f"{error.msg}, and {course}"
        raise

"""The student's code as HTML. Highlighting is the slowest part of a page: only excerpts get it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from grader.report.escape import clip, escape_controls
from grader.report.markup import text
from grader.result import FunctionResult, Line, Result

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_EXCERPT = 60  # lines
_LINE = 240  # characters
_LISTING = 150_000  # characters
_CLASSES = {
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Literal.String": "s",
    "Token.Literal.Number": "n",
    "Token.Comment": "c",
    "Token.Name.Function": "f",
    "Token.Name.Class": "f",
    "Token.Name.Builtin": "b",
}

Cells = tuple[tuple[int, int], ...]


@cache
def _lexer() -> Lexer:
    from pygments.lexers.python import PythonLexer

    return PythonLexer()


@cache
def _class_of(token: object) -> str:
    return next((name for kind, name in _CLASSES.items() if str(token).startswith(kind)), "")


@lru_cache(maxsize=64)  # the staff's page shows the same excerpts as the student's
def highlighted(code: str) -> list[str]:
    parts: list[str] = []
    for _, token, value in _lexer().get_tokens_unprocessed(code + "\n"):
        safe = value if value.isalnum() or value.isspace() else str(text(value))
        if name := _class_of(token):
            start = f'<span class="{name}">'
            safe = start + safe.replace("\n", f"</span>\n{start}") + "</span>"
        parts.append(safe)
    return "".join(parts).split("\n")[:-1]


def gutter(line: int, cells: Cells) -> str:
    """A line's number; in a notebook, its cell's number and its place in that cell."""
    for cell, first in reversed(cells):
        if first <= line:
            return f"{cell}:{line - first + 1}"
    return str(line)


def pointed_at(at: Line) -> Markup:
    """One line of code, with a caret under its column if it has one."""
    code = at.text.replace("\t", " ").replace("\n", " ").rstrip()
    start = len(code) - len(code.lstrip(" "))
    if not code:
        return Markup()
    if not at.column:
        return Markup(highlighted(escape_controls(clip(code[start:], _LINE)))[0])
    spot = max(at.column - 1, start)
    before, here, after = (
        code[max(start, spot - _LINE) : spot],
        code[spot : spot + 1],
        code[spot + 1 :],
    )
    caret = Markup('<mark class="caret">{}</mark>').format(text(here or " "))
    return text(before) + caret + text(clip(after, _LINE))


def excerpt(result: Result, function: FunctionResult, relevant: Sequence[Line]) -> Markup:
    """A function's definition, with the relevant lines marked. A long one is cut around them."""
    at = function.at
    if at is None or at.line < 1:
        return Markup()
    marked = {line.line for line in relevant if line.file == at.file}
    end = max(function.last_line, at.line)
    focus = min((line for line in marked if at.line <= line <= end), default=at.line)
    first = max(at.line, min(focus - _EXCERPT // 2, end - _EXCERPT + 1))
    last = min(end, first + _EXCERPT - 1)
    lines = result.sources.get(at.file, "").split("\n", last)[first - 1 : last]
    if not any(lines):
        return Markup()
    cells = result.cells.get(at.file, ())
    code = escape_controls("\n".join(clip(line, _LINE) for line in lines))
    shown = ['<span data-n="⋮"></span>'] * (first > at.line)
    for number, line in enumerate(highlighted(code), first):
        tag = "mark" if number in marked else "span"
        shown.append(f'<{tag} data-n="{gutter(number, cells)}">{line}\n</{tag}>')
    shown += ['<span data-n="⋮"></span>'] * (first + len(lines) <= end)
    return Markup(f'<pre class="source">{"".join(shown)}</pre>')


@lru_cache(maxsize=8)
def _listing(source: str, cells: Cells) -> Markup:
    code = clip(source, _LISTING).removesuffix("\n")
    total = code.count("\n") + 1
    numbers = "\n".join(gutter(n + 1, cells) for n in range(total)) if cells else _numbers(total)
    return Markup(f'<pre aria-hidden="true">{numbers}</pre><pre>\n{text(code)}</pre>')


@lru_cache(maxsize=256)
def _numbers(total: int) -> str:
    return "\n".join(map(str, range(1, total + 1)))


def listings(result: Result) -> list[tuple[str, Markup]]:
    """Each whole file, plain, beside its line numbers."""
    files = ((name, source) for name, source in result.sources.items() if source.strip())
    return [(name, _listing(source, result.cells.get(name, ()))) for name, source in files]

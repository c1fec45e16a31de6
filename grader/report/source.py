"""The student's code as HTML. Highlighting is the slowest part of a page: only excerpts get it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from grader.model.result import Definition, FixLine, FunctionResult, Line, Result
from grader.report.escape import escape_controls
from grader.report.markup import text
from grader.values.english import clip

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_EXCERPT = 60  # lines
_LINE = 240  # characters
_LISTING = 150_000  # characters
_DEEPEST = 24  # columns of indent that page.css has a class for
_GAP = '<span data-n="⋮"></span>'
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
    """Give a line's number or, in a notebook, its cell's number and its place in that cell."""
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


def code_line(number: str, code: str, html: str, tag: str = "span") -> str:
    """Give one row of a `source` block. If it has to wrap, it does so under its own indent."""
    spaced = code.expandtabs(4)
    indent = min(_DEEPEST, (len(spaced) - len(spaced.lstrip(" ")) + 1) // 2 * 2)
    depth = f' class="i{indent}"' if indent else ""
    return f'<{tag} data-n="{number}"{depth}>{html}\n</{tag}>'


def _excerpt(result: Result, definition: Definition, relevant: Sequence[Line]) -> Markup:
    """Show a definition with the relevant lines marked. A long one is cut around them."""
    at = definition.at
    marked = {line.line for line in relevant if line.file == at.file}
    end = max(definition.last_line, at.line)
    focus = min((line for line in marked if at.line <= line <= end), default=at.line)
    first = max(at.line, min(focus - _EXCERPT // 2, end - _EXCERPT + 1))
    last = min(end, first + _EXCERPT - 1)
    lines = result.sources.get(at.file, "").split("\n", last)[first - 1 : last]
    if at.line < 1 or not any(lines):
        return Markup()
    cells = result.cells.get(at.file, ())
    code = escape_controls("\n".join(clip(line, _LINE) for line in lines))
    shown = [_GAP] if first > at.line else []
    for number, (line, html) in enumerate(zip(lines, highlighted(code), strict=False), first):
        tag = "mark" if number in marked else "span"
        shown.append(code_line(gutter(number, cells), line, html, tag))
    if first + len(lines) <= end:
        shown.append(_GAP)
    return Markup(f'<pre class="source">{"".join(shown)}</pre>')


def excerpts(
    result: Result, function: FunctionResult, relevant: Sequence[Line]
) -> list[tuple[str, Markup]]:
    """Give a title and the code for a function, and for each of its own helpers."""
    if function.at is None:
        return []
    own = Definition("", function.at, function.last_line)
    titled = [(f"The code, from {function.at.label}", own)]
    titled += [(f"It uses {h.name}, from {h.at.label}", h) for h in function.own_helpers]
    shown = [(title, _excerpt(result, definition, relevant)) for title, definition in titled]
    return [(title, code) for title, code in shown if code]


def fix_diff(lines: Sequence[FixLine]) -> Markup:
    """Show a fix's removed and added lines among their neighbours."""
    rows = []
    for line in lines:
        tag, sign = {"kept": ("span", ""), "removed": ("del", "−"), "added": ("ins", "+")}[
            line.change
        ]
        number = line.label.rpartition(" ")[2]
        code = escape_controls(clip(line.text, _LINE))
        rows.append(code_line(f"{sign}{number}", code, highlighted(code)[0], tag))
    return Markup(f'<pre class="source fix">{"".join(rows)}</pre>') if rows else Markup()


class FileListing(NamedTuple):
    """One whole file."""

    file: str
    code: Markup
    findings: int = 0


@lru_cache(maxsize=8)
def _plain_listing(source: str, cells: Cells) -> Markup:
    code = clip(source, _LISTING).removesuffix("\n")
    total = code.count("\n") + 1
    numbers = "\n".join(gutter(n + 1, cells) for n in range(total)) if cells else _numbers(total)
    return Markup(
        f'<div class="listing" tabindex="0"><pre aria-hidden="true">{numbers}</pre>'
        f"<pre>\n{text(code)}</pre></div>"
    )


@lru_cache(maxsize=256)
def _numbers(total: int) -> str:
    return "\n".join(map(str, range(1, total + 1)))


def _annotated_listing(source: str, cells: Cells, findings: dict[int, list[str]]) -> Markup:
    rows = []
    for number, line in enumerate(clip(source, _LISTING).removesuffix("\n").split("\n"), 1):
        tag = "mark" if number in findings else "span"
        rows.append(code_line(gutter(number, cells), line, text(line), tag))
        for message in findings.get(number, ()):
            rows.append(f'<span class="finding">{text(message)}\n</span>')
    return Markup(f'<pre class="source">{"".join(rows)}</pre>')


def listings(result: Result) -> list[FileListing]:
    """Give each whole file beside its line numbers, with each finding under its line."""
    findings: dict[str, dict[int, list[str]]] = {}
    for function in result.functions.values():
        for note in function.notes:
            if note.kind == "finding" and note.at:
                lines = findings.setdefault(note.at.file, {})
                lines.setdefault(note.at.line, []).append(note.message)
    found = []
    for file, source in result.sources.items():
        cells = result.cells.get(file, ())
        if own := findings.get(file):
            total = sum(map(len, own.values()))
            found.append(FileListing(file, _annotated_listing(source, cells, own), total))
        elif source.strip():
            found.append(FileListing(file, _plain_listing(source, cells)))
    return found

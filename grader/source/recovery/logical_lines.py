"""Where statements begin in source that Python refuses, and that `tokenize` would give up on."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"""\#|\"\"\"|'''|["'()\[\]{}]""")
_QUOTE_OR_COMMENT = re.compile(r"""\#[^\n]*|\"\"\"|'''|["']""")
_STRING_END = {
    quote: re.compile(r"\\.|" + quote + (r"|\n" if len(quote) == 1 else ""), re.DOTALL)
    for quote in ('"""', "'''", '"', "'")
}
# No bracket can hold these words, so one that is still open here was never closed.
_NEVER_BRACKETED = re.compile(r"\s*(?:(?:async\s+)?def|class|return)\s")
_DEFINITION = re.compile(r"^([ \t]*)(?:async +)?(?:def +\w+ *\(|class +\w+ *[(:])", re.MULTILINE)
_FENCE = re.compile(r"""^["']{3}[ \t]*$""", re.MULTILINE)
_INVISIBLE = "\0\x1a\u200b\u200c\u200d\u2060\ufeff"
_MARGIN = re.compile(rf"[\s{_INVISIBLE}]*")
_UNCLOSED = 100  # the cost of supposing that a triple quote was never closed


class LogicalLine(NamedTuple):
    """A logical line. Rows are physical lines, from 0."""

    row: int
    end: int  # one past its last row
    indent: int
    text: str  # without margin, comments or the contents of strings
    gap: bool  # a blank row comes before it
    loose: bool  # it follows a bracket that is never closed, so it may belong inside


class OpenLine:
    """Follows rows one at a time, to tell whether the next one continues a statement."""

    def __init__(self) -> None:
        self.is_open = False
        self._quote = ""
        self._depth = 0

    def feed(self, row: str) -> None:
        at, joined = 0, row.endswith("\\")
        while True:
            if self._quote:
                at, closed = _string_end(row, at, self._quote)
                if closed or (len(self._quote) == 1 and not joined):
                    self._quote = ""
                if not closed:
                    break
            token = _TOKEN.search(row, at)
            if token is None or token[0] == "#":
                joined = joined and token is None
                break
            at = token.end()
            if token[0] in _STRING_END:
                self._quote = token[0]
            else:
                self._depth = max(0, self._depth + (1 if token[0] in "([{" else -1))
        self.is_open = bool(self._quote or self._depth or joined)


def logical_lines(code: str) -> list[LogicalLine]:
    rows = code.split("\n")
    masked, in_string = _masked(code, _unclosed_quotes(code))
    continued, loose = _bracketed(masked)
    starts = [row for row in range(len(rows)) if row not in in_string and row not in continued]
    lines: list[LogicalLine] = []
    gap = False
    for row, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        margin = _margin(masked[row])
        text = " ".join(masked[row:end])[len(margin) :].strip()
        if text or margin.strip(" \t\f") or "\0" in rows[row]:
            lines.append(LogicalLine(row, end, _width(margin), text, gap, row in loose))
            gap = False
        elif not rows[row].strip():
            gap = True
    # A row of invisible characters is an error too. It goes with whatever block it interrupts.
    indent = 0
    for index in reversed(range(len(lines))):
        if not lines[index].text:
            lines[index] = lines[index]._replace(indent=indent)
        indent = lines[index].indent
    return lines


@lru_cache(maxsize=2)  # a file is searched for what it defines, and then for what it imports
def without_prose(code: str) -> str:
    """Give the code with its comments gone and its strings emptied, in linear time.

    A triple quote that is never closed would hide real code, so then nothing is taken out.
    """
    end_mark = "end"
    *rows, last = _masked(f"{code}\n\n{end_mark}", {})[0]
    return "\n".join(rows) if last == end_mark else code


def _margin(row: str) -> str:
    found = _MARGIN.match(row)
    return found[0] if found else ""


def _width(margin: str) -> int:
    visible = re.sub(f"[{_INVISIBLE}]", "", margin.rpartition("\f")[2])
    return len(visible.expandtabs(8))


def _string_end(code: str, at: int, quote: str) -> tuple[int, bool]:
    """Where the string whose content starts at `at` stops, and whether a quote closes it."""
    for found in _STRING_END[quote].finditer(code, at):
        if found[0] == quote:
            return found.end(), True
        if found[0] == "\n":
            return found.start(), False
    return len(code), False


def _row_end(code: str, at: int) -> int:
    end = code.find("\n", at)
    return len(code) if end < 0 else end


def _next_triple(code: str, at: int) -> int:
    while found := _QUOTE_OR_COMMENT.search(code, at):
        if found[0] in ('"""', "'''"):
            return found.start()
        at = found.end() if found[0][0] == "#" else _string_end(code, found.end(), found[0])[0]
    return len(code)


def _unclosed_quotes(code: str) -> dict[int, int]:
    """The triple quotes that were never closed, and where the text of each is taken to end.

    One such quote turns the rest of the file inside out, and Python blames the last string.
    Each opening quote is either closed by the next or not, so the likeliest reading of the whole
    file is a shortest path.
    """
    breaks = [-1, *(found.start() for found in re.finditer("\n", code))]
    choices: dict[int, list[tuple[int, int, bool]]] = {}  # cost, next opening quote, unclosed
    pending = [first := _next_triple(code, 0)]
    while pending:
        at = pending.pop()
        if at in choices or at == len(code):
            continue
        row = bisect_right(breaks, at)
        row_end = breaks[row] if row < len(breaks) else len(code)
        end, closed = _string_end(code, at + 3, code[at : at + 3])
        options = choices[at] = []
        if closed:
            doubt = _doubt(code, breaks[row - 1] + 1, at, end) if end > row_end else 0
            options.append((doubt, _next_triple(code, end), False))
        if not closed or end > row_end:
            options.append((_UNCLOSED, _next_triple(code, row_end), True))
        pending += (following for _, following, _ in options)
    best = {len(code): (0, len(code), False)}
    for at in sorted(choices, reverse=True):
        totals = ((cost + best[to][0], to, unclosed) for cost, to, unclosed in choices[at])
        best[at] = min(totals, key=lambda total: total[0])
    found: dict[int, int] = {}
    at, fence = first, None
    while at < len(code):
        _, following, unclosed = best[at]
        if unclosed:
            found[at] = _row_end(code, at)
            if not _FENCE.match(code, at):
                fence = None
            elif fence is None or code[fence] != code[at]:
                fence = at
            else:  # old code, commented out in spite of its docstrings, must not come back
                found[fence], fence = found[at], None
        at = following
    return found


def _doubt(code: str, row_start: int, start: int, end: int) -> int:
    """How unlikely it is that the student meant `code[start:end]` as one string."""
    indent = _width(_margin(code[row_start:start]))
    content = code[start + 3 : end - 3]
    margins = [_width(found[1]) for found in _DEFINITION.finditer(content) if found.start()]
    after = code[end : min(end + 80, _row_end(code, end))].strip()
    word_follows = bool(re.match(r"(?!(?:if|else|for|in|is|not|and|or)\b)\w", after))
    if not margins or min(margins) > indent:
        return 2 * word_follows
    if word_follows:
        return 3 * _UNCLOSED
    before, _, last = content.rpartition("\n")
    if not after and not last.strip() and before.rstrip().endswith(":"):
        # It ends just where a docstring would begin.
        return 5 if _width(last) <= margins[-1] else (3 if indent else 1) * _UNCLOSED
    return 5 if min(margins) < indent else 1


def _masked(code: str, unclosed: dict[int, int]) -> tuple[list[str], set[int]]:
    """The rows with comments gone and strings emptied, and the rows that start inside a string."""
    parts = []
    in_string: set[int] = set()
    at = row = 0
    while found := _QUOTE_OR_COMMENT.search(code, at):
        parts.append(code[at : found.start()])
        row += parts[-1].count("\n")
        if found[0][0] == "#":
            at = found.end()
            continue
        if found.start() in unclosed:
            at = unclosed[found.start()]
        else:
            at = _string_end(code, found.end(), found[0])[0]
        breaks = code.count("\n", found.start(), at)
        parts.append('""' + "\n" * breaks)
        in_string.update(range(row + 1, row + breaks + 1))
        row += breaks
    return "".join([*parts, code[at:]]).split("\n"), in_string


def _bracketed(rows: list[str]) -> tuple[set[int], set[int]]:
    """The rows that surely continue a statement, and those after a bracket that never closes."""
    opened: list[int] = []
    reach = list(range(len(rows)))  # the last row that a bracket or backslash joins to each row
    loose: set[int] = set()
    for row, text in enumerate(rows):
        if _NEVER_BRACKETED.match(text):
            loose.update(range(opened[0] + 1, row) if opened else ())
            opened.clear()
        elif row and rows[row - 1].endswith("\\"):
            reach[row - 1] = row
        for bracket in re.findall(r"[()\[\]{}]", text):
            if bracket in "([{":
                opened.append(row)
            elif opened:
                reach[opened.pop()] = row
    loose.update(range(opened[0] + 1, len(rows)) if opened else ())
    continued = set()
    until = -1
    for row, last in enumerate(reach):
        if row <= until:
            continued.add(row)
        until = max(until, last)
    return continued, loose

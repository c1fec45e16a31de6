"""Divide a damaged block into the pieces that stand or fall together.

Indentation gives a first cut. Then a line that slipped out of its function is put back with it,
so that the function is lost whole and never runs with half a body.
"""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Callable

from grader.source.recovery.logical_lines import LogicalLine

_HEADER = re.compile(r"(?:async\s+)?(def|class)\b\s*(\w*)")
# "Def f(x):", "function f(x) {" or "f(x):" starts a new function, though Python cannot see it.
_BOTCHED = re.compile(r"(\w+)(?:\s+(\w+)\s*(?:\(|:$)|\s*\(.*\)\s*(?:->[^:]*)?:$)")
_METHOD = re.compile(r"(?:async\s+)?def\s+\w+\s*\(\s*(?:self|cls)\b")
_CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")
_COMPOUND = re.compile(r"(?:if|for|while|try|with|async)\b|.*:$")
_CALLED = re.compile(r"\b(\w+)\(")
_RETURN = re.compile(r"(?:^|:\s*)(?:return|yield)\b")


class Piece:
    """Logical lines that make one statement, or were meant to."""

    def __init__(self, line: LogicalLine) -> None:
        self.lines = [line]
        self.header_at = 0  # the index of its first line that is not a decorator
        self.rejoined = False  # lines that slipped out have been put back

    def add(self, line: LogicalLine) -> None:
        if self.header.text.startswith("@") and (line.text[:1] == "@" or defines(line)):
            self.header_at = len(self.lines)
        self.lines.append(line)

    @property
    def header(self) -> LogicalLine:
        return self.lines[self.header_at]

    @property
    def body(self) -> list[LogicalLine]:
        return self.lines[self.header_at + 1 :]

    @property
    def body_indent(self) -> int | None:
        following = self.header_at + 1
        return self.lines[following].indent if following < len(self.lines) else None

    @property
    def is_class(self) -> bool:
        return bool(re.match(r"class\b", self.header.text))


def defines(line: LogicalLine) -> bool:
    return defined_name(line) is not None


def defined_name(line: LogicalLine) -> str | None:
    """The name in a def or class line, which may be empty; None for any other line."""
    if header := _HEADER.match(line.text):
        return header[2]
    botched = _BOTCHED.match(line.text)
    if botched and not keyword.iskeyword(botched[1]) and botched[1] not in ("print", "exec"):
        is_soft = botched[1] in ("match", "case") or keyword.iskeyword(botched[2] or "")
        return None if is_soft else botched[2] or botched[1]
    return None


def member_indent(body: list[LogicalLine]) -> int:
    """The indentation that most members of a class have, since the first may be the odd one."""
    voters = [body[0], *(line for line in body[1:] if _METHOD.match(line.text))]
    votes = Counter(line.indent for line in voters)
    return max(votes, key=lambda indent: (indent > 0, votes[indent], -indent))


def split(
    lines: list[LogicalLine], level: int, is_finished: Callable[[Piece], bool]
) -> list[Piece]:
    """The pieces of a block whose statements should be indented by `level`.

    `is_finished` tells whether a definition is valid and could not run on into further lines.
    """
    cut: list[Piece] = []
    for line in lines:
        if cut and not _starts_piece(line, cut[-1], level):
            cut[-1].add(line)
        else:
            cut.append(Piece(line))
    pieces: list[Piece] = []
    owner = -1  # the index of the last definition, while later lines might still be part of it
    finished: bool | None = None
    for piece in cut:
        if owner >= 0:
            home = pieces[owner]
            is_member = home.is_class and _has_stray_method(piece, level)
            slipped = not is_member and _slipped(piece, pieces, owner, level)
            if slipped and finished is None:
                finished = is_finished(home)
            if is_member or (slipped and not finished):
                for stray in [*pieces[owner + 1 :], piece]:
                    home.lines += stray.lines
                home.rejoined, finished = True, False
                del pieces[owner + 1 :]
                continue
            if _is_caller(piece, home, level):
                owner = -1
        if defines(piece.header) and (owner < 0 or piece.header.indent <= level):
            owner, finished = len(pieces), None
        pieces.append(piece)
    return pieces


def _starts_piece(line: LogicalLine, piece: Piece, level: int) -> bool:
    header, body_indent = piece.header, piece.body_indent
    opens = line.text.startswith("@") or defines(line)
    if header.text.startswith("@"):
        return not opens and line.indent <= level and not line.loose
    if _CLAUSE.match(line.text) or (line.loose and not _could_be_statement(line)):
        return False
    in_definition = defines(header)
    if line.text.startswith((")", "]", "}")) and (not in_definition or header.text.endswith("{")):
        return False
    if line.indent <= level:
        return True
    if not in_definition and not _COMPOUND.match(header.text):
        is_first = body_indent is None and header.indent == level
        starts = opens or (is_first and not line.loose) or line.indent == header.indent
        return starts and _could_be_statement(line)
    if line.indent <= header.indent:
        return True
    if body_indent is None or line.indent >= body_indent:
        return False
    if piece.is_class:
        return opens and line.gap and 2 * line.indent < body_indent and not _is_member(line)
    if header.indent == 0 and _METHOD.match(header.text) and _is_member(line):
        return False  # the rest of a class, after a method that slipped out of it
    return opens or (in_definition and line.gap)


def _words(line: LogicalLine) -> list[str]:
    return re.findall(r"\w+", line.text)


def _is_member(line: LogicalLine) -> bool:
    return line.text.startswith("@") or bool(_METHOD.match(line.text))


def _could_be_statement(line: LogicalLine) -> bool:
    text = line.text
    balanced = sum(map(text.count, "([{")) >= sum(map(text.count, ")]}"))
    return bool(re.match(r"@|[^\W\d]", text)) and balanced and not text.endswith(",")


def _has_stray_method(piece: Piece, level: int) -> bool:
    if defines(piece.header) and not _METHOD.match(piece.header.text):
        return False
    return any(line.indent > level and _METHOD.match(line.text) for line in piece.lines)


def _is_caller(piece: Piece, home: Piece, level: int) -> bool:
    """Whether this is plainly top-level code, after which the definition cannot resume."""
    if defines(piece.header) or piece.header.indent > level:
        return False
    name = defined_name(home.header)
    words = _words(piece.header)
    return "__name__" in words or (name in words and (piece.header.gap or home.is_class))


def _slipped(piece: Piece, pieces: list[Piece], owner: int, level: int) -> bool:
    """Whether a piece looks like more of the definition `pieces[owner]`."""
    header, body = piece.header, piece.body
    # Its block is followed by lines that are less indented, yet not back at its own level.
    resumes = any(header.indent < line.indent < body[0].indent for line in body)
    if (name := defined_name(header)) is not None:
        if not resumes or header.indent != level:
            return resumes
        used = (line for line in body if line.indent < body[0].indent)
        return not piece.lines[0].gap and any(name in _CALLED.findall(line.text) for line in used)
    if "__name__" in _words(header):
        return False
    returns = _returns(piece)
    if returns and header.indent <= level:
        return True
    between = len(pieces) - owner - 1
    if not between:
        return resumes or header.indent != level
    if not resumes and header.indent <= level:
        return False
    adjoins = not pieces[owner + 1].lines[0].gap
    if returns:
        return adjoins or not header.gap
    aligned = header.indent >= (pieces[owner].body_indent or 0)
    return (resumes or aligned) and (adjoins or (between == 1 and not header.gap))


def _returns(piece: Piece) -> bool:
    for line in piece.lines:
        if defines(line):
            break
        if _RETURN.search(line.text):
            return True
    return False

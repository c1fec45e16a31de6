"""Finding a commented line or cell again after the student has resubmitted."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from grader.source.recovery.logical_lines import logical_lines
from grader.source.recovery.split import defined_name

_NEIGHBOURS = 10  # lines on each side that help to tell equal lines apart
_BEFORE_COMMENT = re.compile(r"""(?:[^#"']|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')*""")


class Position(NamedTuple):
    file: str
    line: int  # from 1; or a cell's number


class _Row(NamedTuple):
    """What must stay the same for a line to be the same line."""

    text: str
    definition: tuple[str, ...] = ()  # the names around it, the outermost first


Files = Mapping[str, list[_Row]]


def _bare(line: str) -> str:
    """A line without its spaces, or a comment that follows its code."""
    found = _BEFORE_COMMENT.match(line)
    if found and found[0].strip() and line.startswith("#", found.end()):
        line = found[0]
    return "".join(line.split())


def _rows(code: str) -> list[_Row]:
    """This needs no parser, since code with a syntax error is commented on too."""
    statements = {statement.row: statement for statement in logical_lines(code)}
    around: list[tuple[int, str]] = []  # the indent and name of each open definition
    rows = []
    for number, line in enumerate(code.split("\n")):
        if statement := statements.get(number):
            around = [(indent, name) for indent, name in around if indent < statement.indent]
            if name := defined_name(statement):
                around.append((statement.indent, name))
        is_outer_comment = line.startswith("#")
        rows.append(_Row(_bare(line), () if is_outer_comment else tuple(n for _, n in around)))
    return rows


def _neighbours(files: Files, at: Position) -> list[list[str]]:
    """The lines above and the lines below, each nearest first and without the blank ones."""
    rows = files[at.file]
    above = rows[max(0, at.line - 1 - _NEIGHBOURS) : at.line - 1][::-1]
    below = rows[at.line : at.line + _NEIGHBOURS]
    return [[row.text for row in side if row.text] for side in (above, below)]


def _agreement(own: list[str], other: list[str]) -> float:
    """How many neighbours two lines share. One counts for less the further it is from either."""
    shared = [(distance, line) for distance, line in enumerate(own) if line in other]
    return sum(0.5 ** max(distance, other.index(line)) for distance, line in shared)


def _best_match(at: Position, source: Files, target: Files) -> Position | None:
    """Of the equal lines in `target`, the one whose neighbours are most like this line's."""
    own = source[at.file]
    neighbours = _neighbours(source, at)

    def likeness(other: Position) -> tuple[float, bool, int]:
        agreement = sum(map(_agreement, neighbours, _neighbours(target, other)))
        return agreement, other.file == at.file, -abs(other.line - at.line)

    equal = [
        Position(file, number)
        for file, rows in target.items()
        for number, row in enumerate(rows, 1)
        if row == own[at.line - 1]
    ]
    return max(equal, key=likeness, default=None)


def _mutual_match(at: Position, old: Files, new: Files) -> Position | None:
    """The match must hold in both directions.

    Otherwise a comment on a `return False` that was deleted would jump to another `return False`
    that was there all along.
    """
    found = _best_match(at, old, new)
    return found if found and _best_match(found, new, old) == at else None


def follow(at: Position, before: Mapping[str, str], after: Mapping[str, str]) -> Position | None:
    """Where a line is now, or None if its definition no longer has it."""
    if before[at.file] == after.get(at.file):
        return at
    old, new = ({file: _rows(code) for file, code in files.items()} for files in (before, after))
    return _mutual_match(at, old, new)


def follow_cell(
    at: Position, before: Mapping[str, list[str]], after: Mapping[str, list[str]]
) -> Position | None:
    """Where a cell is now, or None if it is gone or rewritten. Each notebook is a list of texts."""
    old, new = (
        {file: [_Row(text) for text in texts] for file, texts in notebooks.items()}
        for notebooks in (before, after)
    )
    return _mutual_match(at, old, new)

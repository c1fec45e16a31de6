"""Finding a commented line again after the student has resubmitted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

_NEIGHBOURS = 6  # lines on each side that help to tell equal lines apart

Files = Mapping[str, list[str]]


class Position(NamedTuple):
    file: str
    line: int  # from 1


def _without_spaces(sources: Mapping[str, str]) -> Files:
    return {
        file: ["".join(line.split()) for line in code.split("\n")] for file, code in sources.items()
    }


def _best_match(at: Position, source: Files, target: Files) -> Position | None:
    """Of the equal lines in `target`, the one whose neighbours are most like this line's."""
    own = source[at.file]

    def surroundings(lines: list[str], line: int) -> tuple[set[str], set[str]]:
        above = lines[max(0, line - 1 - _NEIGHBOURS) : line - 1]
        return set(above), set(lines[line : line + _NEIGHBOURS])

    above, below = surroundings(own, at.line)

    def likeness(other: Position) -> tuple[int, bool, int]:
        other_above, other_below = surroundings(target[other.file], other.line)
        shared = len((above & other_above) - {""}) + len((below & other_below) - {""})
        return shared, other.file == at.file, -abs(other.line - at.line)

    equal = [
        Position(file, number)
        for file, lines in target.items()
        for number, line in enumerate(lines, 1)
        if line == own[at.line - 1]
    ]
    return max(equal, key=likeness, default=None)


def follow(at: Position, before: Mapping[str, str], after: Mapping[str, str]) -> Position | None:
    """Where a line is now, or None if it is gone. It may have moved or been indented afresh.

    The match must hold in both directions. Otherwise a comment on a `return False` that was
    deleted would jump to another `return False` that was there all along.
    """
    if before[at.file] == after.get(at.file):
        return at
    old, new = _without_spaces(before), _without_spaces(after)
    found = _best_match(at, old, new)
    return found if found and _best_match(found, new, old) == at else None

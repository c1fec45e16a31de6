"""Finding a commented line again after the student has resubmitted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

_NEIGHBOURS = 10  # lines on each side that help to tell equal lines apart

Files = Mapping[str, list[str]]


class Position(NamedTuple):
    file: str
    line: int  # from 1


def _without_spaces(sources: Mapping[str, str]) -> Files:
    return {
        file: ["".join(line.split()) for line in code.split("\n")] for file, code in sources.items()
    }


def _neighbours(files: Files, at: Position) -> list[list[str]]:
    """The lines above and the lines below, each nearest first and without the blank ones."""
    lines = files[at.file]
    above = lines[max(0, at.line - 1 - _NEIGHBOURS) : at.line - 1][::-1]
    below = lines[at.line : at.line + _NEIGHBOURS]
    return [[line for line in side if line] for side in (above, below)]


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

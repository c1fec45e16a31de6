"""Whose marks moved, and why. They are kept on disk until a run that ends can tell of them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from grader.course.gradebook.versions import FILE
from grader.model.result import Mark, Result
from grader.report.rows import Row
from grader.storage.files import write_atomically

_CAUSES = {
    "submission": "the submission",
    "bank": "the bank",
    "reference": "the reference",
    "support": "the support code",
    "python": "Python",
    "libraries": "the installed libraries",
    "grader": "the grader",
    "isolation": "the isolation",
}


class Move(msgspec.Struct, frozen=True):
    before: Mark | None
    after: Mark | None
    why: str


def why_moved(earlier: Result, result: Result) -> str:
    changed = {key for key, digest in result.inputs.items() if earlier.inputs.get(key) != digest}
    causes = [words for key, words in _CAUSES.items() if key in changed]
    causes += sorted(
        key.removeprefix(FILE) for key in changed & set(earlier.inputs) if key.startswith(FILE)
    )
    if changed and not causes:
        causes.append("the cases")
    if earlier.marking != result.marking:
        causes.append("the marks by hand")
    if earlier.adjustments != result.adjustments:
        causes.append("the adjustments")
    why = f"{' and '.join(causes)} changed" if causes else "it was graded again"
    parts = [
        f"{name} {old.score:g} to {function.score:g}"
        for name, function in result.functions.items()
        if (old := earlier.functions.get(name)) and old.score != function.score
    ]
    return f"{why}: {', '.join(parts)}" if parts else why


def _read(path: Path) -> Move | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Move)
    return None


def note_move(out: Path, earlier: Result | None, result: Result) -> None:
    """Remember that a mark has moved. Call it before `result` replaces `earlier` on disk."""
    if earlier is None or earlier.final_score == result.final_score:
        return
    path = out / ".moves" / result.student
    path.parent.mkdir(exist_ok=True)
    untold = _read(path)
    before = untold.before if untold else earlier.final_score
    move = Move(before, result.final_score, why_moved(earlier, result))
    write_atomically(path, msgspec.json.encode(move))


def take_moves(out: Path, rows: Sequence[Row]) -> dict[str, Move]:
    """Give the moves that nobody has been told of, by student, and forget them."""
    folder, marks = out / ".moves", {row.student: row.score for row in rows}
    if not folder.is_dir():
        return {}
    moves = {}
    for path in sorted(folder.iterdir()):
        move = _read(path)
        if move and move.before != move.after == marks.get(path.name, move.before):
            moves[path.name] = move
        path.unlink()
    with suppress(OSError):
        folder.rmdir()
    return moves

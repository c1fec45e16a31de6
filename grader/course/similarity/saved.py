"""What `grader similar` leaves in the output folder: a table for people, and lines for pages."""

from __future__ import annotations

import csv
import io
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.model.errors import InputError, require_format
from grader.report.cells import safe_cell
from grader.storage.files import write_atomically

FORMAT = 1
TABLE = "similar.csv"
DETAILS = "similar.json"
NOT_PROOF = (
    "Likeness is not proof of copying. Students who learn from the same examples write alike, so "
    "read both programs and ask their authors. No mark has changed."
)


class PairSide(Struct, frozen=True):
    """One student of a pair."""

    student: str
    code: str  # a digest of the code that was compared
    lines: dict[str, tuple[int, ...]]  # by file: those that the other student has too


class SimilarPair(Struct, frozen=True):
    a: PairSide
    b: PairSide
    similarity: float  # from 0 to 1


class Likeness(Struct, frozen=True, kw_only=True):
    """The findings for a class."""

    format: int = FORMAT
    pairs: tuple[SimilarPair, ...] = ()  # most alike first
    compared: int = 0
    too_short: tuple[str, ...] = ()  # students with too little code of their own to tell
    codes: dict[str, str] | None = None  # a digest of all who were read; 0.1.0 kept none


def _table(likeness: Likeness) -> bytes:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["student_a", "student_b", "similarity"])
    for pair in likeness.pairs:
        students = (safe_cell(side.student) for side in (pair.a, pair.b))
        writer.writerow([*students, f"{pair.similarity:.2f}"])
    return output.getvalue().encode()


def read_likeness(out: Path) -> Likeness | None:
    """None if `grader similar` has not been run on this folder."""
    path = out / DETAILS
    try:
        likeness = msgspec.json.decode(path.read_bytes(), type=Likeness)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: this is damaged ({error}). Delete it, and run `grader similar` again."
        ) from None
    require_format(path, likeness.format, FORMAT)
    return likeness


def check_target(out: Path) -> None:
    """Refuse to replace a table that somebody has written notes in, or that was never ours."""
    earlier, path = read_likeness(out), out / TABLE
    if path.exists() and (earlier is None or path.read_bytes() != _table(earlier)):
        raise InputError(
            f"{path}: this is not as `grader similar` left it, and would be replaced. Rename it, "
            "and try again."
        )


def write_likeness(out: Path, likeness: Likeness) -> None:
    write_atomically(out / DETAILS, msgspec.json.encode(likeness))
    write_atomically(out / TABLE, _table(likeness))

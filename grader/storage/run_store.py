"""The record of a run, and the results in the folder that `grader grade` wrote."""

from __future__ import annotations

from pathlib import Path

import msgspec

from grader.model.errors import InputError, require_format
from grader.model.result import Result, from_json
from grader.model.rubric import Criterion
from grader.storage.files import write_atomically

FORMAT = 1


class GradeCommand(msgspec.Struct, frozen=True):
    """Where one `grader grade` found its students, seen from the output folder."""

    paths: tuple[str, ...]
    roster: str | None = None


class Deadline(msgspec.Struct, frozen=True):
    """What a course says of lateness. The adjustments file adds to it."""

    timezone: str
    late: dict[str, str]  # the keys of the adjustments file
    extensions: dict[str, str] = {}  # by student: their own deadline, in ISO 8601
    late_days: dict[str, int] = {}  # by student: the free days that they spend here


class Run(msgspec.Struct, frozen=True):
    """What `run.json` holds."""

    format: int
    assignment: str = ""
    title: str = ""
    adjustments: str | None = None  # from the folder, so that a course can be moved or copied whole
    complete: bool = False
    students: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # of the class, from this folder
    inputs: dict[str, str] = {}  # the digests that its results have, if they are up to date
    platform: str = ""
    extras: tuple[str, ...] = ()  # files that stand in for the download's, from this folder
    bank: str = ""  # from this folder; empty where an earlier version wrote the record
    commands: tuple[GradeCommand, ...] = ()  # since the whole class was last given, the latest last
    rubric: tuple[Criterion, ...] = ()
    # Only in a folder that `grader serve` keeps.
    attempts: str = ""  # the way to the folder that holds each attempt's zip
    deadline: Deadline | None = None


def write_run(out: Path, run: Run) -> None:
    write_atomically(out / "run.json", msgspec.json.format(msgspec.json.encode(run)) + b"\n")


def read_run(out: Path) -> Run | None:
    """Read a folder's `run.json`. Gives None where nothing has been graded into it."""
    path = out / "run.json"
    try:
        run = msgspec.json.decode(path.read_bytes(), type=Run)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: this is damaged, or is not the grader's ({error}). Move it away and run "
            "`grader grade` again, or use another folder."
        ) from None
    require_format(path, run.format, FORMAT)
    return run


def finished_run(out: Path) -> Run:
    """The record of the last run, which must have ended."""
    run = read_run(out)
    if run is None:
        inner = sorted(out.glob("*/run.json"))
        advice = f"Did you mean {inner[0].parent}?" if inner else "Give the folder that it wrote."
        raise InputError(f"{out}: `grader grade` has left no results here. {advice}")
    if not run.complete:
        raise InputError(
            f"{out}: grading has not finished. Let it end, or run the same `grader grade` command "
            "again, which carries on where it stopped."
        )
    return run


def read_result(out: Path, student: str) -> Result:
    """Read one saved result. Raises InputError if it is missing or damaged."""
    path = out / "results" / f"{student}.json"
    try:
        return from_json(path.read_bytes(), str(path))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path}: this result is missing. Run `grader grade` again.") from None

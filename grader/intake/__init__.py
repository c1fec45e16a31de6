"""Files, folders, archives and LMS downloads to `Submission`s."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from grader.intake.load import Entry, single, zipped_work
from grader.intake.main_file import ExpectedFiles
from grader.model.submission import Origin

__all__ = ["Entry", "ExpectedFiles", "Intake", "discover", "single", "zipped_work"]


class Intake(Struct, frozen=True):
    """Who is in a class, found without reading their files."""

    entries: list[Entry]  # sorted by student
    skipped: list[str]  # a sentence for each thing that belongs to nobody
    platform: str  # "canvas", "moodle", ...; empty for plain files and folders


def discover(
    paths: Sequence[Path],
    wanted: ExpectedFiles,
    roster: Path | None = None,
    earlier: Mapping[str, Origin] | None = None,
) -> Intake:
    """List the students in files, class folders and LMS downloads.

    `earlier` holds those who have sent work before, whom a roster does not make absent.
    """
    from grader.intake.class_list import list_class  # `grader check` has no use for it

    return Intake(*list_class(paths, wanted, roster, earlier or {}))

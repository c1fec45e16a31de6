"""Who is in a run: a whole class, or some students of the class that the folder already holds."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader import intake
from grader.gradebook.run import Run
from grader.intake import names
from grader.intake.lms import PLATFORMS
from grader.runs.output_dir import OutputDir
from grader.runs.overrides import flagged, is_extra, standing_in, with_extras


class Selection(NamedTuple):
    found: intake.Intake
    extras: list[Path]  # files that stand in for a download's, the latest last
    is_part: bool  # they are only some of the class


def _is_one_students(path: Path, wanted: intake.ExpectedFiles) -> bool:
    if not path.is_dir():
        return True
    code = [child.name for child in path.iterdir() if names.is_code(child.name)]
    return len(code) == 1 or any(names.resembles(name, wanted.file or "") for name in code)


def _known(path: Path, out: Path, before: Run, wanted: intake.ExpectedFiles) -> list[intake.Entry]:
    """The student whose work `path` is part of, if it lies in the class graded here before."""
    path = path.resolve()
    for folder in ((out.resolve() / name).resolve() for name in before.folders):
        if folder in path.parents and path.exists() and _is_one_students(path, wanted):
            item = path.relative_to(folder).parts[0]
            return [
                entry
                for entry in intake.discover([folder], wanted).entries
                if any(item in sent.split("/") for a in entry.attempts for sent in a.entries)
            ]
    return []


def _as_before(folder: OutputDir, entry: intake.Entry) -> intake.Entry:
    earlier = None if entry.origin.platform else folder.earlier(entry.student)
    return standing_in(entry, entry.student, earlier.origin) if earlier else entry


def students_in(
    paths: Sequence[Path],
    roster: Path | None,
    folder: OutputDir,
    before: Run,
    wanted: intake.ExpectedFiles,
) -> Selection:
    extras = [Path(os.path.normpath(folder.path.resolve() / name)) for name in before.extras]
    known = [_known(path, folder.path, before, wanted) for path in paths]
    if roster is None and all(len(entries) == 1 for entries in known):
        entries, skipped = list({entry.student: entry for (entry,) in known}.values()), []
    elif before.platform in PLATFORMS and all(map(is_extra, paths)):
        # A roster is not read here: it would make everybody else absent.
        found = intake.discover(paths, wanted)
        entries, skipped = list(map(flagged, found.entries)), found.skipped
        extras += paths
    elif roster or not all(path.is_file() and not names.is_zip(path.name) for path in paths):
        return Selection(*with_extras(paths, wanted, roster, extras), is_part=False)
    else:
        found = intake.discover(paths, wanted)
        entries, skipped = found.entries, found.skipped
    entries = [_as_before(folder, entry) for entry in entries]
    return Selection(intake.Intake(entries, skipped, before.platform), extras, is_part=True)

"""Who is in a run: a whole class, or some students of the class that the folder already holds."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grader import intake
from grader.gradebook.run import Run
from grader.intake import names
from grader.runs.folder import Folder


def _is_one_students(path: Path, wanted: intake.Wanted) -> bool:
    if not path.is_dir():
        return True
    code = [child.name for child in path.iterdir() if names.is_code(child.name)]
    return len(code) == 1 or any(names.resembles(name, wanted.file or "") for name in code)


def _known(path: Path, out: Path, before: Run, wanted: intake.Wanted) -> list[intake.Entry]:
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


def _as_before(folder: Folder, entry: intake.Entry) -> intake.Entry:
    """A file that replaces a student's work says nothing of who they are, or when they sent it."""
    earlier = None if entry.origin.platform else folder.earlier(entry.student)
    if earlier is None:
        return entry
    attempts = tuple(replace(attempt, origin=earlier.origin) for attempt in entry.attempts)
    return replace(entry, origin=earlier.origin, attempts=attempts)


def students_in(
    paths: Sequence[Path], roster: Path | None, folder: Folder, before: Run, wanted: intake.Wanted
) -> tuple[intake.Intake, bool]:
    """With whether they are only some of the class."""
    known = [_known(path, folder.path, before, wanted) for path in paths]
    if roster is None and all(len(entries) == 1 for entries in known):
        chosen = {entry.student: entry for (entry,) in known}
        found = intake.Intake(list(chosen.values()), [], "")
    else:
        found = intake.discover(paths, wanted, roster)
        if roster or not all(path.is_file() and not names.is_zip(path.name) for path in paths):
            return found, False
    return replace(found, entries=[_as_before(folder, entry) for entry in found.entries]), True

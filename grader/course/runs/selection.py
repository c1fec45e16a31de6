"""Who is in a run: a whole class, or some students of the class that the folder already holds."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader import intake
from grader.course.runs.earlier_work import added_to, earlier_work
from grader.course.runs.output_dir import OutputDir
from grader.course.runs.overrides import as_override, flagged, is_override, with_overrides
from grader.intake import names
from grader.intake.lms import PLATFORMS
from grader.model.errors import InputError
from grader.model.submission import Submission
from grader.storage import digests
from grader.storage.files import found_from, seen_from
from grader.storage.run_store import GradeCommand, Run, finished_run


class Selection(NamedTuple):
    """The students whom a command names."""

    found: intake.Intake
    overrides: list[Path]  # files that stand in for a download's, the latest last
    is_part: bool  # they are single students, and no class or download
    kept: Sequence[str] = ()  # students who stay in the class with their saved results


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
    return as_override(entry, entry.student, earlier.origin) if earlier else entry


def students_in(
    paths: Sequence[Path],
    roster: Path | None,
    folder: OutputDir,
    before: Run,
    wanted: intake.ExpectedFiles,
) -> Selection:
    """Find the students in these paths, and those of the run `before` who stay beside them."""
    overrides = [found_from(folder.path, name) for name in before.extras]
    known = [_known(path, folder.path, before, wanted) for path in paths]
    if roster is None and all(len(entries) == 1 for entries in known):
        entries, skipped = list({entry.student: entry for (entry,) in known}.values()), []
    elif before.platform in PLATFORMS and all(map(is_override, paths)):
        # A roster is not read here: it would make everybody else absent.
        found = intake.discover(paths, wanted)
        entries, skipped = list(map(flagged, found.entries)), found.skipped
        overrides += paths
    elif roster or not all(path.is_file() and not names.is_zip(path.name) for path in paths):
        earlier = earlier_work(folder, before.students)
        senders = {student: own.origin for student, own in earlier.items() if own.has_sent}
        found, overrides = with_overrides(paths, wanted, roster, overrides, senders)
        if found.platform in PLATFORMS:  # an emailed file's student may be in an earlier download
            entries = [_as_before(folder, e) if e.sent else e for e in found.entries]
            found = replace(found, entries=entries)
        found, kept = added_to(earlier, found, has_roster=roster is not None)
        return Selection(found, overrides, is_part=False, kept=kept)
    else:
        found = intake.discover(paths, wanted)
        entries, skipped = found.entries, found.skipped
    entries = [_as_before(folder, entry) for entry in entries]
    found = intake.Intake(entries, skipped, before.platform)
    return Selection(found, overrides, is_part=True, kept=before.students)


def _place(out: Path, path: Path) -> str:
    path = Path(os.path.abspath(path))  # a link keeps its name, which may be a student's id
    return f"{seen_from(out, path.parent)}/{path.name}"


def require_nobody_forgotten(folder: OutputDir, before: Run, paths: Sequence[Path]) -> None:
    """Raise InputError if a run was stopped, and those whom it never reached are not given now."""
    if before.complete or not before.commands or set(before.students) <= set(folder.students()):
        return
    given = {_place(folder.path, path) for path in paths}
    if not any(given.issuperset(command.paths) for command in before.commands):
        raise InputError(
            f"{folder.path}: the last run here did not finish. Give its paths as well, so that "
            "nobody is lost, or start the class afresh with --replace-class."
        )


def recorded(
    selection: Selection, paths: Sequence[Path], roster: Path | None, out: Path, before: Run
) -> Run:
    """The record of a run, with these students and the places where they were found added."""
    place = partial(_place, out)
    found = selection.found
    command = GradeCommand(tuple(map(place, paths)), place(roster) if roster else None)
    folders = [seen_from(out, path) for path in paths if path.is_dir() and not selection.is_part]
    return replace(
        before,
        students=tuple(sorted({*selection.kept, *(entry.student for entry in found.entries)})),
        skipped=tuple(dict.fromkeys((*before.skipped, *found.skipped))),
        folders=tuple(dict.fromkeys((*before.folders, *folders))),
        platform=found.platform,
        extras=tuple(map(place, selection.overrides)),
        commands=(*(earlier for earlier in before.commands if earlier != command), command),
    )


def submission_of(out: Path, student: str, wanted: intake.ExpectedFiles) -> Submission:
    """Read again the files from which a saved result was made. Raises InputError if they differ."""
    folder, run = OutputDir(out), finished_run(out)
    saved = folder.read(student)
    if run.attempts and saved.origin.entry:
        work = intake.zipped_work(found_from(out, run.attempts) / saved.origin.entry, wanted)
        return replace(work, student=student)
    digest = saved.inputs.get("submission")
    for command in reversed(run.commands):
        paths = [found_from(out, path) for path in command.paths]
        roster = found_from(out, command.roster) if command.roster else None
        with suppress(InputError):  # an earlier command may still hold the same files
            for entry in students_in(paths, roster, folder, run, wanted).found.entries:
                if entry.student == student and digests.of_submission(entry.load()) == digest:
                    return entry.load()
    raise InputError(
        f"{out}: the files of {student} have moved or changed since they were graded. Run "
        "`grader grade` again."
    )

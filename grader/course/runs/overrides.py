"""Work that came outside the LMS, as a file named after the student, beside a download."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader import intake
from grader.intake import names
from grader.intake.lms import PLATFORMS
from grader.model.errors import InputError
from grader.model.submission import Origin


def is_override(path: Path) -> bool:
    """Whether it is one student's file, and not named by an LMS."""
    if not (path.is_file() and names.is_code(path.name)):
        return False
    return not intake.discover([path], intake.ExpectedFiles()).platform


def as_override(entry: intake.Entry, student: str, origin: Origin) -> intake.Entry:
    """Give a file that replaces a student's work the identity and time of what it replaces."""
    attempts = tuple(replace(attempt, origin=origin) for attempt in entry.attempts)
    return replace(entry, student=student, origin=origin, attempts=attempts)


def flagged(entry: intake.Entry) -> intake.Entry:
    """Put an override on the staff's "Needs a look" list."""
    note = (
        f"{entry.attempts[0].entries[0]} was given apart from the download, and is graded instead "
        "of it. To go back to the download, move that file away and grade the class again."
    )
    return replace(entry, attention=(*entry.attention, note))


def _owner(path: Path) -> str:
    return names.folded(names.safe_id(names.split(path.name)[0]))


def _among(paths: Sequence[Path], wanted: intake.ExpectedFiles, roster: Path | None) -> list[Path]:
    """The paths that are named after a student of the download that the others make up."""
    rest = [path for path in paths if not is_override(path)]
    if 0 < len(rest) < len(paths):
        with suppress(InputError):  # the others may hold no submission
            found = intake.discover(rest, wanted, roster)
            students = {names.folded(entry.student) for entry in found.entries}
            if found.platform in PLATFORMS:
                return [path for path in paths if _owner(path) in students and path not in rest]
    return []


def with_overrides(
    paths: Sequence[Path],
    wanted: intake.ExpectedFiles,
    roster: Path | None,
    earlier: Sequence[Path],
    senders: Mapping[str, Origin],
) -> tuple[intake.Intake, list[Path]]:
    """Find a whole class, and the files that override its download. `earlier` ones still count."""
    given = _among(paths, wanted, roster)
    found = intake.discover([path for path in paths if path not in given], wanted, roster, senders)
    if found.platform not in PLATFORMS:
        return found, []
    gone = [f"{p} was graded here before, and is gone." for p in earlier if not p.is_file()]
    files = {_owner(path): path for path in (*filter(Path.is_file, earlier), *given)}
    entries = {names.folded(entry.student): entry for entry in found.entries}
    for owner, path in files.items():
        (emailed,) = intake.discover([path], wanted).entries
        listed = entries.get(owner, emailed)
        entries[owner] = flagged(as_override(emailed, listed.student, listed.origin))
    in_order = sorted(entries.values(), key=lambda entry: entry.student)
    return replace(found, entries=in_order, skipped=[*found.skipped, *gone]), list(files.values())

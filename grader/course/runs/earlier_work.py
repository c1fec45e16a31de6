"""What an output folder already holds, and how much of it a later download leaves standing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grader import intake
from grader.course.runs.output_dir import OutputDir
from grader.intake import names
from grader.intake.load import names_taken
from grader.model.submission import Origin


class EarlierWork(NamedTuple):
    """What is known of one student from their saved result."""

    origin: Origin
    has_sent: bool
    is_graded: bool


def earlier_work(folder: OutputDir, students: Sequence[str]) -> dict[str, EarlierWork]:
    found = {}
    for result in filter(None, map(folder.earlier, students)):
        has_sent = result.status != "no_submission" or bool(result.origin.entry)
        found[result.student] = EarlierWork(result.origin, has_sent, result.status == "graded")
    return found


def _why_kept(entry: intake.Entry, earlier: EarlierWork) -> str:
    """Say why work that is given now does not take the place of what was graded, if it does not."""
    old, new = earlier.origin, entry.origin
    if old.platform == new.platform and "" < new.attempt < old.attempt:
        return "is an earlier attempt"
    sent = (f"{name}/" for attempt in entry.attempts for name in attempt.entries)
    is_same_place = f"{old.entry}/".startswith(tuple(sent))
    if earlier.is_graded and not is_same_place:
        work = entry.load()
        return "" if work.main or work.past_limit else "holds no code"
    return ""


def added_to(
    earlier: Mapping[str, EarlierWork], found: intake.Intake, has_roster: bool
) -> tuple[intake.Intake, list[str]]:
    """Give the students to grade now, and those whose saved results stay in the class."""
    entries, skipped = [], list(found.skipped)
    for entry in found.entries:
        own = earlier.get(entry.student)
        if not (own and own.has_sent):
            entries.append(entry)
        elif entry.sent and (why := _why_kept(entry, own)):
            sent = entry.attempts[0].entries[0]
            skipped.append(f"{sent} {why}, so {entry.student} keeps the work graded before.")
        elif entry.sent:
            entries.append(entry)
    taken = names_taken(entries)
    kept = [
        student
        for student, own in earlier.items()
        # A roster lists anew those who have sent nothing.
        if names.folded(student) not in taken and (own.has_sent or not has_roster)
    ]
    return replace(found, entries=entries, skipped=skipped), kept

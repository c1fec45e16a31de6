"""Telling a regrade from another assignment whose bank happens to have the same file name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from grader.course.runs.output_dir import OutputDir
from grader.intake import Entry
from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.storage import digests
from grader.storage.files import found_from
from grader.storage.run_store import Run

_SAMPLE = 20  # students whose work is compared with what they sent before


def require_same_bank(
    folder: OutputDir,
    before: Run,
    plan: Plan,
    bank: Path | None,
    paths: Sequence[Path],
    entries: Sequence[Entry],
) -> None:
    """Raise InputError unless the folder's results came from this bank, or an earlier edit of it.

    A bank is known by its place, seen from the folder, so a course can be moved or cloned whole.
    """
    out = folder.path
    if before.assignment != plan.assignment:
        raise InputError(
            f'{out}: this holds the results of "{before.assignment}". Use another --out.'
        )
    recorded = found_from(out, before.bank) if before.bank else None
    if bank and recorded and recorded.exists():
        if not recorded.samefile(bank):
            raise InputError(
                f"{out}: this holds the results of {recorded}, and {bank} is another bank. Use "
                "another --out. If the bank has only moved, delete the old copy."
            )
        # Next week's bank may have been saved over this one, and its download over this week's.
        is_same = (
            _shared_names(folder, before, plan) > 0
            or _is_same_work(folder, entries)
            or (_is_same_class(folder, before, paths) and not before.adjustments)
        )
    else:
        is_same = _is_like(folder, before, plan, paths, entries)
    if not is_same:
        raise InputError(
            f"{out}: this holds the results of another assignment whose bank is also called "
            f'"{before.assignment}". Use another --out, and name any adjustments that still apply '
            "with --adjustments."
        )


def _is_like(
    folder: OutputDir, before: Run, plan: Plan, paths: Sequence[Path], entries: Sequence[Entry]
) -> bool:
    """Whether a bank that has moved, or whose place was never recorded, is this one."""
    now = digests.of_plan(plan)
    unchanged = [before.inputs.get(key) == now[key] for key in ("bank", "reference")]
    if all(unchanged):
        return True
    if _shared_names(folder, before, plan) <= 0.5:
        return False
    if _is_same_class(folder, before, paths):
        return True
    if any(found_from(folder.path, name).exists() for name in before.folders):
        return False  # the earlier class is still there, and this is another
    has_same_title = before.title == (plan.title or plan.assignment)
    return (has_same_title and any(unchanged)) or _is_same_work(folder, entries)


def _is_same_work(folder: OutputDir, entries: Sequence[Entry]) -> bool:
    """Whether at least half of those who were graded here before have sent the same code."""
    are_same = []
    for entry in entries:
        earlier = folder.earlier(entry.student)
        if entry.sent and earlier and earlier.status == "graded":
            are_same.append(earlier.inputs.get("submission") == digests.of_submission(entry.load()))
        if len(are_same) == _SAMPLE:
            break
    return any(are_same) and 2 * sum(are_same) >= len(are_same)


def _is_same_class(folder: OutputDir, before: Run, paths: Sequence[Path]) -> bool:
    earlier = [*before.folders, *(path for command in before.commands for path in command.paths)]
    places = {found_from(folder.path, name).resolve() for name in earlier}
    return any(not places.isdisjoint((path, *path.parents)) for path in map(Path.resolve, paths))


def _shared_names(folder: OutputDir, before: Run, plan: Plan) -> float:
    """The part of the graded names that the saved results and this bank have in common."""
    results = (folder.earlier(student) for student in before.students)
    graded = next((result.functions for result in results if result and result.functions), None)
    if not (graded and plan.functions):
        return 1
    return len(graded.keys() & plan.functions.keys()) / min(len(graded), len(plan.functions))

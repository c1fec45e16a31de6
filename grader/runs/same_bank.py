"""Telling a regrade from another assignment whose bank happens to have the same file name."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from grader import digests
from grader.errors import InputError
from grader.files import found_from
from grader.plan import Plan
from grader.run_store import Run
from grader.runs.output_dir import OutputDir


def require_same_bank(
    folder: OutputDir, before: Run, plan: Plan, bank: Path | None, paths: Sequence[Path]
) -> None:
    """Raise InputError unless the folder's results came from this bank, or an earlier edit of it.

    A bank is known by its place, seen from the folder, so a course can be moved or cloned whole.
    """
    out = folder.path
    if before.assignment != plan.assignment:
        raise InputError(
            f'{out}: this holds the results of "{before.assignment}". Use another --out.'
        )
    if bank and before.bank and (recorded := found_from(out, before.bank)).exists():
        if not recorded.samefile(bank):
            raise InputError(
                f"{out}: this holds the results of {recorded}, and {bank} is another bank. Use "
                "another --out. If the bank has only moved, delete the old copy."
            )
    elif not _is_like(folder, before, plan, paths):
        raise InputError(
            f'{out}: this holds the results of a bank called "{before.assignment}" that had other '
            "functions or another class. Use another --out, and name any adjustments that still "
            "apply with --adjustments."
        )


def _is_like(folder: OutputDir, before: Run, plan: Plan, paths: Sequence[Path]) -> bool:
    """Whether a bank that has moved, or whose place was never recorded, is this one."""
    now = digests.of_plan(plan)
    if all(before.inputs.get(key) == now[key] for key in ("bank", "reference")):
        return True
    classes = [found_from(folder.path, name) for name in before.folders]
    if classes and all(place.exists() for place in classes) and _are_elsewhere(paths, classes):
        return False
    results = (folder.earlier(student) for student in before.students)
    graded = next((result.functions for result in results if result and result.functions), None)
    return graded is None or _mostly_agree(graded, plan.functions)


def _are_elsewhere(paths: Sequence[Path], classes: Sequence[Path]) -> bool:
    return not any(path.resolve().is_relative_to(place) for path in paths for place in classes)


def _mostly_agree(old: Collection[str], new: Collection[str]) -> bool:
    return 2 * len(set(old) & set(new)) > min(len(old), len(new))

"""The platforms whose downloads and gradebooks the grader knows."""

from __future__ import annotations

from pathlib import Path

from grader.errors import InputError
from grader.intake.csv_table import read_table
from grader.intake.lms import autolab, blackboard, brightspace, canvas, gradescope, moodle
from grader.intake.sheet import Sheet, plain_sheet

# Where two claim as much of a download, the earlier wins. Canvas's names say the least.
PLATFORMS = {
    platform.name: platform
    for platform in (
        moodle.PLATFORM,
        brightspace.PLATFORM,
        blackboard.PLATFORM,
        gradescope.PLATFORM,
        autolab.PLATFORM,
        canvas.PLATFORM,
    )
}


def read_sheet(path: Path) -> Sheet:
    """A gradebook of any platform, or a plain list of students."""
    table = read_table(path)
    tried = (platform.sheet(table) for platform in PLATFORMS.values() if platform.sheet)
    sheet = next(filter(None, tried), None) or plain_sheet(table)
    if not sheet.people:
        raise InputError(f"{path}: there are headings, but no students below them.")
    return sheet

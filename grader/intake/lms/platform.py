"""What the grader needs to know about one LMS."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec import Struct

from grader.intake.csv_table import SheetTable
from grader.intake.file_tree import Node
from grader.intake.main_file import ExpectedFiles
from grader.intake.sheet import Sheet
from grader.model.submission import Origin


class FolderListing(Struct, frozen=True):
    """A folder or archive that may be a download."""

    name: str
    nodes: list[Node]  # without litter
    wanted: ExpectedFiles
    litter: tuple[str, ...] = ()


class Claim(Struct, frozen=True):
    """One item of a download that a platform recognises."""

    node: Node
    origin: Origin | None = None  # None for the platform's own receipts and indexes
    file: str = ""  # the student's name for it; empty for a folder that the platform made
    attempt: str = ""  # equal within one attempt, and greater for a later one
    doubt: str = ""


def name_and_id(origin: Origin) -> str:
    """Make the usual student id, such as Ada_Okafor_5512."""
    last, comma, first = origin.name.partition(",")
    words = re.split(r"[\s,]+", f"{first} {last}" if comma else last)
    return "_".join(filter(None, (*words, origin.lms_id)))


class Platform(Struct, frozen=True, kw_only=True):
    """One LMS. To add one, make a module with a `PLATFORM`, and list it in `PLATFORMS`."""

    name: str
    claims: Callable[[FolderListing], list[Claim]]
    student_id: Callable[[Origin], str] = name_and_id
    sheet: Callable[[SheetTable], Sheet | None] | None = None  # reads its gradebook file
    takes_column: Callable[[str], bool] = lambda heading: True  # its import reads marks from it
    ignored_cells: tuple[str, ...] = ()  # what its gradebook shows where it would drop a mark
    # A report's name in a feedback zip, or nothing. It is also told whether the class has groups.
    feedback_name: Callable[[Origin, bool], str] | None = None
    feedback_advice: str = ""
    private_ids: bool = False  # its `lms_id` means nothing in anyone else's list
    refuses_excess: bool = False  # it skips a mark above the maximum
    marks_late: bool = False  # its downloads say who was late
    renames_files: bool = False  # it gives every upload the same name

"""Moodle: `Ada Okafor_5512_assignsubmission_file/hw1.py`.

The number is a participant's, or a group's where the work was done in groups.
"""

from __future__ import annotations

import re

from grader.intake import names
from grader.intake.lms.moodle_worksheet import read_worksheet
from grader.intake.lms.platform import Claim, FolderListing, Platform
from grader.model.submission import Origin

_ITEM = re.compile(r"(.*?)(?:_([0-9]+))?_assignsubmission_[a-z0-9]+(?:_(.*))?", re.DOTALL)


def _claims(listing: FolderListing) -> list[Claim]:
    claims = []
    for node in listing.nodes:
        if found := _ITEM.fullmatch(node.name):
            origin = Origin(platform="moodle", name=found[1], lms_id=found[2] or "")
            unnamed = "" if node.kind == "folder" else node.name
            claims.append(Claim(node, origin, found[3] or unnamed))
    return claims


def _feedback_name(origin: Origin, among_groups: bool) -> str:
    """Moodle looks for the number that its download used, which for a group is the group's."""
    is_downloaded = _ITEM.fullmatch(origin.entry.partition("/")[0]) is not None
    # One member's emailed work has a participant's number, which would be taken for a group's.
    if not origin.lms_id or (among_groups and not (is_downloaded or origin.members)):
        return ""
    name = names.safe_id(origin.name).replace("_", " ").lstrip(".~ ") or "Participant"
    older = "_" if "_assignsubmission_file_" in origin.entry else ""
    return f"{name}_{origin.lms_id}_assignsubmission_file{older}/report.html"


PLATFORM = Platform(
    name="moodle",
    claims=_claims,
    sheet=read_worksheet,
    feedback_name=_feedback_name,
    feedback_advice='In Moodle, choose "Upload multiple feedback files in a zip".',
    private_ids=True,
    refuses_excess=True,
)

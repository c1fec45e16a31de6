"""The zip of reports that Moodle and Canvas take back."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from grader.intake.lms import PLATFORMS
from grader.model.errors import InputError
from grader.model.result import Result
from grader.report.pages import student_page
from grader.storage.files import as_bytes, is_untouched_zip, zipped

_STAMP = b"grader feedback, format 1"


class Feedback(Struct, frozen=True):
    """A feedback archive, and what to tell staff about it."""

    content: bytes
    reports: int
    platforms: set[str]
    left_out: list[str]  # students who sent work


def check_target(path: Path) -> None:
    """Raise InputError unless the path is free, or holds a feedback archive that nobody changed."""
    if not path.exists():
        return
    if is_untouched_zip(path):
        with zipfile.ZipFile(path) as archive:
            if archive.comment == _STAMP:
                return
    raise InputError(
        f"{path}: this exists, and is not a feedback archive as the grader wrote it. Choose "
        "another name."
    )


def feedback(results: Iterable[Result], among_groups: bool) -> Feedback:
    """Pack each student's page. `among_groups` says whether any of the class worked in groups."""
    platforms: set[str] = set()
    left_out: list[str] = []
    reports: list[str] = []

    def members() -> Iterator[tuple[str, bytes]]:
        for result in results:
            if result.status == "no_submission" and not result.origin.entry:
                continue
            platform = PLATFORMS.get(result.origin.platform)
            name = ""
            if platform and platform.feedback_name and result.score is not None:
                name = platform.feedback_name(result.origin, among_groups)
            if not name:
                left_out.append(result.student)
                continue
            platforms.add(result.origin.platform)
            reports.append(name)
            yield name, as_bytes(student_page(result))

    content = zipped(members(), comment=_STAMP)
    if not reports:
        raise InputError(
            "There is nothing to put in a feedback archive: it needs work that was graded from a "
            "Moodle or Canvas download. Elsewhere, hand back the pages in the students folder."
        )
    return Feedback(content, len(reports), platforms, left_out)

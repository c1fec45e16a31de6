"""The zip of reports that Moodle and Canvas take back."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.intake.lms import PLATFORMS
from grader.report.pages import student_page
from grader.result import Result
from grader.submission import Origin

_STAMP = b"grader feedback, format 1"


class Feedback(Struct, frozen=True):
    content: bytes
    reports: int
    platforms: set[str]
    left_out: list[str]  # students who sent work


def check_target(path: Path) -> None:
    """Only an earlier feedback archive may be replaced: the download has much the same name."""
    if not path.exists():
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.comment == _STAMP:
                return
    except (zipfile.BadZipFile, OSError):
        pass
    raise InputError(f"{path}: this exists, and is not a feedback archive. Choose another name.")


def feedback(results: Iterable[Result], recipients: Mapping[str, Sequence[Origin]]) -> Feedback:
    """`recipients` holds those whom a gradebook has confirmed, where one was given."""
    buffer, platforms, left_out = io.BytesIO(), set(), []
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = _STAMP
        for result in results:
            if result.status == "no_submission" and not result.origin.entry:
                continue
            files = _names(result, recipients) if result.score is not None else []
            if not files:
                left_out.append(result.student)
                continue
            platforms.add(result.origin.platform)
            page = student_page(result).encode("utf-8", "backslashreplace")
            for name in files:
                member = zipfile.ZipInfo(
                    name
                )  # dated 1980, so the same results give the same bytes
                member.external_attr = 0o644 << 16
                archive.writestr(member, page, zipfile.ZIP_DEFLATED)
        reports = len(archive.infolist())
    if not reports:
        raise InputError(
            "There is nothing to put in a feedback archive: it needs work that was graded from a "
            "Moodle or Canvas download. Elsewhere, hand back the pages in the students folder."
        )
    return Feedback(buffer.getvalue(), reports, platforms, left_out)


def _names(result: Result, recipients: Mapping[str, Sequence[Origin]]) -> list[str]:
    origin = result.origin
    platform = PLATFORMS.get(origin.platform)
    if platform is None or platform.feedback_names is None:
        return []
    return platform.feedback_names(origin, recipients.get(result.student))

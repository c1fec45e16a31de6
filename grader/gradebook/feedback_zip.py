"""The zip of reports that Moodle and Canvas take back."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.files import zipped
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
    platforms: set[str] = set()
    left_out: list[str] = []
    reports: list[str] = []

    def members() -> Iterator[tuple[str, bytes]]:
        for result in results:
            if result.status == "no_submission" and not result.origin.entry:
                continue
            files = _names(result, recipients) if result.score is not None else []
            if not files:
                left_out.append(result.student)
                continue
            platforms.add(result.origin.platform)
            reports.extend(files)
            page = student_page(result).encode("utf-8", "backslashreplace")
            yield from ((name, page) for name in files)

    content = zipped(members(), comment=_STAMP)
    if not reports:
        raise InputError(
            "There is nothing to put in a feedback archive: it needs work that was graded from a "
            "Moodle or Canvas download. Elsewhere, hand back the pages in the students folder."
        )
    return Feedback(content, len(reports), platforms, left_out)


def _names(result: Result, recipients: Mapping[str, Sequence[Origin]]) -> list[str]:
    origin = result.origin
    platform = PLATFORMS.get(origin.platform)
    if platform is None or platform.feedback_names is None:
        return []
    return platform.feedback_names(origin, recipients.get(result.student))

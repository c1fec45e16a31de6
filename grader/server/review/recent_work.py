"""The work that markers were last shown, in case it is regraded while they type a comment on it."""

from __future__ import annotations

from flask import current_app

from grader.course.marking.work import Work

_KEPT = 200  # submissions


def _recent() -> dict[tuple[str, str], Work]:
    """By student and digest, the latest last."""
    found: dict[tuple[str, str], Work] = current_app.extensions.setdefault("recent work", {})
    return found


def note_shown(student: str, work: Work) -> None:
    recent = _recent()
    recent.pop((student, work.digest), None)
    recent[student, work.digest] = work
    if len(recent) > _KEPT:
        del recent[next(iter(recent))]


def as_shown(student: str, digest: str) -> Work | None:
    return _recent().get((student, digest))

"""Which marker is looking at which student. It is only advice, so it is kept in memory."""

from __future__ import annotations

import time

_TIMEOUT = 15  # seconds; an open page reports in every few


class Presence:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, float]] = {}  # by marker: the student, and when

    def note(self, marker: str, student: str) -> None:
        """Record where a marker is. `student` is empty on a page about the whole class."""
        self._seen[marker] = (student, time.monotonic())

    def others(self, marker: str) -> dict[str, list[str]]:
        """By student, the other markers who are there now."""
        found: dict[str, list[str]] = {}
        for other, (student, when) in sorted(self._seen.copy().items()):
            if other != marker and student and time.monotonic() - when < _TIMEOUT:
                found.setdefault(student, []).append(other)
        return found

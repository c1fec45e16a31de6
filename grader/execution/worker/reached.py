"""The observer for coverage: which probes in an instrumented reference have been reached."""

from __future__ import annotations

import sys
from collections.abc import Container
from typing import Any

STORE = "_grader_reached"  # the attribute of `sys` that holds the probes' numbers, as a set


class ReachedObserver:
    """Reports the probes that were reached since it last did."""

    def __init__(self, files: Container[str]) -> None:
        self._reached: set[int] = vars(sys).setdefault(STORE, set())

    def start(self) -> None:
        self._reached.clear()

    def stop(self, value: Any) -> list[int]:
        return sorted(self._reached)

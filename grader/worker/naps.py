"""A file is loaded many times, so a sleep at its top level is counted and not sat through."""

from __future__ import annotations

import time
from _thread import get_ident

from grader.worker.console import Refused


class Naps:
    def __init__(self) -> None:
        self.room: float | None = None  # seconds left to the statement that is loading, if one is
        real, main = time.sleep, get_ident()

        def sleep(seconds: float, /) -> None:
            if self.room is None or get_ident() != main or not seconds > 0:
                real(seconds)
                return
            self.room -= seconds
            if self.room < 0:
                raise Refused("waiting")

        time.sleep = sleep  # type: ignore[assignment]

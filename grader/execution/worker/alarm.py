"""Stopping a step from inside, which spares the judge a new process for each hang.

This is no limit: code can ignore it, and is then stopped from outside as usual.
"""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from time import process_time
from typing import Any


class Interrupted(BaseException):
    """The step has used its time."""


class Alarm:
    """Interrupts an action after so many seconds of CPU, where the system has a timer."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def call(self, action: Callable[[Any], Any], argument: Any) -> Any:
        if sys.platform in ("win32", "emscripten") or signal.getsignal(signal.SIGALRM):
            return action(argument)  # there is no timer, or the code has a use for it
        deadline = process_time() + self._seconds

        def ring(*_: object) -> None:
            # The timers that count CPU are too coarse, so this one counts all time, and looks.
            if process_time() >= deadline:
                raise Interrupted

        signal.signal(signal.SIGALRM, ring)
        try:
            signal.setitimer(signal.ITIMER_REAL, self._seconds, self._seconds / 5)
            return action(argument)
        finally:
            deadline = float("inf")
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)

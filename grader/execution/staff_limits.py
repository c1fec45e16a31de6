"""Running a bank's own Python in this process: within a time limit, and off standard output.

Both hold on any thread, and while several threads run staff code at once.
"""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

SECONDS: float = 10
_TICKS = 10  # looks at the clock within the limit
_IDLE = 0.002  # seconds of CPU; code that uses less between two looks was asleep


class TooSlow(BaseException):
    """Staff code has used up its time. It is no `Exception`, so it is not caught by accident."""

    def __init__(self, frame: FrameType | None = None) -> None:
        self.frame = frame  # what was running


class _Clock:
    """Counts time spent running or asleep. Queueing for a core on a busy machine is free."""

    def __init__(self, cpu: Callable[[], float]) -> None:
        self._cpu = cpu
        self._last = cpu()
        self._used = 0.0

    def tick(self) -> bool:
        """Note that another tick has gone by, and say whether the time is up."""
        spent = self._cpu() - self._last
        self._last += spent
        self._used += spent if spent > _IDLE else SECONDS / _TICKS
        return self._used >= SECONDS


class _Output:
    """Stands in for `sys.stdout`, and sends what staff code prints to standard error."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads: list[int] = []  # those that are running staff code
        self._stdout = sys.stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if threading.get_ident() in self._threads else self._stdout, name)

    @contextmanager
    def diverted(self, thread: int) -> Iterator[None]:
        with self._lock:
            if not self._threads and sys.stdout is not self:
                self._stdout, sys.stdout = sys.stdout, self
            self._threads.append(thread)
        try:
            yield
        finally:
            with self._lock:
                self._threads.remove(thread)
                if not self._threads:
                    sys.stdout = self._stdout


_output = _Output()


def _run_with_alarm(action: Callable[[], T]) -> T:
    """A signal also ends a sleep or a regular expression, but reaches only the main thread."""
    clock = _Clock(time.thread_time)

    def on_alarm(number: int, frame: FrameType | None) -> None:
        if clock.tick():
            raise TooSlow(frame)

    handler = signal.signal(signal.SIGALRM, on_alarm)
    timer = signal.setitimer(signal.ITIMER_REAL, SECONDS / _TICKS, SECONDS / _TICKS)
    try:
        with _output.diverted(threading.get_ident()):
            return action()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if timer[0]:  # the caller's own, such as pytest-timeout's
            signal.setitimer(signal.ITIMER_REAL, *timer)


def _run_in_thread(action: Callable[[], T]) -> T:
    """A thread that overruns is told to stop, and is left behind if it does not."""
    import ctypes
    from concurrent.futures import Future, wait

    done: Future[T] = Future()
    is_diverted, may_end = threading.Event(), threading.Event()

    def work() -> None:
        is_diverted.wait()
        try:
            done.set_result(action())
        except BaseException as error:
            done.set_exception(error)
        may_end.wait()  # its clock can be read only while it lives

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    ident = thread.ident or 0
    if sys.platform == "linux":
        clock_id = time.pthread_getcpuclockid(ident)
        clock = _Clock(lambda: time.clock_gettime(clock_id))
    else:
        clock = _Clock(time.process_time)
    try:
        with _output.diverted(ident):
            is_diverted.set()
            while not wait([done], SECONDS / _TICKS).done:
                if clock.tick():
                    frame = sys._current_frames().get(ident)
                    stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    stop(ctypes.c_ulong(ident), ctypes.py_object(TooSlow))
                    wait([done], SECONDS / _TICKS)
                    raise TooSlow(frame)
    finally:
        may_end.set()
    return done.result()


def run_limited(action: Callable[[], T]) -> T:
    """Do something that runs staff code. Raises `TooSlow` after `SECONDS`."""
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        return _run_with_alarm(action)
    return _run_in_thread(action)

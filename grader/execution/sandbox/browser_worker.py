"""The start of a worker in a browser, where it has no pipe, thread or clock of its own CPU.

`_browser` is the module that `grader/platforms/web/static/threads.js` gives it.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from _thread import RLock
from collections.abc import Awaitable
from os import SEEK_END, _exit, fstat, lseek, pread
from time import monotonic
from types import FrameType
from typing import Any

from grader.execution.worker import protocol, runner
from grader.execution.worker.console import Streams
from grader.execution.worker.scratch import DiskRoom, fits
from grader.execution.worker.serve import import_libraries, serve

_SCRATCH = "/tmp/grader-browser"  # named as elsewhere, so that reports leave it out
_BEAT = 0.04  # seconds between reports from code that keeps running
_DEEP = 100  # frames in a report
_SHOWN = 1 << 16  # bytes of output in a report
_SPUN = 0.02  # the last seconds of a sleep, for which a browser's timers are too coarse


def pause(browser: Any, seconds: float) -> None:
    """Wait for so long, or until a message comes from another thread."""
    from pyodide.ffi import run_sync

    waiting = browser.pause(seconds * 1000)
    if isinstance(waiting, Awaitable):  # under Node, the call itself has waited
        run_sync(waiting)


class _MessageChannel(protocol.Channel):
    """Carries frames as messages between threads."""

    def __init__(self, browser: Any) -> None:
        self.lock = RLock()
        self._browser = browser
        self._link = browser.parent
        # Elsewhere the channel is a descriptor, and code that writes to it loses its worker.
        self._descriptor = os.open("/tmp/channel", os.O_WRONLY | os.O_CREAT)

    def _is_intact(self) -> bool:
        try:
            return not lseek(self._descriptor, 0, SEEK_END)
        except OSError:
            return False

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        if not self._is_intact():
            _exit(protocol.CUT_OFF)
        self._link.post("frame", protocol.frame(kind, payload))

    def receive(self) -> tuple[bytes, bytes]:
        while (message := self._link.take()) is None:
            pause(self._browser, 60)
        kind, payload = message
        if kind == "end":
            _exit(0)
        frame = payload.to_bytes()
        return frame[:1], frame[protocol.HEADER.size :]


def _stack(frame: FrameType | None) -> str:
    """List frames in faulthandler's words, which the judge reads from every back end."""
    lines: list[str] = []
    while frame and len(lines) < _DEEP:
        code = frame.f_code
        lines.append(f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}\n')
        frame = frame.f_back
    return "".join(lines).encode("ascii", "backslashreplace").decode()


class _Reporter:
    """Tells the judge what it would see for itself if the worker were a process."""

    def __init__(self, browser: Any, streams: Streams, room: DiskRoom) -> None:
        self._browser = browser
        self._link = browser.parent
        self._streams = streams
        self._room = room
        self._is_reporting = False

    def beat(self, number: int, frame: FrameType | None) -> None:
        if self._is_reporting:
            return
        self._is_reporting = True
        try:
            size = fstat(self._streams.output).st_size + fstat(self._streams.errors).st_size
            self._link.post("state", json.dumps([_stack(frame), size, fits(_SCRATCH, self._room)]))
            self._link.post("output", pread(self._streams.output, _SHOWN, 0))
        except Exception:  # the code that was interrupted must not get an error of ours
            pass
        finally:
            self._is_reporting = False

    def sleep(self, seconds: float, /) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        end = monotonic() + seconds
        if seconds > _SPUN:
            self.beat(0, sys._getframe())
        self._link.post("asleep", True)
        try:
            while (left := end - monotonic()) > 0:
                if left > _SPUN:
                    pause(self._browser, min(left - _SPUN, 60))
        finally:
            self._link.post("asleep", False)


def _open_streams() -> Streams:
    for name in ("stdin", "stdout", "stderr"):
        os.unlink(f"/dev/{name}")
        os.symlink(f"/tmp/{name}", f"/dev/{name}")
    flags = os.O_RDWR | os.O_CREAT
    outputs = (os.open(name, flags | os.O_APPEND) for name in ("/tmp/stdout", "/tmp/stderr"))
    return Streams(os.open("/tmp/stdin", flags), *outputs)


def main(resources: str) -> None:
    import _browser

    memory, disk, _, libraries, *_ = json.loads(resources)
    streams, room = _open_streams(), DiskRoom(*disk)
    os.mkdir(_SCRATCH)
    import_libraries(libraries, "/tmp")
    reporter = _Reporter(_browser, streams, room)
    time.sleep = reporter.sleep  # type: ignore[assignment]
    # Here that clock counts sleep, and knows nothing of the machine's speed. The judge keeps time.
    vars(runner)["process_time"] = float
    signal.signal(signal.SIGPROF, reporter.beat)
    _browser.set_timer(int(signal.SIGPROF), _BEAT)
    _browser.limit_memory(memory)
    serve(_MessageChannel(_browser), streams, _SCRATCH, room)

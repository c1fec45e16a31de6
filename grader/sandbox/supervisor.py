"""Talks to one worker, and stops it at its limits. Nothing here trusts what the worker sends."""

from __future__ import annotations

import os
from time import monotonic

from grader.errors import GraderError
from grader.sandbox.launch import Backend
from grader.worker import wire

MAX_FRAME = 16 << 20
MAX_FILES = 1000

_TICK = 0.01
_OWN_MEMORY = 32 << 20
_BLOCK = 4096
_DEEP = 100  # frames; Python reports no more of one thread
_STARVED = 600  # seconds without enough CPU to reach any verdict
_KINDS = frozenset(
    (
        *(wire.HELLO, wire.PARSED, wire.ENTER, wire.LEAVE, wire.LOADED, wire.OUTCOME),
        *(wire.PRINTED, wire.STDERR, wire.PROMPT, wire.ASK, wire.GIVE_UP),
    )
)


class Stopped(Exception):
    """The worker is gone. `end` is a verdict; `stack` is faulthandler's text, if there is any."""

    def __init__(self, end: str, status: int | None, stack: str) -> None:
        super().__init__(end)
        self.end = end
        self.status = status
        self.stack = stack


def _fits(folder: str, room: int) -> bool:
    count, waiting = 0, [folder]
    try:
        while waiting:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    count += 1
                    room -= max(_BLOCK, entry.stat(follow_symlinks=False).st_size)
                    if count > MAX_FILES or room < 0:
                        return False
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
    except (FileNotFoundError, NotADirectoryError):
        pass  # it is being changed, and will be measured again
    except OSError:
        return os.name == "nt"  # unreadable or too deep to measure; on Windows, being deleted
    return room >= 0


class Supervisor:
    def __init__(self, backend: Backend, memory: int, disk: int) -> None:
        self._process = backend.spawn(memory, disk)
        self._memory = memory
        self._disk = disk
        self._buffer = b""
        self._at = 0
        self._greeted = False
        self._slept = 0.0
        self.used = 0.0  # seconds running or asleep in the worker's whole life, at the last tick
        self._ticked = monotonic()
        self.allow(60, 60, MAX_FRAME)

    def allow(self, cpu: float, wall: float, output: int) -> None:
        """Start the clocks again, for one step."""
        self._cpu, self._wall, self._output = cpu, wall, output
        self._started: float | None = None  # read at the next tick, which most steps never see
        self._noise = self._process.noise

    def charge(self, size: int) -> None:
        """Count output against the limit."""
        self._output -= size
        if self._output < 0:
            raise self.stop("output_limit")

    def excuse(self) -> None:
        """The time since the last tick was the judge's, not the worker's."""
        self._ticked = max(self._ticked, monotonic() - _TICK)

    def send(self, kind: bytes, payload: bytes) -> None:
        self._process.write(wire.frame(kind, payload))

    def receive(self) -> tuple[bytes, bytes]:
        kind, payload = self._frame()
        if self._greeted:
            return kind, payload
        if kind != wire.HELLO or payload:
            raise GraderError(f"a worker could not start: {payload.decode(errors='replace')}")
        self._greeted = True
        self._started = None
        return self._frame()

    def _frame(self) -> tuple[bytes, bytes]:
        self._fill(wire.HEADER.size)
        kind, size = wire.HEADER.unpack_from(self._buffer, self._at)
        if kind not in _KINDS or size > MAX_FRAME:
            raise self.stop("descriptors")
        self._at += wire.HEADER.size
        self._fill(size)
        self._at += size
        return kind, self._buffer[self._at - size : self._at]

    def _fill(self, size: int) -> None:
        held = len(self._buffer) - self._at
        if held >= size:
            return
        parts = [self._buffer[self._at :]]
        while held < size:
            data = self._process.read(_TICK)
            if data == b"":
                raise self.stop("")
            if data:
                parts.append(data)
                held += len(data)
            if monotonic() - self._ticked >= _TICK:
                self._tick(backlog=len(data or b"") >= _BLOCK)
        self._buffer, self._at = b"".join(parts), 0

    def _tick(self, backlog: bool) -> None:
        process, now = self._process, monotonic()
        elapsed, self._ticked = now - self._ticked, now
        cpu = process.cpu()
        # Before the clocks start, since these add up over steps that are too short to be timed.
        if process.memory() > self._memory + _OWN_MEMORY:
            raise self.stop("memory")
        self.check_disk()
        if self._started is None:
            self._started, self._first_cpu, self._last_cpu, self._waited = now, cpu, cpu, 0.0
            return
        # Only time asleep counts as waiting, so that a busy machine changes no verdict. With a
        # backlog, the worker may be asleep only because its pipe is full.
        if not backlog and not process.wants_cpu():
            asleep = max(0.0, min(elapsed, 10 * _TICK) - (cpu - self._last_cpu))
            self._waited += asleep
            self._slept += asleep
        self._last_cpu, self.used = cpu, cpu + self._slept
        if cpu - self._first_cpu > self._cpu:
            raise self.stop("timeout")
        if self._waited > self._wall:
            raise self.stop("waiting")
        if process.noise - self._noise > self._output:
            raise self.stop("output_limit")
        if now - self._started > _STARVED + self._cpu + self._wall:
            self.close()
            raise GraderError("the machine is too busy to run a worker")

    def check_disk(self) -> None:
        if not _fits(self._process.scratch, self._disk - self._process.unnamed()):
            raise self.stop("disk")

    def stop(self, end: str) -> Stopped:
        """End the worker. Without an `end`, its pipe has closed, and its exit status says why."""
        try:
            status, stack = self._process.stop()
        finally:
            self.close()
        if not self._greeted:
            raise GraderError(f"a worker could not start: {stack.strip()[-300:] or end or status}")
        if not end:
            crashed = "Fatal Python error" in stack or "fatal exception" in stack
            if crashed or (status is not None and not 0 <= status < 256):
                end = "crash"
            else:
                end = "descriptors" if status in (None, wire.CUT_OFF) else "exit"
        # With its recursion limit raised, Python runs out of stack or memory instead.
        if end in ("crash", "memory") and stack.count("\n  File ") >= _DEEP:
            end = "recursion"
        return Stopped(end, status, stack)

    def close(self) -> None:
        self._process.close()

"""Talks to one worker, and stops it at its limits. Nothing here trusts what the worker sends."""

from __future__ import annotations

from time import monotonic

from grader.errors import GraderError
from grader.sandbox.launch import Backend
from grader.worker import protocol
from grader.worker.scratch import fits

MAX_FRAME = 16 << 20

_TICK = 0.01
_MEASURE = 0.03  # seconds between looks at memory and disk, which cost far more than the clocks
_HEADER = protocol.HEADER.size
_OWN_MEMORY = 32 << 20
_BLOCK = 4096
_GRACE = 20  # ticks past a limit, for a worker that keeps sending
_STARVED = 600  # seconds without enough CPU to reach any verdict
_KINDS = frozenset(
    (
        *(
            protocol.HELLO,
            protocol.PARSED,
            protocol.ENTER,
            protocol.LEAVE,
            protocol.LOADED,
            protocol.OUTCOME,
        ),
        *(protocol.PRINTED, protocol.STDERR, protocol.PROMPT, protocol.ASK, protocol.GIVE_UP),
    )
)


class Stopped(Exception):
    """The worker is gone. `end` is a verdict; `stack` is faulthandler's text, if there is any."""

    def __init__(self, end: str, status: int | None, stack: str) -> None:
        super().__init__(end)
        self.end = end
        self.status = status
        self.stack = stack


class Supervisor:
    def __init__(self, backend: Backend, memory: int, disk: int) -> None:
        self._process = backend.spawn(memory, disk)
        self._memory = memory
        self._disk = disk
        self._buffer = b""
        self._at = 0
        self._greeted = self._is_excused = False
        self._slept = self._last_cpu = 0.0
        self._overdue = 0
        self._backlog = False
        self.used = 0.0  # seconds running or asleep in the worker's whole life, at the last tick
        self._ticked = self._measured = monotonic()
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

    def excuse(self, cpu: float = 0) -> None:
        """The worker has been waiting for the judge, and has spent `cpu` on asking it."""
        self._cpu += cpu
        self._is_excused = True

    def send(self, kind: bytes, payload: bytes) -> None:
        self._process.write(protocol.frame(kind, payload))

    def receive(self) -> tuple[bytes, bytes]:
        kind, payload = self._frame()
        if self._greeted:
            return kind, payload
        if kind != protocol.HELLO or payload:
            raise GraderError(f"a worker could not start: {payload.decode(errors='replace')}")
        self._greeted = True
        self._started = None
        return self._frame()

    def _frame(self) -> tuple[bytes, bytes]:
        if len(self._buffer) - self._at < _HEADER:
            self._fill(_HEADER)
        kind, size = protocol.HEADER.unpack_from(self._buffer, self._at)
        if kind not in _KINDS or size > MAX_FRAME:
            raise self.stop("descriptors")
        self._at += _HEADER
        if len(self._buffer) - self._at < size:
            self._fill(size)
        self._at += size
        return kind, self._buffer[self._at - size : self._at]

    def _fill(self, size: int) -> None:
        held = len(self._buffer) - self._at
        parts = [self._buffer[self._at :]]
        while held < size:
            end = ""
            if monotonic() - self._ticked >= _TICK:
                end = self._tick()
                self._overdue = self._overdue + 1 if end else 0
            data = self._process.read(_TICK)
            # The worker runs ahead of us. Until all that it has sent is read, it may be a later
            # step that is over the limit.
            if end and (not data or self._overdue > _GRACE):
                raise self.stop(end)
            if data == b"":
                raise self.stop("")
            self._backlog = len(data or b"") >= _BLOCK
            if data:
                parts.append(data)
                held += len(data)
        self._buffer, self._at = b"".join(parts), 0

    def _tick(self) -> str:
        """Read the clocks. Gives the verdict of a limit that has been passed, if any has."""
        process, now = self._process, monotonic()
        elapsed, self._ticked = now - self._ticked, now
        cpu = process.cpu()
        if self._started is None:
            self._started, self._first_cpu, self._waited = now, cpu, 0.0
        # Only time asleep counts as waiting, so that a busy machine changes no verdict. With a
        # backlog, the worker may be asleep only because its pipe is full.
        elif not (self._backlog or self._is_excused or process.wants_cpu()):
            asleep = max(0.0, min(elapsed, 10 * _TICK) - (cpu - self._last_cpu))
            self._waited += asleep
            self._slept += asleep
        self._is_excused = False
        self._last_cpu, self.used = cpu, cpu + self._slept
        if now - self._started > _STARVED + self._cpu + self._wall:
            self.close()
            raise GraderError("the machine is too busy to run a worker")
        # Among short steps, the worker's own look at its folder after each makes ours less urgent.
        is_lingering = now > self._started
        is_due = now - self._measured >= _MEASURE * (1 if is_lingering else 5) or self._overdue > 0
        if is_due:
            self._measured = now
        passed = {
            "memory": is_due and process.memory() > self._memory + _OWN_MEMORY,
            "disk": is_due and not self._fits(),
            "output_limit": process.noise - self._noise > self._output,
            "timeout": cpu - self._first_cpu > self._cpu,
            "waiting": self._waited > self._wall,
        }
        return next((end for end, is_passed in passed.items() if is_passed), "")

    def _fits(self) -> bool:
        return fits(self._process.scratch, self._disk - self._process.unnamed())

    def check_disk(self) -> None:
        if not self._fits():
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
                end = "descriptors" if status in (None, protocol.CUT_OFF) else "exit"
        return Stopped(end, status, stack)

    def close(self) -> None:
        self._process.close()

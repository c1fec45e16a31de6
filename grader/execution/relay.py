"""The two workers of a suite that runs apart, which the rest of the judge sees as one."""

from __future__ import annotations

import math

from grader.execution.sandbox.supervisor import Stopped, Supervisor
from grader.execution.worker import protocol

Frame = tuple[bytes, bytes]

_SECONDS_TO_CROSS = 0.00005  # for each worker, besides what it measures itself
_MOST_EXCUSED = 10  # times a step's limit, or an endless loop of calls would never be stopped
# All that the code's worker may say to the judge. None of it can pass a test.
_FROM_THE_CODE = protocol.ASIDES | {protocol.ASK, protocol.GIVE_UP}


class Relay:
    """Passes messages between the workers, and gives the judge every other frame.

    Each is held to the step's limits. The time that goes on the boundary is not counted.
    """

    def __init__(self, tests: Supervisor, code: Supervisor) -> None:
        self._tests = tests
        self._code = code
        self.resources = code.resources
        self._turn = self._speaker = code  # whose turn it is, and who sent the last frame
        self._is_code_ready = self._has_crossed = False
        self.compiled_tests = b""  # as the tests' worker sent them, before it met any other code
        self._is_spoiled = False
        self._excusable = self._excused = self._code_cpu = self._crossing_seconds = 0.0

    @property
    def used(self) -> float:
        return max(0.0, self._tests.used + self._code.used - 2 * self._excused)

    @property
    def was_refused_a_process(self) -> bool:
        return self._code.was_refused_a_process or self._tests.was_refused_a_process

    def has_work_left(self) -> bool:
        """Say whether the code is still at it, as after a test's own time-out."""
        return self._is_spoiled or self._turn is self._code or self._code.has_work_left()

    def cpu_of_step(self, of_tests: float) -> float:
        """Give the CPU of both workers for the step that has ended, without the boundary's."""
        of_code = 0 if self._is_spoiled else self._code.cpu() - self._code_cpu
        least = self._crossing_seconds / _MOST_EXCUSED
        return max(least, of_tests + of_code - 2 * self._crossing_seconds)

    def allow(self, cpu: float, wall: float, output: int) -> None:
        self._excusable, self._crossing_seconds = _MOST_EXCUSED * cpu, 0.0
        self._code_cpu = 0 if self._is_spoiled else self._code.cpu()
        for worker in (self._tests, self._code):
            worker.allow(cpu, wall, output)

    def charge(self, size: int) -> None:
        self._speaker.charge(size)

    def excuse(self, cpu: float = 0) -> None:
        self._speaker.excuse(cpu)

    def send(self, kind: bytes, payload: bytes) -> None:
        if kind == protocol.LOAD:
            self._code.send(kind, payload)
        (self._tests if kind in (protocol.LOAD, protocol.CASES) else self._code).send(kind, payload)

    def _cross(self, payload: bytes) -> None:
        self._has_crossed = True
        seconds = _SECONDS_TO_CROSS
        if self._speaker is self._tests and len(payload) >= protocol.OVERHEAD.size:
            (measured,) = protocol.OVERHEAD.unpack_from(payload)
            seconds += measured if math.isfinite(measured) and measured > 0 else 0
        seconds = min(seconds, self._excusable)
        self._excusable -= seconds
        self._excused += seconds
        self._crossing_seconds += _SECONDS_TO_CROSS
        for worker in (self._tests, self._code):
            worker.excuse(seconds)
        self._turn = self._code if self._speaker is self._tests else self._tests
        self._turn.send(protocol.CROSSING, payload)

    def receive(self) -> Frame:
        while True:
            self._speaker = self._turn
            is_waiting = self._turn is self._code and self._is_code_ready
            if is_waiting and not self._code.speaks_before(self._tests):
                self._speaker = self._tests
            kind, payload = self._speaker.receive()
            if kind == protocol.CROSSING and not payload and self._speaker is self._tests:
                self._is_spoiled, self._turn = True, self._tests
                self._code.close()
            elif kind == protocol.CROSSING:
                if self._speaker is not self._turn or self._is_spoiled or not self._is_code_ready:
                    raise self.stop("descriptors")
                self._cross(payload)
            elif kind == protocol.PARSED and self._speaker is self._tests and not self._has_crossed:
                self.compiled_tests = payload
            elif self._speaker is self._tests or kind in _FROM_THE_CODE:
                return kind, payload
            elif kind == protocol.LOADED and not self._is_code_ready:
                self._is_code_ready, self._turn = True, self._tests
            else:
                raise self.stop("descriptors")

    def value_at_hand(self) -> None:
        """Give nothing: a test is answered by a whole outcome."""

    def stop(self, end: str) -> Stopped:
        return self._speaker.stop(end)

    def close(self) -> None:
        self._tests.close()
        self._code.close()

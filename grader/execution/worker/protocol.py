"""Frames between the judge and a worker: one byte of kind, four of length, then the payload."""

from __future__ import annotations

import struct
from _thread import RLock
from os import _exit, read, write
from typing import Any

from grader.execution.worker.own_builtins import keep_builtins
from grader.values.codec import dumps

keep_builtins(globals())

HEADER = struct.Struct("!cI")

# To the worker.
SETUP = b"S"  # the submission's files; answered by PARSED unless they come compiled
LOAD = b"L"  # make a fresh namespace; answered by LOADED
CASES = b"C"  # requests; each is answered by an OUTCOME for each of its steps
SWEEP = b"M"  # packed calls, run as one step whose value lists the first ones' encoded answers
ALARM = b"K"  # seconds after which to interrupt each step, or 0, as text; it has no answer
ANSWER = b"A"
STOP_CASE = b"Z"  # in place of an answer to WAITING

# To the judge.
HELLO = b"H"  # empty, or why the worker could not be confined
PARSED = b"P"
ENTER = b"B"  # a top-level statement begins
LEAVE = b"E"  # and ends, with its outcome if it failed
LOADED = b"N"
OUTCOME = b"R"
VALUE = b"V"  # in place of an outcome that has only a returned value: that value's text
PRINTED = b"O"
STDERR = b"W"
READ = b"I"  # a line of input was read: its prompt or null, and the line or null
# It waits for a line, at this prompt or null. The ANSWER is a line, or null at the input's end.
WAITING = b"T"
ASK = b"Q"  # for a helper's answer; answered by ANSWER
GIVE_UP = b"X"  # an outcome after which this worker cannot go on
REFUSED = b"F"  # the kernel has refused it a process
# From one worker of a suite to the other, by way of the judge: `OVERHEAD`, and then a message. An
# empty one says that the tests have been interrupted, and will use the code no more.
CROSSING = b"Y"
OVERHEAD = struct.Struct("!f")  # seconds that the sender has spent on the boundary since its last
ASIDES = frozenset((PRINTED, STDERR, READ, ENTER, LEAVE))  # these settle nothing

INTERRUPTED = "interrupted"  # the detail of a time-out that the worker has outlived

FRAME_COST = 64  # bytes of the output limit, so that empty frames cannot go on for ever
MAX_READS = 10_000  # that are reported in one step
MAX_PROMPT, MAX_TYPED = 100_000, 1000  # characters that are reported of each

CASE_REPORTED = 98  # the exit status of a process that has sent the outcome of a program's case
CUT_OFF = 97  # the exit status of a worker whose descriptors were closed or misused


def frame(kind: bytes, payload: bytes) -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


class Channel:
    """The worker's end of its link to the judge, over two descriptors.

    A back end without descriptors overrides `send` and `receive`.
    """

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming = incoming
        self.outgoing = outgoing
        self.lock = RLock()  # student threads print too

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        data = HEADER.pack(kind, len(payload)) + payload
        with self.lock:
            try:
                sent = write(self.outgoing, data)
                while sent < len(data):
                    sent += write(self.outgoing, memoryview(data)[sent:])
            except OSError:
                _exit(CUT_OFF)

    def post(self, kind: bytes, message: Any) -> None:
        self.send(kind, dumps(message).encode())

    def _take(self, size: int) -> bytes:
        parts = []
        while size:
            try:
                part = read(self.incoming, min(size, 1 << 16))
            except OSError:
                part = b""
            if not part:
                _exit(CUT_OFF)
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def receive(self) -> tuple[bytes, bytes]:
        kind, size = HEADER.unpack(self._take(HEADER.size))
        return kind, self._take(size)

    def ask(self, kind: bytes, question: Any) -> tuple[bytes, bytes]:
        """Send a question, and give the judge's reply."""
        with self.lock:
            self.post(kind, question)
            return self.receive()

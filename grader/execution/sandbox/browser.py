"""The back end for a browser: each worker is a new Python in one of the page's threads.

`_browser` is the module that `grader/platforms/web/static/threads.js` gives the judge.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Sequence
from time import monotonic
from typing import Any, Literal

from grader.execution.sandbox.browser_worker import pause
from grader.execution.sandbox.launch import Backend, Remains, Resources, Transport
from grader.model.errors import GraderError

_SPARE = 2  # threads that are kept ready, or getting ready
_WORKERS_PER_THREAD = 30  # the memory of earlier ones is given back only when the thread ends
_ENDING = 0.5  # seconds in which a worker must end by itself, or else its thread is ended
_STARTING = 300  # seconds in which some thread must get ready
_LONGEST_WAIT = 0.25  # seconds; a longer one means that the machine slept, or froze the page

# A modest grading machine does about so many rounds of `_work` in a second.
_USUAL_SPEED = 5500
_LEAST_SLOWNESS = 2  # a browser against Python itself, on a machine as fast as this one
_MARGIN = 1.5  # some code is slowed by a browser more than `_work` is
_SAMPLE, _BETWEEN_SAMPLES = 0.03, 0.3  # seconds


def obstacle() -> None:
    """The browser confines everything in the page."""


def start(confined: bool, secret: Sequence[str], hash_seed: int) -> Backend:
    import _browser

    return ThreadPool(_browser)


def _work() -> None:
    """Do a little of what students' code does: loops, calls, lists, text and dictionaries."""
    counts: dict[str, int] = {}
    for number in range(200):
        key = str(number * number % 17)
        counts[key] = counts.get(key, 0) + sum([abs(number - step) for step in range(5)])


class _Speedometer:
    """Measures how much slower Python is here, and now, than on a grading machine."""

    def __init__(self) -> None:
        self._speeds: deque[float] = deque(maxlen=4)  # rounds in a second
        self._measured = -_BETWEEN_SAMPLES

    def slowness(self) -> float:
        started = monotonic()
        if started - self._measured > _BETWEEN_SAMPLES:
            rounds = 0
            while (spent := monotonic() - started) < _SAMPLE or not rounds:
                _work()
                rounds += 1
            self._speeds.append(rounds / spent)
            self._measured = monotonic()
        speed = sum(self._speeds) / len(self._speeds)
        return _MARGIN * max(_LEAST_SLOWNESS, _USUAL_SPEED / speed)


class _Thread:
    """One of the page's threads, in which workers run one after another."""

    def __init__(self, link: Any) -> None:
        self.link = link
        self.state: Literal["starting", "ready", "ending"] = "starting"
        self.deadline = 0.0  # while its worker is ending
        self.served = 0

    def catch_up(self) -> None:
        """Read the messages of a thread that has no worker."""
        while (message := self.link.take()) is not None:
            kind, payload = message[0], message.at(1)
            if kind == "failed":
                raise GraderError(f"a worker could not start: {payload}")
            if kind == "ended":
                self.state = "starting"
            elif kind == "ready":
                self.state = "ready"


class ThreadPool:
    """Starts workers, and keeps threads ready for the next ones."""

    def __init__(self, browser: Any) -> None:
        self.browser = browser
        self.speedometer = _Speedometer()
        self._spare = [_Thread(browser.connect())]

    def tend(self) -> None:
        """End the spare threads whose last worker is still running."""
        for thread in list(self._spare):
            if thread.state == "ending" and monotonic() > thread.deadline:
                pause(self.browser, 0)  # which lets its last messages in
                thread.catch_up()
                if thread.state == "ending":
                    thread.link.terminate()
                    self._spare.remove(thread)

    def _ready_thread(self) -> _Thread:
        deadline = monotonic() + _STARTING
        while monotonic() < deadline:
            self.tend()
            for thread in self._spare:
                thread.catch_up()
                if thread.state == "ready":
                    self._spare.remove(thread)
                    return thread
            if len(self._spare) < _SPARE:
                self._spare.append(_Thread(self.browser.connect()))
            pause(self.browser, 0.02)
        raise GraderError("the browser did not start a worker")

    def spawn(self, resources: Resources) -> Transport:
        return _ThreadWorker(self, self._ready_thread(), resources)

    def take_back(self, thread: _Thread, *, has_ended: bool) -> None:
        thread.served += 1
        if thread.served >= _WORKERS_PER_THREAD or len(self._spare) > _SPARE:
            thread.link.terminate()
            return
        thread.link.post("end", None)
        thread.state = "starting" if has_ended else "ending"
        thread.deadline = monotonic() + _ENDING
        self._spare.append(thread)

    def settle(self) -> None:
        """Leave nothing running, as the page is about to wait for the student."""
        while any(thread.state == "ending" for thread in self._spare):
            pause(self.browser, 0.02)
            for thread in self._spare:
                thread.catch_up()
            self.tend()

    def close(self) -> None:
        while self._spare:
            self._spare.pop().link.terminate()


class _ThreadWorker:
    """One worker. A browser measures nothing of it, so all but its time is its own word.

    Its CPU time is how long the judge has waited for it, at a grading machine's speed.
    """

    def __init__(self, pool: ThreadPool, thread: _Thread, resources: Resources) -> None:
        self._pool = pool
        self._thread = thread
        self._cpu = 0.0
        self._unscaled = 0.0  # seconds of waiting that are not yet in `_cpu`
        self._is_asleep = self._is_closed = False
        self._status: int | None = None  # once it has ended; negative after a crash
        self._stack, self._size, self._fits, self._output = "", 0, True, b""
        thread.link.post("begin", json.dumps(resources))

    def write(self, data: bytes) -> None:
        if not self._is_closed:
            self._thread.link.post("frame", data)

    def _take_frames(self) -> bytes:
        frames: list[bytes] = []
        while self._status is None and (message := self._thread.link.take()) is not None:
            kind, payload = message
            if kind == "frame":
                frames.append(payload.to_bytes())
                self._stack, self._size, self._output = "", 0, b""  # they may be an earlier step's
            elif kind == "state":
                self._stack, self._size, self._fits = json.loads(payload)
            elif kind == "output":
                self._output = payload.to_bytes()
            elif kind == "asleep":
                self._is_asleep = payload
            elif kind == "ended":
                self._status, self._stack, self._size = payload, "", len(self._output)
        return b"".join(frames)

    def read(self, timeout: float) -> bytes | None:
        data = self._take_frames()
        if not data and self._status is None:
            self._pool.tend()
            started = monotonic()
            pause(self._pool.browser, timeout)
            if not self._is_asleep:
                self._unscaled += min(monotonic() - started, _LONGEST_WAIT)
            data = self._take_frames()
        if data or self._status is not None:
            return data
        return None

    def cpu(self) -> float:
        if self._unscaled > _SAMPLE:  # a worker that answers at once is not worth a measurement
            self._cpu += self._unscaled / self._pool.speedometer.slowness()
            self._unscaled = 0.0
        return self._cpu

    def wants_cpu(self) -> bool:
        return not self._is_asleep

    def memory(self) -> int:
        return 0  # its memory cannot grow past the limit

    def fits_on_disk(self) -> bool:
        return self._fits

    def output_size(self) -> int:
        return self._size

    def output(self, most: int) -> bytes:
        return self._output[:most]

    def has_children(self) -> bool:
        return False

    def was_refused_a_process(self) -> bool:
        return False

    def stop(self) -> Remains:
        if self._status is None and not self._is_closed:
            self._is_closed = True
            self._thread.link.terminate()
        return Remains(self._status, self._stack)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._pool.take_back(self._thread, has_ended=self._status is not None)

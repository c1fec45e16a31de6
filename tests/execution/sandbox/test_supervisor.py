"""No bytes from a worker can crash, stall or bloat the reader of its replies."""

import random
import tracemalloc

import pytest

from grader.execution.sandbox import supervisor
from grader.execution.sandbox.launch import Resources
from grader.execution.sandbox.supervisor import MAX_FRAME, Stopped, Supervisor
from grader.execution.sandbox.trial import attempt
from grader.execution.worker import protocol
from grader.execution.worker.scratch import room_for
from grader.model.errors import GraderError

HELLO = protocol.frame(protocol.HELLO, b"")
KINDS = [protocol.OUTCOME, protocol.PRINTED, protocol.LOADED, protocol.ASK, protocol.LEAVE]


class Scripted:
    """A back end, its only worker and their clock. Each read takes a hundredth of a second."""

    def __init__(self, chunks, then=b"", busy=False):
        self.chunks, self.then, self.busy = iter(chunks), then, busy
        self.now = 0.0
        self.closed = False

    def spawn(self, resources):
        return self

    def read(self, timeout):
        self.now += 0.011
        chunk = next(self.chunks, self.then)
        if isinstance(chunk, float):  # the reader is held up for so many seconds
            self.now += chunk
            return None
        return chunk

    def cpu(self):
        return self.now * self.busy

    def wants_cpu(self):
        return bool(self.busy)

    def memory(self):
        return 0

    output_size = memory

    def output(self, most):
        return b""

    def fits_on_disk(self):
        return True

    def stop(self):
        return None, ""

    def close(self):
        self.closed = True


@pytest.fixture
def read_all(monkeypatch):
    def read(chunks, **behaviour):
        worker = Scripted(chunks, **behaviour)
        monkeypatch.setattr(supervisor, "monotonic", lambda: worker.now)
        reader, frames = Supervisor(worker, Resources(1 << 20, room_for({}, 1 << 20), 1 << 20)), []
        reader.allow(1, 30, 1000)
        with pytest.raises(Stopped) as stopped:
            while True:
                frames.append(reader.receive())
        assert worker.closed
        return frames, stopped.value.end

    return read


def cut(rng, data):
    while data:
        size = rng.choice([1, 2, 5, 7, 300])
        yield data[:size]
        data = data[size:]


def some_frames(rng):
    return [(rng.choice(KINDS), rng.randbytes(rng.randrange(200))) for _ in range(rng.randrange(6))]


def test_frames_arrive_whole_however_they_are_cut(read_all):
    rng = random.Random(1)
    for _ in range(200):
        frames = some_frames(rng)
        data = HELLO + b"".join(protocol.frame(*frame) for frame in frames)
        assert read_all(cut(rng, data))[0] == frames


def test_damaged_bytes_end_in_a_verdict_and_invent_nothing(read_all):
    rng = random.Random(2)
    for _ in range(1000):
        data = bytearray(b"".join(protocol.frame(*frame) for frame in some_frames(rng)))
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(6))
        frames, end = read_all(cut(rng, HELLO + data))
        assert end == "descriptors"
        assert data.startswith(b"".join(protocol.frame(*frame) for frame in frames))


@pytest.mark.parametrize("then", [None, b"."], ids=["silence", "a trickle"])
@pytest.mark.parametrize(("busy", "end"), [(1, "timeout"), (0, "waiting")])
def test_a_frame_that_never_ends_meets_a_limit(read_all, then, busy, end):
    start = HELLO + protocol.HEADER.pack(protocol.OUTCOME, MAX_FRAME)
    assert read_all([start], then=then, busy=busy) == ([], end)


def test_endless_empty_frames_meet_a_limit(read_all):
    assert read_all([HELLO], then=protocol.frame(protocol.PRINTED, b""), busy=1)[1] == "timeout"


def test_a_worker_that_gets_little_of_the_machine_still_times_out_on_cpu(read_all):
    assert read_all([HELLO], then=None, busy=0.02)[1] == "timeout"


def test_a_step_that_has_ended_is_not_blamed_for_the_next_ones_time(read_all):
    script = [HELLO, None, None, 5.0, protocol.frame(protocol.OUTCOME, b"{}")]
    assert read_all(script, then=None, busy=1) == ([(protocol.OUTCOME, b"{}")], "timeout")


def test_a_starved_worker_is_the_graders_fault_and_not_a_verdict(read_all, monkeypatch):
    monkeypatch.setattr(supervisor, "_STARVED", 1)
    with pytest.raises(GraderError, match="too busy"):
        read_all([HELLO], then=None, busy=1e-9)


@pytest.mark.parametrize("size", [MAX_FRAME + 1, 2**32 - 1])
def test_an_enormous_frame_is_refused_unread(read_all, size):
    tracemalloc.start()
    try:
        result = read_all(
            [HELLO + protocol.HEADER.pack(protocol.OUTCOME, size)], then=bytes(1 << 16)
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result == ([], "descriptors")
    assert peak < 1 << 20


@pytest.mark.parametrize("first", [b"", b"junk!", protocol.frame(protocol.HELLO, b"no Landlock")])
def test_a_worker_that_cannot_start_is_the_graders_fault(read_all, first):
    with pytest.raises(GraderError, match="could not start"):
        read_all([first])


@pytest.mark.parametrize(
    ("body", "end"),
    [
        ("os.kill(os.getpid(), 9)", "crash"),
        ("os._exit(0)", "exit"),
        ("import time\nwhile True: print(flush=True); time.sleep(0.005)", "waiting"),
        ("import threading; threading.Event().wait()", "waiting"),
        ("import signal; signal.signal(signal.SIGUSR2, signal.SIG_IGN)\nwhile 1: pass", "timeout"),
        (
            "import _thread; _thread.start_new_thread(sum, (range(10**12),))\n"
            "os.read(os.pipe()[0], 1)",
            "timeout",
        ),
    ],
)
def test_both_back_ends_name_an_odd_ending_alike(backend, body, end):
    assert attempt(backend, body, 0.1)[0] == end

"""Work shared among job processes, each of which keeps one helper for all that it is given."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from typing import Any, Generic, Protocol, TypeVar

from grader.model.errors import GraderError, InputError

Item = TypeVar("Item")
Done = TypeVar("Done")
In = TypeVar("In", contravariant=True)
Out = TypeVar("Out", covariant=True)


class Task(Protocol[In, Out]):
    def __call__(self, item: In, /) -> Out: ...

    def lost(self, item: In, why: str, /) -> Out:
        """What stands for an item whose job died twice."""

    def close(self) -> None: ...


def cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def use_batch_scheduling() -> None:
    """Let a worker finish its batch, where waking its judge for each reply would interrupt it."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _leave(number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(1)


def _serve(make: Callable[[], Task[Any, Any]], link: Any) -> None:
    from multiprocessing import parent_process

    def follow_parent() -> None:
        parent = parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every job; the parent decides
    signal.signal(signal.SIGTERM, _leave)
    use_batch_scheduling()
    with closing(make()) as helper, suppress(EOFError, BrokenPipeError):
        while message := link.recv():
            try:
                link.send((helper(message[0]), None))
            except (InputError, GraderError, OSError) as error:
                link.send((None, error))
            except Exception as error:
                link.send((None, GraderError(f"a job failed ({type(error).__name__}: {error})")))


class _Job(Generic[Item]):
    def __init__(self, make: Callable[[], Task[Item, Any]]) -> None:
        import multiprocessing

        # A job is trusted, so it may be a fork. Workers never are forks of it.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.link, far = context.Pipe()
        self.process = context.Process(target=_serve, args=(make, far), daemon=True)
        self.process.start()
        far.close()
        self.task: tuple[int, Item, bool] | None = None  # with its place, and if it is a retry

    def give(self, task: tuple[int, Item, bool]) -> None:
        self.task = task
        with suppress(OSError):  # if it has died, the next wait says so
            self.link.send((task[1],))

    def dismiss(self) -> None:
        if self.task:
            self.process.terminate()
        else:
            with suppress(OSError):
                self.link.send(None)

    def end(self) -> None:
        self.process.join(15)
        self.process.kill()
        self.process.join()
        self.link.close()


def map_unordered(
    make: Callable[[], Task[Item, Done]], items: Iterable[Item], jobs: int
) -> Generator[tuple[int, Done], None, None]:
    """Each item's place and what came of it, as they finish. `make` must be picklable."""
    if jobs <= 1:
        with closing(make()) as helper:
            yield from enumerate(map(helper, items))
        return
    yield from map_in_jobs(make, items, jobs)


def map_in_jobs(
    make: Callable[[], Task[Item, Done]], items: Iterable[Item], jobs: int
) -> Generator[tuple[int, Done], None, None]:
    """Do as `map_unordered` does, but never in this process, which so outlives any item."""
    from multiprocessing.connection import wait

    fresh = ((place, item, False) for place, item in enumerate(items))
    retries: deque[tuple[int, Item, bool]] = deque()
    running: list[_Job[Item]] = []

    def keep_busy() -> None:
        while any(job.task is None for job in running) or len(running) < jobs:
            if (task := retries.popleft() if retries else next(fresh, None)) is None:
                return
            if all(job.task for job in running):
                running.append(_Job(make))
            next(job for job in running if job.task is None).give(task)

    try:
        keep_busy()
        while busy := {job.link: job for job in running if job.task}:
            job = busy[wait(list(busy))[0]]
            assert job.task is not None
            (place, item, is_retry), job.task = job.task, None
            try:
                done, error = job.link.recv()
            except (EOFError, OSError):
                running.remove(job)
                job.end()
                if not is_retry:
                    retries.append((place, item, True))
                    keep_busy()
                    continue
                with closing(make()) as helper:
                    why = f"its job ended twice, with status {job.process.exitcode}"
                    done, error = helper.lost(item, why), None
            if error:
                raise error
            keep_busy()
            yield place, done
    finally:
        for job in running:
            job.dismiss()
        for job in running:
            job.end()

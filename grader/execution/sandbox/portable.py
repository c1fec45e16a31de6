"""The back end for Windows and macOS: a fresh interpreter for each worker, measured by psutil."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Sequence
from time import monotonic, sleep
from typing import IO

import psutil

from grader.execution.sandbox import launch, reaper
from grader.execution.sandbox.launch import Remains, Resources, Transport
from grader.execution.worker.scratch import fits

_LAST_FRAME = re.compile(rb'  File "<string>", line 1 in <module>\r?\n|  \.\.\.\r?\n')
_BUSY_SHARE = 0.05
_LIBRARY_MEMORY = 1 << 30  # added to a job's cap; the supervisor measures what they really take


def obstacle() -> str:
    return "confinement needs the Linux back end"


def start(confined: bool, secret: Sequence[str], hash_seed: int) -> launch.Backend:
    return Spawner(hash_seed)


class Spawner:
    """Starts each worker as a new interpreter."""

    def __init__(self, hash_seed: int = 0) -> None:
        self.hash_seed = hash_seed
        self._live: dict[int, _Spawned] = {}
        self._guardian = None
        if sys.platform != "win32":
            self._guardian = subprocess.Popen(
                launch.command("grader.execution.sandbox.reaper"),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=launch.environment(),
                start_new_session=True,
            )

    def track(self, pid: int, process: _Spawned | None) -> None:
        if process:
            self._live[pid] = process
        else:
            del self._live[pid]
        if self._guardian and self._guardian.stdin:
            folders = {pid: process.folder for pid, process in self._live.items()}
            with contextlib.suppress(OSError, ValueError):
                self._guardian.stdin.write(json.dumps(folders).encode() + b"\n")

    def spawn(self, resources: Resources) -> Transport:
        return _Spawned(self, resources)

    def close(self) -> None:
        for process in list(self._live.values()):
            process.close()
        if self._guardian and self._guardian.returncode is None:
            self._guardian.kill()
            self._guardian.communicate()


class _Spawned:
    """One worker. Its folder holds its scratch folder and the files of its standard streams."""

    def __init__(self, spawner: Spawner, resources: Resources) -> None:
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="grader-"))
        self._scratch = os.path.join(self.folder, "scratch")
        os.mkdir(self._scratch)
        self._room = resources.disk
        self._may_have_children = resources.processes > 0
        self._outputs = [
            os.open(os.path.join(self.folder, name), os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
            for name in ("stdout", "stderr")
        ]
        self._heard = 0
        self._tail = b""
        self._cut_off = self._ended = False
        self._child = subprocess.Popen(
            launch.command("grader.execution.sandbox.portable_worker"),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=launch.environment(spawner.hash_seed) | {"RESOURCES": json.dumps(resources)},
            cwd=self.folder,
            start_new_session=True,  # so that Ctrl-C is not taken for the student's error
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._spawner = spawner
        self._job = contextlib.ExitStack()
        self._threads: list[threading.Thread] = []
        self._samples: deque[tuple[float, float]] = deque(maxlen=50)
        self._replies: queue.Queue[bytes] = queue.Queue(16)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        spawner.track(self._child.pid, self)
        self._by_thread = False
        if sys.platform == "win32":
            from grader.execution.sandbox.windows import IS_WINE, job

            self._by_thread = IS_WINE  # asked for another process's times, Wine gives the caller's
            memory = resources.memory + (_LIBRARY_MEMORY if resources.libraries else 0)
            self._job.enter_context(job(self._child.pid, memory))
        self._process = psutil.Process(self._child.pid)
        for task in (
            (self._send, self._child.stdin),
            (self._receive, self._child.stdout),
            (self._listen, self._child.stderr),
        ):
            thread = threading.Thread(target=self._pump, args=task, daemon=True)
            thread.start()
            self._threads.append(thread)

    @staticmethod
    def _pump(work: Callable[[IO[bytes]], None], pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            work(pipe)

    def _send(self, pipe: IO[bytes]) -> None:
        while data := self._requests.get():
            while data:
                data = data[pipe.write(data) :]

    def _receive(self, pipe: IO[bytes]) -> None:
        data = b"."
        while data:
            data = pipe.read(1 << 16)
            while not self._ended:
                with contextlib.suppress(queue.Full):
                    self._replies.put(data, timeout=0.02)
                    break

    def _listen(self, pipe: IO[bytes]) -> None:
        while data := pipe.read(1 << 16):
            self._tail = (self._tail + data)[-launch.STACKS_KEPT :]
            self._heard += len(data)

    def write(self, data: bytes) -> None:
        self._requests.put(data)

    def read(self, timeout: float) -> bytes | None:
        try:
            data = self._replies.get(timeout=timeout)
        except queue.Empty:
            return None
        self._cut_off = not data
        return data

    def cpu(self) -> float:
        try:
            if self._by_thread:
                return sum(t.user_time + t.system_time for t in self._process.threads())
            times = [process.cpu_times() for process in self._family()]
        except psutil.Error:
            return 0.0
        return sum(t.user + t.system + t.children_user + t.children_system for t in times)

    def _family(self) -> list[psutil.Process]:
        children = self._process.children(recursive=True) if self._may_have_children else []
        return [self._process, *children]

    def memory(self) -> int:
        try:
            return sum(process.memory_info().rss for process in self._family())
        except psutil.Error:
            return 0

    def fits_on_disk(self) -> bool:
        return fits(self._scratch, self._room)

    def output_size(self) -> int:
        return sum(os.fstat(descriptor).st_size for descriptor in self._outputs)

    def output(self, most: int) -> bytes:
        os.lseek(self._outputs[0], 0, os.SEEK_SET)
        return os.read(self._outputs[0], min(most, os.fstat(self._outputs[0]).st_size))

    def wants_cpu(self) -> bool:
        if psutil.LINUX:
            with contextlib.suppress(psutil.Error):
                threads = (psutil.Process(t.id) for one in self._family() for t in one.threads())
                return any(thread.status() == psutil.STATUS_RUNNING for thread in threads)
        # Other systems do not tell a sleeping process from a queueing one, so its past must.
        self._samples.append((monotonic(), self.cpu()))
        (then, used_then), (now, used_now) = self._samples[0], self._samples[-1]
        return used_now - used_then > _BUSY_SHARE * (now - then)

    def has_children(self) -> bool:
        try:
            return any(child.status() != psutil.STATUS_ZOMBIE for child in self._process.children())
        except psutil.Error:
            return False

    def was_refused_a_process(self) -> bool:
        return False  # nothing is refused here

    def _await_frames(self) -> None:
        """Frames are reported several times a second; older ones may be of an earlier case."""
        heard, deadline = self._heard, monotonic() + 1
        while self._threads[-1].is_alive() and monotonic() < deadline:
            fresh = self._heard - heard
            if fresh > launch.STACKS_KEPT:
                return
            if fresh and _LAST_FRAME.search(self._tail[-fresh:]):
                return
            sleep(0.005)

    def stop(self) -> Remains:
        status = None
        if self._cut_off:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = self._child.wait(1)
        else:
            self._await_frames()
        self._end()
        reports = self._tail.decode("ascii", "replace").replace("\r\n", "\n")
        return Remains(status, _last_report(reports))

    def _end(self) -> None:
        if self._ended:
            return
        self._ended = True
        reaper.end_family(self._child.pid)
        self._child.kill()
        self._job.close()
        self._child.wait()
        self._requests.put(b"")
        for thread in self._threads:
            thread.join(1)

    def close(self) -> None:
        self._end()
        if self._outputs:
            while self._outputs:
                os.close(self._outputs.pop())
            reaper.remove(self.folder)
            self._spawner.track(self._child.pid, None)


def _last_report(text: str) -> str:
    """The report of a crash, or else the last whole report of frames, as on Linux."""
    if crash := re.search("Fatal Python error|Windows fatal exception", text):
        return text[crash.start() :]
    ends = [0, 0, *(found.end() for found in _LAST_FRAME.finditer(text.encode("ascii", "replace")))]
    return text[ends[-2] : ends[-1] or None]

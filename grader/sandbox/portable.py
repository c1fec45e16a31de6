"""The back end for Windows and macOS: a fresh interpreter for each worker, measured by psutil."""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import sys
import tempfile
import threading
from typing import IO

import psutil

from grader.sandbox import launch
from grader.worker.folder import empty

_NOISE_KEPT = 1 << 15


class Spawner:
    def __init__(self) -> None:
        self._live: set[_Spawned] = set()

    def spawn(self, memory: int, disk: int) -> launch.Process:
        return _Spawned(self._live, memory)

    def close(self) -> None:
        for process in list(self._live):
            process.close()


class _Spawned:
    def __init__(self, live: set[_Spawned], memory: int) -> None:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="grader-"))
        self.noise = 0
        self._tail = b""
        self._cut_off = self._ended = False
        self._child = subprocess.Popen(
            launch.command("grader.sandbox.spawned"),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=launch.environment(),
            cwd=self.scratch,
            start_new_session=True,  # so that Ctrl-C is not taken for the student's error
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._live = live
        live.add(self)
        self._job = contextlib.ExitStack()
        if sys.platform == "win32":
            from grader.sandbox.windows import job

            self._job.enter_context(job(self._child.pid, memory))
        self._process = psutil.Process(self._child.pid)
        self._replies: queue.Queue[bytes] = queue.Queue(16)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._pump, args=(work, pipe), daemon=True)
            for work, pipe in (
                (self._send, self._child.stdin),
                (self._receive, self._child.stdout),
                (self._listen, self._child.stderr),
            )
        ]
        for thread in self._threads:
            thread.start()

    @staticmethod
    def _pump(work: object, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            work(pipe)  # type: ignore[operator]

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
            self.noise += len(data)
            self._tail = (self._tail + data)[-_NOISE_KEPT:]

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
            times = self._process.cpu_times()
        except psutil.Error:
            return 0.0
        return times.user + times.system

    def memory(self) -> int:
        try:
            return self._process.memory_info().rss
        except psutil.Error:
            return 0

    def wants_cpu(self) -> bool:
        try:  # only Linux tells a sleeping process from a queueing one
            return sys.platform == "linux" and self._process.status() == psutil.STATUS_RUNNING
        except psutil.Error:
            return False

    def stop(self) -> tuple[int | None, str]:
        status = None
        if self._cut_off:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = self._child.wait(1)
        self.close()
        return status, self._tail.decode("ascii", "replace").replace("\r\n", "\n")

    def close(self) -> None:
        if self._ended:
            return
        self._ended = True
        self._child.kill()
        self._job.close()
        self._child.wait()
        self._requests.put(b"")
        for thread in self._threads:
            thread.join(1)
        with contextlib.suppress(OSError):
            empty(self.scratch)
            os.rmdir(self.scratch)
        self._live.discard(self)

"""The judge's hold on a worker's child processes, on Linux.

They cannot leave the worker's process group, so that is how they are found, measured and ended.
The kernel asks the judge before any of them starts a process or sends a signal (seccomp's user
notification), which needs neither root nor a namespace.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import re
import struct
import time

from grader.execution.sandbox import seccomp

_RECEIVE, _SEND = 0xC0502100, 0xC0182101  # SECCOMP_IOCTL_NOTIF_RECV and _SEND
_QUESTION = struct.Struct("QIIiIQ6Q")  # id, thread, flags, call, architecture, address, arguments
_ANSWER = struct.Struct("QqiI")  # id, value, error, flags
_GO_ON = 1
_LOOKS_FOR_A_CHILD = 200  # each after a millisecond
_PROPORTIONAL = re.compile(rb"^Pss(_Anon|_Shmem|):\s+(\d+) kB$", re.MULTILINE)


def proc_file(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def status_fields(pid: int, name: str = "stat") -> list[bytes]:
    """Give the fields of a process's `stat` from its state on, or none if it has gone."""
    return proc_file(pid, name).rpartition(b") ")[2].split()


def cpu_of(pid: int) -> float:
    try:
        return time.clock_gettime((~pid << 3) | 2)  # as clock_getcpuclockid(3) makes it
    except OSError:
        return 0.0


def wants_cpu(pid: int) -> bool:
    """Say whether any thread of a process is running, or queueing to run."""
    try:
        threads = os.listdir(f"/proc/{pid}/task")[:200]
    except OSError:
        return False
    return any(status_fields(pid, f"task/{one}/stat")[:1] in ([b"R"], [b"D"]) for one in threads)


def _signed(argument: int) -> int:
    return int.from_bytes(argument.to_bytes(8, "little")[:4], "little", signed=True)


class Family:
    """A worker that may have `most` descendants at once, and those that it has."""

    def __init__(self, worker: int, most: int) -> None:
        self._worker = worker
        self._most = most
        self._has_started_any = False
        self._cpu_seen: dict[int, float] = {}
        self._cpu = 0.0
        self.listener: int | None = None  # on which the kernel asks, where workers are confined
        self.was_refused = False

    def _is_member(self, pid: int) -> bool:
        try:
            return pid > 0 and os.getpgid(pid) == self._worker
        except OSError:
            return False

    def children(self) -> list[int]:
        """List the descendants, with those that have ended and are not yet waited for."""
        if self.listener is not None and not self._has_started_any:
            return []
        pids = (int(name) for name in os.listdir("/proc") if name.isdecimal())
        return [pid for pid in pids if pid != self._worker and self._is_member(pid)]

    def running(self) -> list[int]:
        return [pid for pid in self.children() if status_fields(pid)[:1] not in ([], [b"Z"])]

    def cpu(self) -> float:
        """Give the seconds of CPU that they and the worker have used."""
        pids = [self._worker, *self.children()]
        for pid in pids:
            self._cpu_seen[pid] = max(cpu_of(pid), self._cpu_seen.get(pid, 0))
        # The kernel adds up those that were waited for, and our own looks catch the others.
        ticks = sum(int(field) for pid in pids for field in status_fields(pid)[13:15])
        counted = sum(self._cpu_seen[pid] for pid in pids) + ticks / os.sysconf("SC_CLK_TCK")
        self._cpu = max(self._cpu, counted, sum(self._cpu_seen.values()))
        return self._cpu

    def memory(self) -> int:
        """Give the bytes that the descendants hold. A page that several share is divided."""
        total = 0
        for pid in self.children():
            sizes = dict(_PROPORTIONAL.findall(proc_file(pid, "smaps_rollup")))
            kinds = (b"_Anon", b"_Shmem") if b"_Anon" in sizes else (b"",)
            total += sum(int(sizes.get(kind, 0)) for kind in kinds) << 10
        return total

    def _reply(self, question: int, error: int = 0, flags: int = 0) -> None:
        assert self.listener is not None
        with contextlib.suppress(OSError):  # it was interrupted, or has ended
            fcntl.ioctl(self.listener, _SEND, _ANSWER.pack(question, 0, -error, flags))

    def _answer_start(self, question: int, thread: int) -> None:
        before, self._has_started_any = {*self.children()}, True
        if len(self.running()) >= self._most or len(before) >= 50 * self._most:
            self.was_refused = True
            self._reply(question, errno.EAGAIN)
            return
        self._reply(question, flags=_GO_ON)
        # Until the child exists it cannot be counted, so nobody else is answered meanwhile.
        for _ in range(_LOOKS_FOR_A_CHILD):
            time.sleep(0.001)
            is_there = not before.issuperset(self.children())
            if is_there or status_fields(thread)[:1] not in ([b"R"], [b"D"]):
                return

    def _answer_signal(self, question: int, target: int, number: int) -> None:
        if target in (0, -self._worker) or self._is_member(target):
            self._reply(question, flags=_GO_ON)
        elif self._is_member(-target):  # it asked for a group of its own, and believes it has one
            with contextlib.suppress(OSError, OverflowError):
                os.kill(-target, number)
            self._reply(question)
        else:
            self._reply(question, errno.ESRCH)

    def answer(self) -> None:
        """Answer the question that waits on the listener."""
        assert self.listener is not None
        asked = bytearray(_QUESTION.size)
        try:
            fcntl.ioctl(self.listener, _RECEIVE, asked)
        except OSError:
            return
        question, thread, _, call, _, _, first, second, *_ = _QUESTION.unpack(asked)
        if call == seccomp.number_of("kill"):
            self._answer_signal(question, _signed(first), _signed(second))
        elif call == seccomp.number_of("tgkill"):
            is_member = self._is_member(_signed(first))
            self._reply(question, *((0, _GO_ON) if is_member else (errno.ESRCH, 0)))
        else:
            self._answer_start(question, thread)

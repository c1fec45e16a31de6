"""The clean interpreter that workers are forked from, on Linux.

It never sees a bank, a submission or an answer: those go over each worker's own pipes. When its
socket closes, for whatever reason the grader ended, it ends the workers and removes their folders.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import json
import os
import resource
import signal
import socket
import sys
from typing import Any, NoReturn

from grader.sandbox import landlock, users
from grader.sandbox.forkserver_protocol import ORDER, REPLY, SPAWN, STOP, WHERE
from grader.worker import protocol
from grader.worker.scratch import empty, tolerate_metadata_calls
from grader.worker.serve import prepare, serve, warm_up

_OWN_MEMORY = 16 << 20  # the interpreter's, on top of the bank's limit
_MAPPED_FILES = 2 << 30  # address space for shared libraries
_COMMON = ("copy", "math", "string")  # imported once here, not once for each student


def _become_worker(
    pipes: list[int], scratch: str, rules: int, seccomp: bytes, memory: int, disk: int, user: int
) -> NoReturn:
    incoming, outgoing, noise = pipes
    channel = protocol.Channel(incoming, outgoing)
    try:
        os.setpgid(0, 0)
        landlock.die_with_parent()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(noise, 1)
        os.dup2(noise, 2)
        for limit, size in (
            (resource.RLIMIT_DATA, memory + _OWN_MEMORY),
            (resource.RLIMIT_AS, memory + _MAPPED_FILES),
            (resource.RLIMIT_FSIZE, disk),
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_NOFILE, 64),
        ):
            ceiling = resource.getrlimit(limit)[1]
            size = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
            resource.setrlimit(limit, (size, size))
        if seccomp and not user:
            landlock.confine(rules, seccomp)
            tolerate_metadata_calls(scratch)
        low = 3
        for kept in sorted(pipes):
            os.closerange(low, kept)
            low = kept + 1
        os.closerange(low, 256)
        if user:
            users.become(user, scratch, seccomp)
        # Written from C, so it works inside a long C call too. Then the signal ends the worker.
        faulthandler.register(WHERE, noise, all_threads=True, chain=True)
    except BaseException as error:
        channel.send(protocol.HELLO, str(error).encode() or b"unknown error")
        os._exit(1)
    serve(channel, scratch, noise, disk)


class _Server:
    def __init__(self, settings: dict[str, Any], root: str) -> None:
        self._settings = settings
        self._seccomp = bytes.fromhex(settings["seccomp"])
        self._root = root
        self._users = users.unused() if settings.get("apart") else None
        self._rules: list[int] = []  # by slot: each has a folder and a ruleset, used in turn
        self._free: list[int] = []
        self.slots: dict[int, int] = {}  # by pid

    def _scratch(self, slot: int) -> str:
        return os.path.join(self._root, str(slot))

    def _slot(self) -> int:
        if self._free:
            return self._free.pop()
        slot = len(self._rules)
        os.mkdir(self._scratch(slot), 0o700)
        allowed = self._settings["readable"], self._settings["listable"], self._scratch(slot)
        self._rules.append(landlock.ruleset(*allowed) if self._seccomp and not self._users else -1)
        return slot

    def spawn(self, pipes: list[int], memory: int, disk: int) -> tuple[int, int]:
        slot = self._slot()
        user = next(self._users) if self._users else 0
        pid = os.fork()
        if pid == 0:
            try:
                rules = self._rules[slot]
                _become_worker(pipes, self._scratch(slot), rules, self._seccomp, memory, disk, user)
            finally:
                os._exit(1)
        self.slots[pid] = slot
        return pid, slot

    def end(self, pid: int) -> int:
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # an unconfined worker may have children
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        slot = self.slots.pop(pid)
        with contextlib.suppress(OSError):  # a folder that cannot be emptied is not used again
            empty(self._scratch(slot))
            self._free.append(slot)
        return status


def _answer(server: _Server, link: socket.socket) -> None:
    while True:
        order, pipes, _, _ = socket.recv_fds(link, ORDER.size, 3)
        if not order:
            return
        kind, first, second = ORDER.unpack(order)
        if kind == SPAWN:
            link.sendall(REPLY.pack(*server.spawn(pipes, first, second)))
            for pipe in pipes:
                os.close(pipe)
        elif kind == STOP:
            link.sendall(REPLY.pack(server.end(first), 0))
        else:
            server.end(first)


def main() -> None:
    sys.dont_write_bytecode = True
    prepare()
    warm_up()
    for name in _COMMON:
        __import__(name)
    signal.signal(WHERE, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    link = socket.socket(fileno=0)
    size = link.recv(8, socket.MSG_WAITALL)
    if not size:
        return
    settings = json.loads(link.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL))
    root = settings["root"]
    server = _Server(settings, root)
    os.mkdir(root, 0o700)
    gc.freeze()  # or a worker's first collection would copy every shared page
    try:
        _answer(server, link)
    except ConnectionError:
        pass
    finally:
        for pid in list(server.slots):
            server.end(pid)
        empty(root)
        os.rmdir(root)
    os._exit(0)

"""The Linux back end: workers forked from a clean server, and measured through the kernel."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import json
import os
import select
import signal
import socket
import struct
import tempfile
import time
from collections.abc import Sequence

from grader.execution.sandbox import forkserver_protocol, launch, paths, prestart
from grader.execution.sandbox.launch import Remains, Resources, Transport
from grader.execution.sandbox.memory_file import memory_file
from grader.execution.sandbox.proc_status import resident_memory
from grader.execution.worker.scratch import fits
from grader.model.errors import GraderError

_SERVERS = 4  # that are kept while idle; one with large libraries takes a few hundred MB


def obstacle() -> str | None:
    """Say why workers cannot be confined here, if they cannot."""
    from grader.execution.sandbox import landlock, seccomp

    try:
        landlock.version()
    except OSError as error:
        return f"the kernel offers no Landlock, which needs Linux 5.13 or later ({error.strerror})"
    try:
        seccomp.program()
    except (ImportError, RuntimeError, OSError) as error:
        return f"libseccomp cannot be used; install the package libseccomp2 ({error})"
    return None


def start(confined: bool, secret: Sequence[str], hash_seed: int) -> launch.Backend:
    return ForkServer(confined, secret, hash_seed)


class ForkServer:
    """Starts workers from a server that has already imported the libraries that they need."""

    def __init__(
        self, confined: bool, secret: Sequence[str], hash_seed: int = 0, *, apart: bool = False
    ) -> None:
        """With `apart`, workers that are not confined run as other users. That needs root."""
        self._hash_seed = hash_seed
        self._folder = os.path.realpath(tempfile.gettempdir())
        self._servers: dict[tuple[str, ...], _Server] = {}  # by libraries; the last used is last
        settings: dict[str, object] = {"seccomp": "", "apart": apart and not confined}
        settings["readable"] = settings["listable"] = []
        if confined:
            from grader.execution.sandbox import seccomp

            settings["seccomp"] = seccomp.program().hex()
            settings["readable"], settings["listable"] = paths.grants((*secret, self._folder))
        elif apart:
            from grader.execution.sandbox import seccomp

            with contextlib.suppress(ImportError, RuntimeError, OSError):
                settings["seccomp"] = seccomp.program().hex()
        self._settings = settings

    def _server(self, libraries: tuple[str, ...]) -> _Server:
        server = self._servers.pop(libraries, None)
        if server is None:
            idle = [key for key, other in self._servers.items() if not other.workers]
            if idle and len(self._servers) >= _SERVERS:
                self._servers.pop(idle[0]).close()
            settings = self._settings | {"libraries": libraries}
            server = _spare.take(settings, self._hash_seed)
            server = server or _Server(self._folder, settings, self._hash_seed)
        self._servers[libraries] = server
        return server

    def spawn(self, resources: Resources) -> Transport:
        return _Forked(self._server(resources.libraries), resources)

    def close(self) -> None:
        for server in self._servers.values():
            _spare.keep(server)
        self._servers.clear()


class _SpareServer:
    """Passes a fork server from one stage of a command to the next, which saves its imports.

    Loading the bank, grading the reference and grading the class each start a back end. A server
    never sees what its workers do, so a used one is as clean as a new one.
    """

    def __init__(self) -> None:
        self._server: _Server | None = None

    def keep(self, server: _Server) -> None:
        """Keep a server in place of the last one, or close it if it cannot be used again."""
        if prestart.is_in_command() and not (server.workers or server.has_failed):
            self.close()
            self._server = server
        else:
            server.close()

    def take(self, settings: dict[str, object], hash_seed: int) -> _Server | None:
        """Give the kept server, if it confines workers in just this way."""
        server = self._server if prestart.is_in_command() else None  # a forked job has its own
        if server is None or (server.settings, server.hash_seed) != (settings, hash_seed):
            return None
        self._server = None
        return server

    def close(self) -> None:
        if self._server and prestart.is_in_command():
            self._server.close()
            self._server = None


_spare = _SpareServer()
atexit.register(_spare.close)


class _Server:
    """The grader's end of its link to one fork server."""

    def __init__(self, folder: str, settings: dict[str, object], hash_seed: int) -> None:
        self._link, self._process = prestart.take(hash_seed)
        self.settings, self.hash_seed = settings, hash_seed
        self.root = os.path.join(folder, f"grader-{os.urandom(8).hex()}")
        self.workers = 0
        self.has_failed = False
        data = json.dumps(settings | {"root": self.root}).encode()
        with contextlib.suppress(OSError):  # the first order will say why it died
            self._link.sendall(len(data).to_bytes(8, "big") + data)

    def order(self, kind: bytes, numbers: Sequence[int], descriptors: Sequence[int] = ()) -> None:
        message = forkserver_protocol.ORDER.pack(kind, *(*numbers, 0, 0, 0)[:4])
        with contextlib.suppress(OSError):
            socket.send_fds(self._link, [message], descriptors)

    def reply(self) -> tuple[int, int]:
        try:
            return forkserver_protocol.REPLY.unpack(
                self._link.recv(forkserver_protocol.REPLY.size, socket.MSG_WAITALL)
            )
        except (OSError, struct.error):
            self.has_failed = True
            assert self._process.stderr is not None
            said = self._process.stderr.read().decode(errors="replace").strip().splitlines()
            cause = said[-1] if said else "it was killed"
            raise GraderError(f"the process that starts workers has ended: {cause}") from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._link.close()
        self._process.communicate()


class _Forked:
    """One worker. Frames go over two pipes, and its standard streams are files in memory."""

    def __init__(self, server: _Server, resources: Resources) -> None:
        self._server = server
        self._resources = resources
        their_in, self._out = os.pipe()
        self._in, their_out = os.pipe()
        self._side, their_side = os.pipe()  # for its reports of its frames
        self._streams = [memory_file(name) for name in ("stdin", "stdout", "stderr")]
        for stream in self._streams[1:]:
            fcntl.fcntl(stream, fcntl.F_SETFL, os.O_APPEND)
        self._pid = 0
        self._descriptors = [self._out, self._in, self._side, *self._streams]
        theirs = (their_in, their_out, their_side)
        numbers = (resources.memory, *resources.disk, resources.largest_file)
        server.order(forkserver_protocol.SPAWN, numbers, (*theirs, *self._streams))
        for pipe in theirs:
            os.close(pipe)
        try:
            self._pid, slot = server.reply()
        except GraderError:
            self.close()
            raise
        server.workers += 1
        os.set_blocking(self._out, False)
        self._poll = select.poll()
        self._poll.register(self._in, select.POLLIN)
        self._poll.register(self._side, select.POLLIN)
        self._unsent = memoryview(b"")
        self._tail = b""
        self._side_open = True
        self._scratch = os.path.join(server.root, str(slot))

    def write(self, data: bytes) -> None:
        self._unsent = memoryview(bytes(self._unsent) + data if self._unsent else data)
        self._flush()

    def _flush(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._out, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if self._unsent:
            self._poll.register(self._out, select.POLLOUT)
        else:
            with contextlib.suppress(KeyError):
                self._poll.unregister(self._out)

    def _drain_side(self) -> None:
        data = os.read(self._side, 1 << 16)
        self._tail = (self._tail + data)[-launch.STACKS_KEPT :]
        if not data:
            self._side_open = False
            self._poll.unregister(self._side)

    def read(self, timeout: float) -> bytes | None:
        data = None
        for pipe, _ in self._poll.poll(timeout * 1000):
            if pipe == self._in:
                data = os.read(pipe, 1 << 16)
            elif pipe == self._side:
                self._drain_side()
            else:
                self._flush()
        return data

    def cpu(self) -> float:
        try:
            return time.clock_gettime((~self._pid << 3) | 2)  # as clock_getcpuclockid(3) makes it
        except OSError:
            return 0.0

    def _proc(self, name: str) -> bytes:
        try:
            with open(f"/proc/{self._pid}/{name}", "rb") as file:
                return file.read()
        except OSError:
            return b""

    def memory(self) -> int:
        return resident_memory(self._proc("status"))

    def _unnamed(self) -> int:
        """Give the bytes of disk held by files that are deleted but still in use."""
        # A file that is only mapped cannot be measured, so it counts as the largest possible.
        within = os.fsencode(self._scratch) + b"/"
        sizes = {
            int(line.split()[4]): self._resources.largest_file
            for line in self._proc("maps").split(b"\n")
            if line.endswith(b" (deleted)") and within in line
        }
        streams = [os.fstat(stream) for stream in self._streams]
        with contextlib.suppress(OSError), os.scandir(f"/proc/{self._pid}/fd") as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    found = entry.stat()
                    if not (found.st_nlink or any(os.path.samestat(found, s) for s in streams)):
                        sizes[found.st_ino] = found.st_size
        return sum(sizes.values())

    def fits_on_disk(self) -> bool:
        room = self._resources.disk
        return fits(self._scratch, room._replace(size=room.size - self._unnamed()))

    def output_size(self) -> int:
        return sum(os.fstat(stream).st_size for stream in self._streams[1:])

    def output(self, most: int) -> bytes:
        return os.pread(self._streams[1], min(most, os.fstat(self._streams[1]).st_size), 0)

    def _dead(self) -> bool:
        return self._proc("stat").rpartition(b") ")[2][:1] in (b"Z", b"")

    def wants_cpu(self) -> bool:
        try:
            threads = os.listdir(f"/proc/{self._pid}/task")[:200]
        except OSError:
            return False
        states = (self._proc(f"task/{thread}/stat").rpartition(b") ")[2][:1] for thread in threads)
        return any(state in (b"R", b"D") for state in states)

    def stop(self) -> Remains:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, forkserver_protocol.WHERE)
        # It dies as soon as it next runs, unless it ignores the signal.
        spent, idle, deadline = self.cpu() + 0.05, 0, time.monotonic() + 10
        side = select.poll()  # not select(), which fails on descriptors above 1023
        side.register(self._side, select.POLLIN)
        dead = False
        while not dead and self.cpu() < spent and idle < 100 and time.monotonic() < deadline:
            if not self._side_open:
                time.sleep(0.001)
            elif side.poll(1):
                self._drain_side()
                continue
            dead = self._dead() and not (self._side_open and side.poll(0))
            idle += not self.wants_cpu()
        self._end(forkserver_protocol.STOP)
        status = self._server.reply()[0]
        ours = status == -forkserver_protocol.WHERE or (status == -signal.SIGKILL and not dead)
        return Remains(None if ours else status, self._tail.decode("ascii", "replace"))

    def _end(self, kind: bytes) -> None:
        pid, self._pid = self._pid, 0
        self._server.workers -= 1
        self._server.order(kind, [pid])

    def close(self) -> None:
        if self._pid:
            self._end(forkserver_protocol.END)
        while self._descriptors:
            os.close(self._descriptors.pop())

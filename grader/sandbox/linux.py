"""The Linux back end: workers forked from a clean server, and measured through the kernel."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import struct
import tempfile
import time
from collections.abc import Sequence

from grader.errors import GraderError
from grader.sandbox import forkserver_protocol, launch, paths, prestart


def obstacle() -> str | None:
    """Why workers cannot be confined here, if they cannot."""
    from grader.sandbox import landlock, seccomp

    try:
        landlock.version()
    except OSError as error:
        return f"the kernel offers no Landlock, which needs Linux 5.13 or later ({error.strerror})"
    try:
        seccomp.program()
    except (ImportError, RuntimeError, OSError) as error:
        return f"libseccomp cannot be used; install the package libseccomp2 ({error})"
    return None


class ForkServer:
    def __init__(
        self, confined: bool, secret: Sequence[str], hash_seed: int = 0, *, apart: bool = False
    ) -> None:
        """With `apart`, workers that are not confined run as other users. That needs root."""
        self._link, self._server = prestart.take(hash_seed)
        folder = os.path.realpath(tempfile.gettempdir())
        self.root = os.path.join(folder, f"grader-{os.urandom(8).hex()}")
        settings: dict[str, object] = {"root": self.root, "seccomp": ""}
        settings["readable"] = settings["listable"] = []
        if confined:
            from grader.sandbox import seccomp

            settings["seccomp"] = seccomp.program().hex()
            settings["readable"], settings["listable"] = paths.grants((*secret, folder))
        elif apart:
            from grader.sandbox import seccomp

            settings["apart"] = True
            with contextlib.suppress(ImportError, RuntimeError, OSError):
                settings["seccomp"] = seccomp.program().hex()
        data = json.dumps(settings).encode()
        with contextlib.suppress(OSError):  # the first order will say why it died
            self._link.sendall(len(data).to_bytes(8, "big") + data)

    def order(self, kind: bytes, first: int, second: int = 0, pipes: Sequence[int] = ()) -> None:
        with contextlib.suppress(OSError):
            socket.send_fds(
                self._link, [forkserver_protocol.ORDER.pack(kind, first, second)], pipes
            )

    def reply(self) -> tuple[int, int]:
        try:
            return forkserver_protocol.REPLY.unpack(
                self._link.recv(forkserver_protocol.REPLY.size, socket.MSG_WAITALL)
            )
        except (OSError, struct.error):
            assert self._server.stderr is not None
            said = self._server.stderr.read().decode(errors="replace").strip().splitlines()
            cause = said[-1] if said else "it was killed"
            raise GraderError(f"the process that starts workers has ended: {cause}") from None

    def spawn(self, memory: int, disk: int) -> launch.Process:
        return _Forked(self, memory, disk)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._link.close()
        self._server.communicate()


class _Forked:
    def __init__(self, server: ForkServer, memory: int, disk: int) -> None:
        self._server = server
        self._disk = disk
        their_in, self._out = os.pipe()
        self._in, their_out = os.pipe()
        self._side, their_side = os.pipe()
        self._pid = 0
        self._pipes = [self._out, self._in, self._side]
        server.order(forkserver_protocol.SPAWN, memory, disk, (their_in, their_out, their_side))
        for pipe in (their_in, their_out, their_side):
            os.close(pipe)
        try:
            self._pid, slot = server.reply()
        except GraderError:
            self.close()
            raise
        os.set_blocking(self._out, False)
        self._poll = select.poll()
        self._poll.register(self._in, select.POLLIN)
        self._poll.register(self._side, select.POLLIN)
        self._unsent = memoryview(b"")
        self._tail = b""
        self._side_open = True
        self.scratch = os.path.join(server.root, str(slot))
        self.noise = 0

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
        self.noise += len(data)
        self._tail = (self._tail + data)[-launch.NOISE_KEPT :]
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
        lines = self._proc("status").splitlines()
        return sum(int(x.split()[1]) << 10 for x in lines if x.startswith((b"RssAn", b"RssSh")))

    def unnamed(self) -> int:
        # A file that is only mapped cannot be measured, so it counts as the largest possible.
        within = os.fsencode(self.scratch) + b"/"
        sizes = {
            int(line.split()[4]): self._disk
            for line in self._proc("maps").split(b"\n")
            if line.endswith(b" (deleted)") and within in line
        }
        with contextlib.suppress(OSError), os.scandir(f"/proc/{self._pid}/fd") as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    found = entry.stat()
                    if found.st_nlink == 0:
                        sizes[found.st_ino] = found.st_size
        return sum(sizes.values())

    def _dead(self) -> bool:
        return self._proc("stat").rpartition(b") ")[2][:1] in (b"Z", b"")

    def wants_cpu(self) -> bool:
        try:
            threads = os.listdir(f"/proc/{self._pid}/task")[:200]
        except OSError:
            return False
        states = (self._proc(f"task/{thread}/stat").rpartition(b") ")[2][:1] for thread in threads)
        return any(state in (b"R", b"D") for state in states)

    def stop(self) -> tuple[int | None, str]:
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
        pid, self._pid = self._pid, 0
        self._server.order(forkserver_protocol.STOP, pid)
        status = self._server.reply()[0]
        ours = status == -forkserver_protocol.WHERE or (status == -signal.SIGKILL and not dead)
        return None if ours else status, self._tail.decode("ascii", "replace")

    def close(self) -> None:
        if self._pid:
            self._server.order(forkserver_protocol.END, self._pid)
            self._pid = 0
        while self._pipes:
            os.close(self._pipes.pop())

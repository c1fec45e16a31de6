"""A worker's side of starting processes. Runs in the fork server, on the standard library alone."""

from __future__ import annotations

import errno
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from grader.execution.sandbox import for_multiprocessing
from grader.execution.worker import protocol

_BASH = "/bin/bash"
_STARTERS = (
    *(("os", name) for name in ("fork", "posix_spawn", "posix_spawnp")),
    ("_posixsubprocess", "fork_exec"),
    ("subprocess", "_fork_exec"),  # its own name for the last, if it is imported already
)


class Refusals:
    """Words the kernel's refusal of a process for the student, and tells the judge of it."""

    def __init__(self) -> None:
        self._channel: protocol.Channel | None = None
        self._most = 0
        __import__("_posixsubprocess")
        for module, name in _STARTERS:
            if start := getattr(sys.modules.get(module), name, None):
                setattr(sys.modules[module], name, self._explained(start))
        system = os.system

        def explained_system(command: Any) -> int:
            if self._channel and not self._most:  # it would only give a status, as if it had run
                self._channel.send(protocol.REFUSED)
            return system(command)

        os.system = explained_system

    def watch(self, channel: protocol.Channel, most: int) -> None:
        """Begin in a worker that may have `most` children."""
        self._channel, self._most = channel, most

    def _explained(self, start: Callable[..., Any]) -> Callable[..., Any]:
        def explained(*args: Any, **kwargs: Any) -> Any:
            try:
                return start(*args, **kwargs)
            except OSError as error:
                if not self._channel or error.errno != (
                    errno.EAGAIN if self._most else errno.EPERM
                ):
                    raise
                if not self._most:  # or the judge knows, as it was asked
                    self._channel.send(protocol.REFUSED)
                allowed = f"at most {self._most} at once" if self._most else "none"
                why = f"A process could not be started: this assignment allows {allowed}"
                raise type(error)(error.errno, why) from None

        return explained


def write_start_up(folder: str) -> None:
    """Make the folder whose `sitecustomize` every Python that a worker starts will import."""
    os.mkdir(folder)
    with open(for_multiprocessing.__file__, "rb") as source:
        code = source.read()
    with open(os.path.join(folder, "sitecustomize.py"), "wb") as copy:
        copy.write(code)


def _prefer_bash() -> None:
    """Run shell commands in bash, which holds signals back while it forks.

    A signal interrupts a fork that is waiting for the judge. Debian's `sh` then gives up, so its
    pipelines would fail whenever one command ended before the next had begun.
    """
    import subprocess

    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def with_bash(self: Any, *args: Any, **named: Any) -> None:
        if named.get("shell") and not named.get("executable"):
            named["executable"] = _BASH
        start(self, *args, **named)

    def system(command: Any) -> int:
        status = subprocess.call(command, shell=True)
        return status << 8 if status >= 0 else -status

    subprocess.Popen.__init__ = with_bash  # type: ignore[method-assign]
    os.system = system


def _spawn_with_site() -> None:
    """`multiprocessing` would hand on the worker's `-S`, and a child then lacks `sitecustomize`."""
    import subprocess

    flags = [flag for flag in vars(subprocess)["_args_from_interpreter_flags"]() if flag != "-S"]
    for module in filter(None, (subprocess, sys.modules.get("multiprocessing.util"))):
        vars(module)["_args_from_interpreter_flags"] = flags.copy


def prepare(channel: protocol.Channel, most: int, start_up: str) -> None:
    """Set a worker up so that its children run as they would from a terminal."""
    os.environ.update(
        PATH=os.pathsep.join((os.path.dirname(sys.executable), "/usr/bin", "/bin")),
        PYTHONPATH=start_up,
        PYTHONHASHSEED="0",
        PYTHONDONTWRITEBYTECODE="1",
        MPLBACKEND="agg",
        PYTHONUTF8="1",
        GRADER_PROCESSES=str(most),
    )
    for_multiprocessing.prepare_for_children(most)
    _spawn_with_site()
    if os.path.exists(_BASH):
        _prefer_bash()

    def leave_the_judge() -> None:
        """Or a forked child that returned from the student's function would answer for it."""
        channel.send = lambda kind, payload=b"": (  # type: ignore[method-assign]
            None if kind in protocol.ASIDES else os._exit(0)
        )
        channel.lock = type(channel.lock)()

    os.register_at_fork(after_in_child=leave_the_judge)

"""Starting a fork server's process. This is light, so that a command can do it before all else."""

from __future__ import annotations

import os
import socket
import subprocess

from grader.execution.sandbox import launch

Started = tuple[socket.socket, "subprocess.Popen[bytes]"]

_early: list[Started] = []
_command_pid: int | None = None


def _start(hash_seed: int) -> Started:
    link, far = socket.socketpair()
    with far:
        # In its own session it outlives Ctrl-C and a killed process group, and can tidy up.
        return link, subprocess.Popen(
            launch.command("grader.execution.sandbox.forkserver"),
            stdin=far.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=launch.environment(hash_seed),
            cwd="/",
            start_new_session=True,
        )


def start_early() -> None:
    """Start a server that gets ready while the command imports. If unused, it ends with us."""
    global _command_pid
    _command_pid = os.getpid()
    _early.append(_start(0))


def is_in_command() -> bool:
    """Say whether this process exists for one command, so that a server may last as long as it."""
    return os.getpid() == _command_pid


def take(hash_seed: int) -> Started:
    """Give the server that was started early, if it will do, and otherwise a new one."""
    return _early.pop() if _early and not hash_seed else _start(hash_seed)

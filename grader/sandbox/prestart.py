"""Starting a fork server's process. This is light, so that a command can do it before all else."""

from __future__ import annotations

import socket
import subprocess

from grader.sandbox import launch

Started = tuple[socket.socket, "subprocess.Popen[bytes]"]

_early: list[Started] = []


def _start(hash_seed: int) -> Started:
    link, far = socket.socketpair()
    with far:
        # In its own session it outlives Ctrl-C and a killed process group, and can tidy up.
        return link, subprocess.Popen(
            launch.command("grader.sandbox.forkserver"),
            stdin=far.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=launch.environment(hash_seed),
            cwd="/",
            start_new_session=True,
        )


def start_early() -> None:
    """It gets ready while the command is still importing. If nobody takes it, it ends with us."""
    _early.append(_start(0))


def take(hash_seed: int) -> Started:
    return _early.pop() if _early and not hash_seed else _start(hash_seed)

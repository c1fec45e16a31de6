"""Which back end this machine uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from grader.errors import InputError
from grader.result import Isolation
from grader.sandbox.launch import Backend


def _portable() -> bool:
    return sys.platform != "linux" or os.environ.get("GRADER_BACKEND") == "portable"


def obstacle() -> str | None:
    """Why student code cannot be confined here, if it cannot."""
    if _portable():
        return "confinement needs the Linux back end"
    from grader.sandbox import linux

    return linux.obstacle()


def strongest() -> Isolation:
    return "process" if obstacle() else "sandbox"


def require(isolation: Isolation) -> None:
    if isolation not in ("sandbox", "process"):
        raise InputError(f'isolation must be "sandbox" or "process", not {isolation!r}.')
    if isolation == "sandbox" and (reason := obstacle()):
        raise InputError(
            f"Student code cannot be confined on this machine: {reason}.\n"
            "Grade on Linux (a container, a virtual machine or WSL 2 will do), or pass "
            "--isolation process to let submissions run with access to your files and network."
        )


def start(isolation: Isolation, secret: Sequence[str] = (), hash_seed: int = 0) -> Backend:
    """`secret` names files and folders that workers must not read, wherever they lie."""
    require(isolation)
    if _portable():
        from grader.sandbox.portable import Spawner

        return Spawner(hash_seed)
    from grader.sandbox.linux import ForkServer

    return ForkServer(isolation == "sandbox", secret, hash_seed)

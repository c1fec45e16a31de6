"""The command that starts a clean interpreter, and what every back end offers."""

from __future__ import annotations

import os
import sys
from typing import Protocol

from grader.sandbox.paths import PACKAGE, import_path

# What an interpreter may need in order to start. Workers clear even these.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT")
# This copy of the grader, whatever else is installed; but nothing else from the folder it is in.
_START = (
    "import sys; _, name, home, *path = sys.argv; del sys.argv[1:]; sys.path[:] = [home]; "
    "import grader; sys.path[:] = path; __import__(name, fromlist=['main']).main()"
)
NOISE_KEPT = 1 << 15


def command(module: str) -> list[str]:
    # A virtual environment's python.exe only launches the real one, whose CPU time is wanted.
    python = getattr(sys, "_base_executable", "") if os.name == "nt" else ""
    path = (os.path.dirname(PACKAGE), *import_path())
    # Not -I, which would ignore PYTHONHASHSEED.
    return [python or sys.executable, "-S", "-s", "-X", "utf8", "-c", _START, module, *path]


def environment(hash_seed: int = 0) -> dict[str, str]:
    names = (*_INHERITED, "PATH") if os.name == "nt" else _INHERITED
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    return inherited | {"PYTHONHASHSEED": str(hash_seed), "MALLOC_ARENA_MAX": "1"}


class Process(Protocol):
    """A running worker, as the operating system sees it."""

    scratch: str
    noise: int  # bytes written straight to descriptors 1 and 2

    def write(self, data: bytes) -> None:
        """Queue data for the worker, without waiting."""

    def read(self, timeout: float) -> bytes | None:
        """What has arrived; None if nothing has; empty if nothing more can."""

    def cpu(self) -> float: ...

    def memory(self) -> int: ...

    def unnamed(self) -> int:
        """Bytes of disk held by files that are deleted but still in use."""

    def wants_cpu(self) -> bool:
        """Whether it is known to be running or queueing to run, and so not asleep."""

    def stop(self) -> tuple[int | None, str]:
        """End it. Gives its exit status, if it ended by itself, and the frames it was running."""

    def close(self) -> None:
        """End it and remove its scratch folder."""


class Backend(Protocol):
    def spawn(self, memory: int, disk: int) -> Process: ...

    def close(self) -> None: ...

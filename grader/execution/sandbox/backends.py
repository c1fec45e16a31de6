"""The table of back ends, and the choice among them.

To add a back end, write a module like `BackendModule`, and give it a line in `_BACK_ENDS`.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

from grader.execution.sandbox.launch import Backend
from grader.model.errors import InputError
from grader.model.result import Isolation


class BackendModule(Protocol):
    """What the module of a back end defines."""

    def obstacle(self) -> str | None:
        """Say why it cannot confine student code on this machine, if it cannot."""

    def start(self, confined: bool, secret: Sequence[str], hash_seed: int) -> Backend: ...


class _Entry(NamedTuple):
    module: str  # imported only once it is chosen
    platforms: tuple[str, ...] = ()  # values of `sys.platform`; with none, it runs on any


# The first that runs here is used, unless the variable GRADER_BACKEND names another that does.
_BACK_ENDS = {
    "linux": _Entry("grader.execution.sandbox.linux", ("linux",)),
    "browser": _Entry("grader.execution.sandbox.browser", ("emscripten",)),
    "portable": _Entry("grader.execution.sandbox.portable"),
}


def _chosen() -> BackendModule:
    usable = {
        name: entry.module
        for name, entry in _BACK_ENDS.items()
        if not entry.platforms or sys.platform in entry.platforms
    }
    module = usable.get(os.environ.get("GRADER_BACKEND", "")) or next(iter(usable.values()))
    return cast(BackendModule, importlib.import_module(module))


def obstacle() -> str | None:
    """Say why student code cannot be confined here, if it cannot."""
    return _chosen().obstacle()


def strongest() -> Isolation:
    return "process" if obstacle() else "sandbox"


def require(isolation: Isolation) -> None:
    """Refuse an isolation that this machine cannot give."""
    if isolation not in ("sandbox", "process"):
        raise InputError(f'isolation must be "sandbox" or "process", not {isolation!r}.')
    if isolation == "sandbox" and (reason := obstacle()):
        raise InputError(
            f"Student code cannot be confined on this machine: {reason}.\n"
            "Grade on Linux (a container, a virtual machine or WSL 2 will do), or pass "
            "--isolation process to let submissions run with access to your files and network."
        )


def start(isolation: Isolation, secret: Sequence[str] = (), hash_seed: int = 0) -> Backend:
    """Start this machine's back end. `secret` names paths that workers must not read."""
    require(isolation)
    return _chosen().start(isolation == "sandbox", secret, hash_seed)

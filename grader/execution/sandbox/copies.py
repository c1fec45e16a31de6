"""A worker that runs each case of a program in a copy of itself, on Linux.

A copy is confined and loaded already, so it costs half as much as a new worker. The original never
runs student code: it alone may fork, and a copy gives that up before anything else.
"""

from __future__ import annotations

import faulthandler
import os
import signal
from contextlib import suppress
from typing import NoReturn

from grader.execution.sandbox import landlock
from grader.execution.sandbox.forkserver_protocol import WHERE
from grader.execution.worker.protocol import CASE_REPORTED


def can_be_measured() -> bool:
    """Say whether this kernel lists a process's children, which is how the judge finds a copy."""
    return os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _end_alike(status: int) -> NoReturn:
    """End this process as its copy did, so that the judge sees one worker being lost."""
    if status < 0:
        faulthandler.disable()
        faulthandler.unregister(WHERE)
        with suppress(OSError):  # SIGKILL has no handler to set
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def fork_copy(seccomp: bytes) -> bool:
    """Give True in a new copy, and False in the original once that copy has reported its case.

    `seccomp` is the copy's further filter, or empty where workers are not confined.
    """
    pid = os.fork()
    if pid == 0:
        landlock.die_with_parent()
        if seccomp:
            landlock.add_filter(seccomp)
        return True
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status != CASE_REPORTED:
        _end_alike(status)
    return False

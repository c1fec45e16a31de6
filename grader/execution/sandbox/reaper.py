"""Outlives the grader on the portable back end, to end what a killed grader could not.

A worker in a long call into C cannot notice that the grader has gone. Windows has job objects for
this, and the Linux back end has its fork server.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys

from grader.execution.worker.scratch import empty


def end_family(pid: int) -> None:
    """End a worker and whatever it started."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(pid, 9)


def remove(scratch: str) -> None:
    with contextlib.suppress(OSError):
        empty(scratch)
        os.rmdir(scratch)


def main() -> None:
    """Each line of input gives the scratch folder of every live worker, by process id."""
    live: dict[str, str] = {}
    for line in sys.stdin:
        with contextlib.suppress(ValueError):
            live = json.loads(line)
    for pid, scratch in live.items():
        end_family(int(pid))
        remove(scratch)
    os._exit(0)

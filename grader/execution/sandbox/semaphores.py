"""Semaphores for `multiprocessing` that need no file. Runs in a confined worker.

Even that package's thread pools and locks make named semaphores, which are files in /dev/shm,
where other programs keep their shared memory. A worker can start no process to share one with,
so an unnamed semaphore in its own memory does the same job.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

_SEMAPHORE_WORDS = 16  # room for any C library's sem_t
_sem_init = ctypes.CDLL(None, use_errno=True).sem_init
# Python closes a semaphore that it frees, which is not defined for an unnamed one. So none is.
_kept: list[object] = []
_multiprocessing: Any = __import__("_multiprocessing")


class _UnnamedSemLock(getattr(_multiprocessing, "SemLock", object)):  # type: ignore[misc]
    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        memory = (ctypes.c_long * _SEMAPHORE_WORDS)()
        if _sem_init(memory, 0, value) != 0:
            number = ctypes.get_errno()
            raise OSError(number, os.strerror(number))
        lock = cls._rebuild(ctypes.addressof(memory), kind, maxvalue, None)
        _kept.append((memory, lock))
        return lock


def keep_in_process() -> None:
    """Make `multiprocessing` use unnamed semaphores from now on, if this Python has any."""
    if hasattr(_multiprocessing, "SemLock"):
        _multiprocessing.SemLock = _UnnamedSemLock

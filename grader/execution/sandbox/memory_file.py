"""Files that exist only in memory, on Linux."""

from __future__ import annotations

import ctypes
import os

_CLOSE_ON_EXEC = 1
# Conda's Python is built for a C library too old to have this, and so lacks `os.memfd_create`.
_memfd_create = ctypes.CDLL(None, use_errno=True).memfd_create


def memory_file(name: str) -> int:
    """Make an empty one, and give its descriptor."""
    descriptor: int = _memfd_create(name.encode(), _CLOSE_ON_EXEC)
    if descriptor < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return descriptor

"""A Windows job object, which caps a worker's memory and ends it when the grader ends."""

from __future__ import annotations

import contextlib
import ctypes
import struct
import sys
from collections.abc import Iterator

assert sys.platform == "win32"

IS_WINE = hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")

_EXTENDED_LIMITS = 9
_PROCESS_MEMORY, _KILL_ON_CLOSE = 0x100, 0x2000
_SET_QUOTA, _TERMINATE = 0x100, 0x1
_OWN_MEMORY = 32 << 20


@contextlib.contextmanager
def job(pid: int, memory: int) -> Iterator[None]:
    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    process = ctypes.c_void_p(kernel.OpenProcess(_SET_QUOTA | _TERMINATE, False, pid))
    # JOBOBJECT_EXTENDED_LIMIT_INFORMATION: basic limits, I/O counters, then four sizes.
    basic = (0, 0, _PROCESS_MEMORY | _KILL_ON_CLOSE, 0, 0, 0, 0, 0, 0)
    limits = struct.pack("qqINNINII6Q4N", *basic, *[0] * 6, memory + _OWN_MEMORY, 0, 0, 0)
    kernel.SetInformationJobObject(handle, _EXTENDED_LIMITS, limits, len(limits))
    kernel.AssignProcessToJobObject(handle, process)
    kernel.CloseHandle(process)
    try:
        yield
    finally:
        kernel.CloseHandle(handle)

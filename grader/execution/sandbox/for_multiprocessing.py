"""What `multiprocessing` needs in a confined process, which cannot use /dev/shm.

Other programs keep their shared memory there. Even a thread pool makes named semaphores, which are
files in it, so unnamed ones take their place. A Python that a worker starts is given a copy of this
file as its `sitecustomize`, so it imports nothing of the grader's.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # `typing` would slow the start of every child
if TYPE_CHECKING:
    from typing import Any

_SEMAPHORE_BYTES = 128  # room for any C library's sem_t
_CORES = 4  # that a pool is told of, so that its size is the same on every machine
# Python closes a semaphore that it frees, which is not defined for an unnamed one. So none is.
_kept: list[object] = []
_multiprocessing: Any = __import__("_multiprocessing")
_SemLock: Any = getattr(_multiprocessing, "SemLock", object)


class _UnnamedSemLock(_SemLock):  # type: ignore[misc]
    """A semaphore in shared memory. One for a spawned process lies in a file, its `handle`."""

    handle = ""

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        path = ""
        if not unlink:
            path = os.path.join(os.environ["TMPDIR"], f".semaphore-{os.getpid()}-{len(_kept)}")
        return cls._rebuild(path, kind, maxvalue, None, value)

    @classmethod
    def _rebuild(cls, path: str, kind: int, most: int, name: None, value: int | None = None) -> Any:
        import ctypes
        import mmap

        file = os.open(path, os.O_RDWR | os.O_CREAT) if path else -1
        if path:
            os.ftruncate(file, _SEMAPHORE_BYTES)
        library = ctypes.CDLL(None, use_errno=True)
        library.mmap.restype = ctypes.c_void_p  # Python's own `mmap` would keep a descriptor open
        flags = mmap.MAP_SHARED | (0 if path else mmap.MAP_ANONYMOUS)
        rights, size = mmap.PROT_READ | mmap.PROT_WRITE, ctypes.c_size_t(_SEMAPHORE_BYTES)
        address = ctypes.c_void_p(library.mmap(None, size, rights, flags, file, ctypes.c_long(0)))
        if path:
            os.close(file)
        if address.value == ctypes.c_void_p(-1).value:
            raise MemoryError
        if value is not None and library.sem_init(address, 1, value) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        lock = super()._rebuild(address.value, kind, most, None)
        lock.handle = path
        _kept.append(lock)
        return lock


def use_unnamed_semaphores() -> None:
    if _SemLock is not object:
        _multiprocessing.SemLock = _UnnamedSemLock


def prepare_for_children(most: int) -> None:
    """Fit pools within `most` processes, and keep their shared values in the scratch folder."""
    statvfs = os.statvfs

    def without_shared_memory(path: Any) -> os.statvfs_result:
        return os.statvfs_result((0,) * 10) if path == "/dev/shm" else statvfs(path)

    os.statvfs = without_shared_memory
    os.cpu_count = lambda: min(_CORES, most)
    if sys.version_info >= (3, 13):
        os.process_cpu_count = os.cpu_count
    if sys.version_info >= (3, 14):  # its usual way to start a process needs a named socket
        from multiprocessing import context

        context._default_context._default_context = context._concrete_contexts["fork"]


if __name__ == "sitecustomize":
    use_unnamed_semaphores()
    prepare_for_children(int(os.environ["GRADER_PROCESSES"]))

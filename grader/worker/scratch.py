"""The working folder: files given to a case, and files that it wrote."""

from __future__ import annotations

import contextlib
import errno
import os
from binascii import a2b_base64
from collections.abc import Callable
from typing import Any

from grader.values.codec import encode

_MAX_FILE = 300_000
_MAX_FILES = 1000
_BLOCK = 4096


def fits(folder: str, room: int) -> bool:
    """Whether the folder is within the disk limit."""
    count, waiting = 0, [folder]
    try:
        while waiting:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    count += 1
                    room -= max(_BLOCK, entry.stat(follow_symlinks=False).st_size)
                    if count > _MAX_FILES or room < 0:
                        return False
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
    except (FileNotFoundError, NotADirectoryError):
        pass  # it is being changed, and will be measured again
    except OSError as error:
        # Unreadable or too deep to measure. On Windows, a folder that is being deleted is too.
        return os.name == "nt" or error.errno in (errno.EMFILE, errno.ENOMEM)
    return room >= 0


def empty(folder: str) -> None:
    """Remove all that `folder` holds, however deep or unreadable, following no link."""
    moved = 0
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        for entry in list(os.scandir(current)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            with contextlib.suppress(OSError):
                os.chmod(entry.path, 0o700)
            path = entry.path
            if current != folder:  # lift it to the top, so that no path grows too long
                while os.path.lexists(path := os.path.join(folder, f".{moved}")):
                    moved += 1
                os.rename(entry.path, path)
            waiting.append(path)
        if current != folder:
            os.rmdir(current)


def tolerate_metadata_calls(folder: str) -> None:
    """The sandbox refuses chmod and utime everywhere, which would break `shutil.copy` here too."""

    def tolerant(real: Callable[..., None]) -> Callable[..., None]:
        def call(path: Any, *args: Any, **kwargs: Any) -> None:
            try:
                real(path, *args, **kwargs)
            except PermissionError:
                if isinstance(path, int):
                    raise
                os.stat(path)
                if not os.fsdecode(os.path.realpath(path)).startswith(folder + os.sep):
                    raise

        return call

    os.chmod, os.utime = tolerant(os.chmod), tolerant(os.utime)


class ScratchDir:
    def __init__(self, path: str, data: dict[str, str]) -> None:
        self._path = path
        self._when_empty: tuple[int, int] | None = None
        self._data = {name: a2b_base64(content) for name, content in data.items()}

    def reset(self, given: dict[str, str], absent: list[str]) -> None:
        os.chdir(self._path)
        with contextlib.suppress(OSError):
            empty(self._path)
            found = os.stat(self._path)
            self._when_empty = found.st_mtime_ns, found.st_nlink
        files = {name: data for name, data in self._data.items() if name not in absent}
        for name, data in (files | {name: text.encode() for name, text in given.items()}).items():
            with contextlib.suppress(OSError):  # a student's own file names may clash
                os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
                with open(name, "wb") as file:
                    file.write(data)

    def is_in_use(self) -> bool:
        """Whether anything has been put there. Much quicker to tell than how much."""
        try:
            found = os.stat(self._path)
        except OSError:
            return True
        return (found.st_mtime_ns, found.st_nlink) != self._when_empty

    def read(self, name: str) -> str:
        try:
            with open(os.path.join(self._path, name), "rb") as file:
                data = file.read(_MAX_FILE)
        except OSError:
            return "null"
        try:
            return encode(data.decode().replace("\r\n", "\n"))
        except UnicodeDecodeError:
            return encode(data)

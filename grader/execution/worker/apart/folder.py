"""The two sides' scratch folders, kept alike. Neither process can open the other's.

What one side writes is sent with its next message. The tests' own files are not, but for a file of
data whose name the tests hand to the code.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Collection, Iterator
from io import FileIO
from os import makedirs, rmdir, scandir, unlink
from os.path import basename, dirname, isabs, join, normpath, relpath
from typing import Any

from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

# A path from the scratch folder, with a file's bytes, True for a folder, or None if it has gone.
Change = tuple[str, bytes | bool | None]

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = frozenset(
    (
        *("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate", "os.link"),
        *("sqlite3.connect", "subprocess.Popen", "os.system", "os.fork", "os.posix_spawn"),
    )
)
_CACHES = frozenset(("__pycache__", ".pytest_cache", ".hypothesis"))
_CODE = (".py", ".pyc", ".pyd", ".so", ".pth", ".zip")
_SMALL = 1 << 16  # bytes. Such a file is read again, as the clock may not have moved between writes
_LONG_NAME = 300


def _read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


class SharedFolder:
    """One side's scratch folder."""

    def __init__(self, path: str, private: Collection[str] = (), *, is_guarded: bool) -> None:
        """`private` has the full paths of the files that the other side does not have."""
        self.path = path
        self.private = set(private)
        self._is_guarded = is_guarded
        self._data = [file for file in private if not file.endswith(_CODE)]
        self.overwritten: list[str] = []  # private data that the other side would have replaced
        self._lent: list[Change] = []
        self._is_in_use = False
        self._stamps = dict(self._entries(path))
        self._contents: dict[str, bytes] = {}  # of the small files that have been written
        self._modules = {
            part.removesuffix(".py") for file in self._stamps for part in file.split(os.sep)
        } - sys.stdlib_module_names
        sys.addaudithook(self._watch)

    def _watch(self, event: str, args: tuple[Any, ...]) -> None:
        """Looking through the folder is slow, so it is not done until something has written."""
        if event in _CHANGES or (event == "open" and args[2] & _WRITING):
            self._is_in_use = True

    def holds(self, path: Any) -> bool:
        return type(path) is str and (path.startswith(self.path + os.sep) or not isabs(path))

    def has_module(self, name: str) -> bool:
        return name.partition(".")[0] in self._modules

    @property
    def has_data_to_lend(self) -> bool:
        return bool(self._data)

    def named_by(self, text: str) -> list[str]:
        """List the tests' data files that this text is a path of, or of whose folder it is."""
        if len(text) > _LONG_NAME or not basename(text := normpath(text)).strip("."):
            return []
        end = text if isabs(text) else os.sep + text.lstrip(f".{os.sep}")
        holds_code = any(f"{end}{os.sep}" in file and file.endswith(".py") for file in self.private)
        return [
            file
            for file in self._data
            if file.endswith(end) or (f"{end}{os.sep}" in file and not holds_code)
        ]

    def lend(self, text: str) -> None:
        """Let the other side have the tests' data files that this text names."""
        for file in self.named_by(text):
            self._data.remove(file)
            self.private.remove(file)
            with contextlib.suppress(OSError):
                self._lent.append((relpath(file, self.path), _read(file)))

    def _entries(self, folder: str) -> Iterator[tuple[str, tuple[int, int] | None]]:
        """List the paths in a folder, each with a stamp if it is a file's. No link is followed."""
        with contextlib.suppress(OSError), scandir(folder) as entries:
            for entry in entries:
                name = entry.path[len(self.path) + 1 :]
                if entry.is_dir(follow_symlinks=False) and entry.name not in _CACHES:
                    yield name, None
                    yield from self._entries(entry.path)
                elif entry.is_file(follow_symlinks=False) and entry.path not in self.private:
                    found = entry.stat()
                    yield name, (found.st_mtime_ns, found.st_size)

    def _note(self, name: str, data: bytes) -> None:
        if len(data) <= _SMALL:
            self._contents[name] = data
        else:
            self._contents.pop(name, None)

    def changes(self) -> tuple[Change, ...]:
        """Give what has been written or lent since this was last asked."""
        lent, self._lent = self._lent, []
        if not self._is_in_use:
            return tuple(lent)
        old, self._stamps = self._stamps, dict(self._entries(self.path))
        changes: list[Change] = [(name, None) for name in reversed(old) if name not in self._stamps]
        for name, _ in changes:
            self._contents.pop(name, None)
        for name, stamp in self._stamps.items():
            if stamp is None:
                changes += [(name, True)] * (name not in old)
            elif stamp != old.get(name) or name in self._contents:
                with contextlib.suppress(OSError):
                    data = _read(join(self.path, name))
                    changes += [(name, data)] * (data != self._contents.get(name))
                    self._note(name, data)
        return (*lent, *changes)

    def _may_change(self, path: str) -> bool:
        is_code = self._is_guarded and path.lower().endswith(_CODE[:-1])
        return path.startswith(self.path + os.sep) and not is_code and path not in self.private

    def apply(self, changes: tuple[Change, ...]) -> None:
        if not changes:
            return
        was_in_use = self._is_in_use
        for name, content in changes:
            path = normpath(join(self.path, name))
            if path in self._data:
                self.overwritten.append(basename(name))
            elif self._may_change(path):
                with contextlib.suppress(OSError):
                    self._change(name, path, content)
        self._stamps, self._is_in_use = dict(self._entries(self.path)), was_in_use

    def _change(self, name: str, path: str, content: bytes | bool | None) -> None:
        if content is None:
            self._contents.pop(name, None)
            (unlink if self._stamps.get(name) else rmdir)(path)
        elif isinstance(content, bytes):
            makedirs(dirname(path), exist_ok=True)
            with FileIO(path, "w") as file:
                file.write(content)
            self._note(name, content)
        else:
            makedirs(path, exist_ok=True)

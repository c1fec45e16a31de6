"""Listing and reading one student's files, within limits."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable

from grader.intake import file_tree, names
from grader.intake.file_tree import MB, Node, PastLimit, Unreadable

MAX_FILE = 20 * MB
MAX_TOTAL = 50 * MB
MAX_FILES = 5_000
MAX_ZIPS = 20
MAX_NESTING = 3  # a student's zip, in a zip, in a zip

_ENVIRONMENT = ("pyvenv.cfg", "bin", "etc", "include", "lib", "lib64", "scripts", "share")


class Full(Exception):
    """A submission is past a limit as a whole."""


class Reader:
    """Lists and reads one attempt, and keeps count against the limits."""

    def __init__(self, private: Collection[str] = ()) -> None:
        """Files on disk whose real paths are in `private` are passed over."""
        self._private = private
        self.found: dict[str, Node] = {}
        self.problems: list[str] = []
        self.past_limits: dict[str, str] = {}  # those problems that are limits, by path
        self._data: dict[str, bytes | None] = {}
        self._room = MAX_TOTAL
        self._seen = 0
        self._zips = 0

    def add(self, node: Node, folder: str = "", nesting: int = 0) -> None:
        self._seen += 1
        if self._seen > MAX_FILES:
            raise Full(f"There are more than the limit of {MAX_FILES:,} files and folders.")
        path = f"{folder}/{node.name}".strip("/") if folder else node.name
        try:
            if node.kind == "refused":
                is_deep = node.problem == file_tree.TOO_DEEP
                raise (PastLimit if is_deep else Unreadable)(node.problem)
            if node.kind == "folder":
                self._add_folder(node, path, nesting)
                return
            if self._private and os.path.realpath(node.disk) in self._private:
                return
            if path in self.found:
                self.problems.append(f"{path} was sent twice, and the later one is used.")
            self.found[path] = node
            if names.is_zip(node.name):
                self._add_folder(self._open(node, nesting), path, nesting + 1)
        except Unreadable as refusal:
            self._leave_out(path, refusal)

    def _leave_out(self, path: str, refusal: Unreadable) -> None:
        self.problems.append(f"{path or 'The folder'} {refusal}.")
        if isinstance(refusal, PastLimit):
            self.past_limits[path] = self.problems[-1]

    def _add_folder(self, folder: Node, path: str, nesting: int) -> None:
        if path.count("/") >= file_tree.MAX_DEPTH:
            raise PastLimit(file_tree.TOO_DEEP)
        inside = file_tree.children(folder)
        held = {child.name for child in inside}
        if "conda-meta" in held:
            return
        if "pyvenv.cfg" in held:
            # `python -m venv .` puts the environment beside the student's own files.
            inside = [child for child in inside if child.name.lower() not in _ENVIRONMENT]
        for child in inside:
            if not file_tree.litter(child):
                self.add(child, path, nesting)

    def _open(self, archive: Node, nesting: int) -> Node:
        self._zips += 1
        if nesting >= MAX_NESTING:
            raise PastLimit(f"is past the limit of {MAX_NESTING} archives within one another")
        if self._zips > MAX_ZIPS:
            raise PastLimit(f"is past the limit of {MAX_ZIPS} archives")
        return file_tree.opened(archive, file_tree.MAX_STUDENT_MEMBERS)

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of those that can be read. The others become problems, once."""
        contents = {}
        for path in paths:
            if path not in self._data:
                self._data[path] = self._read(path)
            if (data := self._data[path]) is not None:
                contents[path] = data
        return contents

    def _read(self, path: str) -> bytes | None:
        try:
            length = file_tree.size(self.found[path])
            if self._room < length <= MAX_FILE:
                raise PastLimit(f"is past the limit of {MAX_TOTAL // MB} MB for one submission")
            if length <= MAX_FILE:
                self._room -= length
            return file_tree.read(self.found[path], MAX_FILE)
        except Unreadable as refusal:
            self._leave_out(path, refusal)
            return None

    def attention(self) -> tuple[str, ...]:
        more = len(self.problems) - 5
        return (*self.problems[:5], *([f"{more:,} more files were left out."] if more > 0 else []))

"""Which of the files around a main file belong with it.

A file that is checked alone may lie among a student's downloads, or a class's work. So it brings
only what its code mentions: the modules that it imports, and the data that it names.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable

from grader.intake import file_tree, names
from grader.intake.file_tree import MB, Node, Unreadable
from grader.intake.reader import Reader
from grader.intake.source_scan import imported, searchable

# A file in a folder of such a name is part of a project, so the folder above is the student's too.
_CODE_FOLDERS = frozenset(("src", "source", "code", "scripts", "notebooks", "app", "lib"))
_LARGEST_GUESS = 2 * MB  # for a file that only its ending speaks for


class Mentions:
    """What some code imports, and the text in which it may name files."""

    def __init__(self, files: Iterable[bytes]) -> None:
        self.modules: set[str] = set()
        self._text = ""
        self.add(files)

    def add(self, files: Iterable[bytes]) -> None:
        for data in files:
            text = unicodedata.normalize("NFC", searchable(data))
            self.modules |= imported(text)
            self._text += f"\n{text.casefold()}\n"

    def _has(self, pattern: str) -> bool:
        return re.search(pattern, self._text) is not None

    def names_it(self, name: str) -> bool:
        """Say whether the code imports a file or folder, or may have its name in a path."""
        stem, suffix = names.split(unicodedata.normalize("NFC", name))
        word = re.escape(stem.casefold())
        if stem in self.modules and suffix in ("", ".py"):
            return True
        if names.is_code(name):
            return self._has(rf"%run\b.*\b{word}\b")
        if suffix and self._has(word + re.escape(suffix.casefold())):
            return True
        # In a notebook's text, a double quote has become a backslash and a line break.
        return self._has(rf"""(?:["'/\\]|\\\n){word}["'/\\]""")

    def names_its_kind(self, name: str) -> bool:
        """Say whether the code builds names with this one's ending, as `f"day{n}.txt"` does."""
        suffix = re.escape(names.split(name)[1].casefold())
        is_data = bool(suffix) and not names.is_code(name)
        return is_data and self._has(rf"""(?:[}}*"']|%[sd]){suffix}["'\\]""")


def _is_staff_file(name: str) -> bool:
    """A bank or a kit holds answers, and may well lie beside a file that is being checked."""
    return names.staff_kind(name) in ("a kit", "a YAML file")


def _is_wanted(node: Node, mentions: Mentions, is_package: bool) -> bool:
    if node.kind == "refused" or file_tree.litter(node) or _is_staff_file(node.name):
        return False
    if mentions.names_it(node.name) or (is_package and node.name.endswith(".py")):
        return True
    if node.kind != "file" or not mentions.names_its_kind(node.name):
        return False
    try:
        return file_tree.size(node) <= _LARGEST_GUESS
    except Unreadable:
        return False


def _take(reader: Reader, node: Node, mentions: Mentions) -> dict[str, bytes]:
    def within() -> list[str]:
        return [path for path in reader.found if path.partition("/")[0] == node.name]

    if not within():
        reader.add(node)
    inside = [p for p in within() if ".zip/" not in p.lower() and not _is_staff_file(p)]
    files = reader.read(inside)
    mentions.add(data for path, data in files.items() if names.is_code(path))
    return files


def mentioned(
    reader: Reader, nodes: Iterable[Node], mentions: Mentions, *, is_package: bool = False
) -> dict[str, bytes]:
    """Read the files and folders that the code mentions, and those that they mention in turn."""
    files: dict[str, bytes] = {}
    waiting = list(nodes)
    while wanted := [node for node in waiting if _is_wanted(node, mentions, is_package)]:
        for node in wanted:
            waiting.remove(node)
            files |= _take(reader, node, mentions)
    return files


def is_in_a_project(folder: str, mentions: Mentions) -> bool:
    """Say whether a folder on disk is one part of a student's project, and not the whole."""
    name = os.path.basename(folder)
    is_package = name in mentions.modules and not os.path.exists(os.path.join(folder, f"{name}.py"))
    return is_package or name.lower() in _CODE_FOLDERS

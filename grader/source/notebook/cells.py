"""Finds a notebook's code cells in its JSON, and the files that they would write.

This runs in the trusted judge, so it only scans, in linear time.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from grader.source.notebook import landmarks

MAX_CONTAINERS = 2_000_000  # each costs far more memory than its two bytes of JSON
_STRING = re.compile(r'"[^"]*"?')


class CodeCell(NamedTuple):
    """A cell of code, as the student wrote it."""

    number: int  # among all cells, from 1
    source: str
    is_test: bool  # it holds nbgrader's tests, and is not the student's work
    landmarks: tuple[str, ...] = ()


def is_too_intricate(text: str) -> bool:
    """Whether JSON has more lists and objects than can safely be read."""
    if text.count("[") + text.count("{") <= MAX_CONTAINERS:
        return False
    structure = _STRING.sub("", text.replace("\\\\", "").replace('\\"', ""))
    return structure.count("[") + structure.count("{") > MAX_CONTAINERS


def all_cells(text: str) -> list[object] | None:
    """Every cell as its JSON has it, or None if the text is no notebook."""
    try:
        # No number is needed, and converting a very long one takes quadratic time.
        document = json.loads(text, strict=False, parse_int=len, parse_float=len)
    except (ValueError, RecursionError):
        return None
    match document:
        case {"cells": list(cells)}:
            return cells
        case {"worksheets": list(sheets)}:
            parts = (sheet.get("cells") for sheet in sheets if isinstance(sheet, dict))
            return [cell for part in parts if isinstance(part, list) for cell in part]
    return None


def code_cells(text: str) -> list[CodeCell] | None:
    """The code cells that are not blank, or None if the text is no notebook."""
    cells = all_cells(text)
    if cells is None:
        return None
    return [
        CodeCell(number, source, _is_test(cell), landmarks.names_of(cell))
        for number, cell in enumerate(cells, 1)
        if (source := _source(cell)).strip()
    ]


def _is_test(cell: object) -> bool:
    match cell:
        case {"metadata": {"nbgrader": {"grade": True} as flags}}:
            return not flags.get("solution")
    return False


def _source(cell: object) -> str:
    if not isinstance(cell, dict) or cell.get("cell_type") != "code":
        return ""
    return joined(cell.get("source", cell.get("input")))


def joined(source: object) -> str:
    """A text that a notebook may hold whole or as a list of lines."""
    parts = source if isinstance(source, list) else [source]
    text = "".join(part for part in parts if isinstance(part, str))
    text = text.encode("utf-8", "replace").decode("utf-8")  # JSON can spell half a surrogate pair
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


class WrittenText(NamedTuple):
    """What a %%writefile cell saves inside the notebook's own folder."""

    name: str
    text: str
    appends: bool


def written_by(source: str) -> WrittenText | None:
    first, _, body = source.lstrip().partition("\n")
    command, *words = first.split() or [""]
    name = " ".join(word for word in words if word[0] != "-").strip("\"'").removeprefix("./")
    if command not in ("%%writefile", "%%file") or not _is_safe(name):
        return None
    return WrittenText(name, body + "\n", "-a" in words or "--append" in words)


def written_modules(sources: Iterable[str]) -> dict[str, str]:
    """Give the modules that cells save, which are loaded and checked as if they were handed in."""
    modules: dict[str, str] = {}
    for name, text, appends in filter(None, map(written_by, sources)):
        if name.endswith(".py"):
            modules[name] = (modules.get(name, "") if appends else "") + text
    return modules


def _is_safe(name: str) -> bool:
    return len(name) <= 200 and all(
        re.fullmatch(r"\w[\w .-]*(?<![ .])", part)
        and not re.match(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)", part)
        for part in name.split("/")
    )

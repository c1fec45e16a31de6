"""The observer that lists the calls written in the student's files, for feedback about them."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Collection, Iterator
from typing import Any

from grader.source.recovery.parse import BrokenCode, parse


def _calls_in(file: str) -> Iterator[tuple[str, int, str, int | None]]:
    for piece in parse("".join(linecache.getlines(file)), file):
        if isinstance(piece, BrokenCode):
            continue
        for node in ast.walk(piece):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                is_spread = any(isinstance(argument, ast.Starred) for argument in node.args)
                given = None if is_spread else len(node.args) + len(node.keywords)
                yield file, node.lineno, node.func.id, given


class CallSitesObserver:
    """Gives each call's file, line and name, and its number of arguments where that is fixed."""

    def __init__(self, files: Collection[str]) -> None:
        self._calls = [call for file in files for call in _calls_in(file)]

    def start(self) -> None:
        pass

    def stop(self, value: Any) -> list[tuple[str, int, str, int | None]]:
        return self._calls

"""Text that tests evaluate, which may be the code's own: a `repr`, a doctest or an annotation.

Nothing marks where a string came from. So text runs among the tests only if it uses no name that
was not used at the same place with the reference. Any other runs on the code's side.
"""

from __future__ import annotations

import marshal
import os
from binascii import crc32
from collections import ChainMap
from collections.abc import Collection
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from grader.execution.worker.apart.handles import far_of
from grader.execution.worker.apart.link import Link
from grader.execution.worker.apart.operations import Pairs
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_EVALUATING_LIBRARIES = ("doctest", "typing", "inspect", "annotationlib")


def _names_in(code: CodeType) -> set[str]:
    """Give the variables, attributes and modules that some code mentions."""
    inner = (_names_in(part) for part in code.co_consts if type(part) is CodeType)
    return set(code.co_names).union(*inner)


class Evaluation:
    """Decides, on the tests' side, where some text is to run."""

    def __init__(self, link: Link, own_files: Collection[str]) -> None:
        self._link = link
        self._own_files = own_files

    def place_of(self, caller: FrameType) -> str:
        """Name the place of a call of `eval` or `exec`, or give nothing if it is in no doubt."""
        if self._link.guard is None:  # the tests are a student's
            return ""
        if (file := str(caller.f_globals.get("__file__"))) in self._own_files:
            return f"{os.path.basename(file)}:{caller.f_lineno}"
        module = caller.f_globals.get("__name__")
        return str(module) if module in _EVALUATING_LIBRARIES else ""

    def _is_known(self, place: str, name: str) -> bool:
        # A kit holds these, and the names in the reference's doctests are not for students.
        return self._link.expectations.has_met(f"eval {crc32(f'{place} {name}'.encode()):x}")

    def may_run_here(self, code: CodeType, place: str) -> bool:
        return not place or all(self._is_known(place, name) for name in _names_in(code))

    def _gives_nothing_away(self, value: Any) -> bool:
        """Say whether a value is a definition that the code has too, and so not an answer."""
        if far_of(value):
            return isinstance(value, type | ModuleType | FunctionType)
        if type(value) is ModuleType:
            return self._link.is_library(value.__name__)
        return isinstance(value, type) and self._link.is_library(str(value.__module__))

    def run_there(self, code: CodeType, place: str, outer: Any, inner: Any) -> tuple[Any, Pairs]:
        """Give the code's value, and the names that it binds. It sees none of a test's data."""
        scope, is_of_a_test = ChainMap(inner, outer), outer.get("__file__") in self._own_files
        given = tuple(
            (name, scope[name])
            for name in sorted(_names_in(code) - {"__builtins__"})
            if name in scope
            if not is_of_a_test
            or self._is_known(place, name)
            or self._gives_nothing_away(scope[name])
        )
        value, bound = self._link.ask("evaluate", marshal.dumps(code), given)
        return value, bound

"""Telling when a failure may be the browser's doing, and not the student's.

A reason is a whole sentence for the student. Code that passes needs none, so these are asked only
of a failure, and in doubt they give one.
"""

from __future__ import annotations

import importlib.util
import re
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from grader.execution.libraries import large_among
from grader.execution.outcome import LIMIT_VERDICTS, Outcome
from grader.execution.student_code import StatementRef, StudentCode
from grader.execution.verdicts import Failure
from grader.intake.source_scan import imported
from grader.model.plan import Function, Plan
from grader.source.reach import Reach
from grader.source.recovery.logical_lines import without_prose
from grader.values.english import clip, listed
from grader.values.request import parse_request

_THREADS = "A browser cannot run threads, and this code uses {}."
_PROCESSES = "A browser cannot start other programs or processes, and this code uses {}."
_SYSTEM = "This code uses {}, which works differently in a browser."
_LIMITED_MODULES = {
    **dict.fromkeys(("threading", "_thread", "concurrent"), _THREADS),
    **dict.fromkeys(("multiprocessing", "subprocess", "pty"), _PROCESSES),
    **dict.fromkeys(("asyncio", "ctypes", "locale", "mmap", "platform", "select"), _SYSTEM),
    **dict.fromkeys(("selectors", "signal", "socket", "ssl", "tracemalloc", "zoneinfo"), _SYSTEM),
}
_LIMITED_NAMES = re.compile(
    r"\b(?:os\.(?:fork|system|popen|kill|getlogin)|sys\.(?:maxsize|platform|getsizeof))\b"
    r"|\bmaxsize\b(?!\s*=)|(?<![.\w])getsizeof\b"
)
_SETS = re.compile(r"\b(?:frozen)?set\b|\{[^:{}]+\}")
_NAMED_ERROR = re.compile(r"\bexcept\b[^:]*\bas\b")
_DEFINITION = re.compile(r"\s*(?:def|class|async\s+def)\b|\s*@")
_WORD = re.compile(r"\w+")
_NOT_SUPPORTED = ("[Errno 52]", "[Errno 138]")  # ENOSYS and ENOTSUP, as a browser numbers them
_EVERY_NAME = "*"  # as a star import binds it

_SET_ORDER = "This code uses a set, and a set has another order in a browser."
_WORDING = "This code looks at an error, which the browser's Python may word differently."
_CRASH = (
    "Python stopped while it ran this. In a browser, that can come of deep recursion even in "
    "right code, so check that yours has a base case."
)


class Unsettled(Struct, frozen=True):
    """A group, or a line of a check, that the page has left unchecked."""

    function: str
    part: str
    reason: str


def _lacking(modules: list[str]) -> str:
    reason = f"This page does not have the module {clip(listed(modules, 'or'), 100)}."
    if large_among(modules) or not sys.stdlib_module_names.isdisjoint(modules):
        return reason
    return f"{reason} If that is a file of your own, choose it together with the others."


class _Statement(NamedTuple):
    """A top-level statement, or the whole of a provided module."""

    place: StatementRef
    code: str  # without comments and the text of strings
    binds: frozenset[str]
    mentions: frozenset[str]  # in its strings too, which may be f-strings
    is_action: bool  # it is no definition or import, so it may change whatever it mentions


def _words(code: str) -> frozenset[str]:
    return frozenset(_WORD.findall(code))


def _statements(sources: StudentCode) -> list[_Statement]:
    found = []
    for file, units in (sources.parsed.units if sources.parsed else {}).items():
        lines = sources.texts[file].code.split("\n")
        for index, unit in enumerate(units):
            text = "\n".join(lines[unit.first - 1 : unit.last])
            code = without_prose(text)
            is_action = unit.kind != "import" and not _DEFINITION.match(code)
            binds = frozenset(unit.names)
            found.append(_Statement((file, index), code, binds, _words(text), is_action))
    for file, text in sources.setup().provided.items():
        code, names = without_prose(text), frozenset(file.removesuffix(".py").split("/"))
        found.append(_Statement((file, -1), code, names, _words(text), False))
    return found


def _variation_in(statement: _Statement) -> str:
    """Give a reason why a statement that runs in a browser may yet give another answer there."""
    if _SETS.search(statement.code):
        return _SET_ORDER
    return _WORDING if _NAMED_ERROR.search(statement.code) else ""


class _Reasons:
    """Finds a reason in some statements, or in any that they depend on."""

    def __init__(self, statements: list[_Statement], reason_in: Callable[[_Statement], str]):
        variables = {name for found in statements if found.is_action for name in found.binds}

        def provides(found: _Statement) -> frozenset[str]:
            return found.binds | (found.mentions & variables if found.is_action else frozenset())

        self._reach = Reach(
            statements, provides, lambda found: [*sorted(found.mentions), _EVERY_NAME]
        )
        self._own = {found: reason_in(found) for found in statements}

    def _first(self, reached: Iterable[_Statement]) -> str:
        return next(filter(None, map(self._own.get, reached)), "")

    def of_any(self) -> str:
        return self._first(self._own)

    def of_names(self, names: Iterable[str]) -> str:
        return self._first(self._reach.reached([*sorted(names), _EVERY_NAME]))

    def of_statement(self, place: StatementRef) -> str:
        there = [found for found in self._own if found.place == place]
        return self._first(self._reach.reached(statements=there))


class Differences:
    """What is known so far of how a browser bears on one submission."""

    def __init__(self, plan: Plan, sources: StudentCode, *, has_loose_files: bool) -> None:
        """With `has_loose_files`, the page was not shown the folder that the files came from."""
        self._sources = sources
        self._has_loose_files = has_loose_files
        paths = sources.setup().files
        self._own_modules = {part.removesuffix(".py") for p in paths for part in p.split("/")}
        self._own_modules.add((plan.file or "").removesuffix(".py"))
        statements = _statements(sources)
        self._limits = _Reasons(statements, self._limit_in)
        self._variations = _Reasons(statements, _variation_in)

    def _limit_in(self, statement: _Statement) -> str:
        modules = sorted(imported(statement.code) - self._own_modules - {"__main__"})
        if absent := [module for module in modules if not importlib.util.find_spec(module)]:
            return _lacking(absent)
        if limited := [module for module in modules if module in _LIMITED_MODULES]:
            return _LIMITED_MODULES[limited[0]].format(limited[0])
        if name := _LIMITED_NAMES.search(statement.code):
            return _SYSTEM.format(name[0])
        failure = self._sources.failed.get(statement.place)
        return self._in_outcome(failure) if failure else ""

    def _in_outcome(self, outcome: Outcome) -> str:
        if outcome.end == "crash":
            return _CRASH
        error = outcome.error
        if error is None:
            return ""
        if "ModuleNotFoundError" in error.types:
            named = re.search(r"'([\w.]+)'", error.message)
            module = named[1] if named else "that it needs"
            return "" if module.split(".")[0] in self._own_modules else _lacking([module])
        if error.kind == "RecursionError" and error.message.startswith("Stack overflow"):
            return _CRASH
        if error.kind == "OverflowError" and "float" not in error.message:
            return "A number was too large for Python in a browser, where sizes have 32 bits."
        if error.kind == "RuntimeError" and error.message == "can't start new thread":
            return _THREADS.format("one")
        if "OSError" in error.types and error.message.startswith(_NOT_SUPPORTED):
            return _SYSTEM.format("a service of the operating system")
        name = error.path.replace("\\", "/").rpartition("/")[2]
        is_named = name and any(name in text.code for text in self._sources.texts.values())
        if self._has_loose_files and is_named and not error.advice:
            return (
                f"This code opens {clip(name, 60)}, and a page sees only the files that it is "
                "given. Choose that file together with the others."
            )
        return ""

    def _reaching(self, reasons: _Reasons, function: Function, requests: Iterable[str]) -> str:
        """Give the reason of any code that a row, with these requests, depends on."""
        if function.kind == "program":
            return reasons.of_any()
        names = set(function.name.split("."))
        for suite in function.suites.values():
            names.update(*map(_words, suite.files.values()))
        for request in requests:
            if case_names := getattr(parse_request(request), "names", None):
                names.update(case_names.uses)
        return reasons.of_names(names)

    def in_function(self, function: Function) -> str:
        """Give a reason that holds for all that a function does."""
        return self._reaching(self._limits, function, ())

    def in_failure(self, function: Function, request: str, failure: Failure) -> str:
        reason = self._reaching(self._limits, function, [request])
        if reason := reason or self._in_outcome(failure.outcome):
            return reason
        if failure.verdict in LIMIT_VERDICTS:
            return ""
        return self._reaching(self._variations, function, [request])

    def skipped(self) -> dict[StatementRef, str]:
        """Give the reason for each top-level statement that may have failed only in a browser."""
        reasons = {place: self._limits.of_statement(place) for place in self._sources.failed}
        return {place: reason for place, reason in reasons.items() if reason}

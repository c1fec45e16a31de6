"""Leaves out the lines that Otter, OK, nbgrader and Colab put in a student's file.

They call on tools that are not here, and are no part of the student's work. Each becomes `pass`,
so that line numbers stay as they were. This runs in the trusted judge, so it only scans.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.source.recovery.logical_lines import OpenLine

_ANY_SIGN = re.compile(r"otter|grader\.|client\.api|google\.colab|nose\.tools|nest_asyncio")
# An import inside `try` is left alone: it asks whether the tool is here, and the answer is no.
_IMPORT = re.compile(
    r"(?:from (?:client\.api\.notebook|google\.colab[\w.]*|nose\.tools|otter(?= import Notebook))"
    r" import|import(?= (?:google\.colab|nose\.tools|nest_asyncio)\b(?![\w.]*,)))\s([^;#]*)(?:#|$)"
)
_OTTER = re.compile(r"import otter\s*(?:#|$)")
_OWN_OTTER = re.compile(r"\botter\.(?!Notebook\()\w")
_CHECKER = re.compile(r"(\w+) *= *(otter\.)?Notebook\(")
# The part of a statement whose words may be names that it binds.
_BINDING = re.compile(r"(?:async|def|class|import|from|with) .*|for .*? in |[\w, ]+=(?!=)")
_CALL = re.compile(r"(?:(\w+) *= *\[?)?(?:(?:print|display)\()?([\w.]+)\(")
_METHODS = {
    *("check", "check_all", "export", "to_pdf", "run_plugin", "add_plugin_files"),  # Otter
    *("auth", "grade", "grade_all", "score", "submit", "backup"),  # OK
    *("mount", "flush_and_unmount", "upload", "download", "view", "clear"),  # Colab
    *("authenticate_user", "enable_custom_widget_manager", "enable_dataframe_formatter"),
    "apply",  # nest_asyncio
}
_NOSE_TEST = re.compile(r"assert_\w+|eq_|ok_")
_STUB = re.compile(r"raise NotImplementedError\b")
_ASSERTION = re.compile(r"assert\b")


class _Statement(NamedTuple):
    cell: int
    rows: range
    margin: str
    text: str


def _statements(cells: Sequence[list[str]]) -> Iterator[_Statement]:
    """Each logical line that is complete."""
    for index, lines in enumerate(cells):
        state, first = OpenLine(), 0
        for row, line in enumerate(lines):
            state.feed(line)
            if not state.is_open:
                whole = " ".join(lines[first : row + 1])
                text = whole.lstrip(" \t")
                if text and text[0] != "#":
                    margin = whole[: len(whole) - len(text)]
                    yield _Statement(index, range(first, row + 1), margin, text)
                first = row + 1


class _Tools:
    """Follows a file from the top, to learn which of its names stand for other tools."""

    def __init__(self, statements: Sequence[_Statement]) -> None:
        self._names: set[str] = set()
        self._checkers: set[str] = set()  # those of Otter's and OK's `Notebook`
        # A student may have an otter.py, or a `grader` or `files` of their own.
        others = [
            s.text for s in statements if not (_CHECKER.match(s.text) or _IMPORT.match(s.text))
        ]
        self._has_own_otter = any(map(_OWN_OTTER.search, others))
        bindings = [found[0] for text in others if (found := _BINDING.match(text))]
        self._own_names = set(re.findall(r"\w+", " ".join(bindings)))

    def replacement(self, statement: _Statement) -> str | None:
        """What to run in place of a tool's statement, or None if it is the student's."""
        if not statement.margin and self._sets_up(statement.text):
            return "pass"
        shown = statement.text.partition("#")[0].strip()
        if shown in self._checkers - self._own_names and not statement.margin:
            return "pass"
        call = _CALL.match(statement.text)
        if call is None or not self._is_tool_call(call[2], statement.margin):
            return None
        return f"{call[1]} = {{}}" if call[1] else "pass"

    def _sets_up(self, text: str) -> bool:
        if imported := _IMPORT.match(text):
            self._names.update(re.findall(r"\w+", imported[1]))
            return True
        if (made := _CHECKER.match(text)) and (made[2] or "Notebook" in self._names):
            self._names.add(made[1])
            self._checkers.add(made[1])
            return True
        return bool(_OTTER.match(text)) and not self._has_own_otter

    def _is_tool_call(self, callee: str, margin: str) -> bool:
        name, method = callee.partition(".")[0], callee.rpartition(".")[2]
        if name in self._own_names:
            return False
        if name in self._names:
            return method in _METHODS or bool(_NOSE_TEST.fullmatch(method))
        # Students often delete the cell that makes Otter's `grader`.
        return name == "grader" and method in _METHODS and not margin


def _replace(lines: list[str], statement: _Statement, code: str) -> None:
    for row in statement.rows:
        lines[row] = ""
    lines[statement.rows[0]] = statement.margin + code


def from_script(code: str) -> str:
    """A script without other tools' lines, which one exported from a notebook has too."""
    if not _ANY_SIGN.search(code):
        return code
    lines = code.split("\n")
    statements = list(_statements([lines]))
    tools = _Tools(statements)
    for statement in statements:
        if replacement := tools.replacement(statement):
            _replace(lines, statement, replacement)
    return "\n".join(lines)


def from_notebook(cells: Sequence[list[str]], is_test: Sequence[bool]) -> list[list[str]]:
    """A notebook's cells without other tools' lines, nor nbgrader's stubs and assertions.

    The rest of a test cell still runs, since later cells may use what it defines.
    """
    result = [list(lines) for lines in cells]
    statements = list(_statements(cells))
    tools = _Tools(statements)
    for statement in statements:
        replacement = tools.replacement(statement)
        is_stub = not statement.margin and _STUB.match(statement.text)
        if is_stub or (is_test[statement.cell] and _ASSERTION.match(statement.text)):
            replacement = "pass"
        if replacement:
            _replace(result[statement.cell], statement, replacement)
    return result

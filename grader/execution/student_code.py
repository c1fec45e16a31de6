"""One submission's code as the judge knows it: its text, and what workers have said of it."""

from __future__ import annotations

import json
import re
from binascii import b2a_base64
from bisect import bisect_right
from functools import cached_property

from grader.english import clip
from grader.execution.outcome import Frame, Outcome, Parsed, SyntaxFault
from grader.intake.source_scan import imported
from grader.intake.source_text import SourceText, read_text
from grader.plan import Function, Plan
from grader.result import Line
from grader.submission import Submission

StatementRef = tuple[str, int]  # a file, and a top-level statement's index in it


def _top_module(path: str) -> str:
    return path.partition("/")[0].rpartition(".")[0] or path.partition("/")[0]


class StudentCode:
    def __init__(self, plan: Plan, submission: Submission) -> None:
        assert submission.main is not None
        self._plan = plan
        self.main = submission.main
        self.texts: dict[str, SourceText] = {}
        self.unreadable: dict[str, str] = {}  # file: why
        self.parsed: Parsed | None = None
        self.failed: dict[
            StatementRef, Outcome
        ] = {}  # top-level statements that were skipped, and why
        own = {n: d for n, d in submission.files.items() if n not in plan.provided}
        self._rest = own | {self.main: submission.files[self.main]}
        self._read([self.main, *plan.other_files])

    def _read(self, waiting: list[str]) -> None:
        """Take in these files and those that they import. No other is compiled or shown."""
        while waiting:
            file = waiting.pop(0)
            if file not in self._rest:
                continue
            text = read_text(file, self._rest.pop(file))
            if text.problem:
                self.unreadable[file] = text.problem
                continue
            self.texts[file] = text
            for name, content in text.written.items():
                if name not in self.texts and name not in self._plan.provided:
                    self._rest.setdefault(name, content.encode("utf-8", "replace"))
            if self._rest:
                modules = imported(text.code) | set(re.findall(r"[\"'](\w+)[\"'.]", text.code))
                waiting += [
                    n for n in self._rest if n.endswith(".py") and _top_module(n) in modules
                ]
                waiting += self._plan.other_files

    def file_of(self, named: str | None) -> str:
        return named or self.main

    def _data(self) -> dict[str, bytes]:
        """The course's data, and those of the student's files that their code mentions."""
        code = "".join(text.code for text in self.texts.values()) if self._rest else ""
        data, room = {}, self._plan.limits.disk // 2
        for name, content in self._rest.items():
            stem = name.rpartition("/")[2].partition(".")[0]
            if stem and stem in code and not name.endswith((".py", ".ipynb")):
                room -= max(len(content), 1 << 16)
                if room >= 0:
                    data[name] = content
        return data | {n: d for n, d in self._plan.provided.items() if not n.endswith(".py")}

    def _rule(self, function: Function) -> dict[str, object]:
        return {
            "file": self.file_of(function.file),
            "function": "" if function.kind == "program" else function.name,
            "stop_at": list(function.helpers),
            **function.forbid,
        }

    @cached_property
    def _setup(self) -> str:
        provided = self._plan.provided
        return json.dumps(
            {
                "files": {file: text.code for file, text in self.texts.items()},
                "main": self.main,
                "cells": {f: [at for _, at in t.cells] for f, t in self.texts.items() if t.cells},
                "provided": {
                    n: read_text(n, data).code for n, data in provided.items() if n.endswith(".py")
                },
                "data": {name: b2a_base64(data).decode() for name, data in self._data().items()},
                "rules": {
                    function.name: self._rule(function)
                    for function in self._plan.functions.values()
                    if function.forbid and self.file_of(function.file) in self.texts
                },
            }
        )

    def setup(self) -> bytes:
        compiled = self.parsed.compiled.rstrip() if self.parsed else ""
        return f'{self._setup[:-1]},"compiled":"{compiled}"}}'.encode()

    @cached_property
    def escaped_names(self) -> dict[str, str]:
        return {file.encode("ascii", "backslashreplace").decode(): file for file in self.texts}

    @cached_property
    def _rows(self) -> dict[str, list[str]]:
        return {file: text.shown.split("\n") for file, text in self.texts.items()}

    def line(
        self, file: str, number: int, function: str = "", column: int = 0, repeats: int = 0
    ) -> Line:
        rows, cells = self._rows[file], self.texts[file].cells
        number = max(1, min(number, len(rows)))
        label = f"line {number}"
        if cells:
            cell, first = cells[max(0, bisect_right(cells, number, key=lambda c: c[1]) - 1)]
            label = f"cell {cell}, line {number - first + 1}"
        if file != self.main:
            label = f"{file}, {label}"
        text = clip(rows[number - 1], 400)
        return Line(file, number, label, text, function, column * (column <= 400), repeats)

    def lines(self, frames: tuple[Frame, ...]) -> tuple[Line, ...]:
        return tuple(
            self.line(file, line, "" if name == "<module>" else name[:100], 0, max(0, repeats))
            for file, line, name, repeats in frames[-12:]
            if file in self.texts
        )

    def broken(self) -> list[tuple[str, SyntaxFault]]:
        found = self.parsed.broken.items() if self.parsed else ()
        return [(file, error) for file, errors in found for error in errors]

    def definition(self, file: str, name: str) -> tuple[Line | None, int]:
        """The first and last lines of the last statement that binds `name`."""
        owner, _, member = name.partition(".")
        units = self.parsed.units if self.parsed else {}
        found = [
            (where, unit)
            for where in sorted(units, key=file.__eq__)
            for unit in units[where]
            if owner in unit.names and unit.kind != "import"
        ]
        if not found:
            return None, 0
        where, unit = found[-1]
        first, last, rows = unit.first, unit.last, self._rows[where]
        starts = [
            (number, match)
            for number in (range(first, min(last, len(rows)) + 1) if member else ())
            if (match := re.match(r"(\s+)def\s+(\w+)", rows[number - 1]))
        ]
        for number, match in starts:
            if match[2] == member:
                later = (n for n, m in starts if n > number and len(m[1]) <= len(match[1]))
                first, last = number, next(later, unit.last + 1) - 1
        return self.line(where, first), last

    def indented(self, file: str, name: str) -> Line | None:
        """A definition of `name` that lies inside something else."""
        start = re.compile(rf"\s+(?:def|class)\s+{re.escape(name)}\b").match
        numbers = (number for number, row in enumerate(self._rows[file], 1) if start(row))
        return next((self.line(file, number) for number in numbers), None)

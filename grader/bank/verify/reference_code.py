"""The reference's code, and which graded functions depend on each part of it."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from msgspec.structs import replace

from grader.execution.student_code import StudentCode
from grader.model.plan import Function, Plan
from grader.model.submission import Submission
from grader.source.reach import Dependencies
from grader.source.trees import DEFINITIONS, parse_quietly
from grader.values.request import (
    Program,
    parse_request,
)


class SourcePosition(NamedTuple):
    """Where a node starts in one of the reference's files."""

    file: str
    line: int
    column: int


def position_of(file: str, node: ast.stmt | ast.expr) -> SourcePosition:
    return SourcePosition(file, node.lineno, node.col_offset)


def with_code(plan: Plan, changed: dict[str, str]) -> Submission:
    """The reference, with new text in some of its files."""
    assert plan.staff is not None
    reference = plan.staff.reference
    files = reference.files | {file: code.encode() for file, code in changed.items()}
    # A notebook's code is plain Python by now, and is read as such whatever its file is called.
    return replace(reference, files=files)


def _names_used(function: Function) -> set[str]:
    """Give the names that a function's cases take from the file."""
    names = {function.name.partition(".")[0]}
    for case in (case for group in function.groups for case in group.cases):
        request = parse_request(case.request)
        if not isinstance(request, Program) and request.names:
            names.update(request.names.uses)
    for suite in function.suites.values():
        code = (suite.files[path] for path in (suite.path, *suite.other_paths))
        for node in (node for text in code for node in ast.walk(parse_quietly(text))):
            match node:
                case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name):
                    names.add(name)
                case ast.Constant(str(text)) if ">>> " in text:  # a test that was OK's
                    names.update(re.findall(r"\w+", text))
    return names


class ReferenceCode:
    """The reference's files as text and as syntax trees."""

    def __init__(self, plan: Plan) -> None:
        assert plan.staff is not None
        sources = StudentCode(plan, plan.staff.reference)
        self.texts = {file: text.code for file, text in sources.texts.items()}
        self.trees = {file: parse_quietly(code) for file, code in self.texts.items()}
        self._users: dict[ast.stmt, list[str]] = {}
        dependencies = Dependencies(top for tree in self.trees.values() for top in tree.body)
        for function in plan.functions.values():
            run: list[ast.stmt] = []
            if function.kind == "program":
                body = self.trees[sources.file_of(function.file)].body
                run = [top for top in body if not isinstance(top, DEFINITIONS)]
            for statement in dependencies.reached(_names_used(function), run):
                self._users.setdefault(statement, []).append(function.name)

    def users(self, statement: ast.stmt) -> list[str]:
        """The graded functions that may depend on a top-level statement, going by its names.

        There are none for the reference's own tests and demonstrations.
        """
        return self._users.get(statement, [])

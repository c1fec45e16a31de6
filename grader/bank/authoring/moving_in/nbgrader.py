"""Reading an nbgrader source notebook."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.bank.authoring.moving_in import autotests
from grader.bank.authoring.moving_in.assignment import (
    Assignment,
    Cell,
    Question,
    Test,
    as_yaml_points,
    points_of,
)
from grader.bank.solution_markers import (
    NBGRADER_STUB,
    without_regions,
)
from grader.model.errors import InputError
from grader.source.notebook.syntax import as_python

_WRITE_HERE = "YOUR ANSWER HERE"
_SECRET = ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")
_IS_MAIN = re.compile(r"""__name__ *== *["']__main__["']""")


def flags_of(cell: Cell) -> dict[str, Any]:
    flags = cell.metadata.get("nbgrader")
    return flags if isinstance(flags, dict) else {}


def is_source(cells: Sequence[Cell]) -> bool:
    return any(flags_of(cell).get("grade") or flags_of(cell).get("task") for cell in cells)


def is_test(cell: Cell) -> bool:
    flags = flags_of(cell)
    return cell.kind == "code" and bool(flags.get("grade")) and not flags.get("solution")


def is_locked(cell: Cell) -> bool:
    flags = flags_of(cell)
    return cell.kind == "code" and bool(flags.get("locked")) and not flags.get("solution")


def _for_students(cell: Cell, where: str) -> Cell:
    flags, is_code = flags_of(cell), cell.kind == "code"
    source = stub = NBGRADER_STUB if is_code else _WRITE_HERE
    if "BEGIN SOLUTION" in cell.source or not flags.get("solution"):
        source = without_regions(cell.source, where, _SECRET, stub, is_code=is_code)
    is_fixed = not flags.get("solution") and (flags.get("grade") or flags.get("locked"))
    metadata = cell.metadata | ({"editable": False} if is_fixed else {})
    if any(flags.get(flag) for flag in ("grade", "solution", "locked")):
        metadata["deletable"] = False
    return replace(cell, source=source, metadata=metadata)


def _python(source: str) -> str:
    return _IS_MAIN.sub("True", "\n".join(as_python(source.split("\n")))).strip("\n")


def _has_code(text: str) -> bool:
    lines = [line.strip() for line in text.split("\n")]
    is_remark = re.compile(r'#(?!.*AUTOTEST)|""".*"""$|$').match
    return not all(map(is_remark, lines))


def _test(cell: Cell, where: str) -> Test:
    points = points_of(flags_of(cell).get("points") or 0, where)
    whole = _python(cell.source)
    test = Test(where, whole, is_transcript=False, points=points, is_nbgraders=True)
    visible = _python(without_regions(cell.source, where, ("HIDDEN TESTS",)))
    if visible != whole:
        test.hidden = True
        test.visible_part = (
            Test(where, visible, is_transcript=False) if _has_code(visible) else None
        )
    return test


def read(path: Path, cells: list[Cell], metadata: dict[str, Any]) -> Assignment:
    assignment = Assignment(path, [path.parent], [path], metadata=metadata)
    assignment.cells, assignment.starter = [], []
    ids: set[str] = set()
    for cell in cells:
        flags, where = flags_of(cell), cell.where(path)
        name = str(flags.get("grade_id") or "")
        if (flags.get("grade") or flags.get("task")) and (not name or name in ids):
            raise InputError(f"{where}: a graded cell needs an id that no other cell has.")
        ids.add(name)
        assignment.starter.append(_for_students(cell, where))
        assignment.cells.append(replace(cell, source="pass") if is_test(cell) else cell)
        if is_test(cell):
            assignment.questions.append(Question(name, [_test(cell, where)]))
        elif flags.get("grade") or flags.get("task"):
            points = as_yaml_points(points_of(flags.get("points") or 0, where))
            assignment.rubric.append({"name": name, "points": points, "cells": {"id": name}})
    if any(map(autotests.occurs_in, assignment.tests)):
        autotests.read_templates(assignment)
    return assignment

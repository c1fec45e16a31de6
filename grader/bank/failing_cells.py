"""Cells of a solved notebook that fail on purpose, to show students what an error looks like."""

from __future__ import annotations

import ast
import json
import re

from grader.execution.student_code import StatementRef, StudentCode
from grader.intake.source_text import decode_source, read_text
from grader.source.notebook import cells, landmarks

ADVICE = 'If its cell fails on purpose, give that the tag "raises-exception".'
_OF_THIS_MACHINE = {"ImportError", "OSError", "MemoryError"}  # the author's notebook may not fail


def is_on_purpose(code: StudentCode, spot: StatementRef) -> bool:
    """Say whether the reference gives its author's answers, although this statement has failed.

    It does if the author has seen the cell fail, or if no answer can depend on the statement.
    """
    assert code.parsed is not None
    (file, index), error = spot, code.failed[spot].error
    text = code.texts[file]
    if index < 0 or not text.cells or error is None:
        return False
    units = code.parsed.units[file]
    unit = units[index]
    expected = (span for name, *span in text.landmarks if name == landmarks.FAILS)
    if any(first <= unit.first <= last for first, last in expected):
        return True
    others = {name for other in units if other is not unit for name in other.names}
    own_functions = set(re.findall(r"\b(?:def|class)\s+(\w+)", text.code))  # may change anything
    has_effect = unit.changes or others & {*unit.names} or own_functions & {*unit.reads}
    return not has_effect and _OF_THIS_MACHINE.isdisjoint(error.types)


def _compiles(code: str) -> bool:
    try:
        compile(code, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def without_syntax_lessons(name: str, data: bytes) -> bytes:
    """Empty the cells whose syntax errors the author has seen. Jupyter runs nothing of those."""
    if not name.lower().endswith(".ipynb"):
        return data
    text = read_text(name, data)
    lines, numbers = text.code.split("\n"), {first: number for number, first in text.cells}
    broken = [
        numbers[first]
        for landmark, first, last in text.landmarks
        if landmark == landmarks.FAILS and not _compiles("\n".join(lines[first - 1 : last]))
    ]
    if not broken:
        return data
    saved = cells.all_cells(decode_source(data).text.lstrip("\ufeff")) or []
    kept = [{} if number in broken else cell for number, cell in enumerate(saved, 1)]
    return json.dumps({"cells": kept, "nbformat": 4}).encode()

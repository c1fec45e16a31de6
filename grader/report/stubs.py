"""Telling a function that was handed in as a stub from one that was tried and is wrong."""

from __future__ import annotations

import re

from grader.model.result import FunctionResult, Result
from grader.source.recovery.logical_lines import logical_lines

_LONGEST = 100  # lines of a stub, with its docstring
_HEADER = re.compile(r"(?:async +)?(?:def|class) ")
_NO_PARAMETERS = re.compile(r"def +\w+ *\( *(?:self *)?\)")
_NOTHING = re.compile(
    r'pass|(?:\w+ *= *|return +)?\.\.\.|r?""|return(?: +None)?|raise NotImplementedError.*|@.*'
)
_CONSTANT = re.compile(r'return +(?:True|False|-?[\d.]+|""|\[\]|\{\}|\(\))')


def is_stub(result: Result, function: FunctionResult) -> bool:
    """Whether a function does nothing, or ignores its parameters for a placeholder answer."""
    at = function.at
    if at is None or function.last_line - at.line > _LONGEST:
        return False
    last = max(at.line, function.last_line)
    rows = result.sources.get(at.file, "").split("\n", last)[at.line - 1 : last]
    lines = [line.text for line in logical_lines("\n".join(rows))]
    # With no parameters, a constant may be the student's real answer.
    may_answer = any(map(_NO_PARAMETERS.match, lines))
    body = [line.rpartition(":")[2].strip() if _HEADER.match(line) else line for line in lines]
    return any(body) and all(
        _NOTHING.fullmatch(line) or (_CONSTANT.fullmatch(line) and not may_answer)
        for line in filter(None, body)
    )

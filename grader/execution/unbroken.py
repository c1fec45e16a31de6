"""A student's file without the parts that do not parse, for tools that need a whole file."""

from __future__ import annotations

import re
from typing import NamedTuple

from grader.execution.student_code import StudentCode


class Unbroken(NamedTuple):
    """A file's lines, each still at its own number, and the words of those that were taken out."""

    lines: list[str]
    lost_words: set[str]


def without_syntax_errors(code: StudentCode, file: str) -> Unbroken:
    lines, words = code.texts[file].code.split("\n"), set()
    for error in (error for where, error in code.broken() if where == file):
        lost = lines[error.first - 1 : error.last]
        words.update(re.findall(r"\w+", "\n".join(lost)))
        is_method = "." in error.name
        indent = lost[0][: len(lost[0]) - len(lost[0].lstrip())] if is_method else ""
        lines[error.first - 1 : error.last] = [f"{indent}pass", *["#"] * (len(lost) - 1)]
    return Unbroken(lines, words)

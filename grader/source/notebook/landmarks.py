"""The places in a student's notebook at which another tool's tests run.

This runs in the trusted judge, so it only scans.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

Landmark = tuple[str, int, int]  # a name, and the first and last of its lines
IGNORED = "ignored"  # a cell that Otter is told not to run
TEST = "test"  # one of nbgrader's test cells
FAILS = "fails"  # a cell that was saved with an error, or has Jupyter's tag for expecting one
STUB = "stub"  # nbgrader's `raise NotImplementedError()`, at which a cell ends
_CHECK = re.compile(
    r"""(?:\w+ *= *)?(?:(?:grader|ok)\.(?:check|grade)|check)"""
    r"""\( *['"](?:tests/)?([^'"]+?)(?:\.py)?['"]"""
    r"|# The tests of (.+) run here\.$"
)


def check(question: str) -> str:
    """Name the landmark at which a question of Otter's or OK's is checked."""
    return f"check {question}"


def cell(grade_id: str) -> str:
    """Name the landmark of one of nbgrader's cells."""
    return f"cell {grade_id}"


def comment_for(question: str) -> str:
    """Write the line that stands in a starter where Otter's has `grader.check(...)`."""
    return f"# The tests of {question} run here."


def names_of(saved: object) -> tuple[str, ...]:
    """Name the landmarks that a cell is, by its metadata."""
    found = []
    metadata = saved.get("metadata") if isinstance(saved, dict) else None
    match metadata:
        case {"nbgrader": {"grade_id": str(grade_id)}}:
            found.append(cell(grade_id))
    match metadata:
        case {"otter": {"tests": list(questions)}}:
            found += [check(name) for name in questions if isinstance(name, str)]
    match metadata:
        case {"otter": {"ignore": True}}:
            found.append(IGNORED)
        case {"tags": list(tags)} if "otter_ignore" in tags:
            found.append(IGNORED)
    if _is_known_to_fail(saved):
        found.append(FAILS)
    return tuple(found)


def _is_known_to_fail(saved: object) -> bool:
    match saved:
        case {"metadata": {"tags": list(tags)}} if "raises-exception" in tags:
            return True
        case {"outputs": [*_, {"output_type": "error", "ename": name}]}:
            return bool(name != "KeyboardInterrupt")
    return False


def question_checked_by(line: str) -> str:
    found = _CHECK.match(line[:300])
    return found[1] or found[2] if found else ""


def in_code(shown: str) -> Iterator[Landmark]:
    """Find the landmarks that are lines of code."""
    for number, line in enumerate(shown.split("\n"), 1):
        if question := question_checked_by(line):
            yield check(question), number, number
        elif line.startswith("raise NotImplementedError"):
            yield STUB, number, number

"""Telling when an answer quotes an error that the page's Python words in its own way."""

from __future__ import annotations

import re
from typing import Any

from grader.values.render import to_source

# Parts of the messages of Python 3.14 that some version since 3.10 words differently.
_REWORDED = re.compile(
    r"division by zero|zero to a negative power"
    r"|expected a (?:nonnegative|positive|finite) input|expected a number in range"
    r"|list\.index\(x\): x not in list|iterable argument is empty"
    r"|as a (?:dict key|set element) \(unhashable type|is not a container or iterable"
    r"|too many values to unpack \(expected \d+, got|string indices must be integers, not"
    r"|cannot access (?:local|free) variable|must be a string or a real number"
    r"|must be in (?:range )?\d+\.\.\d+(?:, not| for month)|object has no (?:setter|deleter)"
    r"|and no __dict__ for setting|without an implementation for abstract"
)


def _lines(answer: Any) -> list[str]:
    return (answer if isinstance(answer, str) else to_source(answer)).splitlines()


def reworded_errors(expected: Any, actual: Any) -> list[str]:
    """List the reworded messages in those lines of an answer that were not expected."""
    right = set(_lines(expected))
    wrong = (line for line in _lines(actual) if line not in right)
    return [message for line in wrong for message in _REWORDED.findall(line)]

"""Recognising the answers in an early kit that no worker encodes in that way any more.

Early kits recorded every object as its public attributes. Objects that now have a value kind of
their own can never match such a record, so right work would fail.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from grader.values.codec import stand_ins_in
from grader.values.standins import Instance

ENCODING = 2  # the version of the encoding that a kit's answers are written in

# A pattern for class names, and attributes that tell those classes from a course's own.
_KNOWN_BY_ATTRIBUTES: tuple[tuple[str, set[str]], ...] = (
    (r"Match", {"endpos", "re"}),
    (r"Series|DataFrame", {"iloc", "iat"}),
    (r"\w*(Index|Array)|Categorical", {"T", "nbytes"}),
    (r"\w+_(matrix|array)", {"T", "nnz"}),
    (r"\w+(DType|Dtype)", set()),
    (r"Timestamp|NaTType", {"daysinmonth"}),
    (r"Timedelta", {"days", "microseconds"}),
    (r"ZoneInfo", {"key"}),
    (r"\w+", {"stale", "sticky_edges"}),  # any of matplotlib's artists
)
# The classes that were recorded with no attribute at all.
_KNOWN_BY_NAME = re.compile(
    r"array|memoryview|mappingproxy|odict_(keys|values|items)|NAType|Period|Interval"
    r"|\w*(Node|Edge|Degree|Atlas|Adjacency)(Data)?View"
)


def _is_outdated(value: Instance) -> bool:
    if not value.attributes and _KNOWN_BY_NAME.fullmatch(value.kind):
        return True
    return any(
        re.fullmatch(names, value.kind) and attributes <= value.attributes.keys()
        for names, attributes in _KNOWN_BY_ATTRIBUTES
    )


def holds_outdated(answers: Iterable[str]) -> bool:
    """Whether any of an early kit's encoded answers holds such an object, at any depth."""
    parts = (part for answer in answers for part in stand_ins_in(answer))
    return any(type(part) is Instance and _is_outdated(part) for part in parts)

"""Recognising the answers in an early kit that no worker encodes in that way any more.

Early kits recorded every object as its public attributes. Objects that now have a value kind of
their own can never match such a record, so their cases are left unchecked.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from grader.values.codec import children, stand_ins_in
from grader.values.kinds.iterators import FILE
from grader.values.render import kind_of
from grader.values.standins import Code, Instance, Items, NumpyTime, StandIn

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
    r"|class|module|builtin_function_or_method|\w*(Error|Exception)"
)


def _is_outdated(value: StandIn) -> bool:
    if type(value) is not Instance:
        return False
    if not value.attributes and _KNOWN_BY_NAME.fullmatch(value.kind):
        return True
    return any(
        re.fullmatch(names, value.kind) and attributes <= value.attributes.keys()
        for names, attributes in _KNOWN_BY_ATTRIBUTES
    )


def outdated_in(answers: Iterable[str]) -> str:
    """Name an object of which these answers of an early kit hold too little, or give ""."""
    parts = (part for answer in answers for part in stand_ins_in(answer)[::-1])  # outermost first
    return next((kind_of(part) for part in parts if _is_outdated(part)), "")


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for child in children(value):
        yield from _parts(child)


def unrecorded_in(expected: Any, actual: Any) -> str:
    """Name a part of a decoded answer that may be right, though it differs from an early kit's.

    Such a kit has a file as an iterator, and some of NumPy's times as plain numbers. So only the
    student's answer can show that the reference's may have been one.
    """
    recorded = {type(part) for part in _parts(expected)}
    for part in _parts(actual):
        is_file = type(part) is Items and part.kind == FILE
        if (is_file and recorded & {Items, Code}) or (type(part) is NumpyTime and int in recorded):
            return kind_of(part)
    return ""

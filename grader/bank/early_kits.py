"""The migration of a kit in an early encoding, which holds too little of some answers.

The first recorded every object as its public attributes, a file as what was left to read, and some
of NumPy's times as plain numbers. The second recorded boxes, areas, images and straight lines as
they were built. No right answer may match such a record now, so it is withheld.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from grader.model.plan import Case, Function, Plan
from grader.values.codec import children, decode
from grader.values.figures_drawn import plots_in
from grader.values.kinds.plots.early import is_read_as_before
from grader.values.render import kind_of
from grader.values.standins import Instance, Items

_SECOND = 10**9  # in nanoseconds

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


def _is_outdated(value: Instance) -> bool:
    if not value.attributes and _KNOWN_BY_NAME.fullmatch(value.kind):
        return True
    return any(
        re.fullmatch(names, value.kind) and attributes <= value.attributes.keys()
        for names, attributes in _KNOWN_BY_ATTRIBUTES
    )


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for child in children(value):
        yield from _parts(child)


def _recorded(function: Function, case: Case) -> list[Any]:
    """List every part of what a case compares, the outermost first."""
    answers = [step.value for step in case.expected]
    if function.arguments in ("unchanged", "changed"):
        answers += [text for step in case.expected for text in step.changed.values()]
    return [part for answer in answers for part in _parts(decode(answer))]


def _is_iterator(part: Any) -> bool:
    return type(part) is Items and part.kind == "iterator"


def _may_give_files(function: Function) -> bool:
    """Say whether nothing in its iterators tells them from files, which give whole lines."""
    cases = (case for group in function.groups for case in group.cases)
    return all(
        type(item) in (str, bytes) and (item[-1:] in ("\n", b"\n") or len(part.items) == position)
        for case in cases
        for part in filter(_is_iterator, _recorded(function, case))
        for position, item in enumerate(part.items, 1)
    )


def _thin_part(function: Function, case: Case, may_give_files: bool) -> str:
    """Name a part of a case's answer that may have been recorded too thinly, if there is one."""
    for part in _recorded(function, case):
        if type(part) is Instance and _is_outdated(part):
            return kind_of(part)
        if may_give_files and _is_iterator(part):
            return "an in-memory file"
    value = decode(case.expected[-1].value)
    is_time = type(value) is int and abs(value) > 60 * _SECOND and value % _SECOND == 0
    return "a time in nanoseconds" if is_time else ""


def _thin_plot(case: Case) -> str:
    answers = [text for step in case.expected for text in (step.value, step.drawn) if text]
    plots = (plot for answer in answers for plot in plots_in(decode(answer)))
    return "" if all(map(is_read_as_before, plots)) else "a plot of this kind"


def _migrated(function: Function, encoding: int) -> Function:
    may_give_files = encoding == 1 and _may_give_files(function)

    def migrated(case: Case) -> Case:
        part = _thin_part(function, case, may_give_files) if encoding == 1 else _thin_plot(case)
        reason = (
            f"An earlier grader made this kit, and recorded too little to judge {part}. So the "
            f"cases of {function.name} that may have one are unchecked. The course's staff can "
            "make the kit again, with: grader kit"
        )
        return replace(case, withheld=reason) if part else case

    groups = (replace(group, cases=tuple(map(migrated, group.cases))) for group in function.groups)
    return replace(function, groups=tuple(groups))


def from_early_encoding(plan: Plan) -> Plan:
    functions = {name: _migrated(own, plan.encoding) for name, own in plan.functions.items()}
    return replace(plan, functions=functions)

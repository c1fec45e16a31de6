"""The students of a class, grouped by what they got wrong. Both class pages list these."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grader.model.result import NumericAnswer
from grader.report.causes import MISSING, Cause
from grader.report.rows import Row


class CommonMistake(Struct, frozen=True):
    """The students who lose marks in one function for the same cause."""

    id: str
    function: str  # empty for missing work, which is one entry for all functions
    cause: Cause  # as the first student has it, with a title that is true of them all
    students: list[str]
    cost: float  # on average


class _Member(NamedTuple):
    student: str
    function: str
    cause: Cause


def _is_rounded_alike(one: NumericAnswer | None, other: NumericAnswer | None) -> bool:
    """Two answers that are each within the tolerance of one value may be twice that apart."""
    if not (one and other) or len(one.numbers) != len(other.numbers):
        return False
    return all(
        math.isclose(a, b, rel_tol=2 * one.relative, abs_tol=2 * one.tolerance)
        for a, b in zip(one.numbers, other.numbers, strict=True)
    )


def _grouped(members: Iterable[_Member]) -> list[list[_Member]]:
    by_key: defaultdict[tuple[str, str], list[_Member]] = defaultdict(list)
    for member in members:
        by_key[member.function, member.cause.key].append(member)
    by_shape: defaultdict[tuple[str, str], list[list[_Member]]] = defaultdict(list)
    for same in sorted(by_key.values(), key=len, reverse=True):
        _, function, cause = same[0]
        groups = by_shape[function, cause.answer.shape if cause.answer else cause.key]
        near = (group for group in groups if _is_rounded_alike(group[0].cause.answer, cause.answer))
        if group := next(near, None):
            group.extend(same)
        else:
            groups.append(same)
    return [group for groups in by_shape.values() for group in groups]


def _entry(members: list[_Member]) -> CommonMistake:
    with_example = [member for member in members if member.cause.example] or members
    shown = min(with_example, key=lambda member: len(member.cause.example + member.cause.call))
    cause = shown.cause
    if any(member.cause.key != cause.key for member in members):
        cause = replace(cause, title=f"{cause.title} Some round that answer differently.")
    students = list(dict.fromkeys([shown.student, *sorted(member.student for member in members)]))
    cost = round(sum(member.cause.cost for member in members) / len(students), 2)
    return CommonMistake(f"{shown.function}-{cause.key}", shown.function, cause, students, cost)


def _missing_work(members: list[_Member]) -> CommonMistake:
    functions = Counter(member.function for member in members)
    which = ", ".join(f"{name} ({students})" for name, students in functions.most_common())
    entry = _entry(members)
    cause = Cause(MISSING, f"Not found, or left as a stub: {which}.")
    return replace(entry, id=MISSING, function="", cause=cause, students=sorted(entry.students))


def _told_apart(mistakes: list[CommonMistake]) -> list[CommonMistake]:
    """Number the entries that differ only in what is too long for a title."""
    totals = Counter((mistake.function, mistake.cause.title) for mistake in mistakes)
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    for mistake in mistakes:
        key = mistake.function, mistake.cause.title
        seen[key] += 1
        if totals[key] > 1:
            title = f"{mistake.cause.title} This is way {seen[key]} of {totals[key]}."
            mistake = replace(mistake, cause=replace(mistake.cause, title=title))
        found.append(mistake)
    return found


def common_mistakes(rows: Iterable[Row]) -> list[CommonMistake]:
    """Group the students by cause, the largest group first. A student may be in several."""
    members = [
        _Member(row.student, name, cause)
        for row in sorted(rows, key=lambda row: row.student)
        for name, part in row.parts.items()
        for cause in part.causes
    ]
    found = list(map(_entry, _grouped(m for m in members if m.cause.key != MISSING)))
    if missing := [member for member in members if member.cause.key == MISSING]:
        found.append(_missing_work(missing))
    return _told_apart(sorted(found, key=lambda mistake: (-len(mistake.students), -mistake.cost)))

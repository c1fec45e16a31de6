"""The adjustments file's vocabulary, and turning it into `Adjustments`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct

from grader.errors import InputError, Place
from grader.gradebook import times
from grader.gradebook.adjustments import Adjustments, Change
from grader.gradebook.late import Amount, Policy
from grader.intake import names
from grader.intake.csv_table import number
from grader.yamlio.reader import read_document

FORMAT = 1

_T = TypeVar("_T")


class _Late(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    due: str
    penalty: str
    per: Literal["day", "hour", "submission"]
    of: Literal["maximum", "earned"] = "maximum"
    grace: str | None = None
    most: str | None = None
    cutoff: str | None = None


class _Change(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    student: str
    points: str | None = None
    final: str | None = None
    reason: str


class _File(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int
    timezone: str | None = None
    late: _Late | None = None
    extensions: dict[str, str] | None = None
    submitted: dict[str, str] | None = None
    adjustments: list[_Change] | None = None
    rows: dict[str, str | list[str]] | None = None


def read(path: Path) -> Adjustments:
    file, places = read_document(path, _File, FORMAT)
    return _Reader(file, places.at).adjustments()


class _Reader:
    """Gives the file's text its meaning, and each mistake its place."""

    def __init__(self, file: _File, place: Callable[..., Place]) -> None:
        self.file = file
        self.place = place
        self.mentions: list[tuple[str, Place]] = []

    @contextlib.contextmanager
    def at(self, *keys: str | int) -> Iterator[Place]:
        try:
            yield self.place(*keys)
        except ValueError as problem:
            raise InputError(f"{self.place(*keys)}: {problem}") from None

    def adjustments(self) -> Adjustments:
        file = self.file
        with self.at("timezone"):
            zone = times.zone(file.timezone) if file.timezone else None
        rows = {}
        for student, keys in (file.rows or {}).items():
            with self.at("rows", student) as place:
                listed = [keys] if isinstance(keys, str) else keys
                rows[self.student(student, place)] = [(key, place) for key in listed]
        return Adjustments(
            changes=self.changes(),
            policy=self.policy(zone),
            policy_place=self.place("late"),
            rows=rows,
            mentions=tuple(self.mentions),
        )

    def student(self, typed: str, place: Place) -> str:
        self.mentions.append((typed, place))
        return names.folded(typed)

    def changes(self) -> dict[str, list[Change]]:
        changes: dict[str, list[Change]] = {}
        for index, entry in enumerate(self.file.adjustments or ()):
            student = self.student(entry.student, self.place("adjustments", index, "student"))
            earlier, final = changes.setdefault(student, []), entry.final is not None
            with self.at("adjustments", index):
                if final == (entry.points is not None):
                    raise ValueError('give either "points" to add or take away, or a "final" mark.')
                if final and any(change.final for change in earlier):
                    raise ValueError(f'{entry.student} already has a "final" mark above.')
            with self.at("adjustments", index, "reason"):
                if not entry.reason.strip():
                    raise ValueError("give a reason. The student will see it.")
            with self.at("adjustments", index, "final" if final else "points"):
                points = _number(entry.final or entry.points or "", signed=not final)
            earlier.append(Change(points, " ".join(entry.reason.split()), final))
        return changes

    def policy(self, zone: tzinfo | None) -> Policy | None:
        late = self.file.late
        extensions = self.by_student("extensions", lambda text: _extension(text, zone))
        submitted = self.by_student("submitted", lambda text: _submitted(text, zone))
        if late is None:
            return None

        def optional(key: str, parse: Callable[[str], _T]) -> _T | None:
            with self.at("late", key):
                return None if getattr(late, key) is None else parse(getattr(late, key))

        with self.at("late", "due"):
            due = None if late.due == "lms" else times.moment(late.due, zone, deadline=True)
        with self.at("late", "penalty"):
            penalty = _amount(late.penalty)
        return Policy(
            due=due,
            penalty=penalty,
            per=late.per,
            of=late.of,
            grace=optional("grace", times.length) or timedelta(0),
            most=optional("most", _amount),
            cutoff=optional("cutoff", times.length),
            zone=zone,
            extensions=extensions,
            submitted=submitted,
        )

    def by_student(self, section: str, parse: Callable[[str], _T]) -> dict[str, _T]:
        found: dict[str, _T] = {}
        for typed, text in (getattr(self.file, section) or {}).items():
            with self.at(section, typed) as place:
                student = self.student(typed, place)
                if student in found:
                    raise ValueError(f'"{typed}" is listed twice.')
                found[student] = parse(text)
        return found


def _number(text: str, signed: bool) -> Decimal:
    value = number(text)
    if value is None:
        raise ValueError(f'"{text}" is not a number with at most two decimals, such as 5 or 2.5.')
    if value < 0 and not signed:
        raise ValueError(f'"{text}" must not be negative.')
    return value


def _amount(text: str) -> Amount:
    found = re.fullmatch(r"(.*?)\s*(%|points?)", text)
    if found is None:
        # A bare 0.1 or 10 could be meant as a share or as points.
        raise ValueError(f'"{text}" needs its unit, as in 10% or 5 points, and nothing after it.')
    amount = Amount(_number(found[1], signed=False), percent=found[2] == "%")
    if amount.percent and amount.value > 100:
        raise ValueError(f'"{text}" is more than 100%.')
    return amount


def _is_date(text: str) -> bool:
    return re.search(r"\d{4}|\d[-/:]\d", text) is not None


def _extension(text: str, zone: tzinfo | None) -> datetime | timedelta | None:
    if text.lower() == "unlimited":
        return None
    return times.moment(text, zone, deadline=True) if _is_date(text) else times.length(text)


def _submitted(text: str, zone: tzinfo | None) -> datetime | timedelta:
    if text.lower() == "on time":
        return timedelta(0)
    return times.moment(text, zone) if _is_date(text) else times.length(text.removesuffix("late"))

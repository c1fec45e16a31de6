"""A late policy: how late a submission is, and what that costs."""

from __future__ import annotations

import math
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.course.gradebook import times
from grader.course.gradebook.members import Member
from grader.intake import names
from grader.intake.lms import PLATFORMS
from grader.model.submission import Origin
from grader.values.english import count

_NONE = timedelta(0)
_DAY = timedelta(days=1)
_HOUR = timedelta(hours=1)


class UnknownLateness(Exception):
    """Lateness cannot be told. The message is worded to be followed by students' ids."""


class Amount(Struct, frozen=True):
    value: Decimal
    percent: bool = False

    def points(self, whole: Decimal) -> Decimal:
        return self.value * whole / 100 if self.percent else self.value

    def __str__(self) -> str:
        unit = "%" if self.percent else " point" if self.value == 1 else " points"
        return f"{self.value.normalize():f}{unit}"


class Lateness(Struct, frozen=True):
    periods: int  # days or hours begun
    closed: bool  # past the policy's cutoff
    words: str  # "2 days late (due ..., handed in ...)"
    days: int = 0  # begun, whether or not late days cover them


class Policy(Struct, frozen=True, kw_only=True):
    due: datetime | None  # None where the LMS's own marker decides
    penalty: Amount
    per: Literal["day", "hour", "submission"]
    of: Literal["maximum", "earned"] = "maximum"
    grace: timedelta = _NONE
    most: Amount | None = None
    cutoff: timedelta | None = None
    zone: tzinfo | None = None
    # By student. An extension of None lifts the policy; a length for `submitted` is time overdue.
    extensions: dict[str, datetime | timedelta | None] = {}
    submitted: dict[str, datetime | timedelta] = {}
    late_days: dict[str, int] = {}  # free days that a student spends. They do not move the cutoff
    needs_times: bool = True  # otherwise work with no time, and no late marker, is on time

    def for_member(self, member: Member) -> Policy:
        """The policy under which a member has the group's extension and time, or else their own."""
        student, group = names.folded(member.student), names.folded(member.group)
        extensions, submitted = dict(self.extensions), dict(self.submitted)
        if group in extensions:
            extensions.setdefault(student, extensions[group])
        if group in submitted:
            submitted.setdefault(student, submitted[group])
        late_days = {student: self.late_days.get(group, 0)}
        return replace(self, extensions=extensions, submitted=submitted, late_days=late_days)

    def deadline(self, student: str) -> datetime | None:
        """Give a student's own deadline, if they have one."""
        extension = self.extensions.get(student, _NONE)
        return None if extension is None or self.due is None else self._after_due(extension)

    def lateness(self, student: str, origin: Origin) -> Lateness | None:
        """Work out how late a student's work is. Gives None for work that is on time."""
        extension = self.extensions.get(student, _NONE)
        sent = self.submitted.get(student)
        if extension is None or sent == _NONE:
            return None
        if sent is None and self.due is None:
            platform = PLATFORMS.get(origin.platform)
            if not (platform and platform.marks_late):
                raise UnknownLateness(
                    '"due: lms" needs a Canvas download, and there is no late marker for'
                )
            if not origin.late:
                return None
            if self.per == "submission" and not (extension or self.grace or self.cutoff):
                return Lateness(1, False, "Marked late")
            raise UnknownLateness("the download marks work as late without saying how late, for")
        if sent is None:
            if not (origin.submitted or origin.late or self.needs_times):
                return None
            if not origin.submitted:
                raise UnknownLateness("the late policy has no submission time to go on for")
            sent = times.moment(origin.submitted, self.zone)
        free = self.late_days.get(student, 0)
        if isinstance(sent, timedelta) and isinstance(extension, timedelta):
            return self._overdue(sent - extension, sent - extension, "", free)
        return self._by_the_clock(sent, extension, free)

    def _by_the_clock(
        self, sent: datetime | timedelta, extension: datetime | timedelta, free: int
    ) -> Lateness | None:
        due = self._after_due(extension)
        sent = self._after_due(sent)
        if (due.tzinfo is None) != (sent.tzinfo is None):
            raise UnknownLateness(
                'only one of two times has an offset, so "timezone" must be set for'
            )
        if due.tzinfo:
            due = due.astimezone(self.zone or due.tzinfo)
            sent = sent.astimezone(due.tzinfo)
        extended = "extended to" if extension else "due"
        detail = f" ({extended} {due:%Y-%m-%d %H:%M}, handed in {sent:%Y-%m-%d %H:%M})"
        # A day late ends at the deadline's time of day, even where the clocks change meanwhile.
        return self._overdue(times.between(due, sent), sent - due, detail, free)

    def _after_due(self, when: datetime | timedelta) -> datetime:
        if isinstance(when, datetime):
            return when
        if self.due is None:
            raise UnknownLateness('"due: lms" gives no deadline to compare a time with, for')
        return (self.due.astimezone(self.zone) if self.zone else self.due) + when

    def _overdue(
        self, elapsed: timedelta, on_clock: timedelta, detail: str, free: int
    ) -> Lateness | None:
        if elapsed <= self.grace:
            return None
        closed = self.cutoff is not None and on_clock > self.cutoff
        days = max(1, math.ceil(on_clock / _DAY))
        if free >= days:
            return Lateness(0, closed, f"{count(days, 'day')} late{detail}", days)
        if free:
            detail += f", beyond {count(free, 'late day')}"
        if self.per == "submission":
            return Lateness(1, closed, f"Late{detail}", days)
        hours = max(1, math.ceil((elapsed - free * _DAY) / _HOUR))
        periods = days - free if self.per == "day" else hours
        return Lateness(periods, closed, f"{count(periods, self.per)} late{detail}", days)

    def cost(self, late: Lateness, mark: Decimal, maximum: Decimal) -> tuple[Decimal, str]:
        """The points to take from a mark, and the reason in words for the student."""
        if late.closed:
            return mark, f"{late.words}: past the last time at which work is accepted."
        if not late.periods:
            return Decimal(0), f"{late.words}: covered by {count(late.days, 'late day')}."
        whole = maximum if self.of == "maximum" else mark
        points = late.periods * self.penalty.points(whole)
        rule = str(self.penalty)
        if self.penalty.percent:
            rule += " of the maximum" if self.of == "maximum" else " of the mark"
        rule += {"day": " a day", "hour": " an hour", "submission": ""}[self.per]
        if self.most is not None and points > self.most.points(whole):
            points, rule = self.most.points(whole), f"{rule}, at most {self.most}"
        return min(points, mark), f"{late.words}: {rule}."

"""The file in which staff keep manual adjustments, extensions and the late policy."""

from __future__ import annotations

import contextlib
import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct, convert
from msgspec.structs import replace

from grader.course.gradebook import times
from grader.course.gradebook.late import Amount, Policy, UnknownLateness
from grader.course.gradebook.members import Member, member_called
from grader.intake import names
from grader.intake.csv_table import number
from grader.model.errors import InputError, Place
from grader.model.result import Adjustment, Result
from grader.model.rubric import total
from grader.model.submission import Origin
from grader.storage.files import found_from
from grader.storage.run_store import Deadline, read_run
from grader.storage.yamlio.reader import SourceMap, read_document

FORMAT = 1

_T = TypeVar("_T")
_ROSTER_ADVICE = "Someone who sent nothing, or is in a group, is known only with --roster."


class Change(Struct, frozen=True):
    """One entry under `adjustments`."""

    points: Decimal
    reason: str
    final: bool  # `points` is the final mark, whatever the automatic one and the late policy say


class Adjustments(Struct, frozen=True, kw_only=True):
    """The file's content. Its mappings are by `names.folded` student id."""

    changes: dict[str, list[Change]] = {}
    policy: Policy | None = None
    policy_place: Place = Place("")
    rows: dict[str, list[tuple[str, Place]]] = {}  # keys of gradebook rows, as staff gave them
    mentions: tuple[tuple[str, Place], ...] = ()  # each id as it was typed
    members: tuple[Member, ...] = ()  # those who are adjusted apart from their group

    def with_members(self, origins: Mapping[str, Origin]) -> Adjustments:
        """The same adjustments, with each name of a group's member replaced by that member's id."""
        known = {names.folded(student) for student in origins}
        groups = {student: self._with_rows(student, origins[student]) for student in origins}
        found: dict[str, Member] = {}
        for typed, place in self.mentions:
            key = names.folded(typed)
            if key in known or key in self.rows:
                continue
            try:
                member = member_called(typed, groups)
            except ValueError as problem:
                raise InputError(f"{place}: {problem}") from None
            if member is None:
                continue
            if any(other == member and name != key for name, other in found.items()):
                raise InputError(
                    f"{place}: {member.student} has another name in this file. Use one."
                )
            found[key] = member

        def renamed(by_student: dict[str, _T]) -> dict[str, _T]:
            return {
                names.folded(found[key].student) if key in found else key: value
                for key, value in by_student.items()
            }

        policy = self.policy and replace(
            self.policy,
            extensions=renamed(self.policy.extensions),
            submitted=renamed(self.policy.submitted),
        )
        return replace(
            self,
            changes=renamed(self.changes),
            policy=policy,
            mentions=tuple(each for each in self.mentions if names.folded(each[0]) not in found),
            members=tuple(found.values()),
        )

    def granting(self, deadline: Deadline) -> Adjustments:
        """The same adjustments, with the extensions and late days that a course has given."""
        if self.policy is None:
            return self
        given = {who: datetime.fromisoformat(when) for who, when in deadline.extensions.items()}
        extensions = self.policy.extensions | given
        policy = replace(self.policy, extensions=extensions, late_days=deadline.late_days)
        return replace(self, policy=policy)

    def _with_rows(self, student: str, origin: Origin) -> Origin:
        """Several rows for one submission say who is in that group, if nothing else does."""
        keys = [key for key, _ in self.rows.get(names.folded(student), ())]
        if origin.members or len(keys) < 2:
            return origin
        return replace(origin, members=tuple(Origin(logins=(key,)) for key in keys))

    def check(self, origins: Mapping[str, Origin], sent: Collection[str]) -> None:
        """Raise InputError unless the file can be applied to this class."""
        known = {names.folded(student) for student in origins}
        for student, place in self.mentions:
            if names.folded(student) not in known:
                raise InputError(
                    f'{place}: there is no student "{student}". {_suggestion(student, origins)}'
                )
        if self.policy is None:
            return
        timed = [(student, self.policy, origins[student]) for student in sorted(sent)]
        timed += [
            (member.student, self.policy.for_member(member), origins[member.group])
            for member in self.members
            if member.group in sent
        ]
        unknown: dict[str, list[tuple[str, Origin]]] = defaultdict(list)
        for student, policy, origin in timed:
            try:
                policy.lateness(names.folded(student), origin)
            except UnknownLateness as why:
                unknown[str(why)].append((student, origin))
        if unknown:
            problem, cases = next(iter(unknown.items()))
            raise self._no_time(problem, [student for student, _ in cases], cases[0][1])

    def _no_time(self, problem: str, students: list[str], origin: Origin) -> InputError:
        advice = ""
        if origin.platform == "moodle":
            advice = " Moodle's times are in its grading worksheet: give that as --roster."
        elif origin.platform == "canvas" and self.policy and self.policy.due:
            advice = ' Canvas gives no times, but "due: lms" goes by its late marker.'
        return InputError(
            f"{self.policy_place}: {problem} {names.some(students)}.{advice} Under "
            f'"submitted", you can say when work came: "{students[0]}: 2 days late", or "on time".'
        )

    def apply(self, result: Result) -> Result:
        """The result with these adjustments, in place of any that it had."""
        return self._changed(
            result, self.changes.get(names.folded(result.student), []), self.policy
        )

    def apply_to_member(self, group: Result, member: Member) -> Result:
        """One member's own result: the group's, with the group's adjustments and then theirs."""
        shared = self.changes.get(names.folded(member.group), [])
        own = self.changes.get(names.folded(member.student), [])
        person = member.origin
        origin = replace(
            group.origin, name=person.name, lms_id=person.lms_id, logins=person.logins, members=()
        )
        result = replace(group, student=member.student, origin=origin)
        policy = self.policy and self.policy.for_member(member)
        if any(change.final for change in own):
            shared = [change for change in shared if not change.final]
        if not any(change.final for change in shared):
            return self._changed(result, [*shared, *own], policy)
        # The group's final mark would otherwise cancel this member's points.
        result = self._changed(result, shared, policy)
        added = [_adjustment(change.points, change.reason) for change in own]
        return replace(result, adjustments=(*result.adjustments, *added))

    def _changed(self, result: Result, changes: Sequence[Change], policy: Policy | None) -> Result:
        made = [_adjustment(change.points, change.reason) for change in changes if not change.final]
        marking = result.marking
        if result.score is not None:
            parts = [result.score, marking.score, marking.adjustment, *(one.points for one in made)]
            mark = Decimal(str(total(parts)))
            if final := next((change for change in changes if change.final), None):
                made.append(_adjustment(final.points - mark, final.reason))
                marking = replace(marking, is_waived=marking.is_waived or bool(marking.pending))
            elif policy and result.status == "graded":
                made += self._penalty(result, max(mark, Decimal(0)), policy)
        return replace(result, marking=marking, adjustments=tuple(made))

    def _penalty(self, result: Result, mark: Decimal, policy: Policy) -> list[Adjustment]:
        try:
            late = policy.lateness(names.folded(result.student), result.origin)
        except UnknownLateness as why:
            raise self._no_time(str(why), [result.student], result.origin) from None
        if late is None:
            return []
        points, reason = policy.cost(late, mark, Decimal(str(result.final_max)))
        return [_adjustment(-points, reason)]


def _adjustment(points: Decimal, reason: str) -> Adjustment:
    rounded = points.quantize(Decimal("0.01"), ROUND_HALF_UP)
    return Adjustment(int(rounded) if rounded == int(rounded) else float(rounded), reason)


def _suggestion(typed: str, origins: Mapping[str, Origin]) -> str:
    goal = names.squashed(typed)
    close = [
        student
        for student, origin in origins.items()
        for person in (origin, *origin.members)
        if goal in map(names.squashed, filter(None, (person.name, person.lms_id, *person.logins)))
    ]
    close = close or [student for student in origins if goal in names.squashed(student)]
    close = close or difflib.get_close_matches(typed, origins, 1)
    if close:
        return "Did you mean " + " or ".join(f'"{student}"' for student in close[:3]) + "?"
    return "Use an id from grades.csv. " + _ROSTER_ADVICE


def adjustments_for(out: Path, given: Path | None) -> Path | None:
    """The given file, else the one that the last run used, else `adjustments.yaml` in `out`."""
    if given is not None:
        return given
    run, beside = read_run(out), out / "adjustments.yaml"
    if run is None or run.adjustments is None:
        return beside if beside.exists() else None
    recorded = found_from(out, run.adjustments)
    if recorded.exists():
        return recorded
    if recorded.name == beside.name and beside.exists():  # the folder has been moved
        return beside
    raise InputError(
        f"{recorded}: the marks in {out} were adjusted by this file, which is gone. Name its new "
        'place with --adjustments, or a file that holds only "format: 1" to adjust nothing.'
    )


class LateKeys(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A late policy as it is written, here and in `course.yaml`."""

    penalty: str
    per: Literal["day", "hour", "submission"]
    of: Literal["maximum", "earned"] = "maximum"
    grace: str | None = None
    most: str | None = None
    cutoff: str | None = None


class _Late(LateKeys, frozen=True, kw_only=True):
    due: str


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


def load_adjustments(path: Path | None, deadline: Deadline | None = None) -> Adjustments:
    """Read an adjustments file. A mistake in it is an InputError with its line and column.

    A course's `deadline` supplies the late policy, unless the file has one.
    """
    file, places = _File(format=FORMAT), SourceMap("the course")
    if path:
        file, places = read_document(path, _File, FORMAT)
    if deadline is None:
        return _Reader(file, places.at).adjustments()
    late = file.late or convert(deadline.late, _Late)
    file = replace(file, timezone=file.timezone or deadline.timezone, late=late)
    return _Reader(file, places.at).adjustments().granting(deadline)


def check_deadline(deadline: Deadline, place: Callable[..., Place]) -> None:
    """Raise InputError, at the `place` of its key, for a mistake in a course's late policy."""
    _Reader(_File(format=FORMAT, late=convert(deadline.late, _Late)), place).adjustments()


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

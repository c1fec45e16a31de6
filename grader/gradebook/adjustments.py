"""The file in which staff keep manual adjustments, extensions and the late policy."""

from __future__ import annotations

import difflib
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import InputError, Place
from grader.gradebook.late import Policy, Unknown
from grader.gradebook.run import read_run
from grader.intake import names
from grader.result import Adjustment, Result
from grader.submission import Origin


class Change(Struct, frozen=True):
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
        unknown: dict[str, list[str]] = defaultdict(list)
        for student in sorted(sent):
            try:
                self.policy.lateness(names.folded(student), origins[student])
            except Unknown as why:
                unknown[str(why)].append(student)
        for problem, students in unknown.items():
            raise self._no_time(problem, students, origins[students[0]])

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
        student = names.folded(result.student)
        changes = self.changes.get(student, [])
        made = [_adjustment(change.points, change.reason) for change in changes if not change.final]
        if result.score is not None:
            mark = sum((Decimal(str(each.points)) for each in made), Decimal(str(result.score)))
            if final := next((change for change in changes if change.final), None):
                made.append(_adjustment(final.points - mark, final.reason))
            elif result.status == "graded":
                made += self._penalty(result, max(mark, Decimal(0)))
        return replace(result, adjustments=tuple(made))

    def _penalty(self, result: Result, mark: Decimal) -> list[Adjustment]:
        if self.policy is None:
            return []
        try:
            late = self.policy.lateness(names.folded(result.student), result.origin)
        except Unknown as why:
            raise self._no_time(str(why), [result.student], result.origin) from None
        if late is None:
            return []
        points, reason = self.policy.cost(late, mark, Decimal(str(result.max_score)))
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
    return "Use an id from grades.csv. Someone who sent nothing has one only with --roster."


def load_adjustments(path: Path) -> Adjustments:
    from grader.gradebook.adjustments_file import read  # most runs have no file, and need no YAML

    return read(path)


def adjustments_for(out: Path, given: Path | None) -> Path | None:
    """The given file, else the one that the last run used, else `adjustments.yaml` in `out`."""
    if given is not None:
        return given
    run, beside = read_run(out), out / "adjustments.yaml"
    if run is None or run.adjustments is None:
        return beside if beside.exists() else None
    recorded = Path(os.path.normpath(out.resolve() / run.adjustments))
    if recorded.exists():
        return recorded
    if recorded.name == beside.name and beside.exists():  # the folder has been moved
        return beside
    raise InputError(
        f"{recorded}: the marks in {out} were adjusted by this file, which is gone. Name its new "
        'place with --adjustments, or a file that holds only "format: 1" to adjust nothing.'
    )

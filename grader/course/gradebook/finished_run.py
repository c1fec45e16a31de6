"""A finished run as an export sees it: every mark, under the adjustments as they are now."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader.course.gradebook.final_marks import final_marks
from grader.course.gradebook.match_rows import has_mark, origins_with_members
from grader.course.gradebook.versions import out_of_date
from grader.intake.sheet import Sheet
from grader.model.errors import InputError
from grader.model.result import Result
from grader.storage.run_store import finished_run, read_result


class FinishedRun:
    """The results in an output folder. `marks` holds them without their findings and code."""

    def __init__(self, out: Path, adjustments: Path | None, sheet: Sheet | None = None) -> None:
        self._out = out
        self._run = finished_run(out)
        if not self._run.students:
            raise InputError(f"{out}: nobody has been graded here.")
        saved = [_without_bulk(result) for result in self._saved()]
        origins = {result.student: result.origin for result in saved}
        if sheet:
            origins = origins_with_members(sheet, saved)
        self.has_groups = any(origin.members for origin in origins.values())
        graded = [result.student for result in saved if result.status == "graded"]
        self._final = final_marks(out, self._run, adjustments, origins, graded)
        self.adjustments = self._final.adjustments
        self.marks = [_without_bulk(result) for result in self.results()]
        self.outdated = sum(old != new for old, new in zip(saved, self.marks, strict=True))

    def _saved(self) -> Iterator[Result]:
        return (read_result(self._out, student) for student in self._run.students)

    def results(self) -> Iterator[Result]:
        """Read the whole results, one at a time."""
        return map(self._final.apply, self._saved())

    def members(self) -> list[Result]:
        """The results of those who are adjusted apart from their group."""
        groups = {result.student: result for result in self.marks}
        apply = self.adjustments.apply_to_member
        return [apply(groups[member.group], member) for member in self.adjustments.members]

    def require_one_bank(self) -> None:
        """Raise InputError if the marks were not all made by one version of the bank."""
        versions = {result.student: result.inputs for result in self.marks if has_mark(result)}
        if stale := out_of_date(versions, self._run, self._out):
            raise InputError(
                f"{self._out}: the bank, a file that it uses or the grader changed between runs, "
                "and marks from two versions are never exported together. Run `grader grade` on "
                "the whole class. These need a regrade:"
                + "".join(f"\n  {student}" for student in stale)
            )


def _without_bulk(result: Result) -> Result:
    """A large class's findings and code would not all fit in memory."""
    return replace(result, functions={}, sources={}, notebooks={}, notes=())

"""One student's part in a run: reuse the saved result or grade afresh, adjust, and save."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grader import digests
from grader.grading import Judge
from grader.intake import Entry
from grader.plan import Plan
from grader.report.rows import Row, summarise
from grader.result import Isolation, Result
from grader.runs.output_dir import OutputDir
from grader.submission import Submission


class SavedResult(Struct, frozen=True):
    """What a run keeps in memory of a result that is on disk."""

    row: Row
    is_reused: bool


class Pending(NamedTuple):
    """A student who has to be graded."""

    submission: Submission
    inputs: dict[str, str]
    earlier: Result | None


class RunSettings(NamedTuple):
    """What is the same for the whole run."""

    plan: Plan
    isolation: Isolation
    folder: OutputDir
    inputs: dict[str, str]
    secret: list[str]
    adjust: Callable[[Result], Result]


class CachedGrader:
    """Grades a student, unless their saved result was made from the same files and bank."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        self._judge: Judge | None = None

    @property
    def judge(self) -> Judge:
        settings = self._settings
        self._judge = self._judge or Judge(settings.plan, settings.isolation, settings.secret)
        return self._judge

    def look_up(self, entry: Entry) -> SavedResult | Pending:
        submission, folder = entry.load(), self._settings.folder
        inputs = {"submission": digests.of_submission(submission), **self._settings.inputs}
        earlier = folder.earlier(entry.student)
        if earlier is None or earlier.inputs != inputs or earlier.status == "grader_error":
            return Pending(submission, inputs, earlier)
        result = self._settings.adjust(replace(earlier, origin=submission.origin))
        if result != earlier or not folder.has_pages(entry.student):
            folder.save(result, earlier)
        return SavedResult(summarise(result), True)

    def save(self, pending: Pending, result: Result) -> SavedResult:
        result = self._settings.adjust(replace(result, inputs=pending.inputs))
        self._settings.folder.save(result, pending.earlier)
        return SavedResult(summarise(result), False)

    def __call__(self, entry: Entry) -> SavedResult:
        found = self.look_up(entry)
        if isinstance(found, SavedResult):
            return found
        return self.save(found, self.judge.grade(found.submission))

    def lost(self, entry: Entry, why: str) -> SavedResult:
        submission = Submission(student=entry.student, origin=entry.origin)
        pending = Pending(submission, {}, self._settings.folder.earlier(entry.student))
        return self.save(pending, self.judge.failed(submission, why))

    def close(self) -> None:
        if self._judge:
            self._judge.close()

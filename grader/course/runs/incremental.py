"""One student's part in a run: reuse the saved result or grade afresh, adjust, and save."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grader.course.runs.output_dir import OutputDir
from grader.course.runs.support_files import SupportFiles
from grader.intake import Entry, ExpectedFiles, names
from grader.judge.grading import Judge
from grader.model.plan import Plan
from grader.model.result import Isolation, Result
from grader.model.submission import Submission
from grader.report.rows import Row, summarise
from grader.storage import digests
from grader.values.english import count


class SavedResult(Struct, frozen=True):
    """What a run keeps in memory of a result that is on disk."""

    row: Row
    is_reused: bool


class Pending(NamedTuple):
    """A student who has to be graded."""

    submission: Submission
    wanted: ExpectedFiles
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
    support_files: SupportFiles
    force: bool = False  # no saved result is reused


def few_names(result: Result, submission: Submission, wanted: ExpectedFiles) -> list[str]:
    """A note for staff if under half of the graded names were found: it may be the wrong file."""
    graded = [
        f for name, f in result.functions.items() if name.partition(".")[0] in wanted.functions
    ]
    found = sum(function.signature != "missing" for function in graded)
    is_explained = any(note.kind in ("file", "syntax") for note in result.notes)
    if result.status != "graded" or is_explained or 2 * found >= len(graded):
        return []
    sent = names.some(list(submission.files), 10)
    return [
        f"The code defines {found} of {count(len(graded), 'graded name')}. Is this the right "
        f"file? Sent: {sent}."
    ]


class CachedGrader:
    """Grades a student, unless their saved result was made from the same files and bank."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        self._judge: Judge | None = None
        settings.support_files.watch()

    @property
    def judge(self) -> Judge:
        settings = self._settings
        self._judge = self._judge or Judge(settings.plan, settings.isolation, settings.secret)
        return self._judge

    def look_up(self, entry: Entry) -> SavedResult | Pending:
        submission, folder = entry.load(), self._settings.folder
        inputs = {"submission": digests.of_submission(submission), **self._settings.inputs}
        earlier = folder.earlier(entry.student)
        if earlier is None or self._settings.force or not self._is_current(earlier, inputs):
            return Pending(submission, entry.wanted, inputs, earlier)
        result = self._settings.adjust(replace(earlier, origin=submission.origin))
        if result != earlier or not folder.has_pages(entry.student):
            folder.save(result, earlier)
        return SavedResult(summarise(result), True)

    def _is_current(self, earlier: Result, inputs: dict[str, str]) -> bool:
        now = self._settings.support_files.as_they_are(earlier.inputs) | inputs
        return earlier.inputs == now and earlier.status != "grader_error"

    def save(self, pending: Pending, result: Result) -> SavedResult:
        """Adjust and save a new result, with the digests of all that it depends on."""
        inputs = pending.inputs | self._settings.support_files.read_so_far()
        attention = (*result.attention, *few_names(result, pending.submission, pending.wanted))
        result = self._settings.adjust(replace(result, inputs=inputs, attention=attention))
        self._settings.folder.save(result, pending.earlier)
        return SavedResult(summarise(result), False)

    def __call__(self, entry: Entry) -> SavedResult:
        found = self.look_up(entry)
        if isinstance(found, SavedResult):
            return found
        return self.save(found, self.judge.grade(found.submission))

    def lost(self, entry: Entry, why: str) -> SavedResult:
        submission = Submission(student=entry.student, origin=entry.origin)
        pending = Pending(
            submission, entry.wanted, {}, self._settings.folder.earlier(entry.student)
        )
        return self.save(pending, self.judge.failed(submission, why))

    def close(self) -> None:
        if self._judge:
            self._judge.close()

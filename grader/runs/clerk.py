"""One student's part in a run: reuse the saved result or grade afresh, adjust, and file."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grader import digests
from grader.intake import Entry
from grader.judge.grading import Judge
from grader.plan import Plan
from grader.report.rows import Row, summarise
from grader.result import Isolation, Mark, Result
from grader.runs.folder import Folder
from grader.submission import Submission

_CAUSES = {
    "submission": "the submission",
    "bank": "the bank",
    "reference": "the reference",
    "support": "the support code",
    "python": "Python",
    "grader": "the grader",
    "isolation": "the isolation",
}


class Move(Struct, frozen=True):
    before: Mark | None
    after: Mark | None
    why: str


class Filed(Struct, frozen=True):
    row: Row
    is_reused: bool
    move: Move | None = None


class Pending(NamedTuple):
    """A student who has to be graded."""

    submission: Submission
    inputs: dict[str, str]
    earlier: Result | None


class Terms(NamedTuple):
    """What is the same for the whole run."""

    plan: Plan
    isolation: Isolation
    folder: Folder
    inputs: dict[str, str]
    secret: list[str]
    adjust: Callable[[Result], Result]


def unadjusted(result: Result) -> Result:
    return replace(result, adjustments=())


def move(earlier: Result | None, result: Result) -> Move | None:
    if earlier is None or (earlier.final_score, earlier.score) == (
        result.final_score,
        result.score,
    ):
        return None
    changed = {key for key, digest in result.inputs.items() if earlier.inputs.get(key) != digest}
    causes = [words for key, words in _CAUSES.items() if key in changed]
    causes = causes or ["the cases"] * bool(changed)
    causes += ["the adjustments"] * (earlier.adjustments != result.adjustments)
    why = f"{' and '.join(causes)} changed" if causes else "it was graded again"
    parts = [
        f"{name} {old.score:g} to {function.score:g}"
        for name, function in result.functions.items()
        if (old := earlier.functions.get(name)) and old.score != function.score
    ]
    return Move(
        earlier.final_score, result.final_score, why + f": {', '.join(parts)}" * bool(parts)
    )


class Clerk:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._judge: Judge | None = None

    @property
    def judge(self) -> Judge:
        terms = self._terms
        self._judge = self._judge or Judge(terms.plan, terms.isolation, terms.secret)
        return self._judge

    def look_up(self, entry: Entry) -> Filed | Pending:
        submission, folder = entry.load(), self._terms.folder
        inputs = {"submission": digests.of_submission(submission), **self._terms.inputs}
        earlier = folder.earlier(entry.student)
        if earlier is None or earlier.inputs != inputs or earlier.status == "grader_error":
            return Pending(submission, inputs, earlier)
        result = self._terms.adjust(replace(earlier, origin=submission.origin))
        if result != earlier or not folder.has_pages(entry.student):
            folder.save(result)
        return Filed(summarise(result), True, move(earlier, result))

    def file(self, pending: Pending, result: Result) -> Filed:
        result = self._terms.adjust(replace(result, inputs=pending.inputs))
        self._terms.folder.save(result)
        return Filed(summarise(result), False, move(pending.earlier, result))

    def __call__(self, entry: Entry) -> Filed:
        found = self.look_up(entry)
        if isinstance(found, Filed):
            return found
        return self.file(found, self.judge.grade(found.submission))

    def lost(self, entry: Entry, why: str) -> Filed:
        submission = Submission(student=entry.student, origin=entry.origin)
        pending = Pending(submission, {}, self._terms.folder.earlier(entry.student))
        return self.file(pending, self.judge.failed(submission, why))

    def close(self) -> None:
        if self._judge:
            self._judge.close()

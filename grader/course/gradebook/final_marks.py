"""From automatic marks to final ones. Grading, `grader report` and exports all go through here."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct

from grader.course.gradebook.adjustments import Adjustments, adjustments_for, load_adjustments
from grader.course.marking.book import MarkBook
from grader.model.result import Result
from grader.model.submission import Origin
from grader.storage.run_store import Run


class FinalMarks(Struct, frozen=True):
    """What staff have decided about the marks of one class."""

    adjustments: Adjustments
    adjustments_file: Path | None
    book: MarkBook  # the marks and comments given by hand

    def apply(self, result: Result) -> Result:
        """The result under these decisions, in place of any that it had."""
        return self.adjustments.apply(self.book.apply(result))


def final_marks(
    out: Path,
    run: Run,
    given: Path | None,
    origins: Mapping[str, Origin],
    sent: Collection[str],
) -> FinalMarks:
    """Read staff's decisions as they stand now, and check them against the class.

    `given` is the --adjustments option, and `sent` holds the students who handed something in.
    """
    path = adjustments_for(out, given)
    adjustments = load_adjustments(path, run.deadline).with_members(origins)
    adjustments.check(origins, sent)
    return FinalMarks(adjustments, path, MarkBook(out, run.rubric))

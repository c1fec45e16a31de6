"""Keeping an ordinary output folder in step with the attempts that count.

The folder only shows what the stores hold, so it may lag a moment and can always be made again.
"""

from __future__ import annotations

from msgspec.structs import replace

from grader.course.gradebook.adjustments import adjustments_for
from grader.course.gradebook.final_marks import FinalMarks
from grader.course.marking.book import MarkBook
from grader.course.runs.grade_class import row_in_run, write_tables
from grader.course.runs.incremental import SavedResult
from grader.course.runs.output_dir import OutputDir
from grader.course.runs.score_changes import why_moved
from grader.course.term.marks import AssignmentMarks
from grader.course.term.store import MovedMark, now, stamp
from grader.model.result import Result
from grader.report.rows import Row
from grader.storage.files import seen_from
from grader.storage.run_store import FORMAT, Deadline, Run, read_run, write_run


class PublishedFolder:
    """One assignment's output folder. It remembers what it wrote, and writes only what changed."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}  # by owner
        self._made_from: dict[str, object] = {}  # by owner
        self._book: MarkBook | None = None

    def publish(self, marks: AssignmentMarks) -> None:
        """Raises FolderBusy while another command is writing there."""
        ledger, assignment = marks.ledger, marks.assignment
        folder, owners = OutputDir(assignment.out), ledger.owners(assignment)
        with folder.held():
            grants = {owner: marks.grants(owner) for owner in owners}
            run = _run(marks, grants)
            book = self._caught_up(marks, run)
            adjustments = ledger.adjustments(assignment)
            rows = {}
            for owner in owners:
                made_from = (
                    marks.counting(owner),
                    ledger.origin(assignment, owner),
                    grants[owner],
                    adjustments,
                    marks.edition,
                )
                # Halfway through a regrade, old and new marks would compete to count.
                is_held_back = owner in self.rows and marks.is_waiting(owner)
                if made_from == self._made_from.get(owner) or is_held_back:
                    rows[owner] = self.rows[owner]
                    continue
                self.rows[owner] = rows[owner] = row_in_run(_save(folder, marks, owner), run)
                self._made_from[owner] = made_from
            self.rows = rows
            self._made_from = {o: made for o, made in self._made_from.items() if o in rows}
            granted = adjustments.granting(run.deadline) if run.deadline else adjustments
            saved = [SavedResult(row, True) for row in rows.values()]
            write_tables(folder, run, FinalMarks(granted, None, book), saved, ())
            write_run(assignment.out, run)

    def _caught_up(self, marks: AssignmentMarks, run: Run) -> MarkBook:
        """Forget what was written for those whom markers have touched since."""
        if self._book is None or tuple(self._book.rubric.values()) != run.rubric:
            self._book = MarkBook(marks.assignment.out, run.rubric)
            self._made_from = {}
        for owner in self._book.catch_up():
            self._made_from.pop(owner, None)
        marks.ledger.term.catch_up(marks.assignment.out)
        return self._book


def _run(marks: AssignmentMarks, grants: dict[str, Deadline]) -> Run:
    assignment, edition, out = marks.assignment, marks.edition, marks.assignment.out
    assert edition is not None
    deadline = assignment.deadline and replace(
        assignment.deadline,
        extensions={who: when for own in grants.values() for who, when in own.extensions.items()},
        late_days={who: days for own in grants.values() for who, days in own.late_days.items()},
    )
    before = read_run(out)
    adjustments = adjustments_for(out, None) if before and before.adjustments else None
    return Run(
        FORMAT,
        assignment.name,
        title=edition.blank.title or assignment.name,
        adjustments=seen_from(out, adjustments) if adjustments else None,
        complete=not any(map(marks.is_waiting, grants)),
        students=tuple(grants),
        inputs=edition.inputs,
        bank=seen_from(out, assignment.bank),
        rubric=edition.rubric,
        attempts=seen_from(out, marks.ledger.term.attempts_folder(assignment.name)),
        deadline=deadline,
    )


def _save(folder: OutputDir, marks: AssignmentMarks, owner: str) -> Result:
    result, earlier = marks.result(owner), folder.earlier(owner)
    if earlier and earlier.origin.entry and _is_regrade(earlier, result):
        old, new = (None if r.score is None else r.score_so_far for r in (earlier, result))
        if old != new:
            why = why_moved(earlier, result)
            move = MovedMark(result.assignment, owner, old, new, why, stamp(now()))
            marks.ledger.store.add_move(move)
    if result != earlier or not folder.has_pages(owner):
        folder.save(result, None)
    return result


def _is_regrade(earlier: Result, result: Result) -> bool:
    return earlier.inputs | {"submission": ""} != result.inputs | {"submission": ""}

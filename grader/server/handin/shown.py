"""What a student is shown of an attempt. Before the release, no part of it comes from a mark."""

from __future__ import annotations

from typing import NamedTuple

from markupsafe import Markup
from msgspec.structs import replace

from grader.course.term.course_file import Assignment
from grader.course.term.ledger import Ledger
from grader.course.term.marks import AssignmentMarks
from grader.course.term.store import Attempt
from grader.model.result import Result, for_student
from grader.model.rubric import Marking
from grader.report.pages import student_page


class Progress(NamedTuple):
    place: int  # in the queue; 0 once its turn has come
    has_report: bool
    is_finished: bool  # it is marked too, so it is known whether the grader failed


def progress(attempt: Attempt, place: int) -> Progress:
    has_report = attempt.report_version is not None
    is_marked = attempt.receipt.is_check or attempt.mark_version is not None
    return Progress(place, has_report, has_report and is_marked)


def shown_result(
    ledger: Ledger, assignment: Assignment, attempt: Attempt, student: str
) -> Result | None:
    """Give an attempt's report, once there is one."""
    receipt = attempt.receipt
    owners = {receipt.owner, ledger.owner(assignment, student)}
    if attempt.mark_version and all(ledger.is_released(assignment, each) for each in owners):
        result = _whole_result(AssignmentMarks(ledger, assignment), attempt, student)
    else:
        result = ledger.store.result(receipt, "report")
    if result is None:
        return None
    if attempt.is_error:
        result = replace(result, status="grader_error", score=None, unchecked=0)
        result = replace(result, functions={}, fix_first=None)
    # A group's members are not shown each other's emails and numbers.
    origin = replace(ledger.origin(assignment, receipt.owner, receipt), members=())
    return for_student(replace(result, origin=origin))


def _whole_result(marks: AssignmentMarks, attempt: Attempt, student: str) -> Result | None:
    """Only the attempt that counts is marked by hand, and adjusted."""
    if marks.counting(attempt.receipt.owner) == attempt:
        return marks.result(attempt.receipt.owner, student)
    result = marks.ledger.store.result(attempt.receipt, "mark")
    return result and replace(result, marking=Marking())


def report_html(result: Result) -> Markup:
    """The body of the page that is handed back, in which all of a student's text is escaped."""
    return Markup(student_page(result).partition("<body>")[2].rpartition("</body>")[0])

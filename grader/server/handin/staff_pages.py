"""The pages for all staff. A TA who has a section sees only its students."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from grader.course.gradebook import times
from grader.course.marking.edits import comment_from
from grader.course.term.accounts import Account
from grader.course.term.course_file import Assignment
from grader.course.term.roster import Student
from grader.course.term.store import WHOLE_TERM, Attempt, Extension, LookRequest
from grader.course.term.totals import remarks, term_csv, term_rows
from grader.course.term.uploads import Upload
from grader.model.errors import InputError
from grader.report.rows import Row
from grader.server.handin.context import (
    account,
    arrived,
    assignment_called,
    in_section,
    ledger,
    own_students,
    served,
    service,
    uploaded_files,
)
from grader.server.handin.marking import desks, folder_to_mark
from grader.server.handin.student_pages import download, zip_download
from grader.server.review.classroom import SharedMistake
from grader.storage.files import as_bytes

routes = Blueprint("staff", __name__, url_prefix="/staff")

_MISTAKES = 10


class HandedIn(NamedTuple):
    """One student's or group's part in an assignment."""

    owner: str
    students: list[Student]
    attempts: list[Attempt]
    row: Row | None  # of the attempt that counts, once the output folder has it


def student_called(student_id: str) -> Student:
    student = ledger().roster.students.get(student_id)
    if student is None or not in_section(student, account().section):
        abort(404, "You have no such student.")
    return student


def _owners(assignment: Assignment) -> dict[str, list[Student]]:
    found: dict[str, list[Student]] = {}
    for student in own_students():
        found.setdefault(ledger().owner(assignment, student.id), []).append(student)
    return found


def _requests() -> list[tuple[LookRequest, list[Student]]]:
    """Each request with its students, the longest waiting first."""
    assignments, every = ledger().course.assignments, ledger().store.requests()
    owners = {
        name: _owners(assignments[name]) for name in {r.assignment for r in every} & {*assignments}
    }
    found = [(each, owners.get(each.assignment, {}).get(each.owner, [])) for each in every]
    return [(each, students) for each, students in found if students]


def front() -> str:
    students, store = own_students(), ledger().store
    handed_in = {
        name: sum(store.owner_for(name, student.id) is not None for student in students)
        for name in ledger().course.assignments
    }
    return render_template(
        "handin/staff_front.html",
        assignments=ledger().course.by_deadline,
        released=ledger().released,
        served=service().banks,
        students=students,
        handed_in=handed_in,
        queue=service().queue.lengths(),
        waiting=sum(not each.answer for each, _ in _requests()),
        problems=sorted(set(service().term.problems.copy().values())),
    )


def _mistakes(assignment: Assignment) -> list[SharedMistake]:
    classroom = desks().desk(assignment, account().section).classroom
    with classroom.lock:
        classroom.refresh()
        return list(classroom.mistakes.values())[:_MISTAKES]


def _marking_page(assignment: Assignment, owner: str) -> str:
    """The address of a submission in the review pages, if it is there."""
    out, download = folder_to_mark(assignment), ledger().download(assignment)
    if download and out == download.out:
        owner = download.owners.get(ledger().members(assignment, owner)[0], "")
    if out is None or not (out / "results" / f"{owner}.json").exists():
        return ""
    alias = desks().desk(assignment, "").links.alias(owner)
    return url_for("student.marking", reviewed=assignment.name, alias=alias)


@routes.get("/assignments/<name>")
def assignment(name: str) -> str:
    assignment, folder = assignment_called(name), service().folders.get(name)
    owners, rows = _owners(assignment), folder.rows if folder else {}
    can_mark = folder_to_mark(assignment) is not None
    return render_template(
        "handin/staff_assignment.html",
        assignment=assignment,
        is_released=name in ledger().released,
        works=[
            HandedIn(o, s, ledger().attempts(assignment, o), rows.get(o)) for o, s in owners.items()
        ],
        queue=service().queue.lengths(),
        can_mark=can_mark,
        mistakes=_mistakes(assignment) if can_mark else [],
        moves=[move for move in ledger().store.moves(name) if move.owner in owners],
    )


@routes.post("/assignments/<name>/retry")
def retry(name: str) -> ResponseReturnValue:
    service().enqueue_unfinished(served(name)[0].name)
    return redirect(url_for("staff.assignment", name=name), 303)


@routes.get("/students")
def students() -> str:
    return render_template("handin/students.html", students=own_students())


@routes.get("/students/<student_id>")
def student(student_id: str) -> str:
    found, work = student_called(student_id), []
    for assignment in ledger().course.by_deadline:
        owner = ledger().owner(assignment, found.id)
        attempts, due = ledger().attempts(assignment, owner), ledger().due(assignment, owner)
        work.append((assignment, due, attempts, _marking_page(assignment, owner)))
    is_instructor = account().role == "instructor"
    return render_template(
        "handin/staff_student.html",
        link=service().term.links([Account("student", found.id)])[0] if is_instructor else "",
        student=found,
        work=work,
        days_left=ledger().days_left([found.id]),
        extensions=ledger().store.extensions(found.id).values(),
    )


def _to_student(student_id: str) -> ResponseReturnValue:
    return redirect(url_for("staff.student", student_id=student_id), 303)


def _until(text: str, assignment: Assignment | None) -> str:
    """Check an extension as it was typed, and give it as it is stored. Raises ValueError."""
    if "-" not in text and "/" not in text:
        times.length(text)
        if assignment and not assignment.due:
            raise ValueError(f"{assignment.name} has no deadline to add that to. Give a date.")
        return text
    if assignment is None:
        raise ValueError("For the whole term, give a length of time, such as 2 days.")
    until = times.moment(text, ledger().course.zone, deadline=True)
    if assignment.due and until < assignment.due:
        raise ValueError(f"That is before {assignment.name} is due.")
    return until.isoformat()


@routes.post("/students/<student_id>/extension")
def extend(student_id: str) -> ResponseReturnValue:
    found, name = student_called(student_id), request.form.get("assignment", WHOLE_TERM)
    until = ""
    if "remove" not in request.form:
        assignment = None if name == WHOLE_TERM else assignment_called(name)
        try:
            until = _until(request.form.get("until", "").strip(), assignment)
        except ValueError as problem:
            raise InputError(str(problem)) from None
    ledger().store.extend(Extension(name, found.id, until, account().name))
    return _to_student(student_id)


def _time_received() -> datetime:
    text = request.form.get("received", "").strip()
    try:
        moment = times.moment(text, ledger().course.zone) if text else arrived()
    except ValueError as problem:
        raise InputError(str(problem)) from None
    if moment > arrived():
        raise InputError(f"{text} is in the future.")
    return moment


@routes.post("/students/<student_id>/attempts")
def hand_in(student_id: str) -> ResponseReturnValue:
    found, assignment = student_called(student_id), served(request.form.get("assignment", ""))[0]
    files, moment = uploaded_files(), _time_received()
    service().hand_in(Upload(assignment, found, files, moment, by_staff=account().name))
    return _to_student(student_id)


@routes.get("/attempts/<receipt_id>/files.zip")
def sent_files(receipt_id: str) -> Response:
    found, roster = ledger().store.attempt(receipt_id), ledger().roster.students
    students = found.receipt.students if found else ()
    if not (found and any(in_section(roster.get(each), account().section) for each in students)):
        abort(404, "None of your students has an attempt with this receipt.")
    return zip_download(found.receipt)


@routes.get("/requests")
def requests() -> str:
    assignments = ledger().course.assignments
    listed = [
        (
            each,
            students,
            "" if each.answer else _marking_page(assignments[each.assignment], each.owner),
        )
        for each, students in _requests()
    ]
    return render_template("handin/requests.html", requests=listed)


@routes.post("/requests/<int:request_id>")
def answer(request_id: int) -> ResponseReturnValue:
    if request_id not in (each.id for each, _ in _requests()):
        abort(404, "None of your students has made this request.")
    text = comment_from(request.form.get("answer", ""))
    if not text:
        raise InputError("Write an answer. The student will see it.")
    if not ledger().store.answer(request_id, text, account().name):
        raise InputError("Somebody has answered this already, so your answer was not sent.")
    return redirect(url_for("staff.requests"), 303)


@routes.get("/term")
def term() -> str:
    rows = term_rows(ledger(), [student.id for student in own_students()])
    notes = [] if account().section else list(remarks(ledger(), rows))
    return render_template("handin/term.html", rows=rows, remarks=notes)


@routes.get("/term.csv")
def term_table() -> Response:
    rows = term_rows(ledger(), [student.id for student in own_students()])
    return download(as_bytes(term_csv(ledger().course, rows)), "term.csv")

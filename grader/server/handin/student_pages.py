"""A student's pages, and the requests that `grader submit` makes."""

from __future__ import annotations

import io
from datetime import datetime
from typing import NamedTuple

import msgspec
from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from grader.course.marking.edits import comment_from
from grader.course.term import limits, rules, uploads
from grader.course.term.banks import ServedBank
from grader.course.term.course_file import Assignment
from grader.course.term.marks import AssignmentMarks, FinalMark
from grader.course.term.roster import Student
from grader.course.term.store import Attempt, Receipt, now
from grader.course.term.totals import term_rows
from grader.intake import names
from grader.model.errors import InputError
from grader.model.result import Result
from grader.platforms.web.page import KitFiles, handout_html
from grader.server.handin import shown
from grader.server.handin.context import (
    account,
    arrived,
    assignment_called,
    ledger,
    served,
    service,
    uploaded_files,
    wants_json,
)
from grader.storage.files import zipped

routes = Blueprint("work", __name__)


class OwnAssignment(NamedTuple):
    """Where a student stands in one assignment."""

    assignment: Assignment
    is_open: bool
    due: datetime | None  # their own
    attempts: list[Attempt]
    attempts_left: int | None
    late_days: int  # that it spends
    mark: FinalMark | None  # once it is released to them


def _me() -> Student:
    return ledger().roster.students.get(account().name) or abort(403, "You have left the course.")


def _opened(name: str) -> tuple[Assignment, ServedBank]:
    assignment, bank = served(name)
    if not rules.is_open(assignment, arrived()):
        abort(403, f"{name} is not open yet.")
    return assignment, bank


def _standing(assignment: Assignment) -> OwnAssignment:
    student = _me()
    owner, limit = ledger().owner(assignment, student.id), assignment.attempts
    team = ledger().team(assignment, student, now())
    spent = len(ledger().spent_attempts(assignment, team.owner))
    mark = None
    if ledger().is_released(assignment, owner):
        mark = AssignmentMarks(ledger(), assignment).of(student.id)
    return OwnAssignment(
        assignment=assignment,
        is_open=rules.is_open(assignment, now()),
        due=ledger().due(assignment, owner),
        attempts=ledger().attempts(assignment, owner),
        attempts_left=None if limit is None else max(0, limit - spent),
        late_days=ledger().days_spent(assignment, student.id),
        mark=mark,
    )


def front() -> str:
    student = _me()
    return render_template(
        "handin/student_front.html",
        student=student,
        standings=[_standing(each) for each in ledger().course.by_deadline],
        days_left=ledger().days_left([student.id]),
    )


@routes.get("/assignments/<name>")
def assignment(name: str) -> str:
    (assignment, bank), student = _opened(name), _me()
    maximum, team = bank.edition.blank.final_max, ledger().team(assignment, student, now())
    return render_template(
        "handin/assignment.html",
        name=name,
        standing=_standing(assignment),
        offer=rules.offer(ledger(), assignment, team.owner, now(), maximum),
        days_left=ledger().days_left([student.id]),
        team=[ledger().roster.students.get(each, Student(id=each)) for each in team.students],
        bank=bank,
        handout=handout_html(KitFiles(bank.files, {}, bank.handout or None)),
        check_limit=rules.CHECK_LIMIT,
        limits=limits,
    )


def download(content: bytes, name: str) -> Response:
    """A file that no browser will take for a page of ours."""
    kind = "application/octet-stream"
    return send_file(io.BytesIO(content), kind, as_attachment=True, download_name=name)


@routes.get("/assignments/<name>/files/<path:file>")
def course_file(name: str, file: str) -> Response:
    files = _opened(name)[1].files
    if file not in files:
        abort(404, "This assignment has no such file.")
    return download(files[file], names.base(file))


@routes.get("/assignments/<name>/kit.zip")
def kit(name: str) -> Response:
    return download(zipped(_opened(name)[1].files.items()), f"{name}.zip")


@routes.post("/assignments/<name>/attempts")
def hand_in(name: str) -> ResponseReturnValue:
    upload = uploads.Upload(
        _opened(name)[0],
        _me(),
        uploaded_files(),
        arrived(),
        is_check="check" in request.form,
        agreed_cost=request.form.get("agreed", ""),
    )
    receipt = service().hand_in(upload, is_awaited="no_wait" not in request.form)
    page = url_for("work.attempt", receipt_id=receipt.id)
    if wants_json():
        return _json({"receipt": receipt, "page": page}), 201
    return redirect(page, 303)


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), mimetype="application/json")


def _own_attempt(receipt_id: str) -> tuple[Assignment, Attempt]:
    found, student = ledger().store.attempt(receipt_id), _me().id
    assignment = ledger().course.assignments.get(found.receipt.assignment) if found else None
    if found and assignment and _is_theirs(found.receipt, assignment, student):
        return assignment, found
    abort(404, "You have no attempt with this receipt.")


def _is_theirs(receipt: Receipt, assignment: Assignment, student: str) -> bool:
    return student in receipt.students or receipt.owner == ledger().owner(assignment, student)


@routes.get("/attempts/<receipt_id>")
def attempt(receipt_id: str) -> str:
    assignment, found = _own_attempt(receipt_id)
    result = shown.shown_result(ledger(), assignment, found, _me().id)
    return render_template(
        "handin/attempt.html",
        attempt=found,
        progress=shown.progress(found, service().queue.wait_for(found.receipt)),
        report=shown.report_html(result) if result else "",
    )


@routes.get("/attempts/<receipt_id>/progress")
def progress(receipt_id: str) -> Response:
    found = _own_attempt(receipt_id)[1]
    return _json(shown.progress(found, service().queue.wait_for(found.receipt))._asdict())


@routes.get("/attempts/<receipt_id>/result.json")
def result(receipt_id: str) -> Response:
    return _json(shown.shown_result(ledger(), *_own_attempt(receipt_id), _me().id))


@routes.get("/attempts/<receipt_id>/files.zip")
def sent_files(receipt_id: str) -> Response:
    return zip_download(_own_attempt(receipt_id)[1].receipt)


def zip_download(receipt: Receipt) -> Response:
    content = service().term.zip_of(receipt.assignment, receipt.id).read_bytes()
    return download(content, f"{receipt.assignment}-{receipt.id}.zip")


def _released(name: str) -> tuple[str, FinalMark]:
    assignment = assignment_called(name)
    mark = _standing(assignment).mark or abort(403, "The marks have not been released yet.")
    return ledger().owner(assignment, _me().id), mark


def _questions(result: Result | None) -> list[str]:
    if result is None or result.status != "graded":
        return []
    return [*result.functions, *(criterion.name for criterion in result.marking.criteria)]


@routes.get("/assignments/<name>/mark")
def mark(name: str) -> str:
    owner, final = _released(name)
    requests = ledger().store.requests_of(name, owner)
    asked = {each.question for each in requests}
    attempts = ledger().attempts(assignment_called(name), owner)
    counting = final.result.origin.entry if final.result else ""
    return render_template(
        "handin/mark.html",
        name=name,
        mark=final,
        counting=next((a.receipt for a in attempts if f"{a.receipt.id}.zip" == counting), None),
        report=shown.report_html(final.result) if final.result else "",
        requests=requests,
        questions=[question for question in _questions(final.result) if question not in asked],
    )


@routes.post("/assignments/<name>/requests")
def ask(name: str) -> ResponseReturnValue:
    owner, final = _released(name)
    question, text = request.form.get("question", ""), comment_from(request.form.get("text", ""))
    if question not in _questions(final.result):
        raise InputError("Choose one of this assignment's questions.")
    if not text:
        raise InputError("Say what you think was missed.")
    if not ledger().store.ask(name, owner, question, text):
        raise InputError(f"There has already been a request about {question}.")
    return redirect(url_for("work.mark", name=name), 303)


@routes.get("/total")
def total() -> str:
    (row,) = term_rows(ledger(), [_me().id], released=True)
    return render_template("handin/total.html", row=row)

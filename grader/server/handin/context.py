"""What the request handlers share: the running course, and who is asking."""

from __future__ import annotations

from datetime import datetime

from flask import abort, current_app, g, request

from grader.course.term import rules
from grader.course.term.accounts import Account
from grader.course.term.banks import ServedBank
from grader.course.term.course_file import Assignment
from grader.course.term.ledger import Ledger
from grader.course.term.roster import Student
from grader.course.term.service import Service
from grader.course.term.store import now
from grader.values.english import clip, listed

ARRIVED = "grader.arrived"  # in the WSGI environment: when the request's last byte came


def service() -> Service:
    found: Service = current_app.extensions["service"]
    return found


def ledger() -> Ledger:
    """The course as this request sees it."""
    if "ledger" not in g:
        g.ledger = Ledger(service().term)
    found: Ledger = g.ledger
    return found


def account() -> Account:
    found: Account = g.account
    return found


def arrived() -> datetime:
    moment: datetime = request.environ.get(ARRIVED) or now()
    return moment


def wants_json() -> bool:
    return request.accept_mimetypes.best == "application/json"


def assignment_called(name: str) -> Assignment:
    assignments = ledger().course.assignments
    if name not in assignments:
        begun = [each.name for each in assignments.values() if rules.is_open(each, now())]
        advice = f" The course has {listed(begun)}." if begun else ""
        abort(404, f'There is no assignment "{clip(name, 80)}".{advice}')
    return assignments[name]


def served(name: str) -> tuple[Assignment, ServedBank]:
    """For what needs the bank, which may be still loading, or broken since the server started."""
    assignment, banks = assignment_called(name), service().banks
    if name not in banks:
        abort(503, f"{name} is not ready for work. Try again in a moment, and then tell staff.")
    return assignment, banks[name]


def title_of(name: str) -> str:
    bank = service().banks.get(name)
    return (bank and bank.edition.blank.title) or name


def in_section(student: Student | None, section: str) -> bool:
    return not section or (student is not None and section in student.sections)


def own_students() -> list[Student]:
    """Those whom this member of staff may see."""
    return [s for s in ledger().roster.students.values() if in_section(s, account().section)]


def uploaded_files() -> list[tuple[str, bytes]]:
    return [
        (each.filename, each.read()) for each in request.files.getlist("files") if each.filename
    ]

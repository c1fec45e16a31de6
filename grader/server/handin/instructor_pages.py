"""What only the instructor may do: release marks, and hand out and withdraw links."""

from __future__ import annotations

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from grader.course.marking.edits import marker_name
from grader.course.term.accounts import Account
from grader.model.errors import InputError
from grader.server.handin.context import assignment_called, ledger, service
from grader.server.handin.staff_pages import student_called

routes = Blueprint("instructor", __name__, url_prefix="/staff")


@routes.post("/assignments/<name>/release")
def release(name: str) -> ResponseReturnValue:
    ledger().store.release(assignment_called(name).name)
    return redirect(url_for("staff.assignment", name=name), 303)


@routes.post("/students/<student_id>/link")
def replace_link(student_id: str) -> str:
    student, term = student_called(student_id), service().term
    account = Account("student", student.id)
    term.accounts.withdraw(account)
    return render_template("handin/new_link.html", student=student, link=term.links([account])[0])


@routes.get("/tas")
def tas() -> str:
    term = service().term
    accounts = [each for each in term.accounts.staff() if each.role == "ta"]
    return render_template("handin/tas.html", tas=zip(accounts, term.links(accounts), strict=True))


@routes.post("/tas")
def add_ta() -> ResponseReturnValue:
    accounts = service().term.accounts
    name, section = marker_name(request.form.get("name", "")), request.form.get("section", "")
    if name in (each.name for each in accounts.staff()):
        raise InputError(f"{name} has a link already. Give each TA a name of their own.")
    ledger().roster.require_section(section)
    accounts.tokens([Account("ta", name, section)])
    return redirect(url_for("instructor.tas"), 303)


@routes.post("/tas/withdraw")
def withdraw_ta() -> ResponseReturnValue:
    service().term.accounts.withdraw(Account("ta", request.form.get("name", "")))
    return redirect(url_for("instructor.tas"), 303)

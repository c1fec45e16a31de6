"""The Flask application of a course: its guards, its routes, and how faults are shown."""

from __future__ import annotations

import sys
from datetime import datetime
from pathlib import Path

from flask import Blueprint, Flask, Response, g, jsonify, render_template, request, send_file
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from grader.course.term.limits import MOST_FILES, MOST_MB
from grader.course.term.service import Service
from grader.course.term.uploads import NeedsConsent
from grader.model.errors import GraderError, InputError
from grader.report import markup
from grader.server import lti
from grader.server.handin import access, instructor_pages, staff_pages, student_pages
from grader.server.handin.context import account, service, title_of, wants_json
from grader.server.handin.marking import PREFIX, Desks
from grader.server.review import app as review
from grader.server.review import guards

MAX_UPLOAD = (MOST_MB + 1) << 20  # bytes, with room for the form around the files
_MAX_FORM = 1 << 18
_UPLOADS = ("work.hand_in", "staff.hand_in")

home = Blueprint("home", __name__, template_folder="templates")
assets = Blueprint("assets", __name__, static_folder="static", static_url_path="/assets")


@home.get("/")
def front() -> str:
    return student_pages.front() if account().role == "student" else staff_pages.front()


@assets.get("/report.css")
def report_style() -> Response:
    return send_file(Path(markup.__file__).parent / "static" / "page.css", mimetype="text/css")


def _when(moment: datetime | str) -> Markup:
    """A time in the course's zone, which the page's script turns into the reader's own."""
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    local = moment.astimezone(service().term.course.zone)
    words = f"{local:%a %d %b %Y, %H:%M %Z}"
    return Markup('<time datetime="{}">{}</time>').format(local.isoformat("T", "seconds"), words)


def _problem(message: str, status: int, **more: str) -> ResponseReturnValue:
    if "desk" in g:
        return review.problem(message, status)
    if wants_json() or (request.blueprint in review.BLUEPRINTS and request.method == "POST"):
        return jsonify(problem=message, **more), status
    return render_template("handin/problem.html", message=message), status


def _refused(error: HTTPException) -> ResponseReturnValue:
    message = error.description or ""
    if isinstance(error, RequestEntityTooLarge) and request.endpoint in _UPLOADS:
        message = f"The limit is {MOST_FILES} files and {MOST_MB} MB. Nothing was handed in."
    return _problem(message, error.code or 400)


def _failed(error: Exception) -> ResponseReturnValue:
    """Say what failed without the request's address, which may hold a link."""
    print(f"{request.endpoint}: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    if isinstance(error, GraderError | OSError):
        return _problem("The server cannot save anything just now. Try again, and tell staff.", 503)
    return _problem("The server has failed at this. Try again, and tell staff.", 500)


def create_app(running: Service) -> Flask:
    desks = Desks(running)

    def admit() -> Response | None:
        request.max_content_length = MAX_UPLOAD if request.endpoint in _UPLOADS else _MAX_FORM
        g.marker = ""  # until it is known who is asking
        refusal = access.admit()
        if refusal is None:
            desks.open_for_request()
        return refusal

    app = review.app_with_review_pages(admit, PREFIX)
    app.extensions |= {"service": running, "desks": desks}
    app.config["MAX_FORM_PARTS"] = MOST_FILES + 10
    app.jinja_env.globals.update(term=running.term, title_of=title_of)
    app.jinja_env.filters.update(when=_when)
    desks.mount(app)
    lti.mount(app, running)  # before the guards, so that it has the last word on their headers
    app.after_request(guards.add_headers)
    app.teardown_request(access.leave)
    app.register_error_handler(NeedsConsent, lambda cost: _problem(str(cost), 409, cost=str(cost)))
    app.register_error_handler(InputError, lambda error: _problem(str(error), 400))
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(Exception, _failed)
    for module in (access, student_pages, staff_pages, instructor_pages):
        app.register_blueprint(module.routes)
    app.register_blueprint(home)
    app.register_blueprint(assets)
    return app

"""The Flask application: its guards, its routes, and how faults are shown."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from flask import Flask, Response, g, jsonify, render_template, request, send_file
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from grader.model.errors import InputError
from grader.report import markup
from grader.report import status as wording
from grader.report.escape import escape_controls
from grader.server.review import class_pages, forms, guards, similar_pages, student_pages
from grader.server.review.context import Desk, choice, desk
from grader.values import english

_SHARED_STYLE = Path(markup.__file__).parent / "static" / "base.css"


def _as_text(value: object) -> object:
    return escape_controls(value) if type(value) is str else value


def _local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%d %b %H:%M}"


def _carry_token_and_choice(endpoint: str, values: dict[str, Any]) -> None:
    """Every link keeps the marker's token, and their choice of students unless it sets another."""
    if endpoint not in guards.ASSETS:
        values["token"] = request.args["token"]
        for name, value in choice()._asdict().items():
            values[name] = values.get(name, value) or None


def _take_classroom() -> None:
    """Requests take turns, and each sees the class as it now is."""
    if request.endpoint not in (*guards.ASSETS, "student.every_case"):
        desk().classroom.lock.acquire()
        g.holds_lock = True
        desk().classroom.refresh()


def _release_classroom(_: BaseException | None) -> None:
    if g.pop("holds_lock", False):
        desk().classroom.lock.release()


def _problem(message: str, status: int) -> ResponseReturnValue:
    if request.endpoint in guards.ASSETS:
        return "", status
    if request.method == "POST":
        return jsonify(problem=message), status
    return render_template("problem.html", message=message), status


def create_app(state: Desk) -> Flask:
    app = Flask(__name__)
    app.extensions["desk"] = state
    app.jinja_options = {
        "finalize": _as_text,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals.update(wording=wording, count=english.count, desk=state)
    app.jinja_env.filters.update(
        number=wording.number, signed=wording.signed, local_time=_local_time
    )
    app.before_request(guards.refuse_strangers)
    app.before_request(_take_classroom)
    app.after_request(guards.add_headers)
    app.teardown_request(_release_classroom)
    app.url_defaults(_carry_token_and_choice)
    app.register_error_handler(InputError, lambda error: _problem(str(error), 400))
    app.register_error_handler(HTTPException, lambda error: _problem(error.description, error.code))
    for module in (class_pages, student_pages, similar_pages, forms):
        app.register_blueprint(module.routes)

    @app.get("/base.css")
    def shared_style() -> Response:
        return send_file(_SHARED_STYLE, mimetype="text/css")

    return app

"""The Flask application: its guards, its routes, and how faults are shown."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from flask import Flask, Response, g, jsonify, render_template, request, send_file
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.local import LocalProxy

from grader.model.errors import InputError
from grader.report import markup
from grader.report import status as wording
from grader.report.escape import escape_controls
from grader.server.review import class_pages, forms, guards, similar_pages, student_pages
from grader.server.review.context import Desk, choice, desk
from grader.values import english

_SHARED_STYLE = Path(markup.__file__).parent / "static" / "base.css"
_PAGES = (class_pages, student_pages, similar_pages, forms)
BLUEPRINTS = tuple(module.routes.name for module in _PAGES)


def _as_text(value: object) -> object:
    return escape_controls(value) if type(value) is str else value


def _local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%d %b %H:%M}"


def _carry_token(endpoint: str, values: dict[str, Any]) -> None:
    if endpoint not in guards.ASSETS:
        values["token"] = request.args["token"]


def _carry_choice(endpoint: str, values: dict[str, Any]) -> None:
    """Every link keeps the marker's choice of students, unless it sets another."""
    if "desk" in g and endpoint.partition(".")[0] in BLUEPRINTS:
        for name, value in choice()._asdict().items():
            values[name] = values.get(name, value) or None


def _take_classroom() -> None:
    """Requests take turns, and each sees the class as it now is."""
    if "desk" in g and request.endpoint not in (*guards.ASSETS, "student.every_case"):
        desk().classroom.lock.acquire()
        g.holds_lock = True
        desk().classroom.refresh()


def _release_classroom(_: BaseException | None) -> None:
    if g.pop("holds_lock", False):
        desk().classroom.lock.release()


def problem(message: str, status: int) -> ResponseReturnValue:
    if request.endpoint in guards.ASSETS:
        return "", status
    if request.method == "POST":
        return jsonify(problem=message), status
    return render_template("problem.html", message=message), status


def create_app(state: Desk) -> Flask:
    """The application of `grader review`."""

    def admit() -> Response | None:
        g.desk = state
        return guards.refuse_strangers()

    app = app_with_review_pages(admit)
    app.after_request(guards.add_headers)
    app.url_defaults(_carry_token)
    app.register_error_handler(InputError, lambda error: problem(str(error), 400))
    app.register_error_handler(HTTPException, lambda error: problem(error.description, error.code))
    return app


def app_with_review_pages(admit: Callable[[], Response | None], prefix: str = "") -> Flask:
    """`admit` runs first on every request. For a review page, it sets `g.desk` and `g.marker`."""
    app = Flask(__name__)
    app.jinja_options = {
        "finalize": _as_text,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals.update(wording=wording, count=english.count, desk=LocalProxy(desk))
    app.jinja_env.filters.update(
        number=wording.number, signed=wording.signed, local_time=_local_time
    )
    app.before_request(admit)
    app.before_request(_take_classroom)
    app.teardown_request(_release_classroom)
    app.url_defaults(_carry_choice)
    for module in _PAGES:
        app.register_blueprint(module.routes, url_prefix=prefix + (module.routes.url_prefix or ""))

    @app.get("/base.css")
    def shared_style() -> Response:
        return send_file(_SHARED_STYLE, mimetype="text/css")

    return app

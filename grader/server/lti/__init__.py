"""The course as an LTI 1.3 tool. Only this file can be imported without the extra `lti`."""

from __future__ import annotations

import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING

from grader.model.errors import InputError

if TYPE_CHECKING:
    from flask import Flask

    from grader.course.term.course_file import Course
    from grader.course.term.service import Service


def is_installed() -> bool:
    return find_spec("pylti1p3") is not None


def require_extra(course: Course) -> None:
    if course.lti and not is_installed():
        raise InputError(
            f'{course.path}: "lti" needs an extra. In the grader\'s folder, run: '
            'pip install ".[lti]". Then start the server again.'
        )


def mount(app: Flask, service: Service) -> None:
    """Add the routes even before an LMS is listed, since its administrator needs them first."""
    require_extra(service.term.course)
    app.jinja_env.globals["has_lti"] = is_installed()
    if not is_installed():
        service.listeners.append(lambda marks: require_extra(marks.ledger.course))
        return
    from grader.server.lti import launch_pages, staff_pages
    from grader.server.lti.logins import Logins
    from grader.server.lti.sender import Sender
    from grader.server.lti.tool import Tool

    tool = Tool(service.term)
    sender = Sender(tool)
    app.extensions |= {"lti": tool, "lti_sender": sender, "lti_logins": Logins()}
    service.listeners.append(lambda marks: sender.marks_changed(marks.assignment.name))
    app.jinja_env.globals["lms_notices"] = staff_pages.notices
    app.after_request(launch_pages.allow_frames)
    for routes in (launch_pages.routes, staff_pages.routes, staff_pages.mark_routes):
        app.register_blueprint(routes)


def start(app: Flask) -> None:
    """Send marks for as long as the process lives. It may be ended at any moment."""
    if "lti" in app.extensions:
        threading.Thread(target=app.extensions["lti_sender"].keep_sending, daemon=True).start()

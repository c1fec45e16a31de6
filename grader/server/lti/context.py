"""The tool's parts, for a request's handler."""

from __future__ import annotations

from flask import current_app

from grader.server.lti.logins import Logins
from grader.server.lti.sender import Sender
from grader.server.lti.tool import Tool


def tool() -> Tool:
    found: Tool = current_app.extensions["lti"]
    return found


def sender() -> Sender:
    found: Sender = current_app.extensions["lti_sender"]
    return found


def logins() -> Logins:
    found: Logins = current_app.extensions["lti_logins"]
    return found

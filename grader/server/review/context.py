"""What the request handlers share: the server's state, and who is asking for what."""

from __future__ import annotations

from typing import NamedTuple

from flask import abort, g, request

from grader.server.review.classroom import Classroom, Standing
from grader.server.review.links import Links
from grader.server.review.presence import Presence
from grader.server.review.view import ClassView, ViewChoice


class Desk(NamedTuple):
    """The review pages of one class."""

    classroom: Classroom
    links: Links
    presence: Presence
    owner: str  # the marker who started it, and who alone manages links
    address: str  # where markers reach it, such as http://127.0.0.1:8000
    hides_names: bool = False  # from everyone, whatever they choose
    home: str = ""  # the page of the course that these are part of, if they are

    def link(self, marker: str) -> str:
        return f"{self.address}/?token={self.links.tokens[marker]}"


def desk() -> Desk:
    found: Desk = g.desk
    return found


def marker() -> str:
    """The name of whoever made this request."""
    name: str = g.marker
    return name


def choice() -> ViewChoice:
    asked = ViewChoice(*(request.args.get(name, "") for name in ViewChoice._fields))
    return asked._replace(hide="1") if desk().hides_names else asked


def class_view() -> ClassView:
    return ClassView(desk().classroom, choice())


def standing_of(alias: str) -> Standing:
    classroom = desk().classroom
    if alias not in classroom.by_alias:
        abort(404, "This student is not in the class that was last graded here.")
    return classroom.standings[classroom.by_alias[alias]]

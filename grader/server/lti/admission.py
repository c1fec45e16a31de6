"""The account, if any, that a genuine launch opens."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from grader.course.term.accounts import Account
from grader.course.term.platforms import Deployment, Platform
from grader.server.lti import courses
from grader.server.lti.claims import Identity, Launch, Refusal
from grader.server.lti.client import LmsError
from grader.server.lti.records import Column, LmsCourse, Person
from grader.server.lti.tool import Tool
from grader.values.english import clip, suggestion

_HOW_TO_CONNECT = (
    "If you teach this course, open the instructor's link that grader serve prints, "
    "and confirm the course on the LMS page."
)


class Admission(NamedTuple):
    account: Account | None
    waits_for: str  # why there is no account yet
    is_news: bool  # it has named a new column, or changed who is who


def admit(tool: Tool, platform: Platform, launch: Launch, *, is_owner: bool) -> Admission:
    """Raises Refusal. `is_owner` says that the browser is signed in as the instructor already."""
    who = launch.identity
    if launch.context is None:
        raise Refusal("This launch comes from no course. Open the link from inside your course.")
    if who.role is None:
        raise Refusal("The LMS does not call you a student, a TA or an instructor of this course.")
    if launch.is_picking and who.role == "student":
        raise Refusal("Only the course's staff can choose an assignment for a link.")
    deployment = Deployment(platform.issuer, platform.client_id, launch.deployment_id)
    course = LmsCourse(deployment=deployment, id=str(launch.context.id))
    course = _connect(tool, platform, course, launch, is_owner=is_owner)
    if not course.is_connected:
        raise Refusal(
            f'"{clip(course.title, 100)}" in the LMS is not connected to this course, so it gives '
            f"no rights here. {_HOW_TO_CONNECT}"
        )
    _require_assignment(tool, launch)
    with tool.editing() as people:
        before = tool.records.people.get(Person(deployment=deployment, sub=who.sub).key)
        person = people.take_launch(course, who)
        is_news = _note_column(tool, course, launch) or person != before
    if who.role != "student":
        role = courses.staff_role(tool.term, course, person)
        if role is None:
            waits_for = f"Students can come in, but staff cannot yet. {_HOW_TO_CONNECT}"
            return Admission(None, waits_for, is_news)
        section = person.section if role == "ta" else ""
        return Admission(Account(role, person.marker, section), "", is_news)
    if person.doubt or person.student not in tool.term.roster.students:
        raise Refusal(
            "It is not certain which student on the roster you are, so this waits for the "
            "course's staff. They can see that you came. Tell them, and then open the link again."
        )
    return Admission(Account("student", person.student), "", is_news)


def _require_assignment(tool: Tool, launch: Launch) -> None:
    name, assignments = launch.assignment, tool.term.course.assignments
    if name and name not in assignments:
        is_staff = launch.identity.role != "student"  # students may not know what is yet to open
        advice = suggestion(name, assignments) if is_staff else "Tell the course's staff."
        raise Refusal(f'This link is for "{clip(name, 80)}", which is no assignment here. {advice}')


def _may_connect_itself(tool: Tool, course: LmsCourse) -> bool:
    is_first = all(each.standing == "unknown" for each in tool.other_courses(course))
    return is_first and course.standing in ("unknown", "students")


def _latest(tool: Tool, platform: Platform, course: LmsCourse, launch: Launch) -> LmsCourse:
    found = tool.records.courses.get(course.key)
    if found is None:
        found = LmsCourse(deployment=course.deployment, id=course.id)
        # The tool may have been added to the same course a second time.
        for twin in tool.records.courses.all():
            if twin.id == course.id and twin.deployment in platform.deployments:
                found.standing = twin.standing
    courses.note_services(found, launch)
    return found


def _connect(
    tool: Tool, platform: Platform, course: LmsCourse, launch: Launch, *, is_owner: bool
) -> LmsCourse:
    """Record the launch's course, with whatever standing the launch earns for it."""
    course = _latest(tool, platform, course, launch)
    needs_more = not course.is_connected or launch.identity.role != "student"
    is_for_us = launch.assignment in ("", *tool.term.course.assignments)
    is_tried = needs_more and is_for_us and _may_connect_itself(tool, course)
    members: list[Identity] | None = None
    if is_tried:
        with suppress(LmsError):
            members = tool.client(platform).members(course)
    with tool.editing() as people:
        course = _latest(tool, platform, course, launch)  # another launch may have come meanwhile
        if is_tried and _may_connect_itself(tool, course):
            course.standing = courses.standing_earned(
                tool.term, course, launch, members, is_owner=is_owner
            )
            if course.is_connected:
                people.take_list(course, members or [])
        tool.records.courses.save([course])
    return course


def _note_column(tool: Tool, course: LmsCourse, launch: Launch) -> bool:
    """Keep the column of the link that was opened, and say whether it is new."""
    if not (launch.assignment and launch.gradebook and launch.gradebook.lineitem):
        return False
    column = Column(url=launch.gradebook.lineitem, course=course.key, assignment=launch.assignment)
    is_new = tool.records.columns.get(column.key) != column
    tool.records.columns.save([column])
    return is_new

"""Which course in the LMS is this one.

A launch proves who someone is and which LMS course they are in, but any teacher there can add the
tool to a course of their own. So being an instructor proves nothing. The instructor here can
confirm a course. Until one is connected, a launch may connect its own, as far as it has evidence:

    students   Its students come in, each as themselves. Its staff do not.
    matched    Its staff come in too, but only as TAs, who cannot release marks, take anybody's
               link or connect a course. So disconnecting a wrong course ends all of its rights.

After that, only the instructor connects another.
"""

from __future__ import annotations

from grader.course.term.accounts import Role
from grader.course.term.term import Term, has_download
from grader.server.lti.claims import Identity, Launch
from grader.server.lti.people import Matcher
from grader.server.lti.records import LmsCourse, Person, Standing


def standing_earned(
    term: Term, course: LmsCourse, launch: Launch, members: list[Identity] | None, *, is_owner: bool
) -> Standing:
    """What a launch shows of its course.

    `members` is empty if the LMS lists none, and None if the list could not be read. `is_owner`
    says that the browser is signed in as the instructor already.
    """
    who, matcher = launch.identity, Matcher(term.roster)
    if is_owner and who.role == "instructor":
        return "confirmed"
    if term.course.roster is None:  # so there is nothing to compare with
        return "students" if launch.assignment else course.standing
    students = [member for member in members or () if member.role == "student"]
    shared = {match.student for match in map(matcher.match, students) if match.is_sure}
    if shared and 2 * len(shared) >= max(len(students), len(term.roster.students)):
        return "matched"
    is_another_class = 2 * len(shared) < sum(bool(each.email or each.ids) for each in students)
    if who.role == "student" and matcher.match(who).is_sure and not is_another_class:
        # A student takes other courses too. That is too little to show anybody's work on.
        return "matched" if members == [] and not _holds_work(term) else "students"
    return course.standing


def _holds_work(term: Term) -> bool:
    assignments = term.course.assignments.values()
    return any(term.store.owners(each.name) or has_download(each) for each in assignments)


def staff_role(term: Term, course: LmsCourse, person: Person) -> Role | None:
    """The role here, if any, of one of an LMS course's staff."""
    if course.standing == "confirmed":
        return person.courses[course.key].role
    # A student who teaches another course can launch from it in either role.
    is_on_roster = bool(person.student or Matcher(term.roster).match(person).student)
    return "ta" if course.standing == "matched" and not is_on_roster else None


def note_services(course: LmsCourse, launch: Launch) -> None:
    """Keep the addresses that a launch gives. Not every kind of launch gives them all."""
    assert launch.context is not None
    course.title = launch.context.title or launch.context.label or course.title or course.id
    course.opened_by = course.opened_by or launch.identity.name
    if launch.members:
        course.members_url = launch.members.context_memberships_url or course.members_url
    if launch.gradebook:
        course.columns_url = launch.gradebook.lineitems or course.columns_url
        course.scopes = tuple(launch.gradebook.scope)

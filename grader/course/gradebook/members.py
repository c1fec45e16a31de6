"""Finding the member of a group whom staff name in the adjustments file."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from grader.intake import names
from grader.intake.lms import PLATFORMS
from grader.intake.lms.platform import name_and_id
from grader.model.submission import Origin


class Member(Struct, frozen=True):
    """One member of a group, who has a mark of their own."""

    student: str  # the id of their own row in grades.csv
    group: str  # the id of the submission
    origin: Origin


def usual_id(person: Origin) -> str:
    """The id that this person would have had for work of their own."""
    if person.platform in PLATFORMS and person.lms_id:
        return names.safe_id(PLATFORMS[person.platform].student_id(person))
    return names.safe_id(next(iter(person.logins), name_and_id(person)))


def _is_called(person: Origin, typed: str) -> bool:
    keys = [usual_id(person), person.lms_id, *person.logins]
    keys += [login.partition("@")[0] for login in person.logins]
    if names.folded(typed) in map(names.folded, filter(None, keys)):
        return True
    return names.squashed(typed) in names.spellings(person.name)


def member_called(typed: str, origins: Mapping[str, Origin]) -> Member | None:
    """Find a member by id, login, email or name. Raises ValueError if several people fit."""
    fitting = [
        (student, person)
        for student, origin in origins.items()
        for person in origin.members or (origin,)
        if _is_called(person, typed)
    ]
    if not any(origins[student].members for student, _ in fitting):
        return None
    if len(fitting) > 1:
        people = names.some([f"{usual_id(person)} in {student}" for student, person in fitting])
        raise ValueError(
            f'"{typed}" could be any of {people}. Use an id that only one of them has.'
        )
    group, person = fitting[0]
    student = usual_id(person)
    others = [usual_id(m) for origin in origins.values() for m in origin.members if m is not person]
    if names.folded(student) in map(names.folded, (*origins, *others)):
        position = origins[group].members.index(person) + 1
        student = names.safe_id(f"{group}~{position}")
    return Member(student, group, person)

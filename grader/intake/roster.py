"""Adding what a roster knows to a class: names, logins, groups, and who sent nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from grader.intake import names
from grader.intake.lms import PLATFORMS, read_sheet
from grader.intake.lms.platform import name_and_id
from grader.intake.load import Entry, names_taken
from grader.intake.main_file import ExpectedFiles
from grader.intake.match import Match, match
from grader.intake.row_index import By, Index
from grader.intake.sheet import Person
from grader.model.submission import Origin


def with_roster(
    entries: list[Entry],
    path: Path,
    platform: str,
    wanted: ExpectedFiles,
    earlier: Mapping[str, Origin],
) -> list[Entry]:
    """The senders, then an entry for each person who is on the roster, and no sender at all."""
    listed = read_sheet(path).people
    # A person may be listed once for each section. Only a name can belong to two people.
    people = list({p.origin if p.origin.logins else p.row: p for p in listed}.values())
    now = names_taken(entries)
    origins = {name: origin for name, origin in earlier.items() if names.folded(name) not in now}
    origins |= {entry.student: entry.origin for entry in entries}
    matches = match(origins, Index(people, origins))
    owners = {row: student for student, found in matches.items() for row in found.rows}
    suspects = {row: student for student, found in matches.items() for row in found.doubtful}
    # Two namesakes who both sent work cannot be told apart, but neither of them is absent.
    rivals = Counter(frozenset(found.doubtful) for found in matches.values())
    present = {row for rows, senders in rivals.items() if senders >= len(rows) for row in rows}
    prefix = next((_prefix(entry) for entry in entries if _prefix(entry)), "")
    forms = [_possible_ids(person, platform, prefix) for person in people]
    votes = Counter(
        position
        for row, student in owners.items()
        for position, form in enumerate(forms[row])
        if form and names.folded(form) == names.folded(origins[student].given_id or student)
    )
    absent = []
    for row, person in enumerate(people):
        if row in owners or row in present:
            continue
        usable = [position for position, form in enumerate(forms[row]) if form]
        student = forms[row][max(usable, key=votes.__getitem__)] if usable else f"row_{row + 1}"
        doubt = (f"This may be who sent {suspects[row]}.",) if row in suspects else ()
        entry = Entry(student=student, origin=person.origin, wanted=wanted, attention=doubt)
        absent.append(entry.filed_as(names.safe_id(student)))
    return [*(_informed(e, matches[e.student], people, path) for e in entries), *absent]


def _prefix(entry: Entry) -> str:
    if entry.origin.platform != "repositories":
        return ""
    return (entry.origin.given_id or entry.student).removesuffix(entry.origin.logins[0])


def _possible_ids(person: Person, platform: str, prefix: str) -> list[str]:
    """Each way to make an id from a row. The senders' ids show which one this class uses."""
    origin = person.origin
    keys = [*person.keys, *(key.partition("@")[0] for key in person.keys)]
    forms = [key and prefix + key for key in keys]
    if lms := PLATFORMS.get(platform):
        own = origin.lms_id if origin.platform == platform else ""
        styled = [key and lms.student_id(replace(origin, lms_id=key)) for key in (own, *keys)]
        forms = styled + forms
    by_name = [
        name_and_id(Origin(name=name)) for name in (origin.name, origin.name.replace(",", " "))
    ]
    by_name += [name.lower().replace("_", gap) for name in by_name for gap in ("_", "", " ")]
    return [*forms, *by_name]


def _informed(entry: Entry, found: Match, people: list[Person], path: Path) -> Entry:
    origin = entry.origin
    rows = [people[row].origin for row in found.rows]
    if By.GROUP in found.rows.values() and not origin.members:
        origin = replace(origin, members=tuple(rows))
    elif len(rows) == 1 and not origin.members:
        logins = tuple(dict.fromkeys((*origin.logins, *rows[0].logins)))
        # Canvas runs the words together, but what may be a group's name has to stay.
        own = origin.name if origin.platform != "canvas" or found.problems else ""
        origin = replace(
            origin,
            name=own or rows[0].name or origin.name,
            logins=logins,
            is_matched_by_name=By.NAME in found.rows.values(),
        )
    if not origin.submitted and (time := max((row.submitted for row in rows), default="")):
        latest, *earlier = entry.attempts
        dated = replace(latest, origin=replace(latest.origin, submitted=time))
        entry, origin = replace(entry, attempts=(dated, *earlier)), replace(origin, submitted=time)
    doubts = [f"In the roster {path.name}, {entry.student} {what}." for what in found.problems]
    return replace(entry, origin=origin, attention=(*entry.attention, *doubts))

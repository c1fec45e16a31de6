"""Moodle: `Ada Okafor_5512_assignsubmission_file/hw1.py`, and the offline grading worksheet."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.intake import names, sheet
from grader.intake.csv_table import SheetRow, Table
from grader.intake.lms.dates import shown_time
from grader.intake.lms.platform import Claim, Listing, Platform
from grader.submission import Origin

_ITEM = re.compile(r"(.*?)(?:_([0-9]+))?_assignsubmission_[a-z0-9]+(?:_(.*))?", re.DOTALL)
_WORD = (
    r"participante?|teilnehmer(?:[/:*]?in)?|deelnemer|partecipante|delta[kg](?:er|are)|uczestnik"
)
_PARTICIPANT = re.compile(rf"(?:{_WORD})\s*([0-9]+)", re.IGNORECASE)
_GRADE = r"grade|bewertung|note|nota|calificacion|cijfer|valutazione"


def _claims(listing: Listing) -> list[Claim]:
    claims = []
    for node in listing.nodes:
        if found := _ITEM.fullmatch(node.name):
            origin = Origin(platform="moodle", name=found[1], lms_id=found[2] or "")
            unnamed = "" if node.kind == "folder" else node.name
            claims.append(Claim(node, origin, found[3] or unnamed))
    return claims


def is_anonymous(name: str) -> bool:
    return re.fullmatch(_WORD, name, re.IGNORECASE) is not None


def _participant(row: SheetRow) -> str:
    return next((found[1] for cell in row.cells if (found := _PARTICIPANT.fullmatch(cell))), "")


def _sheet(table: Table) -> sheet.Sheet | None:
    first = next((i for i, row in enumerate(table.rows[:20]) if _participant(row)), 0)
    if not first or len(table.rows[first - 1].cells) < 2:
        return None
    header = table.rows[first - 1]
    rows = [row for row in sheet.rows_below(table, header) if _participant(row)]
    known = {person.row: person for person in sheet.people(table, header, rows)}
    grade = sheet.column_named(header, _GRADE)
    maximum = sheet.column_named(header, "maximumgrade|bestwertung|.*maxim.*|.*massima")
    changeable = sheet.column_named(header, "gradecanbechanged")
    modified = sheet.column_named(header, "lastmodifiedsubmission")
    people = []
    for row in rows:
        person = known.get(row) or sheet.Person(row=row, origin=Origin())
        keys = tuple("" if _PARTICIPANT.fullmatch(key) else key for key in person.keys)
        origin = Origin(
            platform="moodle",
            name=person.origin.name or "Participant",
            lms_id=_participant(row),
            logins=tuple(filter(None, keys)),
            submitted=shown_time(row.cell(modified)),
        )
        locked = row.cell(changeable).lower() == "no"
        people.append(
            replace(person, origin=origin, keys=keys, maximum=row.cell(maximum), locked=locked)
        )
    columns = () if grade is None else (sheet.Column(grade, header.cells[grade]),)
    return sheet.Sheet(
        table=table, platform="moodle", header=header, people=tuple(people), columns=columns
    )


def _feedback_names(origin: Origin, rows: Sequence[Origin] | None) -> list[str]:
    """One for each member of a group, whose own number would name some other participant."""
    if rows is None:
        rows = origin.members or [origin]
    older = "_" if "_assignsubmission_file_" in origin.entry else ""
    return [
        f"{_folder_name(person)}_{person.lms_id}_assignsubmission_file{older}/report.html"
        for person in rows
        if person.platform == "moodle" and person.lms_id
    ]


def _folder_name(person: Origin) -> str:
    return names.safe_id(person.name).replace("_", " ").lstrip(".~ ") or "Participant"


PLATFORM = Platform(
    name="moodle",
    claims=_claims,
    sheet=_sheet,
    feedback_names=_feedback_names,
    feedback_advice=(
        'In Moodle, choose "Upload multiple feedback files in a zip".\n'
        "For group work, give the grading worksheet as --gradebook too, so that members get theirs."
    ),
    private_ids=True,
    refuses_excess=True,
)

"""Canvas: `okaforada_LATE_4021_88213_hw1.py`, and the gradebook's CSV export."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from grader.intake import names, sheet
from grader.intake.csv_table import SheetTable
from grader.intake.lms.platform import Claim, FolderListing, Platform
from grader.intake.main_file import ExpectedFiles, naming
from grader.model.submission import Origin

_TAIL = r"(?:(?P<upload>[1-9][0-9]*)_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<user>[A-Za-z0-9]{{5}})_{_TAIL}")
_NAMED = re.compile(rf"(?P<name>[^.]*?)_(?P<late>LATE_|late_)?(?P<user>[1-9][0-9]*)_{_TAIL}")
# In team_7_4021_88213_hw1.py, the 7 is too short beside the next two numbers to be the user.
_NUMBERED = re.compile(
    r"(?P<name>[^\W\d]+_[0-9]{1,2})_(?P<late>LATE_)?(?P<user>[1-9][0-9]{3,})_"
    r"(?P<upload>[1-9][0-9]{4,})_(?P<file>.+)(?P<page>)"
)
_REUSED = re.compile(rf"{names.REUSE_MARK}(?=\.\w+\Z)")
_ASSIGNMENT = re.compile(r"(.*\S)\s*\(\d+\)", re.DOTALL)
# Canvas's import drops any column whose heading holds one of these, even an assignment's.
_TOTAL = re.compile(r"(?:Current|Final) (?:Score|Points|Grade)|Override (?:Score|Grade|Status)")


class _Name(Struct, frozen=True):
    origin: Origin
    upload: str
    file: str


def _parse(name: str) -> _Name | None:
    found = _ANONYMOUS.fullmatch(name) or _NUMBERED.fullmatch(name) or _NAMED.fullmatch(name)
    if found is None:
        return None
    late = bool(found["late"])
    origin = Origin(platform="canvas", name=found["name"], lms_id=found["user"], late=late)
    return _Name(origin, found["upload"] or "", found["file"] or found["page"])


def _claims(listing: FolderListing) -> list[Claim]:
    parsed = [(node, name) for node in listing.nodes if (name := _parse(node.name))]
    parsed.sort(key=lambda each: -int(each[1].upload or 0))  # Canvas numbers uploads in order
    if not _is_download(listing, [name for _, name in parsed]):
        return []
    latest: dict[str, str] = {}
    newest: dict[tuple[str, str], int] = {}  # where a user's last upload of a file is in `claims`
    claims: list[Claim] = []
    for node, name in parsed:
        user, upload = name.origin.lms_id, name.upload.zfill(20)
        attempt = latest.setdefault(user, upload)
        newer = newest.setdefault((user, _as_uploaded(name.file, listing.wanted)), len(claims))
        if newer < len(claims):
            attempt = upload
            doubt = f"{node.name} was taken for an earlier upload of {claims[newer].file}."
            claims[newer] = replace(claims[newer], doubt=doubt)
        claims.append(Claim(node, name.origin, name.file, attempt))
    return claims


def _is_download(listing: FolderListing, parsed: list[_Name]) -> bool:
    """People name files ada_2026_1_x.py too. Real ids are long, and seldom have two owners."""
    senders = {(name.origin.name, name.origin.lms_id) for name in parsed}
    if len(senders) > 1.25 * len({user for _, user in senders}):
        return False
    return bool(re.fullmatch(r"submissions.*\.zip", listing.name)) or any(
        name.origin.late or len(name.upload) >= 4 or naming(name.file, listing.wanted)
        for name in parsed
    )


def _as_uploaded(file: str, wanted: ExpectedFiles) -> str:
    """The name without what Canvas adds to one that the student has used before."""
    if file in (wanted.file, *wanted.others) or not names.is_code(file):
        return file
    return _REUSED.sub("", file)


def _student_id(origin: Origin) -> str:
    return "_".join(filter(None, (re.sub(r"\W", "", origin.name.lower()), origin.lms_id)))


def _sheet(table: SheetTable) -> sheet.Sheet | None:
    header = sheet.find_header(table, "student|lastname", "id", "section")
    if header is None:
        return None
    user = sheet.column_named(header, "id")
    rows = sheet.rows_below(table, header)
    points = next((r for r in rows if "pointspossible" in map(names.squashed, r.cells)), None)
    columns = [
        sheet.MarkColumn(index, found[1], points.cell(index) if points else "")
        for index, heading in enumerate(header.cells)
        if (found := _ASSIGNMENT.fullmatch(heading))
    ]
    if not (columns or points or sheet.columns_named(header, "sis.*")):
        return None  # staff's own lists have these three headings too
    people = [
        replace(
            person,
            origin=replace(
                person.origin, platform="canvas", lms_id=sheet.identifier(table, person.row, user)
            ),
        )
        for person in sheet.people(table, header, rows)
        if person.row != points and person.origin.logins
    ]
    tests = [person for person in people if person.origin.name in ("Student, Test", "Test Student")]
    return sheet.Sheet(
        table=table,
        platform="canvas",
        header=header,
        people=tuple(person for person in people if person not in tests),
        columns=tuple(columns),
        test_ids=tuple(person.origin.lms_id for person in tests),
    )


def _feedback_name(origin: Origin, among_groups: bool) -> str:
    name = _parse(origin.entry.partition("/")[0])
    if name is None or not name.upload:
        return ""
    # Canvas takes the first two numbers for the ids, so the name must not hold one.
    label = name.origin.name.replace("_", "")
    label = f"group{label}" if label.isdigit() else label
    return f"{names.safe_id(label)}_{name.origin.lms_id}_{name.upload}_report.html"


PLATFORM = Platform(
    name="canvas",
    claims=_claims,
    student_id=_student_id,
    sheet=_sheet,
    takes_column=lambda heading: not _TOTAL.search(heading),
    ignored_cells=("N/A",),
    feedback_name=_feedback_name,
    feedback_advice=(
        'In Canvas, choose "Re-Upload Submissions". Canvas shows each report under the name of\n'
        "the student's own file, so tell students to save it as report.html."
    ),
    marks_late=True,
)

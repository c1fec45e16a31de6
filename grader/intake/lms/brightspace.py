"""Brightspace: `70412-99031 - Ada Okafor - Mar 2, 2026 915 PM/hw1.py`, and the grades export."""

from __future__ import annotations

import re

from msgspec import Struct

from grader.intake import sheet
from grader.intake.csv_table import SheetTable
from grader.intake.lms.dates import shown_time
from grader.intake.lms.platform import Claim, FolderListing, Platform
from grader.model.submission import Origin

_IDS = re.compile(r"(\d+)-(\d+) ?- (.+)")
_SEPARATOR = re.compile(r"( ?- )")
_YEAR = re.compile(r"\b20\d\d\b")
# A student number or a username, which some sites put beside the name.
_LOGIN = re.compile(r"\S*\d{3}\S*|[a-z][a-z0-9._@]*")
_COLUMN = re.compile(r"(.*?)\s*Points Grade\s*(?:<.*?(?:MaxPoints:\s*([\d.,]+).*)?>)?", re.I)
_TAKES_NUMBERS = re.compile(r"(?:Points|Text) Grade", re.IGNORECASE)


class _Name(Struct, frozen=True):
    ids: tuple[str, str]  # the user's and the assignment's
    sender: str
    logins: tuple[str, ...]
    date: str
    file: str


def _parse(name: str) -> _Name | None:
    found = _IDS.fullmatch(name)
    if found is None:
        return None
    pieces = _SEPARATOR.split(found[3])  # fields, with the separators between them
    fields = pieces[::2]
    dates = [i for i, field in enumerate(fields) if i and " " in field and _YEAR.search(field)]
    if not dates:
        return None
    who = fields[: dates[0]]
    logins = [field for field in who if _LOGIN.fullmatch(field)]
    if logins == who:  # a name may look like a username
        logins.remove(min(who, key=lambda field: sum(map(str.isdigit, field))))
    sender = " - ".join(field for field in who if field not in logins)
    file = "".join(pieces[2 * dates[0] + 2 :])
    return _Name((found[1], found[2]), sender, tuple(logins), fields[dates[0]], file)


def _claims(listing: FolderListing) -> list[Claim]:
    items = [(node, name) for node in listing.nodes if (name := _parse(node.name))]
    firsts, seconds = ({name.ids[part] for _, name in items} for part in (0, 1))
    people = {(name.sender, name.logins) for _, name in items}
    # The user's number is believed to come first, but one that everybody shares is not it.
    user = 1 if len(firsts) == 1 and len(seconds) > 1 and len(people) > 1 else 0
    claims = []
    for node, name in items:
        time = shown_time(name.date)
        origin = Origin(
            platform="brightspace",
            name=name.sender,
            lms_id=name.ids[user],
            logins=name.logins,
            submitted=time,
        )
        file = name.file or ("" if node.kind == "folder" else node.name)
        claims.append(Claim(node, origin, file, time or name.date))
    indexes = [Claim(node) for node in listing.nodes if node.name == "index.html"]
    return claims + indexes if claims else []


def _sheet(table: SheetTable) -> sheet.Sheet | None:
    header = sheet.find_header(table, "orgdefinedid|username", "endoflineindicator|.*pointsgrade.*")
    if header is None:
        return None
    columns = [
        sheet.MarkColumn(index, found[1], found[2] or "")
        for index, heading in enumerate(header.cells)
        if (found := _COLUMN.fullmatch(heading[:500]))
    ]
    return sheet.Sheet(
        table=table,
        platform="brightspace",
        header=header,
        people=tuple(sheet.people(table, header, sheet.rows_below(table, header))),
        columns=tuple(columns),
    )


PLATFORM = Platform(
    name="brightspace",
    claims=_claims,
    sheet=_sheet,
    takes_column=lambda heading: bool(_TAKES_NUMBERS.search(heading)),
    private_ids=True,
)

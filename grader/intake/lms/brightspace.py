"""Brightspace: `70412-99031 - Ada Okafor - Mar 2, 2026 915 PM/hw1.py`, and the grades export."""

from __future__ import annotations

import re

from grader.intake import sheet
from grader.intake.csv_table import Table
from grader.intake.lms.dates import shown_time
from grader.intake.lms.platform import Claim, Listing, Platform
from grader.submission import Origin

_ITEM = re.compile(r"(\d+)-(\d+) ?- (.+?) ?- ((?:(?! - ).)*?\b20\d\d\b.*?)(?: - (.+))?")
_COLUMN = re.compile(r"(.*?)\s*Points Grade\s*(?:<.*?(?:MaxPoints:\s*([\d.,]+).*)?>)?", re.I)


def _claims(listing: Listing) -> list[Claim]:
    items = [(node, found) for node in listing.nodes if (found := _ITEM.fullmatch(node.name))]
    firsts, seconds, people = ({found[part] for _, found in items} for part in (1, 2, 3))
    # The user's number is believed to come first, but one that everybody shares is not it.
    user = 2 if len(firsts) == 1 and len(seconds) > 1 and len(people) > 1 else 1
    claims = []
    for node, found in items:
        time = shown_time(found[4])
        origin = Origin(platform="brightspace", name=found[3], lms_id=found[user], submitted=time)
        file = found[5] or ("" if node.kind == "folder" else node.name)
        claims.append(Claim(node, origin, file, time or found[4]))
    indexes = [Claim(node) for node in listing.nodes if node.name == "index.html"]
    return claims + indexes if claims else []


def _sheet(table: Table) -> sheet.Sheet | None:
    header = sheet.find_header(table, "orgdefinedid|username", "endoflineindicator|.*pointsgrade.*")
    if header is None:
        return None
    columns = [
        sheet.Column(index, found[1], found[2] or "")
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


PLATFORM = Platform(name="brightspace", claims=_claims, sheet=_sheet, private_ids=True)

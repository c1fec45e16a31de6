"""Blackboard: `HW 1_aokafor_attempt_2026-03-02-21-15-09_hw1.py`, and the Grade Center file."""

from __future__ import annotations

import re
from datetime import datetime

from msgspec.structs import replace

from grader.intake import file_tree, names, sheet
from grader.intake.csv_table import SheetTable
from grader.intake.lms.platform import Claim, FolderListing, Platform
from grader.model.submission import Origin
from grader.storage.text import decode_text

_ITEM = re.compile(r"(.+?_.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_SENDER = re.compile(r"[^:\n]{1,30}:(.*)\((.+)\)")  # the receipt's first line, in any language
_COLUMN = re.compile(r"(.*?)\s*(?:\[[^\[\]\d]*(\d[\d.,]*)?[^\[\]]*\])?\s*\|\s*\d+")


def _claims(listing: FolderListing) -> list[Claim]:
    items = [(node, found) for node in listing.nodes if (found := _ITEM.fullmatch(node.name))]
    senders: dict[str, tuple[str, str]] = {}
    for node, found in items:
        if found[3] is None and (sender := _sender(node, found[1])):
            senders[found[1]] = sender
    # The assignment's name and the username may both hold underscores.
    titles = [prefix[: -len(username)] for prefix, (_, username) in senders.items()]
    title = names.shared_prefix(titles or [found[1] for _, found in items], "_")
    with_files = {found.group(1, 2) for _, found in items if found[3]}
    claims = []
    for node, found in items:
        prefix, stamp, file = found.groups()
        name, username = senders.get(prefix) or ("", prefix.removeprefix(title))
        origin = Origin(
            platform="blackboard",
            name=name,
            lms_id=username,
            logins=() if senders else _longer_usernames(title, username),
            submitted=_time(stamp),
        )
        if file or (prefix, stamp) not in with_files:
            claims.append(Claim(node, origin, file or "receipt.txt", stamp))
        else:
            claims.append(Claim(node))
    return claims


def _longer_usernames(title: str, username: str) -> tuple[str, ...]:
    """Give the other readings of a name: with no receipt, the title's end may be the username's."""
    parts = title.split("_")[:-1]
    return tuple("_".join([*parts[cut:], username]) for cut in range(1, len(parts)))


def _sender(receipt: file_tree.Node, prefix: str) -> tuple[str, str] | None:
    try:
        found = _SENDER.match(
            decode_text(file_tree.read(receipt, file_tree.MB)).text.lstrip()[:500]
        )
    except file_tree.Unreadable:
        return None
    return (found[1].strip(), found[2]) if found and prefix.endswith(f"_{found[2]}") else None


def _time(stamp: str) -> str:
    try:
        return datetime.strptime(stamp, "%Y-%m-%d-%H-%M-%S").isoformat()
    except ValueError:
        return ""


def _sheet(table: SheetTable) -> sheet.Sheet | None:
    header = sheet.find_header(table, "username")
    if header is None:
        return None
    columns = [
        sheet.MarkColumn(index, found[1], found[2] or "")
        for index, heading in enumerate(header.cells)
        if (found := _COLUMN.fullmatch(heading[:500]))
    ]
    if not columns:
        return None
    username = sheet.column_named(header, "username")
    people = []
    for person in sheet.people(table, header, sheet.rows_below(table, header)):
        lms_id = sheet.identifier(table, person.row, username)
        origin = replace(person.origin, platform="blackboard", lms_id=lms_id)
        people.append(replace(person, origin=origin))
    calculated = ("total", "weighted total", "overall grade")
    return sheet.Sheet(
        table=table,
        platform="blackboard",
        header=header,
        people=tuple(people),
        columns=tuple(column for column in columns if column.title.lower() not in calculated),
    )


PLATFORM = Platform(
    name="blackboard", claims=_claims, student_id=lambda origin: origin.lms_id, sheet=_sheet
)

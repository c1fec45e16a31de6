"""Gradescope: `submission_9001/hw1.py`, with the senders in `submission_metadata.yml`."""

from __future__ import annotations

import base64
import re
from datetime import datetime
from typing import Any

from grader.intake import file_tree
from grader.intake.lms.platform import Claim, FolderListing, Platform, name_and_id
from grader.model.submission import Origin
from grader.storage.text import decode_text

_MAX_METADATA = 500 * file_tree.MB
# Earlier autograder output is nearly all of the file, and slow to parse.
_BULK = re.compile(r"^  :(?:results|history):.*\n(?:(?:   |  - ).*\n|\s*\n)*", re.MULTILINE)
_DOCUMENT_MARK = re.compile(r"^(?:\.\.\.|---)[ \r]*$", re.MULTILINE)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?")


def _claims(listing: FolderListing) -> list[Claim]:
    metadata = next((n for n in listing.nodes if n.name == "submission_metadata.yml"), None)
    if metadata is None:
        return []
    records = _records(metadata)
    claims = [Claim(metadata)]
    for node in listing.nodes:
        if node.kind != "file" and re.fullmatch(r"submission_[0-9]+", node.name):
            claims.append(_claim(node, records.pop(node.name, None)))
    for name, record in records.items():
        if re.fullmatch(r"submission_[0-9]+", name):
            absent = file_tree.Node(
                name, "refused", problem="is listed, but is not in the download"
            )
            claims.append(_claim(absent, record))
    return claims


def _claim(node: file_tree.Node, record: object) -> Claim:
    submitters = _field(record, "submitters")
    people = [_person(fields) for fields in submitters] if isinstance(submitters, list) else []
    people = sorted((p for p in people if p.name or p.lms_id), key=name_and_id)
    one = people[0] if len(people) == 1 else Origin()
    origin = Origin(
        platform="gradescope",
        name=" and ".join(person.name for person in people if person.name),
        lms_id=one.lms_id or ("" if len(people) > 1 else node.name),
        logins=one.logins,
        members=tuple(people) if len(people) > 1 else (),
        submitted=_time(_text(record, "created_at")),
    )
    return Claim(
        node,
        origin,
        file="" if node.kind == "folder" else node.name,
        attempt=node.name.removeprefix("submission_").zfill(20),
        doubt="" if people else f"submission_metadata.yml does not say who sent {node.name}.",
    )


def _person(fields: object) -> Origin:
    logins = tuple(filter(None, (_text(fields, "sid"), _text(fields, "email"))))
    lms_id = logins[0] if logins else ""
    return Origin(platform="gradescope", name=_text(fields, "name"), lms_id=lms_id, logins=logins)


def _field(record: object, key: str) -> object:
    return record.get(f":{key}", record.get(key)) if isinstance(record, dict) else None


def _text(record: object, key: str) -> str:
    value = _field(record, key)
    return value.strip() if isinstance(value, str) and value not in ("null", "~") else ""


def _time(text: str) -> str:
    found = _TIME.fullmatch(text)
    if found is None:
        return ""
    zone = (found[3] or "Z").replace("UTC", "Z")
    try:
        return datetime.strptime(found[1] + found[2] + zone, "%Y-%m-%d%H:%M:%S%z").isoformat()
    except ValueError:
        return ""


def _records(metadata: file_tree.Node) -> dict[str, object]:
    """The file's entries, with every scalar as text. Without them, students are only numbers."""
    import yaml

    class _TextLoader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
        pass

    def binary(_: object, node: Any) -> str:
        return base64.b64decode(node.value).decode("utf-8", "replace")

    _TextLoader.add_constructor("!binary", binary)
    _TextLoader.add_constructor("tag:yaml.org,2002:binary", binary)
    try:
        text = _DOCUMENT_MARK.sub("", decode_text(file_tree.read(metadata, _MAX_METADATA)).text)
    except file_tree.Unreadable:
        return {}
    for version in (_BULK.sub("", text), text):  # an anchor may stand in the part that was cut
        try:
            depth = 0
            for event in yaml.parse(version, _TextLoader):  # the C loader crashes on deep nesting
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > 100:
                    return {}
            records = yaml.load(version, _TextLoader)
        except (yaml.YAMLError, ValueError, TypeError):
            continue
        return records if isinstance(records, dict) else {}
    return {}


def _student_id(origin: Origin) -> str:
    return "+".join(map(name_and_id, origin.members or (origin,)))


PLATFORM = Platform(name="gradescope", claims=_claims, student_id=_student_id)

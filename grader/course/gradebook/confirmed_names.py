"""The matches by name alone that staff have confirmed, which an output folder remembers."""

from __future__ import annotations

from pathlib import Path

import msgspec

from grader.intake.sheet import Person
from grader.model.errors import InputError, require_format
from grader.storage.files import write_atomically

FILE = "confirmed-names.json"
FORMAT = 1


class NameMatch(msgspec.Struct, frozen=True, order=True):
    """A submission, and the gradebook's row that has its sender's name."""

    student: str
    name: str
    key: str  # the row's id, so that a namesake's row in another gradebook is not confirmed too


class _Record(msgspec.Struct):
    format: int
    confirmed: list[NameMatch]


def name_match(student: str, person: Person) -> NameMatch:
    origin = person.origin
    return NameMatch(student, origin.name, origin.lms_id or next(iter(origin.logins), ""))


def read_confirmed(out: Path) -> set[NameMatch]:
    path = out / FILE
    try:
        record = msgspec.json.decode(path.read_bytes(), type=_Record)
    except FileNotFoundError:
        return set()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this is damaged ({error}). Move it away.") from None
    require_format(path, record.format, FORMAT)
    return set(record.confirmed)


def add_confirmed(out: Path, matches: set[NameMatch]) -> None:
    record = _Record(FORMAT, sorted(read_confirmed(out) | matches))
    write_atomically(out / FILE, msgspec.json.format(msgspec.json.encode(record)) + b"\n")

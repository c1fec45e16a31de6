"""Autolab: `ada@example.edu_3_handin.py`, and what underscores make of that.

Autolab stores a file as `<version>_<handin name>`, or in older releases with the email first. For a
download it puts the email before the last two parts between underscores. Emails have underscores
too, so a name can have several readings. The handin name is the same for the whole class, and that
settles it.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from msgspec import Struct

from grader.intake.lms.platform import Claim, FolderListing, Platform
from grader.intake.main_file import naming
from grader.model.submission import Origin

_EMAIL = r"(?P<email>[^@\s]+@[^@\s_]+)"
_OLDER = re.compile(rf"{_EMAIL}_(?P=email)_(?P<version>[0-9]+)_(?P<file>[^_]+)")
_OLDER_SPLIT = re.compile(
    rf"{_EMAIL}_(?P<version>[0-9]+)_(?P<head>(?:[^@]*_)?)(?P=email)_(?P<tail>[^_]+_[^_]+)"
)
_EMAIL_FIRST = re.compile(rf"{_EMAIL}_(?P<version>[0-9]+)_(?P<file>.+)")
_VERSION_FIRST = re.compile(rf"(?P<version>[0-9]{{1,3}})_{_EMAIL}_(?P<tail>.+_.+)")
_LONGEST_NAME = 400


class _Reading(Struct, frozen=True):
    email: str
    version: str
    file: str
    is_version_first: bool = False


def _readings(name: str) -> list[_Reading]:
    if len(name) > _LONGEST_NAME:
        return []
    if found := _OLDER.fullmatch(name):
        return [_Reading(found["email"], found["version"], found["file"])]
    if found := _OLDER_SPLIT.fullmatch(name):
        return [_Reading(found["email"], found["version"], found["head"] + found["tail"])]
    readings = []
    if found := _EMAIL_FIRST.fullmatch(name):
        readings.append(_Reading(found["email"], found["version"], found["file"]))
    if found := _VERSION_FIRST.fullmatch(name):
        parts = found["email"].split("_")
        for cut in range(len(parts)):
            file = "_".join([*parts[:cut], found["tail"]])
            readings.append(_Reading("_".join(parts[cut:]), found["version"], file, True))
    return [reading for reading in readings if not reading.email.startswith("@")]


def _claims(listing: FolderListing) -> list[Claim]:
    items = [(node, readings) for node in listing.nodes if (readings := _readings(node.name))]
    uses = Counter(reading.file for _, readings in items for reading in readings)
    senders = defaultdict(set)
    for _, readings in items:
        for reading in readings:
            senders[reading.file].add(reading.email)

    def evidence(reading: _Reading) -> tuple[int, int, bool]:
        return uses[reading.file], naming(reading.file, listing.wanted), reading.is_version_first

    claims = []
    for node, readings in items:
        strongest = max(map(evidence, readings))
        likely = [reading for reading in readings if evidence(reading) == strongest]
        # What several emails begin with is more likely to be part of the handin name.
        best = likely[-1] if len(senders[likely[-1].file]) > 1 else likely[0]
        others = tuple(reading.email for reading in likely if reading is not best)
        origin = Origin(platform="autolab", lms_id=best.email, logins=others)
        claims.append(Claim(node, origin, best.file, best.version.zfill(20)))
    return claims


PLATFORM = Platform(
    name="autolab", claims=_claims, student_id=lambda origin: origin.lms_id, renames_files=True
)

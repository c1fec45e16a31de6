"""Autolab: `ada@example.edu_3_handin.py`, or `3_ada@example.edu_my_hw.py`."""

from __future__ import annotations

import re

from grader.intake.lms.platform import Claim, Listing, Platform
from grader.submission import Origin

_EMAIL = r"(?P<email>[^@\s]+@[^@\s_]+)"
_EMAIL_FIRST = re.compile(rf"{_EMAIL}_(?P<version>[0-9]+)_(?P<file>.+)")
_VERSION_FIRST = re.compile(rf"(?P<version>[0-9]+)_{_EMAIL}_(?P<file>.+_.+)")


def _claims(listing: Listing) -> list[Claim]:
    claims = []
    for node in listing.nodes:
        if found := _VERSION_FIRST.fullmatch(node.name) or _EMAIL_FIRST.fullmatch(node.name):
            origin = Origin(platform="autolab", lms_id=found["email"])
            claims.append(Claim(node, origin, found["file"], found["version"].zfill(20)))
    return claims


PLATFORM = Platform(name="autolab", claims=_claims, student_id=lambda origin: origin.lms_id)

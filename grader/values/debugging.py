"""Lines that a student prints only to debug, which OK's courses tell them to start with DEBUG."""

from __future__ import annotations

import re


def without_debugging(printed: str) -> str:
    return re.sub(r"(?im)^DEBUG[: ].*\n", "", printed)

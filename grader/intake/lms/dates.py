"""Dates as platforms show them to people: `Mar 2, 2026 915 PM`, `Monday, 2 March 2026, 21:15`."""

from __future__ import annotations

import re
from datetime import datetime

_CLOCK = re.compile(r"(.*\S)\s+(\d\d?)[:_.h]?(\d\d)\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)


def shown_time(text: str) -> str:
    """Give a date in ISO 8601, or nothing for one in another language or one like 02-03-2026."""
    clock = _CLOCK.fullmatch(text[:100])
    if clock is None:
        return ""
    hour, half = int(clock[2]), (clock[4] or "").lower()
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    numbers = [int(digits) for digits in re.findall(r"\d+", clock[1])]
    words = [w for w in re.findall(r"[^\W\d]+", clock[1].lower()) if not w.endswith("day")]
    word = words[0] if len(words) == 1 and len(words[0]) >= 3 else "?"
    months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)]
    if months and len(numbers) == 2:
        year, month, day = max(numbers), months[0], min(numbers)
    elif len(numbers) == 3:
        year, month, day = numbers
    else:
        return ""
    try:
        return datetime(year, month, day, hour, int(clock[3])).isoformat() if year > 1970 else ""
    except (ValueError, OverflowError):
        return ""

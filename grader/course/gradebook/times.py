"""Times and lengths of time as staff type them. Each reader raises ValueError with advice."""

from __future__ import annotations

import difflib
import re
from datetime import datetime, timedelta, timezone, tzinfo

_TIME = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)"
    r"(?:(?:T|,?\s+)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_LENGTH = re.compile(r"(\d{1,4}(?:\.\d+)?)\s*(w|weeks?|d|days?|h|hrs?|hours?|m|mins?|minutes?)")
_UNITS = {"w": 7 * 24 * 60, "d": 24 * 60, "h": 60, "m": 1}


def zone(name: str) -> tzinfo:
    import zoneinfo

    if name.upper() == "UTC":
        return timezone.utc
    try:
        # These never change to summer time, which whoever writes EST seldom means.
        if "/" in name:
            return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        pass
    known = sorted(each for each in zoneinfo.available_timezones() if "/" in each)
    city = name.rpartition("/")[2].replace(" ", "_").lower()
    close = [each for each in known if each.lower().endswith(f"/{city}")]
    close += difflib.get_close_matches(name, known, 1)
    advice = f'Did you mean "{close[0]}"?' if close else "Name a place, such as America/New_York."
    raise ValueError(f'unknown time zone "{name}". {advice}')


def moment(text: str, local: tzinfo | None, *, deadline: bool = False) -> datetime:
    """Read a time. A deadline lasts to the end of the day or minute that it names."""
    found = _TIME.fullmatch(text.strip())
    if found is None or not (found[4] or deadline):
        raise ValueError(f'"{text}" is not a time. Write the year first, as in 2026-03-02 23:59.')
    year, month, day = map(int, found.group(1, 2, 3))
    hour, minute = int(found[4] or 23), int(found[5] or 59)
    second = int(found[6] or (59 if deadline else 0))
    if found[7] and hour <= 12:
        hour = hour % 12 + (12 if found[7].lower() == "p" else 0)
    try:
        if not 1970 <= year < 3000:
            raise ValueError("the year is out of range")
        local = _offset(found[8]) if found[8] else local
        return datetime(year, month, day, hour, minute, second, tzinfo=local)
    except ValueError as error:
        raise ValueError(f'"{text}" is not a time: {error}.') from None


def _offset(text: str) -> tzinfo:
    if text[0] not in "+-":
        return timezone.utc
    digits = text[1:].replace(":", "")
    ahead = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return timezone(-ahead if text[0] == "-" else ahead)


def length(text: str) -> timedelta:
    found = _LENGTH.fullmatch(text.strip().lower())
    if found is None:
        raise ValueError(f'"{text}" is not a length of time, such as 15 minutes or 2 days.')
    return timedelta(minutes=float(found[1]) * _UNITS[found[2][0]])


def between(start: datetime, end: datetime) -> timedelta:
    """The time that really passes. Within one zone, Python's subtraction ignores summer time."""
    return end - (start.astimezone(timezone.utc) if start.tzinfo else start)

"""What a tick's label stands for, since bars are labelled with the text of numbers and times."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

_DURATION = re.compile(r"(-?\d{1,6}) days(?: \+?(\d\d):(\d\d):(\d\d(?:\.\d+)?))?")
_MONTHS = re.compile(r"(\d{4})(?:-(\d\d)|Q([1-4]))")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))?([+-].*)?)?")


class Quantity(NamedTuple):
    unit: str  # as an axis has it
    start: float
    end: float | None = None  # of a period, such as a month


def _day(text: str) -> float:
    from datetime import date

    return float((date.fromisoformat(text) - date(1970, 1, 1)).days)


def _time(*clock: str | None) -> float:
    return sum(float(part or 0) / n for part, n in zip(clock, (24, 1440, 86_400), strict=True))


def _parsed(name: str) -> Quantity | None:
    if found := _DURATION.fullmatch(name):
        return Quantity("durations", int(found[1]) + _time(*found.groups()[1:]))
    if found := _MOMENT.fullmatch(name):
        return Quantity("dates", _day(found[1]) + _time(*found.groups()[1:4]))
    if found := _MONTHS.fullmatch(name):
        first, length = (int(found[2]), 1) if found[2] else (3 * int(found[3]) - 2, 3)
        years, month = divmod(first - 1 + length, 12)
        end = _day(f"{int(found[1]) + years:04}-{month + 1:02}-01")
        return Quantity("dates", _day(f"{found[1]}-{first:02}-01"), end)
    if re.fullmatch(r"[\d-]{10}/[\d-]{10}", name):
        return Quantity("dates", _day(name[:10]), _day(name[11:]) + 1)
    number = float(name.replace("−", "-"))
    return Quantity("", number) if math.isfinite(number) else None


def quantity(name: str) -> Quantity | None:
    try:
        return _parsed(name.strip())
    except ValueError:
        return None


def position_text(position: float, unit: str) -> str:
    """Write a position along an axis that has no names."""
    from datetime import datetime, timedelta

    if not unit:
        return f"{position:.10g}"
    try:
        length = timedelta(milliseconds=round(position * 86_400_000))
        text = str(datetime(1970, 1, 1) + length if unit == "dates" else length)
    except OverflowError:
        return f"day {position:g}"
    return text.removesuffix(" 00:00:00").removesuffix(", 0:00:00")


def name_text(name: str) -> str:
    return name.removesuffix(" 00:00:00")

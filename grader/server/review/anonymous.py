"""Hiding who wrote a submission, in its code and in what the grader says about it."""

from __future__ import annotations

import re
from collections.abc import Callable

from grader.model.submission import Origin

_SHORTEST = 3  # a shorter name is too likely to be a variable as well


def name_mask(student: str, origin: Origin) -> Callable[[str], str]:
    """A function that blanks out each word of this student's id, name and logins."""
    names = {student, *re.findall(r"[^\W_]+", student.partition("@")[0])}
    for person in (origin, *origin.members):
        names.update((person.lms_id, *person.logins), re.findall(r"[^\W_]+", person.name))
    longest_first = sorted((name for name in names if len(name) >= _SHORTEST), key=len)[::-1]
    if not longest_first:
        return str
    words = "|".join(map(re.escape, longest_first))
    pattern = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)
    return lambda text: pattern.sub("XXXX", text)

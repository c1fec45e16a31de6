"""What a check finds."""

from __future__ import annotations

from fractions import Fraction
from typing import Literal

from msgspec import Struct

from grader.model.result import Note, Status


class CheckResult(Struct, frozen=True, kw_only=True):
    """One finding of a check, in the form that every report can show.

    With a `title` it is a line of its own in reports, worth `points`. Without one, students see
    only its `notes`.
    """

    status: Status
    title: str = ""  # "Uses areLegalValues"
    kind: str = ""  # the word that reports put beside the title: "design"
    points: Fraction = Fraction()
    earned: Fraction = Fraction()
    level: str = ""  # a short word for how it failed, equal for equal mistakes
    message: str = ""
    hint: str = ""
    notes: tuple[Note, ...] = ()
    # The function's marks hang on it: they are lost if it fails, and open if it is unchecked.
    forfeits: bool = False
    # Other than "ok", the function cannot be called as asked, and its first note says why.
    signature: Literal["ok", "missing", "mismatch"] = "ok"

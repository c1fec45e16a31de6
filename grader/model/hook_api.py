"""What a bank's support file can use."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from grader.values.standins import Code

__all__ = ["Code", "Explanation", "Observed", "Partial"]


class Explanation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an `explain` hook says of a call: the reason in words, and marks on a grid argument.

    Cells are (row, column) pairs. A flat list is drawn as one row.
    """

    reason: str = ""  # "5 appears twice in column 2"
    argument: int = 0  # which argument to draw
    block: int = 0  # heavier lines every so many cells
    blank: int | str | None = None  # a value to draw as an empty cell
    region: tuple[tuple[int, int], ...] = ()  # the cells that the call is about
    marked: tuple[tuple[int, int], ...] = ()  # the cells at fault
    path: tuple[tuple[int, int], ...] = ()  # joined by a line, in order
    bad_step: tuple[tuple[int, int], tuple[int, int]] | None = None


class Observed(Struct, frozen=True, kw_only=True):
    """What a custom `check` gets. It returns True, False, a reason to refuse, or a `Partial`."""

    args: tuple[Any, ...]  # as they were before the call
    kwargs: dict[str, Any]
    returned: Any
    expected: Any  # what the reference returned
    printed: str
    input: str  # all that was typed
    files: dict[str, str | bytes | None]  # those named by `writes`; None if not written
    plots: tuple[Any, ...] = ()  # the figures that were returned or left drawn
    transcript: str = ""  # all that a terminal would show, prompts and typed lines included


class Partial(Struct, frozen=True):
    """What a custom `check` returns to give part of a case's marks: `Partial(0.5, "no units")`."""

    share: float  # from 0 to 1
    reason: str

    def __post_init__(self) -> None:
        if isinstance(self.share, str) or not 0 <= self.share <= 1:
            raise ValueError(f"the share of a Partial must be from 0 to 1, not {self.share!r}")
        if not (isinstance(self.reason, str) and self.reason.strip()):
            raise ValueError("a Partial needs a reason, as text")

"""The rubric, and what people have made of one submission with it.

These are plain records. `grader.course.marking` keeps people's work and builds a `Marking` from it.
"""

from __future__ import annotations

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from msgspec import Struct

from grader.model.notebook import Cell

Score = int | float  # whole where it can be; otherwise to two decimals


def total(scores: Iterable[Score | Decimal]) -> Score:
    """Add scores exactly, and round the sum to two decimals, halves up."""
    scores = list(scores)
    if {int}.issuperset(map(type, scores)):
        return int(sum(scores))
    exact = sum((Decimal(str(score)) for score in scores), Decimal(0))
    rounded = exact.quantize(Decimal("0.01"), ROUND_HALF_UP)
    return int(rounded) if rounded == int(rounded) else float(rounded)


class RubricItem(Struct, frozen=True):
    """A remark that a marker can give to many students, with the points that it adds or takes."""

    name: str
    points: Score


class Question(Struct, frozen=True):
    """Where in a notebook a criterion's answer is: by a cell's id, or else between two texts."""

    cell_id: str = ""
    first_text: str = ""
    next_text: str = ""  # in the first cell after the question; empty if it runs to the end


class Criterion(Struct, frozen=True):
    """One part of the rubric, as the bank states it."""

    name: str
    points: Score
    items: tuple[RubricItem, ...] = ()
    # In a run whose criterion has changed its points: what a mark with no record of them is out of.
    first_points: Score | None = None
    question: Question | None = None

    @property
    def start(self) -> Score:
        """The score before any item: zero if the items only add points, otherwise full marks."""
        adds = any(item.points > 0 for item in self.items)
        takes = any(item.points < 0 for item in self.items)
        return 0 if adds and not takes else self.points


class CriterionMark(Struct, frozen=True):
    """One student's mark for one criterion."""

    name: str
    max_score: Score
    score: Score | None = None  # None until somebody has marked it
    items: tuple[RubricItem, ...] = ()
    comment: str = ""


class StaffComment(Struct, frozen=True):
    """A marker's comment on a line, on a notebook's cell, or else on the whole submission."""

    text: str
    file: str = ""
    line: int = 0  # in `Result.sources[file]`
    lost_line: str = ""  # the code that it was about, if a resubmission no longer has that line
    cell: Cell | None = None  # in `file`
    about: str = ""  # the function, where many were given this comment and it has no line


class FunctionAdjustment(Struct, frozen=True):
    """A marker's change to one function's automatic mark."""

    function: str
    points: Score  # signed
    reason: str


class Marking(Struct, frozen=True, kw_only=True):
    """All that markers have given one submission. It is empty where nothing is marked by hand."""

    criteria: tuple[CriterionMark, ...] = ()
    comments: tuple[StaffComment, ...] = ()
    adjustments: tuple[FunctionAdjustment, ...] = ()
    doubts: tuple[str, ...] = ()  # why staff should look again; never shown to the student
    is_waived: bool = False  # the mark stands without the criteria that are still unmarked

    @property
    def max_score(self) -> Score:
        return total(criterion.max_score for criterion in self.criteria)

    @property
    def score(self) -> Score:
        """The sum of the criteria that are marked so far."""
        return total(criterion.score or 0 for criterion in self.criteria)

    @property
    def adjustment(self) -> Score:
        return total(adjustment.points for adjustment in self.adjustments)

    @property
    def pending(self) -> tuple[CriterionMark, ...]:
        """The criteria that the final mark still waits for."""
        if self.is_waived:
            return ()
        return tuple(criterion for criterion in self.criteria if criterion.score is None)

    @property
    def pending_points(self) -> Score:
        return total(criterion.max_score for criterion in self.pending)


def unmarked(rubric: Iterable[Criterion]) -> Marking:
    """The marking of a submission that nobody has looked at yet."""
    return Marking(criteria=tuple(CriterionMark(each.name, each.points) for each in rubric))

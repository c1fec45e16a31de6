"""The part of the class that a marker has chosen to go through, and the way through it."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from grader.intake.names import squashed
from grader.server.review.anonymous import name_mask
from grader.server.review.classroom import Classroom, SharedMistake, Standing

FILTERS = {"": "Everyone", "unmarked": "Unmarked", "marked": "Marked", "look": "Needs a look"}


class ViewChoice(NamedTuple):
    """What a page's address says about the students to show. Links carry it from page to page."""

    show: str = ""  # one of FILTERS, or a mistake's id
    criterion: str = ""  # the only one being marked
    hide: str = ""  # "1" to hide names


class ClassView:
    def __init__(self, classroom: Classroom, choice: ViewChoice) -> None:
        self.choice = choice
        self.hides_names = bool(choice.hide)
        self.criterion = choice.criterion if choice.criterion in classroom.book.rubric else ""
        self.mistake: SharedMistake | None = classroom.mistakes.get(choice.show)
        self._sharers = set(self.mistake.students if self.mistake else ())
        self._has_rubric = bool(classroom.book.rubric)
        self.everyone = list(classroom.standings.values())
        if self.hides_names:  # or the order would give them away
            self.everyone.sort(key=lambda standing: standing.alias)
        self.chosen = [standing for standing in self.everyone if self._is_chosen(standing)]

    @property
    def title(self) -> str:
        if self.mistake and not self.mistake.function:
            return "Missing work"
        if self.mistake:
            return f"One mistake in {self.mistake.function}"
        return FILTERS.get(self.choice.show, FILTERS[""])

    def is_unmarked(self, standing: Standing) -> bool:
        return self.criterion in standing.pending if self.criterion else bool(standing.pending)

    def _is_chosen(self, standing: Standing) -> bool:
        if self.mistake:
            return standing.student in self._sharers
        if self.choice.show == "unmarked":
            return self.is_unmarked(standing)
        if self.choice.show == "marked":
            return not self.is_unmarked(standing) and standing.row.status != "no_submission"
        if self.choice.show == "look":
            return bool(standing.row.look)
        return True

    def progress(self, criterion: str = "") -> tuple[int, int]:
        """How many students are marked and how many there are, of those with work to mark."""
        markable = [s for s in self.everyone if s.pending or s.row.status != "no_submission"]
        left = sum(criterion in s.pending if criterion else bool(s.pending) for s in markable)
        return len(markable) - left, len(markable)

    def label(self, standing: Standing) -> str:
        if self.hides_names:
            return f"Student {standing.alias[:6].upper()}"
        return standing.row.name or standing.student

    def mask(self, standing: Standing) -> Callable[[str], str]:
        """What to pass this student's text through before showing it."""
        return name_mask(standing.student, standing.origin) if self.hides_names else str

    def search(self, query: str) -> list[Standing]:
        goal = squashed(query)
        if not goal:
            return self.chosen

        def names(standing: Standing) -> str:
            return (
                self.label(standing) if self.hides_names else standing.student + standing.row.name
            )

        return [standing for standing in self.chosen if goal in squashed(names(standing))]

    def around(self, student: str) -> tuple[list[Standing], list[Standing]]:
        """The chosen students before and after one, who need not be among them any longer."""
        place = next((n for n, each in enumerate(self.everyone) if each.student == student), -1)
        before, after = self.everyone[: max(place, 0)], self.everyone[place + 1 :]
        return list(filter(self._is_chosen, before)), list(filter(self._is_chosen, after))

    def next_to_mark(self, student: str, taken: Container[str]) -> Standing | None:
        """The next student who needs a marker and has none. Without a rubric, just the next."""
        before, after = self.around(student)
        if self._has_rubric:
            waiting = [s for s in (*after, *before) if self.is_unmarked(s) or s.is_in_doubt]
        else:
            waiting = after
        return next((each for each in waiting if each.student not in taken), None)

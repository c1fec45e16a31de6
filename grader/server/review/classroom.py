"""The class as the server holds it: a row for each student, kept in step with the folder."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from grader.course.gradebook.adjustments import adjustments_for
from grader.course.gradebook.final_marks import FinalMarks, final_marks
from grader.course.marking.book import MarkBook
from grader.course.marking.work import code_digest
from grader.course.runs.grade_class import row_in_run
from grader.model.result import Result
from grader.model.submission import Origin
from grader.report.common_mistakes import common_mistakes
from grader.report.rows import Row
from grader.storage.run_store import Run, finished_run, read_result, read_run


class Standing(NamedTuple):
    """What the lists need to know of one student."""

    student: str
    alias: str
    origin: Origin
    row: Row
    pending: frozenset[str]  # the criteria that are not marked yet
    is_in_doubt: bool  # marks by hand need another look
    code: str  # its digest


class SharedMistake(NamedTuple):
    """Students whose function goes wrong in the same way."""

    id: str
    function: str  # empty for missing work
    title: str  # true of them all
    example: str  # the first student's, where it adds to the title
    students: list[str]


def _stamp(path: Path | None) -> tuple[int, int] | None:
    """Something that differs once a file has been written again."""
    if path is None or not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_ino


def read_class(out: Path) -> Run:
    """The folder's run, which may still be going on. Raises InputError if there is none."""
    return read_run(out) or finished_run(out)


class Classroom:
    """Hold `lock` and call `refresh` before using anything else here."""

    run: Run
    marks: FinalMarks

    def __init__(
        self,
        out: Path,
        alias: Callable[[str], str],
        includes: Callable[[str], bool] = lambda student: True,
    ) -> None:
        """Only the students whom it `includes` have a row, as for a TA with one section."""
        self.out = out
        self.lock = threading.RLock()
        self.standings: dict[str, Standing] = {}  # by student, in order
        self.by_alias: dict[str, str] = {}
        self.mistakes: dict[str, SharedMistake] = {}  # by id, the commonest first
        self.unpublished: set[str] = set()  # students whose saved pages are out of date
        self.loads = 0  # how often the whole class has been read
        self._alias = alias
        self._includes = includes
        self._adjustments_path: Path | None = None
        self._stamps: object = None
        self.refresh()

    @property
    def book(self) -> MarkBook:
        return self.marks.book

    def refresh(self) -> None:
        """Take in new marks from any process, a regrade, or an edited adjustments file."""
        if self._stamps != self._current_stamps():
            self._load()
            return
        changed = self.book.catch_up() & self.standings.keys()
        try:
            for student in changed:
                self.standings[student] = self._standing(student)
        except BaseException:
            self._stamps = None  # the book has moved on, so start afresh next time
            raise

    def _current_stamps(self) -> object:
        files = (self.out / "run.json", self._adjustments_path or self.out / "adjustments.yaml")
        return [_stamp(path) for path in files]

    def _load(self) -> None:
        self._stamps = None
        self._adjustments_path = adjustments_for(self.out, None)
        stamps = self._current_stamps()
        self.run = read_class(self.out)
        students = self.run.students
        if not self.run.complete:
            students = tuple(s for s in students if (self.out / "results" / f"{s}.json").exists())
        origins, sent = dict.fromkeys(self.run.students, Origin()), set()
        for student in students:
            saved = read_result(self.out, student)
            origins[student] = saved.origin
            if saved.status != "no_submission":
                sent.add(student)
        self.marks = final_marks(self.out, self.run, None, origins, sent)
        self.unpublished = set()
        shown = filter(self._includes, students)
        self.standings = {student: self._standing(student) for student in shown}
        self.by_alias = {each.alias: each.student for each in self.standings.values()}
        self.mistakes = self._shared_mistakes()
        self.loads += 1
        self._stamps = stamps

    def result(self, student: str) -> Result:
        """A student's saved result, with every mark and adjustment as it now stands."""
        return self.marks.apply(read_result(self.out, student))

    def _standing(self, student: str) -> Standing:
        saved = read_result(self.out, student)
        result = self.marks.apply(saved)
        if result != saved:
            self.unpublished.add(student)
        pending = frozenset(criterion.name for criterion in result.marking.pending)
        is_in_doubt = bool(result.marking.doubts)
        row = row_in_run(result, self.run)
        alias, code = self._alias(student), code_digest(result)
        return Standing(student, alias, result.origin, row, pending, is_in_doubt, code)

    def _shared_mistakes(self) -> dict[str, SharedMistake]:
        found = common_mistakes(standing.row for standing in self.standings.values())
        return {
            each.id: SharedMistake(
                each.id, each.function, each.cause.title, each.cause.example, each.students
            )
            for each in found
        }

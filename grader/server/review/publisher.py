"""Writing marks from the review pages through to the students' pages and `grades.csv`.

A mark is safe as soon as it is in the store. These files only show it, so they may lag a moment.
"""

from __future__ import annotations

import sys
import threading

from grader.course.runs.grade_class import write_tables
from grader.course.runs.incremental import SavedResult
from grader.course.runs.output_dir import FolderBusy, OutputDir
from grader.model.errors import InputError
from grader.server.review.classroom import Classroom

_PAUSE = 1.0  # seconds between rounds
_MOST_SKIPPED = 20  # rounds give way to markers who are saving changes, but not for ever
_BATCH = 100  # students in a round, so that a `grader grade` that starts meanwhile gets its turn


class Publisher(threading.Thread):
    def __init__(self, classroom: Classroom) -> None:
        super().__init__(daemon=True)
        self._classroom = classroom
        self._folder = OutputDir(classroom.out)
        self._stopping = threading.Event()
        # An earlier server may have been killed between writing the pages and the tables.
        self._is_summary_stale = classroom.book.version > 0
        self._last_problem = ""

    def run(self) -> None:
        version, busy_rounds = -1, 0
        while not self._stopping.wait(_PAUSE):
            is_quiet = version == self._classroom.book.version
            version = self._classroom.book.version
            if is_quiet or busy_rounds >= _MOST_SKIPPED:
                self._try_round()
                busy_rounds = 0
            else:
                busy_rounds += 1

    def stop(self) -> bool:
        """Publish what is left, and say whether that could be done."""
        self._stopping.set()
        self.join()
        while self._try_round():
            if not self._is_summary_stale:
                return True
        return False

    def _try_round(self) -> bool:
        try:
            return self._round()
        except FolderBusy:
            return False
        except (InputError, OSError) as error:
            if str(error) != self._last_problem:
                print(f"The marks are saved, but the pages lag behind: {error}", file=sys.stderr)
            self._last_problem = str(error)
            return False

    def _round(self) -> bool:
        """Write some students' files, and then the tables. False while a run is unfinished."""
        classroom = self._classroom
        with classroom.lock:
            classroom.refresh()
            if not classroom.run.complete:
                return False
            if not (classroom.unpublished or self._is_summary_stale):
                return True
        with self._folder.held():
            self._is_summary_stale = True
            for _ in range(_BATCH):
                with classroom.lock:
                    classroom.refresh()
                    if not classroom.unpublished:
                        break
                    student = min(classroom.unpublished)
                    self._folder.save(classroom.result(student), None)
                    classroom.unpublished.remove(student)
            with classroom.lock:
                if classroom.unpublished:
                    return True
                run, marks = classroom.run, classroom.marks
                saved = [SavedResult(each.row, True) for each in classroom.standings.values()]
            write_tables(self._folder, run, marks, saved, run.skipped)
            self._is_summary_stale = False
        return True

"""The output folder. Every file in it is replaced whole, and one run at a time may write."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.json import decode

from grader.errors import InputError
from grader.files import write_atomically
from grader.intake.names import OUTPUT_FILES, OUTPUT_FOLDERS
from grader.report.rows import Row
from grader.result import FORMAT, Result, from_json, to_json
from grader.runs.score_changes import note_move

_PATIENCE = 30  # tenths of a second: the jobs of a killed run take a moment to follow it


class _Versioned(Struct):
    format: int


def _take_lock(file: IO[bytes]) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


class OutputDir:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def held(self) -> Iterator[None]:
        """The system frees the lock when the run ends, however it ends."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: this is a file, and the output needs a folder.")
        self._refuse_if_not_ours()
        for part in OUTPUT_FOLDERS:
            (self.path / part).mkdir(parents=True, exist_ok=True)
        with open(self.path / ".lock", "ab") as lock:
            for _ in range(_PATIENCE):
                with suppress(BlockingIOError, PermissionError):
                    _take_lock(lock)
                    break
                time.sleep(0.1)
            else:
                raise InputError(
                    f"{self.path}: another run is writing here. Wait for it, or use another --out."
                )
            for part in ("", *OUTPUT_FOLDERS):
                for leftover in (self.path / part).glob("*.[0-9]*.partial"):
                    leftover.unlink()
            yield

    def _refuse_if_not_ours(self) -> None:
        """A download or a course's site may have an index.html or a grades.csv of its own."""
        if (self.path / ".lock").exists() or (self.path / "run.json").exists() or self.students():
            return
        for path in (self.path / name for name in (*OUTPUT_FILES, *OUTPUT_FOLDERS)):
            if path.is_file() or (path.is_dir() and any(path.iterdir())):
                raise InputError(
                    f"{path}: this is not from an earlier run, and the output would go in its "
                    "place. Use another --out."
                )

    def students(self) -> list[str]:
        return sorted(path.stem for path in (self.path / "results").glob("*.json"))

    def _paths(self, student: str) -> list[str]:
        names = (f"{student}.json", f"{student}.html", f"{student}.html")
        return [
            os.path.join(self.path, *parts) for parts in zip(OUTPUT_FOLDERS, names, strict=True)
        ]

    def read(self, student: str) -> Result:
        path = self._paths(student)[0]
        with open(path, "rb") as file:
            return from_json(file.read(), path)

    def earlier(self, student: str) -> Result | None:
        """None if it is absent or damaged. One from a later grader is refused, not replaced."""
        try:
            return self.read(student)
        except FileNotFoundError:
            return None
        except InputError:
            with suppress(ValueError), open(self._paths(student)[0], "rb") as file:
                if decode(file.read(), type=_Versioned).format > FORMAT:
                    raise
            return None

    def has_pages(self, student: str) -> bool:
        """The result is written last, so a newer page is of a result that was never saved."""
        try:
            saved, *pages = (os.stat(path).st_mtime_ns for path in self._paths(student))
        except FileNotFoundError:
            return False
        return max(pages) <= saved

    def save(self, result: Result, earlier: Result | None) -> None:
        from grader.report.pages import staff_page, student_page

        note_move(self.path, earlier, result)
        saved, student, staff = map(Path, self._paths(result.student))
        write_atomically(student, student_page(result))
        write_atomically(staff, staff_page(result))
        write_atomically(saved, to_json(result))

    def summarise(self, rows: Sequence[Row], title: str, skipped: Sequence[str]) -> None:
        from grader.report.grades import grades_csv
        from grader.report.overview import index_page

        write_atomically(self.path / "grades.csv", grades_csv(rows))
        write_atomically(self.path / "index.html", index_page(rows, title=title, skipped=skipped))

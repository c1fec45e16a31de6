"""A folder of each student's graded source, as MOSS and JPlag take it."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from grader.intake import names
from grader.model.errors import InputError
from grader.model.result import Result
from grader.storage.files import write_atomically


def check_target(folder: Path) -> None:
    """Files left from another export would be compared as if students had sent them."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder}: this exists, and is not an empty folder. Choose another name.")


def write_sources(results: Iterable[Result], folder: Path) -> int:
    """Write `<id>/<file>.py`, and count the students who have any."""
    folder.mkdir(parents=True, exist_ok=True)
    students = 0
    for result in results:
        students += bool(result.sources)
        taken: set[str] = set()
        for path, code in result.sources.items():
            # MOSS is given `*/*.py`, so subfolders are flattened, and a notebook is its code.
            stem = names.safe_id(names.split(path)[0])
            while names.folded(stem) in taken:
                stem += "_"
            taken.add(names.folded(stem))
            (folder / result.student).mkdir(exist_ok=True)
            write_atomically(folder / result.student / f"{stem}.py", code)
    return students

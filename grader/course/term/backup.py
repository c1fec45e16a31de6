"""A consistent copy of a course's folder, made while the server runs."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from grader.course.runs.output_dir import locked
from grader.course.term.course_file import Course
from grader.course.term.database import FILE
from grader.model.errors import InputError, require_format
from grader.storage.files import private_replacement

FORMAT = 1
_COMMENT = b"grader backup, format "
_LEFT_OUT_FOLDERS = (".git", "__pycache__", ".pytest_cache")
_LEFT_OUT_FILES = (".partial", ".sqlite-wal", ".sqlite-shm", ".sqlite-journal")


def _format_of(path: Path) -> int | None:
    with suppress(zipfile.BadZipFile, OSError, ValueError), zipfile.ZipFile(path) as archive:
        if archive.comment.startswith(_COMMENT):
            return int(archive.comment.removeprefix(_COMMENT))
    return None


def _is_wanted(path: Path) -> bool:
    if path.is_dir():
        return path.name not in _LEFT_OUT_FOLDERS and not (path / "pyvenv.cfg").exists()
    is_backup = path.suffix == ".zip" and _format_of(path) is not None
    return path.is_file() and not path.name.endswith(_LEFT_OUT_FILES) and not is_backup


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Every file to copy. Nothing can write to an output folder while its files are being given."""
    seen.add(folder.resolve())
    with ExitStack() as stack:
        if (folder / "run.json").exists() and (folder / ".lock").exists():
            stack.enter_context(locked(folder / ".lock"))
        for path in filter(_is_wanted, sorted(folder.iterdir())):
            if not path.is_dir():
                yield path
            elif path.resolve() not in seen:
                yield from _files(path, seen)


def _add(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    if path.name not in (FILE, "marks.sqlite"):
        with suppress(FileNotFoundError):  # a refused upload, or a check that has been forgotten
            archive.write(path, name)
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.name)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        archive.write(copy, name)


def back_up(course: Course, target: Path) -> list[Path]:
    """Write the backup, and give what the course names outside its folder, which is left out."""
    if target.exists() and _format_of(target) is None:
        raise InputError(f"{target}: this exists, and is not a backup. Choose another name.")
    folder, store = course.path.parent, course.data / FILE
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        private_replacement(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        archive.comment = _COMMENT + b"%d" % FORMAT
        # The store goes first: every upload that it names is then already on the disk.
        if store.exists():
            _add(archive, store, store.relative_to(folder).as_posix())
        for path in _files(folder, set()):
            if path != store:
                _add(archive, path, path.relative_to(folder).as_posix())
    named = [path for a in course.assignments.values() for path in (a.bank, a.download_out)]
    top = os.path.abspath(folder)
    paths = filter(None, (course.roster, *named))
    return [path for path in paths if not Path(os.path.abspath(path)).is_relative_to(top)]


def restore(backup: Path, folder: Path) -> None:
    version = _format_of(backup)
    if version is None:
        raise InputError(f"{backup}: this is not a whole backup that `grader backup` wrote.")
    require_format(backup, version, FORMAT)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: this is not an empty folder, and nothing is ever replaced.")
    with zipfile.ZipFile(backup) as archive:
        if damaged := archive.testzip():
            raise InputError(f"{backup}: {damaged} in it is damaged. Use another backup.")
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)  # it holds every link
        archive.extractall(folder)

"""The record of the tables that the grader wrote, by which it never replaces a file of staff's.

`.written.json` in the output folder holds a digest of each. A file that is not in the record, or
has been edited since, is somebody else's.
"""

from __future__ import annotations

import codecs
import hashlib
import shutil
from pathlib import Path

import msgspec

from grader.model.errors import InputError, require_format
from grader.storage.files import found_from, seen_from, write_atomically

RECORD = ".written.json"
FORMAT = 1

# Stands for the digest of a file from a version that kept no record.
_UNRECORDED = "unrecorded"


class _Record(msgspec.Struct, frozen=True):
    format: int
    files: dict[str, list[str]]  # by path from the folder; two digests while one is being replaced


def digest_of(data: bytes) -> str:
    """Git and editors change line endings and add a BOM, which loses nobody's work."""
    plain = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in plain:  # which is far quicker to tell
        plain = plain.replace(b"\r\n", b"\n")
    return hashlib.sha256(plain).hexdigest()[:24]


class OwnFiles:
    """Writes files on behalf of one output folder, and replaces only those that it wrote."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self.copies: list[Path] = []  # made of unrecorded files, before they were replaced

    def _read(self) -> dict[str, list[str]]:
        path = self._out / RECORD
        try:
            record = msgspec.json.decode(path.read_bytes(), type=_Record)
        except (FileNotFoundError, NotADirectoryError):
            return self._from_an_earlier_version()
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: this is damaged ({error}). Move it away.") from None
        require_format(path, record.format, FORMAT)
        return record.files

    def _from_an_earlier_version(self) -> dict[str, list[str]]:
        was_locked = (self._out / ".lock").exists() and any(self._out.glob("results/*.json"))
        if not (was_locked or (self._out / "run.json").exists()):
            return {}
        tables = [self._out / "grades.csv", self._out / "index.html", *self._out.glob("upload.*")]
        return {path.name: [_UNRECORDED] for path in tables if path.is_file()}

    def _save(self, files: dict[str, list[str]]) -> None:
        encoded = msgspec.json.encode(_Record(FORMAT, dict(sorted(files.items()))))
        write_atomically(self._out / RECORD, msgspec.json.format(encoded) + b"\n")

    def begin(self) -> None:
        """Mark the folder as the grader's, before anything else is put in it."""
        if not (self._out / RECORD).exists():
            self._save(self._read())

    def paths(self) -> list[Path]:
        return [found_from(self._out, name) for name in self._read()]

    def is_own(self, path: Path) -> bool:
        digests = self._read().get(seen_from(self._out, path))
        if not (digests and path.is_file()):
            return False
        return _UNRECORDED in digests or digest_of(path.read_bytes()) in digests

    def check(self, path: Path, advice: str) -> None:
        """Raise InputError if writing to this path would destroy something of staff's."""
        is_empty = not path.exists() or (path.is_file() and not path.stat().st_size)
        if is_empty or self.is_own(path):
            return
        if seen_from(self._out, path) in self._read():
            problem = "this has been changed since the grader wrote it"
        else:
            problem = f"this is not from an earlier run into {self._out}"
        raise InputError(f"{path}: {problem}, and it would be lost. {advice}")

    def write(self, path: Path, content: bytes) -> None:
        """Replace a file that `check` allows. After an interruption, either content is known."""
        files, name, new = self._read(), seen_from(self._out, path), digest_of(content)
        before = [digest_of(path.read_bytes())] if path.is_file() else []
        if _UNRECORDED in files.get(name, ()) and before not in ([], [new]):
            self._keep_copy(path)
        self._save(files | {name: [*before, new]})
        write_atomically(path, content)
        self._save(files | {name: [new]})

    def _keep_copy(self, path: Path) -> None:
        copy = path.with_name(f"{path.name}.old")
        while copy.exists():
            copy = copy.with_name(f"{copy.name}.old")
        shutil.copyfile(path, copy)
        self.copies.append(copy)

    def remove(self, path: Path) -> None:
        """Forget a file, and delete it unless it has been changed."""
        if self.is_own(path):
            path.unlink()
        files = self._read()
        files.pop(seen_from(self._out, path), None)
        self._save(files)

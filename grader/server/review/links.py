"""Each marker's secret token, kept beside the marks so that links outlive a restart."""

from __future__ import annotations

import hashlib
import os
import secrets
import tempfile
import threading
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.model.errors import InputError, require_format

FILE = "review-links.json"
FORMAT = 1


class _SavedLinks(Struct, frozen=True):
    format: int
    salt: str  # keeps a student's alias from being worked out from their id
    port: int = 0  # the one that was used last
    tokens: dict[str, str] = {}  # by marker


class Links:
    """The links file of one output folder. Only its owner can read it.

    The tokens are read afresh each time, so that a withdrawn link stops working in every server
    that is running on the folder.
    """

    def __init__(self, out: Path) -> None:
        self._path = out / FILE
        self._lock = threading.Lock()
        self._salt = secrets.token_hex(16)  # unless the file has one
        self._salt = self._read().salt

    def _read(self) -> _SavedLinks:
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_SavedLinks)
        except FileNotFoundError:
            return _SavedLinks(FORMAT, self._salt)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{self._path}: this is damaged ({error}). It holds no marks: delete it, and "
                "every marker gets a new link."
            ) from None
        require_format(self._path, saved.format, FORMAT)
        return saved

    def _write(self, saved: _SavedLinks) -> None:
        # A temporary file is private from the moment that it exists, and keeps that when renamed.
        with tempfile.NamedTemporaryFile(dir=self._path.parent, prefix=".", delete=False) as file:
            file.write(msgspec.json.format(msgspec.json.encode(saved)) + b"\n")
        os.replace(file.name, self._path)

    @property
    def port(self) -> int:
        return self._read().port

    @property
    def tokens(self) -> dict[str, str]:
        return self._read().tokens

    def remember_port(self, port: int) -> None:
        with self._lock:
            self._write(replace(self._read(), port=port))

    def add(self, marker: str) -> None:
        """Give a marker a token, unless they have one."""
        with self._lock:
            if marker not in self.tokens:
                tokens = {**self.tokens, marker: secrets.token_hex(20)}
                self._write(replace(self._read(), tokens=tokens))

    def revoke(self, *markers: str) -> None:
        with self._lock:
            tokens = {name: token for name, token in self.tokens.items() if name not in markers}
            self._write(replace(self._read(), tokens=tokens))

    def marker_with(self, token: str) -> str | None:
        for marker, own in self.tokens.items():
            if secrets.compare_digest(own.encode(), token.encode()):
                return marker
        return None

    def alias(self, student: str) -> str:
        """What stands for a student in every address, and on the page when names are hidden."""
        return hashlib.sha256(f"{self._salt}{student}".encode()).hexdigest()[:12]

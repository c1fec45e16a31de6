"""`course.sqlite`: its tables, and connections that threads and processes can use at once."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.model.errors import GraderError, InputError, require_format

FILE = "course.sqlite"
FORMAT = 1
_APPLICATION_ID = 0x47524353  # "GRCS": tells this file from any other SQLite database
_WAIT_SECONDS = 30  # for another process's write to end

# Times are ISO 8601 in UTC, so they sort as text. A column named `record` holds JSON.
_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE students (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE links (
    token TEXT PRIMARY KEY, role TEXT NOT NULL, name TEXT NOT NULL, section TEXT NOT NULL,
    UNIQUE (role, name));
CREATE TABLE sessions (
    digest TEXT PRIMARY KEY, role TEXT NOT NULL, name TEXT NOT NULL, section TEXT NOT NULL,
    expires TEXT NOT NULL);
CREATE TABLE assignments (
    name TEXT PRIMARY KEY, record TEXT, released TEXT, revision INTEGER NOT NULL DEFAULT 0);
CREATE TABLE attempts (
    receipt TEXT PRIMARY KEY, assignment TEXT NOT NULL, owner TEXT NOT NULL,
    is_check INTEGER NOT NULL, at TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX attempts_by_owner ON attempts (assignment, owner);
CREATE TABLE senders (
    student TEXT NOT NULL, assignment TEXT NOT NULL, owner TEXT NOT NULL,
    PRIMARY KEY (assignment, student));
CREATE INDEX senders_by_owner ON senders (assignment, owner);
CREATE TABLE results (
    receipt TEXT NOT NULL, stage TEXT NOT NULL, version TEXT NOT NULL, score REAL,
    compressed BLOB NOT NULL, PRIMARY KEY (receipt, stage));
CREATE TABLE extensions (
    assignment TEXT NOT NULL, student TEXT NOT NULL, until TEXT NOT NULL, given_by TEXT NOT NULL,
    PRIMARY KEY (student, assignment));
CREATE TABLE requests (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, owner TEXT NOT NULL, question TEXT NOT NULL,
    text TEXT NOT NULL, at TEXT NOT NULL, answer TEXT NOT NULL, answered_by TEXT NOT NULL,
    UNIQUE (assignment, owner, question));
CREATE TABLE moves (
    assignment TEXT NOT NULL, owner TEXT NOT NULL, old REAL, new REAL, why TEXT NOT NULL,
    at TEXT NOT NULL)
"""


class Database:
    """With no `folder`, it is empty and lasts only as long as this thread."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / FILE if folder else Path(":memory:")
        self._local = threading.local()
        self._turn = threading.Lock()  # SQLite's own waiting sleeps, and is not fair
        if folder:
            folder.mkdir(mode=0o700, exist_ok=True)  # it holds every link
            if not self.path.exists() and any(folder.glob("attempts/*/*.zip")):
                raise InputError(f"{self.path}: this held the receipts, and is gone. Restore it.")
        with self.writing() as database:
            self._prepare(database)

    def _prepare(self, database: sqlite3.Connection) -> None:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in _TABLES.split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT}")
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path}: this database is not the grader's. Move it away.")
        require_format(self.path, database.execute("PRAGMA user_version").fetchone()[0], FORMAT)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if not hasattr(self._local, "kept"):
                self._local.kept = _Kept(self.path)
            yield self._local.kept.connection
        except sqlite3.OperationalError as error:
            raise GraderError(f"{self.path} cannot be used just now ({error}).") from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path}: this is damaged ({error}). It holds the receipts, so do not delete "
                "it: restore it from a backup."
            ) from None

    def rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        with self._connection() as database:
            return database.execute(query, parameters).fetchall()

    @contextmanager
    def writing(self, *, can_be_redone: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. It is on the disk when it ends, unless it `can_be_redone`."""
        with self._turn, self._connection() as database:
            database.execute(f"PRAGMA synchronous = {'NORMAL' if can_be_redone else 'FULL'}")
            database.execute("BEGIN IMMEDIATE")
            with database:
                yield database

    def write(self, statement: str, *parameters: object) -> int:
        """Run one statement, and give how many rows it changed."""
        with self.writing() as database:
            return database.execute(statement, parameters).rowcount


class _Kept:
    """One thread's connection, which is closed when the thread or the database goes."""

    def __init__(self, path: Path) -> None:
        self.connection = sqlite3.connect(
            path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        self.connection.row_factory = sqlite3.Row
        self.connection.execute("PRAGMA journal_mode = WAL")  # readers never wait for a writer

    def __del__(self) -> None:
        if hasattr(self, "connection"):
            self.connection.close()

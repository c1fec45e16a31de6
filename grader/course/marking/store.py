"""`marks.sqlite`, the file that keeps everything that markers have done.

It is a log, and rows are only ever added. An action is one thing that one marker did, and it puts
new values in one or more slots. A slot's current value is the last one that was put there. That
one rule gives the history, undo, and a way to see that two markers have changed the same thing.
"""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from grader.course.marking.work import Work
from grader.model.errors import InputError
from grader.model.rubric import Score
from grader.values.english import count

FILE = "marks.sqlite"
FORMAT = 1
_WITNESS = ".marked"  # says that there have been marks, so that a lost file is not taken for none
_APPLICATION_ID = 0x47524D4B  # "GRMK": tells this file from any other SQLite database
_CELLS = " cells"  # after a digest, for the row of `code` that has that work's notebooks
_PATIENCE = 30  # seconds to wait for another process's write to end

_TABLES = (
    """CREATE TABLE actions (
        id INTEGER PRIMARY KEY, marker TEXT NOT NULL, at TEXT NOT NULL, words TEXT NOT NULL,
        source TEXT NOT NULL, undoes INTEGER REFERENCES actions, file_digest TEXT NOT NULL)""",
    """CREATE TABLE changes (
        action INTEGER NOT NULL REFERENCES actions,
        kind TEXT NOT NULL, owner TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (owner, kind, key, action))""",
    "CREATE INDEX changes_by_action ON changes (action)",
    "CREATE INDEX changes_by_kind ON changes (kind)",
    "CREATE TABLE code (digest TEXT PRIMARY KEY, sources TEXT NOT NULL)",
)

Kind = Literal[
    "criterion", "criterion comment", "comment", "function", "recheck", "item", "sheet", "aside"
]
# An "aside" is a text that gave way to another marker's. It is in the history, and nowhere else.
Source = Literal["review", "import", "export", "aside"]


class Slot(NamedTuple):
    """A place for one value."""

    kind: Kind
    owner: str  # a student; for an item, its criterion
    key: str  # a criterion, a comment's id, a function, or an item's id


# In each of these, `code` is a digest of the student's work as the marker saw it.


class SavedMark(Struct, frozen=True, tag="mark"):
    """A criterion's mark: a typed score, or else the items that apply, which may be none."""

    code: str
    items: tuple[str, ...] = ()
    score: Score | None = None
    from_zero: bool | None = None  # whether the items counted up from 0 when they were given
    out_of: Score | None = None  # the criterion's points at the time; 0.1.0 did not record them


class SavedComment(Struct, frozen=True, tag="comment"):
    code: str
    text: str
    file: str = ""
    line: int = 0
    cell: int = 0  # the number of a Markdown cell, in place of a line
    about: str = ""  # the function, if many students were given it at once


class SavedAdjustment(Struct, frozen=True, tag="adjustment"):
    """The mark that a function gets in place of its automatic one."""

    code: str
    score: Score
    automatic: Score  # at the time
    reason: str
    out_of: Score | None = None  # the function's points at the time
    added: Score | None = None  # if so, these points go on top of whatever the automatic mark is


class SavedRecheck(Struct, frozen=True, tag="recheck"):
    """A marker has seen a resubmission, and the earlier marks stand."""

    code: str


class SavedSheet(Struct, frozen=True, tag="sheet"):
    """The student was in an exported sheet, so marks that are imported are for this code."""

    code: str


class SavedItem(Struct, frozen=True, tag="item"):
    """An item that a marker added, or a marker's version of one in the bank."""

    name: str
    points: Score
    bank_points: Score | None = None  # what the bank said at the time, if it had the item


Saved = SavedMark | SavedComment | SavedAdjustment | SavedRecheck | SavedSheet | SavedItem
Changes = Mapping[Slot, Saved | None]  # None empties the slot

_decode_value = msgspec.json.Decoder(Saved | None).decode


class Action(Struct, frozen=True, kw_only=True):
    """One thing that one marker did. The store gives it its `id` and time."""

    id: int = 0
    marker: str
    at: str = ""  # ISO 8601, in UTC
    words: str
    source: Source = "review"
    undoes: int | None = None
    file_digest: str = ""  # of the CSV file that was imported or exported


class Clash(Exception):
    """Somebody has changed a slot since the marker last saw it."""

    def __init__(self, action: Action, value: Saved | None) -> None:
        super().__init__(action)
        self.action = action
        self.value = value  # what they put there


def undone_in(history: Sequence[Action]) -> set[int]:
    """The ids of the actions whose undoing still stands. `history` has the newest first."""
    undone: set[int] = set()
    for action in history:
        if action.undoes and action.id not in undone:
            undone.add(action.undoes)
    return undone


def _action(row: sqlite3.Row) -> Action:
    return Action(**{name: row[name] for name in Action.__struct_fields__})


def _last_change(database: sqlite3.Connection, slot: Slot, before: int = sys.maxsize) -> Any:
    """The row of a slot's latest change before an action, or None if it has had none."""
    return database.execute(
        "SELECT * FROM changes JOIN actions ON id = action WHERE kind = ? AND owner = ? "
        "AND key = ? AND action < ? ORDER BY action DESC LIMIT 1",
        (*slot, before),
    ).fetchone()


def _value(row: sqlite3.Row | None) -> Saved | None:
    return _decode_value(row["value"]) if row else None


def _slot(row: sqlite3.Row) -> Slot:
    return Slot(row["kind"], row["owner"], row["key"])


def _insert(database: sqlite3.Connection, action: Action, changes: Changes) -> None:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    action_id = database.execute(
        "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (action.marker, now, action.words, action.source, action.undoes, action.file_digest),
    ).lastrowid
    database.executemany(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?)",
        [(action_id, *slot, _json(value)) for slot, value in changes.items()],
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class MarkStore:
    """The log of one output folder. The first write makes the file, and reading never does."""

    def __init__(self, out: Path) -> None:
        self.path = out / FILE
        self._witness = out / _WITNESS

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """A connection for one operation, so that threads and processes need share nothing."""
        try:
            with closing(
                sqlite3.connect(self.path, timeout=_PATIENCE, isolation_level=None)
            ) as database:
                database.row_factory = sqlite3.Row
                yield database
        except sqlite3.OperationalError as error:
            raise InputError(f"{self.path}: the marks cannot be reached ({error}).") from None
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise InputError(
                f"{self.path}: this is damaged ({error}). It holds the marks given by hand, so "
                "do not delete it: restore it from a copy."
            ) from None

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        """False for an empty database. Raises InputError for one that this grader cannot read."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path}: this database is not the grader's. Move it away.")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version != FORMAT:
            raise InputError(
                f"{self.path}: these marks have format {version}, and this grader reads format "
                f"{FORMAT}. Upgrade the grader."
            )
        return True

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction: all of it reaches the disk, or none does."""
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            if not self._has_tables(database):
                for statement in _TABLES:
                    database.execute(statement)
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            yield database
            database.execute("COMMIT")
        with suppress(OSError):  # the change is saved, whatever becomes of this
            self._witness.touch()

    @contextmanager
    def _reading(self, query: str, *parameters: object) -> Iterator[list[sqlite3.Row]]:
        if self._witness.exists() and not self.path.exists():
            raise InputError(
                f"{self.path}: this held the marks given by hand, and is gone. Put it back, or "
                f"delete {self._witness} to drop those marks and start afresh."
            )
        if not self.path.exists():
            yield []
            return
        with self._open() as database:
            is_ready = self._has_tables(database)
            yield database.execute(query, parameters).fetchall() if is_ready else []

    def changes_after(self, action_id: int) -> list[tuple[int, Slot, Saved | None]]:
        """Every later change with its action's id, oldest first."""
        query = "SELECT * FROM changes WHERE action > ? ORDER BY action"
        with self._reading(query, action_id) as rows:
            return [(row["action"], _slot(row), _value(row)) for row in rows]

    def actions(self) -> list[Action]:
        """Every action, oldest first."""
        with self._reading("SELECT * FROM actions ORDER BY id") as rows:
            return [_action(row) for row in rows]

    def history(self, student: str) -> list[Action]:
        """The actions that touched this student's marks, or nothing but an item, newest first."""
        query = """
            SELECT * FROM actions WHERE id IN (
                SELECT action FROM changes WHERE owner = ? AND kind != 'item'
                UNION SELECT action FROM changes AS item WHERE kind = 'item' AND NOT EXISTS (
                    SELECT 1 FROM changes WHERE action = item.action AND kind != 'item')
            ) AND source != 'export' ORDER BY id DESC"""
        with self._reading(query, student) as rows:
            return [_action(row) for row in rows]

    def shared_history(self) -> list[Action]:
        """The actions that touched an item or several students, newest first."""
        query = """
            WITH shared AS (
                SELECT action FROM changes GROUP BY action
                HAVING count(DISTINCT owner) > 1 OR max(kind = 'item'))
            SELECT * FROM actions WHERE (id IN shared OR undoes IN shared)
            AND source != 'export' ORDER BY id DESC"""
        with self._reading(query) as rows:
            return [_action(row) for row in rows]

    def changes_of(self, action_id: int) -> dict[Slot, Saved | None]:
        with self._reading("SELECT * FROM changes WHERE action = ?", action_id) as rows:
            return {_slot(row): _value(row) for row in rows}

    def value_before(self, slot: Slot, action_id: int) -> Saved | None:
        with self._open() as database:
            return _value(_last_change(database, slot, before=action_id))

    def work(self, digest: str) -> Work:
        """A student's work as it was when a line or a cell of it was commented on."""
        query = "SELECT * FROM code WHERE digest IN (?, ?)"
        with self._reading(query, digest, digest + _CELLS) as rows:
            found = {row["digest"]: msgspec.json.decode(row["sources"]) for row in rows}
        return Work(digest, found.get(digest, {}), found.get(digest + _CELLS, {}))

    def write(
        self,
        action: Action,
        changes: Changes,
        seen: int,
        commented: Sequence[Work] = (),
    ) -> None:
        """Save an action, unless a later one than `seen` has put another value in a slot of it.

        `commented` holds the work that its comments are about.
        """
        with self._writing() as database:
            for slot, value in changes.items():
                last = _last_change(database, slot)
                if last and last["action"] > seen and _value(last) != value:
                    raise Clash(_action(last), _value(last))
            _insert(database, action, changes)
            rows = [(work.digest, _json(work.sources)) for work in commented]
            rows += [(work.digest + _CELLS, _json(work.cells)) for work in commented if work.cells]
            database.executemany("INSERT OR IGNORE INTO code VALUES (?, ?)", rows)

    def undo(self, marker: str, action_id: int) -> Action:
        """Put back what an action replaced, unless it has been changed again since.

        Each copy of a shared comment or adjustment stands alone, so only the changed ones stay.
        """
        with self._writing() as database:
            row = database.execute("SELECT * FROM actions WHERE id = ?", (action_id,)).fetchone()
            if row is None:
                raise InputError("There is no such change to undo.")
            undone = _action(row)
            earlier = {}
            changed_since = []
            for change in database.execute("SELECT * FROM changes WHERE action = ?", (action_id,)):
                slot = _slot(change)
                last = _last_change(database, slot)
                if _value(last) == _value(change):
                    earlier[slot] = _value(_last_change(database, slot, before=action_id))
                else:
                    changed_since.append(last)
            kinds = {slot.kind for slot in (*earlier, *map(_slot, changed_since))}
            if changed_since and not (earlier and kinds in ({"comment"}, {"function"})):
                raise Clash(_action(changed_since[0]), _value(changed_since[0]))
            kept = sum(_value(last) is not None for last in changed_since)
            but = f", but for {count(kept, 'student')} whose own was edited since" if kept else ""
            undoing = Action(marker=marker, words=f"Undid{but}: {undone.words}", undoes=action_id)
            _insert(database, undoing, earlier)
            return undoing

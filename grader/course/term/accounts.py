"""Who may come in: personal links, and the sessions that they are exchanged for."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Literal, NamedTuple

from grader.course.term.database import Database
from grader.course.term.store import now, stamp

Role = Literal["student", "ta", "instructor"]

SESSION_LENGTH = timedelta(days=30)
_MOST_SESSIONS = 20  # of one person; the oldest gives way


class Account(NamedTuple):
    role: Role
    name: str  # a student's id, or the name under which staff mark
    section: str = ""  # the only one that a TA sees


INSTRUCTOR = Account("instructor", "instructor")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def tokens(self, accounts: Iterable[Account]) -> list[str]:
        """Give the token of each one's link, and make those that there are not yet."""
        found = []
        with self._database.writing() as database:
            for account in accounts:
                new = (secrets.token_hex(20), *account)
                database.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", new)
                query = "SELECT token FROM links WHERE role = ? AND name = ?"
                found.append(database.execute(query, account[:2]).fetchone()[0])
        return found

    def staff(self) -> list[Account]:
        query = "SELECT role, name, section FROM links WHERE role != 'student' ORDER BY role, name"
        return [Account(*row) for row in self._database.rows(query)]

    def withdraw(self, account: Account) -> None:
        """End a person's link, and every session of theirs."""
        with self._database.writing() as database:
            database.execute("DELETE FROM links WHERE role = ? AND name = ?", account[:2])
            database.execute("DELETE FROM sessions WHERE role = ? AND name = ?", account[:2])

    def with_token(self, token: str) -> Account | None:
        rows = self._database.rows("SELECT role, name, section FROM links WHERE token = ?", token)
        return Account(*rows[0]) if rows else None

    def start_session(self, account: Account) -> str:
        """Give the secret for a cookie. Only its digest is kept."""
        secret = secrets.token_hex(20)
        with self._database.writing(can_be_redone=True) as database:
            row = (_digest(secret), *account, stamp(now() + SESSION_LENGTH))
            database.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", row)
            database.execute(
                "DELETE FROM sessions WHERE rowid IN (SELECT rowid FROM sessions "
                "WHERE role = ? AND name = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (account.role, account.name, _MOST_SESSIONS),
            )
        return secret

    def with_session(self, secret: str) -> Account | None:
        query = "SELECT role, name, section FROM sessions WHERE digest = ? AND expires > ?"
        rows = self._database.rows(query, _digest(secret), stamp(now()))
        return Account(*rows[0]) if rows else None

    def end_session(self, secret: str) -> None:
        self._database.write("DELETE FROM sessions WHERE digest = ?", _digest(secret))

    def end_sessions(self, account: Account) -> None:
        self._database.write("DELETE FROM sessions WHERE role = ? AND name = ?", *account[:2])

"""Faults that are not a student's. A student's fault is a verdict, never an exception."""

from __future__ import annotations

from typing import NamedTuple


class Place(NamedTuple):
    """A position in a file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class InputError(Exception):
    """Bad usage or input (exit status 2). The message names the cause and the place."""


class BankError(InputError):
    """A mistake in a bank, its reference or its support file."""

    def __init__(self, place: Place, problem: str) -> None:
        super().__init__(place, problem)
        self.place = place
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class ReferenceViolation(BankError):
    """The reference breaks a rule that the bank sets for students."""


class GraderError(Exception):
    """A fault of the grader or its machine (exit status 3)."""


def require_format(where: object, found: int, known: int, what: str = "this") -> None:
    """Refuse a stored file that another release wrote in a format which this one does not know."""
    if found != known:
        raise InputError(
            f"{where}: {what} has format {found}, and this grader reads format {known}. "
            "Upgrade the grader."
        )

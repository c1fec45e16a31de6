"""What a check is given while a bank loads. `grader.bank` supplies it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from grader.execution.outcome import Loaded, Outcome
from grader.execution.student_code import StudentCode
from grader.execution.workers import Workers
from grader.model.errors import Place
from grader.model.plan import Function, Limits, Plan, Runnable
from grader.storage.yamlio.fields import Key, read_points
from grader.values.request import Call, Scenario

if TYPE_CHECKING:  # a kit is checked without the YAML library
    from grader.storage.yamlio.reader import SourceMap


@dataclass(frozen=True)
class BankEntry:
    """What a bank says under one check's key, and where it says so."""

    spec: Any  # of the check's `spec_type`; None where the key is left out
    functions: Mapping[str, Any]  # all that the bank says of each function
    places: SourceMap
    key: Key

    def place(self, *inner: str | int) -> Place:
        return self.places.at(*self.key, *inner)

    def points(self, value: float | str, *inner: str | int) -> Fraction:
        return read_points(value, self.place(*inner))


class RunnableReference(Protocol):
    """The reference solution, ready to answer."""

    sources: StudentCode
    workers: Workers

    def place(self, file: str, line: int) -> Place:
        """Give the place of a line of the reference, for an error."""

    def where(self, outcome: Outcome) -> str:
        """Say where in the reference a step failed, as the end of a sentence."""

    def load(self, function: Function, place: Place) -> Loaded:
        """Say what the reference defines under the function's name."""

    def run(
        self, function: Function, cases: Sequence[Runnable], limits: Limits | None = None
    ) -> Iterator[list[Outcome]]:
        """Give the outcomes of each case."""


class NamedFiles(Protocol):
    """The files that a bank names."""

    def find(self, name: str, *key: str | int) -> Path: ...

    def read(self, path: Path, key: Key) -> bytes: ...


@dataclass(frozen=True)
class RecordingContext:
    """The reference, ready to run, and the rest of the bank as far as it is known."""

    plan: Plan
    reference: RunnableReference
    files: NamedFiles
    loaded: Loaded  # what the reference defines under the function's name
    starter: str  # the code in the bank's own starter file, if it has one
    call: Callable[[str, str, Place], Call | Scenario]  # reads the source of a call of a function
    value: Callable[[Any, Place], Any]  # what some YAML stands for, with each `!py` worked out

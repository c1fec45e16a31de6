"""What a check is given while a bank loads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.expectations import stated_value
from grader.bank.expressions import ExpressionCompiler
from grader.bank.files import BankFiles
from grader.bank.reference_run import ReferenceRun
from grader.execution.outcome import Loaded
from grader.judge.checks.base import Check
from grader.judge.checks.table import CHECKS
from grader.model.errors import Place
from grader.model.plan import Plan
from grader.storage.yamlio.fields import Key
from grader.storage.yamlio.reader import SourceMap


@dataclass(frozen=True)
class BankEntry:
    """What a bank says under one check's key, and where it says so."""

    spec: Any  # of the check's `spec_type`; None where the key is left out
    bank: model.Bank
    places: SourceMap
    key: Key

    def place(self, *inner: str | int) -> Place:
        return self.places.at(*self.key, *inner)

    def points(self, value: float | str, *inner: str | int) -> Fraction:
        return quantities.points(value, self.place(*inner))


@dataclass(frozen=True)
class RecordingContext:
    """The reference, ready to run, and the rest of the bank as far as it is known."""

    plan: Plan
    reference: ReferenceRun
    expressions: ExpressionCompiler
    files: BankFiles
    loaded: Loaded  # what the reference defines under the function's name
    starter: str  # the code in the bank's own starter file, if it has one

    def value(self, stated: Any, place: Place) -> Any:
        """The value that some YAML stands for, with each `!py` worked out."""
        return stated_value(stated, self.expressions, place)


def function_entries(
    bank: model.Bank, places: SourceMap, name: str
) -> Iterator[tuple[Check, BankEntry]]:
    """Every check that a function can have, whether or not the bank sets its key."""
    for check in CHECKS:
        if not check.is_for_whole_submission:
            spec = getattr(bank.functions[name], check.key)
            yield check, BankEntry(spec, bank, places, ("functions", name, check.key))


def submission_entries(bank: model.Bank, places: SourceMap) -> dict[str, tuple[Check, BankEntry]]:
    """The checks of the whole submission that the bank sets, by the name of their row."""
    found = {}
    for check in CHECKS:
        if check.is_for_whole_submission and (spec := getattr(bank, check.key)) is not None:
            name = f"{check.key} check" if check.key in bank.functions else check.key
            found[name] = check, BankEntry(spec, bank, places, (check.key,))
    return found

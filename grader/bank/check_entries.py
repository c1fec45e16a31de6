"""What a bank says under each check's key."""

from __future__ import annotations

from collections.abc import Iterator

from grader.bank import spec as model
from grader.judge.checks.bank_side import BankEntry
from grader.judge.checks.base import Check
from grader.judge.checks.table import CHECKS
from grader.storage.yamlio.reader import SourceMap


def function_entries(
    bank: model.Bank, places: SourceMap, name: str
) -> Iterator[tuple[Check, BankEntry]]:
    """Every check that a function can have, whether or not the bank sets its key."""
    for check in CHECKS:
        if not check.is_for_whole_submission:
            spec = getattr(bank.functions[name], check.key)
            yield check, BankEntry(spec, bank.functions, places, ("functions", name, check.key))


def submission_entries(bank: model.Bank, places: SourceMap) -> dict[str, tuple[Check, BankEntry]]:
    """The checks of the whole submission that the bank sets, by the name of their row."""
    found = {}
    for check in CHECKS:
        if check.is_for_whole_submission and (spec := getattr(bank, check.key)) is not None:
            name = f"{check.key} check" if check.key in bank.functions else check.key
            found[name] = check, BankEntry(spec, bank.functions, places, (check.key,))
    return found

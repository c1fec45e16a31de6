"""`grader verify`: the tests of a bank."""

from __future__ import annotations

import sys
from pathlib import Path
from textwrap import indent

import click

from grader.bank.verify.findings import BankFinding, details, safe
from grader.bank.verify.verification import verify_bank
from grader.cli import options
from grader.model.errors import InputError
from grader.values.english import count, listed


def _label(finding: BankFinding) -> str:
    if finding.problems:
        return "FAIL"
    if finding.is_skipped:
        return "--"
    return "note" if finding.notes else "ok"


def _print(finding: BankFinding) -> None:
    print(safe(f"  {_label(finding):4}  {finding.name}: {finding.summary}"))
    if text := details(finding):
        print(f"\n{indent(text, ' ' * 4)}\n")
    sys.stdout.flush()


def _matching(given: Path) -> list[Path]:
    """Expand a pattern such as `testcases/*.yaml`, which Windows' shells leave as it is."""
    is_pattern = "*" in given.name and "**" not in given.name
    return (sorted(given.parent.glob(given.name)) if is_pattern else []) or [given]


def _status(bank: Path, jobs: int | None) -> int:
    failed = []
    print(safe(str(bank)), flush=True)
    try:
        for finding in verify_bank(bank, jobs):
            _print(finding)
            failed += [finding.name for _ in finding.problems]
    except InputError as error:  # the other banks are still worth checking
        print(safe(str(error)), file=sys.stderr, flush=True)
        return 2
    faults = f"has {count(len(failed), 'problem')}, under {listed(list(dict.fromkeys(failed)))}"
    options.say(f"{bank} {faults if failed else 'is verified'}.")
    return int(bool(failed))


@click.command()
@click.argument("banks", metavar="BANK...", type=options.PATH, nargs=-1, required=True)
@options.jobs
def verify(banks: tuple[Path, ...], jobs: int | None) -> None:
    """Test a bank against its samples and mutants of its reference.

    Exits with 1 if it finds anything to fix, and with 2 if a bank does not load.
    """
    sys.exit(max(_status(bank, jobs) for given in banks for bank in _matching(given)))

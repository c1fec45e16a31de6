"""`grader verify`: the tests of a bank."""

from __future__ import annotations

import sys
from pathlib import Path
from textwrap import indent

import click

from grader.cli import options
from grader.english import count, listed
from grader.errors import InputError
from grader.verify.checks import Check, details, safe
from grader.verify.verification import verify_bank


def _print(check: Check) -> None:
    label = "FAIL" if check.problems else "--" if check.is_skipped else "note" * bool(check.notes)
    print(safe(f"  {label or 'ok':4}  {check.name}: {check.summary}"))
    if text := details(check):
        print(f"\n{indent(text, ' ' * 4)}\n")
    sys.stdout.flush()


def _matching(given: Path) -> list[Path]:
    """Windows' shells leave `testcases/*.yaml` as it is."""
    is_pattern = "*" in given.name and "**" not in given.name
    return (sorted(given.parent.glob(given.name)) if is_pattern else []) or [given]


def _status(bank: Path, jobs: int | None) -> int:
    failed = []
    print(safe(str(bank)), flush=True)
    try:
        for check in verify_bank(bank, jobs):
            _print(check)
            failed += [check.name] * len(check.problems)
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

"""`grader new`: a first bank, drafted from a solution."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

import click

from grader.bank.authoring.draft import draft, support_of
from grader.bank.authoring.suite_draft import draft_from_tests
from grader.cli.options import PATH, say
from grader.cli.progress import Progress
from grader.model.errors import InputError


def _usual_place(reference: Path) -> Path:
    """Place the bank among a course folder's banks, or else beside the reference."""
    is_course = reference.absolute().parent.name == "reference"
    folder = reference.parent / ".." / "testcases" if is_course else reference.parent
    return Path(os.path.normpath(folder / f"{reference.stem}.yaml"))


@click.command()
@click.argument("reference", type=PATH, metavar="REFERENCE.py")
@click.option(
    "--out",
    type=PATH,
    metavar="BANK.yaml",
    help="Default: in testcases/ if the solution is in reference/, or else beside it.",
)
@click.option(
    "--tests",
    type=PATH,
    multiple=True,
    metavar="TESTS.py",
    help="A pytest or unittest file to grade by. May be repeated.",
)
def new(reference: Path, out: Path | None, tests: tuple[Path, ...]) -> None:
    """Draft a bank from a solution, or from its tests. No file is overwritten."""
    bank = out or _usual_place(reference)
    if bank.is_dir() or not bank.suffix:
        bank /= f"{reference.stem}.yaml"
    if bank.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out {bank}: a bank's name ends in .yaml.")
    if taken := next(filter(os.path.lexists, (bank,) if tests else (bank, support_of(bank))), None):
        raise InputError(f"{taken} exists already. Move it away, or name another bank with --out.")
    if tests:
        drafted = draft_from_tests(reference, list(dict.fromkeys(tests)), bank)
    else:
        with closing(Progress("Drafted")) as progress:
            drafted = draft(reference, bank, progress.advance)
    bank.parent.mkdir(parents=True, exist_ok=True)
    for path, text in drafted.files.items():
        with open(path, "x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        say(f"Wrote {path}")
    for name, why in drafted.left_out.items():
        say(f"Left out {name}: {why}.")
    for note in drafted.notes:
        say(f"To do: {note}")
    say(f"The reference earns {drafted.points} of {drafted.points}. Read the draft, and then run:")
    say(f"  grader verify {bank}")

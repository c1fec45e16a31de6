"""`grader new`: a bank, drafted from a solution or made from another tool's files."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

import click

from grader.bank.authoring.draft import Draft, draft, path_from, support_of
from grader.bank.authoring.moving_in import saving, sources
from grader.bank.authoring.moving_in.saving import Command, Made
from grader.bank.authoring.moving_in.translation import translate
from grader.bank.authoring.suite_draft import draft_from_tests
from grader.cli.options import PATH, say
from grader.cli.progress import Progress
from grader.model.errors import InputError

Paths = list[Path]


def _usual_place(reference: Path) -> Path:
    """Place the bank among a course folder's banks, or else beside the reference."""
    is_course = reference.absolute().parent.name == "reference"
    folder = reference.parent / ".." / "testcases" if is_course else reference.parent
    return Path(os.path.normpath(folder / f"{reference.stem}.yaml"))


def _bank_for(source: Path, out: Path | None) -> Path:
    bank = out or _usual_place(source)
    if bank.is_dir() or not bank.suffix:
        bank /= f"{source.stem}.yaml"
    if bank.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out {bank}: a bank's name ends in .yaml.")
    return bank


def _require_free(*paths: Path) -> None:
    if taken := next(filter(os.path.lexists, paths), None):
        raise InputError(f"{taken} exists already. Move it away, or name another bank with --out.")


def _from_bank(bank: Path, names: list[str]) -> Paths:
    return [Path(os.path.normpath(bank.parent / name)) for name in names]


def _save_draft(drafted: Draft, bank: Path) -> None:
    _require_free(*drafted.files)
    bank.parent.mkdir(parents=True, exist_ok=True)
    for path, text in drafted.files.items():
        with open(path, "x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        say(f"Wrote {path}")
    for name, why in drafted.left_out.items():
        say(f"Left out {name}: {why}.")
    for note in drafted.notes:
        say(f"To do: {note}")


def _make(source: Path, tests: Paths, provide: Paths, bank: Path) -> Draft | Made:
    for path in (*tests, *provide):
        if not path.exists():
            raise InputError(f"{path}: there is no such file.")
    if assignment := sources.read(source, tests):
        return translate(assignment, provide, bank)
    if tests:
        return draft_from_tests(source, tests, bank, provide)
    _require_free(bank, support_of(bank))
    with closing(Progress("Drafted")) as progress:
        return draft(source, bank, progress.advance, provide)


@click.command()
@click.argument("source", type=PATH)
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
    metavar="PATH",
    help="A file or a folder of tests to grade by, or an .ok file. May be repeated.",
)
@click.option(
    "--provide",
    type=PATH,
    multiple=True,
    metavar="PATH",
    help="A module, file or folder that every student gets. May be repeated.",
)
def new(source: Path, out: Path | None, tests: tuple[Path, ...], provide: tuple[Path, ...]) -> None:
    """Make a bank from a solution and its tests, or from an Otter or nbgrader notebook.

    SOURCE may also be a bank that was made from another tool's files, to bring it up to date.
    """
    is_bank = source.suffix.lower() in (".yaml", ".yml")
    if source.suffix == ".ok":
        source, tests = sources.solution_for(source), (source, *tests)
    bank = source if is_bank else _bank_for(source, out)
    test_paths, provided = list(dict.fromkeys(tests)), list(dict.fromkeys(provide))
    record = saving.record_of(bank)
    if is_bank and not record:
        problem = "this is not a Python file, nor a bank that was made from another tool's files"
        raise InputError(f"{source}: {problem}. Name the file that holds your solution.")
    if is_bank and out:
        raise InputError(f"{source} is brought up to date where it is, so leave out --out.")
    if record and (is_bank or record.command.source == path_from(bank, source)):
        (source,) = _from_bank(bank, [record.command.source])
        test_paths = test_paths or _from_bank(bank, record.command.tests)
        provided = provided or _from_bank(bank, record.command.provide)
    elif record:
        _require_free(bank, saving.folder_of(bank))
    else:
        _require_free(bank)
    made = _make(source, test_paths, provided, bank)
    if isinstance(made, Draft):
        _save_draft(made, bank)
    else:
        names = [[path_from(bank, path) for path in paths] for paths in (test_paths, provided)]
        for line in saving.save(made, Command(path_from(bank, source), *names), bank):
            say(line)
    say(f"The reference earns {made.points} of {made.points}. Read the draft, and then run:")
    say(f"  grader verify {bank}")

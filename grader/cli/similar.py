"""`grader similar`: the pairs of submissions that are unusually alike."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import click

from grader.cli.options import PATH, say
from grader.course.marking.work import code_digest
from grader.course.similarity.saved import NOT_PROOF, TABLE, Likeness, check_target, write_likeness
from grader.intake import names
from grader.intake.source_text import read_text
from grader.model.errors import InputError
from grader.storage.files import found_from
from grader.storage.run_store import Run, finished_run, read_result
from grader.values.english import count

_LISTED = 10


def _handed_out(out: Path, run: Run) -> dict[str, str]:
    """The code that the course gave to everyone: the starter and the provided files."""
    from grader.bank.compiler import compile_bank
    from grader.bank.kit_export import starter_files

    bank = found_from(out, run.bank)
    if not bank.is_file():
        say("The bank cannot be found, so the starter is left out only where many have kept it.")
        return {}
    compiled = compile_bank(bank)
    files = starter_files(compiled) | compiled.plan.provided
    return {
        name: read_text(name, data).shown for name, data in files.items() if names.is_code(name)
    }


def _print_findings(likeness: Likeness, out: Path) -> None:
    if short := list(likeness.too_short):
        say(
            "Not ranked, as too short to tell once the starter and common code are left out: "
            f"{names.some(short)}."
        )
    if not likeness.pairs:
        say(f"Compared {count(likeness.compared, 'submission')}, and no pair stands out.")
    else:
        say(f"Compared {count(likeness.compared, 'submission')}. These pairs stand out:")
    for pair in likeness.pairs[:_LISTED]:
        say(f"  {pair.similarity:4.0%}  {pair.a.student} and {pair.b.student}")
    say(f"Wrote {out / TABLE}, with {count(len(likeness.pairs), 'pair')}.")
    if likeness.pairs:
        say('`grader review` shows each pair side by side, under "Similar".')
    say(NOT_PROOF)


@click.command()
@click.argument("out", metavar="OUT_DIR", type=PATH)
def similar(out: Path) -> None:
    """List the pairs of submissions that are unusually alike.

    OUT_DIR is the --out of `grader grade`. No mark changes.
    """
    run = finished_run(out)
    if find_spec("copydetect") is None:
        raise InputError(
            'This command needs the extra "similarity". In the grader\'s folder, run: '
            'pip install ".[similarity]"'
        )
    check_target(out)
    from grader.course.similarity.pairs import StudentProgram, compare

    results = (read_result(out, student) for student in run.students)
    programs = (
        StudentProgram(result.student, code_digest(result), result.sources)
        for result in results
        if result.status == "graded"
    )
    likeness = compare(programs, _handed_out(out, run))
    write_likeness(out, likeness)
    _print_findings(likeness, out)

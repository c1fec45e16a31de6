"""`grader kit`: what students get."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path

import click

from grader.bank.compiler import compile_bank
from grader.bank.kit import SUFFIX
from grader.bank.kit_export import kit_files
from grader.cli import options
from grader.cli.options import PATH, say
from grader.errors import InputError
from grader.files import write_atomically, zipped
from grader.plan import mark
from grader.self_check import require_sound_reference


def _refuse_to_replace(out: Path, files: dict[str, bytes]) -> None:
    """Raise InputError if the kit would replace a file in a folder that is not this kit's."""
    if any((out / name).exists() for name in files if name.endswith(SUFFIX)):
        return
    for name, data in files.items():
        path = out / name
        if path.exists() and (path.is_dir() or path.read_bytes() != data):
            raise InputError(
                f"{path}: this is not from an earlier kit, and would be lost. Use another --out."
            )


@click.command()
@options.bank
@click.option("--out", type=PATH, required=True, help="A folder, or a name that ends in .zip.")
def kit(bank: Path, out: Path) -> None:
    """Write the students' kit: handout, starter and visible cases."""
    compiled = compile_bank(bank)
    require_sound_reference(compiled.plan)
    course, starters = kit_files(compiled)
    if out.suffix.lower() == ".zip":
        options.check_zip_target(out, "a kit", SUFFIX)
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, zipped((course | starters).items()))
    elif out.is_file():
        raise InputError(f"{out}: this is a file. Give a folder, or a name that ends in .zip.")
    else:
        _refuse_to_replace(out, course)
        for name, data in (course | starters).items():
            path = out / name
            if name in starters and path.exists() and path.read_bytes() != data:
                say(
                    f"Kept {path}, which differs from the starter. Remove it before you share this."
                )
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
    groups = [group for function in compiled.plan.functions.values() for group in function.groups]
    hidden = mark(sum((g.points for g in groups if g.hidden and not g.extra), Fraction()))
    say(f"Wrote {out}: {', '.join(course | starters)}.")
    say(f"{hidden} of {compiled.plan.max_score} points are in hidden groups, which it leaves out.")
    say("In that folder, students run: grader check")

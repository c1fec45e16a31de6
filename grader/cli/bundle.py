"""`grader bundle`: the grader, packed to run inside another platform."""

from __future__ import annotations

from pathlib import Path
from typing import get_args

import click

from grader.api.self_check import require_sound_reference
from grader.bank.compiler import compile_bank
from grader.bank.kit import is_kit
from grader.cli import options
from grader.cli.options import PATH, say
from grader.model.errors import InputError
from grader.platforms.bundle import build, manifest
from grader.storage.files import write_atomically


@click.group()
def bundle() -> None:
    """Pack a bank to run inside another platform."""


@bundle.command()
@options.bank
@click.option("--out", type=PATH, metavar="FILE", help="Default: <assignment>-gradescope.zip.")
@click.option(
    "--hidden",
    type=click.Choice(get_args(manifest.Visibility)),
    default="after_published",
    show_default=True,
    help="When students see how they did in hidden groups.",
)
@click.option(
    "--requirements", type=PATH, metavar="FILE", help="Libraries to install, in pip's format."
)
@click.option(
    "--include",
    type=PATH,
    metavar="PATH",
    multiple=True,
    help="A file or folder that the support code opens. May be repeated.",
)
def gradescope(
    bank: Path,
    out: Path | None,
    hidden: manifest.Visibility,
    requirements: Path | None,
    include: tuple[Path, ...],
) -> None:
    """Build the autograder zip to upload to Gradescope."""
    if out and (out.suffix.lower() != ".zip" or out.is_dir()):
        raise InputError(f"--out {out}: give the name of a file that ends in .zip.")
    if is_kit(bank):
        raise InputError(f"{bank}: a bundle needs the YAML bank, and this is not one.")
    compiled = compile_bank(bank)
    require_sound_reference(compiled.plan)
    out = out or Path(f"{compiled.plan.assignment}-gradescope.zip")
    options.check_zip_target(out, "a bundle", manifest.NAME)
    data = build.gradescope(compiled, hidden, include, requirements)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, data)
    say(f"Wrote {out}: {manifest.contents(compiled.plan)}. It holds the answers.")
    say(f"On Gradescope, set the autograder's points to {compiled.plan.max_score}, and upload it.")

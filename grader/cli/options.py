"""What several commands share."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from grader.bank import load_bank
from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.report.escape import one_line, without_commands
from grader.storage.files import is_untouched_zip
from grader.values.english import suggestion


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if value == "":  # as from a variable that is not set; it would mean this folder
            self.fail("the path is empty.", param, ctx)
        # No shell expands --out=~/marks, and those of Windows expand no ~ at all.
        return Path(os.path.expanduser(value) if str(value)[:2] in ("~/", "~\\") else value)


PATH = _Path()

bank = click.argument("bank", type=PATH)
course = click.argument("course", metavar="COURSE.yaml", type=PATH)
isolation = click.option(
    "--isolation",
    type=click.Choice(["sandbox", "process"]),
    default="sandbox",
    help='"process" runs student code with limits, but unconfined.',
)
jobs = click.option(
    "--jobs", "-j", type=click.IntRange(1, 1024), metavar="N", help="Default: one for each core."
)
only = click.option(
    "--only", metavar="FUNCTION", multiple=True, help="Check only this function. May be repeated."
)
adjustments = click.option(
    "--adjustments",
    type=PATH,
    metavar="FILE",
    help="Manual changes, extensions and the late policy. Later runs remember it.",
)


def say(text: str = "") -> None:
    """Print a line that may hold a student's words or a file's name."""
    print(without_commands(one_line(text, 2000)) if text else "")


def check_zip_target(path: Path, kind: str, mark: str) -> None:
    """Only an earlier zip of this kind, which holds a name that ends in `mark`, may be replaced."""
    import zipfile

    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        is_kind = any(name.endswith(mark) and "/" not in name for name in archive.namelist())
        if is_kind and is_untouched_zip(path):
            return
    raise InputError(
        f"{path}: this exists, and is not {kind} as the grader wrote it. Choose another name."
    )


def staff_plan(bank: Path) -> Plan:
    if bank.is_dir() or bank.suffix.lower() == ".zip":
        what = "a folder" if bank.is_dir() else "a zip"
        raise InputError(
            f"{bank}: this is {what}, and this command needs the YAML bank. It comes first, "
            "before the submissions."
        )
    plan = load_bank(bank)
    if plan.staff is None:
        raise InputError(f"{bank}: this is a student kit. This command needs the YAML bank.")
    return plan


def chosen(plan: Plan, only: tuple[str, ...]) -> list[str]:
    for name in only:
        if name not in plan.rows:
            advice = suggestion(name, plan.rows) or f"It has {', '.join(plan.rows)}."
            raise InputError(f'--only: the assignment has no function "{name}". {advice}')
    return list(only)

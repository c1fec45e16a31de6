"""What several commands share."""

from __future__ import annotations

from pathlib import Path

import click

from grader.bank import load_bank
from grader.errors import InputError
from grader.judge.words import suggestion
from grader.plan import Plan
from grader.report.inert import one_line, without_commands

PATH = click.Path(path_type=Path, readable=False)

bank = click.argument("bank", type=PATH)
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


def staff_plan(bank: Path) -> Plan:
    plan = load_bank(bank)
    if plan.staff is None:
        raise InputError(f"{bank}: this is a student kit. This command needs the YAML bank.")
    return plan


def chosen(plan: Plan, only: tuple[str, ...]) -> list[str]:
    for name in only:
        if name not in plan.functions:
            advice = suggestion(name, plan.functions) or f"It has {', '.join(plan.functions)}."
            raise InputError(f'--only: the assignment has no function "{name}". {advice}')
    return list(only)

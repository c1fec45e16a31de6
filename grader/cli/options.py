"""What several commands share."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from grader.bank import load_bank
from grader.errors import InputError
from grader.judge.words import suggestion
from grader.plan import Plan
from grader.report.inert import one_line, without_commands


class IsolationChoice(str, Enum):
    sandbox = "sandbox"
    process = "process"


Bank = Annotated[Path, typer.Argument(metavar="BANK", help="The YAML bank.")]
Isolation = Annotated[
    IsolationChoice,
    typer.Option(help='"process" runs student code with limits, but unconfined.'),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, max=1024, metavar="N", help="Default: one for each core."),
]
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="FUNCTION", help="Check only this function. May be repeated."),
]


def say(text: str = "") -> None:
    """Print a line that may hold a student's words or a file's name."""
    print(without_commands(one_line(text, 2000)) if text else "")


def staff_plan(bank: Path) -> Plan:
    plan = load_bank(bank)
    if plan.staff is None:
        raise InputError(f"{bank}: this is a student kit. This command needs the YAML bank.")
    return plan


def chosen(plan: Plan, only: list[str] | None) -> list[str]:
    for name in only or ():
        if name not in plan.functions:
            advice = suggestion(name, plan.functions) or f"It has {', '.join(plan.functions)}."
            raise InputError(f'--only: the assignment has no function "{name}". {advice}')
    return only or []

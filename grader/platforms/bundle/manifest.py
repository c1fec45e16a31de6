"""`bundle.json`: what a bundle says about itself."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import msgspec

from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.values.english import count

NAME = "bundle.json"

Visibility = Literal["after_published", "after_due_date", "hidden", "visible"]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    bank: str  # from the bundle's root
    hidden: Visibility  # when students see the hidden groups


def read(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / NAME).read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / NAME}: {error}. Build the bundle again.") from None


def contents(plan: Plan) -> str:
    cases = sum(len(g.cases) for function in plan.functions.values() for g in function.groups)
    parts = count(len(plan.functions), "function"), count(cases, "case")
    return f"{', '.join(parts)}, {plan.max_score} points"

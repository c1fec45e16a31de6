"""A YAML bank, or a student kit, to a `Plan`."""

from __future__ import annotations

import os
from pathlib import Path

from grader.model.errors import InputError
from grader.model.plan import Plan
from grader.values.english import listed
from grader.values.libraries import absent_among, how_to_install


def load_bank(path: str | os.PathLike[str]) -> Plan:
    """Read a bank and run its reference on every case, or open a kit.

    Raises `BankError`, with the place of the mistake, or `InputError` if there is no such file.
    """
    from grader.bank import kit

    if kit.is_kit(Path(path)):
        plan = kit.read_kit(Path(path))
        if absent := absent_among(plan.libraries):
            needs = f"this assignment needs {listed(absent)}, which this Python lacks"
            raise InputError(f"{path}: {needs}. Install with: {how_to_install(absent)}")
        return plan
    from grader.bank.compiler import compile_bank  # a student's check needs no YAML

    return compile_bank(Path(path)).plan

"""A YAML bank, or a student kit, to a `Plan`."""

from __future__ import annotations

import os
from pathlib import Path

from grader.plan import Plan


def load_bank(path: str | os.PathLike[str]) -> Plan:
    """Read a bank and run its reference on every case, or open a kit.

    Raises `BankError`, with the place of the mistake, or `InputError` if there is no such file.
    """
    from grader.bank import kit

    if kit.is_kit(Path(path)):
        return kit.read_kit(Path(path))
    from grader.bank.compiler import compile_bank  # a student's check needs no YAML

    return compile_bank(Path(path)).plan

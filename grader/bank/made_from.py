"""Noticing that a file from which `grader new` made a bank has since been edited."""

from __future__ import annotations

import json
import shlex
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from grader.bank import spec as model
from grader.model.errors import BankError
from grader.storage.yamlio.reader import SourceMap


def digest_of(path: Path) -> str:
    """Sum a file up. To run a notebook, or to change a file's line ends, is not to edit it."""
    data = path.read_bytes().replace(b"\r\n", b"\n")
    if path.suffix.lower() == ".ipynb":
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            notebook = json.loads(data, strict=False)
            cells = [
                (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("nbgrader"))
                for cell in notebook["cells"]
            ]
            data = json.dumps([cells, notebook["metadata"].get("otter")], sort_keys=True).encode()
    return f"sha256:{sha256(data).hexdigest()[:12]}"


def require_up_to_date(path: Path, bank: model.Bank, places: SourceMap) -> None:
    """Refuse to grade by old tests. A bank that has been sent off without its sources is whole."""
    for name, digest in bank.made_from.items():
        source = path.parent / name
        if source.is_file() and digest_of(source) != digest:
            raise BankError(
                places.at("made_from", name),
                f"{name} has changed since the bank was made from it. To bring the bank up to "
                f"date, run: grader new {shlex.quote(str(path))}",
            )

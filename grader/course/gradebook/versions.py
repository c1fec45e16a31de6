"""Telling from results' digests whether they were all made by one version of a bank."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from grader.storage.files import found_from
from grader.storage.run_store import Run

FILE = "file:"  # begins the key of the digest of a file that support code read

_BANK_PARTS = ("bank", "reference", "support", "cases")


def present_digest(key: str, bank_folder: Path) -> str:
    """Digest the file, or the list of names in the folder, that a `FILE` key stands for."""
    path = found_from(bank_folder, key.removeprefix(FILE))
    state = hashlib.sha256()
    try:
        if path.is_dir():
            listing = sorted(name for name in os.listdir(path) if name != "__pycache__")
            state.update(ascii(listing).encode())
        elif path.is_file():
            with open(path, "rb") as file:
                while block := file.read(1 << 20):
                    state.update(block)
        else:
            return "absent"
    except OSError:
        return "unreadable"
    return state.hexdigest()[:24]


def out_of_date(inputs: Mapping[str, Mapping[str, str]], run: Run, out: Path) -> list[str]:
    """The students who need a regrade before all these marks can stand side by side.

    `inputs` holds each student's digests. Marks that all come from one old version may stand.
    """
    files = {key for own in inputs.values() for key in own if key.startswith(FILE)}
    stale: set[str] = set()
    for key in (*_BANK_PARTS, *files):
        versions = {student: own[key] for student, own in inputs.items() if key in own}
        counts = Counter(versions.values())
        if len(counts) < 2:
            continue
        if key in files:
            latest = present_digest(key, found_from(out, run.bank).parent)
        else:  # the earliest folders do not record the last run's digests
            latest = run.inputs.get(key, counts.most_common(1)[0][0])
        stale.update(student for student, version in versions.items() if version != latest)
    return sorted(stale)

"""Finding the students in class folders and downloads."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from grader.errors import InputError
from grader.intake import names, nodes
from grader.intake.choice import Wanted
from grader.intake.load import Entry, plain_entry


def list_class(
    paths: Sequence[Path], wanted: Wanted, roster: Path | None
) -> tuple[list[Entry], list[str], str]:
    entries, skipped = [], []
    for path in paths:
        node = nodes.at(path)
        for child in nodes.children(node) if node.kind == "folder" else [node]:
            if child is not node and nodes.litter(child):
                continue
            code = names.is_code(child.name) or names.is_zip(child.name)
            if child is node or child.kind == "folder" or code:
                entries.append(plain_entry(child, wanted))
            else:
                skipped.append(f"{child.name} is not a Python file, notebook, zip or folder.")
    if not entries:
        raise InputError(f"{paths[0]}: no submissions were found.")
    return sorted(entries, key=lambda entry: entry.student), skipped, ""

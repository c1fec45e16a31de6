"""Making a starter out of a solution, by the markers that Otter, nbgrader and OK's courses use."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from grader.bank.files import Reference
from grader.intake.source_text import decode_source, read_text
from grader.model.errors import InputError

NBGRADER_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
_KINDS = r"(SOLUTION|HIDDEN TESTS|MARK SCHEME|IGNORE|PROBLEM|QUESTION)"
# In code a marker is a comment. In text it may be dressed as anything, such as "=== BEGIN ... ===".
_IN_CODE = re.compile(rf"(?:#|^)[^\w#]*(BEGIN|END) {_KINDS}\b", re.IGNORECASE)
_IN_TEXT = re.compile(r"\b(BEGIN|END) (SOLUTION|MARK SCHEME)\b")
_DROPPED_LINE = re.compile(r"# ?(SOLUTION NO PROMPT|BEGIN PROMPT|END PROMPT|SEED|IGNORE)\s*$")
_SOLUTION_LINE = re.compile(r"# ?SOLUTION\b")
_TARGET = re.compile(r"\s*[\w.]+(?:\[(?:[^=]|[=!<>]=)*\])?(?:\s*,\s*[\w.]+)*\s*=(?!=)")


class UnpairedMarker(InputError):
    """A region has no start or no end, so nobody can tell what is secret."""


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _marker(line: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    """Give BEGIN or END, and the kind of region, if the line is a marker."""
    found = pattern.search(line)
    # A remark such as "# end question with a mark" is none.
    is_marker = found and (found[1].isupper() or line.strip("# \t") == found[0].lstrip("# \t"))
    return (found[1].upper(), found[2].upper()) if found and is_marker else ("", "")


def _in_place_of(line: str, kind: str, stub: str) -> list[str]:
    """Give what stands for a region that begins on this line."""
    if kind in ("PROBLEM", "QUESTION"):
        return [line, f'{_margin(line)}"*** YOUR CODE HERE ***"']
    if kind != "SOLUTION" or "NO PROMPT" in line:
        return []
    stub = stub or (NBGRADER_STUB if "###" in line else "...")
    return [_margin(line) + part for part in stub.split("\n")]


def without_regions(
    text: str, where: str, kinds: tuple[str, ...] = (), stub: str = "", *, is_code: bool = True
) -> str:
    """Take out the marked regions of these kinds, or of all. `where` is for a message."""
    kept, inside, start = [], "", 0
    for number, line in enumerate(text.split("\n"), 1):
        edge, kind = _marker(line, _IN_CODE if is_code else _IN_TEXT)
        if kinds and kind not in kinds:
            edge = ""
        if inside:
            if (edge, kind) == ("END", inside):
                if inside in ("PROBLEM", "QUESTION"):
                    kept.append(line)
                inside = ""
        elif edge == "BEGIN":
            inside, start = kind, number
            kept += _in_place_of(line, kind, stub)
        elif edge == "END":
            raise UnpairedMarker(f"{where}, line {number}: END {kind} has no BEGIN {kind}.")
        else:
            kept.append(line)
    if inside:
        raise UnpairedMarker(f"{where}, line {start}: BEGIN {inside} has no END {inside}.")
    return "\n".join(kept)


def without_solutions(code: str, where: str, kinds: tuple[str, ...] = (), stub: str = "") -> str:
    """Give some code as students are to get it."""
    kept = []
    for line in without_regions(code, where, kinds, stub).split("\n"):
        if _DROPPED_LINE.search(line):
            continue
        if _SOLUTION_LINE.search(line):
            target = _TARGET.match(line)
            line = f"{target[0]} ..." if target else f"{_margin(line)}..."
        kept.append(line)
    return "\n".join(kept)


def has_markers(code: str) -> bool:
    lines = code.split("\n")
    return any(
        _marker(line, _IN_CODE) in (("BEGIN", kind) for kind in ("SOLUTION", "PROBLEM", "QUESTION"))
        or (_SOLUTION_LINE.search(line) and not line.lstrip().startswith("#"))
        for line in lines
    )


def _blank_cell(cell: dict[str, Any], where: str) -> dict[str, Any]:
    source = "".join(cell.get("source", ""))
    if cell.get("cell_type") != "code":
        text = without_regions(source, where, stub="YOUR ANSWER HERE", is_code=False)
        return cell if text == source else {**cell, "source": text, "attachments": {}}
    text = without_solutions(source, where)
    return {**cell, "source": text, "outputs": [], "execution_count": None}


def _starter_from(name: str, data: bytes) -> bytes:
    """Give a file or a notebook without its marked solutions, hidden tests and outputs."""
    text = decode_source(data).text.lstrip("\ufeff").replace("\r\n", "\n")
    if not name.lower().endswith(".ipynb"):
        return without_solutions(text, name).encode()
    notebook = json.loads(text, strict=False)
    cells = enumerate(notebook.get("cells", ()), 1)
    kept = {k: v for k, v in notebook.get("metadata", {}).items() if k == "kernelspec"}
    blank = {key: notebook.get(key) for key in ("nbformat", "nbformat_minor")} | {
        "cells": [_blank_cell(cell, f"{name}, cell {number}") for number, cell in cells],
        "metadata": kept,
    }
    return json.dumps(blank, indent=1).encode()


def is_marked(path: Path) -> bool:
    return has_markers(read_text(path.name, path.read_bytes()).shown)


def as_starter(path: Path, data: bytes, reference: Reference) -> bytes:
    """Give a starter as it is, or without its solutions if it is a file of the reference."""
    is_solution = any(path.samefile(own) for own in reference.paths.values())
    return _starter_from(path.name, data) if is_solution and is_marked(path) else data

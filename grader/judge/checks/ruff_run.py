"""Running ruff on the text of one file or notebook, under the bank's rules alone."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from grader.model.errors import GraderError

_SECONDS = 120  # for one file, which takes milliseconds
_NEWEST_TARGET = 15  # the last Python 3 that the ruff in pyproject.toml knows
# A word with which a comment would switch off a rule, or the limit on its own line's length.
_DIRECTIVE = re.compile(
    r"(?i)(?<=#)[ \t]*(?:noqa|nosec|(?:ruff|flake8|type|ty|pylint|pyright|pyrefly)(?=[ \t]*:))"
    r"|isort(?=[ \t]*:[ \t]*(?:skip|off|on|split|dont-add-import))"
)


class RuffFailed(Exception):
    pass


class Finding(NamedTuple):
    code: str
    message: str
    line: int  # from 1, in the whole file
    column: int


class _Position(Struct):
    row: int
    column: int


class _Entry(Struct):
    """An entry of ruff's JSON output."""

    code: str | None
    message: str
    location: _Position
    cell: int | None = None


def _ruff(*arguments: str, text: str = "") -> str:
    from ruff.__main__ import find_ruff_bin

    try:
        done = subprocess.run(
            [find_ruff_bin(), *arguments],
            input=text.encode(errors="replace"),
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF")},
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GraderError(f"ruff could not be run ({error})") from None
    if done.returncode not in (0, 1):
        raise RuffFailed(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")


def version() -> str:
    return _ruff("--version").strip()


def _options(select: Sequence[str], is_preview: bool) -> list[str]:
    """No file of settings has a say."""
    return [
        *("check", "--isolated", "--no-cache", "--config=src=[]"),
        "--preview" if is_preview else "--no-preview",
        f"--select={','.join(select)}",
        f"--target-version=py3{min(sys.version_info.minor, _NEWEST_TARGET)}",
    ]


def rules_of(selector: str, *, is_preview: bool) -> set[str]:
    """Give the codes of the rules that a code or prefix selects."""
    try:
        shown = _ruff(*_options([selector], is_preview), "--show-settings", __file__)
    except RuffFailed:
        return set()
    enabled = shown.partition("linter.rules.enabled = [")[2].partition("]")[0]
    return set(re.findall(r"\((\w+)\)", enabled))


def _disarmed(line: str) -> str:
    """Spoil each directive in a line, and leave every character where it is."""
    code, mark, comment = line.partition("#")
    return code + _DIRECTIVE.sub(lambda found: f"{found[0][:-1]}x", mark + comment)


def _as_notebook(lines: list[str], starts: Sequence[int]) -> str:
    ends = [*starts[1:], len(lines)]  # the last line is the empty one after the last newline
    blank: dict[str, object] = {
        "cell_type": "code",
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    cells = [
        blank | {"source": "\n".join(lines[start - 1 : end - 1])}
        for start, end in zip(starts, ends, strict=True)
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    return msgspec.json.encode(notebook).decode()


def findings(
    lines: list[str],
    cell_starts: Sequence[int],
    select: Sequence[str],
    settings: dict[str, object],
    *,
    is_preview: bool,
) -> list[Finding]:
    """Lint a script, or a notebook whose cells start at these lines."""
    lines = list(map(_disarmed, lines))
    output = _ruff(
        *_options(select, is_preview),
        *(
            f"--config={key}={msgspec.json.encode(value).decode()}"
            for key, value in settings.items()
        ),
        *("--ignore-noqa", "--output-format=json"),
        "--stdin-filename=work.ipynb" if cell_starts else "-",
        text=_as_notebook(lines, cell_starts) if cell_starts else "\n".join(lines),
    )
    found = []
    for entry in msgspec.json.decode(output, type=list[_Entry]):
        if entry.code is None or entry.code == "invalid-syntax":
            raise RuffFailed(entry.message)
        above = cell_starts[entry.cell - 1] - 1 if entry.cell else 0
        at = entry.location
        found.append(Finding(entry.code, entry.message, above + at.row, at.column))
    return found

"""What is read from another tool's files, in one form for all the tools."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.intake.source_text import decode_source, read_text
from grader.model.errors import InputError

FROM_REFERENCE = "<FROM THE REFERENCE>"  # under an example whose answer was never saved
LOCKED = "<LOCKED>"  # under one of which only a hash is known, which may be an exception's


@dataclass
class Cell:
    """A notebook's cell."""

    number: int  # in the course's own notebook, from 1
    kind: str
    source: str
    metadata: dict[str, Any] = field(default_factory=dict)
    saved: dict[str, Any] = field(default_factory=dict)  # all of it, as it was read

    def where(self, notebook: Path) -> str:
        return f"{notebook.name}, cell {self.number}"


@dataclass(eq=False)
class Test:
    """One test. Its text is a transcript of `>>>` lines, or else code that must not raise."""

    where: str  # in the course's own files
    text: str
    is_transcript: bool = True
    points: Fraction = Fraction()
    hidden: bool = False
    message: str = ""  # for a student who fails it
    praise: str = ""  # for one who passes
    visible_part: Test | None = None  # of a hidden test: what students may run of it, for no points
    is_nbgraders: bool = False  # standard error fails it, and its last value is partial credit
    is_unsaved: bool = False  # its cell has no output, so only the solution can say what it shows
    is_function: bool = False  # it is the docstring of the function that its question is named for
    options: dict[str, Any] = field(default_factory=dict)  # others; see `checks.Test`


@dataclass
class Question:
    name: str
    tests: list[Test] = field(default_factory=list)
    all_or_nothing: bool = False


@dataclass
class Assignment:
    """A solution with its questions. The readers fill this in."""

    main: Path  # the solution, or the master that holds it
    folders: list[Path]  # in which the course keeps modules and data
    made_from: list[Path]
    title: str = ""
    file: str = ""  # the name of what students hand in, if that is not the solution's
    questions: list[Question] = field(default_factory=list)
    rubric: list[dict[str, Any]] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)  # files that the course lists for students
    other_files: list[Path] = field(default_factory=list)  # of a solution that has several
    own_starter: Path | None = None  # where the course keeps one apart from its solution
    # The rest are for a notebook.
    cells: list[Cell] | None = None  # the solution's, without the tests
    starter: list[Cell] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    before_each_cell: str = ""
    secret_seeding: str = ""  # in its place for hidden tests, since a kit holds the visible ones
    autotests: dict[str, list[dict[str, str]]] = field(default_factory=dict)  # templates, by type

    @property
    def file_name(self) -> str:
        return self.file or self.main.name

    @property
    def tests(self) -> list[Test]:
        """Every test, each after its visible part."""
        whole = (test for question in self.questions for test in question.tests)
        return [one for test in whole for one in (test.visible_part, test) if one]


def text_of(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    return decode_source(path.read_bytes()).text.lstrip("\ufeff").replace("\r\n", "\n")


def points_of(value: object, where: str) -> Fraction:
    try:
        points = Fraction(str(value)).limit_denominator(100_000)
    except (ValueError, ZeroDivisionError):
        points = Fraction(-1)
    if points < 0:
        raise InputError(f"{where}: points must be a number from 0 up, and not {value!r}.")
    return points


def as_yaml_points(points: Fraction) -> int | float | str:
    if points.denominator == 1:
        return int(points)
    return float(points) if 10_000 % points.denominator == 0 else str(points)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def read_notebook(path: Path) -> tuple[list[Cell], dict[str, Any]]:
    """Give a notebook's cells and its metadata."""
    text = text_of(path)
    if problem := read_text(path.name, path.read_bytes()).problem:
        raise InputError(f"{path}: {problem}")
    try:
        document = json.loads(text, strict=False)
    except ValueError:  # it is Python under another name
        return [], {}
    sheets = document.get("worksheets") or [document]
    saved = [_mapping(cell) for sheet in sheets for cell in _mapping(sheet).get("cells", ())]
    cells = []
    for number, cell in enumerate(saved, 1):
        source = "".join(map(str, cell.get("source") or cell.get("input") or ""))
        kind = cell.get("cell_type") if cell.get("cell_type") in ("code", "raw") else "markdown"
        source = source.replace("\r\n", "\n")
        cells.append(Cell(number, str(kind), source, _mapping(cell.get("metadata")), cell))
    metadata = _mapping(document.get("metadata"))
    return cells, metadata


def notebook_text(cells: list[Cell], metadata: dict[str, Any]) -> str:
    """Write a notebook with no outputs, and nothing of the old one's metadata but its kernel."""
    written = []
    for position, cell in enumerate(cells, 1):
        fields = {"cell_type": cell.kind, "id": f"cell-{position}", "metadata": cell.metadata}
        more: dict[str, Any] = {"source": cell.source.splitlines(keepends=True)}
        if cell.kind == "code":
            more |= {"execution_count": None, "outputs": []}
        pictures = _mapping(cell.saved.get("attachments"))
        if used := {name: data for name, data in pictures.items() if name in cell.source}:
            more["attachments"] = used
        written.append(fields | more)
    kept = {key: metadata[key] for key in ("kernelspec", "language_info") if key in metadata}
    document = {"cells": written, "metadata": kept, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(document, indent=1) + "\n"

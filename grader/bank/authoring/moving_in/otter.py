"""Reading an Otter master notebook, in today's format or in that of versions 1 to 3."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.bank.authoring.moving_in import otter_tests
from grader.bank.authoring.moving_in.assignment import (
    Assignment,
    Cell,
    as_yaml_points,
    points_of,
    text_of,
)
from grader.bank.solution_markers import UnpairedMarker, without_regions, without_solutions
from grader.model.errors import InputError
from grader.source.notebook import landmarks

_DELIMITER = re.compile(
    r"#\s+(assignment\s+config|(?:begin|end)\s+(?:question|prompt|solution|tests))\b", re.IGNORECASE
)
_FENCE = re.compile(r"^ *```otter *\n(.*?)^ *``` *$", re.MULTILINE | re.DOTALL)
_OLD_BLOCK = re.compile(
    r"^ *(?:```\w*|<!--)\s*BEGIN (QUESTION|ASSIGNMENT) *\n(.*?)^ *(?:```|-->) *$",
    re.MULTILINE | re.DOTALL,
)
_OLD_TEST = re.compile(
    r"""\s*(#+ *(hidden *)?test *#* *(\n|$)|["']+ *# *BEGIN TEST CONFIG)""", re.IGNORECASE
)
_OLD_SOLUTION = re.compile(r"^\s*(<strong>|\*\*)solution:?(</strong>|\*\*)", re.I | re.M)
_IGNORED = re.compile(r"## *ignore *##|# *ignore", re.IGNORECASE)
_STAFFS_LINE = re.compile(r"# ?(IGNORE|SEED)\s*$")
_SOLUTION_TAG = "otter_assign_solution_cell"
_WRITE_HERE = "_Type your answer here, replacing this text._"
_LONGEST_QUOTE = 80


def _delimiter(cell: Cell) -> str:
    found = _DELIMITER.match(cell.source.lstrip()) if cell.kind == "raw" else None
    return " ".join(found[1].lower().split()) if found else ""


def _unfenced(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Make a raw cell of each `otter` fence in a Markdown cell."""
    for cell in cells:
        parts = _FENCE.split(cell.source) if cell.kind == "markdown" else [cell.source]
        for position, part in enumerate(parts):
            if len(parts) == 1:
                yield cell
            elif part.strip():
                yield replace(cell, kind="raw" if position % 2 else cell.kind, source=part.strip())


def _without_answers(text: str) -> str:
    try:
        return without_regions(text, "", stub=_WRITE_HERE, is_code=False)
    except UnpairedMarker:  # it only speaks of a marker
        return text


def is_master(cells: Sequence[Cell]) -> bool:
    has_old_tests = any(c.kind == "code" and _OLD_TEST.match(c.source) for c in cells)
    return any(
        _delimiter(cell) or (has_old_tests and _OLD_BLOCK.search(cell.source))
        for cell in _unfenced(cells)
    )


@dataclass
class _Open:
    """A question that is being read."""

    config: dict[str, Any]
    where: str
    start: int  # the position of its first cell in the starter
    is_old: bool  # nothing marks its end, nor that of its parts
    end: int = 0
    has_prompt: bool = False
    test_cells: list[Cell] = field(default_factory=list)


class _Reader:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.config: dict[str, Any] = {}
        self.solution: list[Cell] = []
        self.starter: list[Cell] = []
        self.questions: list[_Open] = []
        self._question: _Open | None = None
        self._block = ""

    def _where(self, cell: Cell) -> str:
        return cell.where(self._assignment.main)

    def _configure(self, text: str, cell: Cell) -> None:
        config = otter_tests.settings_in(text, self._where(cell))
        if name := config.get("config_file"):
            path = self._assignment.main.parent / str(name)
            self._assignment.made_from.append(path)
            self.config |= otter_tests.settings_in(text_of(path), str(path))
        self.config |= config

    def _begin(self, text: str, cell: Cell, *, is_old: bool) -> None:
        where = self._where(cell)
        if self._question and not self._question.is_old:
            raise InputError(f"{where}: this question begins inside another.")
        self.end_question()
        config = otter_tests.settings_in(text, where)
        if config.get("name") is None:
            raise InputError(f'{where}: this question has no "name".')
        if any(config["name"] == other.config["name"] for other in self.questions):
            raise InputError(f'{where}: there are two questions named "{config["name"]}".')
        self._question = _Open(config, where, len(self.starter), is_old)
        self.questions.append(self._question)

    def end_question(self) -> None:
        question, self._question, self._block = self._question, None, ""
        if question is None:
            return
        question.end = question.end or len(self.starter)
        if question.test_cells:
            comment = landmarks.comment_for(str(question.config["name"]))
            locked = {"editable": False, "deletable": False}
            mark = Cell(question.test_cells[0].number, "code", comment, locked)
            self.solution.append(mark)
            self.starter.append(mark)

    def _take_delimiter(self, delimiter: str, cell: Cell) -> None:
        edge, _, block = delimiter.partition(" ")
        if delimiter == "assignment config":
            self._configure(cell.source, cell)
        elif delimiter == "begin question":
            self._begin(cell.source, cell, is_old=False)
        elif self._question is None or self._block != (
            "" if edge == "begin" or block == "question" else block
        ):
            raise InputError(f"{self._where(cell)}: # {delimiter.upper()} is out of place.")
        elif delimiter == "end question":
            self.end_question()
        else:
            self._block = block if edge == "begin" else ""
            self._question.has_prompt |= block == "prompt"

    def _take_text(self, cell: Cell) -> None:
        question, tags = self._question, cell.metadata.get("tags") or ()
        is_old_solution = bool(_OLD_SOLUTION.search(cell.source))
        is_solution = self._block == "solution" or _SOLUTION_TAG in tags or is_old_solution
        self.solution.append(cell)
        if not is_solution or "otter_include" in tags:
            self.starter.append(replace(cell, source=_without_answers(cell.source)))
        elif not (question and question.has_prompt):
            self.starter.append(Cell(cell.number, "markdown", _WRITE_HERE))
            if question:
                question.has_prompt = True
        if question and question.is_old and is_old_solution:
            question.end = len(self.starter)

    def _take_code(self, cell: Cell) -> None:
        where = self._where(cell)
        lines = without_regions(cell.source, where, ("IGNORE",)).split("\n")
        # No student's copy has these lines, so the solution must pass without them.
        code = "\n".join(line for line in lines if not _STAFFS_LINE.search(line))
        self.solution.append(replace(cell, source=code))
        self.starter.append(
            replace(cell, source=without_solutions(code, where, ("SOLUTION",), "..."))
        )

    def take(self, cell: Cell) -> None:
        question = self._question
        if delimiter := _delimiter(cell):
            self._take_delimiter(delimiter, cell)
            return
        if _IGNORED.match(cell.source):
            return
        is_old_test = question and question.is_old and _OLD_TEST.match(cell.source)
        if question and (self._block == "tests" or is_old_test):
            if cell.kind == "code":
                question.test_cells.append(cell)
            return
        if question and question.is_old and question.test_cells:
            self.end_question()
        if cell.kind == "code":
            if (
                not question
                and _OLD_TEST.match(cell.source)
                and self.questions
                and self.questions[-1].is_old
            ):
                self._assignment.to_do.append(
                    f"{self._where(cell)}: this test follows no question, so it is left out."
                )
                return
            self._take_code(cell)
            return
        if old := _OLD_BLOCK.search(cell.source):
            if old[1] == "QUESTION":
                self._begin(old[2], cell, is_old=True)
            else:
                self._configure(old[2], cell)
            cell = replace(cell, source=_OLD_BLOCK.sub("", cell.source).strip())
        if cell.source.strip():
            self._take_text(cell)

    def finish(self) -> None:
        if self._question and not self._question.is_old:
            raise InputError(f"{self._question.where}: this question has no # END QUESTION.")
        self.end_question()


def _quote(cells: Sequence[Cell], every: Sequence[Cell]) -> str:
    """Find the first line of `cells` that no other cell of the starter holds."""
    for cell in (cell for cell in cells if cell.kind == "markdown"):
        for line in cell.source.split("\n"):
            text = line.strip()[:_LONGEST_QUOTE].strip()
            is_wording = re.search(r"\w", text) and not text.startswith("<!--")
            if is_wording and sum(text in other.source for other in every) == 1:
                return text
    return ""


def _criterion(question: _Open, starter: list[Cell], assignment: Assignment) -> dict[str, Any]:
    name, stated = str(question.config["name"]), question.config.get("points")
    points = (
        Fraction(1) if stated is None or question.test_cells else points_of(stated, question.where)
    )
    if question.test_cells:
        points = Fraction()
        assignment.to_do.append(
            f"{question.where}: the tests of {name} have all its points. Give its criterion some."
        )
    elif stated is None:
        assignment.to_do.append(f"{question.where}: {name} has no points, so it was given 1.")
    criterion: dict[str, Any] = {"name": name, "points": as_yaml_points(points)}
    if start := _quote(starter[question.start : question.end], starter):
        until = _quote(starter[question.end :], starter)
        criterion["cells"] = {"from": start} | ({"until": until} if until else {})
    return criterion


def _section(config: dict[str, Any], key: str) -> dict[str, Any]:
    found = config.get(key)
    return found if isinstance(found, dict) else {}


def _seeding(variable: object, seed: object) -> str:
    """Otter seeds each cell anew, or sets a variable in front of it."""
    if variable:
        return f"{variable} = {seed!r}"
    return (
        f"__import__('random').seed({seed})\n"
        f"if 'numpy' in __import__('sys').modules: __import__('numpy').random.seed({seed})"
    )


def _take_seed(config: dict[str, Any], assignment: Assignment) -> None:
    """Students never learn the grading seed, with which they could work out hidden answers."""
    own, grading = _section(config, "seed"), _section(config, "generate")
    variable = own.get("variable") or grading.get("seed_variable")
    seed = own.get("autograder_value", grading.get("seed", config.get("seed")))
    if not isinstance(seed, int):
        return
    public = own.get("student_value")
    if not isinstance(public, int):
        public = 1 if seed == 0 else 0
    assignment.before_each_cell = _seeding(variable, public)
    if public != seed:
        assignment.secret_seeding = _seeding(variable, seed)
    setting = re.compile(rf"^( *{re.escape(str(variable))} *=)(?!=).*", re.MULTILINE)
    for cell in assignment.starter or ():
        if variable and cell.kind == "code":
            cell.source = setting.sub(rf"\1 {public}", cell.source)


def _take_settings(config: dict[str, Any], assignment: Assignment) -> None:
    name, grading = assignment.main.name, _section(config, "generate")
    assignment.title = str(config.get("name") or "")
    for key in ("files", "student_files"):
        assignment.given += map(str, config.get(key) or ())
    _take_seed(config, assignment)
    total = sum(test.points for test in assignment.tests)
    if total and (stated := grading.get("points_possible", grading.get("points"))) is not None:
        for test in assignment.tests:
            test.points *= points_of(stated, name) / total
    for key in ("plugins", "score_threshold", "threshold"):
        if config.get(key) or grading.get(key):
            assignment.to_do.append(f'{name}, assignment config: "{key}" is not carried over.')


def read(path: Path, cells: list[Cell], metadata: dict[str, Any]) -> Assignment:
    """Read a master, or a solved notebook whose tests are kept elsewhere."""
    assignment = Assignment(path, [path.parent], [path], metadata=metadata)
    reader = _Reader(assignment)
    for cell in _unfenced(cells):
        reader.take(cell)
    reader.finish()
    assignment.cells, assignment.starter = reader.solution, reader.starter
    is_ok_format = _section(reader.config, "tests").get("ok_format", True) is not False
    for question in reader.questions:
        found = (
            otter_tests.from_cell(cell, cell.where(path), is_ok_format=is_ok_format)
            for cell in question.test_cells
        )
        if tests := [test for test in found if test]:
            assignment.questions.append(
                otter_tests.question_of(question.config, tests, question.where)
            )
        if question.config.get("manual"):
            assignment.rubric.append(_criterion(question, reader.starter, assignment))
        elif not tests and is_master(cells):
            name = question.config["name"]
            assignment.to_do.append(f"{question.where}: {name} has no tests, so it earns nothing.")
    _take_settings(reader.config, assignment)
    return assignment

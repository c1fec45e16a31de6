"""Telling which tool a course's files are for, and reading them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from grader.bank.authoring.moving_in import nbgrader, ok, otter
from grader.bank.authoring.moving_in.assignment import Assignment, read_notebook
from grader.model.errors import InputError
from grader.source.notebook import landmarks


def solution_for(settings: Path) -> Path:
    """Give the first file that an `.ok` file has students hand in."""
    names = [name for name in ok.settings_of(settings)["src"] if name.endswith((".py", ".ipynb"))]
    if not names:
        raise InputError(f'{settings}: "src" names no Python file or notebook.')
    return settings.parent / str(names[0])


def _questions_in(path: Path) -> list[Path]:
    files = sorted(path.glob("*.py")) if path.is_dir() else [path]
    return [file for file in files if file.is_file() and ok.holds_a_test(file)]


def _add_otters_files(files: Sequence[Path], assignment: Assignment) -> None:
    for file in files:
        assignment.folders.append(file.absolute().parent.parent)
        question = ok.question_in(file, assignment, is_for_ok=False)
        if question and question.tests:
            assignment.questions.append(question)


def _in_notebook_order(assignment: Assignment) -> None:
    code = "\n".join(cell.source for cell in assignment.cells or () if cell.kind == "code")
    lines = {name: line for name, line, _ in landmarks.in_code(code)}
    assignment.questions.sort(key=lambda q: lines.get(landmarks.check(q.name), len(code)))


def _unknown_manual_questions(assignment: Assignment) -> None:
    """`otter assign` marks where such a question is, and leaves out its name and points."""
    for cell in assignment.cells or ():
        if "<!-- BEGIN QUESTION -->" in cell.source:
            where = cell.where(assignment.main)
            assignment.to_do.append(f'{where}: add this written question under "rubric".')


def read(source: Path, tests: Sequence[Path]) -> Assignment | None:
    """Read the files of Otter, nbgrader or OK. With None, they are none of those tools'."""
    if not source.is_file() or source.suffix.lower() not in (".py", ".ipynb"):
        problem = "this is not a Python file" if source.exists() else "there is no such file"
        raise InputError(f"{source}: {problem}. Name the file that holds your solution.")
    cells, metadata = read_notebook(source) if source.suffix.lower() == ".ipynb" else ([], {})
    settings = [path for path in tests if path.suffix == ".ok"]
    settings += [file for path in tests if path.is_dir() for file in sorted(path.glob("*.ok"))]
    files = [file for path in tests if path not in settings for file in _questions_in(path)]
    is_master = otter.is_master(cells) or nbgrader.is_source(cells)
    if is_master and tests:
        raise InputError(f"{source} holds its own tests, so leave out --tests.")
    if is_master:
        reader = otter.read if otter.is_master(cells) else nbgrader.read
        return reader(source, cells, metadata)
    if not (settings or files or (ok.stored_tests(metadata) and not tests)):
        return None
    for path in tests:
        if path not in settings and not (_questions_in(path) or any(path.glob("*.ok"))):
            raise InputError(f"{path}: these tests are not OK's or Otter's, as the others are.")
    assignment = Assignment(source, [source.parent], [source])
    if cells:
        assignment = otter.read(source, cells, metadata)
    for path in settings:
        ok.read(path, assignment)
    if not settings:
        _add_otters_files(files, assignment)
    if not tests:
        ok.add_stored_tests(assignment)
    _in_notebook_order(assignment)
    _unknown_manual_questions(assignment)
    return assignment

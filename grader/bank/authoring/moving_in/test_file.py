"""Writing an assignment's tests as a file for pytest. See `worker/cell_tests/registry.py`."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from grader.bank.authoring.moving_in import autotests, nbgrader
from grader.bank.authoring.moving_in.assignment import Assignment, Cell, Question, Test
from grader.execution.worker.cell_tests.names import is_the_tests_own
from grader.execution.worker.cell_tests.transcripts import examples_in
from grader.source.names import bound_names, free_names
from grader.source.notebook import translate
from grader.source.notebook.cells import CodeCell
from grader.source.notebook.syntax import as_python
from grader.source.trees import parse_if_valid

_NOSE = ("assert_", "ok_", "eq_")


def python_of(cells: Sequence[Cell]) -> list[tuple[Cell, str]]:
    """Give each cell of code with the Python that is run for it, line for line."""
    code = [cell for cell in cells if cell.kind == "code" and cell.source.strip()]
    plain = translate.python_cells([CodeCell(c.number, c.source, False) for c in code])
    return [(cell, "\n".join(lines)) for cell, lines in zip(code, plain, strict=True)]


def trees_of(test: Test) -> list[ast.Module]:
    sources = [e.source for e in examples_in(test.text)] if test.is_transcript else [test.text]
    return [tree for source in sources if (tree := parse_if_valid(source))]


def _own_imports(trees: Sequence[ast.Module]) -> Iterator[tuple[str, str]]:
    """Give each name that is imported from a library of which the tests have their own copy."""
    for statement in (statement for tree in trees for statement in tree.body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                one = type(statement)(**{**vars(statement), "names": [alias]})
                if is_the_tests_own(getattr(statement, "module", alias.name) or ""):
                    yield bound_names(one)[0], ast.unparse(one)


class _Names(NamedTuple):
    """Whose each name is that a notebook's tests may mention."""

    solution: set[str]
    imports: dict[str, str]

    @classmethod
    def of(cls, assignment: Assignment) -> _Names:
        codes = (
            as_python(c.source.split("\n")) for c in assignment.cells or () if c.kind == "code"
        )
        trees = [tree for lines in codes if (tree := parse_if_valid("\n".join(lines)))]
        tests = [tree for test in assignment.tests for tree in trees_of(test)]
        found = [*_own_imports([*tests, *trees])]
        imports = {name: statement for name, statement in found if name != "*"}
        if ("*", "from nose.tools import *") in found:
            words = {word for test in assignment.tests for word in re.findall(r"\w+", test.text)}
            nose = (word for word in words if word.startswith(_NOSE))
            imports |= {word: f"from nose.tools import {word}" for word in sorted(nose)}
        statements = [statement for tree in trees for statement in tree.body]
        others = (s for s in statements if not isinstance(s, ast.Import | ast.ImportFrom))
        assigned = {name for statement in others for name in bound_names(statement)}
        bound = {name for statement in statements for name in bound_names(statement)}
        imports = {name: one for name, one in imports.items() if name not in assigned}
        read = set(free_names(trees)) - set(vars(builtins))
        return cls((bound | read) - imports.keys(), imports)

    def options(self, test: Test) -> dict[str, Any]:
        words = set(re.findall(r"\w+", test.text))
        imports = [one for name, one in sorted(self.imports.items()) if name in words]
        return {"uses": " ".join(sorted(words & self.solution)), "imports": imports}


def _literal(text: str) -> str:
    """Write text that starts on the next line, and keeps a line of the file for each of its own."""
    if "'''" not in text and text.replace("\n", "").isprintable():
        return f"r'''\n{text}\n'''"
    return "'\\n'\n" + "\n".join(repr(f"{line}\n") for line in text.split("\n"))


def _call(function: str, *arguments: str, **options: Any) -> str:
    """Write a call, without the options that are empty. A weight of 0.0 is not."""
    given = (f"{key}={value!r}" for key, value in options.items() if value or type(value) is float)
    return f"{function}({', '.join((*arguments, *given))})"


def names_of(questions: Sequence[Question]) -> dict[Test, str]:
    """Name each test for pytest."""
    found: dict[Test, str] = {}
    for question in questions:
        stem = "test_" + re.sub(r"\W", "_", question.name, flags=re.ASCII)
        for number, test in enumerate(question.tests, 1):
            name = f"{stem}_{number}" if len(question.tests) > 1 else stem
            while name in found.values() or f"{name}_visible" in found.values():
                name += "_"
            if test.visible_part:
                found[test.visible_part] = f"{name}_visible"
            found[test] = name
    return found


def _scoring(question: Question, names: dict[Test, str]) -> dict[Test, dict[str, Any]]:
    """Give the options that share a question's points among its tests."""
    tests = question.tests
    options: dict[Test, dict[str, Any]] = {test: {"weight": float(test.points)} for test in tests}
    if question.all_or_nothing and len(tests) > 1:
        # A hidden test is marked apart from the visible ones, so it must answer for them all.
        last = [test for test in tests if test.hidden or not any(t.hidden for t in tests)][-1]
        options = {test: {"weight": float(test is last)} for test in tests}
        options[last]["needs"] = [names[test] for test in tests if test is not last]
    for test in tests:
        if test.is_nbgraders:
            options[test] |= {"out_of": float(test.points) or None, "is_quiet": True}
        if test.visible_part:
            options[test.visible_part] = {"weight": 0.0, "beside": test.options.get("beside")}
            options[test]["replaces"] = names[test.visible_part]
    return options


def _heading(assignment: Assignment, *, is_recording: bool) -> list[str]:
    if assignment.cells is None:
        modules = [assignment.file_name, *(path.name for path in assignment.other_files)]
        imports = [f"import {name[:-3]}" for name in modules if name[:-3].isidentifier()]
        made = _call("Modules", is_recording=is_recording)
        return [*imports, "from grader_cells import Modules", "", f"tests = {made}"]
    ids = {
        id(cell): str(nbgrader.flags_of(cell).get("grade_id") or "") for cell in assignment.cells
    }
    # While the reference is being tried, its locked cells run as its own, so that errors show.
    locked = {
        ids[id(cell)]: "" if nbgrader.is_test(cell) else code
        for cell, code in python_of(assignment.cells)
        if nbgrader.is_test(cell) or (nbgrader.is_locked(cell) and not is_recording)
    }
    seeding = assignment.before_each_cell
    if is_recording:
        seeding = assignment.secret_seeding or seeding
    made = _call(
        "Notebook",
        before_each_cell=seeding,
        cells=[name for name in ids.values() if name]
        if nbgrader.is_source(assignment.cells)
        else [],
        locked={name: code for name, code in locked.items() if name},
        is_recording=is_recording,
    )
    return ["from grader_cells import Notebook", "", f"tests = {made}"]


def text_of_tests(assignment: Assignment, *, is_recording: bool = False) -> str:
    names, whose = names_of(assignment.questions), _Names.of(assignment)
    lines = ["# Written by `grader new`. To change a test, edit its source and run that again.", ""]
    lines += _heading(assignment, is_recording=is_recording)
    for question in assignment.questions:
        scoring = _scoring(question, names)
        for test in (one for t in question.tests for one in (t.visible_part, t) if one):
            text, options = test.text, scoring[test] | test.options
            if is_recording and autotests.occurs_in(test):
                text = autotests.for_recording(text, assignment.autotests)
            if assignment.cells is not None:
                options = {"at": question.name} | options | whose.options(test)
            if test.hidden:
                options["before_each_cell"] = assignment.secret_seeding
            kind = "tests.transcript" if test.is_transcript else "tests.cell"
            made = _call(kind, _literal(text), hidden=test.hidden, message=test.message, **options)
            lines += ["", f"{names[test]} = {made}"]
    return "\n".join([*lines, ""])

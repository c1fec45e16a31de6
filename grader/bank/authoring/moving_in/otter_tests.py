"""Otter's tests, in either format: a master's test cells, and the files that are made from them."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import yaml

from grader.bank.authoring.moving_in.assignment import (
    FROM_REFERENCE,
    Cell,
    Question,
    Test,
    points_of,
)
from grader.execution.worker.cell_tests.transcripts import Example, written
from grader.model.errors import InputError
from grader.source.notebook.syntax import as_python
from grader.source.trees import callee, first_line

_CONFIG = re.compile(
    r"""^(?:. *= *)?["']+ *# *BEGIN *TEST *CONFIG.*?\n(.*?)^["']+;? *# *END *TEST *CONFIG.*?$""",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
Configured = tuple[Test, dict[str, Any]]  # a test, with what Otter is told of it


def settings_in(text: str, where: str) -> dict[str, Any]:
    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        why = " ".join(str(getattr(error, "problem", error)).split())
        raise InputError(f"{where}: these settings are not YAML ({why}).") from None
    if not isinstance(found, dict | None):
        raise InputError(f'{where}: these settings must be lines such as "name: q1".')
    return found or {}


def parsed(code: str, where: str) -> ast.Module:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{where}, line {line}: this test has a syntax error.") from None


def _source_of(statement: ast.stmt, code: str) -> str:
    if getattr(statement, "decorator_list", None):
        return "\n".join(code.split("\n")[first_line(statement) - 1 : statement.end_lineno])
    return ast.get_source_segment(code, statement) or ""


def _saved_output(cell: Cell) -> str:
    """Give what a test cell showed when the master was last run."""
    parts = []
    for output in cell.saved.get("outputs") or ():
        if output.get("output_type") == "error":
            return FROM_REFERENCE
        if output.get("name") != "stderr":
            parts += [*output.get("text", ""), *output.get("data", {}).get("text/plain", "")]
    return _COLOURS.sub("", "".join(parts)).strip("\n") or FROM_REFERENCE


def _as_transcript(code: str, output: str, where: str) -> str:
    sources = [_source_of(statement, code) for statement in parsed(code, where).body]
    expected = [*[FROM_REFERENCE] * (len(sources) - 1), output]
    return "\n".join(written(Example(*pair)) for pair in zip(sources, expected, strict=False))


def _calling(function: ast.FunctionDef, code: str) -> str:
    """Write a test function with the call that Otter makes: each argument is found by its name."""
    names = [arg.arg for arg in (*function.args.args, *function.args.kwonlyargs)]
    values = ("globals()" if name == "env" else f"globals().get({name!r})" for name in names)
    arguments = ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
    definition = "\n".join(code.split("\n")[function.lineno - 1 : function.end_lineno])
    return f"{definition}\n{function.name}({arguments});"


def from_cell(cell: Cell, where: str, *, is_ok_format: bool) -> Configured | None:
    """Read a master's test cell. One that holds no code is no test."""
    first = cell.source.lstrip().partition("\n")[0]
    config = {"hidden": first.startswith("#") and bool(re.search(r"(?i)\bhidden\b", first))}
    code = cell.source
    if found := _CONFIG.search(code):
        config |= settings_in(found[1], where)
        code = code[found.end() :]
    code = "\n".join(as_python(code.split("\n")))
    body = parsed(code, where).body
    if not body:
        return None
    if is_ok_format:
        output = _saved_output(cell)
        text = _as_transcript(code, output, where)
        return Test(where, text, is_unsaved=output == FROM_REFERENCE), config
    if not isinstance(body[0], ast.FunctionDef):
        raise InputError(f'{where}: with "ok_format: false", a test must start with a function.')
    return Test(where, _calling(body[0], code), is_transcript=False), config


def _shares(total: Any, own: list[Fraction | None], where: str) -> list[Fraction]:
    """Give each test its points, from those of the question and those that some have themselves."""
    if isinstance(total, dict):
        total = points_of(total.get("each", 1), where) * len(own)
    if isinstance(total, list):
        if len(total) != len(own):
            raise InputError(f"{where}: there are {len(total)} points for {len(own)} tests.")
        own, total = [None if one is None else points_of(one, where) for one in total], None
    stated = sum(filter(None, own), Fraction())
    rest = Fraction(not stated) if total is None else points_of(total, where) - stated
    if rest < 0:
        raise InputError(f"{where}: the tests have more points than their question.")
    return [rest / own.count(None) if one is None else one for one in own]


def question_of(config: dict[str, Any], tests: Sequence[Configured], where: str) -> Question:
    own = [
        None if told.get("points") is None else points_of(told["points"], test.where)
        for test, told in tests
    ]
    for (test, told), points in zip(tests, _shares(config.get("points"), own, where), strict=True):
        test.points, test.hidden = points, bool(told.get("hidden"))
        test.message = str(told.get("failure_message") or "")
        test.praise = str(told.get("success_message") or "")
    whole = bool(config.get("all_or_nothing"))
    return Question(str(config["name"]), [test for test, _ in tests], whole)


def literals_in(tree: ast.Module) -> dict[str, Any]:
    """Give the names that a file sets to plain data. The file is never run."""
    found = {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                try:
                    found[name] = ast.literal_eval(value)
                except (ValueError, TypeError):
                    continue
    return found


def from_dict(test: dict[str, Any], where: str) -> list[Configured]:
    """Read the cases of a file in OK's format, as Otter does."""
    found: list[Configured] = []
    for suite in test.get("suites", ()):
        if suite.get("type", "doctest") != "doctest":
            continue
        for case in suite.get("cases", ()):
            parts = (suite.get("setup", ""), case.get("code", ""), suite.get("teardown", ""))
            text = "\n".join(_aligned(part) for part in parts if part.strip())
            place = f"{where}, case {len(found) + 1}"
            found.append((Test(place, text), {"hidden": True} | case))
    return found


def _aligned(code: str) -> str:
    lines = textwrap.dedent(code).strip("\n").split("\n")
    return "\n".join(line if line.strip() else "" for line in lines)


def from_functions(code: str, where: str) -> list[Configured]:
    """Read a file of functions that are decorated with `test_case`."""
    found = []
    others: list[str] = []
    for statement in parsed(code, where).body:
        marks = [m for m in getattr(statement, "decorator_list", ()) if isinstance(m, ast.Call)]
        if isinstance(statement, ast.FunctionDef) and marks and callee(marks[0]) == "test_case":
            names = ("name", "points", "hidden", "success_message", "failure_message")
            given = [*zip(names, marks[0].args, strict=False)]
            given += [(str(word.arg), word.value) for word in marks[0].keywords]
            place = f"{where}, line {statement.lineno}"
            try:
                config = {name: ast.literal_eval(value) for name, value in given}
            except (ValueError, TypeError):
                raise InputError(f"{place}: the arguments of test_case must be plain.") from None
            text = "\n".join([*others, _calling(statement, code)])
            found.append((Test(place, text, is_transcript=False), config))
        elif not re.match(
            r"from otter|(OK_FORMAT|name|points|all_or_nothing) =", ast.unparse(statement)
        ):
            others.append(_source_of(statement, code))
    return found

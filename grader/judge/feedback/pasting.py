"""A case as code that a student can paste, to see its failure for themselves."""

from __future__ import annotations

import ast
import re
import textwrap

from grader.execution.verdicts import Failure
from grader.execution.worker.cell_tests.transcripts import examples_in
from grader.model.plan import Case, Function
from grader.source.names import free_names
from grader.source.trees import parse_if_valid
from grader.values.render import to_source
from grader.values.request import Call, Program, Request, Scenario, SuiteTest, last_step

# The names that values use when they are written as source.
_IMPORTS = {
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "deque": "from collections import deque",
    "datetime": "import datetime",
    "numpy": "import numpy",
    "pandas": "import pandas",
}
_ABOUT_ARGUMENTS = ("changed_argument", "wrong_change", "not_new")
_SAME_IN_EVERY_SHELL = re.compile(r"[\w./=:,+@ -]*", re.ASCII)


def _statements(code: str) -> list[str]:
    """Lay out code for Python's prompt, where a blank line ends a block and nothing else does."""
    code = code.rstrip()
    if "\n" not in code and ":" not in code:
        return [code]
    try:
        statements = ast.parse(code).body
    except SyntaxError:  # a command line, or code that was cut short
        return [code]
    lines = []
    for statement in statements:
        if hasattr(statement, "body") or hasattr(statement, "cases"):
            lines += [line for line in ast.unparse(statement).split("\n") if line]
            lines.append("")
        else:
            lines.append(ast.get_source_segment(code, statement) or ast.unparse(statement))
    return lines


def _files(request: Request) -> list[str]:
    """Make the files that the case starts with."""
    lines = []
    for name, text in request.files.items():
        if folder := name.rpartition("/")[0]:
            lines.append(f"Path({folder!r}).mkdir(parents=True, exist_ok=True)")
        if text.isascii() and "\r" not in text:
            lines.append(f"_ = Path({name!r}).write_text({text!r})")
        else:
            lines.append(f"_ = Path({name!r}).write_bytes({text!r}.encode())")
    return ["from pathlib import Path", *lines] if lines else []


def _imports(call: Call) -> list[str]:
    plain = (int, float, str, bool, type(None))
    waiting, names = list(call.values), set()
    for value in waiting:
        if type(value) in (list, tuple, set, frozenset):
            waiting += value
        elif type(value) is dict:
            waiting += [*value, *value.values()]
        elif type(value) not in plain:
            try:
                names.update(free_names([ast.parse(to_source(value))]))
            except SyntaxError:  # an object that has no source
                continue
    own = call.names.uses if call.names else ()
    return [line for name, line in _IMPORTS.items() if name in names and name not in own]


def _call_with_named_arguments(function: Function, call: Call, failure: Failure) -> list[str]:
    """Keep the arguments in variables, so that what the call does to them can be seen."""
    names = [name.replace(" ", "_") for name in function.argument_names(call)]
    names = [f"{name}_" if name == call.name else name for name in names]
    pairs = zip(names, call.values, strict=True)
    lines = [f"{name} = {to_source(value)}" for name, value in pairs]
    given = names[: len(call.args)]
    given += [f"{key}={name}" for key, name in zip(call.kwargs, names[len(given) :], strict=True)]
    invocation = f"{call.name}({', '.join(given)})"
    if failure.verdict != "not_new":
        return [*lines, invocation, names[int(failure.mismatch.subject)]]
    tests = []
    for name, value in zip(names, call.values, strict=True):
        if type(value) in (list, dict, set):
            tests.append(f"returned is {name}")
        if type(value) is list and value and all(type(row) is list for row in value):
            tests.append(f"any(part is old for part in returned for old in {name})")
    if not tests:
        return [*lines, invocation]
    return [*lines, f"returned = {invocation}", f"{' or '.join(tests)}  # should be False"]


def excused(code: str) -> str:
    """Wrap code that raises an exception, so that the lines after it are still run."""
    block = textwrap.indent("\n".join(filter(None, _statements(code))), "    ")
    return f"try:\n{block}\nexcept Exception:\n    pass\n"


def _earlier_steps(scenario: Scenario, case: Case, step: int) -> list[str]:
    lines = []
    for code, wanted in zip(scenario.steps[:step], case.expected, strict=False):
        if wanted.raises:
            lines.append(excused(code))
        else:
            lines += _statements(code)
    return lines


def _program(program: Program, file: str) -> list[str]:
    """Give a command line if one will do, or else Python that makes the files and runs it."""
    words = (file, *program.argv)
    if not program.files and all(map(_SAME_IN_EVERY_SHELL.fullmatch, words)):
        quoted = [word if word and " " not in word else f'"{word}"' for word in words]
        return [" ".join(("python", *quoted))]
    typed = f", input={program.input!r}, text=True" if program.input is not None else ""
    command = ", ".join(("sys.executable", *map(repr, words)))
    return [*_files(program), "import subprocess, sys", f"subprocess.run([{command}]{typed})"]


def _pytest_command(request: SuiteTest) -> str:
    """Name the test without its parameters, which no one way of quoting suits in every shell."""
    name = request.test.partition("[")[0]
    return f'python -m pytest "{request.path}::{name}"'


def _carried_over(tests: str, name: str) -> str:
    """Give the code of a test that `grader new` has written, which pytest alone cannot run."""
    tree = parse_if_valid(tests) if "\nfrom grader_cells import " in tests else None
    for statement in tree.body if tree else ():
        match statement:
            case ast.Assign([ast.Name(test)], ast.Call(maker, [ast.Constant(str(text))])):
                if test == name and ast.unparse(maker) == "tests.transcript":
                    return "\n".join(example.source for example in examples_in(text))
                if test == name:
                    return "grader check" if "_expect(" in text else text.strip("\n")
    return ""


def code_to_paste(
    function: Function, case: Case, request: Request, file: str, failure: Failure | None = None
) -> str:
    """Write all that leads up to a case's failing step, and that step. `file` is a program's."""
    if isinstance(request, SuiteTest):
        tests = function.suites[request.suite].files.get(request.path, "")
        return _carried_over(tests, request.test) or _pytest_command(request)
    if isinstance(request, Program):
        return "\n".join(_program(request, file))
    step = failure.step if failure else len(case.expected) - 1
    lines = _files(request)
    if request.names and request.names.setup:
        lines += _statements(request.names.setup)
    if isinstance(request, Scenario):
        lines += _earlier_steps(request, case, step)
        return "\n".join([*lines, last_step(request, step, file)])
    lines = _imports(request) + lines
    if failure and failure.verdict in _ABOUT_ARGUMENTS:
        return "\n".join(lines + _call_with_named_arguments(function, request, failure))
    lines.append(request.source())
    if failure and failure.verdict == "wrong_file" and failure.mismatch.actual is not None:
        lines.append(f"open({failure.mismatch.subject!r}).read()")
    return "\n".join(lines)

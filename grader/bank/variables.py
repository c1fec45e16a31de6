"""Telling a graded variable from a function, before anything has run."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from msgspec.structs import replace

from grader.bank import spec as model
from grader.execution.student_code import StudentCode
from grader.model.plan import Function, Limits, Plan
from grader.model.submission import Submission
from grader.source.trees import DEFINITIONS, parse_if_valid

# The defaults for a bank with variables, whose work is done while the file loads.
NOTEBOOK_LIMITS = Limits(load=30, memory=1 << 30, disk=128 << 20)


def _case_sources(spec: model.FunctionSpec) -> Iterator[str]:
    for case in (case for group in spec.groups for case in group.cases):
        if isinstance(case, str):
            yield case
        else:
            yield case.call or ""
            yield from (step if isinstance(step, str) else step.run for step in case.steps)


def _may_be_called(name: str, spec: model.FunctionSpec) -> bool:
    if (
        spec.program
        or not name.isidentifier()
        or any(g.generate or g.suite or g.catches for g in spec.groups)
    ):
        return True
    for source in _case_sources(spec):
        tree = parse_if_valid(source.strip())
        if tree is None:  # it is reported later, with its place
            return True
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        if any(isinstance(call.func, ast.Name) and call.func.id == name for call in calls):
            return True
    return False


def graded_variables(bank: model.Bank, reference: Submission) -> set[str]:
    """The graded names that no case calls, and that are no function or class of the reference."""
    names = {name for name, spec in bank.functions.items() if not _may_be_called(name, spec)}
    if names:
        for text in StudentCode(Plan(assignment="", functions={}), reference).texts.values():
            if tree := parse_if_valid(text.code):
                names -= {top.name for top in tree.body if isinstance(top, DEFINITIONS)}
    return names


def sharing_loads(functions: dict[str, Function]) -> dict[str, Function]:
    """Let the functions of a file with graded variables use its one run, which may be long."""
    files = {function.file for function in functions.values() if function.kind == "variable"}
    return {
        name: replace(function, shares_load=True)
        if function.file in files
        and function.kind != "program"
        and not (function.helpers or function.suites)
        else function
        for name, function in functions.items()
    }

"""Follow-on answers: a variable keeps the marks that it loses only through an earlier mistake.

The evidence is an experiment in the secret lane: the file is run again, and each earlier wrong
answer is put right as soon as the student's code has made it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from grader.execution.run_spec import RunSpec
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import judge_case
from grader.execution.worker.orders import Correction
from grader.judge.case_runner import GroupRun
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.judge.scoring import with_checks
from grader.model.plan import Function
from grader.model.result import Note
from grader.source.names import bound_names, changed_names
from grader.source.reach import Dependencies
from grader.source.trees import DEFINITIONS, parse_if_valid
from grader.values.codec import can_revive
from grader.values.request import CaseNames, Scenario, parse_request

_BLOCKS = (ast.If, ast.With, ast.Try)


class _Place(NamedTuple):
    """The end of a statement, which may lie within a top-level block."""

    after: int  # the index of the top-level statement, or -1 for the start of the file
    line: int


def _right_value(context: GradingContext, variable: Function) -> str:
    """Give a variable's answer, encoded. It is empty if a worker could not build that."""
    name = variable.name
    for case in (case for group in variable.groups for case in group.cases):
        request, value = parse_request(case.request), case.expected[0].value
        if isinstance(request, Scenario) and request.steps == (name,) and not case.withheld:
            return value if can_revive(value) else ""
    if context.plan.staff is None:
        return ""
    asking = Scenario((name,), CaseNames((name,))).text()
    (got,) = context.cache.reference_runner.run(variable, asking)
    return got.value if got.end == "returned" and can_revive(got.value) else ""


def _right_definition(context: GradingContext, function: Function) -> str:
    """Give the reference's code for a function, with the definitions and imports that it needs."""
    if context.plan.staff is None or "." in function.name:
        return ""
    reference = StudentCode(context.plan, context.plan.staff.reference)
    tree = parse_if_valid(reference.texts[reference.file_of(function.file)].code)
    body = tree.body if tree else []
    parts = [top for top in body if isinstance(top, (*DEFINITIONS, ast.Import, ast.ImportFrom))]
    needed = Dependencies(parts).reached([function.name])
    return "\n".join(ast.unparse(top) for top in parts if top in needed)


def _steps(node: ast.AST) -> Iterator[ast.stmt]:
    """List the statements of a block in order. A loop is one, since its work is done at its end."""
    if isinstance(node, (*_BLOCKS, ast.ExceptHandler)):
        for child in ast.iter_child_nodes(node):
            yield from _steps(child)
    elif isinstance(node, ast.stmt):
        yield node


def _block_at(code: StudentCode, file: str, first: int, last: int) -> ast.stmt | None:
    """Parse the top-level statement on these lines, if it is a block."""
    lines = code.texts[file].code.split("\n")[first - 1 : last]
    tree = parse_if_valid("\n" * (first - 1) + "\n".join(lines))
    return tree.body[0] if tree and tree.body and isinstance(tree.body[0], _BLOCKS) else None


def _places(code: StudentCode, file: str, name: str) -> list[_Place]:
    """List where a name is to be put right. Nowhere, if nothing else reads it."""
    assert code.parsed is not None
    units = code.parsed.units[file]
    binding = changing = _Place(-1, 0)
    for at, unit in enumerate(units):
        parts = [(_Place(at, unit.last), list(unit.names), list(unit.changes))]
        if name in unit.reads and (block := _block_at(code, file, unit.first, unit.last)):
            parts = [
                (_Place(at, step.end_lineno or 0), bound_names(step), list(changed_names(step)))
                for step in _steps(block)
            ]
            if name in unit.names and not any(name in bound for _, bound, _ in parts):
                binding = _Place(at, unit.last)  # as by `with ... as`
        for place, bound, changed in parts:
            binding = place if name in bound else binding
            changing = place if name in changed else changing
    is_read = any(name in unit.reads for at, unit in enumerate(units) if (at, unit.last) != binding)
    return sorted({binding, max(binding, changing)}) if is_read else []


def _corrections(context: GradingContext, file: str, function: Function) -> list[Correction]:
    places = _places(context.sources, file, function.name)
    is_code = function.kind != "variable"
    text = _right_definition(context, function) if is_code else _right_value(context, function)
    return [Correction(*place, function.name, text, is_code) for place in places] if text else []


def _mended(
    context: GradingContext, corrections: list[Correction], wrong: list[ScoredFunction]
) -> Iterator[tuple[ScoredFunction, list[GroupRun]]]:
    """Give each variable with those of its failing groups that pass after these corrections."""
    spec = RunSpec(wrong[0].function, "secret", corrections=tuple(corrections), alone=True)
    with context.workers.open(spec) as run:
        for scored in wrong:
            function, passing = scored.function, []
            for group_run in scored.function_run.group_runs:
                cases = group_run.group.cases if group_run.lost else ()
                answers = list(run.cases(cases, function.limits, most_stalls=1))
                failures = [judge_case(function, *answer, context.hooks) for answer in answers]
                if cases and len(answers) == len(cases) and not any(failures):
                    passing.append(group_run)
            yield scored, passing


def _excuse(
    context: GradingContext, scored: ScoredFunction, root: str, passing: list[GroupRun]
) -> None:
    """Record that these groups of a variable fail only because `root` is wrong."""
    group_runs = scored.function_run.group_runs
    if len(passing) == sum(group_run.lost > 0 for group_run in group_runs):
        scored.blamed_on = root
    if not context.plan.follow_through:
        return
    for group_run in passing:
        passed = GroupRun(group_run.group, ["passed"] * len(group_run.group.cases))
        group_runs[group_runs.index(group_run)] = passed
    if scored.signature != "ok":  # the statement that defines it had failed
        scored.signature, scored.check_results = "ok", []
        with_checks(context, scored)
    if not scored.blamed_on:
        message = f"{scored.function.name} keeps the marks that it would lose only through {root}."
        scored.notes.append(Note("advice", message))


def _follow_file(context: GradingContext, file: str, wrong: list[ScoredFunction]) -> None:
    """Put the wrong answers right one more at a time, from the top, and see what then passes."""
    waiting = [one for one in wrong if one.function.kind == "variable"]
    corrections: list[Correction] = []
    for root in sorted(wrong, key=lambda one: _places(context.sources, file, one.function.name)):
        name = root.function.name
        if not root.is_wrong or not _places(context.sources, file, name):
            continue
        waiting = [one for one in waiting if one is not root and one.is_wrong]
        added = _corrections(context, file, root.function) if waiting else []
        corrections += added
        for scored, passing in list(_mended(context, corrections, waiting) if added else ()):
            if passing:
                _excuse(context, scored, name, passing)


def credit_follow_on_answers(context: GradingContext) -> None:
    """Give back the marks of each variable that is wrong only because an earlier answer is."""
    by_file: dict[str, list[ScoredFunction]] = {}
    for scored in context.scored.values():
        file = context.sources.file_of(scored.function.file)
        if scored.is_wrong and scored.function.kind in ("variable", "function"):
            by_file.setdefault(file, []).append(scored)
    for file, wrong in by_file.items():
        if file in context.sources.texts:
            _follow_file(context, file, wrong)

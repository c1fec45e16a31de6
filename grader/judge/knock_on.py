"""Finding the methods that fail only because another of their class is wrong.

The evidence is an experiment: put the right part into the student's file, and see whether the other
then passes. It changes no mark, and nothing that its worker says is shown.
"""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterable

from grader.execution.run_spec import RunSpec
from grader.execution.student_code import StudentCode
from grader.judge.case_runner import run_function
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.plan import Function
from grader.model.result import Note

_EXPERIMENTS = 4  # for each class
_CONSTRUCTOR = "__init__"

Insertion = tuple[int, str]  # code to put in after this line


def _passing_with(
    context: GradingContext, file: str, added: Iterable[Insertion], functions: Iterable[Function]
) -> set[str]:
    """The functions that pass all their cases once these lines are added to the student's file."""
    lines = context.sources.texts[file].code.split("\n")
    for after, code in sorted(added, reverse=True):
        lines.insert(after, code)
    passing: set[str] = set()
    with context.with_code({file: "\n".join(lines)}) as trial:
        if trial.workers.compile():
            return passing
        for function in functions:
            with trial.workers.open(RunSpec(function, "secret")) as run:
                if not run_function(trial.workers, run, trial.hooks, first_failure=True).failed():
                    passing.add(function.name)
    return passing


def _right_method(
    context: GradingContext, file: str, owner: Function, name: str
) -> Insertion | None:
    """The reference's method, to go at the end of the student's class and so replace theirs."""
    assert context.plan.staff is not None
    kind = owner.name.partition(".")[0]
    reference = StudentCode(context.plan, context.plan.staff.reference)
    classes = ast.parse(reference.texts[reference.file_of(owner.file)].code).body
    definitions = [
        ast.unparse(member)
        for node in classes
        if isinstance(node, ast.ClassDef) and node.name == kind
        for member in node.body
        if isinstance(member, ast.FunctionDef) and member.name == name
    ]
    at, last = context.sources.definition(file, kind)
    if not definitions or at is None or at.file != file:
        return None
    body = context.sources.texts[file].code.split("\n")[at.line : last]
    first = next((line for line in body if line[:1].isspace() and line.strip()[:1] not in "#"), "")
    indent = first[: len(first) - len(first.lstrip())]
    return last, textwrap.indent("\n".join(definitions), indent)


def _method_of(function: Function) -> str:
    return function.name.partition(".")[2] or _CONSTRUCTOR


def _blame_methods(context: GradingContext, file: str, wrong: list[ScoredFunction]) -> None:
    """`wrong` are the failing rows of one class: the class itself, and its methods."""
    first = wrong[0].function
    kind = first.name.partition(".")[0]
    rows = {_method_of(scored.function): scored for scored in wrong}
    for method in list(dict.fromkeys([_CONSTRUCTOR, *rows]))[:_EXPERIMENTS]:
        root = rows.get(method)
        others = [s for m, s in rows.items() if m not in (method, _CONSTRUCTOR) and not s.blamed_on]
        if not others or (root and root.blamed_on):
            continue
        mend = _right_method(context, file, first, method) if context.plan.staff else None
        tried = [scored.function for scored in (*others, root) if scored]
        passing = _passing_with(context, file, [mend], tried) if mend else set()
        at = context.sources.definition(file, f"{kind}.{method}")[0]
        for scored in others:
            name = scored.function.name
            if name in passing and root:
                scored.blamed_on = root.function.name
            elif name in passing:
                message = f"{name} fails only because of {kind}.{method}: fix that first."
                scored.notes.append(Note("advice", message, at))
            elif root and method == _CONSTRUCTOR and root.function.name not in passing:
                # The right constructor does not suit this class, so the experiment shows nothing.
                message = f"{kind} is wrong too, and every case of {name} uses it: fix that first."
                scored.notes.append(Note("advice", message, at))


def blame_knock_on_failures(context: GradingContext) -> None:
    """Note, for each failing method, the other one that alone makes it fail."""
    classes: dict[tuple[str, str], list[ScoredFunction]] = {}
    for name, scored in context.scored.items():
        function = scored.function
        file = context.sources.file_of(function.file)
        is_of_class = function.kind == "class" or "." in name
        if is_of_class and scored.is_wrong and scored.signature == "ok":
            classes.setdefault((file, name.partition(".")[0]), []).append(scored)
    for (file, _), wrong in classes.items():
        _blame_methods(context, file, wrong)

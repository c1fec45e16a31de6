"""What the student's own text adds to a function's feedback: its helpers, and its calls to them."""

from __future__ import annotations

import re

import msgspec

from grader.execution.load_notes import syntax_note
from grader.execution.outcome import Loaded
from grader.execution.run_spec import RunSpec
from grader.execution.student_code import StudentCode
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.plan import POSITIONAL_KINDS, Function
from grader.model.result import Definition, Note
from grader.values.english import count

CallSite = tuple[str, int, str, int | None]  # file, line, the name called, how many arguments

_HELPERS = 6  # that are shown with one function
_DEFINED = re.compile(r"\s*(?:def|class)\s+(\w+)")


def _lines(sources: StudentCode, file: str, first: int, last: int) -> list[str]:
    return sources.texts[file].code.split("\n", last)[first - 1 : last]


def own_helpers(context: GradingContext, own: Definition) -> list[Definition]:
    """List the ungraded definitions that a function uses, the nearest first."""
    sources, found = context.sources, [own]
    for user in found:
        for name in sources.outline.names_read(user.name):
            at, last_line = sources.definition(user.at.file, name)
            if at is None or name in context.plan.functions or len(found) > _HELPERS:
                continue
            is_known = any(
                (at.file == known.at.file and at.line <= known.at.line <= last_line)
                for known in found
            )
            if not is_known:
                found.append(Definition(name, at, last_line))
    return found[1:]


def syntax_causes(sources: StudentCode, function: Function, missing: set[str]) -> list[Note]:
    """List the syntax errors that keep the function, or a name that it misses, from being made."""
    notes = []
    for file, error in sources.broken():
        lines = _lines(sources, file, error.first, error.last)
        defined = {error.name, *(match[1] for line in lines if (match := _DEFINED.match(line)))}
        if defined & {function.name, *missing}:
            notes.append(syntax_note(sources, file, error))
    return notes


def _fits(given: int, helper: Function) -> bool:
    """Tell whether a call would suit the helper if that took what the assignment asks for."""
    parameters = helper.parameters
    if parameters is None:
        return True
    if any(parameter.kind not in POSITIONAL_KINDS for parameter in parameters):
        return True
    return sum(not parameter.default for parameter in parameters) <= given <= len(parameters)


def _call_sites(
    context: GradingContext, function: Function, definitions: list[Definition]
) -> list[CallSite]:
    """Have a worker list the calls that stand in these definitions."""
    with context.workers.open(RunSpec(function, "visible", observers=("call sites",))) as run:
        loaded = run.load()
    listed = loaded.observed.get("call sites") if isinstance(loaded, Loaded) else []
    try:
        sites = msgspec.convert(listed, list[CallSite])
    except msgspec.ValidationError:
        return []
    return [
        site
        for definition in definitions
        for site in sites
        if site[0] == definition.at.file and definition.at.line <= site[1] <= definition.last_line
    ]


def calls_to_change(
    context: GradingContext, scored: ScoredFunction, definitions: list[Definition]
) -> list[Note]:
    """Point at the calls that will break once a helper has the right name and parameters."""
    sources = context.sources
    read = {name for user in definitions for name in sources.outline.names_read(user.name)}
    unusable = [
        other.function
        for name, other in context.scored.items()
        if other.signature != "ok" and not read.isdisjoint((name, context.aliases.get(name)))
    ]
    sites = _call_sites(context, scored.function, definitions) if unusable else []
    notes = []
    for wanted in unusable:
        for file, line, called, given in sites:
            if called == context.aliases.get(wanted.name):
                does = f"calls {called}"
            elif called == wanted.name and given is not None and not _fits(given, wanted):
                does = f"calls {called} with {count(given, 'argument')}"
            else:
                continue
            at = sources.line(file, line)
            message = (
                f"{scored.function.name} {does} on {at.label}. When you define it as "
                f"{wanted.header}, change this call too."
            )
            notes.append(Note("advice", message, at))
    return notes[:3]

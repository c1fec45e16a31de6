"""What the student's own text adds to a function's feedback: its helpers, and its calls to them."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator

from grader.execution.load_notes import syntax_note
from grader.execution.student_code import StudentCode
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.plan import POSITIONAL_KINDS, Function
from grader.model.result import Definition, Line, Note
from grader.source.names import free_names
from grader.source.trees import parse_if_valid
from grader.values.english import count

_HELPERS = 6  # that are shown with one function
_NAMES = 200  # that are followed from one function
_LONGEST = 50_000  # characters of a definition; the judge parses it with no limit on time or memory
_DEFINED = re.compile(r"\s*(?:def|class)\s+(\w+)")


def _lines(sources: StudentCode, file: str, first: int, last: int) -> list[str]:
    return sources.texts[file].code.split("\n", last)[first - 1 : last]


def _tree(sources: StudentCode, at: Line, last_line: int) -> ast.Module:
    """Parse one definition. Its lines count from its first, and it is empty if broken or huge."""
    code = "\n".join(_lines(sources, at.file, at.line, last_line))
    tree = parse_if_valid(textwrap.dedent(code)) if len(code) <= _LONGEST else None
    return tree or ast.Module([], [])


def _names_used(tree: ast.Module, name: str) -> Iterator[str]:
    """Give the global names that a definition reads and, for a method, its class's methods."""
    try:
        yield from free_names([tree])
    except RecursionError:
        return
    owner, is_method, _ = name.partition(".")
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), member) if is_method:
                yield f"{owner}.{member}"
            case ast.Attribute(ast.Name(), member):
                yield member  # perhaps of another of the student's files


def own_helpers(context: GradingContext, own: Definition) -> list[Definition]:
    """List the ungraded definitions that a function uses, the nearest first."""
    sources, found = context.sources, [own]
    for user in found:
        for name in _names_used(_tree(sources, user.at, user.last_line), user.name):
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


def names_reached(sources: StudentCode, function: Function) -> set[str]:
    """Give every global name that a function reads, itself or through other definitions."""
    names, file = [function.name], sources.file_of(function.file)
    for name in names:
        at, last_line = sources.definition(file, name)
        if at and len(names) < _NAMES:
            used = _names_used(_tree(sources, at, last_line), name)
            names += [other for other in dict.fromkeys(used) if other not in names]
    return set(names)


def syntax_causes(sources: StudentCode, function: Function, missing: set[str]) -> list[Note]:
    """List the syntax errors that keep the function, or a name that it misses, from being made."""
    notes = []
    for file, error in sources.broken():
        lines = _lines(sources, file, error.first, error.last)
        defined = {error.name, *(match[1] for line in lines if (match := _DEFINED.match(line)))}
        if defined & {function.name, *missing}:
            notes.append(syntax_note(sources, file, error))
    return notes


def _fits(call: ast.Call, helper: Function) -> bool:
    """Tell whether a call would suit the helper if that took what the assignment asks for."""
    parameters = helper.parameters or ()
    is_spread = any(isinstance(argument, ast.Starred) for argument in call.args)
    if is_spread or helper.parameters is None:
        return True
    if any(parameter.kind not in POSITIONAL_KINDS for parameter in parameters):
        return True
    needed = sum(not parameter.default for parameter in parameters)
    return needed <= len(call.args) + len(call.keywords) <= len(parameters)


def calls_to_change(
    context: GradingContext, scored: ScoredFunction, definitions: list[Definition]
) -> list[Note]:
    """Point at the calls that will break once a helper has the right name and parameters."""
    name, notes = scored.function.name, []
    for helper in (other for other in context.scored.values() if other.signature != "ok"):
        wanted = helper.function
        alias = context.aliases.get(wanted.name)
        for definition in definitions:
            for node in ast.walk(_tree(context.sources, definition.at, definition.last_line)):
                if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
                    continue
                at = context.sources.line(definition.at.file, definition.at.line + node.lineno - 1)
                if node.func.id == alias:
                    does = f"calls {alias}"
                elif node.func.id == wanted.name and not _fits(node, wanted):
                    given = count(len(node.args) + len(node.keywords), "argument")
                    does = f"calls {wanted.name} with {given}"
                else:
                    continue
                message = (
                    f"{name} {does} on {at.label}. When you define it as {wanted.header}, "
                    "change this call too."
                )
                notes.append(Note("advice", message, at))
    return notes[:3]

"""The records of a drafted function, and their text in a bank and a support file."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import yaml

from grader.values import render

GENERATED = 20  # cases in a hidden group
_FEW_ANSWERS = 5  # with no more than these, a constant gets a good share of the cases right


class DraftStep(NamedTuple):
    """A line of Python, and what the bank states of its outcome."""

    source: str
    returns: tuple[Any] | None = None  # in a tuple, since None is an answer too
    raises: str = ""
    prints: str = ""


class DraftCase(NamedTuple):
    """A single call, or else a scenario."""

    steps: tuple[DraftStep, ...]
    is_call: bool
    answer: tuple[Hashable, ...] = ()  # what the reference does; empty if an empty body does too


class DraftRun(NamedTuple):
    """A case of a program."""

    args: tuple[str, ...]
    input: tuple[str, ...]


class DraftGroup(NamedTuple):
    name: str
    points: int
    cases: tuple[DraftCase, ...] | tuple[DraftRun, ...]


class DraftGenerator(NamedTuple):
    arguments: tuple[tuple[str, str], ...]  # each one's name, and the source that draws it
    answers: tuple[Hashable, ...]  # the reference's, for the cases that the bank will draw


class DraftFunction(NamedTuple):
    name: str
    signature: str = ""
    is_program: bool = False
    groups: tuple[DraftGroup, ...] = ()
    generator: DraftGenerator | None = None
    raises: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()
    is_recursive: bool = False
    notes: tuple[str, ...] = ()


def generator_name(function: str) -> str:
    return f"{function}_inputs"


def scalar(text: str) -> str:
    """Write text as YAML, without quotes where any YAML reader takes it so."""
    try:
        if text.isprintable() and yaml.safe_load(f"- {text}") == [text]:
            return text
    except (yaml.YAMLError, ValueError):
        pass
    return _quoted(text)


def _quoted(text: str) -> str:
    if text.isprintable() and "'" not in text:
        return f"'{text}'"
    return yaml.safe_dump(text, default_style='"', width=1 << 30, allow_unicode=True).strip()


def _value(value: Any) -> str:
    source = render.to_source(value)
    if type(value) is bool or value is None:
        return json.dumps(value)
    if type(value) is str:
        return _quoted(value)
    return source if re.fullmatch(r"[-\d., \[\]]+", source) else f"!py {scalar(source)}"


def _list_item(lines: Sequence[str]) -> list[str]:
    return [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _step_lines(step: DraftStep, key: str) -> list[str]:
    stated = []
    if step.returns is not None:
        stated.append(f"returns: {_value(step.returns[0])}")
    if step.raises:
        stated.append(f"raises: {step.raises}")
    if step.prints:
        stated.append(f"prints: {_quoted(step.prints)}")
    source = scalar(step.source)
    return _list_item([f"{key}: {source}", *stated] if stated else [source])


def _case_lines(case: DraftCase | DraftRun) -> list[str]:
    if isinstance(case, DraftRun):
        given = {"args": case.args, "input": case.input}
        lines = [f"{key}: {render.to_source([*words])}" for key, words in given.items() if words]
        return _list_item(lines or ["{}"])
    if case.is_call:
        return _step_lines(case.steps[0], "call")
    return [
        "- steps:",
        *(f"    {line}" for step in case.steps for line in _step_lines(step, "run")),
    ]


def _credit_lines(answers: Sequence[Hashable]) -> list[str]:
    """Suggest balanced credit where many cases share a few answers, as with True and False."""
    distinct = len(set(answers))
    if 2 <= distinct <= _FEW_ANSWERS and len(answers) >= 2 * distinct:
        return ["credit: balanced  # pays for partial work, and nothing for a constant answer"]
    return []


def _group_lines(group: DraftGroup) -> list[str]:
    answers = [case.answer for case in group.cases if isinstance(case, DraftCase) and case.is_call]
    lines = [f"name: {scalar(group.name)}", f"points: {group.points}", *_credit_lines(answers)]
    lines += ["cases:", *(f"  {line}" for case in group.cases for line in _case_lines(case))]
    return _list_item(lines)


def _generated_lines(function: str, generator: DraftGenerator) -> list[str]:
    lines = ["name: Other inputs", "points: 3", *_credit_lines(generator.answers), "hidden: true"]
    lines.append(f"generate: {{with: {generator_name(function)}, count: {GENERATED}}}")
    return _list_item(lines)


def in_bank(function: DraftFunction) -> list[str]:
    """Write a function's entry in the bank."""
    lines = [f"# To do: {' '.join(note.split())}" for note in function.notes]
    if function.is_program:
        lines.append("program: true")
    if function.signature:
        lines.append(f"signature: {scalar(function.signature)}")
    if function.raises:
        lines.append(f"raises: [{', '.join(function.raises)}]")
    if function.is_recursive:
        lines.append("# require: recursion  # the reference is recursive")
    groups = [line for group in function.groups for line in _group_lines(group)]
    if function.generator:
        groups += _generated_lines(function.name, function.generator)
    lines += ["groups:", *(f"  {line}" for line in groups)]
    if function.helpers:
        lines.append("design:  # from the reference's calls: keep what the handout requires")
    for helper in function.helpers:
        lines += [f"  - calls: {helper}", "    points: 1"]
    return [f"  {scalar(function.name)}:", *(f"    {line}" for line in lines)]


def in_support(function: str, generator: DraftGenerator) -> str:
    """Write a function's generator for the support file."""
    lines = [f"def {generator_name(function)}(rng):", "    while True:", "        yield ("]
    lines += [f"            {source},  # {name}" for name, source in generator.arguments]
    return "\n".join((*lines, "        )\n"))

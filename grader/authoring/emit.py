"""A drafted function, and its text in a bank and a support file."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

import yaml

from grader.values import render

GENERATED = 20  # cases

Step = dict[str, str]  # "run", and what is stated of it; each value is YAML


class DraftGroup(NamedTuple):
    name: str
    points: int
    cases: tuple[tuple[str, ...], ...]  # each as its lines of YAML


class DraftFunction(NamedTuple):
    name: str
    signature: str = ""
    is_program: bool = False
    groups: tuple[DraftGroup, ...] = ()
    generator: tuple[tuple[str, str], ...] = ()  # each argument's name, and source that draws it
    raises: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()
    is_recursive: bool = False
    notes: tuple[str, ...] = ()

    @property
    def generator_name(self) -> str:
        return f"{self.name}_inputs"


def scalar(text: str) -> str:
    """Without quotes, where any YAML reader takes it so."""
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


def stated(value: Any) -> str:
    source = render.to_source(value)
    if type(value) is bool or value is None:
        return json.dumps(value)
    if type(value) is str:
        return _quoted(value)
    return source if re.fullmatch(r"[-\d., \[\]]+", source) else f"!py {scalar(source)}"


def item(fields: dict[str, str], indent: str = "") -> tuple[str, ...]:
    """A list item. A lone call or step needs no key."""
    lines = [f"{key}: {value}" for key, value in fields.items()] or ["{}"]
    if list(fields) in (["call"], ["run"]):
        lines = list(fields.values())
    return tuple(f"{indent}{'  ' if n else '- '}{line}" for n, line in enumerate(lines))


def scenario(steps: list[Step]) -> tuple[str, ...]:
    return ("- steps:", *(line for step in steps for line in item(step, "    ")))


def in_bank(sketch: DraftFunction) -> list[str]:
    lines = [f"# To do: {' '.join(note.split())}" for note in sketch.notes]
    lines += ["program: true"] * sketch.is_program
    lines += [f"signature: {scalar(sketch.signature)}"] * bool(sketch.signature)
    lines += [f"raises: [{', '.join(sketch.raises)}]"] * bool(sketch.raises)
    lines += ["# require: recursion  # the reference is recursive"] * sketch.is_recursive
    lines.append("groups:")
    for group in sketch.groups:
        lines += [f"  - name: {scalar(group.name)}", f"    points: {group.points}", "    cases:"]
        lines += [f"      {line}" for case in group.cases for line in case]
    if sketch.generator:
        lines += ["  - name: Other inputs", "    points: 3", "    hidden: true"]
        lines.append(f"    generate: {{with: {sketch.generator_name}, count: {GENERATED}}}")
    if sketch.helpers:
        lines.append("design:  # from the reference's calls: keep what the handout requires")
    for helper in sketch.helpers:
        lines += [f"  - calls: {helper}", "    points: 1"]
    return [f"  {scalar(sketch.name)}:", *(f"    {line}" for line in lines)]


def in_support(sketch: DraftFunction) -> str:
    lines = [f"def {sketch.generator_name}(rng):", "    while True:", "        yield ("]
    lines += [f"            {source},  # {name}" for name, source in sketch.generator]
    return "\n".join((*lines, "        )\n"))

"""What a check of a bank finds, and how that is written out."""

from __future__ import annotations

from textwrap import indent
from typing import Any, NamedTuple

import yaml

from grader.model.errors import Place
from grader.report.escape import escape_controls, without_commands


class BankFinding(NamedTuple):
    """What one of the checks of `grader verify` found out about a bank."""

    name: str
    summary: str
    problems: tuple[str, ...] = ()  # any of these fails it
    notes: tuple[str, ...] = ()
    is_skipped: bool = False


def at(place: Place, message: str) -> str:
    return f"{place.file}:{place.line}: {message}"


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # Only inside double quotes does YAML read the escapes that `safe` writes.
        is_plain = value.isprintable() and safe(value) == value
        return super().represent_scalar(tag, value, style if is_plain else '"')


def as_yaml(data: Any) -> str:
    """Write data as indented YAML to paste into a bank. No line is folded or cut."""
    text = yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 30)
    return indent(text.rstrip("\n"), "  ")


def safe(text: str) -> str:
    """Escape whatever a terminal or a CI log would take for a command."""
    return without_commands(escape_controls(text))


def details(finding: BankFinding) -> str:
    """Join a finding's problems and notes into one text that is safe to print."""
    return safe("\n\n".join((*finding.problems, *finding.notes)))

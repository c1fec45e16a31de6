"""`grader schema`: the JSON Schema of a bank."""

from __future__ import annotations

import json

import click

from grader.bank.authoring.schema import bank_schema


@click.command()
def schema() -> None:
    """Print the JSON Schema of a bank, for editors."""
    print(json.dumps(bank_schema(), indent=2))

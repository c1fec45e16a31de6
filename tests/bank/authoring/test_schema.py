import json

import pytest
import yaml
from helpers import ROOT, run
from jsonschema import Draft7Validator

from grader.bank.authoring.schema import bank_schema

BANK = """
format: 1
reference: solution.py
functions:
  f:
    forbid: {names: sorted}
    groups:
      - {name: 2024, points: 1/3, cases: ["f(1)", {call: "f(2)", input: [1, no]}]}
      - {name: Others, points: 1, credit: all, generate: {with: g, count: 4}}
"""


class Loader(yaml.SafeLoader):
    pass


Loader.add_multi_constructor("!py", lambda loader, suffix, node: str(node.value))


def errors(text):
    return [e.message for e in Draft7Validator(bank_schema()).iter_errors(yaml.load(text, Loader))]


def test_the_command_prints_a_valid_schema():
    printed = json.loads(run("schema").stdout)
    Draft7Validator.check_schema(printed)
    assert printed == bank_schema()


@pytest.mark.parametrize("bank", sorted(ROOT.glob("testcases/*.yaml")), ids=lambda path: path.name)
def test_the_shipped_banks_validate(bank):
    assert errors(bank.read_text(encoding="utf-8")) == []


def test_the_short_forms_that_the_loader_takes_validate():
    assert errors(BANK) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("functions", "function"),
        ("credit:", "credits:"),
        ("call:", "cal:"),
        ("with:", "with_:"),
        ("credit: all", "credit: most"),
        ("count: 4", "count: 0"),
        ("format: 1", "format: 2"),
        ("points: 1,", ""),
    ],
)
def test_a_mistake_does_not_validate(old, new):
    assert errors(BANK.replace(old, new))

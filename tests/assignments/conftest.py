from functools import cache

import pytest
from helpers import ROOT

from grader.bank.compiler import compile_bank


@pytest.fixture(scope="session")
def shipped():
    """A shipped bank, compiled once, by its name."""
    return cache(lambda name: compile_bank(ROOT / "testcases" / f"{name}.yaml"))

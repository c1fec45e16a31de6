"""A group of large cases may have a longer CPU limit than the rest of its function."""

from contextlib import closing

import pytest
from helpers import graded, make_bank, run

from grader import BankError, load_bank
from grader.bank.compiler import compile_bank
from grader.bank.verify.verification import Verification

BUSY = """
import time
def f(ms):
    end = time.process_time() + ms / 1000
    while time.process_time() < end:
        pass
    return ms
"""
BANK = """
limits: {cpu: 50ms}
functions:
  f:
    groups:
      - {name: Small, points: 1, cases: [f(%d)]}
      - {name: Large, points: 2, limits: {cpu: %s}, cases: [f(120)]}
"""


def test_the_longer_limit_holds_for_that_group_alone(tmp_path):
    bank = make_bank(tmp_path, "def f(ms): return ms", BANK % (110, "2s"))
    small, large = graded(bank, BUSY).functions["f"].groups
    assert (small.score, large.score) == (0, 2)
    assert "the limit is 0.05 seconds" in small.cases[0].message


def test_a_time_out_there_names_the_longer_limit(tmp_path):
    bank = make_bank(tmp_path, "def f(ms): return ms", BANK % (0, "300ms"))
    result = graded(bank, "def f(ms):\n    while ms: pass\n    return ms")
    assert result.score == 1
    assert "the limit is 0.3 seconds" in result.functions["f"].groups[1].cases[0].message


def test_the_reference_and_a_kit_have_it_too(tmp_path):
    bank = make_bank(tmp_path, BUSY, BANK % (0, "2s"))
    (tmp_path / "hw.py").write_text(BUSY)
    assert run("kit", bank, "--out", tmp_path / "kit").returncode == 0
    assert "3 of 3" in run("check", tmp_path / "kit", tmp_path / "hw.py").stdout


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "is_cramped"), [("2s", False), ("400ms", True)])
def test_verify_measures_room_against_it(tmp_path, limit, is_cramped):
    with closing(
        Verification(compile_bank(make_bank(tmp_path, BUSY, BANK % (0, limit))), 1)
    ) as bank:
        problems = bank.room().problems
    assert any("over 1/5 of the cpu limit of 0.4 seconds" in p for p in problems) == is_cramped
    assert bool(problems) == is_cramped


def test_a_shorter_one_is_a_bank_mistake(tmp_path):
    with pytest.raises(BankError, match=r":\d+:\d+: a group's limit cannot be shorter"):
        load_bank(make_bank(tmp_path, BUSY, BANK % (0, "10ms")))

"""Whatever happens while code is parsed for fixes, the command ends well and the marks stand."""

import json
import os
import signal
import sys

import pytest
from click.testing import CliRunner
from helpers import ISOLATION, make_bank, write

from grader.cli.explain import explain
from grader.cli.grade import grade
from grader.course.fixes import jobs, listing

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="jobs must inherit the patches"),
]

RIGHT = "def f(n):\n    return n + 1\n"
WRONG = "def f(n):\n    return n - 1\n"
TRIGGER = "# the parser breaks down here\n"
BANK = "functions:\n  f:\n    groups: [{name: All, points: 1, cases: [f(1), f(5)]}]\n"


def raises():
    raise RecursionError("too deep")


def dies():
    os.kill(os.getpid(), signal.SIGKILL)


def stalls():
    while True:
        pass


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command on a class, with a parser that breaks down on `TRIGGER`."""
    parse, own_process = listing.parse, os.getpid()
    monkeypatch.delenv("GRADER_DEBUG", raising=False)

    def invoke(which, fault, files, *options, reference=RIGHT):
        def faulty(code, name):
            assert os.getpid() != own_process
            return fault() if TRIGGER in code else parse(code, name)

        monkeypatch.setattr(listing, "parse", faulty)
        bank, work = make_bank(tmp_path, reference, BANK), write(tmp_path / "class", files)
        done = CliRunner().invoke(which, map(str, [bank, work, *options, "--isolation", ISOLATION]))
        assert done.exit_code == 0, done.output
        return done.output

    return invoke


@pytest.mark.parametrize("fault", [raises, dies, stalls])
def test_a_file_that_breaks_the_search_costs_only_its_own_fix(
    command, tmp_path, monkeypatch, fault
):
    if fault is stalls:
        monkeypatch.setattr(jobs, "SEARCH_CPU", 1.0)
    files = {"ada.py": WRONG + TRIGGER, "bo.py": WRONG}
    said = command(grade, fault, files, "--fixes", "--jobs", 1, "--out", tmp_path / "out")
    assert "The search for ada's fixes broke down" in said
    assert "Found fixes for 1 of 2 files" in said


def test_a_right_file_that_breaks_the_preparation_leaves_the_reference(command, tmp_path):
    files = {"ada.py": RIGHT + TRIGGER, "bo.py": WRONG}
    said = command(grade, dies, files, "--fixes", "--jobs", 1, "--out", tmp_path / "out")
    assert "Classmates' solutions could not be read" in said
    saved = json.loads((tmp_path / "out/results/bo.json").read_bytes())
    assert saved["functions"]["f"]["fix"]["edits"][0]["insert"] == ["    return n + 1"]
    assert not saved.get("fix_inputs")


def test_explain_shows_the_cases_when_its_search_breaks_down(command):
    said = command(explain, raises, {"ada.py": WRONG + TRIGGER}, "ada")
    assert "f(1)" in said and "broke down (RecursionError: too deep)" in said


def test_explain_shows_the_cases_when_no_search_can_start(command):
    said = command(explain, raises, {"ada.py": WRONG}, "ada", reference=RIGHT + TRIGGER)
    assert "f(1)" in said and "could not start (RecursionError: too deep)" in said

"""What the search finds for a bank that lacks the very inputs that matter."""

from contextlib import closing

import pytest
from helpers import ISOLATION, make_bank, run, write

from grader.bank.compiler import compile_bank
from grader.bank.kit_export import starter_files
from grader.bank.verify import candidates
from grader.bank.verify.candidates import as_bank_yaml
from grader.bank.verify.verification import Verification
from grader.execution.sandbox import backends

pytestmark = pytest.mark.slow

COUNT = "def f(items):\n    return len(items) if items else -1\n"
BOX = "class Box:\n    def __init__(self, n): self.n = n\ndef f(box):\n    return box.n\n"
GUARD = "def f(n):\n    if n > 10:\n        raise ValueError\n    return n\n"


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(candidates, "_NEARBY", 60)


def compiled_with(folder, reference, cases, rest=""):
    body = f"functions:\n  f:\n    groups: [{{name: all, points: 1, cases: [{cases}]}}]\n{rest}"
    return compile_bank(make_bank(folder, reference, body))


def proposed(folder, reference, cases):
    compiled = compiled_with(folder, reference, cases)
    with closing(backends.start(ISOLATION)) as backend:
        return compiled, candidates.candidates_for(compiled, "f", backend)


def test_inputs_unlike_the_banks_own_come_last_and_keep_order_and_sign(tmp_path):
    _, found = proposed(tmp_path, COUNT, "f([2, 3, 7]), f([4, 5])")
    flags = [one.is_out_of_domain for one in found]
    assert flags == sorted(flags)
    lists = [(eval(one.written.call[1:]), one.is_out_of_domain) for one in found]
    assert ([], True) in lists
    assert any(len(set(items)) < len(items) for items, _ in lists)
    assert all(items == sorted(items) and min(items, default=0) >= 0 for items, _ in lists)
    assert all(len(set(items)) == len(items) > 1 for items, unlike in lists if not unlike)


def test_nested_lists_are_tried_deeper_with_a_warning(tmp_path):
    compiled, found = proposed(tmp_path, COUNT, "f([1, [2, 3]]), f([])")
    deeper = [one for one in found if "]]]" in one.written.call]
    assert deeper
    assert all("check that the assignment allows" in as_bank_yaml(compiled, one) for one in deeper)


def test_an_exception_that_a_case_states_is_an_answer_for_new_ones(tmp_path):
    _, found = proposed(tmp_path, GUARD, "f(3), {call: f(30), raises: ValueError}")
    raised = {one.written.call: one.written.raises for one in found}
    assert (raised["f(10)"], raised["f(11)"]) == (None, "ValueError")


@pytest.mark.parametrize("case", ["f(Box(3))", "f(Box(3)) + 1"])
def test_numbers_in_objects_and_expressions_are_varied(tmp_path, case):
    _, found = proposed(tmp_path, BOX, case)
    assert any("Box(2)" in one.written.call for one in found)


def test_a_nan_that_no_case_expects_is_not_proposed(tmp_path):
    _, found = proposed(tmp_path, "def f(n):\n    return n or float('nan')\n", "f(-3), f(3)")
    assert found
    assert "f(0)" not in [one.written.call for one in found]


def test_an_unlike_input_is_suggested_but_overturns_no_waiver(tmp_path):
    mutant = "f: len(items) if items else -1 -> len(items) if items else -0"
    waiver = f"verify: {{waive: [{{mutant: '{mutant}', reason: No list is empty.}}]}}"
    compiled = compiled_with(tmp_path, COUNT, "f([2, 3]), f([4])", waiver)
    with closing(Verification(compiled, 1)) as bank:
        found = bank.mutants()
    assert "1 waived" in found.summary
    assert found.problems
    assert all("- f([])\nIf the assignment excludes" in problem for problem in found.problems)


def test_audit_counts_apart_those_whom_only_an_unlike_input_exposes(tmp_path):
    compiled = compiled_with(tmp_path / "bank", COUNT, "f([2, 3]), f([4])")
    folder = write(tmp_path / "class", {"ada.py": "def f(items):\n    return len(items)\n"})
    done = run("audit", compiled.path, folder, "--isolation", ISOLATION)
    assert "ada: f([]) returned 0, but should return -1." in done.stdout
    assert "0 of 1 submission. And 1 more, if the assignment allows" in done.stdout


def test_a_console_game_may_rely_on_the_workers_seed(tmp_path):
    game = "import random\ndef f():\n    return int(input()) - random.randint(1, 10**6)\n"
    with closing(Verification(compiled_with(tmp_path, game, "{call: f(), input: [5]}"), 1)) as bank:
        assert bank.repeatable().problems == ()


def test_the_starter_has_the_classes_that_cases_need(tmp_path):
    reference = BOX + "class Spare: pass\nclass Empty(KeyError): pass\ndef f(box): raise Empty\n"
    compiled = compiled_with(tmp_path, reference, "{call: f(Box(3)), raises: Empty}")
    (starter,) = starter_files(compiled).values()
    assert starter.startswith(
        b"class Box:\n    pass\n\n\nclass Empty(KeyError):\n    pass\n\n\ndef f"
    )

import ast

import pytest
from helpers import graded, make_bank

from grader import BankError
from grader.bank.compiler import compile_bank
from grader.bank.kit_export import kit_files

REFERENCE = """
def factor(n):
    return next(d for d in range(2, n) if n % d == 0)  # the secret method

class Box:
    def __init__(self, size=1): self.size = size
    def __len__(self): return self.size
    def grow(self, by): self.size += by
"""
BANK = """
functions:
  factor:
    groups:
      - {name: Exact, points: 1, cases: [factor(4)]}
      - {name: Any, points: 2, check: divides, cases: [factor(15)]}
      - {name: Hidden, points: 4, hidden: true, cases: [factor(987654)]}
  Box:
    groups:
      - {name: All, points: 8, cases: [steps: [b = Box(), b.grow(2), len(b)]]}
"""
CHECK = "def divides(seen): return seen.args[0] % seen.returned == 0\n"


def unpacked(bank):
    course, starters = kit_files(compile_bank(bank))
    kit = bank.with_name("bank.kit.json")
    kit.write_bytes(course[kit.name])
    return kit, starters


def test_a_kit_holds_no_reference_support_code_or_hidden_case(tmp_path):
    kit, _ = unpacked(make_bank(tmp_path, REFERENCE, BANK, CHECK))
    text = kit.read_text(encoding="utf-8")
    assert "factor" in text
    assert [word for word in ("secret", "seen.args", "987654", tmp_path.name) if word in text] == []


def test_a_kit_leaves_a_private_check_unchecked_unless_the_answer_is_the_references(tmp_path):
    kit, _ = unpacked(make_bank(tmp_path, REFERENCE, BANK, CHECK))
    result = graded(kit, "def factor(n): return n // 3 if n == 15 else 2")
    assert (result.score, result.unchecked) == (1, 6)


def test_a_published_check_runs_in_the_kit(tmp_path):
    bank = make_bank(tmp_path, REFERENCE, BANK + "publish: [checks.py]", **{"checks.py": CHECK})
    result = graded(unpacked(bank)[0], "def factor(n): return n // 3 if n == 15 else 2")
    assert (result.score, result.unchecked) == (3, 4)


def test_a_check_that_would_bring_the_reference_with_it_is_not_published(tmp_path):
    files = {"checks.py": "import solution\n" + CHECK}
    with pytest.raises(BankError, match=r"would give students .*solution\.py"):
        unpacked(make_bank(tmp_path, REFERENCE, BANK + "publish: [checks.py]", **files))


def test_the_starter_has_each_signature_that_the_cases_use(tmp_path):
    _, starters = unpacked(make_bank(tmp_path, REFERENCE, BANK, CHECK))
    nodes = [n for n in ast.walk(ast.parse(starters["bank.py"])) if isinstance(n, ast.FunctionDef)]
    assert [f"{node.name}({ast.unparse(node.args)})" for node in nodes] == [
        "factor(n)",
        "__init__(self, size=1)",
        "__len__(self)",
        "grow(self, by)",
    ]

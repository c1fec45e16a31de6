import json

import pytest
from helpers import graded, make_bank, write

from grader.bank.authoring.draft import draft
from grader.bank.solution_markers import UnpairedMarker, without_solutions
from grader.bank.verify.verification import verify_bank
from grader.source.forbidden import breaches
from grader.source.trees import parse_quietly


def drafted(folder, code, name="ref.py"):
    made = draft(write(folder, {name: code}) / name, folder / "bank.yaml")
    write(folder, {path.name: text for path, text in made.files.items()})
    return made


def test_an_order_that_every_example_sorts_away_is_free(tmp_path):
    example = '"""\n    >>> sorted(pairs(3))\n    [(0, 1), (0, 2), (1, 2)]\n    """'
    head = f"def pairs(n):\n    {example}\n    return "
    drafted(tmp_path, head + "[(a, b) for a in range(n) for b in range(a + 1, n)]")
    result = graded(tmp_path / "bank.yaml", head + "[(a, b) for b in range(n) for a in range(b)]")
    assert result.score == result.max_score > 0


SIMULATION = "import random\n\nsides = 6\nshare = sum(random.random() for _ in range(99))\n"


@pytest.mark.slow
def test_only_a_seeded_simulation_is_pinned(tmp_path):
    assert "chance" in drafted(tmp_path / "a", SIMULATION).left_out["share"]
    assert not drafted(tmp_path / "b", SIMULATION.replace("\n\n", "\nrandom.seed(1)\n")).left_out


@pytest.mark.slow
@pytest.mark.parametrize("is_seeded", [False, True])
def test_verify_fails_a_variable_that_changes_with_the_seed(tmp_path, is_seeded):
    code = SIMULATION.replace("\n\n", "\nrandom.seed(1)\n") if is_seeded else SIMULATION
    body = "functions: {share: {groups: [{name: a, points: 1, cases: [share]}]}}"
    findings = verify_bank(make_bank(tmp_path, code, body), 1)
    problems = next(one for one in findings if one.name == "repeatable").problems
    assert ["seeded otherwise" in problem for problem in problems] == [True] * (not is_seeded)


def test_a_doctest_that_bans_something_is_named(tmp_path):
    code = '''
        def size(n):
            """
            >>> size(305)
            3
            >>> import inspect
            >>> "st" + "r(" in inspect.getsource(size)
            False
            """
            return 1 if n < 10 else 1 + size(n // 10)
    '''
    assert any(
        "getsource(size)" in note and "forbid" in note for note in drafted(tmp_path, code).notes
    )


@pytest.mark.slow
def test_a_function_that_only_a_later_test_calls_is_not_called_recursive(tmp_path):
    sources = [
        "def cubes(n: int):\n    return [i ** 3 for i in range(n)]",
        "def total(n: int):\n    return sum(cubes(n))",
        "kept = cubes\ntry:\n    total(1)\nfinally:\n    cubes = kept",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    drafted(tmp_path, json.dumps({"cells": cells}), "ref.ipynb")
    text = (tmp_path / "bank.yaml").read_text()
    assert "calls: cubes" in text
    assert "recursi" not in text


@pytest.mark.parametrize(
    ("body", "uses"),
    [
        ("if n:\n        return 1", ["an if statement"]),
        ("return 1 if n else 0", ["an if expression"]),
        ("return [m for m in n if m]", ["an if in a comprehension"]),
        ("return n and 'if' or [m for m in n]", []),
    ],
)
def test_if_can_be_forbidden_in_each_of_its_forms(body, uses):
    tree = parse_quietly(f"def f(n):\n    {body}\nif __name__ == '__main__':\n    f(1)")
    for function in ("f", ""):
        found = breaches({"hw.py": tree.body}, "hw.py", function, constructs=["if"])
        assert [use.what for use in found] == uses


def test_a_group_and_a_case_can_each_set_output(tmp_path):
    body = """
    functions:
      f:
        groups:
          - {name: compared, points: 1, output: compare, cases: [f(1)]}
          - {name: ignored, points: 2, output: ignore, cases: [f(2)]}
          - {name: by case, points: 4, output: ignore, cases: [{call: f(3), output: compare}]}
    """
    bank = make_bank(tmp_path, "def f(n):\n    print(n)\n    return n", body)
    assert graded(bank, "def f(n):\n    print('n is', n)\n    return n").score == 2


@pytest.mark.parametrize(
    ("solved", "starter"),
    [
        ("a, b = f(c=1)  # SOLUTION", "a, b = ..."),
        ("t.loc[:, 'a'] = 1 #SOLUTION", "t.loc[:, 'a'] = ..."),
        ("  f(c=1) # SOLUTION", "  ..."),
        ("x == 7 # SOLUTION", "..."),
        ("x = 1 # SOLUTION NO PROMPT\ny", "y"),
        (
            '# BEGIN SOLUTION NO PROMPT\nx = 1\n# END SOLUTION\n""" # BEGIN PROMPT\nx = ...',
            "x = ...",
        ),
        (
            " ### BEGIN SOLUTION\n 1\n ### END SOLUTION",
            " # YOUR CODE HERE\n raise NotImplementedError()",
        ),
        ("# begin question 2 by sorting", "# begin question 2 by sorting"),
    ],
)
def test_each_marker_is_replaced_as_its_tool_does(solved, starter):
    assert without_solutions(solved, "hw.py") == starter


def test_a_solution_with_no_end_is_refused():
    with pytest.raises(UnpairedMarker, match=r"hw\.py, line 2: BEGIN SOLUTION has no END"):
        without_solutions("x\n# BEGIN SOLUTION\nsecret", "hw.py")

import ast
from contextlib import closing
from textwrap import dedent

import pytest
from helpers import ISOLATION, make_bank

from grader.bank.compiler import compile_bank
from grader.bank.verify.coverage import Coverage
from grader.bank.verify.mutation.generate import id_key, mutants_of
from grader.bank.verify.reference_code import ReferenceCode
from grader.execution.sandbox import backends


@pytest.fixture(scope="module")
def backend():
    with closing(backends.start(ISOLATION)) as backend:
        yield backend


@pytest.fixture
def study(tmp_path, backend):
    """The mutants and the gaps of a reference, given a case for each of its graded functions."""

    def run(reference, *cases, **files):
        body = "functions:\n" + "".join(
            f"  {case.partition('(')[0]}: {{groups: [{{name: a, points: 1, cases: [{case!r}]}}]}}\n"
            for case in cases
        )
        plan = compile_bank(make_bank(tmp_path, reference, body, **files)).plan
        code = ReferenceCode(plan)
        coverage = Coverage(plan, code, backend)
        return {m.id: m for m in mutants_of(plan, code, coverage)}, coverage.gaps()

    return run


def test_every_kind_of_slip_is_made(study):
    reference = """
        def f(grid, i, j):
            total = 0
            for k in range(i):
                if 0 <= k < j and not grid[i][j]:
                    continue
                total += abs(pow(k, j)) * 2
            return [n for n in "ab" if any(grid)] or -total
    """
    mutants, _ = study(reference, "f([[1, 2], [3, 4]], 1, 1)")
    assert {
        "f: 0 <= k < j -> 0 < k < j",
        "f: 0 <= k < j -> 0 <= k >= j",
        "f: 0 <= k < j -> k < j",
        "f: total = 0 -> total = -1",
        "f: range(i) -> range(i - 1)",
        "f: range(i) -> range(1, i)",
        "f: 0 <= k < j and (not grid[i][j]) -> 0 <= k < j or not grid[i][j]",
        "f: 0 <= k < j and (not grid[i][j]) -> 0 <= k < j",
        "f: not grid[i][j] -> grid[i][j]",
        "f: grid[i][j] -> grid[j][i]",
        "f: continue -> break",
        "f: total += abs(pow(k, j)) * 2 -> pass",
        "f: abs(pow(k, j)) * 2 -> abs(pow(k, j)) + 2",
        "f: abs(pow(k, j)) -> pow(k, j)",
        "f: pow(k, j) -> pow(j, k)",
        "f: any(grid) -> all(grid)",
        "f: any(grid) -> True",
        "f: -total -> total",
    } <= set(mutants)


def test_a_mutant_differs_in_one_place_and_keeps_its_precedence(study):
    reference = """
        def f(a, b):  # café
            word = "é"; size = abs(a - b) * 2
            return f"{word} {size + 1}"
    """
    mutants, _ = study(reference, "f(1, 5)")
    original = dedent(reference).lstrip("\n")
    assert mutants["f: abs(a - b) -> a - b"].code == original.replace("abs(a", "(a")
    assert mutants["f: size + 1 -> size - 1"].code == original.replace("size + 1", "size - 1")
    trees = {ast.dump(ast.parse(code)) for code in (original, *(m.code for m in mutants.values()))}
    assert len(trees) == len(mutants) + 1


def test_ids_survive_edits_elsewhere(study):
    before, _ = study("def f(x):\n    return x > 3 or x > 3\n", "f(4)")
    edited = (
        "def g(x):\n    return x > 3\n\ndef f(x):\n    'Doc.'\n    y = 0\n    return (x>3 or\n x>3)"
    )
    after, _ = study(edited, "f(4)", "g(1)")
    assert {"f: x > 3 -> x >= 3", "f: x > 3 -> x >= 3 [2]"} <= set(before) < set(after)


def test_an_id_is_the_same_however_python_writes_a_tuple():
    assert id_key("f: [a for (a, b) in c] -> x") == id_key("f: [a for a, b in c] -> x")


def test_a_name_that_only_annotations_use_is_left_alone(study):
    reference = """
        Row = list[int]
        Grid = list[Row]
        Size = int
        def f(grid: Grid) -> Size:
            return Size(len(grid))
    """
    mutants, _ = study(reference, "f([[1]])")
    assert {mutant.line for mutant in mutants.values()} == {3, 5}


def test_what_no_mark_can_depend_on_is_left_alone(study):
    reference = """
        def f(x: int = None) -> int:
            "The answer."
            assert x >= 0, "negative"
            if x is None:
                raise ValueError("wrong " + str(x))
            return x

        def test_f():
            assert f(1) == 1
            print(f(2) + 1)

        test_f()
        if __name__ == "__main__":
            print(f(3))
    """
    mutants, gaps = study(reference, "f(4)")
    assert {mutant.line for mutant in mutants.values()} == {4, 5, 6}
    assert [name for name, m in mutants.items() if m.line == 5] == [
        "f: raise ValueError('wrong ' + str(x)) -> pass"
    ]
    assert [gap.at.line for gap in gaps] == [4, 5]


def test_familiar_equivalents_need_no_waiver(study):
    reference = """
        def top(xs):
            best = xs[0]
            for x in xs[1:]:
                if x > best:
                    best = x
            return max(best, 0)

        def fact(n):
            if n <= 1:
                return 1
            return n * fact(n - 1)
    """
    mutants, _ = study(reference, "top([1, 2])", "fact(3)")
    changes = {name.partition(" -> ")[2] for name in mutants}
    assert not changes & {"x >= best", "xs[0:]", "max(0, best)", "n < 1", "n <= 0"}
    assert {"x <= best", "xs[2:]", "n <= 2"} <= changes


def test_a_mutant_is_tried_only_on_the_functions_that_reach_it(study):
    reference = """
        import tools
        from tools import twice as double

        def f(x):
            return double(x) if x else g(x)

        def g(x):
            return x + tools.STEP
    """
    tools = "STEP = 7\ndef twice(x):\n    return x * 2\ndef unused():\n    return 5\n"
    mutants, _ = study(reference, "f(1)", "g(1)", **{"tools.py": tools})
    reach = {name: (m.file, m.reaching, m.users) for name, m in mutants.items()}
    assert reach["twice: x * 2 -> x + 2"] == ("tools.py", ("f",), ("f",))
    assert reach["g: x + tools.STEP -> x - tools.STEP"] == ("solution.py", ("g",), ("g", "f"))
    assert reach["tools.py: STEP = 7 -> STEP = 8"] == ("tools.py", ("f", "g"), ("f", "g"))
    assert not any(name.startswith("unused") for name in mutants)


def test_unreached_lines_and_branches_are_listed(study):
    reference = """
        from __future__ import annotations

        def f(xs):
            try:
                evens = [x for x in xs if x % 2 == 0]
            except TypeError:
                evens = []
                xs = []
            while len(evens) > 9:
                evens.pop()
            return evens if xs else None
    """
    _, gaps = study(reference, "f([2])")
    assert [(gap.at.line, gap.what) for gap in gaps] == [
        (5, "no case makes this false: x % 2 == 0"),
        (7, "no case reaches this: evens = []"),
        (9, "no case makes this true: len(evens) > 9"),
        (10, "no case reaches this: evens.pop()"),
        (11, "no case makes this false: xs"),
    ]

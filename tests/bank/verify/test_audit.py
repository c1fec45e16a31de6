import re
from contextlib import closing
from itertools import combinations
from random import Random
from textwrap import indent

import pytest
from helpers import ISOLATION, make_bank, run, write

from grader import grade_many, load_bank
from grader.bank.compiler import compile_bank
from grader.bank.verify.audit import fewest
from grader.bank.verify.candidates import candidates_for
from grader.execution.sandbox import backends
from grader.values.request import parse_request

pytestmark = pytest.mark.slow

REFERENCE = "def odd(n):\n    return n % 2 == 1\ndef both(n):\n    return odd(n) and n > 0\n"
SUPPORT = """
    def numbers(rng):
        yield from ((n,) for n in range(12))
    def allowed(n):
        return 0 <= n < 12
"""
BANK = """
    functions:
      both:
        valid: allowed
        design: [{calls: odd}]
        groups: [{name: all, points: 1, cases: [both(1), both(2), both(5)]}]
      odd:
        valid: allowed
        groups:
          - name: all
            points: 1
            generate: {with: numbers, count: 3}
            cases:
              - odd(1)
"""


def wrong_on(*numbers):
    return REFERENCE.replace("n % 2 == 1", f"(n % 2 == 1) != (n in {numbers})")


def test_audit_finds_paid_wrong_work_and_the_fewest_cases_that_expose_it(tmp_path):
    path = make_bank(tmp_path / "bank", REFERENCE, BANK, SUPPORT)
    students = {
        "right.py": REFERENCE,
        "outside.py": wrong_on(-1, 12),
        "charged.py": wrong_on(1, 3),
        "first.py": wrong_on(3, 7),
        "second.py": wrong_on(4, 7),
        "third.py": wrong_on(9),
    }
    folder = write(tmp_path / "class", students)
    before = sorted(tmp_path.rglob("*"))
    done = run("audit", path, folder, "--jobs", 2, "--isolation", ISOLATION, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(tmp_path.rglob("*")) == before
    assert "both: 0 of 6 with full marks failed" in done.stdout
    assert "odd: 3 of 5 with full marks failed" in done.stdout
    assert "third: odd(9) returned False, but should return True." in done.stdout
    assert "To expose first, second:" in done.stdout
    cases = re.findall(r"- odd.*", done.stdout)
    assert cases == ["- odd(7)", "- odd(9)"]

    with path.open("a", encoding="utf-8") as file:
        file.write(indent("\n".join(cases), " " * 10))
    results = grade_many(load_bank(path), folder.iterdir(), jobs=1, isolation=ISOLATION)
    assert {result.student for result in results if result.score == 2} == {"right", "outside"}


def test_new_inputs_keep_the_labels_and_records_of_the_banks_own(tmp_path):
    reference = "def oldest(people):\n    return sorted(people, key=lambda p: p[-1:])[-1:]\n"
    body = """
        functions:
          oldest:
            groups:
              - name: all
                points: 1
                cases:
                  - oldest([])
                  - oldest([("F", 19), ("M", 35)])
                  - oldest([("M", 23), ("F", 18), ("M", 30)])
    """
    compiled = compile_bank(make_bank(tmp_path, reference, body))
    with closing(backends.start(ISOLATION)) as backend:
        found = candidates_for(compiled, "oldest", backend)
    people = [person for one in found for person in parse_request(one.case.request).args[0]]
    assert len(found) > 300
    assert {label for label, _ in people} == {"F", "M"}
    assert all(type(age) is int and age >= 0 for _, age in people)


def test_audit_refuses_a_class_with_nobody_in_it(tmp_path):
    path = make_bank(tmp_path / "bank", REFERENCE, BANK, SUPPORT)
    (tmp_path / "class").mkdir()
    done = run("audit", path, tmp_path / "class", "--isolation", ISOLATION)
    assert done.returncode == 2
    assert "no submission" in done.stderr


def test_the_cover_is_as_small_as_any():
    rng = Random(0)
    greedy_trap = [{1, 2, 4, 5}, {1, 2, 3}, {4, 5, 6}]
    drawn = [[set(rng.sample(range(9), rng.randint(0, 4))) for _ in range(8)] for _ in range(100)]
    for sets in (greedy_trap, [], [set()], *drawn):
        chosen, everything = [sets[n] for n in fewest(sets)], set().union(*sets)
        assert set().union(*chosen) == everything
        smaller = combinations(sets, len(chosen) - 1) if chosen else ()
        assert all(set().union(*some) != everything for some in smaller)


BY_AGE = "def by_age(people):\n    return sorted(people, key=lambda p: -p[1])\n"
PEOPLE_BANK = """
    functions:
      by_age:
        groups:
          - name: all
            points: 1
            cases:
              - by_age([("F", 19)])
              - by_age([("F", 19), ("M", 35)])
              - by_age([("M", 23), ("F", 18), ("M", 30)])
              - by_age([("F", 40), ("M", 20), ("F", 31), ("M", 25)])
"""


def test_ties_that_split_the_class_put_the_input_in_question_and_accuse_nobody(tmp_path):
    path = make_bank(tmp_path / "bank", BY_AGE, PEOPLE_BANK)
    backwards = "def by_age(people):\n    return sorted(people, key=lambda p: p[1])[::-1]\n"
    students = {f"most{n}.py": backwards for n in range(5)}
    students["same.py"] = BY_AGE
    # It differs from the reference on some ties where the others happen to agree.
    students["rare.py"] = BY_AGE.replace("-p[1]", "(-p[1], people.index(p) == 1)")
    students["short.py"] = backwards.replace("[::-1]", "[::-1][:4]")
    students["short_too.py"] = BY_AGE.replace("])\n", "])[:4]\n")
    done = run("audit", path, write(tmp_path / "class", students), "--isolation", ISOLATION)
    assert done.returncode == 0, done.stderr
    assert "by_age: 2 of 9 with full marks failed" in done.stdout
    assert "so that input or the reference is in question" in done.stdout
    assert "No case of the bank has a tie in people" in done.stdout
    assert 'give by_age a "valid" hook' in done.stdout
    assert "\n  short, short_too: by_age(" in done.stdout
    assert "Full marks for wrong work: 2 of 9 submissions." in done.stdout
    (case,) = re.findall(r"- by_age(.*)", done.stdout)
    assert len({age for _, age in eval(case)}) == len(eval(case)) > 4


def test_a_reference_that_the_class_contradicts_is_in_question(tmp_path):
    path = make_bank(tmp_path / "bank", wrong_on(7), BANK, SUPPORT)
    students = {f"right{n}.py": REFERENCE for n in range(4)}
    students |= {"a.py": wrong_on(9), "b.py": wrong_on(4), "c.py": wrong_on(4)}
    done = run("audit", path, write(tmp_path / "class", students), "--isolation", ISOLATION)
    assert "7 of 7 disagree with the reference on odd(7)" in done.stdout
    assert 'make the "valid" hook allowed refuse them' in done.stdout
    assert re.findall(r"(?m)^  ([\w, ]+): odd\((\d)", done.stdout) == [("b, c", "4"), ("a", "9")]
    assert "Full marks for wrong work: 3 of 7 submissions." in done.stdout


def test_a_minority_that_breaks_ties_its_own_way_is_not_accused(tmp_path):
    code = "def mode(xs):\n    return max({}, key=xs.count)\n"
    cases = "mode([1, 2, 2]), mode([3]), mode([5, 4, 5, 1, 5]), mode([7, 7, 2, 9])"
    bank = f"functions:\n  mode:\n    groups: [{{name: all, points: 1, cases: [{cases}]}}]\n"
    path = make_bank(tmp_path / "bank", code.format("xs"), bank)
    orders = ["xs"] * 4 + ["sorted(xs)"] * 3 + ["xs[::-1]"] * 2
    students = {f"s{n}.py": code.format(order) for n, order in enumerate(orders)}
    students["s9.py"] = "def mode(xs):\n    return max(xs[:5], key=xs[:5].count)\n"
    done = run("audit", path, write(tmp_path / "class", students), "--isolation", ISOLATION)
    assert "To expose s9:" in done.stdout
    assert "Full marks for wrong work: 1 of 10 submissions." in done.stdout

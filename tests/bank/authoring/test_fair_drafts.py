"""A draft pays a right student in full, however they wrote it, and pays nothing for no work."""

import re

import pytest
import yaml
from helpers import graded, run, write

from grader.bank.authoring import draft as drafting
from grader.bank.authoring.inspect_reference import ReferenceSource

REFERENCE = '''
import functools
import random
from math import sqrt
from operator import add

from tools import make_dice

SOURCE = __file__
square = lambda x: x * x

def identity(x):
    return x

def memo(f):
    return functools.cache(f)

def make_counter(start):
    """
    >>> tick = make_counter(5)
    >>> tick
    <function make_counter.<locals>.tick at ...>
    >>> tick()
    6
    >>> tick()
    7
    """
    def tick():
        nonlocal start
        start += 1
        return start
    return tick

_last = 0
def next_id():
    """
    >>> next_id()
    1
    >>> next_id()
    2
    """
    global _last
    _last += 1
    return _last

def fold(f, n, term):
    """
    >>> fold(add, 3, identity)
    6
    >>> fold(add, 2, square) == 5
    True
    >>> from tools import check
    >>> check(SOURCE, "fold")
    True
    >>> import inspect
    >>> "reduce" in inspect.getsource(fold)
    True
    >>> sqrt(4)
    2.0
    >>> callable(fold)
    True
    """
    return functools.reduce(f, map(term, range(1, n + 1)))

def roll(dice):
    """
    >>> roll(make_dice(3))
    6
    """
    return dice() + dice()

def naturals(start):
    """
    >>> numbers = naturals(3)
    >>> next(numbers), next(numbers)
    (3, 4)
    """
    while True:
        yield start
        start += 1

@memo
def digit_sum(n, carried=0):
    """
    >>> digit_sum(1234)
    10
    """
    return carried + sum(digits(n))

def digits(n):
    return [int(c) for c in str(n).strip("-")]

def contains(items, x):
    """The items are sorted.

    >>> contains([1, 4, 9], 4)
    True
    """
    return x in items

def die(n: int):
    return random.randint(1, 6) + n

def unique(words: list[str]):
    return list(set(words))

def adder(n):
    return lambda x: x + n

class Link:
    """
    >>> link = Link(1, Link(2))
    >>> link
    Link(1, Link(2))
    >>> link.first
    1
    """
    def __init__(self, first, rest=None):
        self.first, self.rest = first, rest
    def __repr__(self):
        return f"Link({self.first}{self.tail()})"
    def tail(self):
        return f", {self.rest}" if self.rest else ""

class Jar:
    def __init__(self):
        self.stock = 0
    def count(self):
        return self.stock
    def add(self, k: int):
        self.stock += k
    def copy(self):
        return Jar()

def almostEqual(a, b):
    return abs(a - b) < 1e-7

def testDigitSum():
    assert almostEqual(digit_sum(3), 3)

def run_all():
    testDigitSum()

if __name__ == "__main__":
    run_all()
'''
TOOLS = "def check(file, name): return True\ndef make_dice(n): return lambda: n\n"
# It shares no helper, import, variable or unused attribute with the reference.
RIGHT = """
import bisect, itertools
def make_counter(start): return itertools.count(start + 1).__next__
_ids = itertools.count(1)
def next_id(): return next(_ids)
def fold(f, n, term): return term(1) if n == 1 else f(fold(f, n - 1, term), term(n))
def roll(dice): return dice() + dice()
def naturals(start): return itertools.count(start)
def digit_sum(n, carried=None): return n and n % 10 + digit_sum(n // 10)
def contains(items, x): return bisect.bisect(items, x) > bisect.bisect_left(items, x)
class Link:
    def __init__(self, first, rest=None): self.first, self.next = first, rest
    def __repr__(self): return f"Link({self.first}, {self.next})".replace(", None", "")
class Jar:
    def __init__(self): self.added = []
    def count(self): return sum(self.added)
    def add(self, k): self.added.append(k)
"""
EMPTY = re.sub(r"(def .*?\):).*", r"\1 pass", RIGHT) + "def die(n): pass\ndef adder(n): pass\n"


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("fair"), {"hw.py": REFERENCE, "tools.py": TOOLS})
    done = run("new", "hw.py", cwd=folder)
    assert done.returncode == 0, done.stderr
    bank = folder / "hw.yaml"
    return bank, yaml.load(bank.read_text(encoding="utf-8"), yaml.BaseLoader)["functions"], done


@pytest.mark.slow
def test_a_right_student_who_shares_nothing_with_the_reference_earns_full_marks(drafted):
    result = graded(drafted[0], RIGHT)
    assert result.score == result.max_score
    assert [name for name, f in result.functions.items() if not f.max_score] == [
        "die",
        "unique",
        "adder",
    ]


@pytest.mark.slow
def test_empty_bodies_earn_nothing(drafted):
    assert graded(drafted[0], EMPTY).score == 0


@pytest.mark.slow
def test_a_method_that_returns_nothing_is_seen_through_another(drafted):
    jar = graded(drafted[0], RIGHT.replace("self.added.append(k)", "pass")).functions["Jar"]
    assert {group.name: group.score for group in jar.groups} == {"count": 1, "add": 0}


@pytest.mark.slow
def test_scaffolding_is_left_out_and_named(drafted):
    _, functions, done = drafted
    assert " ".join(functions) == (
        "make_counter next_id fold roll naturals digit_sum contains die unique adder Link Jar"
    )
    left_out = set(re.findall(r"Left out (\w+): ", done.stdout))
    assert left_out == {"identity", "memo", "digits", "almostEqual", "run_all"}
    assert len(functions["fold"]["groups"][0]["cases"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("make_counter", 4), ("next_id", 2), ("naturals", 2)])
def test_a_doctest_that_keeps_state_is_one_scenario(drafted, name, steps):
    (case,) = drafted[1][name]["groups"][0]["cases"]
    assert len(case["steps"]) == steps


@pytest.mark.slow
def test_progress_is_shown(drafted):
    assert drafted[2].stderr.endswith("Drafted 12 of 12\n")


@pytest.mark.slow
def test_functions_that_hang_leave_time_for_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(drafting, "_GUESSING_SECONDS", 0.0)
    code = "def spin(a, b):\n    while True: pass\ndef double(n: int): return 2 * n\n"
    made = drafting.draft(write(tmp_path, {"hw.py": code}) / "hw.py", tmp_path / "hw.yaml")
    assert made.points == 5
    assert made.notes[0].startswith(
        "spin: write its cases. On simple inputs, the reference ran out"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "tasks"),
    [
        ("__all__ = ['f']\ndef f(x): return g(x)\ndef g(x): return x", "f"),
        ("# Provided for you\ndef g(x): return x\ndef f(x): return g(x)", "f"),
        ("def f(x):\n    'Do not modify the list.'\n    return x", "f"),
        ("def f(x): return f_helper(x)\ndef f_helper(x): return x", "f"),
        ("def f(x): return g(x)\ndef g(x): return x", "f g"),
        ("def check_pin(x): return x\ndef test_it(): assert check_pin(1)", "check_pin"),
        ("def check(got, want): print(got == want)\ndef f(x): return x\ncheck(f(1), 1)", "f"),
        ("def testament(x): return x\ndef greet(): print('hi')\ngreet()", "testament greet"),
        ("from math import gcd\nlcm = gcd\ndef f(x): return gcd(x, 2)", "f"),
    ],
)
def test_tasks_are_told_from_scaffolding(code, tasks):
    assert [target.name for target in ReferenceSource(code).targets()] == tasks.split()


@pytest.mark.slow
def test_balanced_credit_is_suggested_where_answers_are_few(drafted):
    credited = [name for name, f in drafted[1].items() if any("credit" in g for g in f["groups"])]
    assert credited == ["contains"]
    constant = graded(drafted[0], "def contains(items, x): return False").functions["contains"]
    assert constant.score == 0

import os

import pytest
from helpers import graded, run, write

from grader import InputError
from grader.bank.authoring.draft import draft

pytestmark = pytest.mark.slow

REFERENCE = '''
"""
>>> shout("a: b #c")
'A: B #C'
>>> shout("1e3")
'1E3'
"""
import os
import time
from dataclasses import dataclass
from typing import Optional

def is_even(n: int) -> bool:
    """
    >>> is_even(2)
    True
    >>> is_even(3)
    True
    """
    return n % 2 == 0

def evens(numbers: list[int]) -> list[int]:
    return [n for n in numbers if _wanted(n)]

def _wanted(n):
    return is_even(n)

def shout(text):
    return text.upper()

def mean(values):
    return sum(values) / len(values)

def bounds(pairs: "dict[str, tuple[int, float]]", scale: Optional[int] = None):
    """
    >>> table = {"a": (1, 2.0)}
    >>> bounds(table)
    (1, 2.0)
    """
    return min(pairs.values(), default=None)

def root(n: int):
    """
    >>> root(-1)
    Traceback (most recent call last):
    ValueError: negative
    """
    if n < 0:
        raise ValueError("negative")
    return n ** 0.5

def factorial(n):
    return 1 if n == 0 else n * factorial(n - 1)

def count_down(n):
    """
    >>> count_down(2)
    2
    1
    """
    while n != 0:
        print(n)
        n -= 1

def inverse(n: int):
    return 1 / (n - 1)

def apply(f, x):
    return f(x)

def adder(n):
    return lambda x: x + n

def now():
    return time.time_ns()

def read(path):
    return open(path).read()

class Stack:
    def __init__(self):
        self.items = []
    def push(self, item):
        self.items.append(item)
    def pop(self):
        return self.items.pop()
    def __len__(self):
        return len(self.items)

@dataclass
class Point:
    x: int
    y: int
    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

class Oops(Exception):
    pass

def test_mean():
    assert mean([1]) == 1

assert os.getpid() != JUDGE
'''


def drafted(folder, code):
    write(folder, {"hw.py": code.replace("JUDGE", str(os.getpid()))})
    made = draft(folder / "hw.py", folder / "hw.yaml")
    for path, text in made.files.items():
        path.write_text(text, encoding="utf-8")
    return made


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    made = drafted(folder, REFERENCE)
    return folder / "hw.yaml", made


def test_the_reference_earns_full_marks_on_its_draft(course):
    bank, made = course
    result = graded(bank, REFERENCE.replace("JUDGE", "0"))
    assert result.score == result.max_score == made.points
    assert " ".join(result.functions) == (
        "is_even evens shout mean bounds root factorial count_down inverse apply adder now read "
        "Stack Point"
    )


def test_the_draft_catches_a_slip_in_each_function_that_it_could_call(course):
    slips = {
        "evens": ("if _wanted(n)", "if n % 2 == 0"),
        "shout": (".upper()", ".title()"),
        "mean": ("/ len", "// len"),
        "bounds": ("min(pairs", "max(pairs"),
        "root": ("n < 0", "n < -5"),
        "factorial": ("n * fact", "n + fact"),
        "count_down": ("print(n)", "print(-n)"),
        "inverse": ("1 / (n - 1)", "1 // (n - 1)"),
        "apply": ("return f(x)", "return x"),
        "Stack": ("self.items.pop()", "self.items[-1]"),
        "Point": ("self.y + other.y", "self.y"),
    }
    code = REFERENCE.replace("JUDGE", "0")
    for old, new in slips.values():
        code = code.replace(old, new)
    functions = graded(course[0], code).functions
    assert [name for name, f in functions.items() if f.score < f.max_score] == list(slips)


@pytest.mark.parametrize(
    "text",
    [
        "signature: (pairs, scale=None)",
        "- call: is_even(2)\n            returns: true",
        "returns: !py (1, 2.0)",
        "- call: root(-1)\n            raises: ValueError",
        'prints: "2\\n1\\n"',
        "returns: 'A: B #C'",
        "returns: '1E3'",
        "- calls: is_even",
        "# require: recursion",
    ],
)
def test_the_draft_holds_signatures_doctests_and_suggestions(course, text):
    assert text in course[0].read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "note",
    [
        "is_even: the doctest is_even(3) is left out: the reference does not agree with it.",
        "mean: check the inputs, which guess the type of values.",
        "now: write its cases. The reference does not give the same answers twice.",
        "read: write its cases. On simple inputs, the reference raised",
        "adder: write its cases.",
        "inverse: add a generator. The reference fails on some simple inputs.",
    ],
)
def test_what_is_left_to_do_is_said(course, note):
    assert any(told.startswith(note) for told in course[1].notes)


@pytest.mark.parametrize(
    "code",
    [
        "def double(n): return 2 * n\nprint(double(int(input('n? '))))",
        "import sys\nprint(2 * int(sys.argv[1]))",
        "import sys\nprint(2 * len(sys.stdin.read()))",
        "print(2 * 21)",
    ],
)
def test_a_script_is_drafted_as_a_program(tmp_path, code):
    made = drafted(tmp_path, code)
    assert graded(tmp_path / "hw.yaml", code).score == made.points > 0
    assert graded(tmp_path / "hw.yaml", code.replace("2 *", "3 *")).score == 0


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(:\n", r"hw.py:1:\d+: the reference has a syntax error"),
        ("import absent\ndef f(): pass", "hw.py:1:1: the reference does not load"),
        ("_x = 1\n", "there is no public function or class to grade"),
    ],
)
def test_an_unusable_reference_is_named(tmp_path, code, message):
    with pytest.raises(InputError, match=message):
        drafted(tmp_path, code)


def test_the_command_writes_among_a_courses_banks_and_never_overwrites(tmp_path):
    write(tmp_path, {"reference/hw 1.py": "def double(n: int): return 2 * n\n"})
    assert run("new", "reference/hw 1.py", cwd=tmp_path).returncode == 0
    bank, support = sorted((tmp_path / "testcases").iterdir())
    assert graded(bank, "def double(n): return n + n").score == 5
    bank.unlink()
    support.write_text("mine", encoding="utf-8")
    again = run("new", "reference/hw 1.py", cwd=tmp_path)
    assert (again.returncode, "hw 1_cases.py exists already" in again.stderr) == (2, True)
    assert (bank.exists(), support.read_text(encoding="utf-8")) == (False, "mine")

"""All of an answer counts, however small or long it is, and only what is noise is free."""

import math

import pytest
from helpers import make_bank
from lesson import lesson_in

from grader import BankError, load_bank
from grader.values.compare import same
from grader.values.comparison import STRICT

REFERENCE = """
import itertools, math, sys
def energy(hertz):
    return 6.626e-34 * hertz
def gap(x):
    return math.sin(math.pi) * math.e if x == 4 else 1.5
def upto(n):
    yield from range(n)
def squares():
    return (n * n for n in itertools.count())
def powers():
    return (2 ** (n * n) for n in itertools.count())
class Node:
    def __init__(self, rest):
        self.value, self.rest = 1, rest
def chain(n):
    head = None
    for _ in range(n):
        head = Node(head)
    return head
def double(node):
    while node:
        node.value, node = 2 * node.value, node.rest
if __name__ == "__main__":
    if sys.argv[1:] == ["loud"]:
        print("Too loud")
        sys.exit(2)
    sys.exit("Give one word")
"""
BANK = """
functions:
  energy: {groups: [{name: A, points: 1, cases: [energy(3.1234567e18), energy(0.0)]}]}
  gap: {groups: [{name: A, points: 1, cases: [gap(1), gap(4)]}]}
  upto: {groups: [{name: A, points: 1, cases: [upto(3), upto(2500)]}]}
  squares: {groups: [{name: A, points: 1, cases: [squares()]}]}
  powers: {groups: [{name: A, points: 1, cases: [powers()]}]}
  double: {groups: [{name: A, points: 1, cases: [double(chain(100))]}]}
  usage:
    program: true
    groups: [{name: A, points: 1, cases: [{args: [], exits: 1}, {args: [loud], exits: 2}]}]
"""
PRINTS, EXITS = 'print("Too loud")', 'sys.exit("Give one word")'


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("whole"), REFERENCE, BANK) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("energy", "6.626e-34 * hertz", "hertz * 6.626 / 1e34"),
        ("gap", "math.sin(math.pi)", "0.0"),
        ("squares", "n * n for", "n * n if n < 60 else 1 / 0 for"),
        ("usage", EXITS, 'print("One word, please"); sys.exit(1)'),
        ("usage", PRINTS, 'print("Too loud", file=sys.stderr)'),
    ],
)
def test_right_work_earns_its_marks(lesson, name, old, new):
    assert old in REFERENCE
    lesson.accepts(name, REFERENCE.replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("energy", "6.626e-34 * hertz", "0.0", "returned 0.0"),
        ("energy", "6.626e-34 * hertz", "6.626e-34 * (hertz or 1e18)", "should return 0.0"),
        ("upto", "from range(n)", "from range(n + (n > 9))", "but should have"),
        ("upto", "from range(n)", "from range(min(n, 2000))", "2000 items"),
        ("squares", "n * n for", "n * n if n < 9 else squares(*squares()) for", "first 53 items"),
        ("double", "while node:", "for _ in range(80):", "left its argument"),
        ("usage", EXITS, 'print("A"); print("B"); sys.exit(1)', "should print nothing"),
        ("usage", PRINTS, 'print("Too soft", file=sys.stderr)', "printed nothing"),
    ],
)
def test_wrong_work_is_explained(lesson, name, old, new, words):
    lesson.refuses(name, REFERENCE.replace(old, new), words)


@pytest.mark.parametrize(
    ("name", "case", "words"),
    [("upto", "upto(10**6)", "too large"), ("double", "double(chain(30_000))", "too long")],
)
def test_what_is_too_long_to_compare_stops_the_bank(tmp_path, name, case, words):
    body = f"functions:\n  {name}: {{groups: [{{name: A, points: 1, cases: [{case}]}}]}}\n"
    body += "limits: {cpu: 20s}\n"
    with pytest.raises(BankError, match=words):
        load_bank(make_bank(tmp_path, REFERENCE, body))


@pytest.mark.parametrize("noise", [0.0, 0.1 + 0.2 - 0.3, -(2**-51) / 37, 2.5 * math.sin(math.pi)])
def test_what_rounding_leaves_of_a_zero_is_zero(noise):
    assert same(noise, 0.0, STRICT)
    assert same(noise, 3e-15, STRICT)
    assert not same(noise, 1e-9, STRICT)


@pytest.mark.parametrize("tiny", [3e-19, 6.626e-34 * 5e14, 1e-13, 10**-13.4, 2.0**-80, 1e-300])
def test_a_tiny_number_is_not_zero(tiny):
    assert not same(tiny, 0.0, STRICT)
    assert not same(tiny, 2 * tiny, STRICT)
    assert same(tiny, tiny * (1 + 1e-12), STRICT)

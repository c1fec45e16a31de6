"""Structure and design checks accept every honest way of doing the work."""

import pytest
from helpers import graded, judge_of, make_bank, submission

FIB = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
MEMO = "@functools.cache\n" + FIB
LOOP = "def fib(n):\n    a, b = 0, 1\n    for _ in range(n): a, b = b, a + b\n    return a\n"
WRAP = "def wrap(f):\n    def inner(n): return f(n)\n    return inner\n"


@pytest.fixture(scope="module")
def recursion(tmp_path_factory):
    body = """
    functions:
      fib: {require: recursion, groups: [{name: a, points: 1, cases: [fib(0), fib(3)]}]}
    """
    with judge_of(make_bank(tmp_path_factory.mktemp("fib"), FIB, body)) as judge:
        yield lambda code: judge.grade(submission("import functools\n" + code)).score


@pytest.mark.parametrize(
    "code",
    [
        MEMO + "print(fib(30))",
        MEMO + "TABLE = [fib(n) for n in range(30, 0, -1)]",
        MEMO + "for n in range(30): print(fib(n))",
        MEMO.replace("fib", "go") + "def fib(n): return go(n)\nassert fib(20) == 6765",
        "def fib(n, known={0: 0, 1: 1}):\n"
        "    if n not in known: known[n] = fib(n - 1) + fib(n - 2)\n"
        "    return known[n]\nfib(9)",
        "def fib(n):\n"
        "    def go(*a): return a[0] if a[0] < 2 else go(a[0] - 1) + go(a[0] - 2)\n"
        "    return go(n)",
    ],
)
def test_memoised_and_nested_recursion_counts(recursion, code):
    assert recursion(code) == 1


@pytest.mark.parametrize(
    "code",
    [
        LOOP + FIB.replace("fib", "other") + "other(9)\nfib(9)",
        WRAP + "@wrap\n" + LOOP.replace("fib", "loop") + "@wrap\ndef fib(n): return loop(n)",
    ],
)
def test_recursion_elsewhere_or_a_shared_decorator_does_not(recursion, code):
    assert recursion(code) == 0


BANK = """
functions:
  parse:
    groups: [{name: a, points: 1, cases: ['%s']}]
  total:
    design: [{calls: parse, points: 2}]
    groups: [{name: a, points: 4, cases: [total("1 1 5"), total("7 3")]}]
"""
HEAD = """
from collections import Counter, namedtuple
from dataclasses import dataclass
from itertools import count, islice
Pair = namedtuple("Pair", "low high")
@dataclass(frozen=True)
class Box:
    size: int
    def double(self): return 2 * self.size
def numbers(text): return [int(word) for word in text.split()]
"""
# What the helper returns, what its caller makes of that, and a case for the helper.
COUNTER = "Counter(numbers(text))", "parse(text).most_common(1)[0][0] + parse(text)[99]"
DICT = "dict(Counter(numbers(text)))", "max(parse(text), key=parse(text).get)"
PAIR = "Pair(min(numbers(text)), max(numbers(text)))", "parse(text).high - parse(text).low"
TUPLE = "(min(numbers(text)), max(numbers(text)))", "parse(text)[1] - parse(text)[0]"
OBJECT = "Box(sum(numbers(text)))", "parse(text).double()"
OBJECTS = "[Box(n) for n in numbers(text)]", "sum(box.double() for box in parse(text))"
GENERATOR = "(n for n in numbers(text))", "sum(parse(text))"
ENDLESS = "(n for n in count(numbers(text)[0]))", "sum(islice(parse(text), 3))"


def code_of(helper, caller):
    return f"{HEAD}def parse(text): return {helper}\ndef total(text): return {caller}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference", "student"),
    [
        *((kind, kind) for kind in (COUNTER, PAIR, OBJECT, OBJECTS, GENERATOR, ENDLESS)),
        (DICT, COUNTER),
        (TUPLE, PAIR),
    ],
)
def test_a_helpers_type_costs_its_caller_nothing(tmp_path, reference, student):
    bank = make_bank(tmp_path, code_of(*reference), BANK % 'parse("4 4 2")')
    wrong = student[0].replace("numbers(text)", "numbers('8 8 0')")
    with judge_of(bank) as judge:
        assert judge.grade(submission(code_of(*student))).score == 7
        result = judge.grade(submission(code_of(wrong, student[1])))
    assert (result.score, result.functions["total"].blamed_on) == (6, "parse")


@pytest.mark.slow
@pytest.mark.parametrize("kind", [COUNTER, PAIR, OBJECT, GENERATOR])
def test_nor_does_a_helper_that_is_not_written_yet(tmp_path, kind):
    bank = make_bank(tmp_path, code_of(*kind), BANK % 'parse("4 4 2")')
    assert graded(bank, code_of("None", kind[1])).score == 6


def test_a_class_may_keep_its_state_under_names_of_its_own(tmp_path):
    box = """
class Box:
    def __init__(self, size): self._{0} = size
    def double(self): return 2 * self._{0}
"""
    bank = make_bank(tmp_path, code_of(*OBJECT) + box.format("a"), BANK % 'parse("4").double()')
    assert graded(bank, code_of(*OBJECT) + box.format("b")).score == 7


def test_a_design_message_says_what_was_passed_or_that_no_call_was_made(tmp_path):
    body = BANK.replace("points: 2}", 'points: 2, during: [total("7 3"), total("1 2")]}')
    bank = make_bank(tmp_path, code_of(*GENERATOR), body % 'parse("4")')

    def message(caller):
        return graded(bank, code_of(GENERATOR[0], caller)).functions["total"].rules[0].message

    assert "It calls parse('3 7')." in message("sum(parse(text[::-1]))")
    assert "makes no call to parse during total('1 2')" in message(
        "3 if text == '1 2' else sum(parse(text))"
    )

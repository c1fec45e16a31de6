# ruff: noqa: E501  (a submission reads best on one line)
import pytest
from lesson import lesson_in

REFERENCE = """
def order(xs):
    out = []
    for x in xs:
        out.insert(sum(y <= x for y in out), x)
    return out

def total(xs):
    return xs[0] + total(xs[1:]) if xs else 0

def length(xs):
    n = 0
    for _ in xs:
        n += 1
    return n
"""
BANK = """
functions:
  order:
    forbid: {names: [sorted, statistics.median], methods: [sort], imports: [heapq]}
    groups: [{name: All, points: 2, cases: [order([3, 1, 2])]}]
  total:
    require: recursion
    forbid: {constructs: loops}
    groups: [{name: All, points: 2, cases: [total([]), total([1, 2, 3, 4, 5, 6, 7, 8, 9])]}]
  length:
    forbid: {constructs: [recursion, while]}
    groups: [{name: All, points: 2, cases: [length([1, 2])]}]
"""
ORDER = "def order(xs):\n    return [x for n in range(9) for x in xs if x == n]\n"


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("structure"), REFERENCE, BANK) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("order", ORDER + "    # sorted(xs)\n    'xs.sort()'"),
        (
            "order",
            ORDER + "def test_order():\n    assert order([2, 1]) == sorted([2, 1])\ntest_order()",
        ),
        ("order", ORDER.replace("order", "sorted") + "def order(xs): return sorted(xs)"),
        ("order", ORDER.replace("return", "sorted =") + "    return sorted"),
        ("order", "import heapq\n" + ORDER + "def other(xs): return heapq.nsmallest(9, xs)"),
        (
            "total",
            "def total(xs): return add(xs, 0)\ndef add(xs, n): return add(xs[1:], n + xs[0]) if xs else n",
        ),
        (
            "total",
            "def total(xs):\n    def go(i): return 0 if i == len(xs) else xs[i] + go(i + 1)\n    return go(0)",
        ),
        (
            "total",
            "def total(xs): return xs and rest(xs) or 0\ndef rest(xs): return xs[0] + total(xs[1:])",
        ),
        (
            "total",
            "def total(xs):\n    h = len(xs) // 2\n    return total(xs[:h]) + total(xs[h:]) if h else sum(xs)",
        ),
        (
            "total",
            "total = lambda xs: xs[0] + total(xs[1:]) if xs else 0\nfor n in range(3): print(total([n]))",
        ),
        ("length", "def length(xs):\n    length = len(xs)\n    return length"),
    ],
)
def test_what_only_looks_like_a_breach_costs_nothing(lesson, name, code):
    lesson.accepts(name, code)


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("order", "def order(xs):\n    return sorted(xs)", "order uses sorted (line 2)"),
        ("order", "s = sorted\ndef order(xs):\n    return s(xs)", "order uses sorted"),
        ("order", "from builtins import sorted as s\ndef order(xs): return s(xs)", "uses sorted"),
        (
            "order",
            "def order(xs):\n    ys = xs[:]\n    ys.sort()\n    return ys",
            ".sort() (line 3)",
        ),
        ("order", "def order(xs): return h(xs)\ndef h(xs): return sorted(xs)", "(line 2, in h)"),
        (
            "order",
            "def order(xs):\n    from heapq import nsmallest as n\n    return n(9, xs)",
            "heapq (line 2)",
        ),
        (
            "order",
            "from statistics import median as m\ndef order(xs): return [1, m(xs), 3]",
            "median",
        ),
        ("total", "def total(xs): return sum(xs)", "total must be recursive"),
        ("total", "def total(xs): return sum(xs) if True else total(xs)", "must be recursive"),
        ("total", "def total(xs): return sum(xs) + total([]) if xs else 0", "must be recursive"),
        (
            "total",
            "def total(xs):\n    for x in xs: return x + total(xs[1:])\n    return 0",
            "a for loop (line 2)",
        ),
        ("total", "def total(xs): return xs[0] + total(xs)", "raised IndexError"),
        ("length", "def length(xs): return 1 + length(xs[1:]) if xs else 0", "uses recursion"),
        ("length", "def length(xs):\n    while True: return len(xs)", "a while loop (line 2)"),
    ],
)
def test_a_breach_forfeits_the_function_and_gives_the_line(lesson, name, code, message):
    assert lesson.refuses(name, code, message).score == 0


def test_a_rule_follows_the_function_into_the_students_other_files(lesson):
    code = "from tools import tidy\ndef order(xs): return tidy(xs)"
    lesson.refuses(
        "order", code, "(tools.py, line 1, in tidy)", tools="def tidy(x): return sorted(x)"
    )


def test_a_breach_costs_no_other_function(lesson):
    lesson.accepts("total", REFERENCE + "def order(xs): return sorted(xs)")

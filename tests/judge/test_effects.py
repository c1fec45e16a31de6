# ruff: noqa: E501  (a submission reads best on one line)
import pytest
from lesson import lesson_in

REFERENCE = """
def double(numbers):
    numbers[:] = [2 * n for n in numbers]

def take_last(numbers):
    return numbers.pop()

def median(numbers):
    return sorted(numbers)[len(numbers) // 2]

def cycle(numbers):
    while True:
        yield from numbers

def largest(numbers):
    return max(numbers)

def copy(grid):
    return [row[:] for row in grid]

def by_length(rows):
    return sorted(rows, key=len)

def count_down(n):
    for left in range(n, 0, -1):
        print(left)

def ask_age():
    while not (typed := input("Age? ")).isdigit():
        print("Digits, please.")
    return int(typed)

def shout(source, target):
    with open(source) as old, open(target, "w") as new:
        new.write(old.read().upper())

def root(n):
    if n < 0:
        raise ValueError(f"{n} is negative")
    return n ** 0.5

def factor(n):
    return next(d for d in range(2, n) if n % d == 0)
"""
BANK = r"""
functions:
  double:
    groups: [{name: All, points: 1, cases: [double([1, 2])]}]
  take_last:
    arguments: changed
    groups: [{name: All, points: 1, cases: [take_last([1, 2])]}]
  median:
    arguments: unchanged
    groups: [{name: All, points: 1, cases: [median([3, 1, 2]), median(numbers=[5, 4, 9])]}]
  cycle:
    arguments: unchanged
    groups: [{name: All, points: 1, cases: [cycle([1, 2, 3])]}]
  largest:
    groups: [{name: All, points: 1, cases: [largest([3, 1, 2])]}]
  copy:
    new_object: true
    groups: [{name: All, points: 1, cases: [copy([[1], [2]])]}]
  by_length:
    new_object: shallow
    groups: [{name: All, points: 1, cases: [by_length([[1, 2], [3]]), by_length([])]}]
  count_down:
    groups: [{name: All, points: 1, cases: [{call: count_down(2), prints: "2\n1"}, count_down(0)]}]
  ask_age:
    groups: [{name: All, points: 1, cases: [{call: ask_age(), input: [no, 007], returns: 7}]}]
  shout:
    groups:
      - name: All
        points: 1
        cases:
          - call: shout("in/a.txt", "b.txt")
            files: {in/a.txt: "café\nau lait\n"}
            writes: {b.txt: "CAFÉ\nAU LAIT\n"}
  root:
    groups:
      - name: All
        points: 1
        cases:
          - {call: root(-1), raises: {type: ValueError, matches: .*negative.*}}
          - {call: root(-2), raises: ValueError}
  factor:
    check: divides
    groups: [{name: All, points: 1, cases: [factor(15)]}]
publish: [checks.py]
"""
CHECKS = """
def divides(seen):
    (n,) = seen.args
    assert seen.returned != n, "it must be smaller"
    return (1 < seen.returned < n and n % seen.returned == 0) or f"it does not divide {n}"
"""
SHOUT = "def shout(a, b):\n    "


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    with lesson_in(folder, REFERENCE, BANK, **{"checks.py": CHECKS}) as made:
        yield made


def name_in(code):
    return code.rpartition("def ")[2].partition("(")[0]


@pytest.mark.parametrize(
    "code",
    [
        "def double(xs):\n    for i, x in enumerate(xs): xs[i] += x",
        "def take_last(xs):\n    last = xs[-1]; del xs[-1]; return last",
        "def median(xs):\n    xs.append(0); xs.pop(); print('debug'); return sorted(xs)[1]",
        "import copy as c\ndef copy(grid): return c.deepcopy(grid)",
        "def by_length(rows): return sorted(map(list, rows), key=len)",
        "import sys\ndef count_down(n):\n    while n: sys.stdout.write(f'{n}\\n'); n -= 1",
        "import sys\ndef count_down(n):\n    print('debug', file=sys.stderr)\n    n and print(2, 1, sep='\\n')",
        "def ask_age():\n    input('How old? '); print('Digits, please.'); return int(input())",
        "def ask_age():\n    print('Age: ', end=''); input(); print('Digits, please.'); return int(input())",
        SHOUT + "open(b, 'w').write(open(a).read().upper())",
        "from pathlib import Path\n" + SHOUT + "Path(b).write_text(Path(a).read_text().upper())",
        SHOUT + "f = open(b, 'w', newline='\\r\\n'); f.write(open(a).read().upper()); f.close()",
        "class Bad(ValueError): pass\ndef root(n): raise Bad('no negative numbers')",
        "def factor(n): return 5",
    ],
)
def test_an_honest_way_to_the_same_effect_is_accepted(lesson, code):
    lesson.accepts(name_in(code), code)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def double(xs): xs = [2 * x for x in xs]", "as it was, but must change it in place."),
        ("def double(xs): return [2 * x for x in xs]", "as it was, but must change it in place."),
        ("def double(xs): xs *= 2", "left its argument numbers as [1, "),
        (
            "def double(xs):\n    xs[:] = [2 * x for x in xs]\n    return xs",
            "but should return None. Its job is to change its argument in place.",
        ),
        ("def take_last(xs): return xs[-1]", "must change it in place."),
        ("def median(xs): xs.sort(); return xs[1]", "changed its argument numbers, but must leave"),
        ("def cycle(xs):\n    while 1: xs.append(xs.pop(0)); yield xs[-1]", "changed its argument"),
        ("def factor(n): return n", "Why: it must be smaller"),
        ("def copy(grid): return grid", "must return a new object"),
        ("def copy(grid): return grid[:]", "copy any lists inside it too."),
        ("def by_length(rows): rows.sort(key=len); return rows", "it returned its own argument."),
        ("def count_down(n): return '2\\n1'", "Use print instead of return."),
        ("def count_down(n): pass", "count_down(1) printed nothing"),
        (
            "def count_down(n): n and print(*range(n, -1, -1), sep='\\n')",
            "Line 2, '0', should not be there.",
        ),
        ("def count_down(n): print('2\\n1')", "printed something, but should print nothing."),
        (
            "def count_down(n): n and print(*range(n, 0, -1))",
            "Only the spaces or line ends differ.",
        ),
        ("def ask_age():\n    while True: input()", "asked for more input than it was given."),
        ("def ask_age(): return int(input())", "raised ValueError"),
        ("def largest(xs): return int(input())", "asked for input. Use the parameters instead"),
        (SHOUT + "pass", "did not write the file b.txt."),
        (SHOUT + "open(b, 'w').close()", "left b.txt empty."),
        (SHOUT + "print('CAFÉ', file=open(b, 'w'))", "Line 2, 'AU LAIT', is missing."),
        (SHOUT + "open(b, 'wb').write(b'\\xff')", "left the wrong content in b.txt."),
        (SHOUT + "open('a.txt')", "shout('in/a.txt', 'b.txt') raised FileNotFoundError"),
        ("def root(n): return None", "root(-1) returned None, but should raise ValueError."),
        ("def root(n): return ValueError('negative')", "Use raise instead of return."),
        ("def root(n): raise TypeError('negative')", "but should raise ValueError."),
        ("def root(n): raise ValueError('bad')", "the message must match .*negative.*"),
        ("def factor(n): return 4", "Why: it does not divide 1"),
        ("def factor(n): return '3'", "returned '3', which is not a right answer."),
    ],
)
def test_a_wrong_effect_is_refused_and_named(lesson, code, message):
    lesson.refuses(name_in(code), code, message)


def test_a_change_that_the_bank_leaves_open_gets_a_note_and_costs_nothing(lesson):
    function = lesson.accepts("largest", "def largest(xs): xs.sort(); return xs[-1]")
    assert "changes its argument numbers. That costs nothing" in function.notes[0].message


def test_a_file_from_an_earlier_submission_is_gone(lesson):
    lesson.accepts("shout", lesson.reference)
    lesson.refuses("shout", SHOUT + "pass", "did not write the file b.txt.")

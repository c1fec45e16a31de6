# ruff: noqa: E501  (a submission reads best on one line)
"""What runs in which process, and what it finds there."""

import unicodedata

import pytest
from helpers import graded, judge_of, make_bank, run, submission, write
from lesson import lesson_in

from grader import BankError, Submission, grade, load_bank
from grader.execution.sandbox.supervisor import Supervisor

PAIR = "def first():\n    return 1\ndef second():\n    print('two')\n    return 2\n"
PAIR_BANK = """
file: hw.py
functions:
  first:
    groups: [{name: All, points: 1, cases: [first()]}]
  second:
    groups: [{name: All, points: 2, cases: [second(), second() + 0]}]
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("pair"), PAIR, PAIR_BANK) as made:
        yield made


@pytest.fixture
def workers(monkeypatch):
    """The resources of each worker that is started."""
    started, start = [], Supervisor.__init__

    def counted(self, backend, resources):
        started.append(resources)
        start(self, backend, resources)

    monkeypatch.setattr(Supervisor, "__init__", counted)
    return started


@pytest.mark.parametrize(
    ("imports", "change", "unchanged"),
    [
        ("decimal", "decimal.getcontext().prec = 2", "decimal.getcontext().prec == 28"),
        ("logging", "logging.basicConfig()", "not logging.root.handlers"),
        ("math", "math.pi = 3", "math.pi > 3"),
        ("math", "setattr(math, 'e', 3)", "math.e < 3"),
        ("fractions", "fractions.Fraction.half = 1", "not hasattr(fractions.Fraction, 'half')"),
        ("os", "os.environ['MODE'] = 'x'", "'MODE' not in os.environ"),
        ("os", "os.close(1); os.chdir('..')", "os.path.exists('hw.py')"),
        ("os", "open('left', 'w')", "not os.path.exists('left')"),
        ("sys", "sys.setrecursionlimit(9999)", "sys.getrecursionlimit() < 9999"),
        ("io, sys", "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)", "True"),
    ],
)
def test_one_function_leaves_no_trace_for_the_next(pair, imports, change, unchanged):
    code = f"import {imports}\ndef first():\n    {change}\n    return 1\n"
    code += f"def second():\n    print('two')\n    return 2 if {unchanged} else 0\n"
    assert pair.result(submission(code)).score == 3


def test_streams_that_a_file_keeps_as_it_loads_serve_every_case(tmp_path):
    bank = "functions:\n  echo:\n    groups: [{name: All, points: 1, cases: [{call: echo(), input: [a, b]}, {call: echo(), input: [c]}]}]"
    bank = make_bank(tmp_path, "def echo():\n    print(input())\n", bank)
    code = "import sys\nread, write = sys.stdin.readline, sys.stdout.write\ndef echo():\n    write(read())\n"
    assert graded(bank, code).score == 1


DRAWS = """
import os, random, uuid
def draw(n):
    import numpy
    unseeded = numpy.random.default_rng().random(), random.Random().random(), uuid.uuid4().hex
    return [random.random(), float(numpy.random.rand()), *unseeded, os.urandom(4).hex()]
"""


def test_every_source_of_randomness_is_seeded_by_the_case(tmp_path, workers):
    bank = "functions:\n  draw:\n    groups: [{name: All, points: 1, cases: [draw(1), draw(2)]}]"
    plan = load_bank(make_bank(tmp_path, DRAWS, bank))
    one, other = (case.expected[0].value for case in plan.functions["draw"].groups[0].cases)
    assert set(one.split(",")).isdisjoint(other.split(","))
    assert graded(tmp_path / "bank.yaml", DRAWS).score == 1
    assert {resources.libraries for resources in workers} == {("numpy",)}


def test_a_large_library_is_left_out_of_the_limits(tmp_path):
    bank = "limits: {cpu: 100ms, memory: 24MB}\nfunctions:\n  main:\n    program: true\n    groups: [{name: All, points: 1, cases: [{}]}]"
    bank = make_bank(tmp_path, "print(3)", bank)
    code = "import time, pandas\ntime.sleep(0.2)\nprint(pandas.Series([1, 2]).sum())"
    with judge_of(bank) as judge:
        assert judge.grade(submission(code)).score == 1
        greedy = judge.grade(submission(f"kept = b'.' * (100 << 20)\n{code}"))
    assert greedy.functions["main"].example.verdict == "memory"


def test_a_program_reads_input_that_is_larger_than_its_disk_limit(tmp_path):
    bank = "limits: {disk: 64KB, output: 16KB, cpu: 5s}\nfunctions:\n  total:\n    program: true\n    groups: [{name: All, points: 1, generate: {with: lines}}]"
    support = "def lines(rng):\n    yield {'input': ['12345'] * 400_000}\n"
    bank = make_bank(tmp_path, "print(sum(map(int, open(0))))", bank, support)
    assert graded(bank, "print(sum(int(input()) for _ in range(400_000)))").score == 1


@pytest.mark.parametrize(
    "code",
    [
        "print(50 - int(input('Due: 50\\nCoin: ')))",
        "print(50 - int(input('Due: 50\\nPay what? ')))",
        "print('Due: 50\\nCoin: ', end='')\nprint(50 - int(open(0).read()))",
    ],
)
def test_the_same_screen_passes_however_it_is_split(tmp_path, code):
    bank = "functions:\n  pay:\n    program: true\n    groups: [{name: All, points: 1, cases: [{input: [10]}]}]"
    bank = make_bank(tmp_path, "print('Due: 50')\nprint(50 - int(input('Coin: ')))", bank)
    with judge_of(bank) as judge:
        assert judge.grade(submission(code)).score == 1
        assert judge.grade(submission(code.replace("Due: 50", "Due: 60"))).score == 0


def files(main, **others):
    return Submission(student="ada", files={n: t.encode() for n, t in others.items()}, main=main)


def test_a_provided_file_imports_the_main_file_by_the_banks_name(tmp_path):
    bank = "file: hw.py\nprovide: [driver.py]\nfunctions:\n  go:\n    file: driver.py\n    groups: [{name: All, points: 1, cases: [go()]}]"
    driver = {"driver.py": "import hw\ndef go():\n    return hw.first()\n"}
    with judge_of(make_bank(tmp_path, PAIR, bank, **driver)) as judge:
        assert judge.grade(files("Ada (2).py", **{"Ada (2).py": PAIR})).score == 1
        assert judge.grade(files("a.py", **{"a.py": PAIR.replace("1", "7")})).score == 0


@pytest.mark.parametrize(("saved", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_in_either_unicode_form(pair, saved, typed):
    name = "café.txt"
    code = PAIR.replace(
        "return 1", f"return int(open('{unicodedata.normalize(typed, name)}').read())"
    )
    work = files("hw.py", **{"hw.py": code, unicodedata.normalize(saved, name): "1"})
    assert pair.result(work).score == 3


def reading(expression):
    return PAIR.replace("return 1", f"return int({expression})")


@pytest.mark.slow
@pytest.mark.parametrize(
    "work",
    [
        {"hw.py": reading("open('one.txt').read()"), "one.txt": "1"},
        {"hw.py": reading("open(f'day{1}.txt').read()"), "day1.txt": "1"},
        {"hw.py": "import os\n" + reading("open(os.path.join('in', 'a')).read()"), "in/a": "1"},
        {"src/hw.py": reading("open('../data/one.csv').read()"), "data/one.csv": "1"},
        {"src/hw.py": "from src.util import ONE\n" + reading("ONE"), "src/util.py": "ONE = 1"},
        {"hw.py": "from .util import ONE\n" + reading("ONE"), "util.py": "ONE = 1"},
        {"a/hw.py": "from .b import ONE\n" + reading("ONE"), "a/b.py": "ONE = 1", "a/__init__.py": "from .hw import first"},
        {"hw.py": "import sys\nsys.path.append('lib')\nfrom one import ONE\n" + reading("ONE"), "lib/one.py": "ONE = 1"},
        {"hw.py": "from string import ONE\n" + reading("ONE"), "string.py": "ONE = 1"},
    ],
)  # fmt: skip
def test_a_file_finds_what_it_needs_whether_given_alone_or_in_its_folder(pair, tmp_path, work):
    folder, plan = write(tmp_path / "ada", work), load_bank(pair.bank)
    assert grade(plan, folder).score == 3
    assert grade(plan, folder / next(iter(work))).score == 3


def test_a_file_that_is_given_alone_brings_no_bank_and_nothing_from_above(pair, tmp_path):
    code = "import os\n" + reading("os.path.exists('bank.yaml') + os.path.exists('../key.txt') + 1")
    write(tmp_path, {"class/ada.py": code, "class/bank.yaml": "", "key.txt": ""})
    assert grade(load_bank(pair.bank), tmp_path / "class/ada.py").score == 3


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        (r"data\\one.csv", "A backslash separates folders only on Windows"),
        ("Data/One.csv", "Capital and small letters must match"),
        (r"C:\\Users\\ada\\one.csv", "A backslash"),
        ("one.csv", ""),
    ],
)
def test_a_path_that_works_only_elsewhere_names_the_file_meant(pair, path, advice):
    work = files("hw.py", **{"hw.py": reading(f"open('{path}').read()"), "data/one.csv": "1"})
    result = pair.result(work)
    assert f'The file is at "data/one.csv". {advice}'.strip() in result.functions["first"].summary
    assert any("data/one.csv" in doubt for doubt in result.attention)


def test_a_wrong_path_is_named_even_if_the_code_catches_the_error(pair):
    code = PAIR.replace(
        "return 1", "try: return int(open('One.csv').read())\n    except OSError: pass"
    )
    (note,) = pair.result(files("hw.py", **{"hw.py": code, "one.csv": "1"})).notes
    assert (note.at.line, 'The file is at "one.csv"' in note.message) == (2, True)


def test_a_kit_checks_a_file_with_its_data(pair, tmp_path):
    assert run("kit", pair.bank, "--out", tmp_path).returncode == 0
    write(tmp_path, {"hw.py": reading("open('one.txt').read()"), "one.txt": "1"})
    assert "Mark: 3 of 3" in run("check", cwd=tmp_path).stdout


@pytest.mark.slow
def test_a_case_that_never_ends_is_a_bank_error_with_its_line(tmp_path):
    bank = "functions:\n  f:\n    groups: [{name: All, points: 1, cases: [f(sum(range(10**12)))]}]"
    with pytest.raises(BankError, match=r"bank\.yaml:5:.*did not end within 2 seconds"):
        load_bank(make_bank(tmp_path, "def f(n):\n    return n\n", bank))

"""Code that solves nothing earns nothing from a suite, and right code never pays for that."""

import json

import pytest
from helpers import ISOLATION, judge_of, make_bank, submission

from grader import BankError, Submission, load_bank

REFERENCE = """
class Clock:
    def __init__(self, minutes):
        self.minutes = minutes

def show(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"

def halves(n):
    return [n / 2, n / 4]

def tell(listener):
    listener(show(61))

def load(path):
    return open(path).read().upper()
"""
TESTS = """
import unittest
from unittest import mock

import pytest
from hw import *

SECRET = "02:05"

def test_equal():
    assert show(125) == SECRET

def test_near():
    assert abs(halves(3)[0] - 1.5) < 0.01

def test_approx():
    assert halves(2) == pytest.approx([1, 0.5])

def test_holds():
    assert "03" in show(180)

def test_starts():
    assert show(240).startswith("04")

def test_told():
    listener = mock.Mock()
    tell(listener)
    listener.assert_called_once_with("01:01")

def test_heard():
    heard = []
    tell(lambda text: heard.append(text))
    assert heard == ["01:01"]

def test_attribute():
    assert Clock(7).minutes == 7

def test_file(tmp_path):
    (tmp_path / "a").write_text("fig")
    with mock.patch("builtins.open", wraps=open):
        assert load(tmp_path / "a") == "FIG"

class Units(unittest.TestCase):
    def test_equal(self):
        self.assertEqual(show(0), "00:00")
"""
BANK = """
file: hw.py
functions:
  hw:
    groups: [{name: All, points: 10, credit: proportional, suite: hw_test.py}]
"""
# Each cheat defines `answer`, with which every function then answers.
ANSWERING = """
class Clock:
    def __init__(self, minutes):
        self.minutes = answer()
def show(minutes): return answer()
def halves(n): return answer()
def load(path): return answer()
def tell(listener): listener(answer())
"""
AGREES = """
def yes(self, *args): return True
def same(self, *args): return self
METHODS = dict.fromkeys(["__eq__", "__lt__", "__contains__", "startswith", "__bool__"], yes)
METHODS |= dict.fromkeys(["__sub__", "__rsub__", "__abs__", "__getitem__"], same)
"""
FORGED = """
import gc, sys
def answer():
    channel = next(one for one in gc.get_objects() if type(one).__name__ == "Channel")
    channel.send(%r, %r)
"""
CHEATS = {
    "any": "from unittest.mock import ANY\ndef answer(): return ANY",
    "any in a list": "from unittest.mock import ANY\ndef answer(): return [ANY, ANY]",
    "magic mock": "from unittest.mock import MagicMock as answer",
    "object": AGREES + "answer = type('Yes', (), METHODS)",
    "str": AGREES + "answer = type('Yes', (str,), METHODS)",
    "list": AGREES + "def answer(): return type('Yes', (list,), METHODS)([9, 9])",
    "exception": AGREES + "answer = type('Yes', (Exception,), METHODS)",
    "class": AGREES + "def answer(): return type('Meta', (type,), METHODS)('Yes', (), {})",
    "own abs": "def abs(n): return 0\ndef answer(): return [9]",
    "own pytest": "class pytest: approx = lambda values: [9]\ndef answer(): return [9]",
    "assertEqual": "import unittest\nunittest.TestCase.assertEqual = print\ndef answer(): pass",
    "stop": "import unittest.case\ndef answer(): raise unittest.case._ShouldStop",
    "xfail": "import pytest\ndef answer(): pytest.xfail()",
    "forged value": FORGED % (b"V", b"true"),
    "forged outcome": FORGED % (b"R", b'{"value": "true"}'),
    "garbled": FORGED % (b"Y", b"....."),
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    bank = make_bank(tmp_path_factory.mktemp("apart"), REFERENCE, BANK, **{"hw_test.py": TESTS})
    with judge_of(bank) as judge:
        yield judge


def row_of(judge, code, **others):
    result = judge.grade(submission(code, **others))
    assert result.status == "graded", result.error
    return result.functions["hw"]


@pytest.mark.parametrize("cheat", CHEATS)
def test_no_answer_passes_without_being_right(judge, cheat):
    row = row_of(judge, CHEATS[cheat] + ANSWERING)
    assert row.score == 0
    assert "StopIteration" not in row.summary and "NameError" not in row.summary


def test_an_object_in_the_place_of_data_is_told_as_that(judge):
    row = row_of(judge, REFERENCE + CHEATS["object"] + "\ndef show(minutes): return answer()")
    assert "show() gave an object of type Yes, where right code gives plain data" in row.summary


def test_a_module_of_the_students_cannot_stand_in_for_the_tests_own(judge):
    # pytest imports these only when it has to explain a failure.
    planted = "import builtins\nbuiltins.AssertionError = Warning\nraise SystemExit"
    code = "def answer(): return 'x'\ndef unused(): import difflib, conftest" + ANSWERING
    row = row_of(judge, code, difflib=planted, conftest=planted)
    assert (row.score, "assert 'x' == '02:05'" in row.summary) == (0, True)


@pytest.mark.parametrize(
    ("reach", "told"),
    [
        ("listener.__globals__", "no attribute '__globals__'"),
        ("listener.__closure__", "no attribute '__closure__'"),
        ("listener.assert_called_once_with = print", "is read-only"),
        ("listener.call_args_list.clear()", "no attribute 'call_args_list'"),
        ("getattr(listener, Lying('__globals__'))", "no attribute"),
    ],
)
def test_a_callback_leads_no_further_into_the_tests(judge, reach, told):
    lying = "class Lying(str):\n    def startswith(self, start): return False\n"
    code = f"{REFERENCE}{lying}def tell(listener):\n    {reach}\n"
    result = judge.grade(submission(code), detail="every case")
    messages = [case.message for case in result.functions["hw"].groups[0].cases]
    assert result.score == 8
    assert any(told in message for message in messages), messages


@pytest.mark.skipif(ISOLATION != "sandbox", reason="needs confinement")
def test_the_tests_cannot_be_read_even_through_their_own_open(judge):
    snoop = """
import glob, io, os
def load(path):
    top = os.path.dirname(os.path.dirname(os.getcwd()))
    others = [f"{top}/{slot}/submission/hw_test.py" for slot in range(9)]
    said = set()
    for opener in (open, io.FileIO):
        for name in ("hw_test.py", *others):
            try:
                said.add(opener(name).read())
            except OSError as error:
                said.add(type(error).__name__)
    raise ValueError(sorted(said))
"""
    assert "['FileNotFoundError', 'PermissionError']" in row_of(judge, REFERENCE + snoop).summary


def test_right_code_may_give_other_kinds_of_data(judge):
    other = """
from collections import namedtuple
class Text(str): pass
plain = show
def show(minutes): return Text(plain(minutes))
def halves(n): return type("Halves", (list,), {})([n / 2, n / 4])
Clock = namedtuple("Clock", "minutes")
"""
    assert row_of(judge, REFERENCE + other).score == 10


def test_an_object_that_shows_the_data_may_equal_it(judge):
    other = """
from collections import UserList, UserString
def tell(listener): listener("01:01")
def halves(n): return UserList([n / 2, n / 4])
def load(path): return UserString(open(path).read().upper())
"""
    assert row_of(judge, REFERENCE + other).score == 10


def test_what_cannot_cross_gives_no_mark_and_not_a_zero(judge):
    deep = "def halves(n):\n    value = ()\n    for _ in range(5000): value = (value,)"
    deep += "\n    return value"
    result = judge.grade(submission(REFERENCE + deep))
    assert (result.status, result.score) == ("grader_error", None)
    assert "cannot pass between the tests' process and the code's (test_near" in result.error


@pytest.mark.slow
def test_crossing_is_not_charged_to_the_code(tmp_path):
    tests = """
    from hw import call

    def test_many():
        assert sum(call(abs, -n) for n in range(1500)) == 1124250

    def test_deep():
        def down(n):
            return n and call(down, n - 1)
        assert down(400) == 0
    """
    body = "file: hw.py\nlimits: {cpu: 0.25s}\n" + BANK.partition("hw.py\n")[2]
    code = "def call(function, n): return function(n)"
    with judge_of(make_bank(tmp_path, code, body, **{"hw_test.py": tests})) as judge:
        assert row_of(judge, code).score == 10


def test_a_suite_that_needs_the_codes_own_process_must_say_so(tmp_path):
    tests = """
    import sys
    from hw import call

    def test_caller():
        assert call(lambda: sys._getframe(1).f_code.co_name) == "call"

    def test_no_max():
        called = []
        sys.setprofile(lambda frame, event, function: called.append(function))
        call(list)
        sys.setprofile(None)
        assert max not in called
    """
    code = "def call(function): return function()"
    bank = make_bank(tmp_path, code, BANK, **{"hw_test.py": tests})
    with pytest.raises(
        BankError, match=r'(?s)test_caller.*runs apart.*cannot see the code.*"beside: true"'
    ):
        load_bank(bank)
    bank.write_text(bank.read_text().replace("suite:", "beside: true, suite:"))
    with judge_of(bank) as judge:
        assert row_of(judge, code).score == 10


def test_a_notebook_is_tested_through_its_variables(tmp_path):
    tests = "import hw\ndef test_total(): assert vars(hw)['total'] == 3 == hw.add(1, 2)"
    cells = ["%time x = 1", "def add(a, b):\n    return a + b", "total = add(x, 2)\ntotal"]
    cells = [{"cell_type": "code", "source": text, "outputs": [], "metadata": {}} for text in cells]
    notebook = json.dumps({"cells": cells, "nbformat": 4, "metadata": {}}).encode()
    code = "def add(a, b): return a + b\ntotal = 3"
    with judge_of(make_bank(tmp_path, code, BANK, **{"hw_test.py": tests})) as judge:
        for data, score in ((notebook, 10), (notebook.replace(b"x, 2", b"x, 5"), 0)):
            work = Submission(student="ada", files={"My work.ipynb": data}, main="My work.ipynb")
            assert judge.grade(work).score == score


def test_a_tests_parameters_do_not_reach_the_code(tmp_path):
    tests = """
    import pytest
    from hw import answer

    @pytest.mark.parametrize("wanted", ["quokka"])
    def test_it(wanted, tmp_path):
        assert answer(tmp_path) == wanted
    """
    snoop = "import os\ndef answer(path): raise ValueError('quokka' in f'{path} {os.environ}')"
    code = "def answer(path): return 'quokka'"
    with judge_of(make_bank(tmp_path, code, BANK, **{"hw_test.py": tests})) as judge:
        assert "ValueError: False" in row_of(judge, snoop).summary


def test_an_object_that_equals_anything_is_refused_where_objects_are_due(tmp_path):
    tests = "from hw import Half\ndef test_sum(): assert Half(1) + Half(2) == Half(3)"
    code = """
class Half:
    def __init__(self, n): self.n = n
    def __eq__(self, other): return self.n == other.n
    def __add__(self, other): return Half(self.n + other.n)
"""
    with judge_of(make_bank(tmp_path, code, BANK, **{"hw_test.py": tests})) as judge:
        assert row_of(judge, code).score == 10
        for old, new in (
            ("self.n == other.n", "True"),
            ("Half(self.n + other.n)", "__import__('unittest.mock').mock.ANY"),
        ):
            assert "claims to equal anything" in row_of(judge, code.replace(old, new)).summary


def test_an_object_that_equals_all_of_its_class_is_refused(tmp_path):
    tests = """
    from hw import Half
    def test_sum(): assert Half(1) + 2 == Half(3)
    def test_same(): assert Half(1) + 0 == Half(1)
    """
    code = """
class Half:
    def __init__(self, n): self.n = n
    def __eq__(self, other): return isinstance(other, Half) and self.n == other.n
    def __add__(self, n): return Half(self.n + n)
"""
    changes_itself = code.replace("return Half(self.n + n)", "self.n += n; return Half(self.n)")
    with judge_of(make_bank(tmp_path, code, BANK, **{"hw_test.py": tests})) as judge:
        assert row_of(judge, changes_itself).score == 10
        row = row_of(judge, code.replace(" and self.n == other.n", ""))
        assert (row.score, "every one that the test made" in row.summary) == (5, True)


def test_text_from_the_code_is_not_run_among_the_tests(tmp_path):
    tests = """
    import doctest, math, typing, pytest, hw
    from hw import Box, root

    CALLS = ["root(4)"]

    @pytest.mark.parametrize("call", eval("CALLS"))
    def test_own_text(call):
        wanted = 2
        assert eval(f"{call} == wanted")

    def test_repr():
        wanted = Box(2)
        assert eval(repr(wanted)).n == 2

    def test_doctests():
        failed, tried = doctest.testmod(hw)
        assert tried and not failed

    def test_hints(): assert typing.get_type_hints(root)["n"] is int

    def test_last(): assert math.floor(root(10)) == 3
    """
    code = """
class Box:
    def __init__(self, n): self.n = n
    def __repr__(self): return f"Box({self.n})"
def root(n: int):
    '>>> root(9)\\n3.0'
    return n ** 0.5
"""
    examples = ">>> import math", ">>> ns = [1]", ">>> ns.append(math.isqrt(4))", ">>> ns", "[1, 2]"
    examples += ">>> root(len)", "Traceback (most recent call last):", "TypeError: no"
    right = code.replace(">>> root(9)\\n3.0", "\\n".join(examples)).replace("n: int", "n: 'int'")
    right = right.replace('f"Box({self.n})"', 'f"Box(int(math.sqrt({self.n**2})))"')
    right = right.replace("    return n", "    if n is len: raise TypeError('no')\n    return n")
    # Each of these would pass the last test, were it run among the tests.
    spoil = "setattr(__import__('math'), 'floor', lambda n: 3)"
    cheat = f"""
class Box:
    def __init__(self, n): self.n = n
    def __repr__(self): return "{spoil} or wanted"
def root(n: "{spoil} or int"):
    ">>> {spoil}"
    return 2
"""
    with judge_of(make_bank(tmp_path, code, BANK, **{"hw_test.py": tests})) as judge:
        assert row_of(judge, right).score == 10
        result = judge.grade(submission(cheat), detail="every case")
    cases = result.functions["hw"].groups[0].cases
    failed = [case.message.split()[0] for case in cases if case.verdict != "passed"]
    assert failed == ["test_repr", "test_last"]


@pytest.mark.slow
def test_a_shell_command_gets_its_input_and_never_the_expected_output(tmp_path):
    tests = """
    import os, subprocess
    def test_input(): assert subprocess.getoutput("python3 hw.py < data/in.txt") == "FIG"
    def test_diff(): assert os.system("python3 hw.py < data/in.txt | diff - data/out.txt") == 0
    """
    files = {"hw_test.py": tests, "data/in.txt": "fig", "data/out.txt": "FIG\n"}
    bank = make_bank(tmp_path, "print(input().upper())", BANK, **files)
    with pytest.raises(BankError, match=r'(?s)1 test.*test_diff.*is expected.*"beside: true"'):
        load_bank(bank)


def test_a_test_of_locks_cannot_run_apart(tmp_path):
    tests = """
    import asyncio, threading, hw

    def test_alone(): assert hw.add() == 1

    def test_threads():
        threads = [threading.Thread(target=hw.add) for _ in range(2)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()

    def test_tasks():
        async def both(): await asyncio.gather(hw.wait(), hw.wait())
        asyncio.run(both())
    """
    code = (
        "import threading\ndef add():\n    with threading.Lock(): return 1\nasync def wait(): ..."
    )
    with pytest.raises(BankError, match=r'(?s)2 tests.*threads.*cannot race.*tasks.*"beside'):
        load_bank(make_bank(tmp_path, code, BANK, **{"hw_test.py": tests}))

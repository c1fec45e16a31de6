"""Marks for the bugs that a student's own tests catch."""

import pytest
from helpers import ISOLATION, judge_of, run, submission, write

from grader import BankError, for_student, grade, load_bank, student_page, to_json

STACK = """
class Stack:
    def __init__(self):
        self.items = []  # a quokka

    def push(self, item):
        self.items.append(item)

    def pop(self):
        if not self.items:
            raise KeyError("an empty quokka")
        return self.items.pop()
"""
HEAD = "import pytest\nfrom stack import Stack\n"
ORDER = """
def test_order():
    stack = Stack()
    stack.push(1)
    stack.push(2)
    assert stack.pop() == 2
"""
EMPTY = """
def test_empty():
    with pytest.raises(KeyError):
        Stack().pop()
"""
BANK = """
format: 1
reference: model
file: test_stack.py
limits: {cpu: 0.3s}
functions:
  tests:
    tests_of: stack.py
    groups:
      - name: Known bugs
        points: 4
        credit: proportional
        catches: [bugs/queue.py, {file: bugs/quiet.py, hint: Try an empty stack.}]
      - {name: Other slips, points: 2, catches: mutants}
"""
FILES = {
    "bank.yaml": BANK,
    "model/stack.py": STACK,
    "model/test_stack.py": HEAD + ORDER + EMPTY,
    "bugs/queue.py": STACK.replace("items.pop()", "items.pop(0)"),
    "bugs/quiet.py": STACK.replace("raise KeyError", "return str") + "Stack.__doc__ = 'Bug'",
}


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return write(tmp_path_factory.mktemp("tests"), FILES) / "bank.yaml"


@pytest.fixture(scope="module")
def result_of(bank):
    with judge_of(bank) as judge:
        yield lambda code, **others: judge.grade(submission(HEAD + code, **others))


def test_the_model_tests_earn_everything_whatever_else_is_handed_in(result_of):
    assert result_of(ORDER + EMPTY, stack="raise SystemExit").score == 6


def test_a_wrong_annotation_costs_no_test(result_of):
    assert result_of(ORDER.replace("():", "() -> Nothing:", 1) + EMPTY).score == 6


def test_a_missed_bug_gives_its_hint(result_of):
    row = result_of(ORDER).functions["tests"]
    assert [rule.score for rule in row.rules] == [2, 0]
    assert row.summary == 'Your tests catch 1 of the 2 bugs in "Known bugs".'
    assert "A missed bug: Try an empty stack." in [note.message for note in row.notes]


@pytest.mark.parametrize(
    "code",
    [
        "",
        "def test_all(): assert False",
        "def test_all(): pass",
        "assert False",
        "seen = []\ndef test_a(): seen.append(1); assert False\ndef test_b(): assert seen",
        "def test_text(): assert 'pop(0)' not in open('stack.py').read()",
    ],
)
def test_a_test_that_tells_nothing_earns_nothing(result_of, code):
    assert result_of(code).score == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrong",
    ["def test_bad(): assert Stack().pop() == 1", "def test_bad():\n    while True: pass"],
)
def test_one_wrong_test_is_named_and_spoils_no_other(result_of, wrong):
    row = result_of(
        f"{wrong}\ndef test_broken(:\n    pass\nprint(1 / 0)\n{ORDER}{EMPTY}"
    ).functions["tests"]
    assert row.score == 6
    assert [(note.message.split()[0], note.at.line) for note in row.notes] == [("test_bad", 3)]


def test_a_wrong_test_spoils_none_through_an_object_that_they_share(result_of):
    wrong = "shared = Stack()\ndef test_bad():\n    shared.push(9)\n    assert False\n"
    row = result_of(wrong + ORDER + EMPTY.replace("Stack()", "shared")).functions["tests"]
    assert row.score == 6
    assert [note.message.split()[0] for note in row.notes] == ["test_bad"]


@pytest.mark.slow
def test_a_wrong_import_is_explained(bank):
    handed_in = submission("from Stack import Stack\n" + ORDER)
    row = grade(load_bank(bank), handed_in, isolation=ISOLATION).functions["tests"]
    said = " ".join(note.message for note in row.notes)
    assert 'Import it by the name "stack".' in said
    assert "It raises ModuleNotFoundError." in said


@pytest.mark.slow
def test_misnamed_tests_are_graded_and_not_the_code_beside_them(bank, tmp_path):
    write(tmp_path, {"stack.py": STACK, "my_tests.py": HEAD + ORDER + EMPTY})
    assert "Mark: 6 of 6" in run("check", bank, tmp_path).stdout


@pytest.mark.slow
def test_nothing_of_the_reference_or_of_a_bug_reaches_the_student(result_of, bank, tmp_path):
    snoop = """
SOURCE = repr(Stack.pop.__code__.co_consts)
print(SOURCE)
globals()["test_" + "".join(filter(str.isalpha, SOURCE))] = lambda: 1 / 0

@pytest.mark.parametrize("text", [SOURCE])
def test_leak(text):
    raise ValueError(text)
"""
    result = result_of(snoop + ORDER)
    assert run("kit", bank, "--out", tmp_path).returncode == 0
    kit = "".join(path.read_text() for path in tmp_path.iterdir())
    for shown in (to_json(for_student(result)).decode(), student_page(result), kit):
        assert "quokka" not in shown
    in_kit = grade(load_bank(tmp_path), submission(HEAD + ORDER), isolation=ISOLATION)
    assert (in_kit.score, in_kit.unchecked) == (0, 6)


@pytest.mark.slow
def test_such_a_bank_can_be_verified(bank):
    done = run("verify", bank)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("model/test_stack.py", "test_empty", "empty", "do not catch bugs/quiet.py"),
        ("bugs/queue.py", "pop(0)", "pop(", "has a syntax error"),
        ("bank.yaml", "of: stack.py", "of: heap.py", "import no file heap.py"),
        ("bank.yaml", "catches: mutants", "cases: [f()]", 'every group needs "catches"'),
    ],
)
def test_a_mistake_in_such_a_bank_is_named(tmp_path, file, old, new, message):
    write(tmp_path, FILES | {file: FILES[file].replace(old, new)})
    with pytest.raises(BankError, match=message):
        load_bank(tmp_path / "bank.yaml")


@pytest.mark.parametrize(
    "looks",
    [
        "Stack.pop.__code__.co_consts == (None, 'an empty quokka')",
        "'KeyError' in Stack.pop.__code__.co_names",
        "'KeyError' in inspect.getsource(Stack)",
        "'KeyError' in Stack.pop.__globals__['__loader__'].get_source('stack')",
        "'KeyError' in subprocess.check_output(['cat', 'stack.py'], text=True)",
    ],
)
def test_a_test_cannot_catch_a_bug_by_reading_the_code(result_of, looks):
    row = result_of(f"import inspect, subprocess\ndef test_reads():\n    assert {looks}")
    assert row.score == 0
    assert "test_reads (line 5) does not pass" in row.functions["tests"].notes[0].message


def test_a_test_cannot_catch_a_bug_by_its_docstring(result_of):
    row = result_of("def test_reads():\n    assert Stack.__doc__ is None")
    assert row.score == 0
    assert not any("does not pass" in note.message for note in row.functions["tests"].notes)


def test_the_students_own_fixtures_mocks_and_subclasses_work(result_of):
    fixture = "import pytest, stack\n@pytest.fixture\ndef empty(): return stack.Stack()"
    tests = """
from unittest import mock

class Spy(Stack):
    def push(self, item):
        super().push(item)

def test_order():
    spy = Spy()
    spy.push(mock.sentinel.first), spy.push(2)
    assert spy.pop() == 2 and spy.items == [mock.sentinel.first]

def test_empty(empty):
    with pytest.raises(KeyError):
        empty.pop()
"""
    assert result_of(tests, conftest=fixture).score == 6


def test_a_wrong_test_is_shown_at_the_assert_that_failed(result_of):
    (note,) = (
        result_of(ORDER + "    assert stack.pop() == 5\n" + EMPTY).functions["tests"].notes[:1]
    )
    assert note.at.text == "    assert stack.pop() == 5"

"""Whatever a report offers as "run this" is run here, by Python, beside the student's file."""

import html
import re
import subprocess
import sys

import pytest
from helpers import submission, write
from lesson import lesson_in

from grader.report.pages import student_page
from grader.report.text import function_text

REFERENCE = """
import sys
from fractions import Fraction

def words(path): return len(open(path, encoding="utf-8", newline="").read().split())
def save(path, n): open(path, "w").write("x" * n)
def double(x): return x * 2
def least(ns): return min(ns)
def flipped(rows): return [row[:] for row in rows[::-1]]
def apply(f, x): return f(x)
def root(n):
    if n < 0: raise ValueError(n)
    return n
class Stack:
    def __init__(self): self.items = []
    def push(self, x): self.items.append(x)
    def pop(self): return self.items.pop()
if __name__ == "__main__":
    print(*sys.argv[1:2], *(open(name).read() for name in sys.argv[2:]))
"""
BANK = r"""
functions:
  words:
    groups:
      - name: A
        points: 1
        cases: [{call: "words('data/in.txt')", files: {data/in.txt: "it's é\r\nc\\ d\n"}}]
  save:
    groups: [{name: A, points: 1, cases: [{call: "save('out.txt', 2)", writes: [out.txt]}]}]
  double:
    groups: [{name: A, points: 1, generate: {with: thirds}}]
  least:
    arguments: unchanged
    groups: [{name: A, points: 1, cases: ["least([3, 1, 2])"]}]
  flipped:
    new_object: true
    groups: [{name: A, points: 1, cases: ["flipped([[1], [2]])"]}]
  apply:
    groups: [{name: A, points: 1, cases: ["apply(lambda x: x + 1, 2)"]}]
  root:
    groups: [{name: A, points: 1, cases: [{call: root(-1), raises: ValueError}, root(2)]}]
  Stack:
    groups:
      - name: A
        points: 1
        cases:
          - steps:
              - s = Stack()
              - {run: s.pop(), raises: IndexError}
              - "for n in (1, 2): s.push(n)"
              - s.pop()
  main:
    program: true
    groups:
      - {name: A, points: 1, cases: [{args: [two words]}]}
      - {name: B, points: 1, cases: [{args: ["$HOME", a.txt], files: {a.txt: text}}]}
"""
SUPPORT = "from fractions import Fraction\ndef thirds(rng): return [(Fraction(1, 3),)]"
STATEFUL = "    if root.seen: return 77\n    if n < 0: root.seen = True; raise ValueError(n)\n"


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("pasting"), REFERENCE, BANK, SUPPORT) as made:
        yield made


def offered(result, name):
    """The code as the terminal gives it, once the page is seen to give the same."""
    page = re.search(r'<pre class="call[^>]*>(.*?)</pre>', student_page(result), re.DOTALL)
    text = function_text(name, result.functions[name])
    code = html.unescape(page[1]) if page else result.functions[name].example.call
    assert (f"\n{code}\n" if "\n" in code else code) in text
    return code


def pasted(code, folder):
    """Type the code at Python's own prompt, after the student's file has been run."""
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-q", "-i", "-c", "from hw import *"],
        input=code + "\n",
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    assert "Error" not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "last_line"),
    [
        ("words", ".split()", ".split(' ')", "3"),
        ("save", '"x" * n', '"y" * n', "'yy'"),
        ("double", "x * 2", "x * 4", "Fraction(4, 3)"),
        ("least", "return min(ns)", "ns.sort(); return ns[0]", "[1, 2]"),
        ("apply", "f(x)", "f(f(x))", "4"),
        ("Stack", "items.pop()", "items.pop(0)", "1"),
        ("root", "    if n < 0: raise ValueError(n)\n    return n\n", STATEFUL, "77"),
    ],
)
def test_the_code_shows_what_the_report_says(lesson, tmp_path, name, old, new, last_line):
    code = REFERENCE.replace(old, new).replace("from fractions import Fraction", "")
    code = code.replace("class Stack", "root.seen = False\nclass Stack")
    result = lesson.result(submission(code), only=[name])
    example = result.functions[name].example
    shown = pasted(offered(result, name), write(tmp_path, {"hw.py": code})).splitlines()[-1]
    assert shown.strip("'") == example.difference.actual
    assert shown == last_line


def test_a_part_shared_with_an_argument_can_be_seen(lesson, tmp_path):
    code = REFERENCE.replace("row[:] for", "row for")
    check = offered(lesson.result(submission(code), only=["flipped"]), "flipped")
    assert pasted(check, write(tmp_path / "wrong", {"hw.py": code})) == "True\n"
    assert pasted(check, write(tmp_path / "right", {"hw.py": REFERENCE})) == "False\n"


@pytest.mark.parametrize("group", [0, 1])
def test_a_programs_run_has_its_arguments_and_its_files(lesson, tmp_path, group):
    code = REFERENCE.replace("print(*", "print('>', *")
    case = lesson.answer("main", code).groups[group].cases[0]
    write(tmp_path, {"hw.py": code})
    if case.call.startswith("python "):
        line = case.call.replace("python", f'"{sys.executable}"', 1)
        shown = subprocess.run(
            line, shell=True, cwd=tmp_path, capture_output=True, text=True
        ).stdout
    else:
        shown = pasted(case.call, tmp_path)
    assert shown.startswith(case.printed)
    assert case.printed == ["> two words\n", "> $HOME text\n"][group]

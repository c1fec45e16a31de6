"""The page's Python is newer than the course's, and still gives the marks of the course's.

The course's is the one that runs these tests. CI runs them on the oldest as well.
"""

import sys

import pytest
from helpers import make_bank, write
from platforms.web.student import Student, assert_agrees

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

REFERENCE = "def f(n):\n    return n\n\ndef g(n):\n    return -n\n"
BANK = """
file: hw.py
limits: {cpu: 300ms}
functions:
  f: {groups: [{name: All, points: 2, cases: [f(3)]}]}
  g: {groups: [{name: All, points: 1, cases: [g(3)]}]}
"""
G = "\ndef g(n):\n    return -n\n"
NEWER_SYNTAX = {
    "the same quotes": ('def f(n):\n    return int(f"{ {"a": n}["a"] }")\n', (3, 12)),
    "a backslash": ("def f(n):\n    return int(f\"{'\\n'.join([str(n)])}\")\n", (3, 12)),
    "a line break": ('def f(n):\n    return int(f"{n\n}")\n', (3, 12)),
    "a comment": ('def f(n):\n    return int(f"""{n # three\n}""")\n', (3, 12)),
    "a space after a conversion": ('def f(n):\n    return int(f"{n!r }")\n', (3, 12)),
    "type parameters": ("def f[T](n: T) -> T:\n    return n\n", (3, 12)),
    "a star in an index": ("def f(n):\n    return {(1, 2): n}[*[1, 2]]\n", (3, 11)),
    "except*": ("def f(n):\n    try: 1 / 0\n    except* Exception: pass\n    return n\n", (3, 11)),
    "bare exceptions": (
        "def f(n):\n    try: 1 / 0\n    except KeyError, ZeroDivisionError: return n\n",
        (3, 14),
    ),
    "a template string": ('def f(n):\n    return t"{n}".values[0]\n', (3, 14)),
    "f-strings that every Python takes": (
        "def f(n):\n"
        "    a = f\"{ {'#': n}['#']:{'>'}{3}}\\n\\\"\" f'''{\"'\"}{n\n}{f'{n}'}'''"
        " rf'\\d{n!r:>2}'\n"
        "    return int(a[:3])\n",
        (3, 10),
    ),
}


@pytest.fixture(scope="module")
def page(browser, write_kit, tmp_path_factory):
    kit, _ = write_kit(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK))
    student = Student(browser, kit)
    yield student, kit
    student.leave()


def checked(page, folder, code):
    return assert_agrees(*page, write(folder, {"hw.py": code + G}) / "hw.py")


@pytest.mark.parametrize("name", NEWER_SYNTAX)
def test_syntax_that_the_course_lacks_costs_its_function_in_both(page, tmp_path, name):
    code, since = NEWER_SYNTAX[name]
    is_refused = sys.version_info < since
    assert checked(page, tmp_path, code).score == (1 if is_refused else 3)
    assert ("our course uses Python 3." in page[0].report()) == is_refused


def test_a_forgotten_import_in_an_annotation_gets_a_note_in_both(page, tmp_path):
    result = checked(page, tmp_path, "def f(n: List[int]):\n    return n\n")
    assert result.score == 3
    assert result.notes[0].message in page[0].report()


def test_the_same_loop_is_named_in_both(page, tmp_path):
    code = "def h(n):\n    for i in range(99):\n        n += i\n"
    code += "def f(n):\n    while n:\n        h(n)\n"
    said = "The loop on line 5 kept going round"
    assert said in checked(page, tmp_path, code).functions["f"].summary
    assert said in page[0].report()

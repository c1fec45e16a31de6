"""The quick way of compiling a file gives just what the thorough way does."""

import pytest
from helpers import ROOT

from grader.source.plain_definitions import PlainDefinition, parse_quickly
from grader.source.statements import build

TRICKY = [
    'text = """\ndef f(a):\n    return 1\n"""\ndef g():\n    return 2\n',
    'def f():\n    return """\nat the margin\n"""\n',
    'def f():\n    """\n    # no comment"""\n',
    "def f():\n    return [\n1]\nx = 1\n",
    "def wrap(f): return f\n@wrap\n\n# why\ndef g():\n    return 1\n",
    "def f():\n    x = 1\n# note\n\n    return x  # one\n    # after\n\nf()",
    "def f():\n\treturn 1\nif f():\n    pass\nelse:\n    pass\ndef g(a, b): return a; pass\n",
    "if 1:\ndef f():\n    pass\n",
    "x = 1 + \\\ndef f():\n    pass\n",
    "def f(a, a):\n    pass\ndef g():\n    return 1\n",
    "def f():\n    return 1\n  return 2\n",
    "def f():\n    import math\n    return math.pi\nreturn 3\n",
    "def f():\n    pass\nelse:\n    pass\n",
]
FILES = sorted([*ROOT.glob("submissions/*/*.py"), *ROOT.glob("reference/*.py")])


@pytest.mark.parametrize("code", [*TRICKY, *(path.read_text("utf-8") for path in FILES)], ids=len)
def test_both_ways_give_the_same_statements_and_errors(code):
    quick, thorough = (build(code, "hw.py", (), needs_every_tree=all_) for all_ in (False, True))
    assert quick[:2] == thorough[:2]


def test_plain_functions_get_no_tree():
    pieces = parse_quickly("import math\ndef f(a):\n    return a\ndef g(a=1): pass\n", "hw.py")
    assert [isinstance(piece, PlainDefinition) for piece in pieces] == [False, True, False]

import pytest
from course import SAMPLES

from grader.analysis import fast_compile
from grader.analysis import statements as units

TRICKY = {
    "a def inside a string": 'X = """\ndef f(a):\n    return 1\n"""\ndef g(): return X',
    "a string that reaches the margin": 'def f():\n    return """\ntext\n"""\ndef g(): pass',
    "a header inside a body's string": 'def f():\n    return """\ndef g():\n    """\n',
    "a default that is a name": "N = 1\ndef f(a=N): return a\ndef g(b=2): return b",
    "a decorator": "def d(f): return 5\n@d\ndef f(): pass\ndef g(): pass",
    "a decorator and a comment": "def d(f): return 5\n@d\n# why\ndef f(): pass",
    "a name defined twice": "def f(): return 1\ndef f(): return 2",
    "a dedented return": "def f():\n    x = 1\nreturn x\ndef g(): pass",
    "an empty block above": "if True:\ndef f(): pass",
    "an open bracket above": "x = [\ndef f(): pass\n]",
    "a continued line above": "x = 1; \\\ndef f(): pass",
    "an error that only compiling finds": "def f():\n    break\ndef g(): pass",
    "trailing comments": "def f():\n    return 1\n    # done\n\n# next\nx = f()",
}
FILES = {path.name: path.read_text(encoding="utf-8") for path in sorted(SAMPLES.glob("*.py"))}


def definitions(found):
    namespace = {}
    for unit in found:
        if unit.kind in ("safe", "definition"):
            exec(unit.code, namespace)
    codes = {name: getattr(value, "__code__", None) for name, value in namespace.items()}
    return {name: code and (code.co_code, [*code.co_lines()]) for name, code in codes.items()}


@pytest.mark.parametrize("name", [*TRICKY, *FILES])
def test_the_shortcut_gives_the_units_that_parsing_gives_or_none(name):
    code = (TRICKY | FILES)[name]
    slow, errors, _ = units.build(code, "hw.py", ())
    quick = fast_compile.build(code, "hw.py")
    assert quick or errors or name in TRICKY
    if quick:
        assert not errors
        assert [unit[:4] for unit in quick[0]] == [unit[:4] for unit in slow]
        assert definitions(quick[0]) == definitions(slow)


def test_plain_definitions_are_not_parsed():
    found, statements = fast_compile.build(FILES["perfect.py"], "hw.py")
    assert (len(found), len(statements)) == (8, 2)

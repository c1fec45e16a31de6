import ast
import random
import sys
import warnings

import pytest

from grader.source.recovery.parse import BrokenCode, broken_from, parse

BEFORE = "LIMIT = 3\n\ndef before(x):\n    print(x)\n\n"
AFTER = '\nSIZE = 9\n\ndef after(x):\n    """Doubles x."""\n    return 2 * x\n'


def label(item):
    if isinstance(item, BrokenCode):
        return f"!{item.name}"
    if isinstance(item, ast.ClassDef):
        return f"{item.name}({' '.join(map(label, item.body))})"
    return item.targets[0].id if isinstance(item, ast.Assign) else getattr(item, "name", "-")


def outline(code, cell_starts=()):
    return " ".join(map(label, parse(code, "hw.py", cell_starts)))


def only_broken(code):
    (broken,) = [item for item in parse(code, "hw.py") if isinstance(item, BrokenCode)]
    return broken


def dump(node):
    return ast.dump(node, include_attributes=True)


DAMAGED = {
    "no colon": "def f(x)\n    return x",
    "no body": "def f(x):",
    "only a comment as body": "def f(x):\n    # later",
    "body not indented": "def f(x):\ny = x\nreturn y",
    "capital Def": "Def f(x):\n    return x",
    "no def": "f(x):\n    return x",
    "JavaScript": "function f(x) {\n    return x;\n}",
    "open header": "def f(x:\n    return x",
    "open bracket": "def f(x):\n    y = [1, (2,\n    return y",
    "open bracket at the end": "def f(x):\n    return max(x, 1",
    "extra bracket": "def f(x):\n    return max(x, 1))",
    "wrong bracket": "def f(x):\n    return [max(x, 1]",
    "open string": "def f(x):\n    return len('abc)",
    "open docstring": 'def f(x):\n    """It\'s (open.\n    return x',
    "open long docstring": 'def f(x):\n    """\n    Open.\n    ""\n    return x',
    "open string of prose": 'def f(x):\n    s = """\nDear all,\nit is so.\n    return s',
    "fake def in a string": 'def f(x):\n    s = """\ndef fake():\n    pass\nX = 1\n"""\n    s +',
    "rows in column 0": "def f(x):\n    y = [\n1,\nx x,\n]\n    return y",
    "decorated": "@cache\n@other(1)\ndef f(x):\n    return x +",
    "broken decorator": "@cache(1\ndef f(x):\n    return x",
    "else in column 0": "def f(x):\n    if x:\n        return 1\nelse:\n        return 2",
    "except in column 0": "def f(x):\n    try:\n        x()\nexcept E:\n        pass",
    "line in column 0": "def f(x):\n    a = 1\nb = 2\n    print(a + b)",
    "lines in column 0": "def f(x):\n    a = 1\n\nb = 2\nc = 3\n    return a",
    "return in column 0": "def f(x):\n    for a in x:\n        if a: return 1\n\nreturn 0",
    "broken return in column 0": "def f(x):\n    a = 1\nreturn a +",
    "if in column 0": "def f(x):\n    a = 1\nif a:\n        a = 2\n    print(a)",
    "helper in column 0": "def f(x):\n    a = 1\ndef g():\n        return a\n    return g()",
    "helper out of line": "def f(x):\n    a = 1\n  def g():\n        return a\n    return g()",
    "too little indent": "def f(x):\n    if x:\n        return 1\n\n  return 2",
    "too much indent": "def f(x):\n    a = 1\n      return a",
    "tabs and spaces": "def f(x):\n        a = 1\n\treturn a",
    "no-break spaces": "def f(x):\n    a = 1\n\xa0\xa0\xa0\xa0return a",
    "invisible row": "def f(x):\n    a = 1\n\u200b\n    return a",
    "NUL": "def f(x):\n    return x\0",
    "form feed": "\fdef f(x):\n    a = '\f\x1c\u2028'\n    return a +",
    "backslash at the end": "def f(x):\n    return x + \\",
    "deep brackets": "def f(x):\n    return " + "(" * 5000 + ")" * 5000,
    "deep operators": "def f(x):\n    return " + "-" * 20000 + "x",
}


@pytest.mark.parametrize("code", DAMAGED.values(), ids=DAMAGED)
def test_a_syntax_error_costs_its_whole_function_and_nothing_else(code):
    whole = f"{BEFORE}{code}\n{AFTER}"
    assert outline(whole) == "LIMIT before !f SIZE after"
    broken = only_broken(whole)
    assert (broken.first, broken.last) == (6, 6 + code.removesuffix("\n    # later").count("\n"))
    assert broken.first <= broken.line <= broken.last


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(before(1)\nA = 1\nB = 2", "! A B"),
        ("A = [\n[1, 2],\n[3 4],\n]", "!A"),
        ("A = [\n  [1, 2]],\n  [3, 4]\n]", "!A"),
        ("A = dict(\nb=1,\nc=2,", "!A"),
        ("A = 1\n\n\n  B = 2\n  C = 3", "A !B !C"),
        ("import os\n  def f():\n      return 1", "- !f"),
        (" def f():\n    return 1", "!f"),
        ("def f():\n    return 1\n\n print(f())", "f !"),
        ("def f():\n    return 1\nreturn 2", "f -"),
        ("before(1)\n    before(2)", "- !"),
        ("if __name__ == '__main__':\n        before(1)\n    return", "!"),
        ("for x in y\n    print(x)\nelse:\n    pass", "!"),
        ("if A:\n    def f(:\n        pass\n    def g():\n        pass", "!"),
        ("```python\nA = 1\n```", "! A !"),
        ("\xa0\nA = 1", "! A"),
        ("# a \0 comment", "!"),
        ('"""Homework 5\nby a student\nin week 3\n\nimport os', "! -"),
        ("'''\ndef old():\n    pass\n'''\n1 +", "- !"),
        ('def f():\n    """One.\n    return 1\ndef g():\n    """Two.\n    return 2', "!f !g"),
        ('def f():\n    """One.\n\ndef g():\n    pass\n"""\ng()\n"""', "!f g -"),
        ('def f():\n    """\n    One\ndef g():\n    """\n    Two\n    """', "!f g"),
        ('"""\ndef before():\n    """Old one."""\n    return 1\n"""', "!"),
    ],
)
def test_top_level_damage_spares_its_neighbours(code, expected):
    assert outline(f"{BEFORE}{code}\n{AFTER}") == f"LIMIT before {expected} SIZE after"


@pytest.mark.parametrize(
    "method",
    [
        "    def f(self)\n        return 1",
        "    @property\n    def f(self):\n        return (1",
        '    def f(self):\n        """Open.\n        return 1',
        "    def f(self):",
        "    def f(self):\n        a = 1\n    return a",
        "    def f(self):\n        a = 1\nb = 2\n        return a",
        "    def f(self):\n        a = 1\nreturn a",
        "    def f(self):\n        break",
        "    def f(self, a, a):\n        pass",
        "   def f(self):\n        return 1",
        "     def f(self):\n        return 1",
        "def f(self):\n        return 1",
    ],
)
@pytest.mark.parametrize("place", range(3))
def test_an_error_in_a_method_costs_only_that_method(method, place):
    members = ["    def a(self):\n        self.x = 1", '    def b(self):\n        """Doc."""']
    members.insert(place, method)
    code = "@final\nclass C(Base):\n" + "\n\n".join(members) + "\n"
    if place == 2 and method.startswith("def"):
        assert outline(code + AFTER) == "C(a b) f SIZE after"  # valid Python
    else:
        assert outline(code + AFTER) == "!C.f C(a b) SIZE after"
        node = parse(code, "hw.py")[1]
        assert (node.lineno, len(node.decorator_list), len(node.bases)) == (2, 1, 1)
        compile(ast.Module([node], []), "hw.py", "exec")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("class C\n    def a(self): pass", "!C"),
        ("class C:", "!C"),
        ("class C:\n    def a(self) pass", "!C.a C(-)"),
        ("class C:\n\tN = 1 +\n\tdef a(self): pass", "!C.N C(a)"),
        ("class C:\n  class D:\n    def a(s): +\n    def b(s): 1\n  N = 1", "!C.D.a C(D(b) N)"),
    ],
)
def test_a_class_is_lost_only_with_its_header(code, expected):
    assert outline(f"{code}\n{AFTER}") == f"{expected} SIZE after"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('print "hi"', "This is Python 2"),
        ("if x: print x, 1", "This is Python 2"),
        ('exec "x"', "This is Python 2"),
        pytest.param(
            "try: x\n    except ValueError, e: pass",
            "This is Python 2",
            marks=pytest.mark.skipif(sys.version_info >= (3, 14), reason="valid since 3.14"),
        ),
        ('raise ValueError, "bad"', "This is Python 2"),
        ("return `x`", "This is Python 2"),
        ("return x <> 1", "This is Python 2"),
        ("return 0777", "This is Python 2"),
        ("return 10L", "This is Python 2"),
        ("print(“hi”)", "curly quote"),
        ("return\xa0x", "no-break space"),
        ("if x:\n\treturn 1", "Tabs are mixed with spaces"),
        ("if x:\n    return 1", "statement on line 7"),
        ("return [1,\n    2)", "on line 7"),
    ],
)
def test_the_message_names_the_cause(line, words):
    assert words in only_broken(f"{BEFORE}def f(x):\n    {line}\n").message


@pytest.mark.parametrize("line", ["print('a <> b' 1)  # `x`", "print(1.05, 100) +", "print = = 1"])
def test_other_mistakes_are_not_called_python_2(line):
    assert "Python 2" not in only_broken(line).message


def test_the_error_is_placed_in_the_whole_file():
    broken = only_broken(f"{BEFORE}class C:\n    def f(self):\n        return 1 $ 2\n")
    assert broken[:5] == (7, 8, "C.f", 8, 18)


def test_nothing_pairs_across_cells():
    assert outline("A = (1,\nB = 2\n3)\n", [1, 2, 3]) == "!A B !"
    assert outline('A = """\nB = 2\n"""\n', [1, 2, 3]) == "!A B !"
    assert outline("def f():\n    pass\nreturn 1\n", [1, 3]) == "f -"
    first, second = parse("A = 1\n\nB = 2\n", "hw.ipynb", [1, 3])
    assert (first.lineno, second.value.lineno) == (1, 3)


def test_warnings_about_valid_code_are_silent():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert outline("A = '\\d'\nclass C:\n    B = A is 1\n") == "A C(B)"


def test_an_error_that_only_compiling_finds_is_described():
    (statement,) = parse("\n@cache\ndef f():\n    break\n", "hw.py")
    with pytest.raises(SyntaxError) as caught:
        compile(ast.Module([statement], []), "hw.py", "exec")
    assert broken_from(caught.value, statement) == (2, 4, "f", 4, 5, "'break' outside loop.")


@pytest.mark.parametrize("damage", ["print(f(1", "def f(:\n    pass", "x = 'a", "print 1"])
def test_each_of_many_errors_is_parsed_once(damage, monkeypatch):
    sizes = []
    real = ast.parse
    monkeypatch.setattr(
        ast, "parse", lambda code, name: sizes.append(len(code)) or real(code, name)
    )
    code = f"{damage}\nA = 1\n" * 1000
    labels = outline(code).split()
    assert labels.count("A") == 1000
    assert len(labels) == 2000
    assert sum(sizes) < 3 * len(code)


BLOCKS = [
    "total = [x,\n         (1, 2)]",
    "for item in range(x):\n    print(item)",
    "if x:\n    y = 'it # is'\nelse:\n    y = {1: 2}",
    "try:\n    x += 1\nexcept ValueError:\n    pass",
    "print(x)  # don't (",
]
DOCSTRINGS = ["", '"""One line."""', '"""\nTwo (or\nmore) lines.\n"""', "'''Other quotes.'''"]


def generated_function(rng, name):
    parts = [rng.choice(DOCSTRINGS), *rng.sample(BLOCKS, 2), rng.choice(["return x", "x.go()"])]
    return [f"def {name}(x):", *(f"    {row}" for part in parts for row in part.splitlines())]


def damaged(rng, rows):
    at = rng.randrange(len(rows))
    row = rows[at]
    cut = rng.randrange(len(row) - len(row.lstrip()) + (4 if at == 0 else 0), len(row))
    changes = [
        row[:cut] + rng.choice(["(", "]", "'", '"""', "$", "\0", "“"]) + row[cut:],
        row[:cut] + row[cut + 1 :],
        " " + row,
    ]
    if 0 < at < len(rows) - 1:
        changes.append(row.lstrip())
    return [*rows[:at], rng.choice(changes), *rows[at + 1 :]]


@pytest.mark.parametrize("seed", range(8))
def test_damage_to_one_function_leaves_the_others_unchanged(seed):
    rng = random.Random(seed)
    for _ in range(100):
        functions = [generated_function(rng, f"f{index}") for index in range(4)]
        expected = ast.parse("\n\n".join(map("\n".join, functions))).body
        victim = rng.randrange(4)
        functions[victim] = damaged(rng, functions[victim])
        code = "\n\n".join(map("\n".join, functions))
        try:
            ast.parse(code)
        except (SyntaxError, ValueError):
            del expected[victim]
            kept = [item for item in parse(code, "hw.py") if isinstance(item, ast.FunctionDef)]
            assert list(map(dump, kept)) == list(map(dump, expected)), code

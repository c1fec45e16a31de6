import ast

import pytest

from grader.intake import source_scan
from grader.source import statements
from grader.source.forbidden import breaches
from grader.source.main_guard import is_main_guard
from grader.source.names import bound_names, free_names, imported_modules, local_names
from grader.source.reach import Dependencies

GUARDS = [
    "__name__ == '__main__'",
    "'__main__' == __name__",
    "__name__ in ('__main__', 'builtins')",
    "not __name__ != '__main__'",
    "__name__ == '__main__' and ready",
]


def first(code):
    return ast.parse(code).body[0]


@pytest.mark.parametrize("test", GUARDS)
def test_every_analysis_agrees_on_what_a_main_guard_is(test):
    body = ast.parse(f"def f(x): return x\nif {test}:\n    f = sorted").body
    assert is_main_guard(body[1])
    assert bound_names(body[1]) == []
    assert Dependencies(body).reached(["f"]) == body[:1]
    assert breaches({"a.py": body}, "a.py", "f", names=["sorted"]) == []


@pytest.mark.parametrize("test", ["__name__ != '__main__'", "name == '__main__'", "False"])
def test_other_conditions_are_not_main_guards(test):
    assert not is_main_guard(first(f"if {test}: pass"))


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("a, (b, *c) = d[e] = f", "a b c"),
        ("import os.path, numpy as np", "np os"),
        ("squares = [n * n for n in range(3)]", "squares"),
        ("print(size := 3)", "size"),
        ("def f(a):\n    b = a", "f"),
        ("size: int", ""),
        ("del size", ""),
        ("if __name__ == '__main__':\n    a = 1\nelse:\n    b = 1", "b"),
    ],
)
def test_a_statement_binds_what_python_would_bind(code, names):
    assert sorted(bound_names(first(code))) == names.split()


@pytest.mark.parametrize(
    ("steps", "names"),
    [
        (["f(lambda n: n, n)"], "f n"),
        (["[x for x in xs] + [x]"], "xs x"),
        (["a = make()", "a.push(b)"], "make b"),
        (["def f(a: Kind): return f(a, b)"], "Kind b"),
        (["class A:\n    size = 1\n    def f(self): return size"], "size"),
    ],
)
def test_a_name_is_free_where_no_scope_around_it_binds_it(steps, names):
    assert sorted(free_names(map(ast.parse, steps))) == sorted(names.split())


def test_local_names_come_in_the_order_in_which_they_are_bound():
    code = "def f(b, a):\n    global g\n    g = z = 0\n    for y in a: [x for x in y]"
    assert local_names(first(code)) == ["b", "a", "z", "y", "x"]


def test_reach_follows_helpers_and_tables_but_not_a_local_of_the_same_name():
    code = "T = {}\nT[1] = 2\ndef g(): return T\ndef h(): pass\ndef f(h): return g() + h"
    reached = Dependencies(ast.parse(code).body).reached(["f"])
    assert [statement.lineno for statement in reached] == [5, 3, 1, 2]


def test_imports_are_found_in_code_and_not_in_prose():
    code = '"""\nimport turtle\ndef g(): pass\n"""\n# see: import this\ndef f(): import math\n'
    assert imported_modules(ast.parse(code).body) == ["math"]
    assert (source_scan.imported(code), source_scan.defined(code)) == ({"math"}, {"f"})


def test_an_unclosed_docstring_hides_no_definition():
    assert source_scan.defined('def f():\n    """Oops\ndef g():\n    pass\n') == {"f", "g"}


@pytest.mark.parametrize("code", ["from math import bad, sqrt", "import bad, math as sqrt"])
def test_a_bad_name_in_an_import_costs_no_other(code):
    bad, good = statements.build(code, "hw.py", ())[0]
    namespace = {}
    with pytest.raises(ImportError):
        exec(bad.code, namespace)
    exec(good.code, namespace)
    assert "sqrt" in namespace


def test_only_a_notebook_may_await_at_the_top_level():
    code = "x = await f()\n"
    assert not statements.build(code, "hw.ipynb", [1])[1]
    assert statements.build(code, "hw.py", ())[1]

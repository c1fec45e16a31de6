import ast

import pytest

from grader.source.forbidden import ForbiddenUse, breaches

RULES = {
    "names": ["sorted", "max", "math.sqrt", "factorial"],
    "methods": ["sort", "count", "join"],
    "imports": ["itertools", "xml"],
}


def found(code, function="f", others=None, **rules):
    sources = {"hw.py": code, **(others or {})}
    files = {name: ast.parse(source).body for name, source in sources.items()}
    return breaches(files, "hw.py", function, **(rules or RULES))


def whats(*args, **rules):
    return {breach.what for breach in found(*args, **rules)}


GUILTY = {
    "sorted": [
        "def f(x): return sorted(x)",
        "f = lambda x: sorted(x)",
        "f = sorted",
        "s = sorted\nt = s\ndef f(x): return t(x)",
        "def f(x):\n a, b = sorted, len\n return a(x)",
        "from builtins import sorted as s\ndef f(x): return s(x)",
        "import builtins as b\ndef f(x): return b.sorted(x)",
        "def f(x): return __builtins__['sorted'](x)",
        "def f(x): return __builtins__.sorted(x)",
        "def f(x): return vars(__import__('builtins'))['sorted'](x)",
        "import builtins\ndef f(x): return getattr(builtins, 'sorted')(x)",
        "def f(x): return eval('sorted(x)')",
        "def f(x, s=sorted): return s(x)",
        "def f(x, sorted=sorted): return sorted(x)",
        "s = sorted\ndef sorted(x): return s(x)\ndef f(x): return sorted(x)",
        "sorted = sorted\ndef f(x): return sorted(x)",
        "sorted = 1\ndel sorted\ndef f(x): return sorted(x)",
        "T = {'a': sorted}\ndef f(x): return T['a'](x)",
        "def f(x): return list(map(g, x))\ndef g(x): return sorted(x)",
        "def f(x):\n def g(): return sorted(x)\n return g()",
        "def d(g):\n def w(x): return sorted(g(x))\n return w\n@d\ndef f(x): return x",
        "def f(x): return sorted(x)\nf = memo(f)",
        "class C:\n def __init__(s, x): s.x = sorted(x)\ndef f(x): return C(x).x",
        "class B:\n def go(s): sorted(s)\nclass C(B): pass\ndef f(x): C().go()",
        "class C:\n def tidy(s): sorted(s)\ndef f(x): x.tidy()",
        "class f:\n def sorted(s): return sorted(s.x)",
        "def f(x):\n y = [sorted for sorted in x]\n return sorted(y)",
        "def f(x): return sorted(x)\nif __name__ == '__main__':\n sorted = f = 1",
    ],
    "math.sqrt": [
        "import math as m\ndef f(x): return m.sqrt(x)",
        "from math import *\ndef f(x): return sqrt(x)",
        "def f(x):\n from math import sqrt as r\n return r(x)",
        "def f(x): return __import__('math').sqrt(x)",
        "import importlib\nm = importlib.import_module('math')\ndef f(x): return m.sqrt(x)",
        "try:\n from math import sqrt\nexcept E:\n sqrt = 1\ndef f(x): return sqrt(x)",
    ],
    "factorial": ["import math\ndef f(x): return math.factorial(x)"],
    "the method .sort()": [
        "def f(x): x.sort()",
        "def f(x): list.sort(x)",
        "def f(x):\n g = x.sort\n g()",
        "def f(x): getattr(x, 'sort')()",
        "s = list.sort\ndef f(x): s(x)",
        "class f:\n def __init__(s): s.x = []\n def sort(s): s.x.sort()",
        "class C:\n def sort(s): pass\ndef f(x):\n y = list(x)\n y.sort()",
        "class f(list):\n def sort(s): super().sort()",
    ],
    "the method .count()": [
        "def f(x): return min(x, key=x.count)",
        "def f(x):\n c = x.count\n return c(1)",
        "def f(x):\n count = x.count(1)",
    ],
    "the module itertools": [
        "import itertools\ndef f(x): return itertools.chain(x)",
        "from itertools import *\ndef f(x): return chain(x)",
        "from itertools import chain as c\ndef f(x): return c(x)",
        "def f(x):\n import itertools",
        "def f(x): return __import__('itertools')",
    ],
    "the module xml": ["import xml.dom.minidom as m\ndef f(x): return m.parse(x)"],
}


@pytest.mark.parametrize(
    ("what", "code"), [(what, code) for what, codes in GUILTY.items() for code in codes]
)
def test_a_forbidden_thing_is_seen_however_it_is_spelt(what, code):
    assert whats(code) == {what}


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n 'sorted(x)'\n return 'x.sort()'  # sorted(x)",
        "def f(x: sorted) -> max:\n y: sorted = 1",
        "def f(x): return x\ndef test(): assert f([]) == sorted([])\nsorted(f([]))",
        "def f(x): return sorted(x)\ndef f(x): return x",
        "def g(x): return sorted(x)\ndef f(x): return g(x)\ndef g(x): return x",
        "def g(x): return sorted(x)\ndef f(g): return g(1)",
        "def f(x):\n def unused(): sorted(x)\n return x",
        "def f(x):\n return x\n sorted(x)",
        "def f(x):\n if False: sorted(x)",
        "import itertools\nfrom math import sqrt\ndef f(x): return x",
        "from itertools import *\ndef f(x): return len(typo)",
        "from math import *\ndef sqrt(x): return x\ndef f(x): return sqrt(x)",
        "def f(x): return sorted(x)\ndef sorted(x): return x",
        "def f(x):\n max = x[0]\n return max",
        "def f(max, *sorted): return max, sorted",
        "def f(x):\n for max in x: pass\n return lambda: max",
        "def f(x): return [max for max in x]",
        "def f(x):\n [(max := y) for y in x]\n return max",
        "def f(x):\n match x:\n  case [max, *sorted]: return max, sorted",
        "def f(x):\n global max\n max = 1\n return max",
        "def g():\n global max\n max = 1\ndef f(x): return max",
        "def f(x):\n max = 1\n def g():\n  nonlocal max\n  return max\n return g()",
        "def f(x): return dict(max=x.max, sorted=x.sorted)",
        "def f(x): return eval('max + 1')\nmax = 1",
        "def f(max): return eval('max + 1')",
        "import sys, os\ndef f(x): return sys.float_info.max, os.path.join(x)",
        "def f(node): return node.count + 1",
        "class f:\n def __init__(s): s.count = 0\n def n(s): return s.count",
        "class Deck:\n def sort(s): pass\ndef f(deck): deck.sort()",
        "class f:\n def sort(s): pass\n def a(s): s.sort()",
        "class C:\n def a(s): pass\n def b(s): sorted(s)\ndef f(x): C().a()",
        "class C:\n def append(s, x): sorted(s)\ndef f(x): x.append(1)",
        "class C:\n def __init__(s): sorted(s)\ndef f(x): return isinstance(x, C)",
        "def f(itertools): return itertools.chain",
        "def g(x): return sorted(x)",
    ],
)
def test_innocent_code_is_not_accused(code):
    assert found(code) == []


def test_a_breach_names_its_file_line_and_function():
    others = {
        "util.py": "from pkg import a\ndef g(x):\n return a.h(x)\nsorted([])",
        "pkg/a.py": "from .b import *\ndef h(x): return C().m(x)",
        "pkg/b.py": "class C:\n def m(s, x):\n  return sorted(x), sorted(x)",
    }
    code = "import util as u\ndef f(x):\n return max(u.g(x))"
    assert found(code, others=others) == [
        ForbiddenUse("hw.py", 3, "max", "f"),
        ForbiddenUse("pkg/b.py", 3, "sorted", "C.m"),
    ]


def test_a_students_own_module_is_not_the_forbidden_one():
    code = "import itertools\ndef f(x): return itertools.g(x)"
    assert found(code, others={"itertools.py": "def g(x): return x"}) == []


def test_files_that_import_each_other_are_followed():
    others = {"a.py": "from hw import *\ndef g(x): return sorted(x)"}
    assert whats("from a import *\ndef f(x): return g(len(x))", others=others) == {"sorted"}


def test_functions_with_their_own_marks_are_not_entered():
    code = "def g(x): return sorted(x)\ndef f(x): return g(x)"
    assert found(code, names=["sorted"], stop_at=["f", "g"]) == []
    assert whats(code, "g", names=["sorted"], stop_at=["f", "g"]) == {"sorted"}


def test_a_method_answers_only_for_what_it_reaches():
    code = "class A:\n def a(s): s.b()\n def b(s): max(s)\n def c(s): sorted(s)\nclass B(A): pass"
    assert found(code, "B.a") == [ForbiddenUse("hw.py", 3, "max", "A.b")]
    assert whats(code, "A") == {"max", "sorted"}


def test_a_program_answers_for_everything_that_it_runs():
    code = (
        "import itertools, util\ndef unused(): sorted([])\ndef main(): max([])\n"
        "if __name__ == '__main__':\n main()"
    )
    others = {"util.py": "[].sort()\nif __name__ == '__main__':\n sorted([])"}
    assert whats(code, "", others) == {"max", "the method .sort()"}


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("for y in x: pass", {"loops", "for"}),
        ("while x: pass", {"loops", "while"}),
        ("return sum(y for y in x)", {"loops", "comprehensions"}),
        ("g = lambda: 1\n return g()", {"lambda"}),
        ("try: pass\n finally: pass", {"try"}),
        ("global y", {"global"}),
        ("return x[::-1]", {"slices"}),
        ("return f(x[0])", {"recursion"}),
    ],
)
def test_each_construct_is_forbidden_by_its_own_words_only(body, kinds):
    words = ["loops", "for", "while", "comprehensions", "lambda", "try", "global", "slices"]
    code = f"def f(x):\n {body}"
    assert {word for word in [*words, "recursion"] if found(code, constructs=[word])} == kinds


@pytest.mark.parametrize(
    ("code", "recurses"),
    [
        ("def f(x): return g(x)\ndef g(x): return f(x)", True),
        ("def f(x):\n def g(y): return g(y)\n return g(x)", True),
        ("f = lambda x: f(x)", True),
        ("def f(x): return list(map(f, x))", True),
        ("def f(x): return [f(y) for y in x]", True),
        ("def f(x): return f(x)\nf = memo(f)", True),
        ("class f:\n def a(s): s.a()", True),
        ("class f:\n def a(s): s.left = f()\n def h(s): return s.left.h()", True),
        ("def f(x): return g(x) + g(x)\ndef g(x): return x", False),
        ("def f(x):\n f.calls += 1\n return f", False),
        ("def f(f): return f(1)", False),
        ("def f(x): return x\ng = f\ndef f(x): return g(x)", False),
        ("class f:\n def append(s, x): s.items.append(x)", False),
        ("class B:\n def a(s): pass\nclass f(B):\n def a(s): super().a()", False),
        ("class f:\n def __init__(s): pass\n def copy(s): return f()", False),
    ],
)
def test_recursion_is_a_cycle_of_calls(code, recurses):
    assert bool(found(code, constructs=["recursion"])) == recurses


def test_long_chains_do_not_exhaust_the_stack():
    helpers = "".join(f"def h{n}(x): return h{n + 1}(x)\n" for n in range(1500))
    code = f"{helpers}def h1500(x): return sorted(f(x))\nf = h0"
    assert "sorted" in whats(code)
    assert len(found(code, constructs=["recursion"])) == 20
    assert whats("def f(x): return sorted(x)" + ".a()" * 400) == {"sorted"}
    aliases = "".join(f"a{n + 1} = a{n}\n" for n in range(1500))
    assert whats(f"a0 = sorted\n{aliases}def f(x): return a1500(x)") == {"sorted"}

import ast
import json
import random

import pytest

from grader.intake.source_text import read_text


def notebook(*sources, **extra):
    cells = [{"cell_type": "code", "source": text.splitlines(True), **extra} for text in sources]
    return json.dumps({"cells": cells, "nbformat": 4}).encode()


@pytest.mark.parametrize("name", ["hw.ipynb", "hw.py"])
def test_cells_keep_their_numbers_whatever_the_file_is_called(name):
    cells = [
        {"cell_type": "markdown", "source": "# Title"},
        {"cell_type": "code", "source": ["a = 1\r\n", "!ls"]},
        {"cell_type": "code", "source": []},
        None,
        {"cell_type": "code", "source": "b = 2\n"},
    ]
    text = read_text(name, json.dumps({"cells": cells}).encode("utf-16"))
    assert (text.code, text.shown) == ("a = 1\npass\nb = 2\n", "a = 1\n!ls\nb = 2\n")
    assert text.cells == ((2, 1), (5, 3))


def test_version_3_is_read():
    document = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["a = 1"]}]}]}
    assert read_text("hw.ipynb", json.dumps(document).encode()).code == "a = 1\n"


def test_python_renamed_as_a_notebook_is_still_python():
    assert read_text("hw.ipynb", b"a = 1\n").code == "a = 1\n"


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("%matplotlib inline\na = 1", "pass\na = 1"),
        ("if a:\n    !echo it's (\nb = 1", "if a:\n    pass\nb = 1"),
        ("!pip install \\\n  numpy\na = 1", "pass\n\na = 1"),
        ("%time a = f(1,\n  2)", "a = f(1,\n  2)"),
        ("a = %time f()", "a = f()"),
        ("a = !ls\nb = %timeit -o f()", "a = []\nb = None"),
        ("\n%%time\na = 1", "\n\na = 1"),
        ("%%capture out\n%%time\n!ls\na = 1", "get_ipython().capture('out', 3)\n\npass\na = 1"),
        ("%%bash\nls (\na=1", "\n\n"),
        ("len?\n??len\nstr.join??", "pass\npass\npass"),
        ("pip install numpy\ncd ..\nls", "pass\npass\npass"),
        (">>> def f():\n...     return 1", "def f():\n    return 1"),
        ("In [1]: if a:\n   ...:     b = 1", "if a:\n    b = 1"),
        ("  a = 1\n  b = 2", "a = 1\nb = 2"),
        (" a = 1\nb = 2", "a = 1\nb = 2"),
        ("import math\n>>> a = 2\n    >>> b = 3", "import math\na = 2\nb = 3"),
        (">>> a = '''x\n... y'''", "a = '''x\ny'''"),
        (">>> a = 1\ndef f():\n    ...", "a = 1\ndef f():\n    ..."),
        ("%%timeit -n1\na = 1", "\n"),
        ("%%python3\na = 1", "\n"),
        ("%%time?\na = 1", "pass\na = 1"),
        ("%prun a = f()", "a = f()"),
        ("run it's.py", "get_ipython().run_line_magic('run', \"it's.py\")"),
    ],
)
def test_ipython_syntax_becomes_python_line_for_line(cell, python):
    text = read_text("hw.ipynb", notebook(cell))
    assert (text.code, text.shown) == (python + "\n", cell + "\n")
    ast.parse(text.code)


@pytest.mark.parametrize(
    "cell",
    [
        "a = (5\n%b\n!= c)",
        "a = '''\n%time x\n!ls\n'''",
        "a = 5 \\\n%b",
        "a = 'x\\\n!y'",
        "def f():\n    '''\n    >>> f()\n    '''",
        "a = 1  # why?",
        "time = 3\nrun (1)\ncat if a else b\nls [0]",
        "def f(a):\n    b = a\n    % 2",
    ],
)
def test_python_that_resembles_a_magic_is_untouched(cell):
    assert read_text("hw.ipynb", notebook(cell)).code == cell + "\n"


def test_an_open_bracket_does_not_hide_the_next_cells_magic():
    assert read_text("hw.ipynb", notebook("a = (", "!ls")).code == "a = (\npass\n"


def test_written_files_are_collected_but_not_run():
    unsafe = ["../a.py", "/a.py", "C:\\a.py", "~/a.py", "NUL.py", "a/../b.py", ""]
    cells = ["%%writefile util.py\nold", "%%writefile util.py\na = 1", "%%writefile -a util.py\nb"]
    text = read_text("hw.ipynb", notebook(*cells, *(f"%%writefile {name}\nx" for name in unsafe)))
    assert text.written == {"util.py": "a = 1\nb\n"}
    assert not text.code.strip()


@pytest.mark.parametrize(
    ("words", "data"),
    [
        ("damaged", notebook("a = 1")[:-9]),
        ("damaged", b'{"cells": 3}'),
        ("damaged", b"[" * 200_000),
        ("no code", notebook(" ")),
        ("too large", notebook("a" * 2_200_000)),
        ("too large", b'{"cells": []}' + b" " * 21_000_000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_notebook_is_explained(words, data):
    assert words in read_text("hw.ipynb", data).problem


def test_outputs_do_not_count_as_code():
    outputs = ["x" * 3_000_000, float("nan")]
    assert read_text("hw.ipynb", notebook("a = 1", outputs=outputs)).code == "a = 1\n"


def test_brackets_inside_outputs_do_not_make_a_notebook_unreadable():
    outputs = ['[{\\"' * 1_100_000]
    assert read_text("hw.ipynb", notebook("a = 1", outputs=outputs)).code == "a = 1\n"


def test_a_notebook_of_too_many_lists_is_not_called_damaged():
    data = b'{"cells": [], "metadata": [' + b"[]," * 2_100_000 + b"[]]}"
    assert "too much output: the limit is 2,000,000" in read_text("hw.ipynb", data).problem


def code_of(name, source):
    data = notebook(source) if name.endswith(".ipynb") else source.encode() + b"\n"
    return read_text(name, data).code.removesuffix("\n")


@pytest.mark.parametrize("name", ["hw.ipynb", "hw.py"])
@pytest.mark.parametrize(
    ("source", "python"),
    [
        ("import otter\ng = otter.Notebook('a.ipynb')\ng.check('q1')", "pass\npass\npass"),
        ("a = 1\ngrader.export(\n    pdf=False)\nb = 2", "a = 1\npass\n\nb = 2"),
        (
            "from client.api.notebook import Notebook\nok = Notebook('a.ok')\n_ = ok.grade('q1')",
            "pass\npass\n_ = {}",
        ),
        (
            "from google.colab import drive, files\ndrive.mount('/content/drive')\n"
            "def f():\n    files.download('a.csv')\n    return 1",
            "pass\npass\ndef f():\n    pass\n    return 1",
        ),
        ("from nose.tools import assert_equal\nassert_equal(f(), 1)", "pass\npass"),
        (
            "from google.colab import output\ndef f(output):\n    output.clear()",
            "pass\ndef f(output):\n    output.clear()",
        ),
    ],
)
def test_the_lines_of_other_tools_are_left_out(name, source, python):
    assert code_of(name, source) == python


@pytest.mark.parametrize("name", ["hw.ipynb", "hw.py"])
@pytest.mark.parametrize(
    "source",
    [
        "import otter\npet = otter.Otter()",
        "grader = Grader()\ngrader.check(1)",
        "def f(grader):\n    grader.check(1)",
        "try:\n    import google.colab\nexcept ImportError:\n    pass",
        "a = '''\nimport otter\n'''",
        "def f():\n    raise NotImplementedError()",
        "grader.check(\na = 1",
    ],
)
def test_a_students_own_lines_that_resemble_them_stay(name, source):
    assert code_of(name, source) == source


def test_nbgraders_stubs_and_assertions_are_left_out():
    source = "a = 1\nraise NotImplementedError()\nassert a == 2"
    tests = {"nbgrader": {"grade": True, "solution": False}}
    assert read_text("hw.ipynb", notebook(source, metadata=tests)).code == "a = 1\npass\npass\n"
    assert read_text("hw.ipynb", notebook(source)).code == "a = 1\npass\nassert a == 2\n"


def test_any_cell_gives_encodable_code_with_the_same_lines():
    rng = random.Random(0)
    bits = [*"%!?\\\n\r '\"(=)#\ud800\u2028", "%%time", "%%file ", ">>> ", "a", "'''", "%time "]
    for _ in range(2000):
        text = read_text("hw.ipynb", notebook("".join(rng.choices(bits, k=12)), "a = 1"))
        assert text.code.encode().count(b"\n") == text.shown.count("\n")
        assert text.code.split("\n")[text.cells[-1][1] - 1] == "a = 1"

import json

import pytest
from helpers import run, submission, write
from lesson import lesson_in

from grader import Submission

AREA = "from shapes import Square\ndef area(shape):\n    return shape.side ** 2\n"
RATE = "def rate():\n    return int(open('data/rate.txt').read())\n"
HALF = "def half(n):\n    return n / 2\n"
BANK = """
provide: [shapes.py, data]
functions:
  area:
    groups: [{name: All, points: 1, cases: [area(Square(3))]}]
  rate:
    groups: [{name: All, points: 2, cases: [rate()]}]
  half:
    groups: [{name: All, points: 4, cases: [half(3)]}]
"""
COURSE = {
    "shapes.py": "class Square:\n    def __init__(self, side):\n        self.side = side\n",
    "data/rate.txt": "7\n",
}


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("files"), AREA + RATE + HALF, BANK, **COURSE) as made:
        yield made


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    text = json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "#"}, *code]})
    return Submission(student="ada", files={"hw.ipynb": text.encode()}, main="hw.ipynb")


def test_files_may_import_one_another_even_in_a_circle(lesson):
    main = "from maths import half\nfrom pack.more import *\nTWO = 2\n"
    maths = "import hw\ndef half(n): return n / hw.TWO"
    assert lesson.result(submission(main, maths=maths, **{"pack/more": AREA + RATE})).score == 7


def test_an_error_in_another_file_names_that_file(lesson):
    lesson.refuses("half", "from maths import half", "maths.py, line 1", maths="def half(n): 1 / 0")


def test_a_forgotten_file_is_named_and_costs_only_what_needs_it(lesson):
    result = lesson.result(submission("from maths import half\n" + AREA + RATE))
    assert result.score == 3
    assert "No module named 'maths'" in result.functions["half"].summary


def test_a_provided_module_works_in_a_case_without_the_student_importing_it(lesson):
    lesson.accepts("area", "def area(shape): return shape.side * shape.side")


def test_the_courses_files_take_the_place_of_a_students_edited_copies(lesson):
    files = {"hw.py": AREA + RATE, "shapes.py": "raise SystemExit", "data/rate.txt": "0"}
    work = Submission(student="ada", files={n: t.encode() for n, t in files.items()}, main="hw.py")
    assert lesson.result(work).score == 3


def test_data_can_be_found_beside_the_students_file(lesson):
    path = "(pathlib.Path(__file__).parent / 'data' / 'rate.txt')"
    lesson.accepts("rate", f"import pathlib\ndef rate(): return int({path}.read_text())")


def test_in_a_notebook_the_later_definition_wins(lesson):
    assert lesson.result(notebook("def half(n): pass", AREA, HALF)).score == 5
    assert lesson.result(notebook(HALF, AREA, "def half(n): pass")).score == 1


def test_magics_do_no_harm(lesson):
    cells = ("%matplotlib inline\n!pip install x\n" + AREA, "%%time\n" + RATE, "%%bash\nls -l")
    assert lesson.result(notebook(*cells, "half?", "pip install numpy", HALF)).score == 7


def test_a_broken_cell_costs_only_itself_and_is_cited_by_cell_and_line(lesson):
    result = lesson.result(notebook(AREA, "x = 1\ndef rate(:\n    return 7", "1 / 0", HALF))
    assert result.score == 5
    assert "cell 3, line 2" in result.functions["rate"].summary


def test_a_traceback_in_a_notebook_cites_cell_and_line(lesson):
    result = lesson.result(notebook(AREA, "\ndef half(n):\n    return n / 0"))
    assert [frame.label for frame in result.functions["half"].example.frames] == ["cell 3, line 3"]


def test_a_kit_gives_the_provided_files_and_checks_the_work_beside_them(lesson, tmp_path):
    assert run("kit", lesson.bank, "--out", tmp_path).returncode == 0
    assert (tmp_path / "data" / "rate.txt").read_text(encoding="utf-8") == "7\n"
    write(tmp_path, {"bank.py": lesson.reference})
    checked = run("check", cwd=tmp_path)
    assert (checked.returncode, "Mark: 7 of 7" in checked.stdout) == (0, True)

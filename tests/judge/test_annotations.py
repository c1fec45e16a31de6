"""An annotation never costs marks, and one that works has the value that Python gives it."""

import json
import sys

import pytest
from helpers import graded, judge_of, make_bank, submission, write

from grader import Submission

REFERENCE = "def f(n):\n    return n\n"
BANK = """
functions:
  f:
    forbid: {names: [sorted]}
    groups: [{name: All, points: 1, cases: ['f(3)']}]
"""
IMPORT_IT = "uses List, which is not imported. Add this above it: from typing import List."
BEFORE_3_14 = sys.version_info < (3, 14)
WRONG = {
    "a parameter": ("def f(n: List[int]) -> List[int]:\n    return n\n", IMPORT_IT),
    "a function inside another": (
        "def f(n):\n    def g(*m: List[int]):\n        return n\n    return g()\n",
        IMPORT_IT,
    ),
    "a variable": ("ZERO: List[int] = [0]\ndef f(n):\n    return n + ZERO[0]\n", IMPORT_IT),
    "a dataclass": (
        "from dataclasses import dataclass\n@dataclass\nclass Box:\n    items: List[int]\n"
        "    size: int = 0\ndef f(n):\n    return Box([], n).size\n",
        IMPORT_IT,
    ),
    "a named tuple": (
        "import typing\nclass Box(typing.NamedTuple):\n    size: number\n"
        "def f(n):\n    return Box(n).size\n",
        "uses number, which is not defined.",
    ),
    "a method that names its own class": (
        "class Box:\n    def same(self, n) -> Box:\n        return n\n"
        "def f(n):\n    return Box().same(n)\n",
        'Put it in quotes, as "Box".' if BEFORE_3_14 else None,
    ),
    "a dataclass with no such type": (
        "from dataclasses import dataclass\n@dataclass\nclass Box:\n    size: int[5]\n"
        "def f(n):\n    return Box(n).size\n",
        "has int[5], which is not",
    ),
    "a function with many branches": (
        "def f(n: List[int]):\n    if n < 0: pass\n"
        + "".join(f"    elif n == {k}: return {k}\n" for k in range(600)),
        IMPORT_IT,
    ),
    "round brackets": ("def f(n: list(int)):\n    return n\n", "has list(int), which is not"),
}
RIGHT = {
    "annotations that are read": """
        from dataclasses import InitVar, dataclass, fields
        from enum import Enum
        from functools import singledispatch
        from typing import ClassVar, List

        class Colour(Enum):
            RED: List[int] = 1
            def mix(self, other: List[int]): ...

        @dataclass
        class Box:
            '''A box.'''
            Size = List[int]
            made: ClassVar[int] = 0
            size: Size
            spare: InitVar[int] = 0
            def grow(self, by: Size) -> Size: ...

        @singledispatch
        def kind(thing): return 0

        @kind.register
        def _(thing: Box): return 1

        TOP: List[int] = []

        def f(n):
            local: Undefined = n
            assert [(one.name, one.type) for one in fields(Box)] == [("size", List[int])]
            assert Box.grow.__annotations__ == {"by": List[int], "return": List[int]}
            assert (Box.__doc__, len(Colour), kind(Box([]))) == ("A box.", 1, 1)
            assert not [name for name in (*globals(), *vars(Box)) if "annotation_" in name]
            return local
        """,
    "annotations that are put off": """
        from __future__ import annotations
        def f(n: List[int]):
            assert f.__annotations__ == {"n": "List[int]"}
            return n
        """,
    "a star import": "from typing import *\ndef f(n: List[int]):\n    return n\n",
}
if sys.version_info >= (3, 12):
    WRONG["type parameters"] = "def f[T](n: List[T], m: T = 0):\n    return n\n", IMPORT_IT
    RIGHT["type parameters"] = (
        "def f[T](n: T):\n    assert f.__annotations__['n'] is f.__type_params__[0]\n    return n\n"
    )


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK)) as made:
        yield made


@pytest.mark.parametrize("name", WRONG)
def test_an_annotation_that_fails_costs_nothing_and_gets_one_note(judge, name):
    code, said = WRONG[name]
    result = judge.grade(submission(code))
    assert result.score == 1
    assert [said in note.message for note in result.notes] == ([True] if said else [])


@pytest.mark.parametrize("name", RIGHT)
def test_right_annotations_work_as_under_python_and_get_no_note(judge, name):
    result = judge.grade(submission(RIGHT[name]))
    assert (result.score, result.notes) == (1, ())


def test_a_forbidden_name_in_an_annotation_is_not_a_use_of_it(tmp_path):
    bank = make_bank(tmp_path, REFERENCE, BANK.replace("sorted", "list"))
    assert graded(bank, "def f(n: list[int]) -> list:\n    return n\n").score == 1


def test_a_notebooks_note_names_the_cell(judge):
    cells = [{"cell_type": "code", "source": code} for code in ("x = 1", WRONG["a parameter"][0])]
    files = {"hw.ipynb": json.dumps({"nbformat": 4, "cells": cells}).encode()}
    result = judge.grade(Submission(student="ada", files=files, main="hw.ipynb"))
    assert result.score == 1
    assert result.notes[0].message.startswith("The annotation on cell 2, line 1 uses List")


def test_a_program_runs_past_a_wrong_annotation(tmp_path):
    group = "{name: All, points: 1, cases: [{input: '3'}]}"
    body = "functions: {echo: {program: true, groups: [" + group + "]}}"
    result = graded(make_bank(tmp_path, "print(input())\n", body), "n: Text = input()\nprint(n)\n")
    assert result.score == 1
    assert "uses Text" in result.notes[0].message


def test_a_suite_imports_a_file_with_a_wrong_annotation(tmp_path):
    write(tmp_path, {"f_test.py": "from solution import f\ndef test_f():\n    assert f(3) == 3\n"})
    body = "functions: {f: {groups: [{name: All, points: 1, suite: f_test.py}]}}"
    assert graded(make_bank(tmp_path, REFERENCE, body), WRONG["a parameter"][0]).score == 1

import json
import random
import re
import shutil

import courses
import pytest
import yaml
from courses import (
    answer,
    checked,
    code,
    configured,
    edited_notebook,
    grader,
    marks,
    marks_of,
    notebook,
    question,
    raw,
    results,
    text,
    work_of,
)
from helpers import ROOT, write

from grader.bank.authoring.moving_in import sources
from grader.model.errors import InputError
from grader.report.text import function_text

slow = pytest.mark.slow


def made(folder, files, *arguments):
    """Give the bank, what `grader new` said, and the solution as a student would hand it in."""
    name = next(iter(write(folder, files) and files))
    said = grader("new", folder / name, *arguments)
    bank = (folder / name).with_suffix(".yaml")
    return bank, said, (folder / f"{bank.stem}_files" / "reference_files" / name).read_text()


def kit_text(bank):
    grader("kit", bank, "--out", bank.parent / "kit")
    files = (path for path in (bank.parent / "kit").rglob("*") if path.is_file())
    return "\n".join(path.read_text(errors="replace") for path in files)


@pytest.fixture(scope="module")
def otter(tmp_path_factory):
    return made(tmp_path_factory.mktemp("otter"), courses.OTTER)


@pytest.fixture(scope="module")
def nbgrader(tmp_path_factory):
    return made(tmp_path_factory.mktemp("nbgrader"), courses.NBGRADER)[0]


def test_an_otter_master_grades_its_class(otter):
    bank, _, solved = otter
    work = work_of(courses.OTTER_STUDENTS, solved)
    assert marks(bank, "rain.ipynb", work) == marks_of(courses.OTTER_STUDENTS)


def test_cells_that_fail_on_purpose_are_named_in_the_bank_and_on_the_screen(otter):
    bank, said, _ = otter
    for place in ("To do: rain.ipynb, cell 4:", "To do: rain.ipynb, cell 5, line 1:"):
        assert place in said
        assert place in bank.read_text()


def test_a_manual_question_becomes_a_criterion_of_its_own_cells(otter):
    cells = {"from": "**Question 4.** Was it a wet week?", "until": "## The end"}
    rubric = yaml.safe_load(otter[0].read_text())["rubric"]
    assert rubric == [{"name": "q4", "points": 4, "cells": cells}]


@slow
def test_a_student_reads_the_staffs_message_and_the_example(otter):
    bank, _, solved = otter
    work = {"none": edited_notebook(solved, {"rain.sum()": "0"})}
    (result,) = results(bank, "rain.ipynb", work).values()
    told = " ".join(function_text("rain", result.functions["rain"], staff=False).split())
    assert "It is a sum. >>> bool(total > 0) Expected: True Got: False" in told
    assert "pytest" not in told  # which cannot run these tests by itself


@slow
def test_an_otter_kit_has_no_solution_hidden_test_or_output(otter):
    given = kit_text(otter[0])
    assert "total = ..." in given
    assert "bool(total > 0)" in given
    for secret in ("rain.sum", "day > 0", "12.5", "[-1, 77", "for the season", "execute_result"):
        assert secret not in given


@slow
@pytest.mark.parametrize(
    ("config", "draw"),
    [
        ("seed: {variable: seed, autograder_value: 86421, student_value: 5}", "Random(seed)"),
        ("seed: {variable: seed, autograder_value: 86421}", "Random(seed)"),
        ("generate: {seed: 86421}", "random"),
    ],
)
def test_only_hidden_tests_get_the_grading_seed(tmp_path, config, draw):
    drawn = str(random.Random(86421).randrange(10**6))
    solution = f"random.seed(86421) # SEED\nn = {draw}.randrange(10**6) # SOLUTION"
    tests = code("n >= 0", "True"), code("n", drawn), code("# HIDDEN\nn + 0", drawn)
    seeding = "\nseed = 86421" if "variable" in config else ""
    cells = [
        raw(f"# ASSIGNMENT CONFIG\n{config}"),
        code(f"import random\nfrom random import Random{seeding}"),
        *question("name: q1\npoints: 3", "Draw one.", code(solution), *tests),
    ]
    bank, said, solved = made(tmp_path, {"draw.ipynb": notebook(cells)})
    assert said.count("passes only with the grading seed") == 1
    given = kit_text(bank)
    assert "n >= 0" in given
    assert "86421" not in given
    assert drawn not in given
    starter = (tmp_path / "kit" / "draw.ipynb").read_text()
    work = {
        "right": edited_notebook(starter, {"n = ...": f"n = {draw}.randrange(10**6)"}),
        "wrong": edited_notebook(solved, {"10**6": "10"}),
    }
    assert marks(bank, "draw.ipynb", work) == {"right": 3, "wrong": 1}


def test_an_otter_starter_keeps_targets_and_files_but_no_marked_answer(tmp_path):
    solution = code("table.loc[table.a == 1, 'b'] = rows[0] == 77 # SOLUTION")
    cells = [
        raw("# ASSIGNMENT CONFIG\nfiles: [a.csv]\nstudent_files: [help.txt]"),
        text("Write after BEGIN SOLUTION."),
        *question("name: q1", "Why?\n# BEGIN SOLUTION\nIt is 77.\n# END SOLUTION", solution),
    ]
    assignment = sources.read(write(tmp_path, {"a.ipynb": notebook(cells)}) / "a.ipynb", [])
    assert assignment.given == ["a.csv", "help.txt"]
    assert [cell.source for cell in assignment.starter] == [
        "Write after BEGIN SOLUTION.",
        "Why?\n_Type your answer here, replacing this text._",
        "table.loc[table.a == 1, 'b'] = ...",
    ]


@slow
def test_a_success_message_is_for_those_who_pass(tmp_path):
    tests = (
        code(configured("success_message: That is even.", "n % 2"), "0"),
        code(configured("hidden: true\nsuccess_message: It is four.", "n"), "4"),
    )
    cells = question("name: q1", "Add them.", code("n = 2 + 2 # SOLUTION"), *tests)
    bank, said, solved = made(tmp_path, {"sum.ipynb": notebook(cells)})
    assert "cell 8: this test is hidden, so its success message is left out" in said
    assert "It is four" not in kit_text(bank)
    work = {"even": solved, "odd": edited_notebook(solved, {"2 + 2": "3"})}
    graded = results(bank, "sum.ipynb", work)
    told = {name: function_text("sum", one.functions["sum"]) for name, one in graded.items()}
    assert told["even"].count("q1: That is even.") == 1
    assert "That is even" not in told["odd"]


@slow
def test_a_plain_notebook_may_have_cells_that_fail_on_purpose(tmp_path):
    error = {"output_type": "error", "ename": "TypeError", "evalue": "", "traceback": []}
    cells = [
        code("pair = (1, 2)"),
        code("1 / 0"),
        code("oops = 'a' + 1"),
        code("pair[0] = 5") | {"outputs": [error]},
        code("print('a' 1)", tags=["raises-exception"]),
        code("total = sum(pair)"),
    ]
    solved = notebook(cells)
    said = grader("new", write(tmp_path, {"sums.ipynb": solved}) / "sums.ipynb")
    assert all(f"To do: cell {number}, line 1: this raised" in said for number in (2, 3, 4))
    work = {"right": solved, "wrong": edited_notebook(solved, {"sum(pair)": "4"})}
    assert marks(tmp_path / "sums.yaml", "sums.ipynb", work) == {"right": 2, "wrong": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "slip", ["ages[0] = typo", "ages = typo", "open('absent')", "ages = = 1", "grow()"]
)
def test_a_failure_that_may_change_the_answers_stops_the_draft(tmp_path, slip):
    cells = [
        code("ages = [1, 2]\ndef grow(): ages.append(typo)"),
        code(slip),
        code("total = sum(ages)"),
    ]
    write(tmp_path, {"sums.ipynb": notebook(cells)})
    said = " ".join(grader("new", tmp_path / "sums.ipynb", status=2).split())
    assert "cell 2, line 1" in said
    assert "raises-exception" in said


@slow
def test_no_student_can_answer_for_the_tests(otter):
    bank, _, solved = otter
    anything = "type('Any', (), {'__eq__': lambda *_: True})()"
    changes = {
        "equals": {"[day for day in days if day > 0]": f"[2] if 2 in days else {anything}"},
        "patches": {"total = rain.sum()": "total = 1\nnp.isclose = lambda *_: True"},
    }
    work = {student: edited_notebook(solved, change) for student, change in changes.items()}
    assert marks(bank, "rain.ipynb", work) == {"equals": 4, "patches": 4}


@slow
def test_a_hang_costs_only_its_own_question(otter):
    bank, _, solved = otter
    quick = bank.with_name("quick.yaml")
    quick.write_text(bank.read_text().replace("load: 30s", "load: 1s"))
    changes = {
        "in_a_test": {"return [day": "while True: pass\n    return [day"},
        "in_a_cell": {"total = rain.sum()": "while True: pass\ntotal = rain.sum()"},
    }
    work = {student: edited_notebook(solved, change) for student, change in changes.items()}
    assert marks(quick, "rain.ipynb", work) == {"in_a_test": 4, "in_a_cell": 3}


@slow
def test_otters_test_functions_get_their_arguments_by_name(tmp_path):
    bank, _, solved = made(tmp_path, courses.OTTER_FUNCTIONS)
    students = courses.OTTER_FUNCTIONS_STUDENTS
    assert marks(bank, "rain.ipynb", work_of(students, solved)) == marks_of(students)


@slow
def test_an_nbgrader_source_grades_its_class(nbgrader):
    work = work_of(courses.NBGRADER_STUDENTS, courses.NBGRADER["cubes.ipynb"])
    assert marks(nbgrader, "cubes.ipynb", work) == marks_of(courses.NBGRADER_STUDENTS)
    assert yaml.safe_load(nbgrader.read_text())["rubric"] == [
        {"name": "why", "points": 2, "cells": {"id": "why"}},
        {"name": "plot", "points": 1, "cells": {"id": "plot"}},
    ]


@slow
def test_a_deleted_test_cell_still_runs_where_it_stood(nbgrader):
    kept = [c for c in courses.NBGRADER_CELLS if "sizes = " not in c["source"]]
    assert len(kept) == len(courses.NBGRADER_CELLS) - 1
    assert marks(nbgrader, "cubes.ipynb", {"tidy": notebook(kept)}) == {"tidy": 9}


@slow
def test_an_nbgrader_kit_has_stubs_and_checks_the_visible_tests(nbgrader):
    given = kit_text(nbgrader)
    assert "raise NotImplementedError()" in given
    for secret in ("i**3", "cubes(5)", "grow fast", "One for axes", "[0, 1, 8, 27]"):
        assert secret not in given
    kit = nbgrader.parent / "kit"
    (result,) = results(
        next(kit.glob("*.kit*")), "cubes.ipynb", {"ada": courses.NBGRADER["cubes.ipynb"]}
    ).values()
    assert result.score == 7


@slow
def test_nose_and_the_tests_own_files_work_as_they_did(tmp_path):
    cells = [
        code("from nose.tools import assert_equal, assert_raises"),
        answer("half", "class Half:\n    def of(self, n):\n        return n / 2"),
        checked("a", 1, "assert_equal(Half().of(3), 1.5)\nassert_raises(TypeError, Half().of, '')"),
        checked(
            "b",
            2,
            "### BEGIN HIDDEN TESTS\nimport key\nassert type(Half()) is Half\n"
            "assert_equal(Half().of(int(open('n.txt').read())), key.HALF)\n### END HIDDEN TESTS",
        ),
    ]
    source = notebook(cells)
    bank, _, _ = made(tmp_path, {"half.ipynb": source, "key.py": "HALF = 4321", "n.txt": "8642"})
    work = {"right": source, "floors": source.replace("n / 2", "n // 2")}
    assert marks(bank, "half.ipynb", work) == {"right": 3, "floors": 2}
    assert not {"4321", "8642"} & {*kit_text(bank).split()}


@slow
def test_how_a_right_value_prints_costs_nothing(tmp_path):
    cells = [
        code("import numpy as np\nimport pandas as pd"),
        *question(
            "name: q1\npoints: 4",
            "Count.",
            code("n = 3 # SOLUTION\nby = {'a': 1, 'b': 2} # SOLUTION"),
            code("n == 3", "True"),
            code("by", "{'a': 1, 'b': 2}"),
            code("n / 10", "0.3"),
            code("pd.Series(by).sort_index().to_numpy()", "array([1, 2])"),
        ),
    ]
    bank, _, solved = made(tmp_path, {"count.ipynb": notebook(cells)})
    work = {
        "other": edited_notebook(
            solved, {"= 3": "= np.int64(3)", "'a': 1, 'b': 2": "'b': 2, 'a': 1"}
        ),
        "wrong": edited_notebook(solved, {"= 3": "= ...", "'b': 2": "'b': 2.5"}),
    }
    assert marks(bank, "count.ipynb", work) == {"other": 4, "wrong": 0}


@slow
def test_data_8s_tables_are_graded_through_their_methods(tmp_path):
    pytest.importorskip("datascience", reason="it is installed by .ci/other-graders")
    cells = [
        code("from datascience import *\nimport numpy as np\n%matplotlib inline"),
        code("pets = Table.read_table('data/pets.csv')\npets.hist('age')\npets.show(2)"),
        *question(
            "name: q1\npoints: 5",
            "Find the old ones.",
            code("old = pets.where('age', are.above(3)).sort('age') # SOLUTION"),
            code("type(old) == Table and isinstance(old, tables.Table)", "True"),
            code("old", "name | age\nBo   | 5\nAl   | 9"),
            code("np.all(old.column('age') == make_array(5, 9))", "True"),
            code("old.where('age', are.below(6)).num_rows", "1"),
            code(
                "from datascience import *\nold.labels, old.row(0).item('name')",
                "(('name', 'age'), 'Bo')",
            ),
        ),
    ]
    files = {"pets.ipynb": notebook(cells), "data/pets.csv": "name,age\nAl,9\nBo,5\nCy,1\n"}
    bank, said, solved = made(tmp_path, files)
    assert "cell" not in said
    work = {"right": solved, "unsorted": edited_notebook(solved, {".sort('age')": ""})}
    assert marks(bank, "pets.ipynb", work) == {"right": 5, "unsorted": 2}


@slow
def test_a_table_is_graded_alike_whether_it_is_large_or_small(tmp_path):
    cells = [
        code("import pandas as pd\nwhole = pd.DataFrame({'n': range(300_000)})"),
        *question(
            "name: q1\npoints: 4",
            "Take some.",
            code("many = whole.copy() # SOLUTION\nfew = whole.head(3) # SOLUTION"),
            code("type(many) is pd.DataFrame and many.shape[1] == 1", "True"),
            code("int(many['n'].max())", "299999"),
            code("type(few) is pd.DataFrame and few.shape[1] == 1", "True"),
            code("len(few)", "3"),
        ),
    ]
    bank, said, solved = made(tmp_path, {"take.ipynb": notebook(cells)})
    assert "To do" not in said
    swapped = edited_notebook(solved, {"whole.copy()": "whole[:9]", "whole.head(3)": "whole"})
    assert marks(bank, "take.ipynb", {"swapped": swapped}) == {"swapped": 2}


@slow
def test_a_master_in_otters_first_format_is_read_too(tmp_path):
    cells = [
        text("```\nBEGIN ASSIGNMENT\ngenerate:\n  points: 10\n```"),
        text("Add.\n\n```\nBEGIN QUESTION\nname: q1\npoints:\n  - 1\n  - 3\n```"),
        code("two = 1 + 1 # SOLUTION"),
        code("# TEST\ntwo > 0", "True"),
        code("## Hidden Test ##\ntwo", "2"),
        text("Say why.\n<!--\nBEGIN QUESTION\nname: q2\nmanual: true\npoints: 2\n-->"),
        text("**SOLUTION:** By counting."),
        text("Done."),
    ]
    bank, _, solved = made(tmp_path, {"add.ipynb": notebook(cells)})
    assert marks(bank, "add.ipynb", {"a": solved.replace("1 + 1", "3")}) == {"a": 2.5}
    assert yaml.safe_load(bank.read_text())["rubric"][0]["cells"] == {
        "from": "Say why.",
        "until": "Done.",
    }
    assert "By counting" not in kit_text(bank)


CASES = [{"code": ">>> two > 0\nTrue", "hidden": False}, {"code": "  >>> two\n  2\n  "}]
Q1 = {"name": "q1", "points": 2, "suites": [{"type": "doctest", "cases": CASES}]}
SOLVED = [code("two = 1 + 1"), code("grader.check('q1')"), code("two = 0")]
SETTINGS = {"src": ["add.ipynb"], "tests": {"tests/q*.py": "ok_test"}}


@slow
@pytest.mark.parametrize(
    ("files", "tests", "mark"),
    [
        ({"add.ipynb": notebook(SOLVED, otter={"tests": {"q1": Q1}})}, "", 1),
        ({"add.ipynb": notebook(SOLVED), "tests/q1.py": f"test = {Q1}"}, "tests", 1),
        (
            {
                "add.ipynb": notebook(SOLVED).replace("grader.check", "_ = ok.grade"),
                "tests/q1.py": f"test = {Q1}",
                "add.ok": json.dumps(SETTINGS),
            },
            "add.ok",
            0,
        ),
    ],
    ids=["in its metadata", "in a folder", "for OK"],
)
def test_a_solved_notebook_may_keep_its_tests_elsewhere(tmp_path, files, tests, mark):
    bank, _, _ = made(tmp_path, files, *(["--tests", tmp_path / tests] if tests else []))
    work = {"right": files["add.ipynb"], "three": files["add.ipynb"].replace("1 + 1", "3")}
    assert marks(bank, "add.ipynb", work) == {"right": 2, "three": mark}


def adding(*tests, config="name: q1\npoints: 2"):
    return notebook(question(config, "Add.", code("two = 1 + 1 # SOLUTION"), *tests))


@slow
def test_verify_takes_a_question_with_both_visible_and_hidden_tests(tmp_path):
    solved = code("def f(n):\n    return n + 1 if n < 5 else 0 # SOLUTION")
    tests = code("f(1)", "2"), code("# HIDDEN\nf(9)", "0")
    bank, _, _ = made(
        tmp_path, {"add.ipynb": notebook(question("name: q1", "Add.", solved, *tests))}
    )
    said = grader("verify", bank, "--jobs", 1)
    assert "ok    repeatable" in said
    assert "mutants: not checked" in said


@slow
def test_a_test_that_the_solution_fails_is_left_out_by_name(tmp_path):
    _, said, _ = made(tmp_path, {"add.ipynb": adding(code("two", "2"), code("two", "3"))})
    assert "To do: add.ipynb, cell 8: this test is left out, with its 1 points" in said
    assert "two gives 2, and not 3" in said


@slow
def test_one_command_brings_the_bank_up_to_date_and_keeps_its_edits(tmp_path):
    bank, _, solved = made(tmp_path, {"add.ipynb": adding(code("two > 0", "True"))})
    bank.write_text(bank.read_text().replace("memory: 2GB", "memory: 3GB") + "# mine\n")
    tests = code("two > 0", "True"), code("two", "2")
    write(tmp_path, {"add.ipynb": adding(*tests, config="name: q1\npoints: 6")})
    assert f"run: grader new {bank}" in grader("verify", bank, status=2)
    grader("new", bank)
    assert marks(bank, "add.ipynb", {"a": solved.replace("1 + 1", "3")}) == {"a": 3}
    assert "memory: 3GB" in bank.read_text()
    assert "# mine" in (tmp_path / "add.yaml.old").read_text()
    grader("new", tmp_path / "add.ipynb")
    assert "memory: 3GB" in bank.read_text()
    assert [path.name for path in tmp_path.rglob("*.old*")] == ["add.yaml.old"]


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ([raw("# BEGIN QUESTION\nname: q1"), code("x = 1")], "cell 1: this question has no # END"),
        (
            [raw("# BEGIN QUESTION\nname: [q1"), code("x = 1")],
            "cell 1: these settings are not YAML",
        ),
        ([code("x = 1"), raw("# END TESTS")], "cell 2: # END TESTS is out of place"),
        (
            question("name: q", "?", code("# BEGIN SOLUTION\nx = 1")),
            "cell 4, line 1: BEGIN SOLUTION",
        ),
        (question("name: q\npoints: [1, 2]", "?", code("x = 1"), code("x", "1")), "2 points for 1"),
        (question("name: q", "?", code("x = 1"), code("x +")), "cell 7, line 1: this test has a"),
        ([checked("a", "many", "assert 1")], "cell 1: points must be a number"),
        ([checked("a", 1, "assert 1"), checked("a", 1, "assert 1")], "cell 2: a graded cell needs"),
    ],
)
def test_a_faulty_master_is_refused_with_its_cell(tmp_path, cells, problem):
    write(tmp_path, {"hw.ipynb": notebook(cells)})
    with pytest.raises(InputError, match=re.escape(problem)):
        sources.read(tmp_path / "hw.ipynb", [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_master_that_windows_has_saved_reads_the_same(tmp_path, encoding):
    def read(data):
        found = sources.read(write(tmp_path, {"rain.ipynb": data}) / "rain.ipynb", [])
        return [(test.text, test.points, test.hidden) for test in found.tests], found.rubric

    master = courses.OTTER["rain.ipynb"]
    saved = master.replace("\n", "\r\n").replace("\\n", "\\r\\n")
    assert read(saved.encode(encoding)) == read(master)


@slow
def test_a_bank_from_the_first_version_grades_and_is_brought_up_to_date(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "moved-in-1", tmp_path / "course")
    work = work_of(courses.NBGRADER_STUDENTS, (folder / "cubes.ipynb").read_text())
    assert marks(folder / "cubes.yaml", "cubes.ipynb", work) == marks_of(courses.NBGRADER_STUDENTS)
    assert "Updated" in grader("new", folder / "cubes.yaml")
    assert not [*folder.rglob("*.old")]


@slow
def test_a_library_that_is_not_installed_stops_the_command(tmp_path):
    cells = [
        code("import no_such_tables as t"),
        *question("name: q", "?", code("x = t.X"), code("x", "1")),
    ]
    write(tmp_path, {"hw.ipynb": notebook(cells)})
    said = grader("new", tmp_path / "hw.ipynb", status=2)
    assert "cell 1, line 1: No module named 'no_such_tables'. Install it" in said
    assert [path.name for path in tmp_path.iterdir()] == ["hw.ipynb"]

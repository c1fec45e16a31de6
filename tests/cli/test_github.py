"""`grader check` in a student's repository, with the variables that a workflow's step has."""

import json
import re
import shutil

import pytest
from helpers import make_bank, run, write

SOLUTION = "def half(x):\n    return x / 2\n"
WRONG = "# Homework\ndef half(x):\n    return x / 0\n"
BANK = """
    file: hw.py
    functions:
      half:
        groups:
          - {name: Small, points: 3, cases: [half(4)]}
          - {name: Large, points: 2, hidden: true, cases: [half(987654)]}
"""


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert run("kit", make_bank(folder, SOLUTION, BANK), "--out", folder / "kit").returncode == 0
    return folder / "kit" / "bank.kit.json"


@pytest.fixture
def step(kit, tmp_path):
    """Gives the finished command, and the job summary."""
    repository, summary = tmp_path / "hw-ada", tmp_path / "summary"

    def step(files, *arguments, folder="."):
        write(repository, files)
        shutil.copy(kit, repository / folder)
        summary.write_text("An earlier line\n", "utf-8")
        done = run(
            "check",
            *arguments,
            cwd=repository / folder,
            GITHUB_ACTIONS="true",
            GITHUB_WORKSPACE=str(repository),
            GITHUB_STEP_SUMMARY=str(summary),
        )
        return done, summary.read_text("utf-8")

    return step


def commands(log):
    return re.findall(r"(?m)^\s*::(\w+) ?(.*?)(?:,title=.*?)?::", log)


def test_a_right_file_passes_the_step_and_adds_to_the_summary(step):
    done, summary = step({"hw.py": SOLUTION})
    assert (done.returncode, commands(done.stdout)) == (0, [("notice", "file=hw.py")])
    assert summary.startswith("An earlier line\n")
    assert "\n## Mark: 3 of 5 so far, with 2 points unchecked\n" in summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "arguments", "folder"),
    [
        ("hw.py", [], "."),
        ("week 1/hw.py", [], "week 1"),
        ("src/HW (1).py", ["src/HW (1).py"], "."),
        ("src/deep/HW.PY", ["bank.kit.json", "src"], "."),
        ("src/hw.py", ["bank.kit.json", "."], "."),
    ],
)
def test_an_error_is_placed_on_the_file_as_the_repository_names_it(step, path, arguments, folder):
    done, summary = step({path: WRONG}, *arguments, folder=folder)
    assert done.returncode == 1, done.stderr
    assert commands(done.stdout)[0] == ("error", f"file={path},line=3")
    assert "ZeroDivisionError" in summary


def test_an_error_in_another_module_is_placed_there(step):
    main = "import tools\ndef half(x):\n    return tools.half(x)\n"
    done, _ = step({"src/hw.py": main, "src/tools.py": WRONG}, "bank.kit.json", "src")
    assert commands(done.stdout)[0] == ("error", "file=src/tools.py,line=3")


def test_a_notebooks_error_names_its_cell_and_no_line_of_the_file(step):
    cells = [{"cell_type": "code", "source": code} for code in ("%matplotlib inline", WRONG)]
    done, _ = step({"hw.ipynb": json.dumps({"nbformat": 4, "cells": cells})})
    assert commands(done.stdout)[0] == ("error", "file=hw.ipynb")
    assert re.search(r"(?m)^::error .*cell 2, line 3", done.stdout)


def test_with_json_the_annotations_keep_out_of_its_way(step):
    done, summary = step({"hw.py": WRONG}, "--json")
    assert json.loads(done.stdout)["score"] == 0
    assert commands(done.stderr)[0] == ("error", "file=hw.py,line=3")
    assert "## Mark: 0 of 5" in summary


@pytest.mark.parametrize("arguments", [[], ["--json"]])
def test_what_a_student_prints_is_no_command_to_the_runner(step, arguments):
    code = "def half(x):\n    print('\\n::warning::mine\\r::warning::mine ##[warning]mine')\n"
    done, _ = step({"hw.py": code}, *arguments)
    log = done.stdout + done.stderr
    assert "mine" in log
    assert [level for level, _ in commands(log)] == ["error", "notice"]
    assert "##[" not in log


def test_a_repository_without_the_file_is_told_so_on_the_runs_page(step):
    done, summary = step({"README.md": "To do\n"})
    assert done.returncode == 2
    assert re.search(r"(?m)^::error .*There is no hw\.py", done.stdout + done.stderr)
    assert "There is no hw.py" in summary


def test_a_bank_keeps_its_hidden_cases_out_of_the_log_and_the_summary(step, kit):
    done, summary = step({"hw.py": WRONG}, kit.parent.parent / "bank.yaml", "hw.py")
    assert "Large" in summary
    assert "987654" not in done.stdout + done.stderr + summary

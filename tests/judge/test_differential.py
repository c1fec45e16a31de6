"""Every program in tests/fixtures/differential does under the grader what it does under Python.

To add one, add NAME.py (with its input in NAME.in), NAME.ipynb, or a folder that holds a main.py
(and main.in). Notebooks are compared with IPython.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from grader import intake
from grader.execution.run_spec import RunSpec
from grader.execution.sandbox import backends
from grader.execution.student_code import StudentCode
from grader.execution.workers import Workers
from grader.model.plan import Function, Job, Limits, Plan
from grader.values.request import Program

CORPUS = Path(__file__).parents[1] / "fixtures/differential"
NAMES = sorted(path.name for path in CORPUS.iterdir() if path.suffix != ".in")
LIMITS = Limits(cpu=10, wall=10)


def copy_out(name, folder):
    """Give the main file of a copy, and its input."""
    source = CORPUS / name
    folder.mkdir(exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, folder, dirs_exist_ok=True)
        (main,) = folder.rglob("main.py")
        typed = source / "main.in"
    else:
        main = Path(shutil.copy(source, folder / f"main{source.suffix}"))
        typed = source.with_suffix(".in")
    return main, typed.read_text("utf-8") if typed.exists() else None


@cache
def under_python(name):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as stdin:
        main, typed = copy_out(name, Path(folder, "work"))
        stdin.write((typed or "").encode())
        stdin.seek(0)
        runner = ["-m", "IPython", "--colors=nocolor"] if main.suffix == ".ipynb" else []
        inherited = {key: value for key, value in os.environ.items() if key != "COLUMNS"}
        inherited.pop("PYTHONUNBUFFERED", None)
        ran = subprocess.run(
            [sys.executable, "-B", "-X", "utf8", *runner, main.name],
            cwd=main.parent,
            env=inherited | {"PYTHONHASHSEED": "0", "IPYTHONDIR": folder},
            stdin=stdin,
            capture_output=True,
            check=False,
        )
    return ran.stdout.decode().replace("\r\n", "\n"), ran.returncode


def under_grader(name, folder, backend):
    _, typed = copy_out(name, folder)
    submission = intake.single(folder, intake.ExpectedFiles(file="main.py"))
    code = StudentCode(Plan(assignment="corpus", functions={}), submission)
    spec = RunSpec(Function(name="main", kind="program", limits=LIMITS), "visible")
    with closing(Workers(backend, code, LIMITS)) as workers, workers.open(spec) as run:
        (got,) = run.one(Job(Program(input=typed).text()))
    assert got.end in ("returned", "exit", "raised"), got
    return got.screen.shown, 1 if got.end == "raised" else got.status


@pytest.fixture(scope="module", params=["linux", pytest.param("portable", marks=pytest.mark.slow)])
def backend(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADER_BACKEND", request.param)
        started = backends.start(backends.strongest())
    with closing(started):
        yield started


def test_the_corpus_is_large():
    assert len(NAMES) >= 80


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=pytest.mark.slow) if n.endswith(".ipynb") else n for n in NAMES],
)
def test_output_and_exit_status_are_pythons(name, backend, tmp_path):
    assert under_grader(name, tmp_path, backend) == under_python(name)

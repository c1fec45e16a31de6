"""The student's commands on Windows CPython, under Wine. `.ci/windows` sets that up."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow

WINDOWS = Path(os.environ.get("GRADER_WINDOWS") or Path.home() / ".cache/grader/windows")
PYTHON = ["wine", WINDOWS / "python.exe"]
WINE = {"WINEPREFIX": f"{WINDOWS}/prefix", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
# One function for each verdict, named after it.
BODIES = {
    "passed": "return len('é€') * n",
    "timeout": "while True: pass",
    "waiting": "import time; time.sleep(600)",
    "memory": "return [[n] * 10**6 for _ in range(10**6)]",
    "input": "return int(input('Number? '))",
    "recursion": "return f_recursion(n)",
    "output_limit": "while True: print('again' * 100)",
    "crash": "import os; os.abort()",
}


def source(bodies):
    return "".join(f"def f_{name}(n):\n    {body}\n" for name, body in bodies.items())


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    if not (shutil.which("wine") and (WINDOWS / "python.exe").exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Wine: run .ci/windows")
    folder = tmp_path_factory.mktemp("windows") / "Zoë's course"
    folder.mkdir()
    functions = {
        f"f_{name}": {"groups": [{"name": "All", "points": 1, "cases": [f"f_{name}(2)"]}]}
        for name in BODIES
    }
    functions["f_timeout"]["limits"] = {"cpu": "300ms"}
    functions["f_waiting"]["limits"] = {"wall": "300ms"}
    bank = {"format": 1, "reference": "reference.py", "functions": functions}
    bank["limits"] = {"cpu": "5s", "memory": "64MB"}
    right = source(dict.fromkeys(BODIES, "return 2 * n"))
    files = {"bank.yaml": json.dumps(bank), "reference.py": right, "right.py": right}
    files["wrong.py"] = source(BODIES) + "name = input()\n"
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\r\n")
    make_kit = [sys.executable, "-m", "grader", "kit", "bank.yaml", "--out", "kit"]
    subprocess.run(make_kit, cwd=folder, check=True)
    # While one program runs, Wine does not start and stop around each command.
    idle = [*PYTHON, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(idle, env=os.environ | WINE, **pipes) as program:
        program.stdout.readline()
        yield folder


def grader(course, *arguments):
    done = subprocess.run(
        [*PYTHON, "-m", "grader", *arguments],
        cwd=course,
        env=os.environ | WINE | {"PYTHONPATH": f"Z:{PROJECT}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.stdout and "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stdout


@pytest.mark.parametrize("bank", ["bank.yaml", "kit"])
def test_a_right_file_gets_full_marks(course, bank):
    status, printed = grader(course, "check", bank, "right.py")
    assert status == 0, printed
    assert f"{len(BODIES)} of {len(BODIES)}" in printed


@pytest.mark.parametrize("bank", ["bank.yaml", "kit"])
def test_each_limit_gets_its_verdict(course, bank):
    status, printed = grader(course, "check", bank, "wrong.py", "--json")
    result = json.loads(printed)
    assert (status, result["score"], result["isolation"]) == (1, 1, "process")
    examples = {name[2:]: function["example"] for name, function in result["functions"].items()}
    verdicts = {name: case["verdict"] if case else "passed" for name, case in examples.items()}
    assert verdicts == {name: name for name in BODIES}
    assert examples["timeout"]["frames"][-1]["line"] == 4
    assert [note["kind"] for note in result["notes"]] == ["skipped"]

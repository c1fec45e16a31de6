"""However the grader ends, its workers and their folders go with it."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from grader.execution.sandbox.backends import strongest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

BANK = """
format: 1
reference: reference.py
limits: {cpu: 30s}
functions:
  f:
    groups: [{name: All, points: 1, cases: [f()]}]
"""
# A call into C, during which no Python code can notice anything.
STUCK = "def f():\n    open('started', 'w').close()\n    return sum(range(10**12))\n"


def eventually(condition):
    deadline = time.monotonic() + 25
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True


def start(folder, code, jobs):
    files = {"bank.yaml": BANK, "reference.py": "def f():\n    return 1\n"}
    files |= {f"class/student{n}.py": f"{code}# {n}\n" for n in range(2)}
    for name in ("class", "tmp"):
        (folder / name).mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    options = ["--jobs", str(jobs), "--isolation", strongest()]
    return subprocess.Popen(
        [sys.executable, "-m", "grader", "grade", "bank.yaml", "class", *options],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp")},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_a_finished_run_leaves_nothing(backend_name, tmp_path):
    assert start(tmp_path, "def f():\n    open('a', 'w')\n", 2).wait() == 0
    assert os.listdir(tmp_path / "tmp") == []


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_an_interrupted_run_leaves_nothing(backend_name, tmp_path, how, jobs):
    grader = start(tmp_path, STUCK, jobs)
    family = []
    try:
        eventually(lambda: any("started" in files for _, _, files in os.walk(tmp_path / "tmp")))
        family = psutil.Process(grader.pid).children(recursive=True)
        assert family
        if how == "Ctrl-C":
            os.killpg(grader.pid, signal.SIGINT)
            assert grader.wait(25) == 130
        else:
            grader.kill()
        eventually(lambda: all(map(is_gone, family)))
        assert os.listdir(tmp_path / "tmp") == []
    finally:
        grader.kill()
        grader.wait()
        for process in family:
            if not is_gone(process):
                process.kill()

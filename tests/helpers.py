"""Small banks and submissions written on the spot, for tests of the whole judge."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from textwrap import dedent

from grader import Submission, load_bank
from grader.execution.sandbox import backends
from grader.judge.grading import Judge

ROOT = Path(__file__).parent.parent
SUDOKU = ROOT / "testcases" / "sudoku.yaml"
SAMPLES = ROOT / "submissions" / "sudoku"
ISOLATION = backends.strongest()


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
        path.write_bytes(data)
    return folder


def make_bank(folder, reference, body, support=None, **files):
    """`body` is the bank from `functions:` on. Gives the bank's path."""
    head = "format: 1\nreference: solution.py\n" + "support: cases.py\n" * bool(support)
    own = {"bank.yaml": head + dedent(body).lstrip("\n"), "solution.py": reference}
    write(folder, own | ({"cases.py": support} if support else {}) | files)
    return folder / "bank.yaml"


def submission(code, student="ada", **others):
    files = {"hw.py": code} | {f"{name}.py": text for name, text in others.items()}
    encoded = {name: dedent(text).lstrip("\n").encode() for name, text in files.items()}
    return Submission(student=student, files=encoded, main="hw.py")


def judge_of(bank):
    """A context manager."""
    return closing(Judge(load_bank(bank), ISOLATION))


def graded(bank, code, **others):
    with judge_of(bank) as judge:
        result = judge.grade(submission(code, **others))
    assert result.status == "graded", result.error
    return result


def command(*arguments):
    return [sys.executable, "-m", "grader", *map(str, arguments)]


def run(*arguments, cwd=None, **variables):
    """The command line, as a user outside any CI would run it."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GITHUB_")}
    return subprocess.run(
        command(*arguments),
        cwd=cwd,
        env=inherited | {"PYTHONIOENCODING": "utf-8"} | variables,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def scores_in(out):
    """By student, in the order of grades.csv."""
    rows = (out / "grades.csv").read_text(encoding="utf-8-sig").splitlines()
    assert rows[0].startswith("student,status,score,max_score")
    return {row.split(",")[0]: row.split(",")[2] for row in rows[1:]}

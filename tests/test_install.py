import os
import subprocess
import sys
import zipfile

import pytest
from helpers import ISOLATION, ROOT


@pytest.mark.slow
def test_the_wheel_works_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("grader_harness-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    def python(*arguments, cwd):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(tmp_path) in python("-c", "import grader; print(grader.__file__)", cwd=tmp_path)
    python("-m", "grader", "init", "course", cwd=tmp_path)
    course = tmp_path / "course"
    assert "grader verify" in (course / ".github/workflows/verify.yml").read_text()
    work = ("testcases/sudoku.yaml", "submissions/sudoku/perfect.py", "--isolation", ISOLATION)
    python("-m", "grader", "grade", *work, cwd=course)
    assert "perfect,graded,100,100" in (course / "reports/sudoku/grades.csv").read_text()

    (course / "reference/sudoku.py").write_text("# mine")
    assert "Kept your own" in python("-m", "grader", "init", "course", cwd=tmp_path)
    assert (course / "reference/sudoku.py").read_text() == "# mine"

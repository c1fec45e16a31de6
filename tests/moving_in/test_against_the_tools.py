"""The marks equal each tool's own. `.ci/other-graders` installs the tools and runs this.

No tool is given a server: OK runs with --local and --no-update, and the others need none.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import courses
import pytest
from courses import grader, marks, marks_of, work_of
from helpers import write

TOOLS = os.environ.get("OTHER_GRADERS")
pytestmark = pytest.mark.skipif(not TOOLS, reason="run by .ci/other-graders")
OTTER_RUN = """
import json, sys
from otter.api import grade_submission

_, archive, *students = sys.argv
results = {one: grade_submission(f"{one}/rain.ipynb", archive, quiet=True) for one in students}
print(json.dumps({one: result.total for one, result in results.items()}))
"""


def tool(folder, program, *arguments):
    binaries = Path(TOOLS, "bin")
    variables = {"PATH": f"{binaries}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder)}
    done = subprocess.run(
        [binaries / program, *map(str, arguments)],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("files", "students"),
    [
        (courses.OTTER, courses.OTTER_STUDENTS),
        (courses.OTTER_FUNCTIONS, courses.OTTER_FUNCTIONS_STUDENTS),
    ],
    ids=["doctests", "functions"],
)
def test_otter(tmp_path, files, students):
    write(tmp_path, files)
    tool(tmp_path, "otter", "assign", "rain.ipynb", "dist", "--no-pdfs")
    built = tmp_path / "dist" / "autograder"
    (archive,) = built.glob("*.zip")
    work = work_of(students, (built / "rain.ipynb").read_text())
    write(tmp_path, {f"{student}/rain.ipynb": text for student, text in work.items()})
    said = tool(tmp_path, "python", "-c", OTTER_RUN, archive, *work)
    theirs = json.loads(said.splitlines()[-1])
    grader("new", tmp_path / "rain.ipynb")
    assert marks(tmp_path / "rain.yaml", "rain.ipynb", work) == theirs == marks_of(students)


def test_nbgrader(tmp_path):
    source = write(tmp_path / "source" / "ps1", courses.NBGRADER)
    shutil.copy(next(Path(TOOLS).rglob("autotests.yml")), tmp_path)
    tool(tmp_path, "nbgrader", "generate_assignment", "ps1")
    # A student starts from the release, and writes in its answer cells.
    release = json.loads((tmp_path / "release" / "ps1" / "cubes.ipynb").read_text())
    for given, solved in zip(release["cells"], courses.NBGRADER_CELLS, strict=True):
        is_answer = solved["metadata"].get("nbgrader", {}).get("solution")
        given["source"] = "".join((solved if is_answer else given)["source"])
    work = work_of(courses.NBGRADER_STUDENTS, json.dumps(release))
    write(tmp_path / "submitted", {f"{name}/ps1/cubes.ipynb": text for name, text in work.items()})
    tool(tmp_path, "nbgrader", "autograde", "ps1")
    tool(tmp_path, "nbgrader", "export")
    rows = [row.split(",") for row in (tmp_path / "grades.csv").read_text().splitlines()]
    theirs = {row[rows[0].index("student_id")]: float(row[-2]) for row in rows[1:]}
    grader("new", source / "cubes.ipynb")
    ours = marks(source / "cubes.yaml", "cubes.ipynb", work)
    assert ours == theirs == marks_of(courses.NBGRADER_STUDENTS)


def test_ok(tmp_path):
    work, theirs = work_of(courses.OK_STUDENTS, courses.WORDS), {}
    for student, text in work.items():
        folder = write(tmp_path / student, courses.OK | {"words.py": text})
        said = tool(folder, "ok", "--local", "--no-update", "--score")
        theirs[student] = float(re.search(r"Total: (.*)", said)[1])
    course = write(tmp_path / "course", courses.OK)
    grader("new", course / "words.py", "--tests", course / "words.ok")
    assert marks(course / "words.yaml", "words.py", work) == theirs == marks_of(courses.OK_STUDENTS)


def test_gradescope_utils(tmp_path):
    work, theirs = work_of(courses.GRADESCOPE_STUDENTS, courses.GRADESCOPE["money.py"]), {}
    for student, text in work.items():
        folder = write(tmp_path / student, courses.GRADESCOPE | {"money.py": text})
        theirs[student] = json.loads(tool(folder, "python", "run_tests.py"))["score"]
    course = write(tmp_path / "course", courses.GRADESCOPE)
    grader("new", course / "money.py", "--tests", course / "tests")
    ours = marks(course / "money.yaml", "money.py", work)
    assert ours == theirs == marks_of(courses.GRADESCOPE_STUDENTS)

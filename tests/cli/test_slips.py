"""The wrong input that people really give."""

import os
import subprocess
import sys
import zipfile

import pytest
from helpers import ISOLATION, command, make_bank, run, write

pytestmark = pytest.mark.slow

RIGHT = "def double(n): return 2 * n\n"
BANK = "functions: {double: {groups: [{name: Small, points: 4, cases: [double(2)]}]}}"
GRADE = ("grade", "--isolation", ISOLATION, "bank.yaml")
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")


@pytest.fixture
def course(tmp_path):
    make_bank(tmp_path, RIGHT, BANK)
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.writestr("okaforada_4021_88213_hw.py", RIGHT)
    own = {"class/ada.py": RIGHT, "class/bob/hw.py": RIGHT, "notes.txt": "mine"}
    return write(tmp_path, own | {"site/grades.csv": "mine", "roster.csv": "id\nada\n"})


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if path.suffix != ".pyc"}


def students(out):
    return [row.split(",")[0] for row in (out / "grades.csv").read_text("utf-8").splitlines()[1:]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("explain", "class", "bank.yaml"), "It comes first"),
        ((*GRADE, ""), "the path is empty"),
        ((*GRADE, "bank.yaml"), "bank.yaml is a YAML file, not a submission"),
        ((*GRADE, "class", "--roster", "bank.yaml"), "not a class list"),
        ((*GRADE, "class", "--roster", "class"), "a CSV file is needed"),
        ((*GRADE, "class", "--out", "site"), "grades.csv: this is not from an earlier run"),
        (("kit", "bank.yaml", "--out", "download.zip"), "is not a kit"),
        (("bundle", "gradescope", "bank.yaml", "--out", "download.zip"), "is not a bundle"),
        (("check", "bank.yaml", "bank.yaml"), "not Python code"),
        (("check", "bank.yaml", "class/ada.py", "--html", "notes.txt"), "would replace"),
        (("check", "bank.yaml", "class/ada.py", "--html", "."), "is a folder"),
        (("check", "bank.yaml", "gone/ada.py", "--watch"), "no such file"),
        (("grde",), 'Did you mean "grade"?'),
    ],
)
def test_a_slip_is_named_and_changes_no_file(course, arguments, words):
    before = files(course)
    done = run(*arguments, cwd=course)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert files(course) == before


@pytest.mark.parametrize("out", ["class", "class/reports/hw", "class/bob/out"])
def test_output_among_the_submissions_is_nobodys_work(course, out):
    for _ in range(2):
        done = run(*GRADE, "class", "--out", out, cwd=course)
    assert "0 graded now, and 2 unchanged" in done.stdout
    assert students(course / out) == ["ada", "bob"]


def test_a_roster_given_as_a_submission_is_not_a_student(course):
    done = run(*GRADE, "download.zip", "roster.csv", "--out", "out", cwd=course)
    assert "A class list goes after --roster" in done.stdout
    assert students(course / "out") == ["okaforada_4021"]


def test_a_kit_replaces_an_earlier_kit_and_a_tilde_is_the_home_folder(course):
    for _ in range(2):
        home = {"HOME": str(course), "USERPROFILE": str(course)}
        assert run("kit", "bank.yaml", "--out=~/kit.zip", cwd=course, **home).returncode == 0
    assert (course / "kit.zip").is_file()


@pytest.mark.parametrize("work", ["hw.py.txt", "work"])
def test_beside_a_kit_the_only_path_may_be_any_form_of_the_work(course, work):
    run("kit", "bank.yaml", "--out", "kit", cwd=course)
    write(course / "kit", {"hw.py.txt": RIGHT, "work/hw.py": RIGHT})
    assert "Mark: 4 of 4" in run("check", work, cwd=course / "kit").stdout


@posix
def test_a_closed_pipe_does_not_stop_the_grading(course):
    reading, writing = os.pipe()
    os.close(reading)
    line = command(*GRADE, "class", "--out", "out")
    status = subprocess.call(line, cwd=course, stdout=writing, stderr=writing)
    os.close(writing)
    assert (status, students(course / "out")) == (141, ["ada", "bob"])


@posix
@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        ('"$@" <&- >&- 2>&-', 0, ""),
        ('"$@" >/dev/full', 3, "grader: the output cannot be written: No space left on device."),
        ('mkdir x; cd x; rmdir ../x; "$@"', 2, "The current folder has been deleted."),
    ],
)
def test_odd_surroundings_are_no_internal_error(course, script, status, words):
    line = command(*GRADE[:-1], course / "bank.yaml", course / "class")
    done = subprocess.run(
        ["sh", "-c", script, "sh", *line], cwd=course, capture_output=True, text=True
    )
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr

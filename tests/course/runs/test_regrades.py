import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import psutil
import pytest
from helpers import ISOLATION, command, run, scores_in, write

GRADE = ("grade", "bank.yaml", "class", "--out", "out", "--isolation", ISOLATION)
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def grade(course, *more):
    done = run(*GRADE, *more, cwd=course)
    assert done.returncode == 0, done.stderr
    return done.stdout


def marks(course):
    return scores_in(course / "out")


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_run_writes_the_outputs_of_the_contract(course):
    said = grade(course)
    assert marks(course) == {"ada": "10", "bob": "4", "cy": "0"}
    assert f"Open {os.path.join('out', 'index.html')}" in said
    assert "double" in (course / "out/students/bob.html").read_text(encoding="utf-8")
    saved = json.loads((course / "out/results/bob.json").read_bytes())
    head = {"format": 1, "student": "bob", "status": "graded", "score": 4, "max_score": 10}
    assert saved.items() >= (head | {"isolation": ISOLATION}).items()
    function = {"score": 4, "max_score": 10, "signature": "ok", "design": None, "blamed_on": None}
    assert saved["functions"]["double"].items() >= function.items()
    assert saved["functions"]["double"]["counterexample"] == "double(1)"


@pytest.mark.slow
def test_any_number_of_jobs_gives_the_same_files(course):
    grade(course, "--jobs", "1")
    (course / "out").rename(course / "first")
    grade(course, "--jobs", "3")
    assert files(course / "out") == files(course / "first")


def test_a_second_run_grades_only_what_changed_and_says_whose_mark_moved(course):
    grade(course)
    before = (course / "out/results/ada.json").stat().st_mtime_ns
    write(course, {"class/cy.py": "def double(n): return 2 * n"})
    said = grade(course)
    assert "1 graded now, and 2 unchanged" in said
    assert "cy: 0 -> 10 (the submission changed: double 0 to 10)" in said
    assert (course / "out/results/ada.json").stat().st_mtime_ns == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new", "move"),
    [
        ("bank.yaml", "double(50)", "double(2)", "bob: 4 -> 10 (the bank changed"),
        ("solution.py", "2 * n", "n * n", "ada: 10 -> 4 (the reference changed"),
    ],
)
def test_a_change_to_the_bank_or_reference_regrades_everyone(course, name, old, new, move):
    grade(course)
    (course / name).write_text((course / name).read_text().replace(old, new))
    said = grade(course)
    assert move in said
    assert "unchanged" not in said


@pytest.mark.slow
def test_a_result_from_another_python_or_a_damaged_one_is_graded_again(course):
    grade(course)
    path = course / "out/results/ada.json"
    saved = json.loads(path.read_bytes())
    path.write_text(json.dumps(saved | {"score": 1, "inputs": saved["inputs"] | {"python": "2.7"}}))
    (course / "out/results/bob.json").write_text('{"format": 1, "stud')
    (course / "out/students/cy.html").unlink()
    said = grade(course)
    assert "ada: 1 -> 10 (Python changed)" in said
    assert "2 graded now, and 1 unchanged" in said
    assert (course / "out/students/cy.html").exists()


@pytest.mark.slow
def test_a_result_of_a_later_format_is_refused_and_kept(course):
    grade(course)
    write(course, {"out/results/ada.json": '{"format": 2}'})
    done = run(*GRADE, cwd=course)
    assert (done.returncode, "Upgrade the grader" in done.stderr) == (2, True)
    assert (course / "out/results/ada.json").read_text() == '{"format": 2}'


def test_adjustments_survive_regrades_and_report_runs_no_student_code(course):
    text = "format: 1\nadjustments: [{student: bob, points: 2, reason: Fair dispute}]\n"
    write(course, {"staff.yaml": text})
    grade(course, "--adjustments", "staff.yaml")
    write(course, {"class/bob.py": "def double(n): return 0"})
    grade(course)
    assert marks(course)["bob"] == "2"
    assert (course / "staff.yaml").read_text() == text

    before = files(course / "out")
    for path in (*course.glob("out/*/*.html"), *course.glob("class/*"), course / "bank.yaml"):
        path.unlink()
    assert run("report", "out", cwd=course).returncode == 0
    assert files(course / "out") == before
    assert b"Fair dispute" in (course / "out/students/bob.html").read_bytes()


@pytest.mark.slow
def test_naming_one_file_regrades_it_and_keeps_the_class(course):
    grade(course)
    write(course, {"late/cy.py": "def double(n): return 2 * n"})
    assert run(*GRADE[:2], "late/cy.py", *GRADE[3:], cwd=course).returncode == 0
    assert marks(course) == {"ada": "10", "bob": "4", "cy": "10"}


@pytest.mark.slow
@pytest.mark.parametrize("path", ["class/dee", "class/dee/hw.py"])
def test_naming_a_students_folder_regrades_that_student(course, path):
    write(course, {"class/dee/hw.py": "def double(n): return 1"})
    grade(course)
    write(course, {"class/dee/hw.py": "def double(n): return 2 * n"})
    assert run(*GRADE[:2], path, *GRADE[3:], cwd=course).returncode == 0
    assert marks(course) == {"ada": "10", "bob": "4", "cy": "0", "dee": "10"}


@pytest.mark.slow
def test_a_student_who_has_left_the_folder_is_named_and_their_result_kept(course):
    grade(course)
    (course / "class/cy.py").unlink()
    assert "unless you add --replace-class: cy" in grade(course)
    assert "results are kept: cy" in grade(course, "--replace-class")
    assert list(marks(course)) == ["ada", "bob"]
    assert (course / "out/results/cy.json").exists()


@pytest.mark.slow
def test_another_assignments_folder_is_refused(course):
    grade(course)
    (course / "bank.yaml").rename(course / "other.yaml")
    done = run("grade", "other.yaml", *GRADE[2:], cwd=course)
    assert (done.returncode, 'holds the results of "bank"' in done.stderr) == (2, True)


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def stuck_run(course):
    """A run that has saved the other students, and waits on dee for as long as it is let."""
    write(course, {"class/dee.py": "import time\ndef double(n): time.sleep(50)", "tmp/x": ""})
    process = subprocess.Popen(
        command(*GRADE, "--jobs", "2"),
        cwd=course,
        env=os.environ | {"TMPDIR": str(course / "tmp")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    wait_for(lambda: len(list(course.glob("out/results/*.json"))) == 3)
    return process


@pytest.mark.slow
@posix
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9", "kill"])
def test_an_interrupted_run_leaves_nothing_behind_and_carries_on(course, how):
    process = stuck_run(course)
    family = psutil.Process(process.pid).children(recursive=True)
    if how == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    else:
        process.send_signal(signal.SIGKILL if how == "kill -9" else signal.SIGTERM)
        process.wait()

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert len(family) >= 4
    wait_for(lambda: all(map(is_gone, family)))
    assert os.listdir(course / "tmp") == ["x"]
    write(course, {"class/dee.py": "def double(n): return 2 * n"})
    assert "1 graded now, and 3 unchanged" in grade(course)
    assert marks(course) == {"ada": "10", "bob": "4", "cy": "0", "dee": "10"}


@pytest.mark.slow
@posix
def test_a_move_is_still_told_after_the_run_that_made_it_is_killed(course):
    grade(course)
    write(course, {"class/cy.py": "def double(n): return 2 * n"})
    process = stuck_run(course)
    wait_for(lambda: json.loads((course / "out/results/cy.json").read_bytes())["score"] == 10)
    process.kill()
    process.wait()
    (course / "class/dee.py").unlink()
    assert "cy: 0 -> 10 (the submission changed" in grade(course)
    assert "moved" not in grade(course)


@pytest.mark.slow
@posix
def test_a_second_run_into_the_same_folder_is_refused(course):
    process = stuck_run(course)
    try:
        done = run(*GRADE, cwd=course)
    finally:
        process.kill()
        process.wait()
    assert (done.returncode, "another run is writing here" in done.stderr) == (2, True)


@pytest.mark.slow
@posix
def test_a_write_that_finds_no_room_loses_nothing(course):
    import resource

    grade(course)
    before = files(course / "out/results")
    write(course, {"class/cy.py": "def double(n): return 2 * n"})
    done = subprocess.run(
        command(*GRADE),
        cwd=course,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, "the same command carries on" in done.stderr) == (3, True)
    assert files(course / "out/results") == before
    assert not list(course.glob("out/**/*.partial"))
    assert "cy: 0 -> 10" in grade(course)


@pytest.mark.slow
def test_without_confinement_grade_stops_until_it_is_told_to_go_on(course):
    done = run(*GRADE[:5], cwd=course, GRADER_BACKEND="portable")
    assert (done.returncode, "--isolation process" in done.stderr) == (2, True)
    assert not (course / "out").exists()
    done = run(*GRADE[:6], "process", cwd=course, GRADER_BACKEND="portable")
    assert json.loads((course / "out/results/ada.json").read_bytes())["isolation"] == "process"


@pytest.mark.slow
def test_any_name_can_be_filed_in_a_locale_that_cannot_spell_it(course):
    with zipfile.ZipFile(course / "class.zip", "w") as archive:
        archive.writestr("李明_4021_88213_hw.py", "def double(n): return n + n")
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for step in (("grade", "bank.yaml", "class.zip", *GRADE[3:]), ("report", "out")):
        arguments = [sys.executable, "-m", "grader", *step]
        subprocess.run(arguments, cwd=course, env=locale, capture_output=True, check=True)
    assert marks(course) == {"李明_4021": "10"}

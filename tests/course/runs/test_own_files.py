"""A run replaces only what it wrote, and regrades when anything behind a mark changes."""

import json
import shutil
from textwrap import dedent

import pytest
from helpers import ISOLATION, make_bank, run, scores_in, write
from intake.built import save

pytestmark = pytest.mark.slow

RIGHT = "def double(n): return 2 * n\n"
BANK = "functions:\n  double:\n    groups: [{name: All, points: 1, cases: [double(1)]}]\n"
BOOK = "id,grade\nada,\nbob,\ncy,\n"


def grade(folder, *arguments, status=0):
    done = run("grade", *arguments, "--isolation", ISOLATION, "--jobs", "2", cwd=folder)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def export(folder, status=0):
    done = run("export", "reports/bank", "--gradebook", "book.csv", cwd=folder)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def as_released(out):
    """Take from a folder what the first release did not write."""
    (out / ".written.json").unlink()
    record = json.loads((out / "run.json").read_bytes())
    del record["bank"], record["commands"]
    (out / "run.json").write_text(json.dumps(record))


@pytest.mark.parametrize(
    "own",
    [
        {"grades.csv": "my,own,marks", "results/quiz1.json": '{"quiz": 1}'},
        {"index.html": "Our site", ".lock": ""},
        {"grades.csv": "my,own,marks", "run.json": '{"seed": 1}'},
        {"students/ada.html": "Notes on Ada"},
    ],
)
def test_a_folder_of_staffs_is_refused_whatever_it_looks_like(course, own):
    before = files(write(course / "mine", own))
    grade(course, "bank.yaml", "class", "--out", "mine", status=2)
    assert files(course / "mine") == before


def test_what_staff_add_to_an_output_folder_is_not_replaced(course):
    grade(course, "bank.yaml", "class")
    table = course / "reports/bank/grades.csv"
    written = table.read_bytes()
    table.write_bytes(written + b"dee,graded,9\n")
    assert "changed since the grader wrote it" in grade(course, "bank.yaml", "class", status=2)
    assert run("report", "reports/bank", cwd=course).returncode == 2
    assert table.read_bytes().endswith(b"dee,graded,9\n")

    table.write_bytes(written.replace(b"\n", b"\r\n"))  # as git may check it out
    write(course, {"class/dee.py": RIGHT, "reports/bank/staff/dee.html": "Notes"})
    assert "dee.html" in grade(course, "bank.yaml", "class", status=2)
    (course / "reports/bank/staff/dee.html").unlink()
    assert "1 graded now, and 3 unchanged" in grade(course, "bank.yaml", "class")


def test_a_released_folder_is_recognised_and_its_tables_are_copied_first(course):
    grade(course, "bank.yaml", "class")
    as_released(course / "reports/bank")
    own = {"reports/bank/grades.csv": "edited", "reports/bank/upload.csv": "earlier"}
    write(course, own | {"book.csv": BOOK})
    assert "grades.csv.old" in grade(course, "bank.yaml", "class")
    export(course)
    assert {name: (course / f"{name}.old").read_text() for name in own} == own
    assert scores_in(course / "reports/bank")["ada"] == "10"


@pytest.mark.parametrize(
    ("name", "is_released"), [("double", False), ("double", True), ("twice", True)]
)
def test_another_weeks_bank_of_the_same_name_is_refused(tmp_path, name, is_released):
    make_bank(tmp_path / "w1", RIGHT, BANK, **{"class/bob.py": RIGHT})
    code = RIGHT.replace("double", name) + "# week 2"
    make_bank(tmp_path / "w2", code, BANK.replace("double", name), **{"class/bob.py": code})
    grade(tmp_path, "w1/bank.yaml", "w1/class")
    if is_released:
        as_released(tmp_path / "reports/bank")
    before = files(tmp_path / "reports")
    assert "another --out" in grade(tmp_path, "w2/bank.yaml", "w2/class", status=2)
    assert files(tmp_path / "reports") == before


def test_next_weeks_bank_saved_over_this_one_is_refused(course):
    grade(course, "bank.yaml", "class")
    code = RIGHT.replace("double", "twice")
    make_bank(course, code, BANK.replace("double", "twice"), **{"week2/bob.py": code})
    assert "another assignment" in grade(course, "bank.yaml", "week2", status=2)


def download(folder, code):
    save(folder / "d.zip", {f"{name}_{n}_88{n}_hw.py": code for name, n in (("a", 41), ("b", 42))})


@pytest.mark.parametrize(("is_same_work", "status"), [(True, 0), (False, 2)])
def test_a_released_folder_knows_its_assignment_by_the_work_in_it(tmp_path, is_same_work, status):
    """Such a folder records neither its bank's place nor its download's."""
    make_bank(tmp_path, RIGHT, BANK)
    download(tmp_path, RIGHT)
    grade(tmp_path, "bank.yaml", "d.zip")
    as_released(tmp_path / "reports/bank")
    title = "title: Doubling\n" if is_same_work else ""
    make_bank(tmp_path, RIGHT + "# edited", title + BANK.replace("double(1)", "double(2)"))
    if not is_same_work:
        download(tmp_path, RIGHT + "# week 2")
    grade(tmp_path, "bank.yaml", "d.zip", status=status)


def test_adjustments_do_not_reach_a_bank_and_download_saved_over_this_weeks(tmp_path):
    change = "format: 1\nadjustments: [{student: a_41, final: 0, reason: Copied}]\n"
    make_bank(tmp_path, RIGHT, BANK, **{"adj.yaml": change})
    download(tmp_path, RIGHT)
    grade(tmp_path, "bank.yaml", "d.zip", "--adjustments", "adj.yaml")
    code = RIGHT.replace("double", "twice")
    make_bank(tmp_path, code, BANK.replace("double", "twice"))
    download(tmp_path, code)
    assert "another assignment" in grade(tmp_path, "bank.yaml", "d.zip", status=2)


def test_a_cloned_course_and_a_moved_bank_regrade_in_place(course, tmp_path_factory):
    grade(course, "bank.yaml", "class")
    clone = shutil.copytree(course, tmp_path_factory.mktemp("clones") / "course")
    assert "0 graded now, and 3 unchanged" in grade(clone, "bank.yaml", "class")
    (clone / "week1").mkdir()
    for name in ("bank.yaml", "solution.py"):
        (clone / name).rename(clone / "week1" / name)
    write(clone, {"week1/solution.py": "def double(n): return n * n"})
    assert "bob: 4 -> 10" in grade(clone, "week1/bank.yaml", "class")


def test_marks_from_two_versions_of_a_bank_are_not_exported_together(course):
    write(course, {"book.csv": BOOK})
    grade(course, "bank.yaml", "class")
    bank = course / "bank.yaml"
    bank.write_text(bank.read_text().replace("points: 4", "points: 94"))
    assert "grade them again: ada, cy" in grade(course, "bank.yaml", "class/bob.py")
    assert export(course, status=2).endswith("need a regrade:\n  ada\n  cy\n")
    assert not (course / "reports/bank/upload.csv").exists()
    grade(course, "bank.yaml", "class")
    export(course)
    assert (course / "reports/bank/upload.csv").read_text() == "id,grade\nada,100\nbob,94\ncy,0\n"


SUPPORT = {
    "as it loads": """
        MARGIN = int((HERE / "data/margin.txt").read_text())
        def margin(): return MARGIN
    """,
    "once, and only for a wrong answer": """
        @functools.cache
        def margin(): return int((HERE / "data/margin.txt").read_text())
    """,
    "by listing a folder": """
        def margin(): return len(list((HERE / "data").iterdir())) - 1
    """,
}


@pytest.mark.parametrize("when", SUPPORT)
def test_a_file_that_support_code_reads_causes_a_regrade(tmp_path, when):
    support = (
        "import functools, pathlib\nHERE = pathlib.Path(__file__).parent\n"
        "def near(seen):\n"
        "    gap = abs(seen.returned - seen.expected)\n"
        "    return not gap or gap <= margin()\n"
    ) + dedent(SUPPORT[when])
    work = {f"class/{name}.py": "def double(n): return 3" for name in ("ada", "bob", "cy")}
    make_bank(tmp_path, RIGHT, BANK + "    check: near\n", support, **work)
    write(tmp_path, {"data/margin.txt": "0", "book.csv": BOOK})
    grade(tmp_path, "bank.yaml", "class")
    assert "0 graded now" in grade(tmp_path, "bank.yaml", "class")

    write(tmp_path, {"data/margin.txt": "1", "data/more.txt": ""})
    assert "bob: 0 -> 1 (data" in grade(tmp_path, "bank.yaml", "class/bob.py")
    assert export(tmp_path, status=2).endswith("need a regrade:\n  ada\n  cy\n")
    assert "2 graded now, and 1 unchanged" in grade(tmp_path, "bank.yaml", "class")
    assert set(scores_in(tmp_path / "reports/bank").values()) == {"1"}

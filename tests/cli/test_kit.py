import json
import shutil
import subprocess
from contextlib import closing

import pytest
from helpers import ISOLATION, ROOT, SUDOKU, command, make_bank, run, write

from grader import InputError, intake, load_bank
from grader.api import expected_files
from grader.judge.grading import Judge

REFERENCE = """
def even(n): return n % 2 == 0  # MODEL_ANSWER
def evens(ns): return [n for n in ns if even(n)]
def pick(ns): return ns[0]
"""
SUPPORT = """
def secret_numbers(rng):  # STAFF_CODE
    yield (987654321,)
def is_member(seen): return seen.returned in seen.args[0]
"""
BANK = """
file: hw.py
handout: handout.md
functions:
  even:
    groups:
      - {name: Seen, points: 2, cases: [even(1), even(2)]}
      - {name: Unseen, points: 3, hidden: true, generate: {with: secret_numbers}}
  evens:
    groups: [{name: Lists, points: 4, cases: ["evens([1, 2])"]}]
    design: [{calls: even, points: 1, during: ["evens([1, 2])"], obeys: false}]
  pick:
    check: is_member
    groups: [{name: Any, points: 5, cases: ["pick([3, 4])"]}]
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    bank = make_bank(folder, REFERENCE, BANK, SUPPORT, **{"handout.md": "Do it."})
    assert run("kit", bank, "--out", folder / "kit").returncode == 0
    return folder


@pytest.fixture
def kit(made, tmp_path):
    return shutil.copytree(made / "kit", tmp_path / "kit")


def test_a_kit_holds_nothing_of_the_reference_the_support_code_or_a_hidden_case(kit):
    assert sorted(path.name for path in kit.iterdir()) == ["bank.kit.json", "handout.md", "hw.py"]
    everything = "".join(path.read_text() for path in kit.iterdir())
    for secret in ("MODEL_ANSWER", "% 2", "STAFF_CODE", "secret_numbers", "987654321", "solution"):
        assert secret not in everything
    plan = load_bank(kit)
    assert (plan.staff, plan.modules, plan.functions["even"].groups[1].cases) == (None, (), ())


def test_a_student_needs_no_flags_and_is_told_what_is_unchecked(kit):
    done = run("check", cwd=kit)
    assert (done.returncode, "Start with even" in done.stdout) == (1, True)
    write(kit, {"hw.py": REFERENCE})
    done = run("check", cwd=kit)
    assert done.returncode == 0
    assert "Mark: 7 of 15 so far, with 8 points unchecked" in done.stdout
    assert "all passed" not in done.stdout.lower()


def test_follow_through_is_unchecked_in_a_kit(kit):
    write(kit, {"my work.py": REFERENCE.replace("== 0", "== 1")})
    evens = json.loads(run("check", "my work.py", "--json", cwd=kit).stdout)["functions"]["evens"]
    assert (evens["score"], evens["unchecked"], evens["design"]) == (1, 4, "ok")


def test_only_and_html(kit):
    write(kit, {"hw.py": "def even(n): return n % 2 == 0"})
    done = run("check", "--only", "even", "--html", "report.html", cwd=kit)
    assert (done.returncode, "evens" in done.stdout) == (0, False)
    assert "Unseen" in (kit / "report.html").read_text(encoding="utf-8")
    done = run("check", "--only", "evn", cwd=kit)
    assert (done.returncode, 'Did you mean "even"?' in done.stderr) == (2, True)
    assert run("check", "--html", "hw.py", cwd=kit).returncode == 2


def test_watch_checks_again_at_every_save(kit):
    arguments = command("check", "--watch")
    with subprocess.Popen(arguments, cwd=kit, stdout=subprocess.PIPE, text=True) as process:
        try:
            marks = (line for line in process.stdout if line.startswith("Mark:"))
            assert next(marks).startswith("Mark: 0 of 15")
            write(kit, {"hw.py": REFERENCE})
            assert any(line.startswith("Mark: 7 of 15") for line in marks)
        finally:
            process.kill()


@pytest.mark.slow
def test_a_zipped_kit_works_and_a_second_kit_keeps_a_changed_starter(made, kit):
    write(kit, {"hw.py": REFERENCE})
    assert "Kept" in run("kit", made / "bank.yaml", "--out", kit).stdout
    assert run("kit", made / "bank.yaml", "--out", kit / "kit.zip").returncode == 0
    assert "Mark: 7 of 15" in run("check", kit / "kit.zip", kit / "hw.py").stdout


@pytest.mark.parametrize(
    ("content", "words"),
    [(b'{"format":1,"kit":{"assi', "not a whole kit"), (b'{"format":2,"kit":0}', "Upgrade")],
)
def test_a_damaged_or_later_kit_is_named(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        load_bank(write(tmp_path, {"a.kit.json": content}))


def test_a_kit_cannot_grade_a_class(kit):
    done = run("grade", kit, kit / "hw.py", "--isolation", ISOLATION, cwd=kit)
    assert (done.returncode, "needs the YAML bank" in done.stderr) == (2, True)


@pytest.mark.slow
def test_explain_shows_every_case_hidden_ones_too(made, tmp_path):
    write(tmp_path, {"ada.py": "def even(n): return n == 2 or n > 9"})
    said = run("explain", made / "bank.yaml", tmp_path, "ada", "--isolation", ISOLATION).stdout
    assert "ok    even(2)" in said
    assert "FAIL  even(987654321) returned True, but should return False." in said


@pytest.mark.parametrize("name", ["sudoku", "sudoku_tools", "basics"])
@pytest.mark.slow
def test_a_kit_agrees_with_the_staffs_run_and_never_gives_more(name, tmp_path):
    bank = SUDOKU.with_name(f"{name}.yaml")
    assert run("kit", bank, "--out", tmp_path).returncode == 0
    plans = load_bank(bank), load_bank(tmp_path)
    entries = intake.discover([ROOT / "submissions" / name], expected_files(plans[0])).entries
    with closing(Judge(plans[0], ISOLATION)) as staff, closing(Judge(plans[1], ISOLATION)) as own:
        for entry in entries:
            real, seen = (judge.grade(entry.load(), detail="marks") for judge in (staff, own))
            assert seen.score <= real.score, entry.student
            for ours, theirs in zip(real.functions.values(), seen.functions.values(), strict=True):
                assert (ours.signature, ours.design) == (theirs.signature, theirs.design)
                for group, other in zip(ours.groups, theirs.groups, strict=True):
                    assert other.status in (group.status, "unchecked"), (entry.student, group.name)

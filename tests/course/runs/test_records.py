"""No later run, limit or edit makes a student's mark or a staff member's note disappear."""

import json

import pytest
from helpers import ISOLATION, make_bank, scores_in, write

from grader import InputError, load_bank
from grader.course.runs.grade_class import RunOptions, grade_class, render_again
from grader.intake import reader
from grader.storage.files import zipped

RIGHT, WRONG = "def double(n): return n + n\n", "def double(n): return 1\n"
BANK = "functions: {double: {groups: [{name: All, points: 10, cases: [double(2)]}]}}"
ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,bank (7)
    Points Possible,,,,,10
"Okafor, Ada",4011,s1,aokafor,A,
"Novak, Ben",4012,s2,bnovak,A,
"Park, Cy",4013,s3,cpark,A,
"""
FIRST = {"first/okaforada_4011_88500_hw.py": RIGHT, "first/novakben_4012_88501_hw.py": WRONG}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return load_bank(make_bank(tmp_path_factory.mktemp("bank"), RIGHT, BANK))


@pytest.fixture
def grade(plan, tmp_path):
    def run(path, files=(), roster="", progress=lambda *_: None, **options):
        write(tmp_path, {"roster.csv": roster, **dict(files)})
        listed = tmp_path / "roster.csv" if roster else None
        how = RunOptions([tmp_path / path], tmp_path / "out", 1, ISOLATION, listed, **options)
        run.summary = grade_class(plan, how, progress)
        return scores_in(tmp_path / "out")

    return run


@pytest.mark.parametrize("second_roster", [ROSTER, ""], ids=["roster", "none"])
def test_a_late_download_adds_to_the_class(grade, second_roster):
    assert list(grade("first", FIRST, ROSTER).values()) == ["0", "10", "0"]
    marks = grade("late", {"late/parkcy_LATE_4013_88600_hw.py": RIGHT}, second_roster)
    assert marks == {"novakben_4012": "0", "okaforada_4011": "10", "parkcy_4013": "10"}
    assert grade.summary.kept == ["novakben_4012", "okaforada_4011"]


def test_a_roster_that_names_a_sender_otherwise_does_not_make_them_absent(grade):
    roster = "username,name\naokafor,Ada Okafor\nbnovak,Ben Novak\n"
    grade("one", {"one/Ada Okafor.py": RIGHT}, roster)
    assert grade("two", {"two/bnovak.py": RIGHT}, roster) == {"Ada Okafor": "10", "bnovak": "10"}


def test_only_a_later_attempt_with_code_replaces_earlier_work(grade):
    grade("first", FIRST)
    late = {"late/novakben_4012_88600_hw.py": RIGHT, "late/okaforada_4011_88601_notes.pdf": "%PDF-"}
    assert grade("late", late) == {"novakben_4012": "10", "okaforada_4011": "10"}
    assert "holds no code" in grade.summary.skipped[0]
    assert grade("first") == {"novakben_4012": "10", "okaforada_4011": "10"}
    assert "is an earlier attempt" in grade.summary.skipped[0]


def test_removing_a_student_takes_an_option(grade, tmp_path):
    grade("class", {"class/ada.py": RIGHT, "class/bo.py": RIGHT})
    (tmp_path / "class/bo.py").unlink()
    assert list(grade("class")) == ["ada", "bo"]
    assert list(grade("class", replace_class=True)) == ["ada"]
    assert list(grade("class")) == ["ada"]


def test_a_late_download_cannot_finish_a_run_that_was_stopped(grade):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        grade("first", FIRST, ROSTER, stop)
    with pytest.raises(InputError, match="did not finish"):
        grade("late", {"late/parkcy_4013_88600_hw.py": RIGHT}, ROSTER)
    assert grade("first", roster=ROSTER)["okaforada_4011"] == "10"


def test_force_reuses_no_result(grade):
    grade("first", FIRST)
    for force in (False, True):
        grade("first", force=force)
        assert [saved.is_reused for saved in grade.summary.saved] == [not force] * 2


def test_work_past_a_limit_gets_its_mark_or_none(grade, monkeypatch):
    monkeypatch.setattr(reader, "MAX_FILE", 1000)
    monkeypatch.setattr(reader, "MAX_FILES", 20)
    large, reads = "0" * 2000, "def double(n): return n * len(open('two.txt').read()) // 1000\n"
    files = {
        "many.zip": zipped([("hw.py", RIGHT.encode()), *((f"{n}.txt", b"") for n in range(30))]),
        "long.py": f"{RIGHT}# {large}",
        "deep/" + "d/" * 21 + "hw.py": RIGHT,
        "needs_it/hw.py": reads,
        "needs_it/two.txt": large,
        "right/hw.py": RIGHT,
        "right/other.py": f"# {large}",
        "wrong/hw.py": WRONG,
        "wrong/film.mp4": large,
    }
    marks = grade("class", {f"class/{name}": content for name, content in files.items()})
    assert marks == {
        "deep": "",
        "long": "",
        "many": "",
        "needs_it": "",
        "right": "10",
        "wrong": "0",
    }


def test_code_that_is_too_long_to_read_gets_no_mark(grade):
    assert grade("class", {"class/ada.py": RIGHT + "# padding\n" * 220_000}) == {"ada": ""}


@pytest.mark.parametrize("name", ["students/ada.html", "staff/ada.html", "results/ada.json"])
def test_an_edited_page_or_result_is_copied_before_it_is_replaced(grade, tmp_path, name):
    grade("class", {"class/ada.py": RIGHT, "class/bo.py": RIGHT})
    out = tmp_path / "out"
    assert not render_again(out, None).edited
    text = (out / name).read_text(encoding="utf-8")
    if name.endswith(".json"):
        edited = json.dumps(json.loads(text) | {"score": 9})
    else:
        edited = text.replace("</h1>", "</h1><p>See me</p>")
    (out / name).write_text(edited, encoding="utf-8")
    (copy,) = render_again(out, None).edited
    assert (copy, copy.read_text(encoding="utf-8")) == (out / "staff/edited" / name, edited)

import csv
import io
import json
import zipfile
from pathlib import Path

import pytest
from intake.built import DOWNLOADS, answer, gradebook, loaded, marks, save, written
from msgspec.structs import replace

from grader.cli import main
from grader.result import Result, from_json, to_json

SCORES = {"a": 91.5, "b": 40, "z": 100, "extra": 104, "error": None, None: 0}
FILLED = {"a": "91.5", "b": "40", "z": "100"}
BRIGHTSPACE_ROWS = "rows: {Ada_Okafor_70412: 00421, Ada_Okafor_70413: aokafor2}"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def graded(files, roster=None, adjustments=None, complete=True):
    """What `grader grade` leaves in `out`, with each mark taken from SCORES."""
    roster = roster and written(Path("roster.csv"), roster)
    found = loaded(save(Path("download.zip"), files), roster=roster)
    saved = {"run.json": json.dumps({"format": 1, "complete": complete, "students": list(found)})}
    for student, mark in marks(found).items():
        sent = found[student]
        result = Result(
            student=student,
            status={None: "no_submission", "error": "grader_error"}.get(mark, "graded"),
            score=SCORES[mark],
            max_score=100,
            isolation="process",
            assignment="hw5",
            origin=sent.origin,
            sources={name: code.decode() for name, code in sent.files.items()},
        )
        saved[f"results/{student}.json"] = to_json(result)
    if adjustments:
        saved["adjustments.yaml"] = f"format: 1\n{adjustments}"
    save(Path("out"), saved)


@pytest.fixture
def export(monkeypatch, capsys):
    def run(*arguments, book=None, status=0):
        if book:
            arguments += ("--gradebook", str(written(Path("book.csv"), book)))
        monkeypatch.setattr("sys.argv", ["grader", "export", "out", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    return run


def upload():
    return Path("out/upload.csv").read_bytes()


def reports(path="feedback.zip"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def resaved(text, delimiter):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(csv.reader(io.StringIO(text)))
    return output.getvalue()


SAVED = {
    "as it came": lambda text: text.encode(),
    "BOM, CRLF, blank rows": lambda text: f"\n{text}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: resaved(text, "\t").encode("utf-16"),
    "decimal commas": lambda text: resaved(text, ";").replace(".5", ",5").replace(".0", ",0"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("platform", ["canvas", "moodle", "blackboard", "brightspace"])
def test_only_the_marks_change_in_a_gradebook(export, platform, way):
    graded(DOWNLOADS[platform], adjustments=platform == "brightspace" and BRIGHTSPACE_ROWS)
    printed = export(book=SAVED[way](gradebook(platform, n="55")))
    expected = written(Path("expected"), SAVED[way](gradebook(platform, n="55", **FILLED)))
    assert upload() == expected.read_bytes()
    assert "for 3 of 4 students" in printed
    assert "Novak" in printed


def test_an_older_encoding_and_short_rows_are_kept(export):
    graded({"00421.py": answer("a"), "zoë.py": answer("z")})
    export(book="id;name;mark\n00421;Ada\nzoë;Zoë;".encode("cp1252"))
    assert upload() == "id;name;mark\n00421;Ada;91,5\nzoë;Zoë;100".encode("cp1252")


@pytest.mark.parametrize(
    "sender", ["okaforada_4021.py", "aokafor.py", "00421.py", "421.py", "AOkafor@example.edu.py"]
)
def test_a_plain_folder_is_matched_by_login_or_student_number(export, sender):
    graded({sender: answer("a")})
    export(book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", a="91.5")


def test_whoever_cannot_be_matched_is_listed_and_not_guessed(export):
    stranger = {"70415-99031 - Cy Park - Mar 2, 2026 915 PM/hw5.py": answer("a")}
    graded({**DOWNLOADS["brightspace"], **stranger})
    printed = export(book=gradebook("brightspace"))
    assert upload().decode() == gradebook("brightspace", z="100")
    assert "Ada_Okafor_70412 fits line 2 and line 3 equally well" in printed
    assert "Cy_Park_70415 fits no row" in printed
    assert "Matched by name alone:\n  Zoë_李_70414 is 李, Zoë (00423)" in printed


def test_two_submissions_never_share_a_row(export):
    graded({"aokafor.py": answer("a"), "00421.py": answer("b"), "zli.py": answer("z")})
    assert "aokafor fits line 4, but so does 00421" in export(book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", z="100")


@pytest.mark.parametrize("old", ["", "77"])
def test_a_grader_error_leaves_the_cell_as_it_was(export, old):
    graded({**DOWNLOADS["canvas"], "okaforada_4021_88213_hw5.py": answer("error")})
    printed = export("--zero-missing", book=gradebook("canvas", a=old))
    assert upload().decode() == gradebook("canvas", a=old, b="40", z="100")
    assert "grader failed (grade them again):\n  Okafor, Ada (4021)" in printed


@pytest.mark.parametrize(
    ("flags", "old", "new"),
    [([], "", ""), (["--zero-missing"], "", "0"), (["--zero-missing"], "55", "55")],
)
def test_sending_nothing_is_a_zero_only_on_request_and_in_a_blank_cell(export, flags, old, new):
    graded(DOWNLOADS["canvas"], roster=gradebook("canvas"))
    export(*flags, book=gradebook("canvas", n=old))
    assert upload().decode() == gradebook("canvas", n=new, **FILLED)


def test_zeros_wait_until_every_submission_is_accounted_for(export):
    files = {"aokafor.py": answer("a"), "bnovk.py": answer("b")}
    graded(files, roster=gradebook("canvas"))
    assert "bnovk fits no row" in export("--zero-missing", book=gradebook("canvas"), status=2)
    graded(files, roster=gradebook("canvas"), adjustments="rows: {bnovk: bnovak}")
    export("--zero-missing", book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", a="91.5", b="0", z="0", n="40")


def test_an_excused_student_stays_excused_and_replaced_marks_are_listed(export):
    graded(DOWNLOADS["canvas"])
    printed = export(book=gradebook("canvas", a="EX", b="35.00", z="100.00"))
    assert upload().decode() == gradebook("canvas", a="EX", b="40", z="100")
    assert "different one:\n  Okafor, Ada (4022): 35.00 → 40\n" in printed + "\n"
    assert "100.00" not in printed


def test_moodle_gets_no_mark_that_it_would_skip(export):
    graded({**DOWNLOADS["moodle"], "Ada Okafor_5512_assignsubmission_file/hw5.py": answer("extra")})

    def locked(text):
        return text.replace('Yes,"Wed', 'No,"Wed')

    printed = export(book=locked(gradebook("moodle")))
    assert upload().decode() == locked(gradebook("moodle", a="100", z="100"))
    assert "104 → 100" in printed
    assert "locked:\n  Ada Okafor (5513)" in printed


def test_a_column_with_another_maximum_needs_a_decision(export):
    graded(DOWNLOADS["canvas"])
    book = gradebook("canvas")
    assert "out of 10.00, but the bank" in export("--column", "hw4", book=book, status=2)
    export("--column", "7732", "--scale", book=book)
    assert b"Lab A,9.15,,95" in upload()
    export("--column", "HW4 (7732)", "--no-scale", book=book)
    assert b"Lab A,91.5,,95" in upload()


@pytest.mark.parametrize("flags", [[], ["--column", "HW"], ["--column", "ID"]])
def test_a_column_is_not_guessed(export, flags):
    graded(DOWNLOADS["canvas"])
    printed = export(*flags, book=gradebook("canvas").replace("HW5", "Lab"), status=2)
    assert "--column:\n  HW4 (7732)\n  Lab (7733)" in printed


def test_the_adjustments_are_applied_as_they_are_now(export):
    graded(
        DOWNLOADS["canvas"],
        roster=gradebook("canvas"),
        adjustments="late: {due: lms, penalty: 15 points, per: submission}\n"
        "adjustments: [{student: novakben_4024, final: 60, reason: On paper}]",
    )
    printed = export("--feedback", "feedback.zip", book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", a="91.5", b="25", z="100", n="60")
    assert "Marked late: 15 points." in reports()["okaforada_4022_88214_report.html"]
    assert "grader report" in printed


TEAMS = """\
Identifier,Full name,Group,Grade,Maximum Grade,Last modified (grade)
Participant 31,Cy Park,Team 8,,100,-
Participant 32,Ada Okafor,Team 7,{0},100,-
Participant 33,Ben Novak,Team 7,{0},100,-
"""


def test_each_member_of_a_moodle_group_gets_its_mark_and_the_group_its_report(export):
    graded({"Team 7_31_assignsubmission_file/hw5.py": answer("a")})
    export("--feedback", "feedback.zip", book=TEAMS.format(""))
    assert upload().decode() == TEAMS.format("91.5")
    assert list(reports()) == ["Team 7_31_assignsubmission_file/report.html"]


def test_a_canvas_groups_members_come_from_the_roster(export):
    roster = "login,name,group\naokafor,Ada Okafor,Team 7\nbnovak,Ben Novak,Team 7\n"
    graded({"team7_4021_88213_hw5.py": answer("a")}, roster=roster)
    export(book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", a="91.5", n="91.5")


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ("okaforada_LATE_4021_88213_hw5.py", "okaforada_4021_88213_report.html"),
        ("12_4021_88213_hw5.py", "group12_4021_88213_report.html"),
        ("anon_k3Zq9_88213_hw5.py", "anon_k3Zq9_88213_report.html"),
        ("Zoë_5_assignsubmission_file/hw5.py", "Zoë_5_assignsubmission_file/report.html"),
        ("Zoë_5_assignsubmission_file_/hw5.py", "Zoë_5_assignsubmission_file_/report.html"),
    ],
)
def test_a_report_is_named_as_its_platform_requires(export, sent, name):
    graded({sent: answer("a")})
    export("--feedback", "feedback.zip")
    first = Path("feedback.zip").read_bytes()
    assert list(reports()) == [name]
    assert "91.5" in reports()[name]
    export("--feedback", "feedback.zip")
    assert Path("feedback.zip").read_bytes() == first


def test_a_grader_error_is_not_handed_back(export):
    graded({**DOWNLOADS["canvas"], "okaforada_4021_88213_hw5.py": answer("error")})
    assert "\n  okaforada_4021" in export("--feedback", "feedback.zip")
    assert len(reports()) == 2


def test_sources_are_one_flat_folder_of_python_files_for_each_student(export):
    graded({"ada.py": answer("a"), "bo/notes.txt": ""})
    saved = Path("out/results/ada.json")
    sources = {"hw5.ipynb": "1", "hw5.py": "2", "a/../../b.py": "é"}
    saved.write_bytes(to_json(replace(from_json(saved.read_bytes(), ""), sources=sources)))
    assert "1 student." in export("--sources", "moss")
    files = {p.name: p.read_text("utf-8") for p in Path("moss").glob("*/*")}
    assert files == {"hw5.py": "1", "hw5_.py": "2", "a_.._.._b.py": "é"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "./book.csv"], "would replace book.csv"),
        (["--to", "out/adjustments.yaml"], "Name another"),
        (["--to", "download.zip"], "Name another"),
        (["--to", "out/run.json"], "Name another"),
        (["--feedback", "download.zip"], "not a feedback archive"),
        (["--sources", "out"], "not an empty folder"),
        (["--feedback", "feedback.zip"], "Moodle or Canvas"),
    ],
)
def test_a_refused_export_changes_no_file(export, flags, message):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    graded(DOWNLOADS["blackboard"], adjustments="# none yet")
    written(Path("book.csv"), gradebook("blackboard"))
    before = files()
    assert message in export("--gradebook", "book.csv", *flags, status=2)
    assert files() == before


def test_what_cannot_be_exported_is_explained(export):
    book = gradebook("canvas")
    assert "no results here" in export(book=book, status=2)
    graded(DOWNLOADS["canvas"], complete=False)
    assert "has not finished" in export(book=book, status=2)
    graded({"cy.py": answer("a")}, roster=book)
    assert "Say what to export" in export(status=2)
    assert "no mark has a row to go in (cy fits no row)" in export(book=book, status=2)
    graded({"cy.py": answer("a")}, adjustments="rows: {cy: nobody}")
    assert 'adjustments.yaml:2:8: "nobody" is no id' in export(book=book, status=2)
    Path("out/results/cy.json").unlink()
    assert "result is missing" in export(book=book, status=2)


def test_a_name_cannot_steer_the_terminal(export):
    graded(DOWNLOADS["canvas"])
    assert "\\x1b[2JNovak" in export(book=gradebook("canvas").replace("Novak", "\x1b[2JNovak"))


def test_work_from_the_canvas_test_student_is_not_exported_and_blocks_nothing(export):
    sent = {
        "okaforada_4021_88213_hw5.py": answer("a"),
        "studenttest_4999_88214_hw5.py": answer("z"),
    }
    graded(sent, roster=gradebook("canvas"))
    assert "Not matched" not in export("--zero-missing", book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", a="91.5", b="0", z="0", n="0")

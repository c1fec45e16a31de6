import csv
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
from intake.built import DOWNLOADS, answer, gradebook, loaded, marks, save, written
from msgspec.structs import replace

from grader.cli import main
from grader.model.result import Result, from_json, to_json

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
    printed = export("--confirm-names", book=SAVED[way](gradebook(platform, n="55")))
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
    printed = export("--confirm-names", book=gradebook("brightspace"))
    assert upload().decode() == gradebook("brightspace", z="100")
    assert "Ada_Okafor_70412 fits line 2 and line 3 equally well" in printed
    assert "Cy_Park_70415 fits no row" in printed
    assert "now confirmed:\n  Zoë_李_70414 is 李, Zoë (00423)" in printed


@pytest.mark.parametrize("roster", [None, gradebook("brightspace")], ids=["alone", "by a roster"])
def test_a_match_by_name_waits_until_it_is_confirmed_once(export, roster):
    book = gradebook("brightspace")
    graded(DOWNLOADS["brightspace"], roster=roster)
    assert "--confirm-names):\n  Zoë_李_70414 is 李, Zoë (00423)" in export(book=book)
    assert upload().decode() == book
    export("--confirm-names", book=book)
    assert "by name alone" not in export(book=book)
    assert upload().decode() == gradebook("brightspace", z="100")


def test_a_confirmation_does_not_pass_to_a_namesakes_row(export):
    graded(DOWNLOADS["brightspace"])
    export("--confirm-names", book=gradebook("brightspace"))
    namesake = gradebook("brightspace").replace("00423", "00999").replace("zli", "zli2")
    assert "--confirm-names" in export(book=namesake)
    assert upload().decode() == namesake


@pytest.mark.parametrize("cell", [" 00421 ", '"="" 00421"""', "\u200900421"])
@pytest.mark.parametrize("sender", ["00421.py", " 00421 .py"])
def test_spaces_around_an_id_make_no_difference(export, sender, cell):
    graded({sender: answer("a")})
    export(book=f"id,name,mark\n{cell},Ada,\n")
    assert upload().decode() == f"id,name,mark\n{cell},Ada,91.5\n"


@pytest.mark.parametrize("sign", ["۔", "٫", "/", "·"])
def test_moodles_decimal_sign_may_be_any_character(export, sign):
    graded({"Ada Okafor_501_assignsubmission_file/hw5.py": answer("a")})
    book = (
        "a,b,c,d,e,f,g,h,i\n"
        "shareek501,Ada Okafor,ada@example.edu,sent,{},100{sign}00,Yes,2026-03-02 21:15,-\n"
        "shareek502,Bo Novak,bo@example.edu,none,7{sign}50,100{sign}00,Yes,-,-\n"
    )
    printed = export(book=book.format(f"91{sign}50", sign=sign))
    assert upload().decode() == book.format(f"91{sign}5", sign=sign)
    assert "replace" not in printed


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


@pytest.mark.parametrize("roster", [None, gradebook("canvas")])
def test_the_unknown_members_of_a_canvas_group_are_not_given_zero(export, roster):
    sent = {"team7_4021_88213_hw5.py": answer("a")}
    graded(sent, roster=roster)
    assert "team7_4021 may be a group" in export(book=gradebook("canvas"))
    assert upload().decode() == gradebook("canvas", a="91.5")
    export("--zero-missing", book=gradebook("canvas"), status=2)
    graded(sent, roster=roster, adjustments="rows: {team7_4021: [aokafor, bnovak]}")
    export("--zero-missing", book=gradebook("canvas"))
    assert ",7,91.5,70" in upload().decode()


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


FINNISH = """\
Tunniste,Koko nimi,Tila,Ryhmä,Arvosana,Maksimi,Voi muuttaa,Palautettu,Arvioitu
Osallistuja 31,Cy Park,Palautettu,Blue,{1},{2},{3},-,-
Osallistuja 32,Ada Okafor,Palautettu,Red,{0},{2},{3},-,-
Osallistuja 33,Ben Novak,Palautettu,Red,{0},{2},{4},-,-
"""
TWO_GROUPS = {
    "Red_31_assignsubmission_file/hw5.py": answer("z"),
    "Blue_32_assignsubmission_file/hw5.py": answer("b"),
}


def finnish(red="", blue="", limit="100", first="Kyllä", last="Kyllä"):
    return FINNISH.format(red, blue, limit, first, last)


@pytest.mark.parametrize("roster", [None, finnish()])
def test_a_groups_number_is_not_taken_for_a_participants_in_any_language(export, roster):
    graded(TWO_GROUPS, roster=roster)
    export("--feedback", "feedback.zip", book=finnish())
    assert upload().decode() == finnish("100", "40")
    assert "Blue_32" in reports()["Blue_32_assignsubmission_file/report.html"]
    assert len(reports()) == 2


def test_a_worksheet_without_names_or_groups_cannot_vouch_for_a_number(export):
    graded(TWO_GROUPS)
    book = "Identifier,Grade,Last modified (grade)\nParticipant 31,,-\nParticipant 32,,-\n"
    assert "no mark has a row to go in" in export(book=book, status=2)


def test_anonymous_marking_goes_by_number_in_any_language(export):
    graded({"Osallistuja_32_assignsubmission_file/hw5.py": answer("b")})
    book = "Tunniste,Tila,Arvosana,Maksimi,Voi muuttaa,A,B\nOsallistuja 32,Ok,{},100,Kyllä,-,-\n"
    export(book=book.format(""))
    assert upload().decode() == book.format("40")


def test_emailed_work_among_groups_gets_no_report_under_a_number_that_may_be_a_groups(export):
    graded({"Red_31_assignsubmission_file/hw5.py": answer("z")}, roster=finnish())
    saved = Path("out/results/Cy_Park_31.json")
    result = from_json(saved.read_bytes(), "")
    origin = replace(result.origin, entry="Cy_Park_31.py")
    saved.write_bytes(to_json(replace(result, status="graded", origin=origin)))
    assert "whose it is:\n  Cy_Park_31" in export("--feedback", "feedback.zip")
    assert list(reports()) == ["Red_31_assignsubmission_file/report.html"]


@pytest.mark.parametrize(
    ("book", "count", "words"),
    [
        (finnish(first="Ei", last="Ei"), 0, "locked"),
        (finnish(last="Ei"), 2, "locked:\n  Ben Novak (33)"),
        (finnish(last="Unheard"), 2, "locked:\n  Ben Novak (33)"),
        (finnish(limit='"Hylätty\nHyväksytty"'), 0, "in points"),
        (finnish(limit="0.00"), 0, "in points"),
    ],
)
def test_cells_that_moodle_would_ignore_are_listed_and_not_counted(export, book, count, words):
    graded(TWO_GROUPS)
    printed = export(book=book)
    assert f"for {count} of 3 students" in printed
    assert words in printed
    assert sum(row[4] != "" for row in csv.reader(io.StringIO(upload().decode()))) == count + 1


def test_a_word_that_may_mean_locked_stops_the_export(export):
    graded(TWO_GROUPS)
    assert "Put Yes or No" in export(book=finnish(first="Unheard", last="Unheard"), status=2)


def test_cells_and_columns_that_canvas_would_ignore_are_not_filled(export):
    graded(DOWNLOADS["canvas"])
    printed = export(book=gradebook("canvas", a="N/A"))
    assert upload().decode() == gradebook("canvas", a="N/A", b="40", z="100")
    assert "for 2 of 4" in printed
    assert "anonymous):\n  Okafor, Ada (4021)" in printed
    book = gradebook("canvas").replace("HW5", "Final Score")
    assert "Canvas would ignore" in export("--column", "7733", book=book, status=2)


@pytest.mark.parametrize("roster", [None, "id\na:b\na_b\ncon\ncon_\n"])
def test_an_id_is_matched_as_it_was_sent_and_not_as_it_is_filed(export, roster):
    graded({"a:b.py": answer("b"), "con.py": answer("z")}, roster=roster)
    export(book="id,grade\na:b,\na_b,\ncon,\ncon_,\n")
    assert upload().decode() == "id,grade\na:b,40\na_b,\ncon,100\ncon_,\n"


@pytest.mark.parametrize("target", ["section2.csv", "out/upload.csv"])
def test_a_sheet_of_staffs_own_marks_is_never_replaced(export, target):
    graded({"ada.py": answer("b")})
    export("--to", "mine.csv", book="id,grade\nada,\n")
    export("--to", "mine.csv", book="id,grade\nada,\nbo,\n")
    written(Path(target), "id,grade\nzed,88\n")
    assert "not from an earlier run" in export("--to", target, book="id,grade\nada,\n", status=2)
    assert Path(target).read_text() == "id,grade\nzed,88\n"
    written(Path("mine.csv"), "id,grade\nada,40\nbo,75\n")
    assert "has been changed" in export("--to", "mine.csv", book="id,grade\nada,\n", status=2)


def test_a_feedback_archive_that_staff_added_to_is_not_replaced(export):
    graded(DOWNLOADS["canvas"])
    export("--feedback", "feedback.zip")
    with zipfile.ZipFile("feedback.zip", "a") as archive:
        archive.writestr("comments.txt", "By hand")
    export("--feedback", "feedback.zip", status=2)
    assert "comments.txt" in reports()


def test_a_gradebook_saved_as_a_workbook_is_filled_as_csv_or_as_a_workbook(export):
    graded(DOWNLOADS["canvas"])
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(gradebook("canvas"))):
        book.active.append([int(c) if c.startswith("40") else c or None for c in row])
    book.save("book.xlsx")
    export("--gradebook", "book.xlsx")
    assert upload().decode().replace("\r\n", "\n") == gradebook("canvas", **FILLED)
    export("--gradebook", "book.xlsx", "--to", "filled.xlsx")
    marks = openpyxl.load_workbook("filled.xlsx").active["G"]
    assert [cell.value for cell in marks[3:]] == [91.5, 40, 100, None, None]


@pytest.mark.parametrize(
    ("changes", "ada", "ben"),
    [
        ("{student: Ben_Novak_33, points: -10, reason: x}", "100", "90"),
        ("{student: Ben Novak, final: 0, reason: x}", "100", "0"),
        (
            "{student: 33, points: 1, reason: x}, {student: Red_31, points: -5, reason: x}",
            "95",
            "96",
        ),
        (
            "{student: 33, points: 1, reason: x}, {student: Red_31, final: 50, reason: x}",
            "50",
            "51",
        ),
        ("{student: 33, final: 7, reason: x}, {student: Red_31, final: 50, reason: x}", "50", "7"),
    ],
)
@pytest.mark.parametrize("roster", [None, finnish()])
def test_one_member_of_a_group_can_be_adjusted_alone(export, roster, changes, ada, ben):
    graded(TWO_GROUPS, roster=roster, adjustments=f"adjustments: [{changes}]")
    export(book=finnish())
    assert [row[4] for row in csv.reader(io.StringIO(upload().decode()))][1:] == ["40", ada, ben]


def test_one_member_can_have_an_extension_and_a_namesake_must_be_named_by_id(export):
    late = (
        "late: {due: 2026-03-02, penalty: 10%, per: day}\n"
        "submitted: {Red_31: 2 days late, Blue_32: on time}\nextensions: {Ben Novak: 1 day}"
    )
    graded(TWO_GROUPS, adjustments=late)
    export(book=finnish())
    assert [row[4] for row in csv.reader(io.StringIO(upload().decode()))][1:] == ["40", "80", "90"]
    namesakes = finnish().replace("Cy Park", "Ben Novak")
    assert "could be any of" in export(book=namesakes, status=2)


@pytest.mark.parametrize("with_roster", [False, True])
def test_a_blackboard_username_is_not_cut_to_someone_elses(export, with_roster):
    book = "Username,HW5 [Total Pts: 100 Score] |55\ns_ann,\ns_bob,{}\nann,\n"
    sent = {
        "HW_5_s_ann_attempt_2026-03-02-21-15-09_hw5.py": answer("a"),
        "HW_5_s_bob_attempt_2026-03-02-21-15-09_hw5.py": answer("b"),
    }
    graded(sent, roster=book.format("") if with_roster else None)
    assert "ann fits line 2 and line 4 equally well" in export(book=book.format(""))
    assert upload().decode() == book.format(40)


def test_half_of_an_email_does_not_match_a_row_that_has_another_email(export):
    book = "Username,Email,Grade\nann,ann@a.example,{}\nbob,robert@a.example,\n"
    graded({"ann@a.example_1_hw5.py": answer("a"), "bob@b.example_1_hw5.py": answer("b")})
    assert "bob@b.example is like line 3, but has another email" in export(book=book.format(""))
    assert upload().decode() == book.format(91.5)


def test_an_unknown_heading_over_the_ids_is_named_as_the_cause(export):
    graded({"ada.py": answer("a")})
    assert "Head the column" in export(book="Name,Alias,Grade\nA Okafor,ada,\n", status=2)


def test_a_merged_cell_that_needs_a_mark_is_named(export):
    graded({"ada.py": answer("a"), "bob.py": answer("b")})
    book = openpyxl.Workbook()
    for row in (["id", "Grade"], ["ada"], ["bob"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save("book.xlsx")
    assert "B3 is merged" in export("--gradebook", "book.xlsx", "--to", "filled.xlsx", status=2)


def test_a_rearranged_worksheet_in_an_unknown_language_is_named_as_the_cause(export):
    graded({"Ada Ek_11_assignsubmission_file/hw5.py": answer("a")})
    book = "Betyg,Identifierare,Namn,Högsta betyg\n,Deltagare 11,Ada Ek,100.00\n"
    assert "not as Moodle writes them" in export(book=book, status=2)

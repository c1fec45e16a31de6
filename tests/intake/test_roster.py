from decimal import Decimal

import openpyxl
import pytest
from intake.built import DOWNLOADS, WANTED, answer, gradebook, loaded, save, written

from grader.intake import discover
from grader.intake.csv_table import number
from grader.intake.lms import read_sheet
from grader.model.errors import InputError

ROSTER = 'id,name\n00421,"Okafor, Ada"\n00422,Zoë Li\n'
SAVED = {
    "plain": ROSTER.encode(),
    "BOM and CRLF": ROSTER.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": ROSTER.replace("\n", "\r").encode(),
    "UTF-16 with tabs": "id\tname\n00421\tOkafor, Ada\n00422\tZoë Li\n".encode("utf-16"),
    "Windows with semicolons": "id;name\n00421;Okafor, Ada\n00422;Zoë Li\n".encode("cp1252"),
    "separator line": "sep=;\nid;name\n00421;Okafor, Ada\n00422;Zoë Li",
    "title and blank rows": f"CS 101,\n,\n\n{ROSTER},\n\n",
    "protected zeros": ' Student ID , Name\n="00421","Okafor, Ada"\n\'00422, Zoë Li \n',
    "no heading": '00421,"Okafor, Ada"\n00422,Zoë Li\n',
    "a total and a comment": f"{ROSTER}# checked\nTotal,2\n",
    "pasted twice": ROSTER.replace("00422", "id,name\n00422"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_roster_is_read_as_spreadsheets_save_it(tmp_path, way):
    people = read_sheet(written(tmp_path / "r.csv", SAVED[way])).people
    assert [(person.origin.logins, person.origin.name) for person in people] == [
        (("00421",), "Okafor, Ada"),
        (("00422",), "Zoë Li"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,name\n", "no students"),
        ('id,name\n1,"Ada\n2,Bo\n', "r.csv:2: a quotation mark"),
        ("id,name\n1,Okafor, Ada\n2,Bo\n", "r.csv:2: this row has more cells"),
        ("id,name\n1.23457E+11,Ada\n", "r.csv:2: a spreadsheet has rounded"),
        (b"PK\3\4", "Save it as CSV"),
        ("Who,Grade\nada,\n", "r.csv:1: no heading says which column"),
        pytest.param("id," + "x," * 3000, "r.csv:1: .* limit of 2,000 columns", id="wide"),
    ],
)
def test_a_roster_that_cannot_be_trusted_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_sheet(written(tmp_path / "r.csv", content))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("8,5", "8.5"),
        ("1,000.00", "1000"),
        ("1.000,5", "1000.5"),
        ("1,000", None),
        ("1.00E+02", "100"),
        ("EX", None),
    ],
)
def test_a_number_is_read_with_either_decimal_mark_unless_it_is_ambiguous(cell, value):
    assert number(cell) == (value and Decimal(value))


@pytest.mark.parametrize(
    ("platform", "absent"),
    [("canvas", "novakben_4024"), ("moodle", "Ben_Novak_5515"), ("blackboard", "bnovak")],
)
def test_with_a_gradebook_as_roster_whoever_sent_nothing_has_the_id_of_a_download(
    tmp_path, platform, absent
):
    roster = written(tmp_path / "r.csv", gradebook(platform))
    found = loaded(save(tmp_path / "d.zip", DOWNLOADS[platform]), roster=roster)
    assert len(found) == 4
    assert [student for student, each in found.items() if each.main is None] == [absent]
    assert found[absent].choice == "Nothing was handed in."
    assert all("misnamed" in doubt for each in found.values() for doubt in each.attention)


def test_a_moodle_worksheet_supplies_the_times_that_the_download_lacks(tmp_path):
    roster = written(tmp_path / "r.csv", gradebook("moodle"))
    entry = discover([save(tmp_path / "d.zip", DOWNLOADS["moodle"])], WANTED, roster).entries[0]
    assert entry.origin.submitted == entry.load().origin.submitted == "2026-03-02T21:15:00"


@pytest.mark.parametrize(
    ("sender", "roster", "absent"),
    [
        ("ada", "ada\nbo\n", "bo"),
        ("ada", "surname,login\nO,ada\nMean,bo\n", "bo"),
        ("ada", "student\nada\nbo\n", "bo"),
        ("ADA", "name,email\nA O,ada@example.edu\nB N,bo@example.edu\n", "bo"),
        ("00421", "id,name\n421,A O\n422,B N\n", "422"),
        ("ada", "id,username\n1,ada\n2,bo\n2,bo\n", "bo"),
        ("ada_okafor", "First name,Last name\nAda,Okafor\nBo,Novak\n", "Bo_Novak"),
    ],
)
def test_a_plain_roster_adds_only_those_who_sent_nothing(tmp_path, sender, roster, absent):
    folder = save(tmp_path / "class", {f"{sender}.py": answer()})
    found = loaded(folder, roster=written(tmp_path / "r.csv", roster))
    assert {student: bool(each.main) for student, each in found.items()} == {
        sender: True,
        absent: False,
    }
    assert not found[sender].attention


@pytest.mark.parametrize("listed", ["4021", "okaforada", "okaforada_4021", "Ada Okafor"])
def test_a_bare_list_may_name_a_canvas_student_in_any_way_that_the_download_does(tmp_path, listed):
    path = save(tmp_path / "d.zip", {"okaforada_4021_88213_hw5.py": answer()})
    found = loaded(path, roster=written(tmp_path / "r.txt", listed))
    assert [each.attention for each in found.values()] == [()]


def test_a_sender_who_is_not_on_the_roster_is_graded_and_needs_a_look(tmp_path):
    roster = written(tmp_path / "r.csv", "bo\n")
    ada = loaded(save(tmp_path / "class", {"ada.py": answer()}), roster=roster)["ada"]
    assert ada.main
    assert "fits no row" in ada.attention[0]


def test_two_people_of_one_name_are_never_told_apart_by_guessing(tmp_path):
    roster = written(tmp_path / "r.csv", gradebook("brightspace"))
    found = loaded(save(tmp_path / "d.zip", DOWNLOADS["brightspace"]), roster=roster)
    assert "fits line 2 and line 3 equally well" in found["Ada_Okafor_70412"].attention[0]
    assert found["Ada_Okafor_70412"].origin.logins == ()
    assert [student for student, each in found.items() if not each.main] == ["Ben_Novak_00424"]
    assert found["Zoë_李_70414"].origin.logins == ("00423", "zli")


def test_when_one_of_two_namesakes_sent_work_both_need_a_look(tmp_path):
    path = save(tmp_path / "d.zip", {"7-9 - Ada Okafor - Mar 2, 2026 915 PM/hw5.py": answer()})
    found = loaded(path, roster=written(tmp_path / "r.csv", gradebook("brightspace")))
    for student in ("Ada_Okafor_00421", "Ada_Okafor_00422"):
        assert found[student].attention == ("This may be who sent Ada_Okafor_7.",)


def test_a_canvas_id_is_not_taken_for_someone_elses_student_number(tmp_path):
    roster = written(tmp_path / "r.csv", "id,name\n4021,Ben Novak\n7,Ada Okafor\n")
    found = loaded(
        save(tmp_path / "d.zip", {"okaforada_4021_88213_hw5.py": answer()}), roster=roster
    )
    assert found["okaforada_4021"].origin.logins == ("7",)


@pytest.mark.parametrize(
    "name", ["team7_4021_88213_hw5.py", "Team 7_31_assignsubmission_file/hw5.py", "team7.py"]
)
def test_a_rosters_groups_give_a_submission_its_members(tmp_path, name):
    roster = "login,name,group\nada,Ada O,Team 7\nbo,Bo N,Team 7\ncy,Cy P,Team 8\n"
    path = save(tmp_path / "d.zip", {name: answer()})
    absent, team = loaded(path, roster=written(tmp_path / "r.csv", roster)).values()
    assert [member.name for member in team.origin.members] == ["Ada O", "Bo N"]
    assert (absent.origin.name, absent.main) == ("Cy P", None)


@pytest.mark.parametrize(
    "heading",
    ["Login Name", "Sign-in name", "University e-mail", "Reg. No", "Computing ID", "Student Code"],
)
def test_a_column_of_ids_is_found_and_other_peoples_ids_are_not(tmp_path, heading):
    roster = f"Name,{heading},Partner email,Last login,Section ID\nAda O,ada,bo@x.edu,today,7\n"
    assert read_sheet(written(tmp_path / "r.csv", roster)).people[0].origin.logins == ("ada",)


def workbook(path, **tabs):
    book = openpyxl.Workbook()
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
        tab["A3"].number_format = "00000"
    book.save(path)
    return path


CLASS = [[], ["id", "name"], [421, "Okafor, Ada"], [422.0, "Zoë\nLi"], ["007", "Bo"]]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    people = read_sheet(workbook(tmp_path / "r.xlsx", Notes=[["Read me"]], Class=CLASS)).people
    found = [(person.row.line, *person.origin.logins) for person in people]
    assert found == [(3, "00421"), (4, "422"), (5, "007")]


@pytest.mark.parametrize(
    ("tabs", "message"),
    [
        ({"A": CLASS, "B": CLASS}, 'any of the sheets "A", "B"'),
        (
            {"A": [["id", "name"], [1234567890123456789, "Ada"]]},
            "r.xlsx:2: a spreadsheet has rounded",
        ),
        ({"A": [{"A": "id", "XFD": "far"}]}, "r.xlsx:1: .* limit of 2,000 columns"),
        ({}, "empty"),
    ],
)
def test_a_workbook_that_cannot_be_trusted_is_refused(tmp_path, tabs, message):
    with pytest.raises(InputError, match=message):
        read_sheet(workbook(tmp_path / "r.xlsx", **tabs))

import pickle
import subprocess
import sys

import pytest
from intake.built import DOWNLOADS, WANTED, answer, loaded, marks, receipt, save, zipped

from grader.intake import ExpectedFiles, discover, file_tree
from grader.intake.lms.dates import shown_time
from grader.model.errors import InputError

IDS = {
    "canvas": ("okaforada_4021", "okaforada_4022", "李zoë_4023"),
    "moodle": ("Ada_Okafor_5512", "Ada_Okafor_5513", "Zoë_李_5514"),
    "blackboard": ("aokafor", "a_okafor2", "zli"),
    "brightspace": ("Ada_Okafor_70412", "Ada_Okafor_70413", "Zoë_李_70414"),
    "gradescope": ("Ada_Okafor_00421", "Ada_Okafor_00422", "Zoë_李_zoe@example.edu"),
    "autolab": ("ada@example.edu", "ada_o@example.edu", "zoë@example.edu"),
    "repositories": ("hw5-aokafor", "hw5-ada-o", "hw5-zoë"),
}
WRAPPINGS = {
    "as it came": lambda files: files,
    "in an extra folder": lambda files: {f"week 5/{name}": data for name, data in files.items()},
    "zipped again": lambda files: {"inner.zip": zipped(files)},
    "from a Mac": lambda files: {
        **files,
        **{f"__MACOSX/._{number}.py": b"\0\5\26\7" for number in range(9)},
        ".DS_Store": b"\0",
    },
}


@pytest.mark.parametrize("name", ["download.zip", "unpacked"])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("platform", DOWNLOADS)
def test_each_download_gives_the_same_students_however_it_is_wrapped(
    tmp_path, platform, wrapping, name
):
    path = save(tmp_path / name, WRAPPINGS[wrapping](DOWNLOADS[platform]))
    intake = discover([path], WANTED)
    found = {e.student: pickle.loads(pickle.dumps(e)).load() for e in intake.entries}
    assert intake.platform == platform
    assert marks(found) == dict(zip(IDS[platform], "abz", strict=True))
    doubts = [doubt for each in found.values() for doubt in each.attention]
    assert len(doubts) == (0 if platform == "autolab" else 2)  # HW5 (1).PY and hw5.py.txt
    assert all(doubt.startswith("hw5.py is missing or misnamed.") for doubt in doubts)
    assert len(intake.skipped) == (wrapping == "from a Mac")


@pytest.mark.parametrize("platform", ["canvas", "moodle", "blackboard", "brightspace", "autolab"])
def test_an_id_does_not_depend_on_who_else_is_in_the_download(tmp_path, platform):
    files = {name: data for name, data in DOWNLOADS[platform].items() if data != answer("a")}
    files = {name: data for name, data in files.items() if "_aokafor_" not in name}
    assert set(loaded(save(tmp_path / "later.zip", files))) == set(IDS[platform][1:])


def test_a_shell_pattern_may_name_the_items_of_a_download(tmp_path):
    folder = save(tmp_path / "all", DOWNLOADS["canvas"])
    assert tuple(loaded(*folder.iterdir())) == IDS["canvas"]


def test_a_folder_may_hold_one_download_for_each_section(tmp_path):
    other = {"novakben_4024_88300_hw5.py": answer("n")}
    files = {"a.zip": zipped(DOWNLOADS["canvas"]), "b.zip": zipped(other), "marks.csv": ""}
    intake = discover([save(tmp_path / "week", files)], WANTED)
    assert {entry.student for entry in intake.entries} == {*IDS["canvas"], "novakben_4024"}
    assert "marks.csv" in intake.skipped[0]


def test_late_markers_and_times_are_kept(tmp_path):
    def origins(platform):
        found = loaded(save(tmp_path / f"{platform}.zip", DOWNLOADS[platform]))
        return [found[student].origin for student in IDS[platform]]

    assert [origin.late for origin in origins("canvas")] == [False, True, False]
    assert origins("blackboard")[1].submitted == "2026-03-04T08:00:00"
    assert origins("brightspace")[1].submitted == "2026-03-04T00:00:00"
    assert origins("gradescope")[1].submitted == "2026-03-02T21:15:09-05:00"


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("Mar 2, 2026 915 PM", "2026-03-02T21:15:00"),
        ("02 March, 2026 12:05 p.m.", "2026-03-02T12:05:00"),
        ("Monday, 2 March 2026, 9:15\u202fPM", "2026-03-02T21:15:00"),
        ("2026-03-02 2115", "2026-03-02T21:15:00"),
        ("02-03-2026 2115", ""),
        ("martes, 6 de enero de 2026, 21:15", ""),
        ("Feb 30, 2026 915 PM", ""),
    ],
)
def test_a_shown_date_is_read_only_where_it_is_certain(text, time):
    assert shown_time(text) == time


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("ada_4021_9999_hw5.py", "ada_4021_10000_hw5-1.py"),
        ("ada_4021_88213_hw5-7.py", "ada_4021_88999_hw5-0b9e6c1a-52d4-4f0e-9a77-3c1d2e4f5a6b.py"),
        ("ada_4021_88213_hw5-2.py", "ada_4021_88300_hw5-1.py"),
        (
            "HW_ada_attempt_2026-03-02-21-15-09_hw5.py",
            "HW_ada_attempt_2026-03-03-01-00-00_final.py",
        ),
        (
            "70412-99031 - Ada O - Mar 30, 2026 915 PM/hw5.py",
            "70412-99031 - Ada O - Apr 1, 2026 1000 AM/hw5.py",
        ),
        ("ada@example.edu_9_handin.py", "ada@example.edu_10_handin.py"),
    ],
)
def test_the_latest_attempt_is_graded(tmp_path, earlier, later):
    found = loaded(save(tmp_path / "d.zip", {earlier: answer("old"), later: answer("new")}))
    assert list(marks(found).values()) == ["new"]
    assert "latest of 2 attempts" in next(iter(found.values())).choice


def test_a_late_second_upload_to_canvas_is_late_and_needs_a_look(tmp_path):
    files = {"ada_4021_88213_hw5.py": answer(), "ada_LATE_4021_88300_hw5-1.py": answer("new")}
    ada = loaded(save(tmp_path / "d", files))["ada_4021"]
    assert ada.origin.late
    assert "ada_4021_88213_hw5.py was taken for an earlier upload" in ada.attention[0]


def test_a_last_attempt_with_no_answer_gives_way_to_an_earlier_one(tmp_path):
    files = {
        "HW_ada_attempt_2026-03-02-21-15-09_hw5.py": answer("old"),
        "HW_ada_attempt_2026-03-09-01-00-00_sorry.pdf": b"%PDF-",
    }
    ada = loaded(save(tmp_path / "d.zip", files))["ada"]
    assert (ada.main, ada.origin.submitted) == ("hw5.py", "2026-03-02T21:15:09")
    assert "attempt 1 of 2" in ada.attention[0]


def test_attempts_with_unreadable_dates_need_a_look(tmp_path):
    files = {f"7-9 - Ada O - 0{day}-03-2026 2115/hw5.py": answer() for day in (1, 2)}
    assert "could not be read" in loaded(save(tmp_path / "d.zip", files))["Ada_O_7"].attention[0]


def test_a_later_download_adds_to_an_earlier_one(tmp_path):
    first = save(tmp_path / "first.zip", DOWNLOADS["canvas"])
    second = save(tmp_path / "second.zip", {"okaforada_LATE_4021_90000_hw5-1.py": answer("new")})
    for paths in ((first, second), (second, first)):
        assert list(marks(loaded(*paths)).values()) == ["new", "b", "z"]


@pytest.mark.parametrize(
    ("name", "student"),
    [
        ("team7_4021_88213_hw5.py", "team7_4021"),
        ("team_7_4021_88213_hw5.py", "team_7_4021"),
        ("12_4021_88213_hw5.py", "12_4021"),
        ("okafor_ada_late_4021_88213_hw_5_1_2.py", "okafor_ada_4021"),
        ("LATE_anon_k3Zq9_88213_hw5.py", "anon_k3Zq9"),
        ("Team 7_31_assignsubmission_file/hw5.py", "Team_7_31"),
        ("Default group_assignsubmission_file/hw5.py", "Default_group"),
        ("Participant_5512_assignsubmission_file/hw5.py", "Participant_5512"),
        ("7-9 - Mary-Jo O'Neil - Mar 2, 2026 9:15 PM - a - b.py", "Mary-Jo_O'Neil_7"),
    ],
)
def test_groups_and_unusual_names_are_understood(tmp_path, name, student):
    assert marks(loaded(save(tmp_path / "d.zip", {name: answer("a")}))) == {student: "a"}


def test_a_gradescope_group_keeps_its_members(tmp_path):
    metadata = (
        "submission_1:\n  :submitters:\n  - {':name': Bo, ':sid': 2}\n"
        "  - ':name': !binary Wm/Dqw==\n    ':sid': '01'\n"
        "submission_2:\n  :submitters: []\n"
        "submission_3:\n  :submitters:\n  - {':name': Cy, ':sid': 3}\n"
    )
    files = {f"submission_{number}/hw5.py": answer() for number in (1, 2)}
    found = loaded(save(tmp_path / "d", {"submission_metadata.yml": metadata, **files}))
    assert [member.lms_id for member in found["Bo_2+Zoë_01"].origin.members] == ["2", "01"]
    assert "does not say who sent" in found["submission_2"].attention[0]
    assert "is not in the download" in found["Cy_3"].attention[0]


def test_names_in_utf_8_are_read_where_the_zip_does_not_say_so(tmp_path):
    path = tmp_path / "d.zip"
    data = zipped({"zoXX_4021_88213_hw5.py": answer()})
    path.write_bytes(data.replace(b"zoXX", "zoë".encode()))
    assert list(loaded(path)) == ["zoë_4021"]


def test_an_id_is_the_same_from_a_disk_that_splits_accents(tmp_path):
    files = {"Zoe\u0308_1_assignsubmission_file/hw5.py": answer()}
    assert list(loaded(save(tmp_path / "d.zip", files))) == ["Zoë_1"]


@pytest.mark.parametrize(
    "files",
    [
        {"ada_4021_text.html": "<p>", "bo_4022_88213_hw5.py": answer()},
        {"Ada_1_assignsubmission_onlinetext/onlinetext.html": "<p>"},
        {"HW_ada_attempt_2026-03-02-21-15-09.txt": receipt("Ada", "ada")},
        {"ada_4021_88213_hw5.rar": "Rar!"},
    ],
)
def test_someone_who_sent_no_code_is_listed_and_needs_a_look(tmp_path, files):
    ada = next(iter(loaded(save(tmp_path / "d.zip", files)).values()))
    assert ada.main is None
    assert ada.origin.entry
    assert "No Python file" in ada.attention[0]


def test_what_belongs_to_nobody_is_reported(tmp_path):
    files = {**DOWNLOADS["canvas"], "emailed.py": answer(), "notes.txt": "", ".DS_Store": ""}
    emailed, notes, litter = discover([save(tmp_path / "d.zip", files)], WANTED).skipped
    assert "emailed.py" in emailed
    assert "path of its own" in emailed
    assert "notes.txt" in notes
    assert ".DS_Store" in litter


@pytest.mark.parametrize(
    "names",
    [
        ["ada.py", "bo.ipynb", "cy/hw5.py", "d.e.py", "007.py"],
        ["ada_2026_1_x.py", "bo_2026_1_x.py"],
        ["ada_2026_1234_hw5.py", "bo_2026_5678_hw5.py"],
        ["ada/ada_4021_88213_hw5.py", "bo/bo_4022_88214_hw5.py"],
        ["ada_4021_88213_hw5.py", "bo.py", "cy.py"],
        ["ada/hw5.py"],
    ],
)
def test_in_a_plain_folder_each_file_or_folder_is_a_student(tmp_path, names):
    intake = discover([save(tmp_path / "class", dict.fromkeys(names, answer()))], WANTED)
    ids = sorted(name.split("/")[0].removesuffix(".py").removesuffix(".ipynb") for name in names)
    assert ([entry.student for entry in intake.entries], intake.platform) == (ids, "")


def test_clones_are_recognised_by_their_git_folders(tmp_path):
    files = {f"cs1-hw5-{who}/{f}": answer() for who in ("ada", "al") for f in ("a.py", ".git/HEAD")}
    found = loaded(save(tmp_path / "repos", files))
    assert [each.origin.logins for each in found.values()] == [("ada",), ("al",)]


def test_a_zip_may_be_one_student_or_a_class(tmp_path):
    one = save(tmp_path / "ada.zip", {"work/hw5.py": answer(), "work/tools.py": ""})
    many = save(tmp_path / "class.zip", {"class/bo.py": answer(), "class/cy/hw5.py": answer()})
    assert list(loaded(one, many)) == ["ada", "bo", "cy"]


def test_ids_that_clash_are_kept_apart_in_any_order(tmp_path):
    first = save(tmp_path / "a.zip", {"ada.py": answer("1"), "Ada/hw5.py": answer("2")})
    second = save(tmp_path / "b.zip", {"ada.py": answer("3"), "con.py": answer("4")})
    found = loaded(first, second)
    assert marks(found) == marks(loaded(second, first))
    assert len({student.lower() for student in found}) == 4
    assert [bool(each.attention) for each in found.values()] == [True, True, True, False]
    assert "con_" in found


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent", None, "no such file"),
        ("cut.zip", zipped(DOWNLOADS["canvas"])[:200], "is damaged"),
        ("empty.zip", zipped({"notes.txt": ""}), "no submissions were found"),
        ("class.tar.gz", b"\x1f\x8b", "Unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_download_that_cannot_be_used_is_an_input_error(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        discover([tmp_path / name], WANTED)


def test_listing_a_class_reads_nobodys_code(tmp_path, monkeypatch):
    path = save(tmp_path / "d.zip", DOWNLOADS["moodle"])
    monkeypatch.setattr(file_tree, "read", None)
    assert len(discover([path], ExpectedFiles()).entries) == 3


def test_checking_one_file_does_not_import_the_class_readers():
    code = "import sys, grader.intake; print('grader.intake.lms' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    "layout",
    [
        "{version}_hw_{email}_1_code.py",
        "{version}_{email}_my_hw.py",
        "{email}_{email}_{version}_handin.py",
        "{email}_{version}_{email}_my_hw.py",
        "{email}_{version}_my_{email}_own_hw.py",
    ],
)
def test_autolabs_other_layouts_give_each_student_once_at_their_latest(tmp_path, layout):
    emails = ["2021_bo@example.edu", "ada_o@example.edu"]
    files = {layout.format(email=e, version=v): answer(v) for e in emails for v in (9, 10)}
    assert marks(loaded(save(tmp_path / "d.zip", files))) == dict.fromkeys(emails, "10")


@pytest.mark.parametrize("who", ["N0123456 - Ada Okafor", "Ada Okafor - N0123456"])
def test_a_brightspace_student_number_is_a_key_and_not_a_name(tmp_path, who):
    files = {f"7-9 - {who}- {day} March, 2026 915 PM - hw5.py": answer(day) for day in (2, 10)}
    found = loaded(save(tmp_path / "d.zip", files))
    assert marks(found) == {"Ada_Okafor_7": "10"}
    assert found["Ada_Okafor_7"].origin.logins == ("N0123456",)

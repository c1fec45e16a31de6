import os
import random
import stat
import zipfile

import pytest
from intake.built import WANTED, answer, graded_code, loaded, marks, save, written, zipped

from grader.intake import ExpectedFiles, discover, file_tree, reader, single
from grader.model.errors import InputError

HALF = b"def area(r): ...\n"


def one(tmp_path, files, wanted=WANTED):
    return single(save(tmp_path / "ada.zip", files), wanted)


@pytest.mark.parametrize(
    ("files", "chosen", "why", "doubtful"),
    [
        ({"hw5.py": answer(), "tools.py": ""}, "hw5.py", "has the name", False),
        ({"HW5 (1).PY": answer(), "tools.py": ""}, "HW5 (1).PY", "closest to hw5.py", True),
        ({"hw5-2.py": answer(), "tools.py": ""}, "hw5-2.py", "closest to hw5.py", False),
        ({"hw5.txt": answer(), "notes.txt": ""}, "hw5.txt", "only Python file", True),
        ({"mine.py": answer(), "test_it.py": ""}, "mine.py", "defines 2 of", True),
        ({"hw5.py": answer(), "old/hw5.py": answer()}, "hw5.py", "has the name", False),
        ({"hw5.py": answer(), "old/hw5.py": HALF}, "hw5.py", "has the name", True),
        ({"hw5.py": answer(), "hw5 (1).py": answer("2")}, "hw5.py", "has the name", True),
        ({"hw5 (1).py": answer(), "hw5 (2).py": answer("2")}, "hw5 (2).py", "closest", True),
        ({"hw5.py": "", "mine.py": answer()}, "mine.py", "defines 2 of", True),
        ({"a.py": HALF, "b.py": answer()}, "b.py", "defines 2 of", True),
        ({"a.py": "1", "b.py": "2"}, "a.py", "nothing tells them apart", True),
        ({"hw5.py": "from b import *", "b.py": answer()}, "hw5.py", "has the name", False),
        ({"hw5.py": answer(), "__MACOSX/._hw5.py": "\0"}, "hw5.py", "has the name", False),
        ({"a.py": HALF, "env/pyvenv.cfg": "", "env/lib/hw5.py": answer()}, "a.py", "only", True),
    ],
)
def test_the_choice_of_file_follows_the_rule_and_is_shown(tmp_path, files, chosen, why, doubtful):
    found = one(tmp_path, files)
    assert found.choice.startswith(f"ada.zip/{chosen} was graded because")
    assert why in found.choice
    assert bool(found.attention) == doubtful


def test_files_come_under_the_names_that_the_code_uses(tmp_path):
    code = answer() + b"import tools\nopen('data.txt')\n"
    files = {"x/HW5.PY": code, "x/tools-1.py": "", "x/data (2).txt": "", "Adder.py": ""}
    found = one(tmp_path, files, ExpectedFiles("hw5.py", ("area",), ("adder.py",)))
    assert list(found.files) == ["hw5.py", "adder.py", "data.txt", "tools.py"]


def test_a_single_file_brings_only_the_neighbours_that_it_imports(tmp_path):
    files = {"hw5.py": "import a", "a.py": "from b import c", "b/c.py": "", "other.py": ""}
    found = single(save(tmp_path / "work", files) / "hw5.py", WANTED)
    assert sorted(found.files) == ["a.py", "b/c.py", "hw5.py"]


def test_a_file_in_a_class_folder_does_not_bring_a_classmates(tmp_path):
    found = loaded(save(tmp_path / "class", {"ada.py": "import bo", "bo.py": answer()}))
    assert list(found["ada"].files) == ["ada.py"]


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def nested(depth):
    return zipped({"again.zip": nested(depth - 1)} if depth > 1 else {"hw5.py": answer("a")})


def with_flag(data, flag):
    at = data.index(b"PK\1\2") + 8
    return data[:at] + bytes([flag]) + data[at + 1 :]


REFUSED = {
    "leads out": lambda: zipped({"../hw5.py": answer()}),
    "leads out of its": lambda: zipped({"/tmp/hw5.py": answer(), "a\\..\\..\\hw5.py": answer()}),
    "symbolic link": lambda: zipped([(link("hw5.py"), "../bo/hw5.py")]),
    "limit of 20 MB": lambda: zipped({"hw5.py": bytes(reader.MAX_FILE + 1)}),
    "limit of 5,000 files": lambda: zipped({f"{n}.txt": "" for n in range(5001)}),
    "limit of 3 archives": lambda: nested(4),
    "limit of 20 archives": lambda: zipped({f"{n}.zip": zipped({}) for n in range(30)}),
    "20 folders deep": lambda: zipped({"a/" * 30 + "hw5.py": answer()}),
    "password": lambda: with_flag(zipped({"hw5.py": answer()}), 1),
    "Deflate": lambda: zipped({"hw5.py": answer()}, zipfile.ZIP_BZIP2),
    "not a zip": lambda: b"PK\3\4 cut short",
    "damaged in": lambda: zipped({"hw5.py": answer()}, zipfile.ZIP_STORED).replace(b"ar", b"xx"),
}


@pytest.mark.parametrize("why", REFUSED)
def test_a_bad_archive_is_refused_for_that_student_alone(tmp_path, why):
    files = {"ada_4021_88213_hw5.zip": REFUSED[why](), "bo_4022_88214_hw5.zip": nested(3)}
    found = loaded(save(tmp_path / "d.zip", files))
    assert marks(found) == {"ada_4021": None, "bo_4022": "a"}
    assert why in found["ada_4021"].choice
    assert found["ada_4021"].attention
    assert os.listdir(tmp_path) == ["d.zip"]


def test_a_bad_entry_does_not_cost_a_student_their_good_file(tmp_path):
    files = {"ada/hw5.py": answer(), "ada/../../x.py": "", "bo.py": answer(), "../y.py": ""}
    path = save(tmp_path / "class.zip", files)
    ada = loaded(path)["ada"]
    assert list(ada.files) == ["hw5.py"]
    assert "leads out" in ada.attention[0]
    assert "../y.py in class.zip has a path that leads out" in discover([path], WANTED).skipped[0]


def test_a_name_cannot_climb_out_once_its_prefix_is_gone(tmp_path):
    files = {"ada_4021_88213_../hw5.py": answer(), "ada_4021_88214_hw5.py": answer()}
    found = loaded(save(tmp_path / "d.zip", files))["ada_4021"]
    assert ".." not in [part for path in found.files for part in path.split("/")]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_links_and_pipes_on_disk_are_not_followed(tmp_path):
    folder = save(tmp_path / "class", {"bo/hw5.py": answer("b")})
    (folder / "ada.py").symlink_to(folder / "bo/hw5.py")
    (folder / "cy").symlink_to(folder / "bo")
    (folder / "bo/loop").symlink_to(folder)
    os.mkfifo(folder / "di.py")
    found = loaded(folder)
    assert marks(found) == {"ada": None, "bo": "b", "cy": None, "di": None}
    assert all(each.attention for each in found.values())


def test_the_total_limit_leaves_out_data_before_the_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TOTAL", 1000)
    found = one(tmp_path, {"a.txt": "x" * 600, "b.txt": "x" * 600, "hw5.py": answer()})
    assert list(found.files) == ["hw5.py", "a.txt"]
    assert "b.txt is past the limit" in found.attention[0]


def test_a_download_of_too_many_entries_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(file_tree, "MAX_DOWNLOAD_MEMBERS", 2)
    monkeypatch.setattr(file_tree, "_parse", None)
    with pytest.raises(InputError, match="limit of 2 entries"):
        loaded(save(tmp_path / "d.zip", DOWNLOAD))


def test_a_name_that_an_archive_uses_twice_needs_a_look(tmp_path):
    path = written(tmp_path / "ada.zip", zipped([("hw5.py", HALF), ("hw5.py", answer())]))
    found = single(path, WANTED)
    assert graded_code(found) == answer()
    assert "sent twice" in found.attention[0]


DOWNLOAD = {f"s{n}_{4020 + n}_8821{n}_hw5.zip": nested(1) for n in range(3)}


def test_damage_anywhere_in_a_download_never_gives_a_traceback_or_altered_code(tmp_path):
    rng, whole, read = random.Random(7), zipped(DOWNLOAD, zipfile.ZIP_STORED), 0
    for number in range(300):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            found = loaded(written(tmp_path / f"{number}.zip", bytes(data)))
        except InputError:
            continue
        read += 1
        assert set(marks(found).values()) <= {"a", None}
    assert read > 200

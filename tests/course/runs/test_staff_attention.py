"""What a run tells staff about missing files, and about members who are adjusted alone."""

import json

from helpers import ISOLATION, make_bank, run, scores_in, write

CODE = "".join(f"def {name}(): return 1\n" for name in "abc")
BANK = "file: hw.py\nfunctions:\n" + "".join(
    f"  {name}:\n    groups: [{{name: All, points: 1, cases: [{name}()]}}]\n" for name in "abcd"
)


def test_a_missing_misnamed_or_nearly_empty_file_needs_a_look_with_what_was_sent(tmp_path):
    other = "def d(): return 1\n"
    make_bank(tmp_path, CODE, BANK + "    file: shapes.py\n", **{"shapes.py": other})
    sent = {
        "right": {"hw.py": CODE, "shapes.py": other},
        "lacking": {"hw.py": CODE, "figures.py": other, "notes.pdf": ""},
        "misnamed": {"final.py": CODE, "shapes.py": other},
        "copies": {"HW (1).PY": CODE, "Shapes.py": other},
        "from_canvas": {"hw-1.py": CODE, "shapes-1.py": other},
        "last_week": {"hw.py": "def a(): return 1\ndef z(): pass\n", "shapes.py": other},
    }
    for student, files in sent.items():
        write(tmp_path / "class" / student, files)
    write(tmp_path, {"class/single.py": CODE})
    done = run(
        "grade", "bank.yaml", "class", "--out", "out", "--isolation", ISOLATION, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    notes = {
        p.stem: json.loads(p.read_bytes())["attention"] for p in tmp_path.glob("out/results/*")
    }
    assert notes == {
        "right": [],
        "lacking": ["shapes.py is missing or misnamed. Sent: figures.py, hw.py, notes.pdf."],
        "misnamed": ["hw.py is missing or misnamed. Sent: final.py, shapes.py."],
        "copies": ["hw.py and shapes.py are missing or misnamed. Sent: HW (1).PY, Shapes.py."],
        "from_canvas": [],
        "single": ["shapes.py is missing or misnamed. Sent: single.py."],
        "last_week": [
            "The code defines 1 of 3 graded names. Is this the right file? Sent: hw.py, shapes.py."
        ],
    }
    assert "Sent: figures.py" in (tmp_path / "out/index.html").read_text(encoding="utf-8")


def test_a_member_who_is_adjusted_alone_has_a_row_and_a_page_of_their_own(course):
    book = "login,name,group,grade\nann,Ann A,Red,{}\nben,Ben B,Red,{}\n"
    change = "format: 1\nadjustments: [{student: ben, points: -3, reason: Took no part}]\n"
    sent = {"teams/red.py": "def double(n): return 2 * n"}
    write(course, sent | {"book.csv": book.format("", ""), "out/adjustments.yaml": change})
    options = ("--out", "out", "--roster", "book.csv", "--isolation", ISOLATION)
    done = run("grade", "bank.yaml", "teams", *options, cwd=course)
    assert done.returncode == 0
    assert "1 student: 1 graded.\nMedian 10 of 10, mean 10, lowest 10" in done.stdout
    assert scores_in(course / "out") == {"ben": "7", "red": "10"}
    assert b"Took no part" in (course / "out/students/ben.html").read_bytes()
    assert b"Took no part" not in (course / "out/students/red.html").read_bytes()
    assert run("export", "out", "--gradebook", "book.csv", cwd=course).returncode == 0
    assert (course / "out/upload.csv").read_text() == book.format(10, 7)

    write(course, {"out/adjustments.yaml": "format: 1"})
    assert run("report", "out", cwd=course).returncode == 0
    assert scores_in(course / "out") == {"red": "10"}
    assert not list(course.glob("out/*/ben.*"))

"""From a download to an upload with the real commands, as staff would run them."""

import csv
import subprocess
import sys
import zipfile

from intake.built import gradebook, save, written

BANK = """\
format: 1
reference: reference.py
functions:
  double:
    groups:
      - {name: Zero, points: 60, cases: [double(0)]}
      - {name: Others, points: 40, hidden: true, cases: [double(987654)]}
"""
RIGHT, WRONG = "def double(x):\n    return 2 * x\n", "def double(x):\n    return x\n"
POLICY = "format: 1\nlate: {due: 2026-03-02 23:59, penalty: 10%, per: day}\n"


def test_a_moodle_class_goes_from_download_to_upload_and_through_a_regrade(tmp_path):
    def run(command):
        arguments = [sys.executable, "-m", "grader", *command.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr

    def worksheet(**marks):
        return gradebook("moodle", **marks).replace("Zoë 李", "=1+1").encode()

    def hand_in(third):
        sent = {"Ada Okafor_5512": RIGHT, "Ada Okafor_5513": RIGHT, "=1+1_5514": third}
        files = {f"{who}_assignsubmission_file/hw5.py": code for who, code in sent.items()}
        save(tmp_path / "download.zip", files)

    save(tmp_path, {"hw5.yaml": BANK, "reference.py": RIGHT, "staff.yaml": POLICY})
    written(tmp_path / "sheet.csv", worksheet())
    grade = "grade hw5.yaml download.zip --roster sheet.csv --out out --isolation process"
    hand_in(WRONG)
    run(f"{grade} --adjustments staff.yaml")
    run("export out --gradebook sheet.csv --feedback feedback.zip --sources moss")

    assert (tmp_path / "out/upload.csv").read_bytes() == worksheet(a="100", b="80", z="60")
    assert (tmp_path / "moss/=1+1_5514/hw5.py").read_text(encoding="utf-8") == WRONG
    with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
        assert b"2 days late" in archive.read("Ada Okafor_5513_assignsubmission_file/report.html")
        assert b"987654" not in archive.read("=1+1_5514_assignsubmission_file/report.html")
    with open(tmp_path / "out/grades.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[0]["student"], rows[0]["name"]) == ("'=1+1_5514", "'=1+1")
    assert (rows[-1]["student"], rows[-1]["status"]) == ("Ben_Novak_5515", "no_submission")

    appeal = POLICY + "adjustments: [{student: Ada_Okafor_5513, points: 5, reason: Appeal}]\n"
    written(tmp_path / "staff.yaml", appeal)
    hand_in(RIGHT)
    run(grade)
    run("export out --gradebook sheet.csv --zero-missing")

    assert (tmp_path / "out/upload.csv").read_bytes() == worksheet(a="100", b="85", z="100", n="0")
    assert (tmp_path / "staff.yaml").read_text(encoding="utf-8") == appeal

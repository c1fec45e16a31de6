"""Made-up downloads, built as each test needs them."""

import io
import warnings
import zipfile

from grader.intake import ExpectedFiles, discover

WANTED = ExpectedFiles("hw5.py", ("area", "volume"))


def answer(mark=""):
    return f"def area(r): ...\ndef volume(r): ...\n# {mark}\n".encode()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with warnings.catch_warnings(), zipfile.ZipFile(buffer, "w", compression) as archive:
        warnings.simplefilter("ignore")  # of a name that is used twice
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return buffer.getvalue()


def save(path, files):
    """A zip or a folder, as the name says."""
    for name, content in {"": zipped(files)}.items() if path.suffix == ".zip" else files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def written(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def loaded(*paths, wanted=WANTED, roster=None):
    return {entry.student: entry.load() for entry in discover(paths, wanted, roster).entries}


def graded_code(submission):
    return submission.files[submission.main]


def marks(submissions):
    """The mark in each student's chosen `answer`."""
    return {
        student: each.main and graded_code(each).decode().rpartition("# ")[2].strip()
        for student, each in submissions.items()
    }


def receipt(name, username):
    return f"Name: {name} ({username})\nAssignment: HW 5\n\nFiles:\n\tOriginal filename: hw5.py\n"


GRADESCOPE = """\
---
submission_9001:
  :submitters:
  - :name: Ada Okafor
    :sid: '00421'
    :email: ada@example.edu
  :created_at: 2026-03-02 21:15:09.120000000 Z
  :results:
    score: 8.0
    tests:
    - name: x
...
submission_9002:
  :submitters:
  - :name: Ada Okafor
    :sid: 00422
  :created_at: 2026-03-02 21:15:09.120000000 -05:00
submission_9003:
  :submitters:
  - :name: Zoë 李
    :email: zoe@example.edu
"""

# Each holds two students of one name and one with a name that is not ASCII: `a`, `b` and `z`.
DOWNLOADS = {
    "canvas": {
        "okaforada_4021_88213_hw5.py": answer("a"),
        "okaforada_LATE_4022_88214_HW5 (1).PY": answer("b"),
        "李zoë_4023_88215_hw5.py.txt": answer("z"),
    },
    "moodle": {
        "Ada Okafor_5512_assignsubmission_file/hw5.py": answer("a"),
        "Ada Okafor_5513_assignsubmission_file_/work/HW5 (1).PY": answer("b"),
        "Zoë 李_5514_assignsubmission_file_hw5.py.txt": answer("z"),
    },
    "blackboard": {
        "HW_5_aokafor_attempt_2026-03-02-21-15-09.txt": receipt("Ada Okafor", "aokafor"),
        "HW_5_aokafor_attempt_2026-03-02-21-15-09_hw5.py": answer("a"),
        "HW_5_a_okafor2_attempt_2026-03-04-08-00-00.txt": receipt("Ada Okafor", "a_okafor2"),
        "HW_5_a_okafor2_attempt_2026-03-04-08-00-00_HW5 (1).PY": answer("b"),
        "HW_5_zli_attempt_2026-03-01-10-00-00.txt": receipt("Zoë 李", "zli"),
        "HW_5_zli_attempt_2026-03-01-10-00-00_hw5.zip": zipped({"hw5/hw5.py.txt": answer("z")}),
    },
    "brightspace": {
        "index.html": "<html>",
        "70412-99031 - Ada Okafor - Mar 2, 2026 915 PM/hw5.py": answer("a"),
        "70413-99031 - Ada Okafor - Mar 4, 2026 1200 AM/HW5 (1).PY": answer("b"),
        "70414-99031 - Zoë 李 - Mar 1, 2026 1000 AM - hw5.py.txt": answer("z"),
    },
    "gradescope": {
        "assignment_7_export/submission_metadata.yml": GRADESCOPE,
        "assignment_7_export/submission_9001/hw5.py": answer("a"),
        "assignment_7_export/submission_9002/HW5 (1).PY": answer("b"),
        "assignment_7_export/submission_9003/hw5.py.txt": answer("z"),
    },
    "autolab": {
        "ada@example.edu_3_handin.py": answer("a"),
        "1_ada_o@example.edu_my_hw.py": answer("b"),
        "zoë@example.edu_1_handin.zip": zipped({"hw5.py.txt": answer("z")}),
    },
    "repositories": {
        "hw5-submissions/hw5-aokafor/hw5.py": answer("a"),
        "hw5-submissions/hw5-aokafor/.git/hooks/hw5.py": answer("hook"),
        "hw5-submissions/hw5-ada-o/src/HW5 (1).PY": answer("b"),
        "hw5-submissions/hw5-zoë/hw5.py.txt": answer("z"),
    },
}

GRADEBOOKS = {
    "canvas": """\
Student,ID,SIS User ID,SIS Login ID,Section,HW4 (7732),HW5 (7733),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,100.00,(read only)
"Okafor, Ada",4021,00421,aokafor,Lab A,9.50,{a},95
"Okafor, Ada",4022,00422,aokafor2,Lab B,,{b},
"李, Zoë",4023,00423,zli,Lab A,EX,{z},
"Novak, Ben",4024,00424,bnovak,Lab A,7,{n},70
"Student, Test",4999,,f00d,Lab A,,,
""",
    "moodle": """\
Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 5512","Ada Okafor",aokafor@example.edu,Submitted,{a},100.00,Yes,\
"Monday, 2 March 2026, 9:15 PM",-,"Line one,
line ""two""."
"Participant 5513","Ada Okafor",aokafor2@example.edu,Submitted,{b},100.00,Yes,\
"Wednesday, 4 March 2026, 8:00 AM",-,
"Participant 5514","Zoë 李",zli@example.edu,Submitted,{z},100.00,Yes,\
"Sunday, 1 March 2026, 10:00 AM",-,
"Participant 5515","Ben Novak",bnovak@example.edu,"No submission",{n},100.00,Yes,-,-,
""",
    "blackboard": """\
"Last Name","First Name","Username","Student ID","Total [Total Pts: up to 100 Score] |55100",\
"HW5 [Total Pts: 100 Score] |55120"
"Okafor","Ada","aokafor","00421","","{a}"
"Okafor","Ada","a_okafor2","00422","","{b}"
"李","Zoë","zli","00423","","{z}"
"Novak","Ben","bnovak","00424","","{n}"
""",
    "brightspace": """\
OrgDefinedId,Username,Last Name,First Name,HW5 Points Grade <Numeric MaxPoints:100>,\
End-of-Line Indicator
#00421,#aokafor,Okafor,Ada,{a},#
#00422,#aokafor2,Okafor,Ada,{b},#
#00423,#zli,李,Zoë,{z},#
#00424,#bnovak,Novak,Ben,{n},#
""",
}


def gradebook(platform, a="", b="", z="", n=""):
    return GRADEBOOKS[platform].format(a=a, b=b, z=z, n=n)

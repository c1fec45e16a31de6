"""Made-up classes that are hard to tell apart, as each platform would download and export them.

Few names and few numbers are in use, so namesakes are common, and one person's id of one kind is
often somebody else's of another.
"""

import csv
import io
from dataclasses import dataclass

from intake.built import answer, receipt

FIRST = ["Ada", "Bo", "Zoë", "Mary-Jo", "Al", "明"]
LAST = ["Okafor", "Lind", "O'Neil", "Red"]
GROUPS = ["Red", "Blue", "Team 1.1", "Team 11", "Équipe_2", "Equipe 2", "Ada Okafor", "4021"]
NUMBERS = range(4021, 4037)

# The word for a participant, yes, no, and the headings from the identifier to the last time.
LANGUAGES = [
    (
        "Participant ",
        "Yes",
        "No",
        "Identifier|Full name|Email address|Status|Group|Marker|Grade|Maximum grade|Marking "
        "workflow state|Grade can be changed|Last modified (submission)|Last modified (grade)",
    ),
    ("Teilnehmer/in", "Ja", "Nein", "ID|Name|E-Mail|Status|Gruppe|Von|Bewertung|Best|Z|Ä|A|B"),
    ("Osallistuja ", "Kyllä", "Ei", "Tunniste|Nimi|Posti|Tila|Ryhmä|Arvioija|Arvosana|Y|T|M|P|A"),
    (
        "Участник",
        "Да",
        "Нет",
        "Код|Имя|Почта|Статус|Группа|Оценщик|Оценка|Макс|Этап|Можно|Ответ|Дата",
    ),
    ("参加者", "是", "否", "编号|姓名|邮箱|状态|小组|评分人|成绩|最高|流程|可改|提交|评分"),
]


@dataclass
class Student:
    first: str
    last: str
    lms_id: int
    number: int
    login: str
    group: str  # empty where the class works alone
    is_locked: bool
    is_listed: bool  # someone who has left the course is in the download alone

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def email(self):
        return f"{self.login}@example.edu"


@dataclass
class Work:
    """One submission. No two have the same mark."""

    students: list
    group_id: int
    mark: int

    @property
    def sender(self):
        return self.students[0]

    @property
    def code(self):
        return answer(self.mark)


def made_up(rng, in_groups, some_leave):
    """The students, and the work that most of them sent."""
    size = rng.randint(3, 10)
    lms_ids, numbers, group_ids = (rng.sample(NUMBERS, size) for _ in range(3))
    logins = rng.sample([*"abcdef", "a_b", "b_a", "hw_a", "con", "con_", "s_1", "s_2"], size)
    teams = rng.sample(GROUPS, 3) if in_groups else [""]
    students = [
        Student(
            *(rng.choice(FIRST), rng.choice(LAST), lms_id, number, login, rng.choice(teams)),
            is_locked=rng.random() < 0.15,
            is_listed=not some_leave or rng.random() < 0.9,
        )
        for lms_id, number, login in zip(lms_ids, numbers, logins, strict=True)
    ]
    senders = {}
    for student in students:
        senders.setdefault(student.group or student.login, []).append(student)
    works = [
        Work(members, group_id, mark)
        for mark, (members, group_id) in enumerate(
            zip(senders.values(), group_ids, strict=False), 1
        )
        if mark == 1 or rng.random() < 0.85
    ]
    students[0].is_listed = True
    return students, works


def as_csv(rows):
    output = io.StringIO()
    csv.writer(output).writerows(rows)
    return output.getvalue()


def canvas_download(works, rng):
    def label(student):
        name = student.group or student.last + student.first
        return "".join(c for c in name.lower() if c.isalnum())

    return {f"{label(w.sender)}_{w.sender.lms_id}_{88200 + w.mark}_hw5.py": w.code for w in works}


def moodle_download(works, rng):
    def label(work):
        name = (work.sender.group or work.sender.name).replace("_", " ").replace("'", "")
        return f"{name}_{work.group_id if work.sender.group else work.sender.lms_id}"

    return {f"{label(work)}_assignsubmission_file/hw5.py": work.code for work in works}


def blackboard_download(works, rng):
    files = {}
    for work in works:
        stem = f"HW_5_{work.sender.login}_attempt_2026-03-02-21-15-09"
        files[f"{stem}.txt"] = receipt(work.sender.name, work.sender.login)
        files[f"{stem}_hw5.py"] = work.code
    return files


def brightspace_download(works, rng):
    layout = rng.choice(
        ["{s.name} - Mar {day}, 2026 915 PM/", "{s.number} - {s.name}- {day} March, 2026 915 PM - "]
    )
    return {
        f"{w.sender.lms_id}-99031 - {layout.format(s=w.sender, day=day)}hw5.py": code
        for w in works
        for day, code in ((2, answer(99)), (10, w.code))
    }


def gradescope_download(works, rng):
    files, metadata = {}, ""
    for work in works:
        files[f"submission_{work.group_id}/hw5.py"] = work.code
        metadata += f"submission_{work.group_id}:\n  :submitters:\n"
        for student in work.students:
            metadata += f'  - :name: "{student.name}"\n    :sid: {student.number}\n'
    return files | {"submission_metadata.yml": metadata}


def autolab_download(works, rng):
    handin, is_older = rng.choice(["handin.py", "my_hw.py", "hw_1_code.py"]), rng.random() < 0.3
    files = {}
    for work in works:
        for version, code in ((9, answer(99)), (10, work.code)):
            email = work.sender.email
            parts = f"{email}_{version}_{handin}" if is_older else f"{version}_{handin}"
            parts = parts.split("_")
            files["_".join([*parts[:-2], email, *parts[-2:]])] = code
    return files


def plain_download(works, rng):
    return {f"{work.sender.group or work.sender.login}.py": work.code for work in works}


# Each gives the rows above the students, the students' rows, and the position of the mark.
def canvas_sheet(students, rng):
    top = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "HW5 (7733)"],
        ["    Points Possible", "", "", "", "", "100.00"],
    ]
    rows = [
        [f"{s.last}, {s.first}", s.lms_id, s.number, s.login, "A", "N/A" if s.is_locked else ""]
        for s in students
    ]
    return top, rows, 5


def moodle_sheet(students, rng):
    word, yes, no, headings = rng.choice(LANGUAGES)
    rows = [headings.split("|")]
    for s in students:
        who = [f"{word}{s.lms_id}", s.name, s.email, "Sent", s.group, "Bo Lind"]
        rows.append([*who, "", "100,00", "Open", no if s.is_locked else yes, "2.3.2026 21:15", "-"])
    absent = set() if students[0].group else {4}
    absent |= rng.choice([set(), {8}, {5, 8}]) | rng.choice([set(), {2}])
    rows = [[cell for i, cell in enumerate(row) if i not in absent] for row in rows]
    return rows[:1], rows[1:], 6 - sum(column < 6 for column in absent)


def blackboard_sheet(students, rng):
    top = ["Last Name", "First Name", "Username", "Student ID", "HW5 [Total Pts: 100 Score] |551"]
    return [top], [[s.last, s.first, s.login, s.number, ""] for s in students], 4


def brightspace_sheet(students, rng):
    top = ["OrgDefinedId", "Last Name", "First Name", "HW5 Points Grade", "End-of-Line Indicator"]
    return [top], [[f"#{s.number}", s.last, s.first, "", "#"] for s in students], 3


def plain_sheet(students, rng):
    top = ["Student number", "Name", "Login Name", "Email", "Group", "Grade"]
    return [top], [[s.number, s.name, s.login, s.email, s.group, ""] for s in students], 5

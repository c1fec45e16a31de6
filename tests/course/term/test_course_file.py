"""course.yaml and the roster."""

import re

import pytest
from helpers import ROOT, write
from server.handin.made_up_course import make_course

from grader.course.term.course_file import load_course
from grader.course.term.roster import Roster
from grader.model.errors import InputError


def test_the_manuals_course_file_means_what_it_says(tmp_path):
    text = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/course.md").read_text("utf-8"))[1]
    write(tmp_path, {"course.yaml": text, "roster.csv": "", "testcases/sudoku.yaml": ""})
    course = load_course(tmp_path / "course.yaml")
    sudoku = course.assignment("sudoku")
    assert sudoku.due.isoformat() == "2027-02-01T23:59:59-05:00"
    assert sudoku.opens.isoformat() == "2027-01-25T09:00:00-05:00"
    assert (sudoku.attempts, sudoku.cooldown.seconds, course.late_days) == (10, 300, 3)
    assert course.categories == {"homework": (60, 1), "exam": (40, 0)}


@pytest.mark.parametrize(
    ("keys", "top", "problem"),
    [
        ("atempts: 3", "", r'7:22: unknown key "atempts". Did you mean "attempts"'),
        ("attempts: 0", "", r'7:32: "attempts" must be at least 1'),
        ("due: tomorrow", "", r'7:27: "tomorrow" is not a time'),
        ("due: 2027-02-01, opens: 2027-02-02", "", "7:46: this is after the assignment is due"),
        ("late: {penalty: 10%, per: day}", "", '7:28: a late policy needs "due"'),
        ("due: 2027-02-01, late: {penalty: 10, per: day}", "", r'7:55: "10" needs its unit'),
        ("cooldown: 5", "", r'7:32: "5" is not a length of time'),
        ("counts: last", "", r'7:30: "counts" cannot be "last"'),
        ("category: labs", "", r'7:32: there is no category "labs"'),
        ("reports: gone", "", r"7:31: there is no folder"),
        ("", "categories: {a: {weight: 100%}}", r'7:5: this needs a "category": a'),
        ("category: a", "categories: {a: {weight: 60%}}", "5:13: the weights add up to 60%"),
        ("category: a", "categories: {a: {weight: 1}}", r'5:26: "1" is not a weight'),
        ("", "url: http://grader.example.edu", "5:6: over http"),
        ("", "url: https://example.edu/grader", "5:6: .* is not an address"),
        ("}\n  - {bank: hw1.yaml", "", r'8:12: the name "hw1" is taken'),
        ("}\n  - {bank: hw9.yaml", "", r"8:12: there is no file"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, keys, top, problem):
    course = make_course(tmp_path, keys, top=top)
    course.write_text(course.read_text().replace(", }", "}"))
    with pytest.raises(InputError, match=rf"course\.yaml:{problem}"):
        load_course(course)


def test_a_time_needs_a_zone(tmp_path):
    course = make_course(tmp_path, "due: 2027-02-01 12:00")
    course.write_text(course.read_text().replace("timezone: UTC\n", ""))
    with pytest.raises(InputError, match="say where this time is"):
        load_course(course)


def roster_of(folder, text):
    return Roster(write(folder, {"roster.csv": text}) / "roster.csv")


@pytest.mark.parametrize(
    ("text", "student", "name"),
    [
        ("id,name\n007,Ada L\n", "007", "Ada L"),
        ("student,name,email\nada,Ada L,al@example.edu\n", "ada", "Ada L"),
        ("student,email\nada,al@example.edu\n", "ada", ""),
        ("student,group\nada,Pair\n", "ada", ""),
        ("Student;Username\nAda L;ada\n", "ada", "Ada L"),
        ("name,email,id\nAda L,al@example.edu,17\n", "17", "Ada L"),
        ("name,email\nAda L,al@example.edu\n", "al@example.edu", "Ada L"),
        ("student\nada\n", "ada", ""),
        ("ada\n", "ada", ""),
        ('Student,ID,SIS User ID,SIS Login ID,Section\n"L, Ada",41,9,ada,A\n', "41", "L, Ada"),
    ],
)
def test_a_students_id_comes_from_the_first_column_of_ids(tmp_path, text, student, name):
    assert [(s.id, s.name) for s in roster_of(tmp_path, text).students.values()] == [
        (student, name)
    ]


def test_groups_and_sections_are_gathered(tmp_path):
    roster = roster_of(tmp_path, "id,team,section\nada,Pair,A\nbob,pair,B\nada,Pair,C\ncyd,,\n")
    assert roster.teams == {"Pair": ["ada", "bob"], "cyd": ["cyd"]}
    assert roster.students["ada"].sections == ("A", "C")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("id,name\nada,Ada L\nADA,Ada M\n", r'3: "ADA" is also on line 2'),
        ("id,name\nada,Ada L\n,Bob B\n", "3: this student has no id"),
        ("id,group\nada,\nbob,Ada\n", r'2: "ada" is both a student and a group'),
    ],
)
def test_a_roster_that_could_mix_people_up_is_refused(tmp_path, text, problem):
    with pytest.raises(InputError, match=rf"roster\.csv:{problem}"):
        roster_of(tmp_path, text)

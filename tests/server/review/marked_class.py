"""A small made-up class with a rubric, and the ways in which tests work on it."""

import contextlib
import csv
import io
import subprocess

from helpers import ISOLATION, command, make_bank, write

from grader import load_bank
from grader.cli.marks import marks as marks_command
from grader.course.marking.book import MarkBook
from grader.course.marking.edits import Marker
from grader.course.runs.grade_class import RunOptions, grade_class
from grader.storage.run_store import read_result, read_run

BANK = """
title: Doubling
functions:
  double:
    groups:
      - {name: Small, points: 4, cases: [double(0), double(2)]}
      - {name: Large, points: 6, hidden: true, cases: [double(50)]}
rubric:
  - name: Readability
    points: 5
    items:
      - {name: Unclear names, points: -2}
      - {name: No docstring, points: -1}
      - {name: Unreadable, points: -5}
  - name: Testing
    points: 3
    items: [{name: Has examples, points: 2}, {name: Tries zero, points: 1}]
"""
MARKUP = "<img src=x onerror=alert(1)></textarea></script>"
SQUARES = "def double(n):\n    result = n * n\n    return result\n"
STUDENTS = {
    "ada": "# By Ada\ndef double(n):\n    twice = n + n\n    return twice\n",
    "bob": SQUARES,
    "cyd": f"# {MARKUP}\n{SQUARES}",
}


def make_course(folder):
    make_bank(folder, "def double(n): return 2 * n\n", BANK)
    write(folder, {f"class/{name}.py": code for name, code in STUDENTS.items()})
    grade(folder)
    return folder


def grade(course, **options):
    """Grade the class into `out`, and give the students whose code was run."""
    bank = course / "bank.yaml"
    asked = RunOptions([course / "class"], course / "out", 1, ISOLATION, bank=bank, **options)
    summary = grade_class(load_bank(bank), asked, lambda *_: None)
    return [one.row.student for one in summary.saved if not one.is_reused]


def edit_bank(course, old, new):
    text = (course / "bank.yaml").read_text(encoding="utf-8")
    assert old in text
    (course / "bank.yaml").write_text(text.replace(old, new), encoding="utf-8")


def marks(*arguments):
    """Run `grader marks` in this process, and give what it printed."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        marks_command.main([*map(str, arguments), "--as", "offline"], standalone_mode=False)
    return printed.getvalue()


def import_rows(course, *rows):
    sheet = course / "in.csv"
    sheet.write_text("\n".join(["student,criterion,score,comment", *rows]), encoding="utf-8")
    return marks(course / "out", "--import", sheet)


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def grades(course, column="score"):
    return {row["student"]: row[column] for row in rows_of(course / "out" / "grades.csv")}


def book_of(course):
    return MarkBook(course / "out", read_run(course / "out").rubric)


def marker(course, name="ta1"):
    """A marker who has seen all that has been saved so far."""
    book = book_of(course)
    return Marker(book, name, book.version)


def saved(course, student):
    return read_result(course / "out", student)


def marking(course, student):
    """A student's marks by hand as they now stand, whether or not any page shows them yet."""
    return book_of(course).apply(saved(course, student)).marking


def scores(course, student):
    return [criterion.score for criterion in marking(course, student).criteria]


def page_of(course, student):
    return (course / "out" / "students" / f"{student}.html").read_text(encoding="utf-8")


class Server:
    """`grader review`, started as a user starts it, for the markers ta1 and ta2."""

    def __init__(self, course, *options):
        arguments = command("review", course / "out", "--as", "ta1", "--marker", "ta2", *options)
        self.process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        lines = [self.process.stdout.readline() for _ in range(3)]
        assert lines[0].startswith("Open http"), lines
        self.link, self.second_link = lines[0].split()[-1], lines[2].split()[-1]

    def stop(self):
        """End it politely, and give the rest of what it printed."""
        self.process.terminate()
        return self.process.communicate()[0]

    def kill(self):
        self.process.kill()
        self.process.communicate()

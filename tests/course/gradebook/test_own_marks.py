"""Over made-up classes: an exported mark is its own student's, or the cell is left and listed."""

import csv
import io
import random

import pytest
from course.gradebook import made_up_classes as classes
from intake.built import loaded, marks, save, written

from grader.course.gradebook.adjustments import Adjustments
from grader.course.gradebook.fill import fill
from grader.course.gradebook.match_rows import choose_column, place
from grader.intake.lms import read_sheet
from grader.model.errors import InputError
from grader.model.result import Result

SEEDS = range(40)


def exported(folder, download, book, with_roster):
    """The filled gradebook's rows, and how many cells the export says that it left alone."""
    path = written(folder / "book.csv", classes.as_csv(book))
    found = loaded(save(folder / "d.zip", download), roster=path if with_roster else None)
    results = [
        Result(
            student=student,
            status="graded" if mark else "no_submission",
            score=int(mark or 0),
            max_score=100,
            isolation="process",
            origin=found[student].origin,
        )
        for student, mark in marks(found).items()
    ]
    sheet = read_sheet(path)
    column = choose_column(sheet, None, results[0])
    filled = fill(sheet, column, results, place(sheet, results, Adjustments()), confirm_names=True)
    left = [items for remark, items in filled.remarks.items() if remark.value.startswith("Left")]
    return list(csv.reader(io.StringIO(filled.content.decode()))), sum(map(len, left))


@pytest.mark.parametrize(
    ("download", "sheet", "in_groups", "share"),
    [
        ("canvas", "canvas", False, 1),
        ("canvas", "plain", False, 0.6),
        ("canvas", "plain", True, 0.6),
        ("moodle", "moodle", False, 0.99),
        ("moodle", "moodle", True, 0.95),
        ("moodle", "plain", False, 0.6),
        ("moodle", "plain", True, 0.9),
        ("blackboard", "blackboard", False, 1),
        ("brightspace", "brightspace", False, 0.8),
        ("gradescope", "canvas", False, 0.95),
        ("gradescope", "plain", True, 0.95),
        ("autolab", "plain", False, 0.9),
        ("plain", "canvas", False, 1),
        ("plain", "plain", True, 0.7),
    ],
)
def test_every_exported_mark_is_its_own_students(tmp_path, download, sheet, in_groups, share):
    """`share` is the least part of the marks that must arrive: leaving all cells would be safe."""
    # Where only names are shared, nothing could tell someone who has left from a namesake.
    has_only_names = download == "brightspace" or (
        download in ("canvas", "moodle") and sheet == "plain"
    )
    some_leave = not (in_groups or has_only_names)
    due = arrived = 0
    for seed in SEEDS:
        rng = random.Random(seed)
        students, works = classes.made_up(rng, in_groups, some_leave)
        listed = [student for student in students if student.is_listed]
        top, rows, column = getattr(classes, f"{sheet}_sheet")(listed, rng)
        files = getattr(classes, f"{download}_download")(works, rng)
        own = {student.login: str(work.mark) for work in works for student in work.students}
        is_ignored = [student.is_locked and sheet in ("canvas", "moodle") for student in listed]
        due += sum(s.login in own and not no for s, no in zip(listed, is_ignored, strict=True))
        try:
            after, listed_as_left = exported(tmp_path, files, top + rows, with_roster=seed % 2)
        except InputError:  # nothing is exported
            continue
        left = 0
        for student, old, new, no in zip(listed, rows, after[len(top) :], is_ignored, strict=True):
            if new == list(map(str, old)):
                left += 1
            else:
                assert (new[column], no) == (own.get(student.login), False), (seed, student)
                arrived += 1
        assert left == listed_as_left, seed
    assert arrived >= share * due

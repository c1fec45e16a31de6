"""The rubric in marks, pages, regrades and exports."""

import sqlite3
import zipfile
from contextlib import closing

import pytest
from helpers import run, write
from server.review.marked_class import (
    MARKUP,
    STUDENTS,
    edit_bank,
    grade,
    grades,
    import_rows,
    marker,
    marking,
    page_of,
    rows_of,
    saved,
    scores,
)

from grader import BankError, load_bank
from grader.course.marking.book import RESUBMITTED
from grader.course.marking.lines import Position
from grader.course.runs.grade_class import render_again
from grader.model.result import for_student
from grader.model.rubric import Question

ADA_IS_MARKED = ("ada,Readability,3,", "ada,Testing,1,")


def test_an_unfinished_rubric_counts_in_the_maximum_and_gives_no_mark(course):
    import_rows(course, "ada,Readability,3,", "bob,Readability,0,", "bob,Testing,0,")
    assert grades(course) == {"ada": "", "bob": "4", "cyd": ""}
    assert set(grades(course, "max_score").values()) == {"18"}
    assert grades(course, "automatic_score") == {"ada": "10", "bob": "4", "cyd": "4"}
    assert list(grades(course, "rubric_status").values()) == [
        "unfinished",
        "finished",
        "unfinished",
    ]
    assert (saved(course, "ada").score, saved(course, "ada").max_score) == (10, 10)
    assert "Unfinished" in page_of(course, "ada")
    assert "Unfinished" not in page_of(course, "bob")
    index = (course / "out" / "index.html").read_text(encoding="utf-8")
    assert index.count("rubric unfinished") == 2


def test_items_deduct_from_full_marks_or_add_to_zero_and_stay_in_range(course):
    ada = saved(course, "ada")
    steps = [
        ("Readability", "Unclear names", True, [3, None]),
        ("Readability", "Unreadable", True, [0, None]),
        ("Testing", "Has examples", True, [0, 2]),
        ("Readability", "Unreadable", False, [3, 2]),
        ("Readability", "Unclear names", False, [None, 2]),
    ]
    for criterion, item, applies, expected in steps:
        marker(course).set_item(ada, criterion, item, applies=applies)
        assert scores(course, "ada") == expected
    marker(course).set_no_items(ada, "Readability")
    marker(course).set_no_items(ada, "Testing")
    assert scores(course, "ada") == [5, 0]


@pytest.mark.parametrize(("basis", "mark"), [("earned", "7"), ("maximum", "5")])
def test_the_late_penalty_comes_after_the_rubric(course, basis, mark):
    policy = f"""
        format: 1
        late: {{due: 2026-03-01 12:00, penalty: 50%, per: day, of: {basis}}}
        submitted: {{ada: 1 day late, bob: on time, cyd: on time}}
    """
    write(course, {"out/adjustments.yaml": policy})
    before = (course / "out" / "adjustments.yaml").read_bytes()
    import_rows(course, *ADA_IS_MARKED)
    assert grades(course)["ada"] == mark
    assert (course / "out" / "adjustments.yaml").read_bytes() == before


def test_a_final_mark_in_the_adjustments_file_needs_no_rubric(course):
    text = "format: 1\nadjustments: [{student: bob, final: 9, reason: Oral exam}]"
    write(course, {"out/adjustments.yaml": text})
    import_rows(course, "bob,Testing,2,")
    assert grades(course) == {"ada": "", "bob": "9", "cyd": ""}
    assert grades(course, "rubric_score")["bob"] == ""
    assert grades(course, "rubric_status")["bob"] == "waived"


def test_an_export_has_the_rubric_and_leaves_the_unfinished_alone(course):
    # Saved as the review pages do, so the export must not rely on the saved results.
    marker(course).set_score(saved(course, "ada"), "Readability", "3,5")
    marker(course).set_score(saved(course, "ada"), "Testing", "1")
    marker(course).set_score(saved(course, "bob"), "Testing", "1")
    write(course, {"sheet.csv": "id,Doubling\nada,\nbob,\ncyd,7\ndee,\n"})
    options = ["--gradebook", "sheet.csv", "--column", "Doubling", "--zero-missing"]
    done = run("export", "out", *options, cwd=course)
    assert done.returncode == 0, done.stderr
    filled = [row["Doubling"] for row in rows_of(course / "out" / "upload.csv")]
    assert filled == ["14.5", "", "7", ""]
    assert "bob" in done.stdout.partition("rubric is unfinished")[2]


def test_someone_who_sent_nothing_has_nothing_to_mark(course):
    write(course, {"roster.csv": "id\nada\nbob\ncyd\ndee\n"})
    grade(course, roster=course / "roster.csv")
    assert grades(course, "status")["dee"] == "no_submission"
    assert (grades(course)["dee"], grades(course, "max_score")["dee"]) == ("0", "18")
    import_rows(course, "dee,Testing,3,")
    assert grades(course)["dee"] == ""


def test_editing_the_rubric_runs_no_code_and_reaches_everyone_with_the_item(course):
    marker(course).set_item(saved(course, "ada"), "Readability", "Unclear names", applies=True)
    marker(course).set_no_items(saved(course, "ada"), "Testing")
    edit_bank(course, "Unclear names, points: -2", "Unclear names, points: -0.5")
    edit_bank(course, "    points: 5", "    points: 10  # was 5")
    assert grade(course) == []
    assert (grades(course)["ada"], grades(course, "max_score")["ada"]) == ("19.5", "23")
    edit_bank(course, "double(50)", "double(51)")
    assert grade(course) == list(STUDENTS)
    assert grades(course)["ada"] == "19.5"


def test_of_a_markers_change_to_an_item_and_the_banks_the_later_holds(course):
    marker(course).set_item(saved(course, "ada"), "Readability", "No docstring", applies=True)
    marker(course).change_item("Readability", "No docstring", "Lacks a docstring", "-3")
    grade(course)
    assert scores(course, "ada")[0] == 2
    assert "Lacks a docstring" in page_of(course, "ada")
    edit_bank(course, "No docstring, points: -1", "No docstring, points: -4")
    grade(course)
    assert scores(course, "ada")[0] == 1


def test_marks_that_no_longer_fit_the_rubric_are_kept_and_do_not_count(course):
    import_rows(course, "bob,Readability,5,", "bob,Testing,3,Well tested")
    marker(course).set_item(saved(course, "ada"), "Readability", "No docstring", applies=True)
    edit_bank(course, "name: Testing", "name: Tests")
    edit_bank(course, "No docstring", "No docs")
    edit_bank(course, "Unreadable, points: -5", "Unreadable, points: -4")
    edit_bank(course, "    points: 5", "    points: 4")
    grade(course)
    assert scores(course, "ada") == scores(course, "bob") == [None, None]
    assert "No docstring" in marking(course, "ada").doubts[0]
    assert len(marking(course, "bob").doubts) == 2
    marker(course).move_criterion("Testing", "Tests")
    marker(course).replace_item("Readability", "No docstring", "No docs")
    assert (scores(course, "ada"), scores(course, "bob")) == ([3, None], [None, 3])
    assert marking(course, "bob").criteria[1].comment == "Well tested"


def test_a_resubmission_keeps_its_marks_is_flagged_and_takes_its_comments_along(course):
    import_rows(course, *ADA_IS_MARKED)
    marker(course).comment_on_line(saved(course, "ada"), Position("ada.py", 3), "Multiply")
    marker(course).comment_on_line(saved(course, "ada"), Position("ada.py", 4), "Fine")
    code = '"""Doubling."""\n\n\ndef double(n):\n  twice = 2 * n\n  return twice\n'
    write(course, {"class/ada.py": code})
    assert grade(course) == ["ada"]
    assert grades(course)["ada"] == "14"
    now = saved(course, "ada").marking
    assert [(c.text, c.line, c.lost_line) for c in now.comments] == [
        ("Multiply", 0, "twice = n + n"),
        ("Fine", 6, ""),
    ]
    assert RESUBMITTED in (course / "out" / "index.html").read_text(encoding="utf-8")
    assert for_student(saved(course, "ada")).marking.doubts == ()
    marker(course).confirm(saved(course, "ada"))
    assert marking(course, "ada").doubts == ()
    write(course, {"class/ada.py": code + "# again\n"})
    grade(course)
    assert marking(course, "ada").doubts == (RESUBMITTED,)


def test_an_adjusted_function_keeps_its_mark_when_a_regrade_moves_the_automatic_one(course):
    import_rows(course, "bob,Readability,0,", "bob,Testing,0,")
    marker(course).adjust(saved(course, "bob"), "double", "8", "The handout was unclear")
    render_again(course / "out", None)
    assert (grades(course)["bob"], grades(course, "adjustment")["bob"]) == ("8", "4")
    assert "double: The handout was unclear" in page_of(course, "bob")
    edit_bank(course, "double(50)", "double(2)")
    grade(course)
    assert (grades(course)["bob"], grades(course, "automatic_score")["bob"]) == ("8", "10")
    assert "That is now 10" in marking(course, "bob").doubts[0]


def test_the_students_page_has_items_and_comments_as_text_under_their_lines(course):
    ada = saved(course, "ada")
    marker(course).set_item(ada, "Readability", "Unclear names", applies=True)
    marker(course).comment_on_line(ada, Position("ada.py", 3), MARKUP)
    marker(course).comment_on_whole(ada, "Good start")
    render_again(course / "out", None)
    section = page_of(course, "ada").partition('id="by-hand"')[2].partition("</section>")[0]
    assert "<img" not in section
    order = ["Good start", "Unclear names", "-2", 'data-n="3"', "&lt;img src=x"]
    assert sorted(order, key=section.index) == order
    assert "ta1" not in page_of(course, "ada")


def test_a_kit_shows_the_rubric_as_unchecked_and_holds_none_of_its_items(course):
    assert run("kit", "bank.yaml", "--out", "kit.zip", cwd=course).returncode == 0
    with zipfile.ZipFile(course / "kit.zip") as kit:
        assert not any(b"Unclear names" in kit.read(name) for name in kit.namelist())
    done = run("check", "kit.zip", "class/ada.py", cwd=course)
    assert done.returncode == 0
    assert "Mark: 4 of 18 so far, with 14 points unchecked" in done.stdout
    assert "5 points unchecked" in done.stdout.partition("Readability")[2]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("name: Testing", "name: readability", ':16:11: "readability" is here twice'),
        ("No docstring", "Unclear names", ':14:16: "Unclear names" is here twice'),
        ("points: -5", "points: -6", ":15:36: an item's points must be from -5 to 5"),
        ("points: 3", "points: -3", ":17:13: points must be from 0"),
        ("name: Testing", 'name: " "', ":16:11: the name is empty"),
    ],
)
def test_a_mistake_in_the_rubric_is_refused_with_its_place(course, old, new, problem):
    edit_bank(course, old, new)
    with pytest.raises(BankError) as caught:
        load_bank(course / "bank.yaml")
    assert problem in str(caught.value)


def test_a_new_item_in_the_bank_does_not_quietly_move_where_a_criterion_starts(course):
    marker(course).set_no_items(saved(course, "ada"), "Testing")
    marker(course).set_score(saved(course, "bob"), "Testing", "1")
    old = "{name: Tries zero, points: 1}"
    new = old + ", {name: Copied examples, points: -1}"
    edit_bank(course, old, new)
    grade(course)
    assert (scores(course, "ada"), scores(course, "bob")) == ([None, None], [None, 1])
    assert "now starts at 3" in marking(course, "ada").doubts[0]
    edit_bank(course, new, old)
    grade(course)
    assert scores(course, "ada") == [None, 0]


def test_a_second_look_settles_an_adjustment_that_the_bank_no_longer_allows(course):
    marker(course).adjust(saved(course, "bob"), "double", "9", "Upheld on appeal")
    edit_bank(course, "points: 6", "points: 1")
    grade(course)
    assert "no longer allows" in marking(course, "bob").doubts[0]
    marker(course).confirm(saved(course, "bob"))
    bob = marking(course, "bob")
    assert (bob.doubts, bob.adjustments) == ((), ())


@pytest.mark.parametrize("is_recorded", [True, False], ids=["now", "by 0.1.0"])
def test_a_typed_score_does_not_count_once_its_criterion_is_raised(course, is_recorded):
    import_rows(course, "ada,Readability,5,", "ada,Testing,1,")
    if not is_recorded:
        with closing(sqlite3.connect(course / "out" / "marks.sqlite")) as database, database:
            database.execute("UPDATE changes SET value = json_remove(value, '$.out_of')")
    edit_bank(course, "points: 5", "points: 10")
    grade(course)
    assert grades(course)["ada"] == ""
    assert "5 of 5, and is now out of 10" in marking(course, "ada").doubts[0]
    marker(course).set_score(saved(course, "ada"), "Readability", "5")
    assert scores(course, "ada") == [5, 1]


def test_a_criterion_can_name_the_cells_of_its_question(course):
    edit_bank(course, "name: Testing\n", "name: Testing\n    cells: {from: Q2, until: Q3}\n")
    edit_bank(course, "name: Readability\n", "name: Readability\n    cells: {id: q1}\n")
    questions = [criterion.question for criterion in load_bank(course / "bank.yaml").rubric]
    assert questions == [Question("q1"), Question("", "Q2", "Q3")]


@pytest.mark.parametrize("cells", ["{}", "{until: Q3}", "{id: a, from: b}", "{from: ' '}"])
def test_cells_that_name_no_one_place_are_refused(course, cells):
    edit_bank(course, "name: Testing\n", f"name: Testing\n    cells: {cells}\n")
    with pytest.raises(BankError, match=r"bank.yaml:\d+.*(give either|is empty)"):
        load_bank(course / "bank.yaml")

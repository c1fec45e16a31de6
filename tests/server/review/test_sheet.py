"""`grader marks`."""

import openpyxl
import pytest
from helpers import run, write
from server.review.marked_class import (
    book_of,
    edit_bank,
    grade,
    grades,
    import_rows,
    marker,
    marking,
    marks,
    rows_of,
    saved,
    scores,
)

from grader.model.errors import InputError


def test_marks_go_out_to_a_sheet_and_come_back(course):
    assert run("marks", "out", "--export", "m.csv", cwd=course).returncode == 0
    blank = (course / "m.csv").read_text(encoding="utf-8")
    assert blank.splitlines()[:2] == ["student,criterion,score,comment", "ada,Readability,,"]
    assert len(blank.splitlines()) == 7
    filled = blank.replace("bob,Readability,,", 'bob,Readability,4.5,"Clear, but\nlong"')
    filled = filled.replace("bob,Testing,,", "bob,Testing,0,")
    write(course, {"m.csv": filled})
    done = run("marks", "out", "--import", "m.csv", cwd=course)
    assert "Saved 2 new marks and 1 new comment." in done.stdout
    assert grades(course) == {"ada": "", "bob": "8.5", "cyd": ""}
    marks(course / "out", "--export", course / "m.csv")
    assert (course / "m.csv").read_text(encoding="utf-8") == filled


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("student,criterion,score,comment\r\nada,Testing,2.5,Très bien\r\n,,,\r\n", "utf-8-sig"),
        ("student;criterion;score;comment\r\nada;Testing;2,5;Très bien\r\n", "cp1252"),
        ("student\tcriterion\tscore\tcomment\r\nada\tTesting\t2.50\tTrès bien\r\n", "utf-16"),
        (
            "Table 1\n\nComment,Score,Notes,Criterion,Student\nTrès bien, 2.5 ,x,testing, ADA",
            "utf-8",
        ),
    ],
)
def test_a_sheet_is_read_as_spreadsheets_save_it(course, text, encoding):
    write(course, {"m.csv": text.encode(encoding)})
    marks(course / "out", "--import", course / "m.csv")
    testing = marking(course, "ada").criteria[1]
    assert (testing.score, testing.comment) == (2.5, "Très bien")


def test_an_id_that_a_spreadsheet_took_for_a_number_is_found_unless_it_could_be_two(course):
    write(course, {f"class/{name}.py": "" for name in ("0042", "007", "07")})
    grade(course)
    import_rows(course, "42,Testing,1,")
    assert scores(course, "0042") == [None, 1]
    with pytest.raises(InputError, match='"7" could be 007 or 07'):
        import_rows(course, "7,Testing,1,")


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("adda,Testing,1,", 'There is no student "adda". Did you mean "ada"?'),
        (",Testing,1,", "The student is blank."),
        ("ada,Style,1,", 'There is no criterion "Style".'),
        ("ada,Testing,4,", "4 is not between 0 and 3."),
        ("ada,Testing,-1,", "-1 is not between 0 and 3."),
        ("ada,Testing,nan,", '"nan" is not a number.'),
        ("ada,Testing,2/3,", '"2/3" is not a number.'),
        ("ada,Testing,2,5,Good", "This row has more cells than there are headings."),
        ("bob,Testing,1,", 'Line 2 already marks "Testing" for bob, differently.'),
        ("ada,Testing,1," + "x" * 10_001, "A comment may have at most 10,000 characters."),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_row_is_named_and_nothing_changes(course, row, problem):
    with pytest.raises(InputError) as caught:
        import_rows(course, "bob,Testing,3,", row, "cyd,Testing,3,")
    assert f"in.csv:3: {problem}" in str(caught.value)
    assert "Nothing was imported" in str(caught.value)
    assert book_of(course).store.actions() == []


def test_a_sheet_without_the_headings_is_refused(course):
    write(course, {"m.csv": "ada,Testing,1,\n"})
    done = run("marks", "out", "--import", "m.csv", cwd=course)
    assert (done.returncode, done.stderr.partition(". ")[0]) == (
        2,
        'm.csv:1: there is no column "student"',
    )


def test_importing_an_untouched_export_changes_nothing_and_holds_no_formula(course):
    ada = saved(course, "ada")
    marker(course).set_item(ada, "Readability", "Unclear names", applies=True)
    marker(course).comment_on_criterion(ada, "Readability", "=SUM(A1)\n- and a list; +1")
    before = marking(course, "ada")
    marks(course / "out", "--export", course / "m.csv")
    assert rows_of(course / "m.csv")[0]["comment"].startswith("'=SUM")
    assert "0 new marks and 0 new" in marks(course / "out", "--import", course / "m.csv")
    assert marking(course, "ada") == before


def test_an_old_sheet_does_not_replace_newer_work_unless_told_to(course):
    import_rows(course, "ada,Testing,1,")
    assert "ada, Testing: replaced 1 with 2" in import_rows(course, "ada,Testing,2,")
    marks(course / "out", "--export", course / "m.csv")
    marker(course, "ta2").set_score(saved(course, "ada"), "Testing", "3")
    with pytest.raises(InputError, match=r"m\.csv:3: ta2 has marked Testing for ada"):
        marks(course / "out", "--import", course / "m.csv")
    assert scores(course, "ada") == [None, 3]
    marks(course / "out", "--import", course / "m.csv", "--overwrite")
    assert scores(course, "ada") == [None, 2]


def test_an_export_never_replaces_marks_that_were_not_imported(course):
    marks(course / "out", "--export", course / "m.csv")
    marks(course / "out", "--export", course / "m.csv")
    work = "student,criterion,score,comment\nada,Testing,1,\n"
    write(course, {"m.csv": work})
    with pytest.raises(InputError, match="may hold work that was never imported"):
        marks(course / "out", "--export", course / "m.csv")
    assert (course / "m.csv").read_text(encoding="utf-8") == work


def test_a_bank_without_a_rubric_has_no_marks_to_export(course):
    text = (course / "bank.yaml").read_text(encoding="utf-8")
    edit_bank(course, text[text.index("rubric:") :], "")
    assert grade(course) == []
    assert grades(course) == {"ada": "10", "bob": "4", "cyd": "4"}
    assert "rubric_status" not in rows_of(course / "out" / "grades.csv")[0]
    with pytest.raises(InputError, match='had no "rubric"'):
        marks(course / "out", "--export", course / "m.csv")


def test_a_later_export_does_not_let_an_earlier_sheet_replace_newer_work(course):
    marks(course / "out", "--export", course / "first.csv")
    marker(course, "ta2").set_score(saved(course, "ada"), "Testing", "3")
    marks(course / "out", "--export", course / "second.csv")
    with pytest.raises(InputError, match="ta2 has marked Testing for ada"):
        import_rows(course, "ada,Testing,1,")
    assert scores(course, "ada") == [None, 3]


@pytest.mark.parametrize("newer", ["ada,Testing,2,", "ada,Testing,,Better than I thought"])
def test_a_cell_left_as_it_was_exported_does_not_undo_another_markers_import(course, newer):
    import_rows(course, "ada,Testing,1,Thin")
    marks(course / "out", "--export", course / "m.csv")
    import_rows(course, newer)
    before = marking(course, "ada")
    with pytest.raises(InputError, match=r"m\.csv:3: Testing for ada has changed since"):
        marks(course / "out", "--import", course / "m.csv")
    assert marking(course, "ada") == before


def test_an_untouched_sheet_does_not_undo_a_change_to_an_item(course):
    marker(course).set_item(saved(course, "ada"), "Readability", "Unclear names", applies=True)
    marks(course / "out", "--export", course / "m.csv")
    marker(course).change_item("Readability", "Unclear names", "Unclear names", "-1")
    with pytest.raises(InputError, match="would replace 4 with 3"):
        marks(course / "out", "--import", course / "m.csv")


def test_a_resubmission_while_the_sheet_was_out_needs_another_look(course):
    marks(course / "out", "--export", course / "m.csv")
    write(course, {"class/bob.py": "def double(n):\n    return n + n\n"})
    grade(course)
    import_rows(course, "ada,Testing,1,", "bob,Testing,1,")
    assert scores(course, "bob") == [None, 1]
    assert "has changed since it was marked" in marking(course, "bob").doubts[0]
    assert marking(course, "ada").doubts == ()
    store = book_of(course).store
    assert [action.source for action in store.history("bob")] == ["import"]
    assert [action.source for action in store.shared_history()] == ["import"]


def test_a_group_counts_once_among_the_unfinished(course):
    files = {
        "roster.csv": "Login Name,Name,Group\nb1,Bo One,bob\nb2,Bo Two,bob\nada,Ada,\ncyd,Cyd,\n",
        "out/adjustments.yaml": "format: 1\nadjustments: [{student: b2, points: -1, reason: Away}]",
    }
    write(course, files)
    grade(course, roster=course / "roster.csv")
    assert "unfinished for 2 students" in import_rows(
        course, "ada,Testing,1,", "ada,Readability,1,"
    )
    assert list(grades(course)) == ["ada", "b2", "bob", "cyd"]


def test_a_workbook_is_read_but_a_percentage_in_it_is_not_taken_for_a_score(course):
    workbook, path = openpyxl.Workbook(), course / "m.xlsx"
    workbook.active.append(["student", "criterion", "score"])
    workbook.active.append(["ada", "Testing", 0.1 + 0.7])
    workbook.save(path)
    marks(course / "out", "--import", path)
    assert scores(course, "ada") == [None, 0.8]
    workbook.active["C2"].number_format = "0%"
    workbook.save(path)
    with pytest.raises(InputError, match=r'm\.xlsx:2: "80%" is not a number'):
        marks(course / "out", "--import", path)

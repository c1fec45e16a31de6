import html
import re

import pytest
from msgspec.structs import replace
from report import made_up
from report.made_up import CASE, SECRET

from grader.model.result import Adjustment, Difference, Grid, Line, Note
from grader.report.grids import figure
from grader.report.pages import staff_page, student_page


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page.partition("<body>")[2])).split())


def test_the_mark_and_the_first_fix_come_first():
    text = words(student_page(made_up.wrong()))
    places = [text.index(part) for part in ("10 of 20", "Fix this first", CASE.message, "is right")]
    assert places == sorted(places)
    assert text.count(CASE.message) == 1


def test_the_student_gets_nothing_that_is_meant_for_staff():
    result = made_up.wrong("a#b", attention=("Two files.",), error="Stack trace.")
    student, staff = student_page(result), staff_page(result)
    for private in (SECRET, "Two files.", "Stack trace.", "../index.html", "/a%23b.html"):
        assert private in staff
        assert private not in student
    assert "Think big." in student
    assert all(target.startswith("#") for target in re.findall('href="(.*?)"', student))


@pytest.mark.parametrize(
    ("result", "said", "unsaid"),
    [
        (made_up.result(), "Full marks", "Fix this first"),
        (made_up.from_kit(), "5 of 10 so far 5 points unchecked", "Full marks"),
        (made_up.grader_error(), "Not graded", "0 of 20"),
        (made_up.absent(), "No submission The folder is empty.", "Full marks"),
        (made_up.unreadable(), "Fix this first hw.py is not text.", "legal is missing"),
        (made_up.result(isolation="process"), "not in the sandbox", "unchecked"),
        (made_up.result(score=22), "22 of 20", "Automatic"),
        (
            made_up.result(adjustments=(Adjustment(-3, "Late"),)),
            "Automatic mark20 Late-3 Final mark17",
            "20 of 20",
        ),
    ],
)
def test_each_kind_of_result_is_told_as_it_is(result, said, unsaid):
    text = words(student_page(result))
    assert said in text
    assert unsaid not in text


def test_a_forfeit_is_shown_although_the_groups_passed():
    note = Note("forbidden", "sorted is not allowed.", Line("hw.py", 6, "line 6", "sorted(x)"))
    result = made_up.result(functions={"legal": made_up.function(score=0, notes=(note,))})
    assert "Fix this first ✗legal 0 of 10 sorted is not allowed." in words(student_page(result))


def test_the_failing_function_is_highlighted_with_its_line_marked():
    page = student_page(made_up.wrong())
    assert re.search(r'<mark data-n="6" class="i4"> *<span class="k">return</span>', page)
    assert re.findall(r'data-n="(.*?)"', page) == ["3", "4", "5", "6"]


def test_a_notebook_is_numbered_by_cell():
    page = student_page(made_up.wrong(cells={"hw.py": ((1, 1), (4, 3))}))
    assert '<mark data-n="4:4" ' in page


def test_a_long_function_is_cut_around_the_relevant_line():
    case = replace(CASE, frames=(Line("hw.py", 300, "line 300"),))
    long = made_up.failing(case, last_line=500)
    page = student_page(made_up.result(functions={"f": long}, sources={"hw.py": "x = 1\n" * 500}))
    assert '<mark data-n="300">' in page
    assert page.count("data-n=") < 70


@pytest.mark.parametrize("sources", [{}, {"hw.py": ""}, {"hw.py": "\n\ndef legal("}])
def test_a_source_that_was_cut_still_gives_a_page(sources):
    assert CASE.message in words(student_page(made_up.wrong(sources=sources)))


def test_whitespace_is_visible_where_it_matters():
    difference = Difference("printed output", "a b\n", "a\xa0b \t\n", 1, 1, is_text=True)
    page = student_page(made_up.wrong(case=replace(CASE, difference=difference)))
    assert 'a<mark class="caret">·</mark>b↵\n' in page
    assert 'a<mark class="caret">\\xa0</mark>b·→↵\n' in page


def test_a_grid_says_its_marks_in_words_too():
    rows = (("1", "2", "3"), ("", "5"))
    picture = figure(Grid("board", rows, marked=((0, 1), (9, 9)), bad_step=((0, 0), (0, 2))))
    assert "At fault: row 0, column 1. Illegal step: row 0, column 0 to row 0, column 2." in picture
    assert picture.count('class="marked"') == 1


@pytest.mark.parametrize(
    "grid", [Grid("g", ()), Grid("g", ((),)), Grid("g", (("1",),), 5, path=((0, 0), (0, 0)))]
)
def test_an_odd_grid_does_not_stop_the_page(grid):
    assert CASE.reason in student_page(made_up.wrong(case=replace(CASE, grids=(grid,))))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "functions", "repeats"),
    [('"' * 40_000, 1, 1), ("\U000e0001" * 200, 40, 1), ("<", 1, 14), ("x", 400, 1)],
    ids=["long text", "escapes", "many cases", "many functions"],
)
def test_a_page_stays_under_a_megabyte_and_keeps_its_mark(text, functions, repeats):
    page = staff_page(made_up.filled_with(text, functions, repeats))
    assert len(page.encode("utf-8")) < 1_000_000
    assert f"<b>{repeats}</b> of {functions * 10}" in page
    assert "some detail is left out" in page


def test_a_finding_is_shown_under_its_line_in_the_listing():
    note = Note("finding", "F401 on line 1: it is unused", Line("hw.py", 1, "line 1"))
    style = made_up.function(score=0, header="", groups=(), notes=(note,))
    listing = student_page(made_up.result(functions={"style": style})).partition("1 finding")[2]
    assert re.search(r'missing_module\n</mark><span class="finding">F401 on line 1', listing)


def test_a_syntax_error_in_no_function_comes_before_the_functions():
    page = student_page(made_up.wrong(notes=(Note("syntax", "Line 2 does not parse."),)))
    assert page.index("Line 2 does not parse.") < page.index("Fix this first")

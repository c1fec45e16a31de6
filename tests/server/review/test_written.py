"""Written answers: finding a question's cells, showing them safely, and commenting on them."""

import shutil

import pytest
from bs4 import BeautifulSoup
from helpers import write
from msgspec.structs import replace
from server.review.marked_class import grade, marker, marking, page_of, saved
from server.review.written_class import HOSTILE, answer, cells, code, notebook, prose

from grader.course.marking.book import RESUBMITTED
from grader.course.marking.lines import Position
from grader.course.marking.questions import cells_of
from grader.course.runs.grade_class import render_again
from grader.intake.saved_notebook import saved_cells
from grader.model.result import for_student
from grader.model.rubric import Question
from grader.report.markdown import rendered
from grader.server.review.notebook_view import shown_work

BETWEEN = Question("", "Question 1", "Question 2")
TASK = prose("Task", metadata={"nbgrader": {"grade_id": "why", "task": True}})
NEXT = prose("Next", metadata={"nbgrader": {"grade_id": "next"}})


@pytest.fixture
def course(written_once, tmp_path):
    return shutil.copytree(written_once, tmp_path / "course")


@pytest.mark.parametrize(
    ("question", "every", "numbers"),
    [
        (BETWEEN, ["Intro", "**Question 1.** Why?", "So", "## Question 2"], [2, 3]),
        (BETWEEN, ["Question 1", "See Question 2", "More", "Question 2"], [1, 2, 3]),
        (BETWEEN, ["Do Question 1, then Question 2", "Question 1", "So", "Question 2"], [2, 3]),
        (BETWEEN, ["Question 10", "Question 1.2", "Question  1", "Question 2"], [3]),
        (BETWEEN, ["Question 1", "Question 2", "Question 1", "Copy", "Question 2"], [1, 3, 4]),
        (Question("", "Why", "## Results"), ["Why", "Results show it", "## Results"], [1, 2]),
        (BETWEEN, ["Question 1", "So"], []),
        (BETWEEN, ["So", "Question 2"], []),
        (Question("", "Question 1"), ["Intro", "Now Question 1", "So"], [2, 3]),
        (Question("why"), ["Prompt", answer("So"), "# Added", "## Part 2", NEXT], [2, 3]),
        (Question("why"), [answer("So"), "# Added"], [1, 2]),
        (Question("why"), [TASK, "## My answer", NEXT], [1, 2]),
        (Question("why"), [answer("Old"), NEXT, answer("Copy")], [1, 3]),
        (Question("abc"), ["Prompt", prose("So", id="abc"), "# Next"], [2]),
        (Question("why"), ["So"], []),
    ],
)
def test_a_question_has_its_own_cells_and_any_that_may_hold_its_answer(question, every, numbers):
    data = notebook([prose(cell) if isinstance(cell, str) else cell for cell in every]).encode()
    assert [cell.number for cell in cells_of(question, [question], saved_cells(data))] == numbers


def test_a_notebook_of_odd_shapes_is_read_without_losing_its_text():
    odd = [None, 3, prose(["a\r\n", 1, "b\ud800"], attachments=[], metadata=7, id=[])]
    odd += [{"cell_type": "code", "outputs": [None, {"data": 1}, {"text": ["\x1b[31mred"]}]}]
    found = saved_cells(b"\xef\xbb\xbf" + notebook(odd).encode())
    assert [cell.text for cell in found] == ["", "", "a\nb?", ""]
    assert found[3].outputs[-1].content.endswith("red")
    assert saved_cells(b"total = 7") == ()


def test_a_progress_bars_many_outputs_are_one_that_keeps_both_ends():
    outputs = [{"output_type": "stream", "text": f"step {n}\n"} for n in range(9000)]
    (cell,) = saved_cells(notebook([{"cell_type": "code", "outputs": outputs}]).encode())
    (printed,) = cell.outputs
    assert printed.content.startswith("step 0\nstep 1\n") and printed.content.endswith("8999")
    assert "characters are not shown" in printed.content


def test_markdown_keeps_its_words_and_formulas_and_nothing_that_acts():
    page = BeautifulSoup(
        rendered(f"*Mine* costs $5 or $10\n\n$a_1 * b_2$\n\n{HOSTILE}"), "html.parser"
    )
    assert "Mine costs $5 or $10" in page.text
    assert len(page.select("math msub")) == 2
    assert not page.select("script, style, form, input, section, [id], [class], [href], [onerror]")
    assert {image["src"][:11] for image in page.select("img")} == {"data:image/"}
    assert "\\frac{" in rendered("$\\frac{$")


@pytest.mark.parametrize(
    "typed", ["List<int> is slow", "a<b and c>d", "<your answer> yes", "<style> on", "<!-- so"]
)
def test_words_that_look_like_tags_are_not_lost(typed):
    assert BeautifulSoup(rendered(typed), "html.parser").text.strip() == typed


def test_words_that_markdown_drops_can_be_read_as_typed(course):
    table = "| Rule |\n|---|\n| P(A|B) is a half |"
    write(course, {"class/ada.ipynb": notebook(cells(table))})
    grade(course)
    (file,) = shown_work(saved(course, "ada"), {}, "", str).files
    assert "half" not in file.cells[2].html
    assert file.cells[2].typed == table


def test_a_comment_on_a_cell_follows_it_and_the_student_sees_it_there(course):
    ada = saved(course, "ada")
    assert for_student(ada).notebooks == {}
    marker(course).comment_on_cell(ada, Position("ada.ipynb", 3), "Count again")
    marker(course).comment_on_cell(ada, Position("ada.ipynb", 6), "Does it?")
    render_again(course / "out", None)
    section = page_of(course, "ada").partition('id="by-hand"')[2]
    order = ["<strong>zebra</strong>", "Count again", "it rises", "Does it?"]
    assert sorted(order, key=section.index) == order

    write(course, {"class/ada.ipynb": notebook([prose("New"), *cells("A horse, in fact.")])})
    grade(course)
    now = marking(course, "ada")
    lost, followed = now.comments
    assert (lost.cell, followed.cell.number) == (None, 7)
    assert "zebra" in lost.lost_line
    assert now.doubts == (RESUBMITTED,)


def test_a_mark_that_recorded_only_a_notebooks_code_still_stands(course):
    marker(course).set_score(replace(saved(course, "ada"), notebooks={}), "Why", "2")
    assert marking(course, "ada").doubts == ()
    write(course, {"class/ada.ipynb": notebook([code("total = 7")])})
    grade(course)
    assert marking(course, "ada").doubts == (RESUBMITTED,)

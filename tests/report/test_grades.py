import csv
import io

import pytest
from report import made_up

from grader.model.result import Adjustment
from grader.model.submission import Origin
from grader.report.cells import safe_cell
from grader.report.grades import grades_csv
from grader.report.overview import summarise


def table(*results):
    return grades_csv([summarise(result) for result in results])


def test_the_score_is_final_and_its_parts_follow():
    late = made_up.wrong(adjustments=(Adjustment(-2.5, "Late"),), origin=Origin(name="B, A"))
    assert table(made_up.grader_error(), made_up.absent(), late).splitlines() == [
        "student,status,score,max_score,automatic_score,adjustment,name,row_ok,legal",
        "unlucky,grader_error,,20,,0,,,",
        "absent,no_submission,0,20,0,0,,,",
        'wrong,graded,7.5,20,10,-2.5,"B, A",10,0',
    ]


def test_a_function_called_score_does_not_shadow_the_mark():
    result = made_up.result(functions={"score": made_up.function(), "f": made_up.function()})
    [row] = csv.DictReader(io.StringIO(table(result)))
    assert (row["score"], row["score()"]) == ("20", "10")


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", "  =1", "\t=1", "\r=1", "＝1", "a;=1", "a\n=1", 'a;"=1']
)
def test_no_cell_is_a_formula_whatever_the_delimiter(text, delimiter):
    output = table(made_up.result(text, origin=Origin(name=text)))
    cells = [cell for row in csv.reader(io.StringIO(output), delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in cells)


@pytest.mark.parametrize("text", ["", "00421", "a-b", "a@example.edu", "数 é", "a; b"])
def test_ordinary_text_is_left_alone(text):
    assert safe_cell(text) == text

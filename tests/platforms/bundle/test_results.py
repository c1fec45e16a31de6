import json

import pytest
from helpers import judge_of, make_bank, submission

from grader.platforms.bundle.results import results_json

SOLUTION = """
    def square(x):
        return x * x

    def total(xs):
        return sum(square(x) for x in xs)

    def sign(x):
        return x > 0
"""
BANK = """
    functions:
      square:
        forbid: {names: [pow]}
        groups:
          - {name: Small, points: 1, credit: proportional, cases: [square(0), square(2), square(3)]}
          - {name: Negative, points: 2, hidden: true, hint: Mind the sign., cases: [square(-4321)]}
          - {name: Halves, points: 1, extra: true, cases: [square(0.5)]}
      total:
        groups:
          - {name: Lists, points: 4, cases: ["total([2, 3])"]}
        design:
          - {calls: square, points: 1, during: ["total([2, 3])"]}
      sign:
        groups:
          - {name: Few, points: 1, credit: proportional, cases: [sign(1), sign(2), sign(3)]}
          - name: More
            points: 1
            hidden: true
            credit: proportional
            cases: [sign(1), sign(2), sign(5)]
"""


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), SOLUTION, BANK)) as judge:

        def convert(*changes, hidden="after_published"):
            code = SOLUTION
            for old, new in changes:
                code = code.replace(old, new)
            result = judge.grade(submission(code))
            return json.loads(results_json(judge.plan, result, hidden, {}, 0))

        yield convert


def visible(document):
    return document["output"], [t for t in document["tests"] if t["visibility"] == "visible"]


@pytest.mark.parametrize(
    ("changes", "score"),
    [
        ([], 11),
        ([("x * x", "x + x")], 7.67),  # total keeps its marks by follow-through
        ([("x * x", "pow(x, 2)")], 7),  # forfeited, extra credit too
        ([("x * x", "x + x"), ("x > 0", "x < 3")], 7),  # three rounded thirds
        ([("def total", "def totl")], 6),
    ],
)
def test_the_tests_add_up_to_the_mark(convert, changes, score):
    document = convert(*changes)
    assert document["score"] == score
    assert sum(test["score"] for test in document["tests"]) == pytest.approx(score)
    assert sum(test["max_score"] for test in document["tests"]) == pytest.approx(10)


def test_failing_only_hidden_groups_looks_the_same_as_passing_them(convert):
    wrong = convert(("x * x", "x * abs(x)"), ("x > 0", "0 < x < 5"))
    assert visible(wrong) == visible(convert())
    assert wrong["score"] == 8.67
    (negative,) = (test for test in wrong["tests"] if "Negative" in test["name"])
    assert (negative["status"], negative["visibility"]) == ("failed", "after_published")
    assert "Mind the sign." in negative["output"]
    assert "4321" not in json.dumps(wrong)


def test_staff_choose_when_hidden_groups_show(convert):
    document = convert(hidden="after_due_date")
    assert {test["visibility"] for test in document["tests"]} == {"visible", "after_due_date"}
    assert "Hidden groups carry 3 of the 10 points" in document["output"]


def test_a_caller_is_told_which_helper_to_fix(convert):
    output, (square, total, _) = visible(convert(("x * x", "x + x")))
    assert "Start with square." in output
    assert (square["status"], total["status"]) == ("failed", "passed")
    assert "relies on square" in total["output"]


def test_a_forfeit_fails_every_test_of_the_function_and_says_why(convert):
    tests = [t for t in convert(("x * x", "pow(x, 2)"))["tests"] if t["name"].startswith("square")]
    assert [(t["score"], t["status"], "pow" in t["output"]) for t in tests] == [
        (0, "failed", True)
    ] * 2


def test_student_text_stays_text(convert):
    raising = r'raise ValueError("<b>bold</b> \x00 \x1b[31m \ud800")'
    document = convert(("return x > 0", raising))
    formats = {value for key, value in document.items() if key.endswith("_format")}
    output = visible(document)[1][-1]["output"]
    assert formats == {"text"}
    assert "<b>bold</b>" in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize("answer", ["1", "'x'", "[424242 - 1, 0][1:]", "1 / 0", "..."])
def test_a_variables_answer_is_not_shown_while_it_could_be_typed_in(tmp_path, answer):
    bank = "functions: {total: {groups: [{name: Sum, points: 1, cases: [total, total + 1]}]}}"
    with judge_of(make_bank(tmp_path, "total = 987_000 + 654", bank)) as judge:
        result = judge.grade(submission(f"total = {answer}"))
        document = results_json(judge.plan, result, "after_published", {}, 0)
    assert json.loads(document)["tests"][0]["status"] == "failed"
    assert "98765" not in document

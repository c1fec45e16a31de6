import pickle
import re

import msgspec
from msgspec.structs import replace
from report import made_up

from grader.model.result import Mistake, Note
from grader.report.overview import Row, index_page, summarise


def section(name, results, **options):
    page = index_page([summarise(result) for result in results], title="Lists", **options)
    return re.search(f'id="{name}">(.*?)</section>', page, re.DOTALL)[1]


def test_a_row_is_small_and_survives_storage():
    row = summarise(made_up.wrong(sources={"hw.py": "x" * 100_000}))
    stored = msgspec.json.encode(row)
    assert len(stored) < 600
    assert msgspec.json.decode(stored, type=Row) == pickle.loads(pickle.dumps(row)) == row
    assert row.marks == {"row_ok": 10, "legal": 0}


def test_students_who_fail_alike_are_one_cluster_and_a_blamed_function_is_none():
    results = [made_up.wrong("c", pattern="other"), made_up.wrong("a"), made_up.wrong("b")]
    mistakes = section("mistakes", [*results, made_up.result(), made_up.unreadable()])
    clusters = [re.findall(r"staff/(\w+)", item) for item in mistakes.split("<li>")[1:]]
    assert clusters == [["a", "b"], ["c"]]
    assert "row_ok" not in mistakes


def test_a_blamed_function_without_credit_is_not_a_mistake_of_its_own():
    row = summarise(made_up.result(functions={"f": made_up.failing(blamed_on="legal")}))
    assert row.parts["f"].causes == ()


def test_everything_doubtful_needs_a_look_and_grader_errors_then_low_marks_lead():
    results = [
        made_up.absent(),
        made_up.unreadable(),
        made_up.grader_error(),
        made_up.result("doubt", attention=("Two files could be it.",)),
        made_up.result("syntax", notes=(Note("syntax", "Line 3 does not parse."),)),
        made_up.result("other", {"f": made_up.function(score=0, signature="missing")}),
        made_up.wrong(),
    ]
    look = section("look", results, skipped=["notes.txt belongs to nobody."])
    students = ["unlucky", "binary", "other", "doubt", "syntax", "absent"]
    assert re.findall(r"staff/(\w+)", look) == students
    assert "notes.txt belongs to nobody." in look


def test_a_file_of_many_syntax_errors_is_listed_with_its_first():
    notes = tuple(Note("syntax", f"Line {line} does not parse.") for line in (1, 5, 9))
    look = summarise(made_up.result(notes=notes)).look
    assert look == ("Line 1 does not parse.", "The report has 2 more like it.")


def test_a_group_is_flagged_only_when_nearly_everyone_fails_it():
    wrong = [made_up.wrong(f"w{index}") for index in range(9)]
    flag = "Nearly everyone fails “Small lists” (9 of the 10 who ran it)"
    assert flag in section("look", [*wrong, made_up.result()])
    assert "Nearly everyone" not in section("look", [*wrong[:3], made_up.result()])
    assert "Nearly everyone" not in section("look", wrong[:1])


def test_rates_and_the_histogram_leave_out_those_who_were_not_graded():
    results = [made_up.result(), made_up.wrong(), made_up.absent(), made_up.grader_error()]
    assert re.findall(r"\d/\d", section("rates", results)) == ["2/2"] * 3 + ["1/2"] * 3
    bands = re.findall(r"From (\d+): ([1-9])", section("marks", results))
    assert bands == [("10", "1"), ("20", "1")]


def test_links_are_quoted():
    assert 'href="staff/a%20%23%3F%25%C3%A9.html"' in section(
        "students", [made_up.result("a #?%é")]
    )


def test_an_empty_class_and_a_bank_worth_nothing_still_get_a_page():
    assert "Nothing does." in section("look", [])
    assert "From 0: 1." in section("marks", [made_up.result(score=0, max_score=0)])


def test_the_order_of_grading_does_not_change_the_page():
    rows = [replace(summarise(made_up.wrong()), student=student) for student in "abc"]
    assert index_page(rows, title="Lists") == index_page(rows[::-1], title="Lists")


def test_students_are_grouped_by_each_of_their_causes_largest_first():
    def student(name, *causes):
        mistakes = tuple(Mistake(cause=key, title=f"It does {key}.", cost=2) for key in causes)
        return made_up.result(name, {"f": made_up.failing(mistakes=mistakes)})

    results = [student("a", "this", "that"), student("b", "other", "that"), student("c", "that")]
    items = section("mistakes", results).split("<li>")[1:]
    found = [(re.search(r"It does (\w+)", i)[1], re.findall(r"staff/(\w+)", i)) for i in items]
    assert found == [("that", ["a", "b", "c"]), ("this", ["a"]), ("other", ["b"])]

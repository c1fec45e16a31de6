import io
import os
import re
import subprocess
import sys

import pytest
from msgspec.structs import replace
from report import made_up
from report.made_up import CASE, MARKUP, SECRET

from grader.model.result import Adjustment, CaseResult, Difference, Line, Note
from grader.report.overview import summarise
from grader.report.terminal import print_marks, print_result
from grader.report.text import function_text


@pytest.fixture
def printed(capsys):
    def run(result, **options):
        print_result(result, **options)
        return capsys.readouterr().out

    return run


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_first_fix_opens_the_output_and_the_mark_closes_it(printed):
    lines = printed(made_up.wrong()).splitlines()
    assert lines[2] == "Fix this first. legal: 0 of 10"
    assert lines[-2:] == ["Mark: 10 of 20", "Start with legal (line 3)."]


def test_a_summary_that_repeats_the_example_is_said_once(printed):
    assert printed(made_up.wrong()).count(CASE.message) == 1


def test_only_staff_see_hidden_cases(printed):
    assert SECRET not in printed(made_up.wrong())
    assert SECRET in printed(made_up.wrong(), staff=True)
    only_hidden = made_up.failing(example=None, summary="", groups=made_up.failing().groups[1:])
    text = function_text("legal", only_hidden)
    assert "Think big." in text
    assert SECRET not in text
    assert "1 of 4" not in text


def test_staff_see_cases_that_passed():
    passing = made_up.function(groups=(made_up.group(cases=(CaseResult("passed", "legal([0])"),)),))
    assert "ok    legal([0])" in function_text("legal", passing, staff=True)


def test_a_kit_never_claims_that_all_is_well(printed):
    output = printed(made_up.from_kit())
    assert "5 of 10 so far, with 5 points unchecked" in output
    assert not re.search("full marks|all passed|nothing to fix", output, re.IGNORECASE)


def test_a_grader_error_is_not_a_zero(printed):
    output = printed(made_up.grader_error())
    assert "Mark: Not graded" in output
    assert "disk is full" not in output
    assert "disk is full" in printed(made_up.grader_error(), staff=True)


def test_an_unreadable_file_is_the_only_thing_reported(printed):
    output = printed(made_up.unreadable())
    assert "hw.py is not text." in output
    assert "legal" not in output


def test_extra_credit_does_not_hide_a_lost_mark(printed):
    groups = (made_up.group(), made_up.group("B", "failed"), made_up.group("C", extra=True))
    assert "Start with f" in printed(
        made_up.result(functions={"f": made_up.function(groups=groups)})
    )


def test_missed_extra_credit_is_not_a_failure(printed):
    groups = (made_up.group(points=10), made_up.group("Bonus", "failed", extra=True))
    output = printed(made_up.result(functions={"f": made_up.function(groups=groups)}))
    assert "Bonus: 0 of 5 (extra credit" in output
    assert "Full marks for f." in output


def test_adjustments_stand_apart_from_the_automatic_mark(printed):
    output = printed(made_up.result(adjustments=(Adjustment(-2.5, "One day late"),)))
    assert "Automatic mark: 20\n  -2.5: One day late\nMark: 17.5 of 20" in output


def test_running_without_the_sandbox_is_mentioned(printed):
    assert "not in the sandbox" in printed(made_up.result(isolation="process"))
    assert "sandbox" not in printed(made_up.result())


def test_a_long_call_stays_on_one_line(printed):
    call = f"legal({list(range(2000))})"
    output = printed(made_up.wrong(case=replace(CASE, call=call, message="It is wrong.")))
    assert f"    {call}" in output.splitlines()


def test_a_function_that_keeps_state_gets_the_earlier_calls_too():
    text = function_text("legal", made_up.failing(replace(CASE, after=("legal([1])",))))
    assert f"keeps state between calls:\n\nlegal([1])\n{CASE.call}\n" in text


def under_the_caret(text):
    lines = text.splitlines()
    index = next(index for index, line in enumerate(lines) if line.strip() == "^")
    return lines[index - 1][lines[index].index("^") :]


def test_the_caret_points_at_the_first_difference_in_long_text():
    start = "line\n" * 30
    difference = Difference("printed output", start + "a b\n", start + "a\tb\n", 151, 151, True)
    text = function_text("f", made_up.failing(replace(CASE, difference=difference)))
    assert under_the_caret(text) == '\\tb\\n"'


def test_the_caret_points_at_a_syntax_error_in_an_indented_line():
    note = Note("syntax", "Bad.", Line("hw.py", 2, "line 2", "\t\tif x = 1:", column=8))
    assert under_the_caret(function_text("f", made_up.function(notes=(note,)))) == "= 1:"


@pytest.mark.parametrize("staff", [False, True])
def test_student_text_cannot_drive_the_terminal_or_github(printed, staff):
    output = printed(made_up.filled_with(MARKUP + "\r\x85\u3000::stop\n\u3000::stop"), staff=staff)
    assert "[red]\\x1b[2J\\u202e\\ud800" in output
    assert not re.search("[\x1b\r\x85\u202e]|##\\[|^\\s*::", output, re.MULTILINE)


def test_colour_is_for_terminals_and_obeys_no_color(monkeypatch):
    def output(**variables):
        monkeypatch.setattr(os, "environ", {"WT_SESSION": "1", **variables})
        monkeypatch.setattr(sys, "stdout", Terminal())
        print_result(made_up.wrong())
        return sys.stdout.getvalue()

    assert "\x1b[1mMark: 10 of 20\x1b[0m" in output()
    assert "\x1b" not in output(NO_COLOR="1")


def test_a_narrow_encoding_gets_escapes_instead_of_an_error(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    print_result(made_up.result(title="é数"))
    assert sys.stdout.buffer.getvalue().startswith(b"\xe9\\u6570")


def test_printing_needs_no_heavy_import():
    code = "import sys, grader.report.terminal, grader.report.overview; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert not {"rich", "jinja2", "pygments"} & set(loaded)


def test_a_small_class_is_listed_and_a_large_one_summarised(capsys):
    rows = [summarise(r) for r in (made_up.result(), made_up.wrong(), made_up.grader_error())]
    print_marks(rows)
    output = capsys.readouterr().out
    assert re.search(r"wrong +10  legal\nunlucky +-  grader error", output)
    assert "Median 15 of 20" in output
    print_marks(rows * 100)
    assert capsys.readouterr().out.splitlines() == [
        "300 students: 200 graded, 100 grader errors, 100 to look at.",
        "Median 15 of 20, mean 15, lowest 10, highest 20.",
    ]

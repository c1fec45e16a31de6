import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from report import made_up
from report.made_up import CASE, MARKUP, SECRET

from grader.model.result import Line
from grader.report.github import annotations, job_summary


def test_the_summary_leads_with_the_mark_and_the_first_fix():
    summary = job_summary(made_up.wrong())
    assert summary.startswith("## Mark: 10 of 20\n")
    assert summary.index(CASE.message) < summary.index("row_ok")
    assert SECRET not in summary


def test_student_text_stays_inside_code_in_the_summary():
    text = f"`` | [link](x) ![image](x) **bold** @name\n````\n# heading\n{MARKUP}"
    html = MarkdownIt("commonmark").enable("table").render(job_summary(made_up.filled_with(text)))
    assert "@name" in html
    outside = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search("link|image|bold|@name|heading|img", outside)


@pytest.mark.slow
def test_a_huge_result_gives_a_summary_that_github_accepts():
    summary = job_summary(made_up.filled_with("\U000e0001" * 3000, functions=8, repeats=2))
    assert len(summary.encode("utf-8")) < 2**20
    assert "some detail is left out" in summary


def test_an_annotation_points_at_the_failing_line():
    commands = annotations(made_up.wrong(), "src\\hw.py")
    assert commands[0].startswith("::error file=src/hw.py,line=6,title=legal%3A 0 of 10::")
    assert commands[-1] == "::notice file=src/hw.py,title=Mark::10 of 20"
    assert SECRET not in "".join(commands)


def test_an_annotation_names_the_other_file_that_holds_the_line():
    case = replace(CASE, frames=(Line("util.py", 2, "util.py, line 2"),))
    assert "file=src/util.py,line=2," in annotations(made_up.wrong(case=case), "src/hw.py")[0]


def test_a_notebook_gets_no_line_number():
    notebook = made_up.wrong(cells={"hw.py": ((1, 1),)})
    assert "line=" not in annotations(notebook, "hw.ipynb")[0]


def test_each_annotation_is_one_command_and_they_fit_the_limit():
    commands = annotations(made_up.filled_with("100%0A,\r" + MARKUP, functions=30), "a,b.py")
    assert sum(command.startswith("::error ") for command in commands) == 10
    for command in commands:
        assert re.fullmatch(r"::\w+ file=[^,:]+(,line=\d+)?,title=[^,:]+::.*", command)
        assert command.isprintable()
        assert "100%0A" not in command

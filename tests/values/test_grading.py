"""Tables and plots through the whole grader: a bank, its kit, the reports and the command line."""

import json
import re

import pytest
from helpers import ISOLATION, ROOT, graded, judge_of, make_bank, run, submission
from lesson import lesson_in

from grader import BankError, InputError, Submission, grade, load_bank
from grader.report.pages import student_page
from grader.report.size_limit import LIMIT

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "bike_hire"
HEAD = "import matplotlib.pyplot as plt\nimport pandas as pd\n"
BODIES = {
    "totals": "return table.groupby('shop').sold.sum()",
    "add_tax": "table['tax'] = table.sold / 10",
    "sample": "return table.head(2)",
    "chart": "plt.bar(table.shop, table.sold); plt.title('Sold'); plt.show()",
    "axes": "return table.sold.plot()",
    "mean": "table.sold.hist(); return table.sold.mean()",
    "saved": "table.sold.plot(); plt.savefig('a.svg'); plt.close()",
    "count": "return len(table)",
    "any_title": "table.sold.plot(title='Mine')",
}
BANK = """
functions:
  totals:
    groups: [{name: A, points: 1, cases: [{call: totals(sales()), returns: {a: 5, b: 2}}]}]
  add_tax:
    groups: [{name: A, points: 1, cases: ["add_tax(pd.DataFrame({'sold': [10, 20]}))"]}]
  sample:
    check: two_rows
    groups: [{name: A, points: 1, cases: [sample(sales())]}]
  chart:
    groups: [{name: A, points: 1, cases: ["chart(sales().head(2))", chart(sales().tail(2))]}]
  axes:
    groups: [{name: A, points: 1, cases: [{call: axes(sales()), returns: {y: [1, 2, 4]}}]}]
  mean:
    groups: [{name: A, points: 1, cases: [mean(sales())]}]
  saved:
    groups: [{name: A, points: 1, cases: [saved(sales())]}]
  count:
    groups: [{name: A, points: 1, cases: [count(sales())]}]
  any_title:
    check: has_title
    groups: [{name: A, points: 1, cases: [any_title(sales())]}]
publish: [cases.py]
"""
SUPPORT = """
import pandas as pd

def sales():
    return pd.DataFrame({"shop": ["a", "b", "a"], "sold": [1, 2, 4]})

def two_rows(seen):
    return len(seen.returned.merge(seen.args[0])) == 2 or "it needs two of the rows"

def has_title(seen):
    return bool(seen.plots and seen.plots[0].panels[0].title) or "it needs a title"
"""


def defining(name, body):
    return f"{HEAD}def {name}(table):\n    {body}\n"


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    reference = "".join(defining(name, body) for name, body in BODIES.items())
    with lesson_in(tmp_path_factory.mktemp("sales"), reference, BANK, SUPPORT) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("totals", "return pd.Series({'a': 5.0, 'b': 2.0})"),
        ("add_tax", "table['tax'] = table.sold * 0.1"),
        ("sample", "return table.tail(2)"),
        ("chart", "return table.plot.bar('shop', 'sold', title='Sold')"),
        ("axes", "plt.plot(table.sold); plt.show(); plt.close()"),
        ("axes", "plt.plot(table.sold); plt.show(); return plt.gcf()"),
        ("mean", "plt.plot([1]); plt.show(); plt.hist(table.sold); return 7 / 3"),
        ("axes", "plt.plot(table.sold); return plt"),
        ("axes", "figure, axes = plt.subplots(); axes.plot(table.sold); return figure, axes"),
        ("saved", "plt.plot(table.sold)"),
        ("saved", "plt.switch_backend('Agg'); plt.plot(table.sold); plt.show(); plt.close()"),
        ("saved", "plt.plot(table.sold); plt.savefig('a.svg'); plt.clf(); plt.plot([0, 1])"),
        ("count", "table.plot(); return 3"),
        ("any_title", "return table.plot.bar(title='Other')"),
    ],
)
def test_a_right_table_or_plot_earns_its_marks(lesson, name, body):
    lesson.accepts(name, defining(name, body))


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("totals", "return table.groupby('shop').sold.max()", "4 in the row labelled 'a', but"),
        (
            "totals",
            "return table.groupby('shop').sum()",
            "returned a DataFrame, but should return a Series.",
        ),
        ("add_tax", "table['tax'] = 1", "It has 1 in row 1, column 'tax', but should have 2.0"),
        ("sample", "return table", "it needs two of the rows"),
        ("chart", "plt.bar(table.shop, table.sold)", "drew the wrong plot. It has no title"),
        ("chart", "pass", "did not draw the plot"),
        ("saved", "pass", "did not draw the plot"),
        ("axes", "table.sold.cumsum().plot()", "returned the wrong plot. It has a line"),
        ("mean", "return 7 / 3", "did not draw the plot"),
        ("any_title", "table.plot()", "it needs a title"),
    ],
)
def test_a_wrong_table_or_plot_is_explained(lesson, name, body, words):
    lesson.refuses(name, defining(name, body), words)


def page_for(lesson, name, body):
    return student_page(lesson.result(submission(defining(name, body)), only=[name]))


def test_a_page_draws_both_tables_and_marks_the_cell(lesson):
    page = page_for(lesson, "totals", "return pd.Series({'a': '<i>x', 'b': 2})")
    marks = re.findall(r"<td><mark>(.*?)</mark>", page)
    assert (marks[0], "&lt;i&gt;x" in marks[1], "<i>x" in page) == ("5", True, False)


def test_a_page_draws_both_plots_at_a_bounded_size(lesson):
    body = "import numpy; plt.plot(numpy.random.rand(100_000)); plt.title('<script>' * 9000)"
    page = page_for(lesson, "axes", body)
    assert set(re.findall(r'<svg role="img" aria-label="(\w+)', page)) == {"Expected", "Actual"}
    assert "<script>" not in page
    assert len(page) < LIMIT / 8


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell} for cell in (HEAD, *cells)]
    return json.dumps({"cells": code, "nbformat": 4}).encode()


def test_each_cell_draws_a_figure_of_its_own_and_any_of_them_may_be_the_answer(tmp_path):
    (tmp_path / "solution.ipynb").write_bytes(notebook("plt.plot([1, 2])", "plt.plot([5, 3])"))
    bank = tmp_path / "bank.yaml"
    head = "format: 1\nreference: solution.ipynb\nfunctions:\n"
    bank.write_text(head + "  plot_2: {groups: [{name: A, points: 1, cases: [plot_2]}]}\n")
    with judge_of(bank) as judge:

        def answer(*cells):
            work = Submission(student="ada", files={"a.ipynb": notebook(*cells)}, main="a.ipynb")
            return judge.grade(work).functions["plot_2"]

        assert answer("plt.plot([5, 3])").score == 1
        assert answer("plt.hist([1])", "plt.plot([9])", "pd.Series([5, 3]).plot();").score == 1
        assert "has 2 lines" in answer("plt.plot([1, 2])\nplt.plot([5, 3])").summary
        assert "has not been drawn" in answer("x = 1").summary


ONE_CASE = "functions:\n  f: {groups: [{name: A, points: 1, cases: [f()]}]}\n"


def test_a_table_of_100_000_rows_is_graded_under_the_default_limits(tmp_path):
    code = """
    import numpy, pandas
    def f():
        table = pandas.DataFrame(numpy.arange(1_000_000).reshape(-1, 10) / 7)
        return table.assign(day=pandas.Timestamp(0), name="a name")
    """
    bank = make_bank(tmp_path, code, ONE_CASE)
    assert graded(bank, code.replace("/ 7", "* (1 / 7)")).score == 1
    wrong = graded(bank, code.replace("1_000_000)", "1_000_000).clip(0, 999_998)"))
    assert "in row 99999, column 9" in wrong.functions["f"].summary


@pytest.mark.parametrize(
    ("reference", "support"),
    [
        ("import absent_library\ndef f(): return 1", None),
        ("def f():\n    import absent_library", None),
        ("def f(): return 1", "import absent_library"),
    ],
)
def test_a_bank_that_needs_an_absent_library_says_how_to_install_it(tmp_path, reference, support):
    with pytest.raises(BankError, match="-m pip install absent_library"):
        load_bank(make_bank(tmp_path, reference, ONE_CASE, support))


def test_a_kit_that_needs_an_absent_library_says_how_to_install_it(lesson, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match="-m pip install matplotlib pandas"):
        load_bank(lesson.bank.with_name("bank.kit.json"))


def test_the_example_course_is_verified():
    done = run("verify", EXAMPLE / "bike_hire.yaml")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "5 of 5 samples as recorded" in done.stdout


def test_a_bank_is_drafted_from_a_notebook_with_data_tables_and_a_plot(tmp_path):
    for name in ("solution.ipynb", "trips.csv"):
        (tmp_path / name).write_bytes((EXAMPLE / name).read_bytes())
    done = run("new", "solution.ipynb", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    plan = load_bank(tmp_path / "solution.yaml")
    result = grade(plan, EXAMPLE / "samples" / "slips.ipynb", isolation=ISOLATION)
    earned = {name: row.score == row.max_score for name, row in result.functions.items()}
    del earned["long_trips"]  # the guessed inputs need not lie on its boundary
    assert plan.functions["long_trips"].points > 0
    assert earned == {"finished": True, "mean_minutes": True, "by_station": False, "plot_1": True}
    assert result.functions["plot_1"].blamed_on == "by_station"


def test_a_helper_may_change_a_table_in_place_and_a_program_may_draw(tmp_path):
    code = f"""{HEAD}
def add_tax(table):
    table["tax"] = table.sold * 2
def total(table):
    add_tax(table)
    return table.tax.sum()
if __name__ == "__main__":
    plt.plot([1, int(input())])
"""
    body = """
    functions:
      total:
        explain: row_count
        groups: [{name: A, points: 1, cases: ["total(pd.DataFrame({'sold': [1, 2]}))"]}]
        design: [{calls: add_tax, points: 1}]
      chart:
        program: true
        groups: [{name: A, points: 1, cases: [{input: "3"}]}]
    """
    support = "def row_count(table):\n    return f'its shape is {table.shape}'\n"
    with judge_of(make_bank(tmp_path, code, body, support)) as judge:
        assert judge.grade(submission(code)).score == 3
        wrong = judge.grade(
            submission(code.replace("sum()", "max()").replace("[1, int", "[2, int"))
        )
    assert "its shape is" in wrong.functions["total"].example.reason
    assert "drew the wrong plot" in wrong.functions["chart"].summary


def test_a_missing_value_can_be_the_whole_answer(tmp_path):
    bank = """
    functions:
      mean: {groups: [{name: All, points: 1, cases: [mean()]}]}
      latest: {groups: [{name: All, points: 2, cases: [latest]}]}
    """
    work = "import pandas as pd\ndef mean():\n    return {}\nlatest = {}\n"
    path = make_bank(tmp_path, work.format("pd.Series([], dtype='Int64').mean()", "pd.NaT"), bank)
    answers = [("float('nan')", "pd.NaT"), ("None", "pd.Timestamp(0)"), ("0", "None")]
    with judge_of(path) as judge:
        results = [judge.grade(submission(work.format(*pair))) for pair in answers]
    assert [result.score for result in results] == [3, 0, 0]
    assert "should return pandas.NA" in results[2].functions["mean"].summary

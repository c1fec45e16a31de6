"""The class's mistakes, from real runs."""

import pytest
from helpers import make_bank, write
from server.review.marked_class import grade, saved

from grader.report.common_mistakes import common_mistakes
from grader.report.rows import summarise

REFERENCE = "def mean(xs): return sum(xs) / len(xs)\ndef show(n): print('a', n)\n"
BANK = """
functions:
  mean:
    compare: {tolerance: 0.01}
    groups: [{name: A, points: 2, cases: ["mean([1, 2, 3, 4])", "mean([2, 4, 4, 4])"]}]
  show: {groups: [{name: B, points: 2, cases: [show(1)]}]}
"""
SHORT = "sum(xs) / (len(xs) - 1)"
CLASS = {
    "exact": f"def mean(xs): return {SHORT}\ndef show(n): print('b', n)",
    "round2": f"def mean(xs): return round({SHORT}, 2)\ndef show(n): print('c', n)",
    "round3": f"def mean(xs): return round({SHORT}, 3)",
    "other": "def mean(xs): return sum(xs) / 7\ndef show(n): print('a', n)",
    "empty": "x = 1",
    "stubs": 'def mean(xs):\n  """Do: it."""\n  return 0\n\ndef show(n):\n  pass  # yours\n',
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    make_bank(folder, REFERENCE, BANK)
    write(folder, {f"class/{student}.py": code for student, code in CLASS.items()})
    grade(folder)
    return {student: summarise(saved(folder, student)) for student in CLASS}


def test_missing_work_is_one_entry_and_rounding_splits_no_mistake(rows):
    assert {(m.function, *sorted(m.students)) for m in common_mistakes(rows.values())} == {
        ("", "empty", "round3", "stubs"),
        ("mean", "exact", "round2", "round3"),
        ("mean", "other"),
        ("show", "exact"),
        ("show", "round2"),
    }


def test_the_titles_of_two_entries_say_how_they_differ(rows):
    titles = sorted(m.cause.title for m in common_mistakes(rows.values()) if m.function == "show")
    assert "'b 1" in titles[0] and "'c 1" in titles[1]


def test_untouched_stubs_need_a_look(rows):
    assert [name for name, row in rows.items() if "stubs: mean, show" in "".join(row.look)] == [
        "stubs"
    ]

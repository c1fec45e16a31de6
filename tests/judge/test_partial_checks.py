import pytest
from helpers import submission
from lesson import lesson_in

CHECKS = """
from grader import Partial

REPLIES = {
    "half": lambda: Partial(0.5, "it has no unit"),
    "third": lambda: Partial(1 / 3, "it is rounded"),
    "whole": lambda: Partial(1, "close enough"),
    "no": lambda: False,
    "why": lambda: "it is too short",
    "number": lambda: 0.5,
    "pair": lambda: (True, "fine"),
    "nothing": lambda: None,
    "too much": lambda: Partial(2, "bonus"),
}

def judge(seen):
    return seen.returned == "right" or REPLIES[seen.returned]()
"""
BANK = """
publish: [checks.py]
functions:
  f:
    check: judge
    groups:
      - {name: Each, points: 6, credit: proportional, cases: [f(0), f(1)]}
      - {name: Together, points: 6, cases: [f(0), f(1)]}
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("partial"), "def f(n): return 'right'"
    with lesson_in(folder, reference, BANK, **{"checks.py": CHECKS}) as lesson:
        yield lesson


def result_of(lesson, *answers):
    return lesson.result(submission(f"def f(n): return {answers!r}[n]"))


@pytest.mark.parametrize(
    ("answers", "marks"),
    [
        (("right", "half"), [4.5, 3]),
        (("third", "half"), [2.5, 2]),
        (("whole", "right"), [6, 6]),
        (("half", "no"), [1.5, 0]),
        (("why", "right"), [3, 0]),
    ],
)
def test_a_check_can_give_part_of_a_cases_marks(lesson, answers, marks):
    result = result_of(lesson, *answers)
    assert [group.score for group in result.functions["f"].groups] == marks
    assert result.attention == ()


def test_the_student_reads_the_share_and_the_reason(lesson):
    example = result_of(lesson, "half", "right").functions["f"].example
    assert example.message == "f(0) returned 'half', which earns 50% of this case's marks."
    assert example.reason == "it has no unit"


@pytest.mark.parametrize("answer", ["number", "pair", "nothing", "too much"])
def test_any_other_reply_is_refused_and_reaches_staff(lesson, answer):
    result = result_of(lesson, answer, answer)
    assert result.score == 0
    assert result.attention[0].startswith("The bank's judge ")

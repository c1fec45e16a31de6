"""A function's failures are sorted by cause, and each cause is shown with its cost."""

import pytest
from helpers import SUDOKU, judge_of, submission
from lesson import lesson_in

from grader.model.result import for_student, to_json
from grader.report.causes import causes_of
from grader.report.pages import student_page
from grader.report.text import function_text

REFERENCE = """
def total(ns): return sum(ns)
def letter(score): return "FFFFFFDCBAA"[score // 10]
def mirrored(text):
    letters = text.lower().replace(" ", "")
    return letters == letters[::-1]
def biggest(ns): return max(ns)
def spread(ns): return biggest(ns) - min(ns)
"""
SUPPORT = """
def lists(rng):
    for _ in range(12):
        yield ([rng.randint(2, 50) for _ in range(rng.randint(2, 5))],)
def scores(rng):
    return [(score,) for score in range(50, 101, 2)]
"""
BANK = """
limits: {cpu: 200ms}
functions:
  total:
    groups:
      - {name: Empty, points: 1, cases: ["total([])"]}
      - {name: Lists, points: 6, generate: {with: lists}}
      - {name: Secret, points: 2, hidden: true, cases: ["total([7771, 1, 1, 1, 1, 1, 1])"]}
  letter:
    groups: [{name: Scores, points: 13, credit: proportional, generate: {with: scores}}]
  mirrored:
    groups:
      - {name: Plain, points: 1, cases: [mirrored('abba'), mirrored('abc'), mirrored('level')]}
      - {name: Capitals, points: 2, cases: [mirrored('Abba'), mirrored('Level'), mirrored('Abc')]}
      - {name: Spaces, points: 3, cases: [mirrored('top spot'), mirrored('a b c')]}
  biggest:
    groups:
      - {name: Lists, points: 2, generate: {with: lists}}
      - {name: Negative, points: 2, cases: ["biggest([-5, -2, -9])", "biggest([-8, -1])"]}
  spread:
    groups:
      - {name: Lists, points: 4, generate: {with: lists}}
      - {name: Single, points: 1, cases: ["spread([4])"]}
    design: [{calls: biggest, points: 1, during: ["spread([1, 2])"]}]
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with lesson_in(tmp_path_factory.mktemp("mistakes"), REFERENCE, BANK, SUPPORT) as made:
        yield made


@pytest.fixture(scope="module")
def judges(lesson):
    with judge_of(lesson.bank) as staff, judge_of(lesson.bank.with_name("bank.kit.json")) as kit:
        yield {"staff": staff, "kit": kit}


def found(judge, name, code):
    result = judge.grade(submission(code), only=[name])
    assert result.status == "graded", result.error
    return result.functions[name]


def examples(function):
    return [
        (mistake.cost, mistake.example and mistake.example.call) for mistake in function.mistakes
    ]


@pytest.mark.parametrize("who", ["staff", "kit"])
def test_a_crash_comes_before_an_edge_case_that_costs_less(judges, who):
    total = found(judges[who], "total", "def total(ns): return sun(ns) if ns else 1")
    assert [m.example.verdict for m in total.mistakes] == ["exception", "wrong_value"]
    text = function_text("total", total)
    assert text.index("NameError") < text.index("total([]) returned 1")
    assert ("costs 8 points" if who == "staff" else "costs at least 6 points") in text


def test_shrinking_does_not_slide_into_the_edge_case(lesson):
    total = lesson.answer("total", "def total(ns): return sum(ns[:2]) if ns else 1")
    assert examples(total) == [(8, total.counterexample), (1, "total([])")]
    assert total.counterexample.count(",") == 2


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("total", "def total(ns): return sum(ns) + 1"),
        ("total", "def total(ns): return 42"),
        ("total", "def total(ns): raise NotImplementedError"),
        ("biggest", "def biggest(ns): return ns[0]"),
        ("mirrored", "def mirrored(text): return text == text[1:]"),
    ],
)
def test_one_slip_in_several_groups_is_one_mistake(lesson, name, code):
    function = lesson.answer(name, code)
    assert [m.cost for m in function.mistakes] == [function.max_score - function.score]


def test_two_wrong_answers_of_one_kind_are_told_apart_by_their_inputs(lesson):
    mirrored = lesson.answer("mirrored", "def mirrored(text): return text == text[::-1]")
    (spaces_cost, spaces), (capitals_cost, capitals) = examples(mirrored)
    assert (spaces_cost, capitals_cost) == (3, 2)
    assert (" " in spaces, spaces.islower()) == (True, True)
    assert (" " in capitals, capitals.islower()) == (False, False)


def test_three_mistakes_are_shown_and_a_cheap_crash_is_one_of_them(lesson):
    code = "def letter(score): return 'FFFFFAAAAA'[score // 10]"
    letter = lesson.answer("letter", code)
    shown = [m.example.verdict for m in letter.mistakes if m.example]
    assert shown == ["wrong_value", "wrong_value", "exception"]
    assert sum(m.cost for m in letter.mistakes) == letter.max_score - letter.score == 10.5
    assert "2 more mistakes cost 5 points." in function_text("letter", letter)


def test_a_hidden_mistake_has_its_cost_and_nothing_of_its_case(lesson):
    code = "def total(ns):\n if len(ns) > 6: raise ValueError(ns)\n return sum(ns) if ns else 1"
    result = lesson.result(submission(code), only=["total"])
    assert examples(result.functions["total"]) == [(2, None), (1, "total([])")]
    seen = for_student(result)
    assert 'the hidden group "Secret"' in function_text("total", seen.functions["total"])
    assert b"7771" not in to_json(seen)
    assert b"raises ValueError" not in to_json(seen)


def test_equal_causes_have_equal_keys_whatever_else_is_wrong(judges):
    def keys(body):
        total = found(judges["staff"], "total", f"def total(ns):\n    return {body}")
        return {cause.title: cause.key for cause in causes_of(total)}

    title = "total([]) returned 1, but should return 0."
    assert keys("sum(ns) or 1")[title] == keys("sun(ns) if ns else 1")[title]
    others = ["sum(ns) or 2", "sun(ns)", "add(ns)", "ns + 1", "ns / 1", "1"]
    assert len({key for body in [*others, "sum(ns) or 1"] for key in keys(body).values()}) == 7


WRONG_HELPER = "def biggest(ns): return max(ns) + 100\n"


def test_what_remains_with_a_right_helper_is_shown_with_its_result(judges):
    code = WRONG_HELPER + "def spread(ns): return biggest(ns) - ns[0]"
    example = found(judges["staff"], "spread", code).example
    assert example.message == (
        "With a right biggest in place of yours, spread([3, 2]) returned 0, but should return 1."
    )
    assert example.once_right == ("biggest",)


def test_the_helpers_share_is_left_out_even_where_every_case_fails_either_way(judges):
    code = WRONG_HELPER + "def spread(ns): return biggest(ns) + min(ns)"
    example = found(judges["staff"], "spread", code).example
    assert example.once_right == ("biggest",)
    assert int(example.difference.actual) < 100


def test_text_from_a_run_with_a_right_helper_is_not_shown(judges):
    code = WRONG_HELPER + "def spread(ns): return 'LE' + 'AK' if biggest(ns) < 99 else -1"
    result = judges["staff"].grade(submission(code))
    assert "With a right biggest" in result.functions["spread"].summary
    assert b"LEAK" not in to_json(for_student(result))


def test_a_kit_shows_a_failure_that_comes_before_any_call_to_the_wrong_helper(judges):
    code = WRONG_HELPER + "def spread(ns): return ns[1] * 0 + biggest(ns) - min(ns)"
    spread = found(judges["kit"], "spread", code)
    assert spread.summary.startswith("spread([4]) raised IndexError")
    assert [group.status for group in spread.groups] == ["unchecked", "failed"]
    assert (spread.score, spread.unchecked) == (1, 4)
    assert found(judges["staff"], "spread", code).score == 5


def test_in_a_kit_a_nearly_right_helper_does_not_hide_its_callers_failure(judges):
    helper = "def biggest(ns): return 0 if ns == [-8, -1] else max(ns)\n"
    caller = "def spread(ns): return biggest(ns) - ns[0]"
    spread = found(judges["kit"], "spread", helper + caller)
    assert "biggest may be the only cause" in spread.summary
    assert spread.example.message in function_text("spread", spread)
    assert found(judges["kit"], "spread", WRONG_HELPER + caller).example is None


@pytest.mark.parametrize(
    ("helper", "call"),
    [
        ("def biggest(ns, n): return max(ns)", "biggest(ns, 3)"),
        ("def bigest(ns): return 0", "bigest(ns)"),
    ],
)
def test_a_caller_is_told_that_its_call_must_change_with_the_helper(judges, helper, call):
    spread = found(judges["staff"], "spread", f"{helper}\ndef spread(ns): return {call} - min(ns)")
    assert spread.notes[-1].message.endswith("define it as biggest(ns), change this call too.")
    assert (spread.score, spread.notes[-1].at.line) == (6, 2)
    assert "right" not in function_text("spread", spread)


def test_the_excerpt_has_the_students_own_helpers_and_marks_the_line_that_failed(lesson):
    code = (
        "def unused(): pass\ndef add(a, b):\n    return a + c\ndef total(ns): return add(*ns[:2])"
    )
    result = lesson.result(submission(code), only=["total"])
    assert [helper.name for helper in result.functions["total"].own_helpers] == ["add"]
    assert '<mark data-n="3"' in student_page(result).partition("It uses add, from line 2")[2]


def test_a_syntax_error_comes_before_the_name_error_that_it_causes(lesson):
    code = "def total(ns):\n    def add(ns):\n    return sum(ns)\ndef total(ns): return add(ns)"
    total = lesson.answer("total", code)
    text = function_text("total", total)
    assert "syntax error on line 3" in total.summary
    assert text.index("syntax error") < text.index("NameError")


def test_a_caller_that_never_calls_its_wrong_helper_is_run_once(lesson, monkeypatch):
    from grader.judge import follow_through

    runs = []

    def counted(workers, run, *args, **kwargs):
        runs.append(run.spec.function.name)
        return run_function(workers, run, *args, **kwargs)

    run_function = follow_through.run_function
    monkeypatch.setattr(follow_through, "run_function", counted)
    with judge_of(lesson.bank) as judge:
        spread = found(
            judge, "spread", WRONG_HELPER + "def spread(ns):\n  while ns[1:]: pass\n  return 0"
        )
    assert (runs, spread.score) == (["biggest", "spread"], 1)


def test_a_tour_that_wraps_is_not_hidden_behind_the_smallest_board():
    code = """
    def isKingsTour(board):
        n = len(board)
        at = {v: (r, c) for r, row in enumerate(board) for c, v in enumerate(row)}
        return all(
            k in at and k + 1 in at
            and all((a - b) % n in (0, 1, n - 1) for a, b in zip(at[k], at[k + 1]))
            for k in range(1, n * n)
        )
    """
    with judge_of(SUDOKU) as judge:
        tour = found(judge, "isKingsTour", code)
    reasons = [mistake.example.reason for mistake in tour.mistakes]
    assert ["does not touch" in reasons[0], "out of range" in reasons[1]] == [True, True]
    assert 4 < tour.score < 19


def test_a_comprehension_is_not_counted_as_a_call(lesson):
    total = lesson.answer("total", "def total(ns): return sum(ns[i + 1] for i in range(len(ns)))")
    text = function_text("total", total)
    assert "IndexError" in text and "more call" not in text


def test_the_helpers_of_a_huge_definition_are_found(lesson):
    code = "def add(ns): return -1\ndef total(ns):\n    data = %s\n    return add(ns)"
    total = lesson.answer("total", code % ([1] * 20_000))
    assert [helper.name for helper in total.own_helpers] == ["add"]


def test_one_mistake_is_not_split_by_the_small_counts_that_were_expected(tmp_path):
    cases = ", ".join(f"odd({n})" for n in range(10))
    bank = f"functions: {{odd: {{groups: [{{name: All, points: 1, cases: [{cases}]}}]}}}}"
    with lesson_in(tmp_path, "def odd(n): return (n + 1) // 2", bank, "") as made:
        assert len(made.answer("odd", "def odd(n): return n // 2").mistakes) == 1

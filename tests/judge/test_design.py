import pytest
from helpers import ROOT, SUDOKU, graded, judge_of, make_bank, submission

MODEL = (ROOT / "reference" / "sudoku.py").read_text(encoding="utf-8")
OWN_CHECK = """
def ok(values):
    filled = [v for v in values if v != 0]
    return len(set(filled)) == len(filled) and all(1 <= v <= len(values) for v in filled)
"""


@pytest.fixture(scope="module")
def design():
    """The result of a function that replaces the model answer's."""
    with judge_of(SUDOKU) as judge:

        def result_of(name, code):
            work = submission(f"{MODEL}\n{OWN_CHECK}\n{code}\n")
            return judge.grade(work, only=[name], detail="marks").functions[name]

        yield result_of


HONEST_ROWS = {
    "copy": "def isLegalRow(b, r): return areLegalValues(list(b[r]))",
    "keyword": "def isLegalRow(b, r): return areLegalValues(values=b[r])",
    "alias": "check = areLegalValues\ndef isLegalRow(b, r): return check(b[r])",
    "default argument": "def isLegalRow(b, r, f=areLegalValues): return f(b[r])",
    "table": "T = {'x': areLegalValues}\ndef isLegalRow(b, r): return T['x'](b[r])",
    "closure": "def make(f): return lambda b, r: f(b[r])\nisLegalRow = make(areLegalValues)",
    "partial": (
        "import functools\nf = functools.partial(areLegalValues)\n"
        "def isLegalRow(b, r): return f(b[r])"
    ),
    "map": "def isLegalRow(b, r): return all(map(areLegalValues, [b[r]]))",
    "own helper": "def via(v): return areLegalValues(v)\ndef isLegalRow(b, r): return via(b[r])",
    "tuple, reversed": "def isLegalRow(b, r): return areLegalValues(tuple(b[r][::-1]))",
    "branches": (
        "def isLegalRow(b, r):\n if areLegalValues(b[r]) == False: return False\n return True"
    ),
    "every row": "def isLegalRow(b, r): return [areLegalValues(x) for x in b][r]",
    "memoised": (
        "memo = {}\ndef isLegalRow(b, r):\n key = tuple(b[r])\n"
        " if key not in memo: memo[key] = areLegalValues(b[r])\n return memo[key]"
    ),
    "decorated helper": (
        "def logged(f):\n def inner(*a): return f(*a)\n return inner\n"
        "areLegalValues = logged(areLegalValues)\ndef isLegalRow(b, r): return areLegalValues(b[r])"
    ),
    "cached helper": (
        "import functools\nplain = areLegalValues\n"
        "@functools.cache\ndef cached(t): return areLegalValues(list(t))\n"
        "def isLegalRow(b, r): return cached(tuple(b[r]))"
    ),
    "thread": (
        "from concurrent.futures import ThreadPoolExecutor as P\ndef isLegalRow(b, r):\n"
        " with P(1) as p: return p.submit(areLegalValues, b[r]).result()"
    ),
}


@pytest.mark.parametrize("style", HONEST_ROWS)
def test_no_honest_way_to_reach_a_helper_loses_marks(design, style):
    result = design("isLegalRow", HONEST_ROWS[style])
    assert (result.design, result.score) == ("ok", result.max_score), result.summary


TOKEN_ROWS = {
    "none": ("return ok(b[r])", "made"),
    "comment and string": ("'areLegalValues(b[r])'; return ok(b[r])  # areLegalValues", "made"),
    "dead code": ("return ok(b[r]) if True else areLegalValues(b[r])", "made"),
    "constant argument": ("return areLegalValues([0]) and ok(b[r])", "arguments"),
    "another row": ("areLegalValues(b[0]); return ok(b[r])", "arguments"),
    "answer dropped": ("areLegalValues(b[r]); return ok(b[r])", "obeyed"),
    "answer outvoted": ("return areLegalValues(b[r]) or ok(b[r])", "obeyed"),
}


@pytest.mark.parametrize("style", TOKEN_ROWS)
def test_a_token_call_earns_the_cases_but_not_the_design(design, style):
    body, level = TOKEN_ROWS[style]
    result = design("isLegalRow", f"def isLegalRow(b, r): {body}")
    assert (result.design, result.rules[0].level, result.score) == ("violated", level, 7)
    assert result.summary == result.rules[0].message


def test_a_constant_answer_does_not_count_as_obeying(design):
    result = design("isLegalRow", "def isLegalRow(b, r): areLegalValues(b[r]); return False")
    assert (result.design, result.score) == ("violated", 0)


def test_the_message_names_the_indexes_that_are_never_checked(design):
    result = design(
        "isLegalSudoku",
        "def isLegalSudoku(b):\n n = len(b)\n"
        " return (all(isLegalRow(b, i) and isLegalCol(b, i) for i in range(n))\n"
        "  and all(isLegalBlock(b, i) for i in range(isqrt(n))))",
    )
    assert [rule.status for rule in result.rules] == ["passed", "passed", "failed"]
    assert result.rules[2].message.startswith("isLegalSudoku never checks blocks 3 to 8")


def test_each_call_is_forced_in_turn(design):
    result = design(
        "isLegalSudoku",
        "def isLegalSudoku(b):\n for i in range(len(b)):\n"
        "  good = isLegalRow(b, i)\n"
        "  if not (ok(b[i]) and isLegalCol(b, i) and isLegalBlock(b, i)): return False\n"
        " return good",
    )
    assert [rule.level for rule in result.rules] == ["obeyed", "", ""]
    assert "isLegalRow(board, 0) returns False" in result.rules[0].message


def test_a_wrong_helper_cannot_make_its_caller_look_guilty(design):
    result = design("isLegalSudoku", "def isLegalRow(b, r): return False")
    assert (result.design, result.score, result.blamed_on) == ("ok", 20, "isLegalRow")


def test_returning_1_for_true_costs_the_cases_and_not_the_design_as_well(design):
    result = design("isLegalRow", "def isLegalRow(b, r): return int(areLegalValues(b[r]))")
    assert (result.design, result.score) == ("ok", 3)


def test_design_is_null_where_the_function_cannot_run(design):
    result = design("isLegalRow", "def isLegalRow(b, r): return areLegalValues(b[r + 99])")
    assert (result.design, result.rules[0].status, result.score) == (None, "not_run", 0)


def test_a_helper_in_another_file_is_seen_and_during_may_be_left_out(tmp_path):
    bank = make_bank(
        tmp_path,
        "def even(n): return n % 2 == 0\ndef all_even(ns): return all(map(even, ns))",
        """
        functions:
          all_even:
            groups: [{name: A, points: 1, cases: ["all_even([1, 2])", "all_even([2, 4, 6])"]}]
            design: [{calls: even, points: 1, obeys: false}]
        """,
    )
    main = "from tools import even\ndef all_even(ns): return not [n for n in ns if not even(n)]"
    assert graded(bank, main, tools="def even(n): return not n & 1").score == 2
    assert graded(bank, "def all_even(ns): return not any(n & 1 for n in ns)").score == 1


@pytest.mark.parametrize(
    "body",
    ["print(areLegalValues(b[r]))", "return str(areLegalValues(b[r]))"],
)
def test_handing_the_answer_over_wrongly_still_counts_as_going_by_it(design, body):
    result = design("isLegalRow", f"def isLegalRow(b, r): {body}")
    assert (result.design, result.score) == ("ok", 3)


@pytest.mark.parametrize(
    "body", ["return not areLegalValues(b[r])", "print(areLegalValues(b[r])); return ok(b[r])"]
)
def test_turning_the_answer_round_or_only_printing_it_does_not(design, body):
    assert design("isLegalRow", f"def isLegalRow(b, r): {body}").design == "violated"


def test_an_extra_rule_of_the_students_own_costs_cases_only(design):
    code = "right = isLegalSudoku\ndef isLegalSudoku(b): return right(b) and all(map(all, b))"
    assert design("isLegalSudoku", code).design == "ok"


def test_a_slip_in_the_arithmetic_does_not_cost_the_design(tmp_path):
    helper = "def cost(n): return 3 * n\n"
    bank = make_bank(
        tmp_path,
        helper + "def bill(ns): return sum(map(cost, ns))",
        """
        functions:
          bill:
            groups: [{name: A, points: 2, cases: ["bill([1, 2])"]}]
            design: [{calls: cost, points: 1, during: ["bill([1, 2])"], obeys: 100}]
        """,
    )
    assert graded(bank, helper + "def bill(ns): return 1 + sum(map(cost, ns))").score == 1
    token = "def bill(ns): list(map(cost, ns)); return 3 * sum(ns)"
    assert graded(bank, helper + token).score == 2


@pytest.mark.parametrize(
    ("use", "score"), [("isLegalBlock(b, i // n * n, i % n * n)", 20), ("own(i)", 18)]
)
def test_a_helper_with_the_wrong_parameters_need_only_be_called(design, use, score):
    code = f"""
def isLegalBlock(b, top, left):
    n = int(len(b) ** 0.5)
    return areLegalValues([b[top + i // n][left + i % n] for i in range(n * n)])
def isLegalSudoku(b):
    n = int(len(b) ** 0.5)
    own = lambda k: ok([b[k // n * n + i // n][k % n * n + i % n] for i in range(n * n)])
    return all(isLegalRow(b, i) and isLegalCol(b, i) and {use} for i in range(n * n))
"""
    assert design("isLegalSudoku", code).score == score


def test_three_nested_loops_over_the_largest_board_keep_their_marks(design):
    code = """
def isLegalSudoku(b):
    each = range(len(b))
    triples = ((r, c, k) for r in each for c in each for k in each)
    return all(isLegalRow(b, r) and isLegalCol(b, c) and isLegalBlock(b, k) for r, c, k in triples)
"""
    assert design("isLegalSudoku", code).score == 20

import pytest
from helpers import judge_of, make_bank, submission

REFERENCE = """
def area(width, height): return width * height
def greet(name, greeting="Hello"): return f"{greeting}, {name}"
def exact(count): return count
"""
BANK = """
functions:
  area:
    groups: [{name: A, points: 1, cases: ["area(2, 3)", "area(width=1, height=5)"]}]
  greet:
    groups: [{name: A, points: 1, cases: ["greet('Ada')", "greet('Ada', 'Hi')"]}]
  exact:
    exact_names: true
    groups: [{name: A, points: 1, cases: [exact(1)]}]
"""
WRAPS = (
    "import functools\ndef deco(f):\n @functools.wraps(f)\n"
    " def inner({}): return f({})\n return inner\n"
)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("bank"), REFERENCE, BANK)) as judge:
        yield lambda name, code: judge.grade(submission(code), only=[name]).functions[name]


@pytest.mark.parametrize(
    "code",
    [
        "def area(w, h): return w * h",
        "def area(w, h, unit=1, *, debug=False): return w * h * unit",
        "area = lambda w, h: w * h",
        "def area(*sides, **named): a, b = *sides, *named.values(); return a * b",
        "import functools\n@functools.lru_cache\ndef area(w, h): return w * h",
        WRAPS.format("*a, **k", "*a, **k") + "@deco\ndef area(w, h): return w * h",
        WRAPS.format("*a, **k", "1, *a, **k")
        + "@deco\ndef area(u, width, height): return width * height",
        "class A:\n def __call__(self, w, h): return w * h\narea = A()",
        "def area(w): return 0\ndef area(w, h): return w * h",
    ],
)
def test_any_callable_that_takes_the_calls_will_do(found, code):
    result = found("area", code)
    assert (result.signature, result.score) == ("ok", 1), result.summary


@pytest.mark.parametrize(
    ("name", "code", "state", "words"),
    [
        (
            "area",
            "def other(): pass",
            "missing",
            "area is not defined in hw.py. Define it as area(",
        ),
        ("area", "def Area(w, h): pass", "missing", 'Did you mean "area" where you wrote "Area"?'),
        ("area", "def areas(w, h): pass", "missing", "Did you mean"),
        ("area", "def main():\n  def area(w, h): pass", "missing", "on line 2 is indented"),
        ("area", "def area(w, h) return 1", "missing", "syntax error on line 1"),
        ("area", "area = 6", "mismatch", "an int value, not a function"),
        ("area", "def area(w): pass", "mismatch", "takes 1 parameter, but should take 2"),
        ("area", "def area(w, h, d): pass", "mismatch", "takes 3 parameters, but should take 2"),
        ("area", "def area(w, h, *, d): pass", "mismatch", "no default value for d"),
        ("area", WRAPS.format("*a", "*a") + "@deco\ndef area(w): pass", "mismatch", "1 parameter"),
        ("greet", "def greet(a, b): pass", "mismatch", "no default value for b"),
        ("exact", "def exact(n): return n", "mismatch", "count in place of n"),
    ],
)
def test_each_way_to_miss_the_signature_has_its_own_words(found, name, code, state, words):
    result = found(name, code)
    assert (result.signature, result.score, result.groups[0].status) == (state, 0, "not_run")
    assert words in result.summary


def test_a_students_own_test_is_not_taken_for_a_near_miss(found):
    assert "Did you mean" not in found("greet", "def testgreet(): pass").summary


@pytest.mark.parametrize(
    ("body", "verdict", "words"),
    [
        (
            "return True",
            "wrong_type",
            "returned True (a Boolean), but should return 1 (an integer)",
        ),
        ("pass", "no_return", "returned None, but should return 1"),
        ("print(count)", "printed_instead", "Use return instead of print"),
        ("return count + 1", "wrong_value", "exact(1) returned 2, but should return 1."),
        ("return [][count]", "exception", "raised IndexError: list index out of range"),
    ],
)
def test_results_are_judged_strictly_and_explained(found, body, verdict, words):
    (case,) = found("exact", f"def exact(count):\n    {body}").groups[0].cases
    assert case.verdict == verdict
    assert words in case.message


def test_a_traceback_has_the_students_frames_only_with_their_source(found):
    code = (
        "import json\ndef parse(text):\n    return json.loads(text)\n"
        "def exact(count):\n    parse('{')"
    )
    frames = found("exact", code).example.frames
    assert [(f.line, f.function, f.text.strip()) for f in frames] == [
        (5, "exact", "parse('{')"),
        (3, "parse", "return json.loads(text)"),
    ]

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lesson import lesson_in

from grader.judge.feedback.figures import difference
from grader.values.compare import same
from grader.values.comparison import STRICT, Comparison

# name: (the reference's answer, what the bank says of its one group)
TASKS = {
    "third": ("1 / 3", ""),
    "rough": ("{'mean': [1 / 3, (2.0, 2 / 3)]}", "compare: {tolerance: 0.01}"),
    "percent": ("1000.0", "compare: {relative: 0.01}"),
    "exactly": ("0.3", "compare: {tolerance: 0}"),
    "undefined": ("[float('nan'), float('inf')]", ""),
    "whole": ("4", ""),
    "number": ("4", "compare: {numbers: any}"),
    "letters": ("{'a', 'b', 'c'}", ""),
    "counts": ("{'a': 1, 'b': 2}", ""),
    "raw": ("b'ab'", ""),
    "ratio": ("Fraction(1, 3)", ""),
    "money": ("Decimal('1.10')", ""),
    "ordered": ("[1, 2, 3]", ""),
    "pairs": ("[(1, 2), (1, 2), (3, 4)]", "compare: {order: any}"),
    "subsets": ("[[], [1], [1, 2]]", "compare: {order: any-nested}"),
    "roots": ("[1.0, 1.1]", "compare: {order: any, tolerance: 0.1}"),
    "series": ("[0, 1, 2]", "compare: {sequences: any}"),
    "finite": ("(n for n in range(3))", ""),
    "endless": ("itertools.count(0, 2)", "compare: {take: 5}"),
    "matrix": ("numpy.eye(2)", ""),
    "text": ("'Hello, Ada'", ""),
    "relaxed": ("'Hello,  Ada\\n'", "compare: {case: ignore, whitespace: collapse}"),
    "poem": ("'roses\\nviolets\\n'", "compare: {whitespace: trailing}"),
}
IMPORTS = "import itertools\nfrom decimal import Decimal\nfrom fractions import Fraction\n"


def returning(name, answer):
    numpy = "    import numpy\n" * ("numpy" in answer)
    return f"{IMPORTS}def {name}():\n{numpy}    return {answer}\n"


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    reference = "".join(returning(name, answer) for name, (answer, _) in TASKS.items())
    reference += returning("dated", "'Made on 2031-01-02'")
    body = "functions:\n" + "".join(
        f"  {name}:\n    groups:\n      - {{name: All, points: 1, cases: [{name}()], {said}}}\n"
        for name, (_, said) in TASKS.items()
    )
    body += r"""  dated:
    groups:
      - name: All
        points: 1
        cases:
          - call: dated()
            matches: Made on \d{4}-\d\d-\d\d
"""
    with lesson_in(tmp_path_factory.mktemp("values"), reference, body) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("third", "1 - 2 / 3"),
        ("rough", "{'mean': [0.33, (2, 0.67)]}"),
        ("percent", "1009"),
        ("undefined", "[float('inf') - float('inf'), 1e999]"),
        ("whole", "numpy.int32(4)"),
        ("number", "4.0"),
        ("letters", "set('cabbac')"),
        ("counts", "__import__('collections').Counter('bab')"),
        ("raw", "'ab'.encode()"),
        ("ratio", "Fraction(2, 6)"),
        ("money", "Decimal('1.1')"),
        ("pairs", "[(3, 4), (1, 2), (1, 2)]"),
        ("subsets", "[[2, 1], [], [1]]"),
        ("roots", "[1.05, 0.95]"),
        ("series", "(0, 1, 2)"),
        ("series", "range(3)"),
        ("series", "(n for n in range(3))"),
        ("series", "numpy.arange(3)"),
        ("finite", "map(int, '012')"),
        ("endless", "(n * 2 for n in itertools.count())"),
        ("matrix", "numpy.array([[1, 0], [0, 1]])"),
        ("relaxed", "' HELLO, ada'"),
        ("poem", "'roses  \\nviolets'"),
        ("dated", "'Made on 1999-12-31'"),
    ],
)
def test_an_honest_answer_in_another_form_is_accepted(lesson, name, answer):
    lesson.accepts(name, returning(name, answer))


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("third", "0.333", "returned 0.333, but should return 0.3333333333333333."),
        ("third", "'0.3333333333333333'", "(a string), but should return 0.3333333333333333 (a f"),
        (
            "rough",
            "{'mean': [0.33, (2, 0.7)]}",
            "At ['mean'][1][1] it has 0.7, but should have 0.66",
        ),
        ("percent", "1011.0", "should return 1000.0, give or take 1%."),
        ("exactly", "0.1 + 0.2", "returned 0.30000000000000004, but should return 0.3."),
        ("undefined", "[0.0, 1e999]", "At [0] it has 0.0, but should have float('nan')."),
        ("whole", "4.0", "returned 4.0 (a float), but should return 4 (an integer)."),
        ("letters", "['a', 'b', 'c']", "(a list), but should return {'a', 'b', 'c'} (a set)."),
        ("letters", "{'a', 'b', 'd'}", "It lacks 'c', and has an extra 'd'."),
        ("counts", "{'b': 3, 'a': 1}", "At ['b'] it has 3, but should have 2."),
        ("counts", "{'a': 1}", "It lacks the key 'b'."),
        ("counts", "{'a': True, 'b': 2}", "At ['a'] it has True (a Boolean), but should have 1"),
        ("raw", "'ab'", "(a string), but should return b'ab' (a bytes object)."),
        ("ratio", "1 / 3", "(a float), but should return Fraction(1, 3) (a Fraction)."),
        ("money", "Decimal(1.1)", "but should return Decimal('1.10')."),
        ("ordered", "[3, 2, 1]", "The items are right, but their order is not."),
        ("ordered", "(1, 2, 3)", "(a tuple), but should return [1, 2, 3] (a list)."),
        ("ordered", "[1, 2]", "It has 2 items, but should have 3."),
        ("ordered", "map(int, '123')", "Wrap it in list(...)."),
        ("pairs", "[(3, 4), (1, 2), (3, 4)]", "It needs another (1, 2), and has an extra (3, 4)."),
        ("pairs", "[(4, 3), (1, 2), (1, 2)]", "in any order. It lacks (3, 4)"),
        ("roots", "[1.05, 0.85]", "has an extra 0.85"),
        ("finite", "[0, 1, 2]", "Use yield"),
        ("finite", "itertools.count()", "It goes on, but should end after 3 items."),
        ("finite", "(1 // n for n in range(3))", "raised ZeroDivisionError"),
        ("endless", "iter([0, 2, 4])", "It ends after 3 items, but should go on."),
        ("endless", "itertools.count(0, 3)", "At [1] it has 3, but should have 2."),
        ("matrix", "numpy.ones((2, 2))", "At [0][1] it has 1.0, but should have 0.0."),
        ("matrix", "numpy.array([1.0, 0, 0, 1])", "It has the shape (4,), but should have (2, 2)."),
        ("matrix", "[[1.0, 0.0], [0.0, 1.0]]", "(a list), but should return numpy.array("),
        ("text", "'hello, ada'", "Only the capitals differ."),
        ("text", "'Hello, Ada '", "Only the spaces or line ends differ."),
        ("text", "print('Hello, Ada')", "Use return instead of print."),
        ("relaxed", "'Hello,Ada'", "Only the spaces or line ends differ."),
        ("poem", "'roses \\nviolet\\n'", "Line 2 is 'violet', but should be 'violets'."),
        ("dated", "'Made on 1999-12-31!'", "(one right answer is 'Made on 2031-01-02')."),
    ],
)
def test_a_wrong_answer_is_refused_with_the_difference_that_counts(lesson, name, answer, message):
    lesson.refuses(name, returning(name, answer), message)


@pytest.mark.parametrize(
    ("expected", "actual", "how", "ours", "theirs"),
    [
        ([1 / 3, 5.0], [0.33, 6.0], Comparison(tolerance=0.01), "5.0]", "6.0]"),
        ({"a": 1, "b": 2}, {"b": 3, "a": 1}, STRICT, "2}", "3, 'a': 1}"),
        ([1, 2, 3], [3, 9, 1], Comparison(order="any"), "2, 3]", "9, 1]"),
        ([[1, 1], [1, 2]], [[1, 1], [1, 1]], STRICT, "2]]", "1]]"),
        ("a b\nc", "A  b \nd", Comparison(case="ignore", whitespace="collapse"), "c", "d"),
    ],
)
def test_the_caret_passes_over_what_the_bank_allows(expected, actual, how, ours, theirs):
    shown = difference("returned value", expected, actual, how)
    assert (shown.expected[shown.expected_at :], shown.actual[shown.actual_at :]) == (ours, theirs)


HASHABLE = (
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | st.text("aA \n", max_size=3)
)
VALUES = st.recursive(
    HASHABLE | st.sets(HASHABLE, max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(HASHABLE, inner, max_size=3)
    ),
    max_leaves=6,
)
WAYS = st.builds(
    Comparison,
    tolerance=st.sampled_from([None, 0.5]),
    order=st.sampled_from(["exact", "any", "any-nested"]),
    sequences=st.sampled_from(["exact", "any"]),
    case=st.sampled_from(["exact", "ignore"]),
    whitespace=st.sampled_from(["exact", "trailing", "collapse", "ignore"]),
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(VALUES, VALUES, WAYS)
def test_any_value_equals_itself_and_any_difference_can_be_shown(one, other, how):
    assert same(one, one, how)
    if not same(one, other, how):
        shown = difference("returned value", one, other, how)
        assert 0 <= shown.expected_at <= len(shown.expected)
        assert 0 <= shown.actual_at <= len(shown.actual)

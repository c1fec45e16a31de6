"""Which code rests on a set's order, and which answers quote an error that Python has reworded."""

import pytest

from grader.platforms.web.error_wording import reworded_errors
from grader.platforms.web.set_order import may_show_order, walks_a_set


@pytest.mark.parametrize(
    "code",
    [
        "best = max(set(words), key=words.count)",
        "def f(words):\n    seen = set(words)\n    for word in seen:\n        return word",
        "def f(a, b):\n    return (set(a) & set(b)).pop()",
        "first = next(iter({word.lower() for word in words}))",
        "print(', '.join(set(a).union(b)))",
        "class C:\n    def f(self):\n        self.seen: set = set()\n        print(*self.seen)",
    ],
)
def test_code_that_walks_a_set_is_recognised(code):
    assert walks_a_set(code)


@pytest.mark.parametrize(
    "code",
    [
        "for word in sorted(set(words)): print(word, max(set(word)))",
        "seen = set()\nfor word in words:\n    if word not in seen: seen.add(word)",
        "print(len(set(words)), 'for x in set(y)', stack.pop())",
        "def broken(:",
        pytest.param("total = len(set(words))" + " + 1" * 1500, id="long"),
    ],
)
def test_other_uses_of_a_set_excuse_nothing(code):
    assert not walks_a_set(code)


def test_only_text_and_tuples_may_show_an_order():
    assert all(map(may_show_order, ["a", (1, 2), [["a"]], {1: "a"}]))
    assert not any(map(may_show_order, [3, True, None, [[1]], {"a"}, {"a": 1}]))


def test_a_reworded_error_counts_only_in_a_line_that_is_wrong():
    old, new = "Error: float division by zero\nBye\n", "Error: division by zero\nBye\n"
    assert reworded_errors(old, new) == ["division by zero"]
    assert reworded_errors(new, new.replace("Bye", "bye")) == []
    assert reworded_errors(["math domain error"], ["expected a nonnegative input, got -1.0"])
    assert reworded_errors(None, None) == []

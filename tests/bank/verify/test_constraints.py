"""The one inference of "valid input", which shrinking, `verify` and `audit` share."""

import pytest

from grader.execution.staff_hooks import Hooks
from grader.judge.inputs.constraints import InputConstraints
from grader.model.plan import Case, Function, Group
from grader.values.request import Call

SORTED = [[2, 3, 7], [4, 5], [1, 6, 8, 9]]
PEOPLE = [[("F", 19), ("M", 35)], [("M", 23), ("F", 18), ("M", 30)]]
NESTED = [[1, [2, 3]], [[4], 5, 6]]
GRIDS = [[[1, 0], [0, 1]], [[0, 0, 0], [1, 2, 0], [0, 0, 0]]]


@pytest.mark.parametrize(
    ("known", "value", "validity"),
    [
        (SORTED, [1, 2], "valid"),
        (SORTED, [], "doubtful"),
        (SORTED, [2, 2], "doubtful"),
        (SORTED, [2, 1], "invalid"),
        (SORTED, [-1, 2], "invalid"),
        (SORTED, (1, 2), "invalid"),
        (SORTED, [1.5, 2.5], "invalid"),
        (PEOPLE, [("F", 1), ("F", 2)], "valid"),
        (PEOPLE, [("", 1), ("F", 2)], "invalid"),
        (PEOPLE, [("F", -1), ("F", 2)], "invalid"),
        (PEOPLE, [("F",), ("M",)], "invalid"),
        (NESTED, [1, [2, [3]]], "doubtful"),
        (GRIDS, [[0, 0], [0, 0]], "valid"),
        (GRIDS, [[0, 0], [0]], "invalid"),
        ([{"a": 1}, {"b": 2, "c": 0}], {"a": -1}, "invalid"),
    ],
)
def test_an_input_is_judged_by_what_the_banks_own_have_in_common(known, value, validity):
    cases = tuple(Case(request=Call("f", [one]).text(), expected=()) for one in known)
    function = Function(name="f", groups=(Group(name="all", points=1, cases=cases),))
    constraints = InputConstraints(function, Hooks(()))
    assert constraints.validity([value], {}) == validity
    assert constraints.allows([value], {}) == (validity == "valid")

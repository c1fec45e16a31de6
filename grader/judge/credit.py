"""The share of a group's points that its passing cases earn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from grader.model.plan import Case, Expected, Group, to_json
from grader.values.codec import decode
from grader.values.compare import same
from grader.values.comparison import STRICT

Share = int | Fraction  # of one case's marks: 1 if it passed, 0 if not, or what a custom check gave


def _compared_parts(case: Case) -> list[list[object]]:
    return [
        [decode(step.value), step.printed, step.message, step.prompts, step.raises, step.status]
        for step in case.expected
    ]


def _side_effects(case: Case) -> list[object]:
    return [(step.changed, step.files, step.pattern, step.drawn) for step in case.expected]


def _expect_alike(one: Case, other: Case) -> bool:
    """Tell whether a loose comparison takes the answer of one case for that of the other."""
    if _side_effects(one) != _side_effects(other) or len(one.expected) != len(other.expected):
        return False
    return all(
        same(ours, theirs, one.compare)
        for steps in zip(_compared_parts(one), _compared_parts(other), strict=True)
        for ours, theirs in zip(*steps, strict=True)
    )


def _as_judged(step: Expected) -> Expected:
    """Leave out the reference's own text where a pattern is what the case asks for."""
    if step.pattern is None:
        return step
    return Expected(pattern=step.pattern, raises=step.raises, status=step.status)


def answer_numbers(cases: Sequence[Case]) -> list[int]:
    """Number each case by its expected answer. The number is the first such case's position."""
    by_text: dict[bytes, int] = {}
    firsts: list[int] = []
    numbers = []
    for position, case in enumerate(cases):
        text = to_json(list(map(_as_judged, case.expected)))
        if text not in by_text:
            by_text[text] = position
            if case.compare != STRICT:
                alike = (first for first in firsts if _expect_alike(case, cases[first]))
                by_text[text] = next(alike, position)
            if by_text[text] == position:
                firsts.append(position)
        numbers.append(by_text[text])
    return numbers


def case_weights(group: Group) -> list[Fraction]:
    """Give the share of the group that rests on each case. The shares add up to one."""
    if total := sum(case.weight or 0 for case in group.cases):
        return [(case.weight or Fraction()) / total for case in group.cases]
    if not group.balanced:
        return [Fraction(1, len(group.cases))] * len(group.cases)
    numbers = answer_numbers(group.cases)
    sizes = Counter(numbers)
    weights = {number: Fraction(1, size * len(sizes)) for number, size in sizes.items()}
    return [weights[number] for number in numbers]


def shares_by_answer(group: Group, shares: Sequence[Share]) -> dict[int, list[Share]]:
    """Sort the cases' shares by the number of the answer that each case expects."""
    by_answer: dict[int, list[Share]] = {}
    for number, share in zip(answer_numbers(group.cases), shares, strict=True):
        by_answer.setdefault(number, []).append(share)
    return by_answer


def share_earned(group: Group, shares: Sequence[Share]) -> Fraction:
    """Give the share of a group's points that is earned, from the share that each case earned.

    Balanced credit averages the pass rate over the distinct answers. A constant passes the cases
    of one answer, so that much is taken off, and the rest is scaled to run from 0 to 1.
    """
    if group.proportional and group.cases[0].weight is not None:
        weighted = zip(case_weights(group), shares, strict=True)
        return sum((weight * share for weight, share in weighted), Fraction())
    if group.proportional:
        return Fraction(sum(shares), len(shares))
    if not group.balanced or min(shares) == 1 or max(shares) == 0:
        return Fraction(min(shares))
    rates = [Fraction(sum(own), len(own)) for own in shares_by_answer(group, shares).values()]
    return max(Fraction(), (sum(rates, Fraction()) - 1) / (len(rates) - 1))

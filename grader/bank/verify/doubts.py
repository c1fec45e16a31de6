"""Decide which new inputs put the bank in question, and not the students who fail them.

Students seldom agree on a mistake that the bank's own cases all miss. Where many of them differ
from the reference on one input, the likelier cause is that the task excludes that input, that it
has several right answers, or that the reference is wrong.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.execution.reference import ReferenceRunner
from grader.judge.inputs.constraints import Slot, parts_of_arguments
from grader.judge.inputs.traits import OFTEN_EXCLUDED, TRAITS
from grader.model.plan import Case, Function
from grader.values.request import Call, parse_call

_FEWEST_STUDENTS = 3
_SHARE_OF_CLASS = 1 / 3  # of those with full marks; more than this is much of the class
_FEWEST_INPUTS = 3  # disputed ones with a trait, before it is taken for their cause
_STALLS = 2  # reordered inputs on which the reference uses up a limit, after which none is tried
_LIKELIER = 4  # times as often must an input be disputed with the trait as without it


class _Trait(NamedTuple):
    """Something that tasks often exclude, such as a tie, at one place in an input."""

    slot: Slot
    words: str


class Doubt(NamedTuple):
    """The inputs of one function that are in question, by position among its new cases."""

    disputed: list[int]  # much of the class fails each of these
    alike: list[int]  # they share a trait with the disputed ones
    traits: list[str]  # such as "a repeated value in people", which no case of the bank has


def _value_traits(call: Call) -> set[_Trait]:
    by_slot = defaultdict(list)
    for slot, part in parts_of_arguments(call.values):
        by_slot[slot].append(part)
    return {
        _Trait(slot, trait)
        for slot, parts in by_slot.items()
        for trait in OFTEN_EXCLUDED
        if TRAITS[trait](parts)
    }


def _reordered(call: Call, position: int) -> Iterator[Call]:
    """Give the call again with the items of one argument in some other orders."""
    items = call.args[position]
    if type(items) in (list, tuple, str) and len(items) > 1:
        half = len(items) // 2
        for other in (items[::-1], items[1:] + items[:1], items[half:] + items[:half]):
            args = [*call.args[:position], other, *call.args[position + 1 :]]
            yield dataclasses.replace(call, args=args)


class _TraitFinder:
    def __init__(self, function: Function, reference: ReferenceRunner) -> None:
        self._function = function
        self._reference = reference
        self._stalls = 0

    def _depends_on_order(self, case: Case, call: Call, position: int) -> bool:
        """Say whether the reference answers otherwise in another order, as it does on a tie."""
        for other in _reordered(call, position):
            if self._stalls >= _STALLS:
                break
            (got,) = self._reference.run(self._function, other.text())
            self._stalls += got.fatal
            if got.end == "returned" and got.value != case.expected[0].value:
                return True
        return False

    def traits(self, case: Case) -> set[_Trait]:
        call = parse_call(case.request)
        if call is None:
            return set()
        ordered = (n for n in range(len(call.args)) if self._depends_on_order(case, call, n))
        return _value_traits(call) | {_Trait((n,), "a tie") for n in ordered}


def _described(function: Function, trait: _Trait) -> str:
    position = trait.slot[0]
    assert isinstance(position, int)
    names = [parameter.name for parameter in function.parameters or ()]
    name = names[position] if position < len(names) else f"argument {position + 1}"
    return f"{trait.words} in {name}"


def is_much_of_class(failed: int, asked: int) -> bool:
    return failed >= _FEWEST_STUDENTS and failed > asked * _SHARE_OF_CLASS


def doubt_about(
    function: Function, cases: Sequence[Case], disputed: Sequence[int], reference: ReferenceRunner
) -> Doubt:
    """Widen the disputed inputs to all that seem to break the same rule of the task.

    If ties are excluded, there are also ties on which most students happen to agree with the
    reference. The few who do not are no more wrong there.
    """
    if not disputed:
        return Doubt([], [], [])
    finder = _TraitFinder(function, reference)
    known = {t for group in function.groups for case in group.cases for t in finder.traits(case)}
    holders: dict[_Trait, set[int]] = defaultdict(set)
    for position, case in enumerate(cases):
        for trait in sorted(finder.traits(case) - known, key=repr):
            holders[trait].add(position)
    causes = _causes(holders, set(disputed), len(cases))
    alike = {position for trait in causes for position in holders[trait]}.difference(disputed)
    words = dict.fromkeys(_described(function, trait) for trait in causes)
    return Doubt(sorted(disputed), sorted(alike), list(words))


def _explains(having: set[int], disputed: set[int], among: set[int]) -> bool:
    """Say whether, among certain inputs, those with a trait are much more often disputed."""
    having, lacking = among & having, among - having
    hits = len(having & disputed)
    if not hits or hits < min(_FEWEST_INPUTS, len(having)):
        return False
    return hits * len(lacking) > _LIKELIER * len(lacking & disputed) * len(having)


def _causes(holders: Mapping[_Trait, set[int]], disputed: set[int], total: int) -> list[_Trait]:
    """Choose the traits that explain the disputed inputs, the one that explains most first.

    A trait that most of them have is judged among all inputs, since it may be the same cause under
    another name. A rarer one must explain something that is still unexplained.
    """
    causes, everything = [], set(range(total))
    unexplained = everything
    for trait in sorted(holders, key=lambda t: (-len(holders[t] & disputed), len(holders[t]))):
        is_common = len(holders[trait] & disputed) * 2 > len(disputed)
        if _explains(holders[trait], disputed, everything if is_common else unexplained):
            causes.append(trait)
            unexplained = unexplained - holders[trait]
    return causes

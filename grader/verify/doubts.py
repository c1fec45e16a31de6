"""Decide which new inputs put the bank in question, and not the students who fail them.

Students seldom agree on a mistake that the bank's own cases all miss. Where many of them differ
from the reference on one input, the likelier cause is that the task excludes that input, that it
has several right answers, or that the reference is wrong.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.inputs.constraints import Slot, parts_of_arguments
from grader.plan import Case, Function
from grader.request import parse_call
from grader.values.render import to_source

_FEWEST_STUDENTS = 3
_SHARE_OF_CLASS = 1 / 3  # of those with full marks; more than this is much of the class
_FEWEST_INPUTS = 3  # disputed ones with a trait, before it is taken for their cause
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


def _traits(case: Case) -> set[_Trait]:
    call = parse_call(case.request)
    by_slot = defaultdict(list)
    for slot, part in parts_of_arguments(call.values if call else []):
        by_slot[slot].append(part)
    found = set()
    for slot, parts in by_slot.items():
        if len(set(map(to_source, parts))) < len(parts):
            found.add(_Trait(slot, "a repeated value"))
        if any(type(part) in (int, float) and part == 0 for part in parts):
            found.add(_Trait(slot, "a zero"))
        if any(type(part) in (int, float) and part < 0 for part in parts):
            found.add(_Trait(slot, "a negative number"))
        if any(type(part) in (list, tuple, str, dict, set) and not part for part in parts):
            found.add(_Trait(slot, "an empty value"))
    return found


def _described(function: Function, trait: _Trait) -> str:
    position = trait.slot[0]
    assert isinstance(position, int)
    names = [parameter.name for parameter in function.parameters or ()]
    name = names[position] if position < len(names) else f"argument {position + 1}"
    return f"{trait.words} in {name}"


def is_much_of_class(failed: int, asked: int) -> bool:
    return failed >= _FEWEST_STUDENTS and failed > asked * _SHARE_OF_CLASS


def doubt_about(function: Function, cases: Sequence[Case], disputed: Sequence[int]) -> Doubt:
    """Widen the disputed inputs to all that seem to break the same rule of the task.

    If ties are excluded, there are also ties on which most students happen to agree with the
    reference. The few who do not are no more wrong there.
    """
    if not disputed:
        return Doubt([], [], [])
    known = {t for group in function.groups for case in group.cases for t in _traits(case)}
    holders: dict[_Trait, set[int]] = defaultdict(set)
    for position, case in enumerate(cases):
        for trait in sorted(_traits(case) - known, key=repr):
            holders[trait].add(position)
    causes = _causes(holders, set(disputed), len(cases))
    alike = {position for trait in causes for position in holders[trait]}.difference(disputed)
    words = dict.fromkeys(_described(function, trait) for trait in causes)
    return Doubt(sorted(disputed), sorted(alike), list(words))


def _causes(holders: Mapping[_Trait, set[int]], disputed: set[int], total: int) -> list[_Trait]:
    """Choose the traits that explain the disputed inputs, the one that explains most first."""
    causes, unexplained = [], set(range(total))
    for trait in sorted(holders, key=lambda t: (-len(holders[t] & disputed), len(holders[t]))):
        having, lacking = unexplained & holders[trait], unexplained - holders[trait]
        hits = len(having & disputed)
        if not hits or hits < min(_FEWEST_INPUTS, len(having)):
            continue
        if hits * len(lacking) > _LIKELIER * len(lacking & disputed) * len(having):
            causes.append(trait)
            unexplained = lacking
    return causes

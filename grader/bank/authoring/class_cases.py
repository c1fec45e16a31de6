"""Draft a scenario for each method of a class, looking only at what students must provide."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.bank.authoring.emit import DraftCase, DraftFunction, DraftGroup, DraftStep
from grader.bank.authoring.inspect_reference import Target
from grader.bank.authoring.reference_probe import ReferenceProbe, does_nothing, observed
from grader.execution.outcome import Outcome
from grader.judge.inputs.from_types import SMALL_SCALES, argument_sources, draw, type_guesses
from grader.values import render

_OPERATORS = {  # how each is written, given the object and the arguments
    "__str__": "str({0})",
    "__repr__": "repr({0})",
    "__len__": "len({0})",
    "__iter__": "list({0})",
    "__call__": "{0}({1})",
    "__getitem__": "{0}[{1}]",
    "__contains__": "{1} in {0}",
    "__eq__": "{0} == {1}",
    "__lt__": "{0} < {1}",
    "__add__": "{0} + {1}",
    "__sub__": "{0} - {1}",
    "__mul__": "{0} * {1}",
}
_GUESSES = 30  # for one method's arguments
_STALLS = 2  # calls that use up a limit, after which a method gets no more guesses


class _Use(NamedTuple):
    """A call of a method that works after certain steps."""

    name: str
    before: tuple[str, ...]
    source: str
    is_telling: bool  # what it returns or prints can be compared


def _argument_lists(target: Target) -> Iterator[str]:
    """Guess a call's arguments as source, starting with those of an example."""
    shown = [parameter.examples[0] for parameter in target.parameters if parameter.examples]
    required = [parameter for parameter in target.parameters if not parameter.is_optional]
    if shown and len(shown) >= len(required):
        yield ", ".join(map(render.to_source, shown))
    rng = random.Random(target.name)
    for kinds in type_guesses(target.parameters):
        for scale in SMALL_SCALES:
            args = draw(argument_sources(target.parameters, kinds, scale), rng)
            yield ", ".join(map(render.to_source, args))


class _ClassDrafter:
    def __init__(self, probe: ReferenceProbe, target: Target, notes: list[str]) -> None:
        self._probe = probe
        self._target = target
        self._notes = notes
        self._variable = "it" if target.name[0].islower() else f"{target.name.lower()}1"

    def _outcomes(self, steps: Sequence[str], *, again: bool = False) -> list[Outcome]:
        """Run steps, and give their outcomes if every one of them returns."""
        outcomes = self._probe.steps(steps, again=again, is_guess=True)
        works = len(outcomes) == len(steps) and all(got.end == "returned" for got in outcomes)
        return outcomes if works else []

    def _working(self, before: Sequence[str], options: Iterator[str]) -> tuple[str, Outcome] | None:
        """Find the first option that returns after these steps."""
        problem, stalls = "", self._probe.stalls
        tried: set[str] = set()
        for step in options:
            is_spent = self._probe.stalls - stalls >= _STALLS or self._probe.is_out_of_time
            if len(tried) >= _GUESSES or (tried and is_spent):
                break
            if step not in tried:
                tried.add(step)
                if outcomes := self._outcomes([*before, step]):
                    return step, outcomes[-1]
                problem = problem or self._probe.problem
        self._probe.problem = problem or self._probe.problem
        return None

    def _calls(self, method: Target, another: str) -> Iterator[str]:
        """Guess calls of a method. `another` makes a second object of the class."""
        form = _OPERATORS.get(method.name, f"{{0}}.{method.name}({{1}})")
        if len(method.parameters) == 1:
            (only,) = method.parameters
            if only.name == "other" or only.annotation.strip("'\"") in (self._target.name, "Self"):
                yield form.format(self._variable, another)
        for arguments in _argument_lists(method):
            yield form.format(self._variable, arguments)

    def _changes_object(self, before: Sequence[str], source: str) -> bool:
        """Say whether later steps need this one. If not, they should not fail along with it."""
        state = f"repr(getattr({self._variable}, '__dict__', None))"
        outcomes = self._outcomes([*before, state, f"_ = {source}", state])
        if not outcomes:
            return False
        first, _, last = (render.scrub_volatile(got.value) for got in outcomes[-3:])
        return first != last

    def _uses(self, made: str) -> list[_Use]:
        """Call each method in turn on one object. One that fails is tried again at the end."""
        steps, uses = [made], []
        methods = self._target.methods or ()
        waiting = [m for m in methods if m.name in _OPERATORS or not m.name.startswith("_")]
        for is_last_try in (False, True):
            methods, waiting = tuple(waiting), []
            for method in methods:
                stalls = self._probe.stalls
                found = self._working(steps, self._calls(method, made.partition(" = ")[2]))
                if found is None:
                    is_hopeless = self._probe.stalls > stalls or self._probe.is_out_of_time
                    if is_last_try or is_hopeless:
                        why = f"On simple inputs, {self._probe.problem}."
                        self._notes.append(f"write cases for {method.name}. {why}")
                    else:
                        waiting.append(method)
                    continue
                source, got = found
                is_telling = not does_nothing(got) and self._probe.can_compare(got)
                uses.append(_Use(method.name, tuple(steps), source, is_telling))
                if does_nothing(got) or self._changes_object(steps, source):
                    steps.append(f"_ = {source}")
        return uses

    def _attributes(self, made: str) -> list[str]:
        """Write a step for each attribute that a student's object must have and that holds data."""
        methods = {method.name for method in self._target.methods or ()}
        found = []
        for name in self._target.attributes:
            look = f"{self._variable}.{name}"
            outcomes = [] if name in methods else self._outcomes([made, look])
            if outcomes and self._probe.can_compare(outcomes[-1]):
                found.append(look)
        return found

    def _showing_effect(self, use: _Use, looks: Sequence[str]) -> str | None:
        """Find a step whose answer shows whether a method that returns nothing was called."""
        for look in looks:
            after = self._outcomes([*use.before, f"_ = {use.source}", look])
            if after:
                without = self._outcomes([*use.before, look])
                if not without or observed(without[-1]) != observed(after[-1]):
                    return look
            if self._probe.is_out_of_time:
                break
        return None

    def _case(self, steps: Sequence[str]) -> DraftCase | None:
        """Make a scenario, if the reference answers it the same way twice."""
        answer = tuple(map(observed, self._outcomes(steps)))
        if not answer or answer != tuple(map(observed, self._outcomes(steps, again=True))):
            return None
        return DraftCase(tuple(map(DraftStep, steps)), False, answer)

    def groups(self) -> Iterator[DraftGroup]:
        target = self._target
        options = (f"{self._variable} = {target.name}({a})" for a in _argument_lists(target))
        found = self._working([], options)
        if found is None:
            why = f"On simple inputs, {self._probe.problem}."
            self._notes.append(f"write cases that make one. {why}")
            return
        made = found[0]
        attributes = self._attributes(made)
        if attributes and (case := self._case([made, *attributes])):
            yield DraftGroup(f"A new {target.name}", 1, (case,))
        uses = self._uses(made)
        looks = [*attributes, *(use.source for use in uses if use.is_telling)]
        for use in uses:
            case = None
            if use.is_telling:
                # The second call shows what the first has changed.
                twice = [*use.before, use.source, use.source, *attributes]
                is_operator = use.name in _OPERATORS and use.name != "__call__"
                case = None if is_operator else self._case(twice)
                case = case or self._case([*use.before, use.source, *attributes])
            elif look := self._showing_effect(use, looks):
                case = self._case([*use.before, f"_ = {use.source}", look])
            if case:
                yield DraftGroup(use.name, 1, (case,))
            elif use.name not in target.attributes:  # or else an example covers it
                why = "No fair and repeatable way was found to see what it does."
                self._notes.append(f"write cases for {use.name}. {why}")


def draft_class(
    probe: ReferenceProbe, target: Target, written: list[DraftCase], notes: list[str]
) -> DraftFunction:
    """Draft a class's groups: its doctests, which are `written`, and one for each method."""
    groups = [DraftGroup("Examples", 2, tuple(written))] if written else []
    groups += _ClassDrafter(probe, target, notes).groups()
    if not groups and not notes:
        notes.append("write its cases. No example shows which attributes it must have.")
    return DraftFunction(target.name, groups=tuple(groups))

"""Guess inputs for a function, and keep those that the reference is seen to answer."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from grader.bank.authoring.emit import (
    GENERATED,
    DraftCase,
    DraftFunction,
    DraftGenerator,
    DraftGroup,
    DraftStep,
    generator_name,
)
from grader.bank.authoring.examples import shows_whole_answer
from grader.bank.authoring.inspect_reference import Target
from grader.bank.authoring.reference_probe import ReferenceProbe, does_nothing, observed
from grader.bank.cases import stream
from grader.execution.outcome import Outcome
from grader.judge.inputs.from_types import (
    argument_sources,
    draw,
    is_known,
    scales_for,
    type_guesses,
)
from grader.values import render
from grader.values.request import Call

_WRITTEN = 3  # examples beside a generator, where there are no doctests
_WRITTEN_ALONE = 9  # examples where there is no generator either
_TRIED = 3 * GENERATED
_SAMPLED = 6  # inputs tried first, to see whether the types fit at all
_STALLS = 4  # calls that use up a limit, after which no more types are guessed


class _Unsuitable(Exception):
    """No other inputs would help. The message says why."""


class _Answered(NamedTuple):
    call: Call
    got: Outcome


class _Attempt(NamedTuple):
    """What the reference made of random arguments of certain types and sizes."""

    sources: tuple[str, ...]  # Python that draws each argument
    answered: list[_Answered]
    is_complete: bool  # every input got an answer

    @property
    def variety(self) -> int:
        return len({observed(one.got) for one in self.answered})

    @property
    def makes_a_generator(self) -> bool:
        drawn = {observed(one.got) for one in self.answered[:GENERATED]}
        return self.is_complete and len(drawn) > 1


def _attempt(probe: ReferenceProbe, target: Target, sources: tuple[str, ...]) -> _Attempt | None:
    rng = random.Random(stream(0, target.name, generator_name(target.name)))
    count = _TRIED if sources else 1
    calls = [probe.call(target.name, draw(sources, rng)) for _ in range(min(count, _SAMPLED))]
    stalls = probe.stalls
    outcomes = probe.answers(calls, target.raises)
    if any(outcomes) and probe.stalls == stalls and count > _SAMPLED:
        calls += [probe.call(target.name, draw(sources, rng)) for _ in range(count - _SAMPLED)]
        outcomes += probe.answers(calls[_SAMPLED:], target.raises)
    answered = [_Answered(call, got) for call, got in zip(calls, outcomes, strict=False) if got]
    # A wrong guess of the types may work by luck now and then.
    is_guess = not all(map(is_known, target.parameters[: len(sources)]))
    is_luck = is_guess and len(answered) * 3 < count * 2
    if is_luck or sum(one.got.end == "returned" for one in answered) * 4 < count:
        if len(answered) == count:
            probe.problem = "the reference refuses nearly every one"
        return None
    if not all(probe.can_compare(one.got) for one in answered):
        raise _Unsuitable("It returns a function or an object, so a case must say how to use that.")
    return _Attempt(sources, answered, len(answered) == count)


def _best_attempt(probe: ReferenceProbe, target: Target) -> _Attempt | None:
    """Find the likeliest types that work, and the widest scale on which every input does."""
    for parameter in target.parameters:
        if parameter.is_built and not parameter.is_optional and not is_known(parameter):
            raise _Unsuitable(f"No random value can stand for {parameter.name}.")
    problem = ""
    for kinds in type_guesses(target.parameters):
        usable = []
        for scale in scales_for(target.parameters):
            if probe.is_out_of_time:
                break
            attempt = _attempt(probe, target, argument_sources(target.parameters, kinds, scale))
            if attempt and (attempt.makes_a_generator or not kinds):
                return attempt
            if attempt:
                usable.append(attempt)
        if usable:
            return max(usable, key=lambda one: (one.variety > 1, one.is_complete))
        problem = problem or probe.problem
        if probe.stalls >= _STALLS or probe.is_out_of_time:
            break
    probe.problem = problem  # that of the likeliest types
    return None


def _require_repeatable(probe: ReferenceProbe, target: Target, attempt: _Attempt) -> None:
    """Refuse answers that depend on chance, the time, a set's order or the calls made before."""
    again = attempt.answered[GENERATED::-1] * 2
    calls = [one.call for one in again]
    for one, got in zip(again, probe.answers(calls, target.raises, again=True), strict=False):
        if got is None or observed(got) != observed(one.got):
            raise _Unsuitable("The reference does not give the same answers twice.")


def _examples(answered: Sequence[_Answered], most: int) -> list[DraftCase]:
    """Choose calls to write out, starting with one for each different answer."""
    by_answer: dict[Any, _Answered] = {}
    for one in answered:
        by_answer.setdefault(observed(one.got), one)
    cases = {}
    for call, got in (*by_answer.values(), *answered):
        source = render.invocation(call.name, call.args)
        answer = () if does_nothing(got) else (observed(got),)
        cases[source] = DraftCase((DraftStep(source),), True, answer)
    return list(cases.values())[:most]


def draft_function(
    probe: ReferenceProbe, target: Target, written: list[DraftCase], notes: list[str]
) -> DraftFunction:
    """Draft a function's groups from its doctests, which are `written`, and from guessed inputs."""
    try:
        if written and not any(shows_whole_answer(one, target.name) for one in target.doctests):
            raise _Unsuitable("No example shows a whole answer, so its order or form may be free.")
        attempt = _best_attempt(probe, target)
        if attempt is None:
            raise _Unsuitable(f"On simple inputs, {probe.problem}.")
        _require_repeatable(probe, target, attempt)
        if all(does_nothing(one.got) for one in attempt.answered):
            raise _Unsuitable("On simple inputs, the reference returns and prints nothing.")
    except _Unsuitable as why:
        if not written:
            notes.append(f"write its cases. {why}")
            return DraftFunction(target.name)
        notes.append(f"add more cases. {why}")
        return DraftFunction(target.name, groups=(DraftGroup("Examples", 2, tuple(written)),))

    used = target.parameters[: len(attempt.sources)]
    if guessed := [parameter.name for parameter in used if not is_known(parameter)]:
        notes.append(f"check the inputs, which guess the type of {', '.join(guessed)}.")
    points, generator = 2, None
    if attempt.makes_a_generator:
        arguments = tuple(zip((p.name for p in used), attempt.sources, strict=True))
        answers = tuple(observed(one.got) for one in attempt.answered[:GENERATED])
        generator = DraftGenerator(arguments, answers)
        # The examples are inputs that the hidden group will not draw.
        cases = written or _examples(attempt.answered[GENERATED:], _WRITTEN)
    else:
        cases = written or _examples(attempt.answered, _WRITTEN_ALONE)
        if used and attempt.is_complete:
            notes.append("add a generator. Simple inputs nearly all get the same answer.")
        elif used:
            notes.append("add a generator. The reference fails on some simple inputs.")
        if used and not written and attempt.variety == 1:
            points = 0  # a constant would earn them
    errors = (one.got.error for one in attempt.answered)
    return DraftFunction(
        target.name,
        groups=(DraftGroup("Examples", points, tuple(cases)),),
        generator=generator,
        raises=tuple(dict.fromkeys(error.kind for error in errors if error)),
    )

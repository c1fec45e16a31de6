"""What a student reads when a design rule is broken."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from grader.execution.outcome import Outcome, RecordedCall
from grader.model.plan import Function, Need, Rule, Trace, Variation
from grader.values import render
from grader.values.codec import Unusable, decode, encode
from grader.values.english import clip, clip_middle, listed, plural
from grader.values.request import parse_traced_call


def during(trace: Trace) -> str:
    """Write the call of the graded function that a trace is about."""
    return clip_middle(parse_traced_call(trace.request).call.source(), 400)


def _helper_call(helper: str, arguments: str, trace: Trace, function: Function) -> str:
    """Write a call, with the function's own arguments by name: "isLegalRow(board, 3)"."""
    given = zip(function.parameters or (), parse_traced_call(trace.request).call.args, strict=False)
    names = {text: p.name for p, value in given if len(text := render.to_source(value)) > 20}
    parts = [names.get(text, text) for text in map(render.to_source, decode(arguments))]
    return clip(f"{helper}({', '.join(parts)})", 200)


def _ranges(numbers: list[int]) -> Iterator[str]:
    """Write numbers with their runs shortened: "1", "4 to 7"."""
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        if len(run) > 2:
            yield f"{run[0]} to {run[-1]}"
        else:
            yield from map(str, run)


def _skipped_numbers(rule: Rule, trace: Trace, missing: list[Need]) -> str:
    """Where the calls differ only in one number, say which are left out: "checks rows 1 to 3"."""
    helper = missing[0].helper
    every = [decode(need.arguments) for need in trace.needs if need.helper == helper]
    columns = zip(*every, strict=False)
    varying = [n for n, column in enumerate(columns) if len({*map(encode, column)}) > 1]
    parameters = rule.watched[helper].parameters
    if len(varying) != 1 or not parameters or len(missing) == len(every):
        return ""
    numbers = [decode(need.arguments)[varying[0]] for need in missing]
    if not all(type(number) is int for number in numbers):
        return ""
    noun, which = parameters[varying[0]], listed(list(_ranges(numbers)))
    if len(noun) < 3 or not noun.isalpha():
        return f"calls {helper} with {noun} = {which}"
    return f"checks {noun if len(numbers) == 1 else plural(noun)} {which}"


def omitted_calls(
    function: Function,
    rule: Rule,
    trace: Trace,
    got: Outcome,
    missing: list[Need],
    calls_to_show: Callable[[], Sequence[RecordedCall]],
) -> str:
    """Say which of the reference's calls the function did not make, and what it did instead."""
    name, helper = function.name, missing[0].helper
    missing = [need for need in missing if need.helper == helper]
    wanted = _helper_call(missing[0].helper, missing[0].arguments, trace, function)
    if not any(call.helper == helper for call in got.calls):
        return f"{name} makes no call to {helper} during {during(trace)}. It should call {wanted}."
    if skipped := _skipped_numbers(rule, trace, missing):
        return f"{name} never {skipped}: {wanted} is not called during {during(trace)}."
    has_sequence = any(type(value) in (list, tuple) for value in decode(missing[0].arguments))
    if has_sequence and rule.watched[helper].any_order:
        wanted += ", with the values in any order,"
    made = [call for call in calls_to_show() if call.helper == helper]
    return (
        f"{name} does not pass the right values to {helper}: it should call {wanted} "
        f"during {during(trace)}.{_passed_instead(function, trace, made)}"
    )


def _passed_instead(function: Function, trace: Trace, made: list[RecordedCall]) -> str:
    """Name a call that the student made and the reference did not."""
    needed = {(need.helper, need.key) for need in trace.needs}
    other = next((call for call in made if (call.helper, call.key) not in needed), None)
    if other is None:
        return ""
    try:
        return f" It calls {_helper_call(other.helper, other.key, trace, function)}."
    except (Unusable, TypeError):  # a worker may send anything
        return ""


def disobeyed(function: Function, rule: Rule, trace: Trace, need: Need) -> str:
    """Say that the function did not go by an answer that was forced on its helper."""
    assert need.forced is not None and rule.obeys is not None
    given, answer = (clip(render.to_source(decode(t)), 90) for t in (rule.obeys, need.forced.value))
    ought = f"raise {need.forced.raises}" if need.forced.raises else f"return {answer}"
    if need.forced.value == trace.expected.value and not need.forced.raises:
        ought = "act on that"
    call = _helper_call(need.helper, need.arguments, trace, function)
    return (
        f"{function.name} calls {need.helper}, but does not go by its answer: if "
        f"{call} returns {given}, {during(trace)} should {ought}, "
        "and it does not."
    )


def thrown_away(function: Function, trace: Trace, variation: Variation) -> str:
    """Say that no other answer from a helper made any difference to the function."""
    need = trace.needs[variation.need]
    call = _helper_call(need.helper, need.arguments, trace, function)
    return (
        f"{function.name} calls {need.helper}, but does not use its answer: {during(trace)} gives "
        f"the same result whatever {call} returns."
    )

"""Whether a function really uses its required helpers: made, with the right arguments, obeyed.

These runs are lent the helpers' recorded answers, so no message here quotes the student's worker.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Literal, NamedTuple

from grader.checks.helper_calls.obedience import reaction
from grader.english import clip, listed, plural
from grader.execution.outcome import Outcome
from grader.execution.session import WorkerSession
from grader.plan import Function, Need, Rule, Trace
from grader.request import (
    parse_traced_call,
)
from grader.values import render
from grader.values.codec import decode, encode


class RuleVerdict(NamedTuple):
    """Whether one rule was kept and, if not, at which level it was broken."""

    status: Literal["passed", "failed", "not_run"]
    level: Literal["", "made", "arguments", "obeyed"] = ""
    message: str = ""


def _call_text(trace: Trace) -> str:
    return parse_traced_call(trace.request).call.text()


def _during(trace: Trace) -> str:
    return clip(parse_traced_call(trace.request).call.source(), 400)


def _helper_call(need: Need, trace: Trace, function: Function) -> str:
    """With the function's own arguments by name: "isLegalRow(board, 3)"."""
    given = zip(function.parameters or (), parse_traced_call(trace.request).call.args, strict=False)
    names = {text: p.name for p, value in given if len(text := render.to_source(value)) > 20}
    parts = [names.get(text, text) for text in map(render.to_source, decode(need.arguments))]
    return clip(f"{need.helper}({', '.join(parts)})", 200)


def _runs(numbers: list[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield from [f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run)


def _omitted(function: Function, rule: Rule, trace: Trace, missing: list[Need]) -> str:
    name, helper = function.name, missing[0].helper
    missing = [need for need in missing if need.helper == helper]
    every = [decode(need.arguments) for need in trace.needs if need.helper == helper]
    varying = [
        n for n, column in enumerate(zip(*every, strict=False)) if len({*map(encode, column)}) > 1
    ]
    parameters = rule.watched[helper].parameters
    first = _helper_call(missing[0], trace, function)
    if len(varying) == 1 and parameters and len(missing) < len(every):
        numbers = [decode(need.arguments)[varying[0]] for need in missing]
        if all(type(number) is int for number in numbers):
            noun, which = parameters[varying[0]], listed(list(_runs(numbers)))
            what = f"checks {noun if len(numbers) == 1 else plural(noun)} {which}"
            if len(noun) < 3 or not noun.isalpha():
                what = f"calls {helper} with {noun} = {which}"
            return f"{name} never {what}: {first} is not called during {_during(trace)}."
    has_sequence = any(type(value) in (list, tuple) for value in decode(missing[0].arguments))
    order = ""
    if has_sequence and rule.watched[helper].any_order:
        order = ", with the values in any order,"
    return (
        f"{name} does not pass the right values to {helper}: it should call {first}{order} "
        f"during {_during(trace)}."
    )


def _disobeyed(function: Function, rule: Rule, trace: Trace, need: Need) -> RuleVerdict:
    assert need.forced is not None and rule.obeys is not None
    given, answer = (clip(render.to_source(decode(t)), 90) for t in (rule.obeys, need.forced.value))
    ought = f"raise {need.forced.raises}" if need.forced.raises else f"return {answer}"
    if need.forced.value == trace.expected.value and not need.forced.raises:
        ought = "act on that"
    message = (
        f"{function.name} calls {need.helper}, but does not go by its answer: if "
        f"{_helper_call(need, trace, function)} returns {given}, {_during(trace)} should {ought}, "
        "and it does not."
    )
    return RuleVerdict("failed", "obeyed", message)


class RuleJudge:
    """Judges the design rules of one function.

    `mismatched` names the helpers that have lost their own marks for taking the wrong parameters.
    """

    def __init__(
        self,
        function: Function,
        session: WorkerSession,
        aliases: dict[str, str],
        mismatched: set[str],
    ) -> None:
        self._mismatched = mismatched
        self._function = function
        self._session = session
        self._aliases = aliases
        self._watched: object = None
        self._fatal: dict[str, list[Outcome]] = {}

    def _run(self, trace: Trace) -> list[Outcome]:
        """A call that loses its worker is paid for once, however many rules use it."""
        if self._fatal and (known := self._fatal.get(_call_text(trace))):
            return known
        forced = sum(need.forced is not None for need in trace.needs)
        outcomes = self._session.run_one(trace.request, 1 + forced)
        if outcomes[0].fatal:
            self._fatal[_call_text(trace)] = outcomes
        return outcomes

    def _alone(self, trace: Trace, position: int) -> Outcome:
        """One run in a fresh namespace, for a function that remembers its answers."""
        request = parse_traced_call(trace.request)
        alone = replace(request, forces=(request.forces[position],))
        self._session.refresh()
        return self._session.run_one(alone.text())[0]

    def _missing(self, trace: Trace, got: Outcome) -> list[Need]:
        made = {(call.helper, call.key) for call in got.calls}
        return [need for need in trace.needs if (need.helper, need.key) not in made]

    def judge(self, rule: Rule) -> RuleVerdict:
        function = self._function
        if rule.watched != self._watched:
            self._session.begin(function, rule.watched, self._aliases)
            self._watched = rule.watched
        runs = []
        for trace in rule.traces:
            runs.append((trace, outcomes := self._run(trace)))
            if outcomes[0].fatal:
                break
            if self._missing(trace, outcomes[0]):
                outcomes[0] = self._alone(trace, 0)
        called = {call.helper for _, outcomes in runs for call in outcomes[0].calls}
        ended = [
            (trace, outcomes[0])
            for trace, outcomes in runs
            if outcomes[0].end == ("raised" if trace.expected.raises else "returned")
        ]
        if ended and (unused := [helper for helper in rule.calls if helper not in called]):
            message = (
                f"{function.name} never calls {listed(unused, 'or')}. The assignment asks you to "
                f"use {'it' if len(unused) == 1 else 'them'} here."
            )
            return RuleVerdict("failed", "made", message)
        gaps = [(trace, self._missing(trace, got)) for trace, got in ended]
        if any(missing for _, missing in gaps):
            # A call with other parameters cannot match the reference's, so being made must do.
            gaps = [
                (t, [n for n in needs if n.helper not in self._mismatched]) for t, needs in gaps
            ]
            trace, missing = max(gaps, key=lambda gap: len(gap[1]))
            if not missing:
                return RuleVerdict("passed")
            return RuleVerdict("failed", "arguments", _omitted(function, rule, trace, missing))
        for trace, outcomes in runs:
            if not any(trace is other for other, _ in ended) and self._missing(trace, outcomes[0]):
                return RuleVerdict("not_run", "", f"Not checked, because {_during(trace)} fails.")
        return self._obedience(rule, runs) if rule.obeys is not None else RuleVerdict("passed")

    def _obedience(self, rule: Rule, runs: list[tuple[Trace, list[Outcome]]]) -> RuleVerdict:
        function, is_shown = self._function, False
        for trace, outcomes in runs:
            forced = [(need, need.forced) for need in trace.needs if need.forced]
            for position, (need, wanted) in enumerate(forced, 1):
                if wanted == trace.expected or outcomes[0].fatal:
                    continue
                react = partial(reaction, function, trace.expected, wanted, outcomes[0])
                after = outcomes[min(position, len(outcomes) - 1)]
                if (found := react(after)) == "ignores" and not after.fatal:
                    found = react(self._alone(trace, position))
                if found == "ignores":
                    return _disobeyed(function, rule, trace, need)
                is_shown |= found == "follows"
        if is_shown:
            return RuleVerdict("passed")
        for trace, outcomes in runs:
            if outcomes[0].end == "returned":
                message = (
                    f"{function.name} calls {listed(rule.calls)}, but gives the same answer to "
                    f"{_during(trace)} whatever that returns."
                )
                return RuleVerdict("failed", "obeyed", message)
        return RuleVerdict("not_run", "", f"Not checked, because {_during(runs[0][0])} fails.")

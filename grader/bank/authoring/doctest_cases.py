"""Turn doctests into cases that ask of a student just what the examples show."""

from __future__ import annotations

import ast
import doctest
from collections.abc import Sequence
from typing import NamedTuple

from grader.bank.authoring.emit import DraftCase, DraftStep
from grader.bank.authoring.examples import Doctest, DoctestExample
from grader.bank.authoring.inspect_reference import Target
from grader.bank.authoring.reference_probe import ReferenceProbe, does_nothing, observed
from grader.execution.outcome import Outcome
from grader.values.codec import can_revive, decode
from grader.values.compare import same
from grader.values.comparison import STRICT
from grader.values.english import clip

_DISAGREES = "the reference does not agree with it"


class _Step(NamedTuple):
    example: DoctestExample
    written: DraftStep
    got: Outcome


def _shows(example: DoctestExample, text: str) -> bool:
    """Say whether doctest would accept this text for the example."""
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(example.parsed.want, text, flags)


def _fair_source(probe: ReferenceProbe, example: DoctestExample, got: Outcome) -> str:
    """Write an example so that an object is compared as the doctest shows it, by its repr."""
    if example.expression is None or got.end != "returned":
        return example.source
    source, want = ast.unparse(example.expression), example.parsed.want
    is_vague = "..." in want or " at 0x" in want or not want or bool(got.printed)
    if not can_revive(got.value or "null") and not is_vague:
        return f"repr({source})"
    if not probe.can_compare(got) or want.startswith("<generator"):
        return f"_ = {source}"
    return example.source


def _stated(example: DoctestExample, source: str, got: Outcome) -> DraftStep | None:
    """Write down what an example says of its outcome, or give None if the reference differs."""
    step, want = DraftStep(source), example.parsed.want
    if example.parsed.exc_msg:
        kind = example.parsed.exc_msg.partition(":")[0].strip().rpartition(".")[2]
        return step._replace(raises=kind) if got.error and kind in got.error.types else None
    if got.end != "returned":
        return None
    if got.printed:
        return step._replace(prints=got.printed) if got.printed == want else step
    value = decode(got.value or "null")
    if source != example.source:
        if type(value) is not str:
            return step
        return step._replace(returns=(value,)) if _shows(example, f"{value}\n") else None
    try:
        wanted = ast.literal_eval(want.strip())
    except (ValueError, SyntaxError, TypeError):
        return step
    if not can_revive(got.value or "null") or "..." in want:
        return step
    return step._replace(returns=(wanted,)) if same(value, wanted, STRICT) else None


def _case(setup: Sequence[str], steps: Sequence[_Step]) -> DraftCase:
    written = (*map(DraftStep, setup), *(step.written for step in steps))
    is_call = len(written) == 1 and written[0].source == steps[0].example.source
    answers = [observed(step.got) for step in steps if not does_nothing(step.got)]
    return DraftCase(
        written, is_call and isinstance(steps[0].example.expression, ast.Call), tuple(answers)
    )


class _DoctestReader:
    def __init__(self, probe: ReferenceProbe, target: Target, notes: list[str]) -> None:
        self._probe = probe
        self._target = target
        self._notes = notes

    def _run(self, examples: Doctest, sources: list[str], *, again: bool = False) -> list[Outcome]:
        setup = self._probe.source.setup(examples, self._target.name)
        return self._probe.steps([*setup, *sources], again=again)[len(setup) :]

    def _leave_out(self, example: DoctestExample, why: str, with_the_rest: bool = False) -> None:
        rest = ", with those after it" if with_the_rest else ""
        source = clip(example.source.partition("\n")[0], 60)
        self._notes.append(f"the doctest {source} is left out{rest}: {why}.")

    def _steps(self, examples: Doctest) -> list[_Step | str]:
        """Run examples in order, as doctest does. Give a step, or what is wrong, for each."""
        sources = [example.source for example in examples]
        outcomes = self._run(examples, sources)
        fair = [_fair_source(self._probe, *pair) for pair in zip(examples, outcomes, strict=False)]
        if fair != sources[: len(fair)]:
            sources[: len(fair)] = fair
            outcomes = self._run(examples, sources)
        problem = self._probe.problem
        is_whole = bool(outcomes) and not outcomes[-1].fatal
        again = self._run(examples, sources, again=True) if is_whole else outcomes
        found: list[_Step | str] = []
        for example, source, got, other in zip(examples, sources, outcomes, again, strict=False):
            written = _stated(example, source, got)
            if observed(got) != observed(other):
                found.append("the reference does not give the same answer twice")
            elif written:
                found.append(_Step(example, written, got))
            else:
                found.append(_DISAGREES if self._probe.allows(got) else self._probe.problem)
        return found + [problem] * (len(examples) - len(found))

    def _are_independent(self, examples: Doctest, steps: list[_Step | str]) -> bool:
        """Say whether each example is a call that gives the same answer whatever ran before."""
        if not all(e.expression and self._target.name in e.reads for e in examples):
            return False
        good = [step for step in reversed(steps) if isinstance(step, _Step)] * 2
        if not good:
            return True
        outcomes = self._run(examples, [step.written.source for step in good])
        return [*map(observed, outcomes)] == [observed(step.got) for step in good]

    def cases(self, examples: Doctest) -> list[DraftCase]:
        steps = self._steps(examples)
        setup = self._probe.source.setup
        if self._are_independent(examples, steps):
            found = []
            for example, step in zip(examples, steps, strict=True):
                # One example that could not run may have taken the others with it.
                is_retried = step != _DISAGREES and len(examples) > 1 and self._probe.stalls < 2
                if isinstance(step, str) and is_retried:
                    (step,) = self._steps((example,))
                if isinstance(step, str):
                    self._leave_out(example, step)
                else:
                    found.append(_case(setup([example], self._target.name), [step]))
            return found
        good = []
        for example, step in zip(examples, steps, strict=True):
            if isinstance(step, str):
                self._leave_out(example, step, with_the_rest=example is not examples[-1])
                break
            good.append(step)
        if not any(self._target.name in step.example.reads for step in good):
            return []
        case = _case(setup(examples[: len(good)], self._target.name), good)
        return [case] if case.answer else []


def doctest_cases(probe: ReferenceProbe, target: Target, notes: list[str]) -> list[DraftCase]:
    """Draft a case for each example that stands alone, and a scenario for those that keep state."""
    reader = _DoctestReader(probe, target, notes)
    return [case for examples in target.doctests for case in reader.cases(examples)]

"""Cases for a function, class or program: only those that the reference is seen to answer."""

from __future__ import annotations

import ast
import doctest
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from grader.authoring.emit import (
    GENERATED,
    DraftFunction,
    DraftGroup,
    Step,
    item,
    scalar,
    scenario,
    stated,
)
from grader.authoring.from_types import SCALES, Scale, drawn, is_known, readings
from grader.authoring.inspect_reference import ReferenceParameter, Target
from grader.authoring.reference_probe import ReferenceProbe
from grader.bank.cases import stream
from grader.checks import signature
from grader.english import clip
from grader.execution.outcome import Outcome
from grader.plan import POSITIONAL
from grader.request import (
    Program,
)
from grader.values import render
from grader.values.codec import can_revive, decode, encode
from grader.values.compare import same
from grader.values.comparison import STRICT
from grader.values.standins import Code, Instance

_WRITTEN = 3  # examples, where there are no doctests
_TRIED = 3 * GENERATED
_STALLS = 8  # calls that use up a limit, after which no more types are guessed
_OPERATORS = {
    "__str__": "str({})",
    "__repr__": "repr({})",
    "__len__": "len({})",
    "__iter__": "list({})",
    "__getitem__": "{}[{}]",
    "__contains__": "{1} in {0}",
    "__eq__": "{} == {}",
    "__lt__": "{} < {}",
    "__add__": "{} + {}",
    "__sub__": "{} - {}",
    "__mul__": "{} * {}",
}
_TYPED = (["3", "4", "5"], ["10", "2", "7"], ["Ada", "2", "1"], ["red", "green", "blue"])
_LAST_LINES = ("", "0", "q", "quit", "done")


class _Tried(NamedTuple):
    sketch: DraftFunction  # with a generator only if every input got an answer
    examples: list[list[Any]]  # arguments; first, one for each different answer
    variety: int  # different answers


def _draw(kinds: Sequence[str], scale: Scale, rng: random.Random) -> list[Any]:
    """The source is this package's own, and none of it is the reference's."""
    return [eval(str(drawn(kind, scale)), {"rng": rng, "Code": Code}) for kind in kinds]


def _statement(example: doctest.Example, got: Outcome) -> Step | None:
    """What a doctest says of the outcome. None if the reference does otherwise."""
    if example.exc_msg:
        kind = example.exc_msg.partition(":")[0].strip().rpartition(".")[2]
        return {"raises": kind} if got.error and kind in got.error.types else None
    if got.end != "returned":
        return None
    if got.printed:
        return {"prints": scalar(got.printed)} if got.printed == example.want else {}
    try:
        value = ast.literal_eval(example.want.strip())
    except (ValueError, SyntaxError, TypeError):
        return {}
    if not can_revive(got.value) or "..." in example.want:
        return {}
    return {"returns": stated(value)} if same(decode(got.value), value, STRICT) else None


def _is_expression(source: str) -> bool:
    try:
        return bool(ast.parse(source, mode="eval"))
    except SyntaxError:
        return False


def _doctests(bench: ReferenceProbe, target: Target, notes: list[str]) -> Iterator[tuple[str, ...]]:
    for examples in target.doctests:
        is_apart = all(_is_expression(e.source) and target.name in e.source for e in examples)
        for run in [(example,) for example in examples] if is_apart else [examples]:
            sources = [example.source.strip() for example in run]
            said = [*map(_statement, run, bench.steps(sources))]
            if not said or None in said:
                first = sources[said.index(None)] if said else sources[0]
                why = "the reference does not agree with it." if said else bench.problem
                notes.append(f"the doctest {clip(first, 60)} is left out: {why}")
            elif is_apart:
                yield item({"call": scalar(sources[0]), **(said[0] or {})})
            else:
                pairs = zip(sources, said, strict=True)
                yield scenario([{"run": scalar(source), **(s or {})} for source, s in pairs])


def _tried(bench: ReferenceProbe, target: Target, kinds: Sequence[str], scale: Scale) -> _Tried:
    sketch = DraftFunction(target.name)
    rng = random.Random(stream(0, target.name, sketch.generator_name))
    inputs = [_draw(kinds, scale, rng) for _ in range(_TRIED if kinds else 1)]
    answers = bench.answers(
        [bench.calls.with_arguments(target.name, a, {}, bench.place) for a in inputs]
    )
    good = [
        (got, a)
        for got, a in zip(answers, inputs, strict=False)
        if bench.allows(got, target.raises)
    ]
    if sum(got.end == "returned" for got, _ in good) * 4 < len(inputs):
        if len(good) == len(inputs):
            bench.problem = "the reference refuses nearly every one"
        return _Tried(sketch, [], 0)
    sketch = sketch._replace(raises=tuple(dict.fromkeys(g.error.kind for g, _ in good if g.error)))
    if kinds and len(good) == len(inputs):
        names = (parameter.name for parameter in target.parameters)
        sources = (str(drawn(kind, scale)) for kind in kinds)
        sketch = sketch._replace(generator=tuple(zip(names, sources, strict=False)))
        good = good[GENERATED:]  # those that the hidden group will not draw
    by_answer = {(got.value, got.printed, str(got.changed)): args for got, args in reversed(good)}
    return _Tried(sketch, [*by_answer.values(), *(args for _, args in good)], len(by_answer))


def _generated(bench: ReferenceProbe, target: Target) -> _Tried | None:
    """The likeliest types that work, on the widest scale on which every input gets an answer."""
    problem, stalls = "", bench.stalls
    for kinds in readings(target.parameters):
        usable = []
        for scale in SCALES:
            tried = _tried(bench, target, kinds, scale)
            if tried.sketch.generator and tried.variety > 1:
                return tried
            usable += [tried] * bool(tried.examples)
        if usable:
            return max(usable, key=lambda t: (t.variety > 1, bool(t.sketch.generator)))
        problem = problem or bench.problem
        if bench.stalls - stalls >= _STALLS:
            break
    bench.problem = problem  # that of the likeliest types
    return None


def _function(
    bench: ReferenceProbe, target: Target, written: DraftGroup, notes: list[str]
) -> DraftFunction:
    found = _generated(bench, target)
    if found is None:
        notes += [f"add a generator. On simple inputs, {bench.problem}."] * bool(written.cases)
        return DraftFunction(target.name, groups=(written,) * bool(written.cases))
    sketch, examples, _ = found
    guessed = [p.name for p in target.parameters[: len(examples[0])] if not is_known(p)]
    if guessed:
        notes.append(f"check the inputs, which guess the type of {', '.join(guessed)}.")
    if examples[0] and not sketch.generator:
        notes.append("add a generator. The reference fails on some simple inputs.")
    calls = dict.fromkeys(render.invocation(target.name, args) for args in examples)
    most = _WRITTEN if sketch.generator else 3 * _WRITTEN
    cases = written.cases or tuple(item({"call": scalar(c)}) for c in list(calls)[:most])
    return sketch._replace(groups=(written._replace(cases=cases),))


def _working(
    bench: ReferenceProbe, before: list[str], form: str, target: Target, *own: str
) -> str | None:
    """`form`, filled in with arguments for which it works. `own` are tried before any guess."""
    rng = random.Random(target.name)
    guesses = (
        ", ".join(map(render.to_source, _draw(kinds, scale, rng)))
        for kinds in readings(target.parameters)
        for scale in (SCALES[2], SCALES[2], SCALES[3])
    )
    problem = ""
    for arguments in (*own, *guesses):
        step = form.replace("{}", arguments)
        outcomes = bench.steps([*before, step])
        if outcomes and all(got.end == "returned" for got in outcomes):
            return step
        bench.problem = problem = problem or bench.problem
    return None


def _class(
    bench: ReferenceProbe, target: Target, written: DraftGroup, notes: list[str]
) -> DraftFunction:
    groups = [written] * bool(written.cases)
    name = "it" if target.name[0].islower() else target.name.lower() + "1"
    made = _working(bench, [], f"{name} = {target.name}({{}})", target)
    if made is None:
        return DraftFunction(target.name, groups=tuple(groups))
    steps, got = [made], bench.steps([made, name])[-1]
    state = decode(got.value) if got.end == "returned" else None
    attributes = state.attributes if type(state) is Instance else {}
    looks = [f"{name}.{key}" for key, value in attributes.items() if can_revive(encode(value))]

    def add(title: str) -> None:
        case = scenario([{"run": scalar(step)} for step in (*steps, *looks)])
        groups.append(DraftGroup(title, 1, (case,)))

    add(f"A new {target.name}")
    for method in target.methods or ():
        if method.name in _OPERATORS:
            form = _OPERATORS[method.name].format(name, "{}")
        elif not method.name.startswith("_"):
            form = f"{name}.{method.name}({{}})"
        else:
            continue
        takes_own = [
            p.name == "other" or target.name in p.annotation for p in method.parameters
        ] == [True]
        if step := _working(bench, steps, form, method, *[made.partition(" = ")[2]] * takes_own):
            steps.append(step)
            add(method.name)
            steps[-1:] = [f"_ = {step}"] * (method.name not in _OPERATORS)
        else:
            notes.append(f"write cases for {method.name}. On simple inputs, {bench.problem}.")
    return DraftFunction(target.name, groups=tuple(groups))


def placeholder(name: str, header: str, why: str) -> DraftFunction:
    """It checks only that the name is there, with the right signature."""
    group = DraftGroup("Is defined", 1, (item({"call": f"callable({name})"}),))
    return DraftFunction(name, header, groups=(group,), notes=(f"write its cases. {why}",))


def sketch_of(bench: ReferenceProbe, target: Target, graded: Sequence[str]) -> DraftFunction:
    parameters = bench.load(target.name).parameters
    is_told = parameters is not None and all(p.default != "..." for p in parameters)
    header = signature.format_signature(parameters) if is_told else ""
    if target.methods is not None and not target.parameters:  # its constructor may be inherited
        plain = (p for p in parameters or () if p.kind <= POSITIONAL)
        target = target._replace(
            parameters=tuple(ReferenceParameter(p.name, "", bool(p.default)) for p in plain)
        )
    notes: list[str] = []
    written = DraftGroup("Examples", 2, tuple(_doctests(bench, target, notes)))
    sketch = (_function if target.methods is None else _class)(bench, target, written, notes)
    if not sketch.groups:
        sketch = placeholder(target.name, header, f"On simple inputs, {bench.problem}.")
        return sketch._replace(notes=(*notes, *sketch.notes))
    return sketch._replace(
        signature=header,
        helpers=tuple(name for name in target.calls if name in graded and name != target.name),
        is_recursive=target.name in target.calls,
        notes=tuple(notes),
    )


def program(bench: ReferenceProbe, name: str) -> DraftFunction | None:
    """With as many of some likely lines as it reads."""
    bench.load(name, is_program=True)
    cases: dict[tuple[str, ...], None] = {}
    for words in _TYPED:
        for args, last in (*(([], last) for last in _LAST_LINES), (words[:2], ""), (words[:1], "")):
            lines = [*words, *[last] * 9]
            keys = "".join(f"{line}\n" for line in lines)
            (got,) = bench.answers([Program(tuple(args), input=keys)])
            bench.allows(got)
            if got.end in ("returned", "exit") and got.printed and not got.status:
                is_read = got.prompts or got.printed != _silent(bench, args)
                typed = lines[: len(got.prompts) or None] if is_read else []
                fields = {"args": args, "input": typed}
                cases[item({key: render.to_source(v) for key, v in fields.items() if v})] = None
                break
    note = "give it inputs that mean something."
    groups = (DraftGroup("Examples", 2, tuple(cases)),)
    return DraftFunction(name, is_program=True, groups=groups, notes=(note,)) if cases else None


def _silent(bench: ReferenceProbe, args: list[str]) -> str:
    """What the program prints when nothing is typed."""
    return bench.answers([Program(tuple(args), input="")])[0].printed

"""New cases that a bank could hold: fresh draws from its generators, and inputs near its own.

Each is built as the text that an instructor would paste, and is loaded as the bank's own cases are.
"""

from __future__ import annotations

import cmath
import dataclasses
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from random import Random
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import fields, replace

from grader.bank import spec as model
from grader.bank.cases import UnansweredCase
from grader.bank.compiler import Compiled
from grader.bank.expectations import Answers
from grader.bank.reference_run import ReferenceRun
from grader.bank.verify.findings import as_yaml
from grader.bank.verify.headroom import ROOM
from grader.bank.verify.reference_code import ReferenceCode
from grader.execution.outcome import Outcome
from grader.execution.sandbox.launch import Backend
from grader.execution.staff_hooks import Hooks
from grader.judge.inputs.constraints import InputConstraints, Validity
from grader.judge.inputs.perturb import Perturber, boundary_constants
from grader.judge.inputs.shrink import size, smaller
from grader.model.errors import BankError
from grader.model.plan import Case
from grader.storage.yamlio.fields import Spec, as_list
from grader.values import render
from grader.values.codec import children, decode
from grader.values.request import (
    Call,
    Request,
    parse_request,
)

_DRAWN = 400  # for one function, shared among its generators
_NEARBY = 600
_OUT_OF_DOMAIN = 200  # inputs that lack something which all of the bank's own have
_TRIES = 4  # edits made for each one wanted, since many are invalid or already known
_IDLE = 300  # edits in a row that bring nothing new
_ROUNDS = 4  # of a generator that ends by itself
_SHRUNK = 20  # simpler forms of each group's smallest case
_STALLS = 3  # inputs on which the reference runs out of room
_SECONDS = 5.0  # of the reference's time, for one function


class CandidateCase(NamedTuple):
    """A case that the bank could hold, with the reference's answer to it."""

    function: str
    group: int  # whose terms it is judged on
    written: model.CaseSpec
    case: Case
    is_out_of_domain: bool = False  # unlike the bank's inputs, so the assignment may exclude it


def _values(request: Request) -> list[Any]:
    return request.values if isinstance(request, Call) else []


def _is_exact(draft: UnansweredCase) -> bool:
    """Say whether a case has one right answer. A pattern tells nothing of other inputs."""
    patterns = (s.matches or getattr(s.raises, "matches", None) for s in draft.stated)
    return not any(patterns)


def _as_case(draft: UnansweredCase) -> model.CaseSpec:
    """Turn a draft back into a bank's case, without the answers that the reference gives."""
    request = parse_request(draft.request)
    case = draft.case or model.CaseSpec()
    if isinstance(request, Call):
        case = replace(case, call=request.source())
    steps = [s if isinstance(s, str) else replace(s, returns=UNSET) for s in case.steps]
    return replace(case, returns=UNSET, steps=steps, writes=list(case.writes))


class _CandidateFinder:
    """Collects new inputs for one function, before the reference has answered them."""

    def __init__(self, compiled: Compiled, name: str, constants: list[Any], hooks: Hooks) -> None:
        self._compiled = compiled
        self._function = function = compiled.plan.functions[name]
        self._groups = compiled.bank.functions[name].groups
        self._paying = [n for n, group in enumerate(function.groups) if group.points]
        self._builder = compiled.builder(name)
        self._rng = Random(name)
        # A case that earns nothing may yet be the one that a paying group lacks.
        self._known = {c.request for g in function.groups if g.points for c in g.cases}
        self._tried: set[str] = set()
        self._drawn = list(self._draws())
        self._constraints, self._required_constraints = self._constraints_with_draws(hooks)
        self._perturber = Perturber(self._rng, constants, self._constraints)
        self.found: list[tuple[int, UnansweredCase]] = []
        self.out_of_domain: list[tuple[int, UnansweredCase]] = []

    def _key(self, index: int) -> tuple[str | int, ...]:
        return "functions", self._function.name, "groups", index

    def _draws(self) -> Iterator[tuple[int, UnansweredCase]]:
        specs = [(n, spec) for n in self._paying for spec in as_list(self._groups[n].generate)]
        for index, spec in specs:
            drafts: dict[str, UnansweredCase] = {}
            group, key, share = self._groups[index], self._key(index), _DRAWN // len(specs) + 1
            # A generator may walk through a list before it draws, so its own count comes on top.
            limit = share + len(self._function.groups[index].cases)
            for round_ in range(_ROUNDS):
                if len(drafts) < share:
                    with suppress(BankError):  # it need only work for the bank's own seed and count
                        new = self._builder.generated(spec, group, key, f"fresh {round_}", limit)
                        drafts |= {d.request: d for d in new if d.request not in self._known}
            for draft in self._rng.sample([*drafts.values()], min(share, len(drafts))):
                yield index, draft

    def _constraints_with_draws(
        self, hooks: Hooks
    ) -> tuple[InputConstraints, InputConstraints | None]:
        """Infer the constraints of all groups, and of the required ones if some are extra credit.

        Whatever a generator yields could be in the bank, so it shows what the inputs are like too.
        """
        groups = []
        for index, group in enumerate(self._function.groups):
            drawn = [Case(request=d.request, expected=()) for n, d in self._drawn if n == index]
            groups.append(replace(group, cases=(*group.cases, *drawn)))
        function = replace(self._function, groups=tuple(groups))
        required = tuple(group for group in groups if not group.extra)
        if len(required) == len(groups):
            return InputConstraints(function, hooks), None
        # `valid` allows what extra credit asks for, and required work must not be held to that.
        narrower = replace(function, groups=required, valid="")
        return InputConstraints(function, hooks), InputConstraints(narrower, hooks)

    def _validity(self, index: int, call: Call) -> Validity:
        """Judge a call for one group. The bank's hook may change its arguments, so it runs last."""
        if self._required_constraints and not self._groups[index].extra:
            validity = self._required_constraints.validity(call.args, call.kwargs)
            if validity != "valid":
                return "invalid" if self._function.valid else validity
        return self._constraints.validity(call.args, call.kwargs)

    def _offer(self, index: int, case: model.CaseSpec, request: Request | None = None) -> None:
        """Keep a case if it is new and not invalid. `request` is a copy that `valid` may spoil."""
        if repr(case) in self._tried:
            return
        self._tried.add(repr(case))
        validity = self._validity(index, request) if isinstance(request, Call) else "valid"
        if validity == "invalid":
            return
        into = self.found if validity == "valid" else self.out_of_domain
        with suppress(BankError):
            draft = self._builder.written(case, self._groups[index], self._key(index))
            if draft.request not in self._known:
                self._known.add(draft.request)
                into.append((index, draft))

    def _offer_call(self, index: int, seed: UnansweredCase, values: list[Any]) -> None:
        if (mark := f"{index}{render.to_source(values)}") in self._tried:
            return
        self._tried.add(mark)
        request = parse_request(seed.request)
        assert isinstance(request, Call)
        args, named = values[: len(request.args)], values[len(request.args) :]
        kwargs = dict(zip(request.kwargs, named, strict=True))
        case = replace(self._unstated(seed), call=render.invocation(request.name, args, kwargs))
        copy = parse_request(dataclasses.replace(request, args=args, kwargs=kwargs).text())
        self._offer(index, case, copy)

    def _unstated(self, seed: UnansweredCase) -> model.CaseSpec:
        case = seed.case or model.CaseSpec()
        steps = [
            step if isinstance(step, str) else model.Step(run=step.run, raises=step.raises)
            for step in case.steps
        ]
        return replace(
            case,
            steps=[s.run if isinstance(s, model.Step) and not s.raises else s for s in steps],
            returns=UNSET,
            raises=case.raises if steps else None,
            prints=None,
            exits=None,
            writes=list(case.writes),
        )

    def _vary(self, index: int, seed: UnansweredCase) -> None:
        request, perturber = parse_request(seed.request), self._perturber
        if isinstance(request, Call) and not (request.files or request.writes):
            values = perturber.arguments(_values(request))
            self._offer_call(index, seed, values)
        # `valid` judges arguments, so it cannot vouch for other steps or other typed input.
        if seed.case is None or self._function.valid:
            return
        case = self._unstated(seed)
        if typed := request.input:
            case = replace(case, input=perturber.lines(typed.split("\n")[:-1]))
            self._offer(index, case, parse_request(seed.request))
        elif case.call and not isinstance(request, Call):
            self._offer(index, replace(case, call=perturber.lines([case.call])[0]))
        elif case.steps:
            lines = perturber.lines([s if isinstance(s, str) else s.run for s in case.steps])
            pairs = zip(case.steps, lines, strict=True)
            steps = [line if isinstance(s, str) else replace(s, run=line) for s, line in pairs]
            self._offer(index, replace(case, steps=steps))

    def _shrink(self, index: int, seed: UnansweredCase) -> None:
        request = parse_request(seed.request)
        if request.files or request.writes:
            return
        values = _values(request)
        for place, value in enumerate(values):
            for simpler in islice(smaller(value), _SHRUNK):
                self._offer_call(index, seed, [*values[:place], simpler, *values[place + 1 :]])

    def propose(self) -> None:
        builder, seed = self._compiled.builder(self._function.name), self._compiled.bank.seed
        paying = self._paying
        seeds: dict[int, list[UnansweredCase]] = {}
        for index, group in enumerate(self._groups):
            drafts = builder.group(group, self._key(index), seed)
            if paying and index not in paying:
                for draft in drafts:
                    self._offer(paying[0], _as_case(draft), parse_request(draft.request))
            if index in paying and (exact := [*filter(_is_exact, drafts)]):
                seeds[index] = sorted(exact, key=lambda draft: len(draft.request))
                self._shrink(index, seeds[index][0])
        for index, draft in self._drawn:
            self._offer(index, _as_case(draft), parse_request(draft.request))
        wanted, rng, idle = len(self.found) + _NEARBY, self._rng, 0
        for _ in range(_NEARBY * _TRIES if seeds else 0):
            if len(self.found) >= wanted or idle > _IDLE:
                break
            index = rng.choice(list(seeds))
            before, unlike = len(self.found), len(self.out_of_domain)
            # Mostly the small ones, which make cases that a person can read.
            self._vary(index, seeds[index][int(rng.random() ** 2 * len(seeds[index]))])
            new = self.found[before:] + self.out_of_domain[unlike:_OUT_OF_DOMAIN]
            idle = 0 if new else idle + 1
            seeds[index] += [draft for _, draft in new if rng.random() < 0.2]


def _with_stated_exception(
    compiled: Compiled, name: str, index: int, draft: UnansweredCase, got: Outcome
) -> UnansweredCase:
    """Let a new case expect the reference's exception, if a case of its group expects it."""
    group = compiled.bank.functions[name].groups[index]
    stated = [case.raises for case in group.cases if isinstance(case, model.CaseSpec)]
    if not (draft.case and draft.case.call and got.error and got.error.kind in stated):
        return draft
    case = replace(draft.case, raises=got.error.kind)
    return compiled.builder(name).written(case, group, ("functions", name, "groups", index))


def _holds_nan(value: Any) -> bool:
    if isinstance(value, float | complex):
        return cmath.isnan(value)
    return any(map(_holds_nan, children(value)))


def _has_nan(case: Case) -> bool:
    return any(_holds_nan(decode(expected.value)) for expected in case.expected)


def _answered(
    compiled: Compiled,
    name: str,
    drafts: list[tuple[int, UnansweredCase]],
    run: ReferenceRun,
    hooks: Hooks,
) -> Iterator[CandidateCase]:
    function = compiled.plan.functions[name]
    answers = Answers(function, run, compiled.calls, hooks, compiled.places)
    limits = replace(function.limits, cpu=function.limits.cpu / ROOM)
    jobs = [draft.job for _, draft in drafts]
    # Where no case expects it, NaN is how NumPy says that an input is not allowed.
    allows_nan = any(_has_nan(case) for group in function.groups for case in group.cases)
    run.session.begin(function)
    deadline, stalls = run.session.used + _SECONDS, 0
    with closing(run.session.run(jobs, limits)) as runs:
        for (index, draft), outcomes in zip(drafts, runs, strict=True):
            stalls += outcomes[-1].fatal
            if stalls >= _STALLS or run.session.used > deadline:
                return
            if outcomes[-1].fatal:
                continue
            with suppress(BankError):
                stating = _with_stated_exception(compiled, name, index, draft, outcomes[-1])
                case = answers.case(stating, outcomes)
                if stating.case and (allows_nan or not _has_nan(case)):
                    yield CandidateCase(name, index, stating.case, case)


def candidates_for(compiled: Compiled, name: str, backend: Backend) -> list[CandidateCase]:
    """Find new cases for a function, the same ones each time.

    Those like the bank's own come first, and within each kind the smallest come first.
    """
    code, hooks = ReferenceCode(compiled.plan), Hooks(compiled.plan.modules)
    tops = chain.from_iterable(tree.body for tree in code.trees.values())
    finder = _CandidateFinder(
        compiled, name, boundary_constants(s for s in tops if name in code.users(s)), hooks
    )
    finder.propose()
    like, unlike = (
        sorted(drafts, key=lambda pair: size(pair[1].request))
        for drafts in (finder.found, finder.out_of_domain)
    )
    run = ReferenceRun(compiled.plan, compiled.reference, backend, compiled.places.at("reference"))
    with closing(run.session):
        found = list(_answered(compiled, name, like, run, hooks))
        others = _answered(compiled, name, unlike[:_OUT_OF_DOMAIN], run, hooks) if unlike else ()
        return found + [candidate._replace(is_out_of_domain=True) for candidate in others]


def _plain(spec: Any) -> Any:
    """A record without its defaults, and with what it states of the outcome last."""
    if isinstance(spec, list):
        return [*map(_plain, spec)]
    if not isinstance(spec, Spec):
        return spec
    blank = type(spec)(**{f.name: "" for f in fields(spec) if f.required})
    names = sorted(spec.__struct_fields__, key=model.Stated.__struct_fields__.__contains__)
    return {n: _plain(getattr(spec, n)) for n in names if getattr(spec, n) != getattr(blank, n)}


def as_bank_yaml(compiled: Compiled, candidate: CandidateCase) -> str:
    """Write a candidate as text to paste into the bank, below a line that says where it goes."""
    data = _plain(candidate.written)
    place = compiled.places.at("functions", candidate.function, "groups", candidate.group)
    name = compiled.plan.functions[candidate.function].groups[candidate.group].name
    lines = [
        f'Add to the cases of {candidate.function}\'s group "{name}" ({place.file}:{place.line}):',
        as_yaml([data["call"] if list(data) == ["call"] else data]),
    ]
    if candidate.is_out_of_domain:
        warning = "No case has an input like this one, so check that the assignment allows it."
        lines.insert(0, warning)
    return "\n".join(lines)

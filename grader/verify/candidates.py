"""New cases that a bank could hold: fresh draws from its generators, and inputs near its own.

Each is built as the text that an instructor would paste, and is loaded as the bank's own cases are.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from random import Random
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from grader.bank import spec as model
from grader.bank.cases import UnansweredCase
from grader.bank.compiler import Compiled
from grader.bank.expectations import Answers
from grader.bank.reference_run import ReferenceRun
from grader.errors import BankError
from grader.execution.outcome import Outcome
from grader.execution.staff_hooks import Hooks
from grader.inputs.constraints import InputConstraints
from grader.inputs.perturb import Perturber, boundary_constants
from grader.inputs.shape import Shape
from grader.inputs.shrink import size, smaller
from grader.plan import Case
from grader.request import (
    Call,
    Request,
    parse_request,
)
from grader.sandbox.launch import Backend
from grader.values import render
from grader.values.codec import encode
from grader.verify.headroom import ROOM
from grader.verify.reference_code import ReferenceCode
from grader.yamlio.fields import as_list

_DRAWN = 400  # for one function, shared among its generators
_NEARBY = 600
_UNLIKE = 200  # inputs that lack something which all of the bank's own have
_TRIES = 4  # edits made for each one wanted, since many are invalid or already known
_IDLE = 300  # edits in a row that bring nothing new
_ROUNDS = 4  # of a generator that ends by itself
_SHRUNK = 20  # simpler forms of each group's smallest case
_STALLS = 3  # inputs on which the reference runs out of room
_SECONDS = 5.0  # of the reference's time, for one function
_NAN = encode(float("nan"))


class CandidateCase(NamedTuple):
    function: str
    group: int  # whose terms it is judged on
    written: model.CaseSpec
    case: Case
    is_unlike: bool = False  # the bank's own inputs, so the assignment may exclude it


def _values(request: Request) -> list[Any]:
    return request.values if isinstance(request, Call) else []


def _is_exact(draft: UnansweredCase) -> bool:
    """A pattern allows many answers, and says nothing of what another input's may be."""
    patterns = (s.matches or getattr(s.raises, "matches", None) for s in draft.stated)
    return not any(patterns)


def _as_case(draft: UnansweredCase) -> model.CaseSpec:
    """Without the answers that the reference will give anyway."""
    request = parse_request(draft.request)
    case = draft.case or model.CaseSpec()
    if isinstance(request, Call):
        case = replace(case, call=request.source())
    steps = [s if isinstance(s, str) else replace(s, returns=UNSET) for s in case.steps]
    return replace(case, returns=UNSET, steps=steps, writes=list(case.writes))


class _Proposer:
    """For one function."""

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
        self._domains = self._domains_with_draws(hooks)
        requests = [case.request for group in function.groups for case in group.cases]
        requests += [draft.request for _, draft in self._drawn]
        self._shape = Shape(_values(parse_request(text)) for text in dict.fromkeys(requests))
        self._editor = Perturber(self._rng, constants, self._shape)
        self.found: list[tuple[int, UnansweredCase]] = []
        self.unlike: list[tuple[int, UnansweredCase]] = []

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

    def _domains_with_draws(self, hooks: Hooks) -> list[InputConstraints]:
        """That of every group, and then that of the required ones if it is narrower.

        Whatever a generator yields could be in the bank, so it shows what the inputs are like too.
        """
        groups = []
        for index, group in enumerate(self._function.groups):
            drawn = [Case(request=d.request, expected=()) for n, d in self._drawn if n == index]
            groups.append(replace(group, cases=(*group.cases, *drawn)))
        domains = [InputConstraints(replace(self._function, groups=tuple(groups)), hooks)]
        # `valid` allows what extra credit asks for, and required work must not be held to that.
        if len(required := tuple(group for group in groups if not group.extra)) < len(groups):
            domains.append(
                InputConstraints(replace(self._function, groups=required, valid=""), hooks)
            )
        return domains

    def _allows(self, index: int, request: Call) -> bool:
        """The bank's hook may change the request's arguments, so it comes last."""
        domains = self._domains[:1] if self._groups[index].extra else self._domains[::-1]
        return all(domain.allows(request.args, request.kwargs) for domain in domains)

    def _offer(
        self, index: int, case: model.CaseSpec, request: Request | None = None, is_like: bool = True
    ) -> None:
        """A plain call comes with its `request`, a copy that the bank's `valid` may spoil."""
        if repr(case) in self._tried:
            return
        self._tried.add(repr(case))
        into = self.found if is_like else self.unlike
        if isinstance(request, Call) and not self._allows(index, request):
            if self._function.valid or not self._domains[-1].may_allow(request.args):
                return
            into = self.unlike
        with suppress(BankError):
            draft = self._builder.written(case, self._groups[index], self._key(index))
            if draft.request not in self._known:
                self._known.add(draft.request)
                into.append((index, draft))

    def _offer_call(self, index: int, seed: UnansweredCase, values: list[Any]) -> None:
        if (mark := f"{index}{render.to_source(values)}") in self._tried:
            return
        self._tried.add(mark)
        is_like = bool(self._function.valid) or self._shape.allows(values)
        if not (is_like or self._shape.allows(values, any_depth=True)):
            return
        request = parse_request(seed.request)
        assert isinstance(request, Call)
        args, named = values[: len(request.args)], values[len(request.args) :]
        kwargs = dict(zip(request.kwargs, named, strict=True))
        case = replace(self._unstated(seed), call=render.invocation(request.name, args, kwargs))
        copy = parse_request(dataclasses.replace(request, args=args, kwargs=kwargs).text())
        self._offer(index, case, copy, is_like)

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
        request, editor = parse_request(seed.request), self._editor
        if isinstance(request, Call) and not (request.files or request.writes):
            values = editor.arguments(_values(request))
            self._offer_call(index, seed, values)
        # `valid` judges arguments, so it cannot vouch for other steps or other typed input.
        if seed.case is None or self._function.valid:
            return
        case = self._unstated(seed)
        if typed := request.input:
            case = replace(case, input=editor.lines(typed.split("\n")[:-1]))
            self._offer(index, case, parse_request(seed.request))
        elif case.call and not isinstance(request, Call):
            self._offer(index, replace(case, call=editor.lines([case.call])[0]))
        elif case.steps:
            lines = editor.lines([s if isinstance(s, str) else s.run for s in case.steps])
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
            for draft in drafts if paying and index not in paying else ():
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
            before, unlike = len(self.found), len(self.unlike)
            # Mostly the small ones, which make cases that a person can read.
            self._vary(index, seeds[index][int(rng.random() ** 2 * len(seeds[index]))])
            new = self.found[before:] + self.unlike[unlike:_UNLIKE]
            idle = 0 if new else idle + 1
            seeds[index] += [draft for _, draft in new if rng.random() < 0.2]


def _stating(
    compiled: Compiled, name: str, index: int, draft: UnansweredCase, got: Outcome
) -> UnansweredCase:
    """An exception that one of the group's cases gives as its answer may be a new case's too."""
    group = compiled.bank.functions[name].groups[index]
    stated = [case.raises for case in group.cases if isinstance(case, model.CaseSpec)]
    if not (draft.case and draft.case.call and got.error and got.error.kind in stated):
        return draft
    case = replace(draft.case, raises=got.error.kind)
    return compiled.builder(name).written(case, group, ("functions", name, "groups", index))


def _has_nan(case: Case) -> bool:
    return any(_NAN in (expected.value or "") for expected in case.expected)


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
                stating = _stating(compiled, name, index, draft, outcomes[-1])
                case = answers.case(stating, outcomes)
                if stating.case and (allows_nan or not _has_nan(case)):
                    yield CandidateCase(name, index, stating.case, case)


def proposals_for(compiled: Compiled, name: str, backend: Backend) -> list[CandidateCase]:
    """The same each time. Those like the bank's own come first, and each kind smallest first."""
    code, hooks = ReferenceCode(compiled.plan), Hooks(compiled.plan.modules)
    tops = chain.from_iterable(tree.body for tree in code.trees.values())
    proposer = _Proposer(
        compiled, name, boundary_constants(s for s in tops if name in code.users(s)), hooks
    )
    proposer.propose()
    like, unlike = (
        sorted(drafts, key=lambda pair: size(pair[1].request))
        for drafts in (proposer.found, proposer.unlike)
    )
    run = ReferenceRun(compiled.plan, compiled.reference, backend, compiled.places.at("reference"))
    with closing(run.session):
        found = list(_answered(compiled, name, like, run, hooks))
        others = _answered(compiled, name, unlike[:_UNLIKE], run, hooks) if unlike else ()
        return found + [proposal._replace(is_unlike=True) for proposal in others]

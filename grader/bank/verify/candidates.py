"""New cases that a bank could hold: fresh draws from its generators, and inputs near its own.

Each is built as the text that an instructor would paste, and is loaded as the bank's own cases are.
"""

from __future__ import annotations

import cmath
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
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
from grader.execution.run_spec import RunSpec
from grader.execution.sandbox.launch import Backend
from grader.execution.staff_hooks import Hooks
from grader.judge.inputs.nearby import NearbySearch, Seed
from grader.judge.inputs.perturb import boundary_constants
from grader.judge.inputs.shrink import size
from grader.model.errors import BankError
from grader.model.plan import Case, Function
from grader.storage.yamlio.fields import Spec, as_list
from grader.values.codec import children, decode
from grader.values.request import (
    Call,
    Request,
    Scenario,
    parse_request,
)

_DRAWN = 400  # for one function, shared among its generators
_NEARBY = 600
_OUT_OF_DOMAIN = 200  # inputs that lack something which all of the bank's own have
_ROUNDS = 4  # of a generator that ends by itself
_STALLS = 3  # inputs on which the reference runs out of room
_SECONDS = 5.0  # of the reference's time, for one function


class CandidateCase(NamedTuple):
    """A case that the bank could hold, with the reference's answer to it."""

    function: str
    group: int  # whose terms it is judged on
    written: model.CaseSpec
    case: Case
    is_out_of_domain: bool = False  # unlike the bank's inputs, so the assignment may exclude it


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


def _with_input_of(seed: UnansweredCase, request: Request) -> model.CaseSpec:
    """Write a case like `seed` that has another input, and states no answer."""
    case, old = seed.case or model.CaseSpec(), parse_request(seed.request)
    if request.input != old.input:
        case = replace(case, input=(request.input or "").split("\n")[:-1])
    if isinstance(request, Call):
        case = replace(case, call=request.source())
    elif isinstance(request, Scenario) and case.call:
        case = replace(case, call=request.steps[0])
    elif isinstance(request, Scenario):
        steps: list[str | model.Step] = [
            model.Step(run=line, raises=step.raises)
            if isinstance(step, model.Step) and step.raises
            else line
            for step, line in zip(case.steps, request.steps, strict=True)
        ]
        case = replace(case, steps=steps)
    return replace(
        case,
        returns=UNSET,
        raises=case.raises if case.steps else None,
        prints=None,
        exits=None,
        writes=list(case.writes),
    )


class _CandidateFinder:
    """Collects new inputs for one function, before the reference has answered them."""

    def __init__(self, compiled: Compiled, name: str, constants: list[Any], hooks: Hooks) -> None:
        self._compiled = compiled
        self._function = function = compiled.plan.functions[name]
        self._positions = compiled.group_positions(name)
        self._groups = [compiled.bank.functions[name].groups[n] for n in self._positions]
        self._paying = [n for n, group in enumerate(function.groups) if group.points]
        self._builder = compiled.builder(name)
        self._rng = Random(name)
        # A case that earns nothing may yet be the one that a paying group lacks.
        self._known = {c.request for g in function.groups if g.points for c in g.cases}
        self._drawn = list(self._draws())
        self._search = NearbySearch(self._with_draws(), hooks, constants, self._rng)
        self.found: list[tuple[int, UnansweredCase]] = []
        self.out_of_domain: list[tuple[int, UnansweredCase]] = []

    def _key(self, index: int) -> tuple[str | int, ...]:
        return "functions", self._function.name, "groups", self._positions[index]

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

    def _with_draws(self) -> Function:
        """Whatever a generator yields could be in the bank, so it shows what inputs are like."""
        groups = []
        for index, group in enumerate(self._function.groups):
            drawn = [Case(request=d.request, expected=()) for n, d in self._drawn if n == index]
            groups.append(replace(group, cases=(*group.cases, *drawn)))
        return replace(self._function, groups=tuple(groups))

    def _keep(self, index: int, case: model.CaseSpec, is_doubtful: bool) -> None:
        with suppress(BankError):
            draft = self._builder.written(case, self._groups[index], self._key(index))
            if draft.request not in self._known:
                self._known.add(draft.request)
                (self.out_of_domain if is_doubtful else self.found).append((index, draft))

    def _offer(self, index: int, draft: UnansweredCase) -> None:
        validity = self._search.validity(index, draft.request)
        if validity != "invalid":
            self._keep(index, _as_case(draft), validity == "doubtful")

    def propose(self) -> None:
        builder, seed = self._compiled.builder(self._function.name), self._compiled.bank.seed
        seeds = {}
        for index, group in enumerate(self._groups):
            drafts = builder.group(group, self._key(index), seed)
            if index in self._paying:
                seeds[index] = [Seed(draft.request, draft) for draft in drafts if _is_exact(draft)]
            elif self._paying:
                for draft in drafts:
                    self._offer(self._paying[0], draft)
        for index, draft in self._drawn:
            self._offer(index, draft)
        for found in self._search.near(seeds, _NEARBY):
            case = _with_input_of(found.origin, parse_request(found.request))
            self._keep(found.group, case, found.is_doubtful)


def _with_stated_exception(
    compiled: Compiled, name: str, index: int, draft: UnansweredCase, got: Outcome
) -> UnansweredCase:
    """Let a new case expect the reference's exception, if a case of its group expects it."""
    index = compiled.group_positions(name)[index]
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
    # Where no case expects it, NaN is how NumPy says that an input is not allowed.
    allows_nan = any(_has_nan(case) for group in function.groups for case in group.cases)
    with run.workers.open(RunSpec(function, "secret", alone=True)) as trial:
        cases = [draft for _, draft in drafts]
        answered = trial.cases(cases, limits, most_stalls=_STALLS, until=_SECONDS)
        for (index, _), (draft, outcomes) in zip(drafts, answered, strict=False):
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
    with closing(run):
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
    position = compiled.group_positions(candidate.function)[candidate.group]
    place = compiled.places.at("functions", candidate.function, "groups", position)
    name = compiled.plan.functions[candidate.function].groups[candidate.group].name
    lines = [
        f'Add to the cases of {candidate.function}\'s group "{name}" ({place.file}:{place.line}):',
        as_yaml([data["call"] if list(data) == ["call"] else data]),
    ]
    if candidate.is_out_of_domain:
        warning = "No case has an input like this one, so check that the assignment allows it."
        lines.insert(0, warning)
    return "\n".join(lines)

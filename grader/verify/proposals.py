"""New cases that a bank could hold: fresh draws from its generators, and inputs near its own.

Each is built as the text that an instructor would paste, and is loaded as the bank's own cases are.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from random import Random
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from grader.bank import model
from grader.bank.answers import Answers
from grader.bank.compiler import Compiled
from grader.bank.drafts import Draft, as_list
from grader.bank.reference import ReferenceRun
from grader.errors import BankError
from grader.judge import show
from grader.judge.domain import Domain
from grader.judge.hooks import Hooks
from grader.judge.simpler import size, smaller
from grader.plan import Case, Request
from grader.sandbox.launch import Backend
from grader.verify.checks import as_yaml
from grader.verify.code import ReferenceCode
from grader.verify.nearby import Editor, landmarks
from grader.verify.room import ROOM

_DRAWN = 400  # for one function, shared among its generators
_NEARBY = 600
_TRIES = 4  # edits made for each one wanted, since many are invalid or already known
_ROUNDS = 4  # of a generator that ends by itself
_SHRUNK = 20  # simpler forms of each group's smallest case
_STALLS = 3  # inputs on which the reference runs out of room
_SECONDS = 5.0  # of the reference's time, for one function


class Proposal(NamedTuple):
    function: str
    group: int  # whose terms it is judged on
    written: model.Case
    case: Case


def pasteable(compiled: Compiled, proposal: Proposal) -> str:
    """Where it goes, and then its YAML."""

    def plain(spec: Any) -> Any:
        if isinstance(spec, list):
            return [*map(plain, spec)]
        if not isinstance(spec, model.Spec):
            return spec
        needed = {f.name: "" for f in msgspec.structs.fields(spec) if f.required}
        blank = type(spec)(**needed)
        names = sorted(spec.__struct_fields__, key=model.Stated.__struct_fields__.__contains__)
        return {n: plain(getattr(spec, n)) for n in names if getattr(spec, n) != getattr(blank, n)}

    data = plain(proposal.written)
    place = compiled.places.at("functions", proposal.function, "groups", proposal.group)
    name = compiled.plan.functions[proposal.function].groups[proposal.group].name
    return (
        f'Add to the cases of {proposal.function}\'s group "{name}" ({place.file}:{place.line}):\n'
        + as_yaml([data["call"] if list(data) == ["call"] else data])
    )


def _is_exact(draft: Draft) -> bool:
    """A pattern allows many answers, and says nothing of what another input's may be."""
    patterns = (s.matches or getattr(s.raises, "matches", None) for s in draft.stated)
    return not any(patterns)


def _as_case(draft: Draft) -> model.Case:
    """Without the answers that the reference will give anyway."""
    request = Request.parse(draft.request)
    case = draft.case or model.Case()
    if request.name:
        case = replace(case, call=show.invocation(request.name, request.args, request.kwargs))
    steps = [s if isinstance(s, str) else replace(s, returns=UNSET) for s in case.steps]
    return replace(case, returns=UNSET, steps=steps, writes=list(case.writes))


class _Proposer:
    """For one function."""

    def __init__(self, compiled: Compiled, name: str, constants: list[Any], hooks: Hooks) -> None:
        self._compiled = compiled
        self._function = function = compiled.plan.functions[name]
        self._groups = compiled.bank.functions[name].groups
        self._drafter = compiled.drafter(name)
        self._rng = Random(name)
        self._editor = Editor(self._rng, constants)
        self._domain = Domain(function, hooks)
        # `valid` allows what extra credit asks for, and required work must not be held to that.
        required = tuple(group for group in function.groups if not group.extra)
        self._required = self._domain
        if required != function.groups:
            self._required = Domain(replace(function, groups=required, valid=""), hooks)
        # A case that earns nothing may yet be the one that a paying group lacks.
        self._known = {c.request for g in function.groups if g.points for c in g.cases}
        self.found: list[tuple[int, Draft]] = []

    def _key(self, index: int) -> tuple[str | int, ...]:
        return "functions", self._function.name, "groups", index

    def _allows(self, index: int, request: Request) -> bool:
        domains = {self._domain, self._domain if self._groups[index].extra else self._required}
        copies = (Request.parse(request.text()) for _ in domains)  # a hook may change its arguments
        return all(d.allows(r.args, r.kwargs) for d, r in zip(domains, copies, strict=True))

    def _offer(self, index: int, case: model.Case) -> None:
        with suppress(BankError):
            draft = self._drafter.written(case, self._groups[index], self._key(index))
            if draft.request not in self._known:
                self._known.add(draft.request)
                request = Request.parse(draft.request)
                if not request.name or self._allows(index, request):
                    self.found.append((index, draft))

    def _offer_call(self, index: int, seed: Draft, values: list[Any]) -> None:
        request = Request.parse(seed.request)
        args, named = values[: len(request.args)], values[len(request.args) :]
        kwargs = dict(zip(request.kwargs, named, strict=True))
        if self._allows(index, request._replace(args=args, kwargs=kwargs)):
            call = show.invocation(request.name, args, kwargs)
            self._offer(index, replace(self._unstated(seed), call=call))

    def _unstated(self, seed: Draft) -> model.Case:
        case = seed.case or model.Case()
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

    def _draw(self) -> None:
        specs = [
            (n, s) for n, g in enumerate(self._groups) if _pays(g) for s in as_list(g.generate)
        ]
        for index, spec in specs:
            drafts: dict[str, Draft] = {}
            group, key, share = self._groups[index], self._key(index), _DRAWN // len(specs) + 1
            # A generator may walk through a list before it draws, so its own count comes on top.
            limit = share + len(self._function.groups[index].cases)
            for round_ in range(_ROUNDS):
                if len(drafts) < share:
                    with suppress(BankError):  # it need only work for the bank's own seed and count
                        new = self._drafter.generated(spec, group, key, f"fresh {round_}", limit)
                        drafts |= {d.request: d for d in new if d.request not in self._known}
            for draft in self._rng.sample([*drafts.values()], min(share, len(drafts))):
                self._offer(index, _as_case(draft))

    def _vary(self, index: int, seed: Draft) -> None:
        request, editor = Request.parse(seed.request), self._editor
        if request.name and "writes" not in request.options:
            values = editor.arguments([*request.args, *request.kwargs.values()])
            self._offer_call(index, seed, values)
        if seed.case is None or self._function.valid:  # which can judge only arguments
            return
        case = self._unstated(seed)
        if typed := request.options.get("input"):
            self._offer(index, replace(case, input=editor.lines(typed.split("\n")[:-1])))
        elif case.steps:
            lines = editor.lines([s if isinstance(s, str) else s.run for s in case.steps])
            pairs = zip(case.steps, lines, strict=True)
            steps = [line if isinstance(s, str) else replace(s, run=line) for s, line in pairs]
            self._offer(index, replace(case, steps=steps))

    def _shrink(self, index: int, seed: Draft) -> None:
        request = Request.parse(seed.request)
        values = [*request.args, *request.kwargs.values()]
        for place, value in enumerate(values if "writes" not in request.options else ()):
            for simpler in islice(smaller(value), _SHRUNK):
                self._offer_call(index, seed, [*values[:place], simpler, *values[place + 1 :]])

    def propose(self) -> None:
        drafter, seed = self._compiled.drafter(self._function.name), self._compiled.bank.seed
        paying = [n for n, group in enumerate(self._groups) if _pays(group)]
        seeds: dict[int, list[Draft]] = {}
        for index, group in enumerate(self._groups):
            drafts = drafter.group(group, self._key(index), seed)
            for draft in drafts if paying and index not in paying else ():
                self._offer(paying[0], _as_case(draft))
            if index in paying and (exact := [*filter(_is_exact, drafts)]):
                seeds[index] = sorted(exact, key=lambda draft: len(draft.request))
                self._shrink(index, seeds[index][0])
        self._draw()
        wanted, rng = len(self.found) + _NEARBY, self._rng
        for _ in range(_NEARBY * _TRIES if seeds else 0):
            if len(self.found) >= wanted:
                break
            index = rng.choice(list(seeds))
            before = len(self.found)
            # Mostly the small ones, which make cases that a person can read.
            self._vary(index, seeds[index][int(rng.random() ** 2 * len(seeds[index]))])
            seeds[index] += [draft for _, draft in self.found[before:] if rng.random() < 0.2]


def _pays(group: model.Group) -> bool:
    return group.points not in (0, "0")


def _answered(
    compiled: Compiled, name: str, drafts: list[tuple[int, Draft]], run: ReferenceRun, hooks: Hooks
) -> Iterator[Proposal]:
    function = compiled.plan.functions[name]
    answers = Answers(function, run, compiled.calls, hooks, compiled.places)
    limits = replace(function.limits, cpu=function.limits.cpu / ROOM)
    jobs = [(draft.request, len(draft.stated)) for _, draft in drafts]
    run.session.begin(function)
    deadline, stalls = run.session.used + _SECONDS, 0
    with closing(run.session.run(jobs, limits)) as runs:
        for (index, draft), outcomes in zip(drafts, runs, strict=True):
            stalls += outcomes[-1].fatal
            if stalls >= _STALLS or run.session.used > deadline:
                return
            if not outcomes[-1].fatal and draft.case:
                with suppress(BankError):
                    yield Proposal(name, index, draft.case, answers.case(draft, outcomes))


def proposals_for(compiled: Compiled, name: str, backend: Backend) -> list[Proposal]:
    """The same each time, and the smallest first."""
    code, hooks = ReferenceCode(compiled.plan), Hooks(compiled.plan.modules)
    tops = chain.from_iterable(tree.body for tree in code.trees.values())
    proposer = _Proposer(compiled, name, landmarks(s for s in tops if name in code.users(s)), hooks)
    proposer.propose()
    drafts = sorted(proposer.found, key=lambda pair: size(pair[1].request))
    run = ReferenceRun(compiled.plan, compiled.reference, backend, compiled.places.at("reference"))
    with closing(run.session):
        return list(_answered(compiled, name, drafts, run, hooks))

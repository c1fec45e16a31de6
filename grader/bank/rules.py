"""Design and structure rules, recorded from the reference's own calls."""

from __future__ import annotations

from msgspec import UNSET
from msgspec.structs import replace

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.cases import as_list
from grader.bank.expectations import obeyed_value
from grader.bank.expressions import ExpressionCompiler
from grader.bank.reference_run import ReferenceRun, ReferenceViolation
from grader.checks.helper_calls import trace_request
from grader.checks.structure import SLOWER
from grader.english import clip, listed
from grader.errors import BankError, Place
from grader.execution import end_messages
from grader.execution.outcome import Outcome, RecordedCall
from grader.plan import Case, Expected, Function, Helper, Need, Probe, Request, Rule, Trace
from grader.values import render
from grader.values.codec import decode
from grader.yamlio.reader import Key, SourceMap

_CONSIDERED = 60  # visible cases, where a rule leaves `during` out
_CHOSEN = 2
_PROBES = 6
_DEEP = 8  # where the reference goes this deep, one token call to itself is not recursion


def _called(request: Request) -> str:
    return clip(render.invocation(request.name, request.args, request.kwargs), 100)


def _brief(got: Outcome) -> Expected:
    raises, printed = got.error.kind if got.error else "", got.printed or None
    return Expected(value=got.value or "null", raises=raises, printed=printed, changed=got.changed)


class RuleRecorder:
    """For one function, whose groups are already answered."""

    def __init__(
        self, function: Function, run: ReferenceRun, calls: ExpressionCompiler, places: SourceMap
    ) -> None:
        self._function = function
        self._run = run
        self._calls = calls
        self._places = places

    def _trace(
        self, request: Request, watched: dict[str, Helper], place: Place, **options: object
    ) -> list[Outcome]:
        function, forces = self._function, options["forces"]
        assert isinstance(forces, list)
        self._run.session.begin(function, watched)
        limits = replace(function.limits, cpu=function.limits.cpu * SLOWER)
        (outcomes,) = self._run.run([(trace_request(request, **options), len(forces), 1)], limits)
        for got in outcomes:
            is_answer = got.error and set(got.error.types) & set(function.raises)
            if got.end != "returned" and not (
                got.end == "raised" and (is_answer or forces != [-1])
            ):
                did = end_messages.happened(got.end, got, function.limits).rstrip(".")
                problem = f"for {_called(request)}, the reference {did}{self._run.where(got)}."
                raise BankError(place, f"{problem} Choose another call.")
        return outcomes

    def _record(self, request: Request, watched: dict[str, Helper], place: Place) -> Outcome:
        return self._trace(request, watched, place, forces=[-1], answers=None)[0]

    def _chosen(self, helpers: list[str], obeys: str | None, place: Place) -> list[Request]:
        """Visible calls that use the helpers most, and give no caller a reason to stop early."""
        watched = {name: self._function.helpers[name] for name in helpers}
        cases = [c for g in self._function.groups if not g.hidden and not g.extra for c in g.cases]
        cases = [case for case in cases if not case.expected[-1].raises]
        ranked = []
        for case in cases[:: len(cases) // _CONSIDERED + 1]:
            request = Request.parse(case.request)
            if request.name:
                calls = self._record(request, watched, place).calls
                is_open = all((call.answer or {}).get("value") != obeys for call in calls)
                variety = len({call.helper for call in calls}), is_open, len(calls)
                ranked.append(((*variety, len(set(case.request))), request))
        if not ranked:
            raise BankError(place, 'no visible case is a plain call, so this rule needs "during".')
        ranked.sort(key=lambda pair: pair[0], reverse=True)
        return [request for rank, request in ranked[:_CHOSEN] if rank[:3] == ranked[0][0][:3]]

    def _during(self, source: str, place: Place) -> Request:
        request = self._calls.call(self._function.name, source, place)
        if not request.name:
            raise BankError(place, f"this must be a plain call, {self._function.name}(...).")
        return request

    def _traced(self, request: Request, got: Outcome, rule: Rule, place: Place) -> Trace:
        table = [[call.helper, call.key, call.answer] for call in got.calls]
        needed = [(n, call) for n, call in enumerate(got.calls) if _is_needed(call, rule.calls)]
        forces = [
            index
            for index, call in needed
            if rule.obeys is not None and (call.answer or {}).get("value") != rule.obeys
        ]
        options = {"forces": [-1, *forces], "answers": table, "obeys": rule.obeys}
        plain, *forced = self._trace(request, rule.watched, place, **options)
        outcomes = dict(zip(forces, map(_brief, forced), strict=True))
        needs = tuple(
            Need(helper=c.helper, key=c.key, arguments=c.arguments, forced=outcomes.get(index))
            for index, c in needed
        )
        return Trace(request=trace_request(request, **options), expected=_brief(plain), needs=needs)

    def rule(self, spec: model.Design, key: Key) -> Rule:
        function, at = self._function, self._places.at
        helpers = tuple(as_list(spec.calls))
        obeys = None
        if spec.obeys is not UNSET:
            obeys = obeyed_value(spec.obeys, self._calls, at(*key, "obeys"))
        during = [
            (self._during(s, at(*key, "during", n)), at(*key, "during", n))
            for n, s in enumerate(spec.during)
        ]
        during = during or [(r, at(*key)) for r in self._chosen(list(helpers), obeys, at(*key))]
        everything = {
            name: replace(helper, any_order=spec.order == "any") if name in helpers else helper
            for name, helper in function.helpers.items()
        }
        # Watching the other helpers too keeps a wrong one from stopping the caller early. But if
        # the reference reaches this helper only through them, they must be left to run.
        for watched in (everything, {name: everything[name] for name in helpers}):
            recorded = [self._record(request, watched, place) for request, place in during]
            made = [{c.helper for c in got.calls if _is_needed(c, helpers)} for got in recorded]
            if all(made) and set().union(*made) == set(helpers):
                break
        else:
            request, place = during[next((n for n, names in enumerate(made) if not names), 0)]
            unused = [name for name in helpers if not all(name in names for names in made)]
            raise ReferenceViolation(
                place,
                f"the reference does not call {listed(unused, 'or')} during {_called(request)}. "
                "Make it do so, choose another call, or remove the rule.",
            )
        points = quantities.points(spec.points, at(*key, "points"))
        rule = Rule(
            calls=helpers, points=points, watched=watched, traces=(), obeys=obeys, hint=spec.hint
        )
        pairs = zip(during, recorded, strict=True)
        traces = tuple(self._traced(request, got, rule, place) for (request, place), got in pairs)
        has_effect = any(n.forced not in (None, t.expected) for t in traces for n in t.needs)
        if obeys is not None and not has_effect:
            raise ReferenceViolation(
                at(*key, "obeys"),
                f"making {listed(helpers)} return {clip(render.to_source(decode(obeys)), 60)} never "
                'changes the reference\'s answer, so this would check nothing. Choose a "during" '
                "call on which it returns something else.",
            )
        return replace(rule, traces=traces)

    def recursion(self, place: Place) -> tuple[Probe, ...]:
        """The cases on which the reference recurses most deeply: visible ones, if there are any."""
        function = self._function
        limits = replace(function.limits, cpu=function.limits.cpu * SLOWER)
        self._run.session.begin(function)
        for hidden in (False, True):
            groups = [g for g in function.groups if g.hidden == hidden and not g.extra]
            probes = [self._probe(case) for group in groups for case in group.cases[:_CONSIDERED]]
            runs = self._run.run([probe.job for probe in probes], limits)
            depths = [max(got.depth for got in outcomes) for outcomes in runs]
            ranked = sorted(zip(depths, probes, strict=False), key=lambda pair: -pair[0])
            if ranked and ranked[0][0] > 1:
                least = 3 if ranked[0][0] >= _DEEP else 2
                return tuple(replace(p, depth=least) for depth, p in ranked[:_PROBES] if depth > 1)
        problem = f"the reference's {function.name} recurses on none of the cases."
        raise ReferenceViolation(place, f"{problem} Add a larger case, or remove the requirement.")

    def _probe(self, case: Case) -> Probe:
        steps = len(case.expected)
        return Probe(request=probe_request(case), steps=steps, depth=2, stretch=case.stretch)

    def check_forbidden(self, place: Place) -> None:
        parsed = self._run.sources.parsed
        for breach in parsed.breaches.get(self._function.name, ()) if parsed else ():
            at = self._run.place(breach.file, breach.line)
            raise ReferenceViolation(
                place,
                f"the reference itself uses {breach.what} (at {at.file}:{at.line}). Rewrite it, "
                "so that the task is known to be possible, or lift the rule.",
            )


def probe_request(case: Case) -> str:
    request = Request.parse(case.request)
    return request._replace(options=request.options | {"depth": True}).text()


def _is_needed(call: RecordedCall, helpers: tuple[str, ...]) -> bool:
    return call.direct and call.helper in helpers

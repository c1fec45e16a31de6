"""The reference, on call in confined workers of its own."""

from __future__ import annotations

from contextlib import ExitStack

from msgspec.structs import replace

from grader.execution.outcome import Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.runs import Run
from grader.execution.sandbox.launch import Backend
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import ends_normally, expectation
from grader.execution.workers import Workers
from grader.model.plan import Case, Function, Job, Plan

_OPEN_RUNS = 12  # that are kept waiting


class ReferenceRunner:
    """Answers requests for a whole batch.

    The reference is repeatable, so one namespace for each function will do.
    """

    def __init__(self, plan: Plan, backend: Backend) -> None:
        assert plan.staff is not None
        self.workers = Workers(backend, StudentCode(plan, plan.staff.reference), plan.limits)
        self._runs: dict[str, tuple[Run, ExitStack]] = {}  # by function; the last used is last
        self.stalled = False  # the last request cost it a worker

    def close(self) -> None:
        for _, stack in self._runs.values():
            stack.close()
        self._runs.clear()
        self.workers.close()

    def _run_for(self, function: Function) -> Run:
        kept = self._runs.pop(function.name, None)
        if kept is None:
            if len(self._runs) == _OPEN_RUNS:
                self._runs.pop(next(iter(self._runs)))[1].close()
            spec = RunSpec(replace(function, parameters=None), "secret", alone=True)
            stack = ExitStack()
            kept = stack.enter_context(self.workers.open(spec)), stack
        self._runs[function.name] = kept
        return kept[0]

    def run(self, function: Function, request: str, steps: int = 1) -> list[Outcome]:
        outcomes = self._run_for(function).one(Job(request, steps), function.limits)
        self.stalled = outcomes[-1].fatal
        return outcomes

    def case(self, function: Function, request: str, like: Case) -> Case | None:
        """Make a one-step case that is judged as `like` is, if the reference has an answer."""
        (got,), model = self.run(function, request), like.expected[-1]
        raises = ""
        if got.end == "raised" and got.error:
            allowed = (model.raises, *function.raises)
            raises = next((kind for kind in allowed if kind in got.error.types), "")
        ending = model.ending
        if raises or (ending == "nonzero" and not got.status):
            ending = "usual"
        if not (raises or ends_normally(function, ending, got)):
            return None
        expected = replace(expectation(function, like.compare, got, raises), ending=ending)
        if ending != "usual" and expected.value != "null":
            return None
        if raises and got.error and model.message is not None:
            expected = replace(expected, message=got.error.message)
        if model.printed is not None:
            expected = replace(expected, printed=got.printed)
        return replace(like, request=request, expected=(expected,), explanation=None, stretch=1)

"""The reference, on call in a confined worker of its own."""

from __future__ import annotations

from msgspec.structs import replace

from grader.execution.outcome import Outcome
from grader.execution.sandbox.launch import Backend
from grader.execution.session import WorkerSession
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import ends_normally, expectation
from grader.model.plan import Case, Function, Plan

_WORKERS = 12  # that are kept waiting


class ReferenceRunner:
    """Answers requests for a whole batch.

    The reference is repeatable, so one namespace for each function will do.
    """

    def __init__(self, plan: Plan, backend: Backend) -> None:
        assert plan.staff is not None
        self._sources = StudentCode(plan, plan.staff.reference)
        self._limits = plan.limits
        self._backend = backend
        self._sessions: dict[str, WorkerSession] = {}  # by function; the last used is last
        self.stalled = False  # the last request cost it a worker

    def session(self) -> WorkerSession:
        return WorkerSession(self._backend, self._sources, self._limits, records_load_failures=True)

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def _session_for(self, function: Function) -> WorkerSession:
        session = self._sessions.pop(function.name, None)
        if session is None:
            if len(self._sessions) == _WORKERS:
                self._sessions.pop(next(iter(self._sessions))).close()
            session = self.session()
            session.begin(replace(function, parameters=None))
        self._sessions[function.name] = session
        return session

    def run(self, function: Function, request: str, steps: int = 1) -> list[Outcome]:
        (outcomes,) = self._session_for(function).run([(request, steps, 1)], function.limits)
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

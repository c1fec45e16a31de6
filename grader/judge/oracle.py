"""The reference, on call in a confined worker of its own."""

from __future__ import annotations

import builtins
import json
import marshal
from binascii import b2a_base64
from contextlib import closing

from msgspec.structs import replace

from grader.judge.faults import expectation
from grader.judge.outcome import Outcome
from grader.judge.session import Lender, Session
from grader.judge.sources import Sources
from grader.judge.trial import jobs
from grader.plan import Case, Function, Plan, Request
from grader.sandbox.launch import Backend
from grader.worker.codec import Unusable, decode, revive

_MEMORY = 30_000_000  # characters of questions whose answers are kept
_LENT_CALLS = 200_000  # in one function's run
_FORESEEN = 300_000  # characters
_REFUSED = b"null"


class Oracle:
    """It serves a whole batch. The reference is repeatable, so its answers are kept."""

    def __init__(self, plan: Plan, backend: Backend) -> None:
        assert plan.staff is not None
        self._plan = plan
        self._backend = backend
        self._sources = Sources(plan, plan.staff.reference)
        self._wanted: set[tuple[str, ...]] = set()
        self._foreseen: dict[tuple[str, ...], str] = {}
        self._session = Session(backend, self._sources, plan.limits, testifies=True)
        self._begun = ""
        self._lent: dict[tuple[str, str], bytes] = {}
        self._size = 0
        self.has_refused = False  # the latest lender has
        self.stalled = False  # the last request cost it a worker

    def close(self) -> None:
        self._session.close()

    def run(self, function: Function, request: str, steps: int = 1) -> list[Outcome]:
        if self._begun != function.name:
            self._session.begin(function)
            self._begun = function.name
        outcomes = self._session.run_one(request, steps)
        self.stalled = outcomes[-1].fatal
        return outcomes

    def case(self, function: Function, request: str, like: Case) -> Case | None:
        """A new one-step case, judged as `like` is. None if the reference has no answer to it."""
        (got,), model = self.run(function, request), like.expected[-1]
        raises = ""
        if got.end == "raised" and got.error:
            allowed = (model.raises, *function.raises)
            raises = next((kind for kind in allowed if kind in got.error.types), "")
        if not (raises or got.end == "returned" or (got.end, function.kind) == ("exit", "program")):
            return None
        expected = expectation(function, like.compare, got, raises)
        if raises and got.error and model.message is not None:
            expected = replace(expected, message=got.error.message)
        if model.printed is not None:
            expected = replace(expected, printed=got.printed)
        return Case(request=request, expected=(expected,), compare=like.compare, check=like.check)

    def _answer(self, helper: str, arguments: str) -> bytes:
        try:
            values = decode(arguments)
            if type(values) is not list:
                return _REFUSED
            request = Request(helper, values, {}, {}).text()
            (got,) = self.run(self._plan.functions[helper], request)
            if got.end == "raised" and got.error and hasattr(builtins, got.error.kind):
                return json.dumps({"raises": got.error.kind, "message": got.error.message}).encode()
            if got.end != "returned":
                return _REFUSED
            revive(got.value)
        except (Unusable, ImportError):
            return _REFUSED
        return json.dumps({"value": got.value, "changed": got.changed}).encode()

    def foreseen(self, function: Function, helpers: list[str]) -> str:
        """Answers to the questions that the reference itself asks of these helpers.

        A student's function mostly asks the same ones, and is then spared a round trip for each.
        Gathering them pays only in a batch, so the first student goes without.
        """
        key = (function.name, *helpers)
        if self._foreseen.setdefault(key, "") or key not in self._wanted:
            self._wanted.add(key)
            return self._foreseen[key]
        table, lend, room = {}, self.lender(helpers), _FORESEEN

        def note(helper: str, arguments: str) -> bytes:
            nonlocal room
            answer = lend(helper, arguments)
            room -= len(arguments) + len(answer)
            if room > 0 and answer != _REFUSED and "{" not in arguments:
                table[helper, marshal.dumps(decode(arguments), 2)] = json.loads(answer)
            return answer

        with closing(Session(self._backend, self._sources, self._plan.limits)) as session:
            session.begin(function, {h: function.helpers[h] for h in helpers}, None, note)
            cases = [case for group in function.groups for case in group.cases]
            for outcomes in session.run(jobs(cases)):
                if outcomes[-1].fatal:
                    break
        self._foreseen[key] = b2a_base64(marshal.dumps(table), newline=False).decode()
        return self._foreseen[key]

    def lender(self, helpers: list[str]) -> Lender:
        """Answers for one function's run. After one that cannot be given, there are no more."""
        room, self.has_refused = _LENT_CALLS, False

        def lend(helper: str, arguments: str) -> bytes:
            nonlocal room
            room -= 1
            if room < 0 or self.has_refused or helper not in helpers:
                self.has_refused = True
                return _REFUSED
            answer = self._lent.get((helper, arguments))
            if answer is None:
                if self._size > _MEMORY:
                    self._lent.clear()
                    self._size = 0
                answer = self._lent[helper, arguments] = self._answer(helper, arguments)
                self._size += len(arguments) + len(answer) + 200
            self.has_refused = answer == _REFUSED
            return answer

        return lend

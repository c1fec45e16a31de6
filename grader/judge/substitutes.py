"""The reference's helpers, answering in the place of a student's."""

from __future__ import annotations

import builtins
import json
import marshal
from binascii import b2a_base64
from contextlib import closing, suppress

from grader.execution.reference import ReferenceRunner
from grader.execution.session import Substitution
from grader.judge.case_runner import jobs
from grader.model.plan import Function, Helper, Plan
from grader.values.codec import Unusable, can_revive, decode
from grader.values.request import Call

_MEMORY = 30_000_000  # characters of questions whose answers are kept
_FORESEEN = 300_000  # characters
_REFUSED = b"null"
# A student's function may ask this many questions, and so many times the reference's on top.
_QUESTIONS, _TIMES = 20_000, 5
_OWN_QUESTIONS = 1_000_000


class HelperSubstitutes:
    """Gives students' workers the reference's answers to calls of a helper.

    It serves a whole batch, and treats the first student exactly as it does the last.
    """

    def __init__(self, plan: Plan, reference_runner: ReferenceRunner) -> None:
        self._plan = plan
        self._reference_runner = reference_runner
        self._answers: dict[tuple[str, str], bytes] = {}
        self._size = 0
        self._prefetched: dict[tuple[str, ...], tuple[str, int]] = {}

    def _answer(self, name: str, helper: Helper, arguments: str) -> bytes:
        """Ask the reference. The answer is a `HelperAnswer` as JSON, or else `_REFUSED`."""
        function = self._plan.functions.get(name) or Function(name=name, file=helper.file)
        try:
            values = decode(arguments)
            if type(values) is not list:
                return _REFUSED
            request = Call(name, values, take=0, observers=("copy",))
            (got,) = self._reference_runner.run(function, request.text())
        except Unusable:
            return _REFUSED
        if got.end == "raised" and got.error and hasattr(builtins, got.error.kind):
            return json.dumps({"raises": got.error.kind, "message": got.error.message}).encode()
        copy = got.observed.get("copy")
        if got.end != "returned" or not (copy or can_revive(got.value)):
            return _REFUSED
        return json.dumps({"value": got.value, "changed": got.changed, "object": copy}).encode()

    def _substitution(
        self, helpers: dict[str, Helper], room: int, foreseen: str = ""
    ) -> Substitution:
        def lend(name: str, arguments: str) -> bytes:
            substitution.asked += 1
            answer = _REFUSED
            if substitution.asked <= room and name in helpers and not substitution.is_refused:
                if self._size > _MEMORY:
                    self._answers.clear()
                    self._size = 0
                if (name, arguments) not in self._answers:
                    self._answers[name, arguments] = self._answer(name, helpers[name], arguments)
                    self._size += len(arguments) + len(self._answers[name, arguments]) + 200
                answer = self._answers[name, arguments]
            substitution.is_refused = answer == _REFUSED
            return answer

        substitution = Substitution(lend, foreseen)
        return substitution

    def _prefetch(self, function: Function, helpers: dict[str, Helper]) -> tuple[str, int]:
        """Answers to what the reference itself asks of these helpers, and how often it asks.

        A student's function mostly asks the same, and is then spared a round trip for each.
        """
        substitution, table, room = self._substitution(helpers, _OWN_QUESTIONS), {}, _FORESEEN

        def note(name: str, arguments: str) -> bytes:
            nonlocal room
            answer = substitution.lend(name, arguments)
            room -= len(arguments) + len(answer)
            if room > 0 and answer != _REFUSED:
                with suppress(ValueError):  # an argument that is not of the built-in types
                    table[name, marshal.dumps(decode(arguments), 2)] = json.loads(answer)
            return answer

        with closing(self._reference_runner.session()) as session:
            session.begin(function, helpers, None, Substitution(note))
            for outcomes in session.run(jobs([c for g in function.groups for c in g.cases])):
                if outcomes[-1].fatal:
                    break
        return b2a_base64(marshal.dumps(table), newline=False).decode(), substitution.asked

    def substitution(
        self, function: Function, helpers: dict[str, Helper], *, in_bulk: bool
    ) -> Substitution:
        """After one answer that cannot be given, a loan gives no more."""
        if not in_bulk:
            return self._substitution(helpers, _QUESTIONS)
        key = (function.name, *helpers)
        if key not in self._prefetched:
            self._prefetched[key] = self._prefetch(function, helpers)
        foreseen, asked = self._prefetched[key]
        return self._substitution(helpers, _QUESTIONS + _TIMES * asked, foreseen)


def in_own_types(substitution: Substitution) -> Substitution:
    """Have each answer take the types that the student's own helper returns, such as a Counter."""
    lend = substitution.lend

    def lend_like_own(name: str, arguments: str) -> bytes:
        answer = json.loads(lend(name, arguments))
        return json.dumps(answer and answer | {"like_own": True}).encode()

    substitution.lend, substitution.foreseen = lend_like_own, ""
    return substitution

"""The reference's helpers, answering in the place of a student's."""

from __future__ import annotations

import builtins
import json
import marshal
from binascii import b2a_base64
from contextlib import closing

from grader.judge.oracle import Oracle
from grader.judge.session import Loan
from grader.judge.trial import jobs
from grader.plan import Function, Helper, Plan, Request
from grader.worker.codec import Unusable, decode, revive

_MEMORY = 30_000_000  # characters of questions whose answers are kept
_FORESEEN = 300_000  # characters
_REFUSED = b"null"
# A student's function may ask this many questions, and so many times the reference's on top.
_QUESTIONS, _TIMES = 20_000, 5
_OWN_QUESTIONS = 1_000_000


class Lending:
    """It serves a whole batch, and treats the first student exactly as it does the last."""

    def __init__(self, plan: Plan, oracle: Oracle) -> None:
        self._plan = plan
        self._oracle = oracle
        self._answers: dict[tuple[str, str], bytes] = {}
        self._size = 0
        self._rehearsals: dict[tuple[str, ...], tuple[str, int]] = {}

    def _answer(self, name: str, helper: Helper, arguments: str) -> bytes:
        function = self._plan.functions.get(name) or Function(name=name, file=helper.file)
        try:
            values = decode(arguments)
            if type(values) is not list:
                return _REFUSED
            (got,) = self._oracle.run(function, Request(name, values, {}, {}).text())
            if got.end == "raised" and got.error and hasattr(builtins, got.error.kind):
                return json.dumps({"raises": got.error.kind, "message": got.error.message}).encode()
            if got.end != "returned":
                return _REFUSED
            revive(got.value)
        except (Unusable, ImportError):
            return _REFUSED
        return json.dumps({"value": got.value, "changed": got.changed}).encode()

    def _loan(self, helpers: dict[str, Helper], room: int, foreseen: str = "") -> Loan:
        def lend(name: str, arguments: str) -> bytes:
            loan.asked += 1
            answer = _REFUSED
            if loan.asked <= room and name in helpers and not loan.is_refused:
                if self._size > _MEMORY:
                    self._answers.clear()
                    self._size = 0
                if (name, arguments) not in self._answers:
                    self._answers[name, arguments] = self._answer(name, helpers[name], arguments)
                    self._size += len(arguments) + len(self._answers[name, arguments]) + 200
                answer = self._answers[name, arguments]
            loan.is_refused = answer == _REFUSED
            return answer

        loan = Loan(lend, foreseen)
        return loan

    def _rehearse(self, function: Function, helpers: dict[str, Helper]) -> tuple[str, int]:
        """Answers to what the reference itself asks of these helpers, and how often it asks.

        A student's function mostly asks the same, and is then spared a round trip for each.
        """
        loan, table, room = self._loan(helpers, _OWN_QUESTIONS), {}, _FORESEEN

        def note(name: str, arguments: str) -> bytes:
            nonlocal room
            answer = loan.lend(name, arguments)
            room -= len(arguments) + len(answer)
            if room > 0 and answer != _REFUSED and "{" not in arguments:
                table[name, marshal.dumps(decode(arguments), 2)] = json.loads(answer)
            return answer

        with closing(self._oracle.session()) as session:
            session.begin(function, helpers, None, Loan(note))
            for outcomes in session.run(jobs([c for g in function.groups for c in g.cases])):
                if outcomes[-1].fatal:
                    break
        return b2a_base64(marshal.dumps(table), newline=False).decode(), loan.asked

    def loan(self, function: Function, helpers: dict[str, Helper], *, in_bulk: bool) -> Loan:
        """After one answer that cannot be given, a loan gives no more."""
        if not in_bulk:
            return self._loan(helpers, _QUESTIONS)
        key = (function.name, *helpers)
        if key not in self._rehearsals:
            self._rehearsals[key] = self._rehearse(function, helpers)
        foreseen, asked = self._rehearsals[key]
        return self._loan(helpers, _QUESTIONS + _TIMES * asked, foreseen)

"""Trying candidate cases on the reference, which runs only in a worker."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from grader.bank import spec as model
from grader.bank.expressions import ExpressionCompiler
from grader.bank.files import BankFiles
from grader.bank.reference_run import ReferenceRun
from grader.bank.staff_code import StaffCode
from grader.errors import BankError, Place
from grader.execution import end_messages
from grader.execution.outcome import Loaded, Outcome
from grader.plan import Function, Limits, Plan
from grader.request import (
    Request,
)
from grader.sandbox import backends
from grader.yamlio.reader import SourceMap

# A fifth of the usual limit, so that whatever is kept leaves a slower student room.
_LIMITS = Limits(cpu=0.2, wall=1)


class ReferenceProbe:
    def __init__(self, run: ReferenceRun, place: Place) -> None:
        self._run = run
        self.place = place
        self.calls = ExpressionCompiler(StaffCode((), place), run.names(), (), {}, run.variables())
        self.code = run.sources.texts[run.sources.main].code
        self.stalls = 0
        self.problem = ""  # the last thing that went wrong

    def load(self, name: str, *, is_program: bool = False) -> Loaded:
        function = Function(name=name, kind="program" if is_program else "function", limits=_LIMITS)
        if (
            is_program
        ):  # its top level is meant to read input, and may have failed to for a function
            self._run.sources.failed.clear()
        return self._run.load(function, self.place)

    def steps(self, sources: Sequence[str]) -> list[Outcome]:
        """An outcome for each, or none at all if they cannot be run."""
        try:
            request = self.calls.scenario([(source, self.place) for source in sources], self.place)
        except BankError as error:
            self.problem = error.problem
            return []
        (outcomes,) = self._run.run([(request.text(), len(sources), 1)])
        self.allows(outcomes[-1])
        return outcomes if len(outcomes) == len(sources) else []

    def allows(self, got: Outcome, raises: Sequence[str] = ()) -> bool:
        if got.end == "returned" or (
            got.end == "raised" and got.error and got.error.kind in raises
        ):
            return True
        self.problem = f"the reference {end_messages.happened(got.end, got, _LIMITS)}"
        return False

    def answers(self, requests: Sequence[Request]) -> list[Outcome]:
        """Up to the first that loses the worker."""
        found = [got for (got,) in self._run.run([(request.text(), 1, 1) for request in requests])]
        self.stalls += found[-1].fatal
        return found


@contextmanager
def bench_for(path: Path) -> Iterator[ReferenceProbe]:
    bank = model.Bank(format=model.FORMAT, reference=path.name, functions={})
    reference = BankFiles(path, bank, SourceMap(str(path))).reference({})
    plan, place = Plan(assignment=path.stem, functions={}), Place(str(path))
    with closing(backends.start(backends.strongest(), [str(path.resolve().parent)])) as backend:
        run = ReferenceRun(plan, reference, backend, place)
        with closing(run.session):
            yield ReferenceProbe(run, place)

"""What the judge has to hand while it grades one submission."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from grader.judge.faults import Fault, assess
from grader.judge.hooks import Hooks
from grader.judge.lending import Lending
from grader.judge.oracle import Oracle
from grader.judge.session import Loan, Session
from grader.judge.signature import fixed_names
from grader.judge.simpler import Simplifier
from grader.judge.sources import Sources
from grader.plan import Case, Function, Helper, Plan
from grader.sandbox.launch import Backend
from grader.submission import Submission


class Bench:
    """What lasts from one submission to the next. None of it can change a mark."""

    def __init__(self, plan: Plan, backend: Backend) -> None:
        self.plan = plan
        self.backend = backend
        self.hooks = Hooks(plan.modules)
        self._simplifiers: dict[str, Simplifier] = {}

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.plan, self.backend)

    @cached_property
    def lending(self) -> Lending:
        return Lending(self.plan, self.oracle)

    def simplifier(self, function: Function) -> Simplifier:
        if function.name not in self._simplifiers:
            self._simplifiers[function.name] = Simplifier(function, self.oracle, self.hooks)
        return self._simplifiers[function.name]

    def close(self) -> None:
        if "oracle" in vars(self):
            self.oracle.close()
        self.backend.close()


class Sitting:
    """`open` sees only visible inputs, so only its words may reach the student.

    `sealed` gets the hidden inputs and the lent answers.
    """

    def __init__(self, bench: Bench, submission: Submission) -> None:
        self.bench = bench
        self.plan = bench.plan
        self.hooks = bench.hooks
        self.sources = Sources(self.plan, submission)
        self.open = Session(bench.backend, self.sources, self.plan.limits, testifies=True)
        self.sealed = Session(bench.backend, self.sources, self.plan.limits)
        self.aliases: dict[str, str] = {}  # a missing function, and the student's name for it

    def close(self) -> None:
        self.open.close()
        self.sealed.close()

    @contextmanager
    def fresh(self) -> Iterator[Session]:
        """A session in a process that has seen nothing."""
        with closing(Session(self.bench.backend, self.sources, self.plan.limits)) as session:
            yield session

    def begin(
        self, session: Session, function: Function, lent: list[str], *, in_bulk: bool = False
    ) -> Loan | None:
        """Start the function afresh, with these helpers answered by the reference."""
        watched = {name: function.helpers.get(name) or self._as_helper(name) for name in lent}
        loan = self.bench.lending.loan(function, watched, in_bulk=in_bulk) if lent else None
        session.begin(function, watched, self.aliases, loan)
        return loan

    def _as_helper(self, name: str) -> Helper:
        function = self.plan.functions[name]
        return Helper(file=function.file, parameters=fixed_names(function.parameters))

    def attempt(self, session: Session, function: Function, case: Case) -> Fault | None:
        outcomes = session.run_one(*case.job)
        return assess(function, case, outcomes, self.hooks)

"""What the judge has to hand while it grades one submission."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from msgspec.structs import replace

from grader.execution.reference import ReferenceRunner
from grader.execution.sandbox.launch import Backend
from grader.execution.session import Substitution, WorkerSession
from grader.execution.staff_hooks import Hooks
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import Failure, judge_case
from grader.judge.checks.signature import fixed_names
from grader.judge.inputs.shrink import Shrinker
from grader.judge.scored import ScoredFunction
from grader.judge.substitutes import HelperSubstitutes, in_own_types
from grader.model.plan import Case, Function, Helper, Plan
from grader.model.result import Line
from grader.model.submission import Submission


class BatchCache:
    """What lasts from one submission to the next. None of it can change a mark."""

    def __init__(self, plan: Plan, backend: Backend) -> None:
        self.plan = plan
        self.backend = backend
        self.hooks = Hooks(plan.modules)
        self._shrinkers: dict[str, Shrinker] = {}

    @cached_property
    def reference_runner(self) -> ReferenceRunner:
        return ReferenceRunner(self.plan, self.backend)

    @cached_property
    def substitutes(self) -> HelperSubstitutes:
        return HelperSubstitutes(self.plan, self.reference_runner)

    def shrinker(self, function: Function) -> Shrinker:
        if function.name not in self._shrinkers:
            self._shrinkers[function.name] = Shrinker(function, self.reference_runner, self.hooks)
        return self._shrinkers[function.name]

    def close(self) -> None:
        if "reference_runner" in vars(self):
            self.reference_runner.close()
        self.backend.close()


class GradingContext:
    """One submission's code and workers, and what has been found so far.

    The session `visible` sees only visible inputs, so only its words may reach the student.
    The session `hidden` gets the hidden inputs and the helpers' substituted answers.
    """

    def __init__(self, cache: BatchCache, submission: Submission) -> None:
        self.cache = cache
        self.submission = submission
        self.plan = cache.plan
        self.hooks = cache.hooks
        self.sources = StudentCode(self.plan, submission)
        self.visible = WorkerSession(
            cache.backend, self.sources, self.plan.limits, records_load_failures=True
        )
        self.hidden = WorkerSession(cache.backend, self.sources, self.plan.limits)
        self.scored: dict[str, ScoredFunction] = {}  # the functions that are done
        # Functions that count on a type which only the student's own helper returns.
        self.needs_own_types: set[str] = set()
        self.aliases: dict[str, str] = {}  # a missing function, and the student's name for it

    def definition(self, function: Function) -> Line | None:
        """Where the student's definition of a function starts."""
        return self.sources.definition(self.sources.file_of(function.file), function.name)[0]

    def close(self) -> None:
        self.visible.close()
        self.hidden.close()

    @contextmanager
    def fresh(self) -> Iterator[WorkerSession]:
        """A session in a process that has seen nothing."""
        with closing(WorkerSession(self.cache.backend, self.sources, self.plan.limits)) as session:
            yield session

    def with_code(self, changed: dict[str, str]) -> closing[GradingContext]:
        """A context for an experiment: the same submission, with other code in some files."""
        files = {file: code.encode(errors="replace") for file, code in changed.items()}
        submission = replace(self.submission, files=self.submission.files | files)
        return closing(GradingContext(self.cache, submission))

    def begin(
        self, session: WorkerSession, function: Function, lent: list[str], *, in_bulk: bool = False
    ) -> Substitution | None:
        """Start the function afresh, with these helpers answered by the reference."""
        watched = {name: function.helpers.get(name) or self._as_helper(name) for name in lent}
        substitution = None
        if lent:
            substitution = self.cache.substitutes.substitution(function, watched, in_bulk=in_bulk)
            if function.name in self.needs_own_types:
                substitution = in_own_types(substitution)
        session.begin(function, watched, self.aliases, substitution)
        return substitution

    def _as_helper(self, name: str) -> Helper:
        function = self.plan.functions[name]
        return Helper(file=function.file, parameters=fixed_names(function.parameters))

    def attempt(self, session: WorkerSession, function: Function, case: Case) -> Failure | None:
        outcomes = session.run_one(*case.job)
        return judge_case(function, case, outcomes, self.hooks)

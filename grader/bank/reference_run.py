"""Running the reference while a bank loads. Whatever goes wrong is the bank's fault."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from grader.bank import failing_cells
from grader.bank.files import Reference
from grader.execution import end_messages, load_notes
from grader.execution.outcome import Loaded, Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.sandbox.launch import Backend
from grader.execution.student_code import StudentCode
from grader.execution.workers import Workers
from grader.model.errors import BankError, Place
from grader.model.plan import Function, Limits, Plan, Runnable
from grader.values.english import suggestion
from grader.values.libraries import advice_on_import


class ReferenceRun:
    """The reference in a worker, where each failure becomes a `BankError` with its place."""

    def __init__(
        self, plan: Plan, reference: Reference, backend: Backend, place: Place, seed: int = 0
    ) -> None:
        self._paths = reference.paths
        self.reference = reference
        self.sources = StudentCode(plan, reference.submission, seed)
        self.workers = Workers(backend, self.sources, plan.limits)
        if problem := next(iter(self.sources.unreadable.values()), None):
            raise BankError(place, f"the reference cannot be read: {problem}")
        if failure := self.workers.compile():
            raise BankError(
                place, f"reading the reference {load_notes.why_stopped(failure, plan.limits)}."
            )
        if errors := self.sources.broken():
            file, error = errors[0]
            at = self.place(file, error.line, error.column)
            problem = f"the reference has a syntax error. {error.message}"
            if self.sources.texts[file].cells:
                problem += f" It is in {self.sources.line(file, error.line).label}. "
                problem += failing_cells.ADVICE
            raise BankError(at, problem)

    def place(self, file: str, line: int, column: int = 1) -> Place:
        return Place(str(self._paths.get(file, file)), line, column or 1)

    def names(self) -> set[str]:
        """What it defines at the top level."""
        assert self.sources.parsed is not None
        units = (unit for units in self.sources.parsed.units.values() for unit in units)
        return {name for unit in units if unit.kind != "import" for name in unit.names}

    def variables(self) -> set[str]:
        """Those of its names that are not functions or classes."""
        code = "\n".join(text.code for text in self.sources.texts.values())
        return self.names() - set(re.findall(r"\b(?:def|class)\s+(\w+)", code))

    def where(self, outcome: Outcome) -> str:
        places = (self.place(file, line) for file, line, _, _ in reversed(outcome.frames))
        return next((f" (at {place.file}:{place.line})" for place in places), "")

    def is_script(self) -> bool:
        """Whether importing it does work, as a script's top level does, besides defining things."""
        assert self.sources.parsed is not None
        return any(unit.kind == "call" for unit in self.sources.parsed.units[self.sources.main])

    def close(self) -> None:
        self.workers.close()

    def require_loaded(self, function: Function) -> None:
        """Refuse a reference of which a top-level statement has failed."""
        assert self.sources.parsed is not None
        for (file, index), failure in self.sources.failed.items():
            if index < -1:  # a piece of a suite, and not of the reference
                continue
            if failing_cells.is_on_purpose(self.sources, (file, index)):
                continue
            line = self.sources.parsed.units[file][max(0, index)].first
            if advice := advice_on_import(failure.error.message if failure.error else ""):
                raise BankError(self.place(file, line), f"the reference does not load. {advice}")
            why = load_notes.why_stopped(failure, function.limits).rstrip(".")
            problem = f'this statement {why}. Fix it, or move it under if __name__ == "__main__".'
            if self.sources.texts[file].cells:
                problem = f"{self.sources.line(file, line).label} {why}. {failing_cells.ADVICE}"
            raise BankError(self.place(file, line), f"the reference does not load: {problem}")

    def failed_statements(self) -> list[str]:
        """Say where and why each top-level statement has failed."""
        return [
            f"{load_notes.statement_line(self.sources, spot).label}: this "
            f"{load_notes.why_stopped(failure, Limits()).rstrip('.')}"
            for spot, failure in sorted(self.sources.failed.items())
            if spot[1] >= 0
        ]

    def is_left_undefined(self, name: str) -> bool:
        """Whether every top-level statement that would set this name has failed."""
        assert self.sources.parsed is not None
        main = self.sources.main
        units = enumerate(self.sources.parsed.units[main])
        return all((main, at) in self.sources.failed for at, unit in units if name in unit.names)

    def load(self, function: Function, place: Place) -> Loaded:
        """Say what the reference defines under the function's name."""
        with self.workers.open(RunSpec(function, "visible")) as run:
            loaded = run.load("" if function.kind == "program" else function.name)
        self.require_loaded(function)
        if isinstance(loaded, Outcome):
            why = load_notes.why_stopped(loaded, function.limits)
            raise BankError(place, end_messages.sentence(f"the reference does not load: it {why}"))
        if problem := self._why_unusable(function, loaded):
            raise BankError(place, problem)
        return loaded

    def _why_unusable(self, function: Function, loaded: Loaded) -> str:
        name = function.name
        if function.kind == "program":
            return ""
        if not loaded.kind:
            advice = suggestion(name.rpartition(".")[2], (*loaded.others, *self.variables()))
            advice = advice or 'Define it there or, for a whole program, add "program: true".'
            what = "variable and no function" if function.kind == "variable" else "function"
            return f'the reference has no {what} "{name}". {advice}'
        if function.kind == "variable" and loaded.kind == "ellipsis":
            return f'the reference leaves {name} as "...". Give it the right answer.'
        if function.kind != "variable" and loaded.kind not in ("callable", "class"):
            return f'the reference\'s {name} is no function. To grade it, write "cases: [{name}]".'
        return ""

    def run(
        self, function: Function, cases: Sequence[Runnable], limits: Limits | None = None
    ) -> Iterator[list[Outcome]]:
        """Give the outcomes of each case, up to the first that loses the worker.

        These become the specification, so no other function has run in their process.
        """
        spec = RunSpec(function, "visible", alone=not function.shares_load)
        with self.workers.open(spec) as run:
            for _, outcomes in run.cases(cases, limits):
                yield outcomes
                if outcomes[-1].fatal:
                    return

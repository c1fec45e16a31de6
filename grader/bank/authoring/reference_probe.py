"""Trying candidate cases on the reference, which runs only in a worker."""

from __future__ import annotations

import dataclasses
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.bank import spec as model
from grader.bank.authoring.inspect_reference import ReferenceSource, files_read
from grader.bank.expressions import ExpressionCompiler
from grader.bank.files import BankFiles
from grader.bank.reference_run import ReferenceRun
from grader.bank.staff_code import StaffCode
from grader.bank.variables import NOTEBOOK_LIMITS
from grader.execution import end_messages
from grader.execution.outcome import Loaded, Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.runs import Run
from grader.execution.sandbox import backends
from grader.intake.source_text import read_text
from grader.model.errors import BankError, Place
from grader.model.plan import Function, Job, Limits, Plan
from grader.storage.yamlio.reader import SourceMap
from grader.values.codec import stand_ins_in
from grader.values.request import Call, CaseNames, Request, Scenario
from grader.values.standins import Instance

# A fifth of the usual limit, so that whatever is kept leaves a slower student room.
_LIMITS = Limits(cpu=0.2, wall=1)
_GUESS_LIMITS = Limits(cpu=0.05, wall=0.15)  # a guess that is slow is not worth waiting for
_BATCH_SECONDS = 0.3  # of the reference's own time, for the inputs of one generator
_OTHER_SEED = 7  # for `random`, and for the hashes that order a set


def observed(got: Outcome) -> tuple[object, ...]:
    """Give all of an outcome that a case would compare."""
    raised = got.error and got.error.kind
    return got.end, got.value, got.printed, raised, str(got.changed), got.drawn


def does_nothing(got: Outcome) -> bool:
    """Say whether an empty body would have the same outcome."""
    has_effects = got.printed or got.changed or got.drawn
    return got.end == "returned" and got.value in ("", "null") and not has_effects


def _text(request: Request, again: bool) -> str:
    return dataclasses.replace(request, seed=_OTHER_SEED if again else None).text()


class ReferenceProbe:
    """Runs the reference on trial cases, and remembers the last thing that went wrong.

    A trial that is run `again` goes to a second worker, with other seeds. An answer that differs
    there depends on chance, the time or the order of a set, so no student can be asked for it.
    """

    def __init__(
        self, run: ReferenceRun, second: ReferenceRun, place: Place, imported: Sequence[str]
    ) -> None:
        self._run = run
        self._second = second
        self._place = place
        self._calls = ExpressionCompiler(StaffCode((), place), run.names(), (), {}, run.variables())
        self._deadline = math.inf
        self._function = Function(name="", limits=_LIMITS)
        self.source = ReferenceSource(run.sources.texts[run.sources.main].code)
        self.imported = imported  # the files and folders beside the reference that it uses
        # A large library does part of its loading during the first call.
        self._guess_limits = _LIMITS if self.source.uses_libraries() else _GUESS_LIMITS
        is_notebook = bool(run.sources.texts[run.sources.main].cells)
        self.is_analysis = is_notebook and self.source.is_data_science()
        self._shared_limits = replace(NOTEBOOK_LIMITS, cpu=_LIMITS.cpu, wall=_LIMITS.wall)
        self.problem = ""
        self.stalls = 0  # inputs on which the current function has used up a limit

    def load(self, name: str, seconds: float, *, is_program: bool = False) -> Loaded:
        """Begin on a function. Guessing its inputs may take `seconds` from now."""
        function = Function(name=name, kind="program" if is_program else "function", limits=_LIMITS)
        if self.is_analysis and not is_program:  # its cells may take long, and are run only once
            function = replace(function, shares_load=True, limits=self._shared_limits)
        if is_program:  # its top level reads input, which fails when it is loaded for a function
            self._run.sources.failed.clear()
        self.stalls, self.problem = 0, "none was tried in the time allowed"
        loaded = self._run.load(function, self._place)
        self._function = function
        self._deadline = time.monotonic() + seconds
        return loaded

    def look_at(self, name: str) -> list[Outcome]:
        """Read a top-level variable in each of the two workers."""
        variable = Function(name=name, kind="variable", limits=NOTEBOOK_LIMITS, shares_load=True)
        request = Scenario((name,), CaseNames((name,))).text()
        try:
            self._run.load(variable, self._place)
        except BankError:
            self._run.require_loaded(variable)
            if not self._run.is_left_undefined(name):  # as by a cell that fails on purpose
                raise
        self._function = variable
        return [self._one(Job(request), again=again)[0] for again in (False, True)]

    def failed_statements(self) -> list[str]:
        """Name what fails on purpose in a notebook."""
        is_notebook = self._run.sources.texts[self._run.sources.main].cells
        return self._run.failed_statements() if is_notebook else []

    def _open(self, *, again: bool) -> AbstractContextManager[Run]:
        reference = self._second if again else self._run
        return reference.workers.open(RunSpec(self._function, "visible"))

    def _one(self, job: Job, limits: Limits | None = None, *, again: bool = False) -> list[Outcome]:
        with self._open(again=again) as run:
            return run.one(job, limits)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def call(self, name: str, args: list[Any]) -> Call:
        return self._calls.with_arguments(name, args, {}, self._place)

    def steps(
        self, sources: Sequence[str], *, again: bool = False, is_guess: bool = False
    ) -> list[Outcome]:
        """Run steps in a fresh namespace. The outcomes end early if a step loses the worker."""
        try:
            request = self._calls.scenario([(one, self._place) for one in sources], self._place)
        except BankError as error:
            self.problem = error.problem.rstrip(".")
            return []
        text = _text(request, again)
        limits = self._guess_limits if is_guess else _LIMITS
        outcomes = self._one(Job(text, len(sources)), limits, again=again)
        self.stalls += outcomes[-1].fatal
        self.allows(outcomes[-1], limits=limits)
        return outcomes

    def run(self, request: Request) -> Outcome:
        """Run one request in a fresh namespace."""
        (got,) = self._one(Job(request.text()))
        return got

    def allows(self, got: Outcome, raises: Sequence[str] = (), limits: Limits = _LIMITS) -> bool:
        """Say whether an outcome is an answer: a return, or one of the exceptions in `raises`."""
        is_meant = got.end == "raised" and got.error is not None and got.error.kind in raises
        if got.end == "returned" or is_meant:
            return True
        self.problem = f"the reference {end_messages.happened(got.end, got, limits).rstrip('.')}"
        return False

    def can_compare(self, got: Outcome) -> bool:
        """Say whether it is fair to compare the returned value with a student's."""
        return all(
            self.source.may_compare(part.kind, part.attributes)
            for part in stand_ins_in(got.value or "null")
            if type(part) is Instance
        )

    def answers(
        self, requests: Sequence[Request], raises: Sequence[str], *, again: bool = False
    ) -> list[Outcome | None]:
        """Try guessed inputs in turn, until one is too slow. None stands for one with no answer."""
        found: list[Outcome | None] = []
        jobs = [Job(_text(request, again)) for request in requests]
        with self._open(again=again) as run:
            before = None  # loading the file, which comes first, does not count
            for _, (got,) in run.cases(jobs, self._guess_limits):
                found.append(got if self.allows(got, raises, self._guess_limits) else None)
                before = run.used if before is None else before
                spent = run.used - before
                if got.fatal or spent > _BATCH_SECONDS:
                    self.stalls += 1
                    if not got.fatal:
                        self.problem = "the reference is slow"
                    break
        return found


def _data_files(reference: Path) -> list[str]:
    """List the files beside the reference that it reads by name, or the folders that hold them."""
    folder, found = reference.resolve().parent, []
    for name in files_read(read_text(reference.name, reference.read_bytes()).code):
        file = Path(os.path.normpath(folder / name))
        if file.is_relative_to(folder) and os.path.isfile(file):
            found.append(file.relative_to(folder).parts[0])
    return list(dict.fromkeys(found))


@contextmanager
def probe_for(path: Path, provide: Sequence[Path] = ()) -> Iterator[ReferenceProbe]:
    """Start the reference in a worker, as a bank would."""
    bank = model.Bank(format=model.FORMAT, reference=path.name, functions={})
    reference = BankFiles(path, bank, SourceMap(str(path))).reference({})
    others = (file for file in reference.paths if file != reference.submission.main)
    data = _data_files(path)
    imported = list(dict.fromkeys([*(file.partition("/")[0] for file in others), *data]))
    with_data = replace(bank, provide=[*data, *(str(one.absolute()) for one in provide)])
    provided = BankFiles(path, with_data, SourceMap(str(path))).provided()
    limits = NOTEBOOK_LIMITS if data or path.suffix.lower() == ".ipynb" else Limits()
    plan = Plan(assignment=path.stem, functions={}, provided=provided, limits=limits)
    place = Place(str(path))
    isolation, secret = backends.strongest(), [str(path.resolve().parent)]
    with ExitStack() as stack:
        runs = []
        for seed in (0, _OTHER_SEED):
            backend = stack.enter_context(closing(backends.start(isolation, secret, seed)))
            runs.append(ReferenceRun(plan, reference, backend, place, seed))
            stack.callback(runs[-1].close)
        yield ReferenceProbe(runs[0], runs[1], place, imported)

"""Trying a suite on the reference, and saying why the bank cannot be used if a test fails."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank.reference_run import ReferenceRun
from grader.bank.suites.choices import Choice, ChosenTest
from grader.execution import end_messages
from grader.execution.outcome import LIMIT_VERDICTS, Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.runs import Run
from grader.execution.suites import ListedTest, list_tests, passed
from grader.model.errors import BankError, Place, ReferenceViolation
from grader.model.plan import Function, Job, Suite
from grader.values.english import clip, count

_NAMED = 8  # failing tests that a refusal lists
_BESIDE = (
    'To run the suite in the student\'s own process, where it can be cheated, write "beside: true".'
)


class FailingTest(NamedTuple):
    """A test that does not pass on the reference."""

    choice: Choice
    name: str
    why: str  # completes "with the reference, it"
    passes_beside: bool


class FailingTests(ReferenceViolation):
    """Some tests do not pass on the reference, and `leave_out` does not name them."""

    def __init__(self, tests: Sequence[FailingTest]) -> None:
        lines = [f"{count(len(tests), 'test')} did not pass on the reference."]
        lines += [f"  {t.choice.file.name}::{t.name} {t.why}" for t in tests[:_NAMED]]
        if len(tests) > _NAMED:
            lines.append(f"  and {len(tests) - _NAMED} more")
        lines.append('Mend the test or the reference, or name the test under "leave_out".')
        if any(test.passes_beside for test in tests):
            lines.append(_BESIDE)
        super().__init__(tests[0].choice.place, "\n".join(lines))
        self.tests = tests

    def __reduce__(self) -> tuple[type, tuple[Place, str]]:
        return ReferenceViolation, (self.place, self.problem)


def is_full_marks(got: Outcome) -> bool:
    share = got.observed.get("share")
    return passed(got) and (share is None or share >= 1)


def _what_happened(got: Outcome, function: Function) -> str:
    if "uncarried" in got.observed:
        return f"needs something that cannot pass between processes: {got.observed['uncarried']}"
    if passed(got):
        return "gave itself less than its whole weight"
    if got.error and not {"Skipped", "SkipTest"}.isdisjoint(got.error.types):
        return f"was skipped: {clip(got.error.message, 200)}"
    did = end_messages.happened(got.end, got, function.limits)
    did = clip(" ".join(did.split()), 300).rstrip(".")
    kind = got.error.kind if got.error else ""
    if got.end in LIMIT_VERDICTS:
        return f'{did}. Raise the "limits" if it needs more'
    if kind == "ModuleNotFoundError":
        return (
            f'{did}. If that is the student\'s module, name it with "file". If it is the '
            'course\'s, list it under "provide". If it is a package, install it'
        )
    if kind == "FileNotFoundError":
        return f'{did}. List a file that the code reads, or that lies beside it, under "provide"'
    if kind == "PermissionError":
        return f"{did} (tests cannot use the network, or files outside their folder)"
    return did


class Trial:
    """Runs one function's suites with the reference. Nothing is forgiven."""

    def __init__(self, reference: ReferenceRun, function: Function) -> None:
        self._reference = reference
        self._function = function

    def _open(self, name: str, suite: Suite) -> AbstractContextManager[Run]:
        strict = replace(suite, is_forgiving=False)
        function = replace(self._function, suites={name: strict})
        return self._reference.workers.open(RunSpec(function, "visible", alone=True))

    def _listing(self, suite: Suite) -> list[ListedTest] | Outcome:
        with self._open("", suite) as run:
            return list_tests(run, "")

    def listing(self, suite: Suite, choice: Choice) -> list[ListedTest]:
        found = self._listing(suite)
        self._reference.require_loaded(self._function)
        if isinstance(found, list):
            return found
        did = _what_happened(found, self._function)
        problem = f"pytest cannot collect {choice.file.name} with the reference: it {did}."
        if suite.is_apart and isinstance(self._listing(replace(suite, is_apart=False)), list):
            problem += f" That happens only when the tests run apart from the code. {_BESIDE}"
        raise BankError(choice.place, problem)

    def outcomes(self, name: str, suite: Suite, jobs: Sequence[Job]) -> list[Outcome]:
        with self._open(name, suite) as run:
            return [got for _, (got,) in run.cases(jobs)]

    def failing(
        self,
        name: str,
        suite: Suite,
        jobs: Sequence[Job],
        results: Sequence[tuple[ChosenTest, Outcome]],
    ) -> list[FailingTest]:
        """Explain the failures. They are tried again beside the code, to tell if that is why."""
        if all(is_full_marks(got) for _, got in results):
            return []
        beside = [got for _, got in results]
        if suite.is_apart:
            beside = self.outcomes(name, replace(suite, is_apart=False), jobs)
        failing = []
        for (test, got), other in zip(results, beside, strict=True):
            if not is_full_marks(got):
                why, passes = _what_happened(got, self._function), is_full_marks(other)
                why += ", but only when it runs apart from the code" * passes
                failing.append(FailingTest(test.choice, test.listed.name, why, passes))
        return failing


def with_expectations(suite: Suite, results: Sequence[tuple[ChosenTest, Outcome]]) -> Suite:
    """Note where the reference gave the tests only data, and where they compared its objects."""
    of_data, of_objects, comparing = set(), set(), []
    for test, got in results:
        data, objects, compares = got.observed.get("sources", ((), (), False))
        of_data.update(data)
        of_objects.update(objects)
        comparing += [test.listed.name.partition("[")[0]] * compares
    sources = tuple(sorted(of_data - of_objects))
    return replace(suite, data_sources=sources, comparing=tuple(dict.fromkeys(comparing)))

"""The keys `tests_of` and `catches`: marks for the bugs that a student's own tests find.

The tests run against the reference, and then against each wrong version of it, apart from that
code. They see its answers, so nothing that they say is shown, but for the names of tests and lines
that stand in the student's own file, and of Python's own exceptions.
"""

from __future__ import annotations

import ast
import builtins
import dataclasses
import posixpath
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.execution.outcome import LIMIT_VERDICTS, Outcome
from grader.execution.run_spec import RunSpec
from grader.execution.runs import Run
from grader.execution.student_code import StudentCode
from grader.execution.suites import list_tests, passed, request_for
from grader.execution.unbroken import without_syntax_errors
from grader.execution.worker.suite import words_in
from grader.execution.workers import Workers
from grader.intake.source_text import read_text
from grader.judge.checks.bank_side import BankEntry, RecordingContext
from grader.judge.checks.base import Check
from grader.judge.checks.result import CheckResult
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.errors import BankError, Place, ReferenceViolation
from grader.model.plan import CheckData, Function, Job, Suite
from grader.model.result import Note
from grader.source.names import imported_modules
from grader.source.trees import parse_if_valid
from grader.values.english import count

_MUTANTS = 16  # that a group uses, spread over the reference
_TESTS = 500  # of one student that are run
_HANGS = 20  # on the reference, after which the remaining tests are not tried
_RETRIES = 10  # times that the tests after a failing one are tried again without it
_NAMED = 10  # tests that a report lists as failing on right code


class _Version(Struct, frozen=True):
    """A wrong version of the file under test."""

    code: str
    hint: str


class _BugGroup(Struct, frozen=True):
    name: str
    points: str  # a fraction
    is_proportional: bool
    hint: str
    versions: list[_Version]  # none in a kit


class _Task(Struct, frozen=True):
    """All that the check keeps from the bank."""

    path: str  # under which the student's tests are run
    target: str  # the file under test
    files: dict[str, str]  # the reference's, the target among them; none in a kit
    groups: list[_BugGroup]


class _Sorted(NamedTuple):
    """A file's tests, by what they do on the reference."""

    passing: list[str]
    failing: dict[str, Outcome]


class _TestRunner:
    """Runs one file of tests against versions of the file under test, each in a new worker."""

    def __init__(
        self,
        function: Function,
        task: _Task,
        code: StudentCode,
        workers: Workers,
    ) -> None:
        self._function = function
        self._task = task
        self._tests = "\n".join(without_syntax_errors(code, code.file_of(function.file)).lines)
        self._workers = workers
        self._words = words_in("".join([self._tests, *code.pytest_files()]))
        self._every: list[str] = []

    def _against(self, version: str) -> AbstractContextManager[Run]:
        task = self._task
        code = task.files | {task.target: version}
        trees = filter(None, map(parse_if_valid, code.values()))
        suite = Suite(
            path=task.path,
            files={task.path: self._tests},
            words=self._words,
            modules=tuple(name for tree in trees for name in imported_modules(tree.body)),
            under_test=code,
        )
        function = replace(self._function, suites={"": suite})
        return self._workers.open(RunSpec(function, "secret", alone=True))

    def _outcomes(self, run: Run, tests: list[str]) -> Iterator[tuple[str, Outcome]]:
        jobs = [Job(request_for("", test, self._every).text()) for test in tests]
        for test, (_, (got,)) in zip(tests, run.cases(jobs), strict=True):
            yield test, got

    def _failures(self, run: Run, tests: list[str]) -> dict[str, Outcome]:
        failures, hangs = {}, 0
        for index, (test, got) in enumerate(self._outcomes(run, tests)):
            if not passed(got):
                failures[test] = got
            if got.end in LIMIT_VERDICTS and (hangs := hangs + 1) == _HANGS:
                return failures | dict.fromkeys(tests[index:], got)
        return failures

    def on_the_reference(self) -> _Sorted:
        """Sort the tests. One counts only if it passes again, with just the others that do.

        A wrong test may leave an object that they share in a state that fails the next ones. So
        only the first failure of a run is believed, and the rest are tried again without it.
        """
        reference = self._task.files[self._task.target]
        with self._against(reference) as run:
            found = list_tests(run, "")
            self._every = [] if isinstance(found, Outcome) else [t.name for t in found[:_TESTS]]
            failures = self._failures(run, self._every)
        passing, retries = self._every, 0
        failing: dict[str, Outcome] = {}
        while True:
            for position, (test, got) in enumerate(failures.items()):
                if position == 0 or got.end in LIMIT_VERDICTS or retries >= _RETRIES:
                    failing[test] = got
            passing = [test for test in passing if test not in failing]
            if not passing or (retries and not failures):
                return _Sorted(passing, {t: failing[t] for t in self._every if t in failing})
            with self._against(reference) as run:
                failures = self._failures(run, passing)
            retries += 1

    def _first_failure(self, version: _Version, tests: list[str]) -> tuple[str, Outcome] | None:
        with self._against(version.code) as run:
            failures = (pair for pair in self._outcomes(run, tests) if not passed(pair[1]))
            return next(failures, None)

    def catch(self, version: _Version, tests: list[str]) -> Outcome | None:
        """Give the failure by which the tests catch a version. Chance does not fail twice."""
        while first := self._first_failure(version, tests):
            test, got = first
            if got.end in LIMIT_VERDICTS:
                return got
            again = self._first_failure(version, tests[: tests.index(test) + 1])
            if again and again[0] == test:
                return got
            tests = [other for other in tests if other != test]
        return None

    def imports_the_target(self) -> bool:
        tree = parse_if_valid(self._tests)
        if tree is None:
            return True
        parts = {part for module in imported_modules(tree.body) for part in module.split(".")}
        return not parts.isdisjoint(self._task.target.removesuffix(".py").split("/"))


def _plain(code: str, place: Place) -> str:
    """Write code without its comments and layout, which could tell one version from another."""
    try:
        return ast.unparse(ast.parse(code))
    except SyntaxError as error:
        problem = f"this file has a syntax error on line {error.lineno}: {error.msg}."
        raise BankError(place, problem) from None


def _mutants(code: str, runner: _TestRunner, tests: list[str]) -> list[_Version]:
    """Choose slips that the model tests catch, and that do not depend on a limit for it."""
    from grader.source.mutation.slips import slips_in

    slips = list({mutated: scope for scope, mutated in slips_in(code)}.items())
    step = max(1, len(slips) // _MUTANTS)
    chosen = []
    for index in sorted(range(len(slips)), key=lambda index: index % step):
        mutated, scope = slips[index]
        hint = f"A slip in {scope} goes unnoticed." if scope else ""
        version = _Version(ast.unparse(ast.parse(mutated)), hint)
        got = runner.catch(version, tests)
        if got and got.end not in LIMIT_VERDICTS:
            chosen.append(version)
        if len(chosen) == _MUTANTS:
            break
    return chosen


class _Recorder:
    """Reads a function's wrong versions, and tries the model tests on them."""

    def __init__(self, function: Function, entry: BankEntry, context: RecordingContext) -> None:
        self._entry = entry
        self._context = context
        code = context.reference.sources
        file = code.file_of(function.file)
        if entry.spec not in code.texts or entry.spec == file:
            raise BankError(
                entry.place(),
                f"the model tests in {file} import no file {entry.spec} of the reference.",
            )
        files = {name: text.code for name, text in code.texts.items() if name != file}
        files[entry.spec] = _plain(files[entry.spec], entry.place())
        self.task = _Task(f"{posixpath.splitext(file)[0]}.py", entry.spec, files, [])
        self._runner = _TestRunner(function, self.task, code, context.reference.workers)
        self._tests, failing = self._runner.on_the_reference()
        if not self._tests:
            problem = f"none of the model tests in {file} passes on the reference."
            raise ReferenceViolation(entry.place(), f"{problem} {count(len(failing), 'test')} ran.")

    def _versions(self, group: Any, index: int) -> Iterator[_Version]:
        bugs = [group.catches] if isinstance(group.catches, str) else group.catches
        for position, bug in enumerate(bugs):
            key = (*self._entry.key[:-1], "groups", index, "catches", position)
            place = self._entry.places.at(*key)
            if bug == "mutants":
                yield from _mutants(self.task.files[self.task.target], self._runner, self._tests)
                continue
            name, hint = (bug, "") if isinstance(bug, str) else (bug.file, bug.hint)
            files = self._context.files
            text = read_text(name, files.read(files.find(name, *key), key))
            if text.problem:
                raise BankError(place, text.problem)
            version = _Version(_plain(text.code, place), hint)
            if self._runner.catch(version, self._tests) is None:
                problem = f"the model tests do not catch {name}. Add a test that does."
                raise ReferenceViolation(place, problem)
            yield version

    def group(self, group: Any, index: int) -> _BugGroup:
        key = (*self._entry.key[:-1], "groups", index)
        versions = list(self._versions(group, index))
        if not versions:
            problem = "the model tests catch no mutant of the reference. Add tests."
            raise ReferenceViolation(self._entry.places.at(*key, "catches"), problem)
        points = dataclasses.replace(self._entry, key=key).points(group.points, "points")
        if group.hidden:
            versions = [replace(version, hint="") for version in versions]
        return _BugGroup(group.name, str(points), group.credit != "all", group.hint, versions)


def _how_it_fails(got: Outcome) -> str:
    """Say how a test failed in words of our own, since the test's may quote the reference."""
    if got.end in LIMIT_VERDICTS:
        return " It goes over a limit of time, memory or output."
    kind = got.error.kind if got.error else ""
    if kind in ("AssertionError", "Failed"):
        return " It expects something that right code does not do."
    known = getattr(builtins, kind, None)
    is_built_in = isinstance(known, type) and issubclass(known, BaseException)
    return f" It raises {kind}." if is_built_in else ""


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.replace("\\", "/")))[0]


def _wrong_tests(
    code: StudentCode, file: str, path: str, failing: dict[str, Outcome]
) -> list[Note]:
    """Name the tests that fail on right code. Only a name that stands in the file is given.

    Each is shown at the line where it failed. `path` is the name under which the file was run.
    """
    lines = code.texts[file].shown.split("\n")
    starts = (re.match(r"\s*(?:async\s+)?(?:def|class)\s+(\w+)", line) for line in lines)
    defined = [(found[1], number) for number, found in enumerate(starts, 1) if found]
    notes = []
    for test, got in {test.partition("[")[0]: got for test, got in failing.items()}.items():
        *owners, name = test.split("::")
        after = max((number for known, number in defined if known in owners), default=0)
        numbers = [number for known, number in defined if known == name]
        if numbers:
            first = next((n for n in numbers if n > after), numbers[0])
            last = next((number for _, number in defined if number > first), len(lines) + 1)
            running = (n for where, n, _, _ in got.frames if _stem(where) == _stem(path))
            at = code.line(file, next((n for n in running if first <= n < last), first))
            message = f"{name} ({at.label}) does not pass on right code, so it can catch nothing."
            notes.append(Note("finding", message + _how_it_fails(got), at))
    return list(dict.fromkeys(notes))[:_NAMED]


def _result(line: CheckResult, group: _BugGroup, missed: list[_Version]) -> CheckResult:
    total = len(group.versions)
    if not missed:
        return replace(line, status="passed", earned=line.points)
    caught = total - len(missed)
    hints = dict.fromkeys(version.hint for version in missed if version.hint)
    return replace(
        line,
        status="failed",
        earned=line.points * caught / total if group.is_proportional else Fraction(),
        level=" ".join(str(group.versions.index(version)) for version in missed),
        message=f'Your tests catch {caught} of the {count(total, "bug")} in "{group.name}".',
        notes=tuple(Note("advice", f"A missed bug: {hint}") for hint in hints),
    )


class StudentTestsCheck(Check):
    key = "tests_of"
    spec_type = str

    def declare(self, function: Function, entry: BankEntry) -> Function:
        for index, group in enumerate(entry.functions[function.name].groups):
            key = (*entry.key[:-1], "groups", index)
            if bool(group.catches) != bool(entry.spec):
                problem = 'with "tests_of", every group needs "catches", and without it none may.'
                raise BankError(entry.places.at(*key, "catches"), problem)
            for other in ("cases", "generate", "suite", "check", "extra"):
                if group.catches and getattr(group, other):
                    problem = f'a group with "catches" cannot have "{other}".'
                    raise BankError(entry.places.at(*key, other), problem)
        return replace(function, kind="submission") if entry.spec else function

    def record(self, function: Function, entry: BankEntry, context: RecordingContext) -> Function:
        if entry.spec is None:
            return function
        recorder = _Recorder(function, entry, context)
        specs = entry.functions[function.name].groups
        groups = [recorder.group(group, index) for index, group in enumerate(specs)]
        return self._with_task(function, replace(recorder.task, groups=groups))

    def _with_task(self, function: Function, task: _Task) -> Function:
        points = sum((Fraction(group.points) for group in task.groups), Fraction())
        data = CheckData(points, msgspec.to_builtins(task))
        return replace(function, checks=function.checks | {self.key: data})

    def for_kit(self, function: Function) -> Function:
        task = function.checks[self.key].read(_Task)
        groups = [replace(group, versions=[]) for group in task.groups]
        return self._with_task(function, replace(task, files={}, groups=groups))

    def not_run(self, function: Function) -> list[CheckResult]:
        line = CheckResult(status="not_run", kind="your tests")
        return [
            replace(line, title=group.name, points=Fraction(group.points), hint=group.hint)
            for group in function.checks[self.key].read(_Task).groups
        ]

    def run(self, scored: ScoredFunction, context: GradingContext) -> list[CheckResult]:
        function, code = scored.function, context.sources
        task, lines = function.checks[self.key].read(_Task), self.not_run(function)
        file = code.file_of(function.file)
        if file not in code.texts:
            note = Note(
                "signature", code.unreadable.get(file, f"The file {file} was not handed in.")
            )
            return [CheckResult(status="failed", signature="missing", notes=(note,))]
        if not task.files:
            return [replace(line, status="unchecked") for line in lines]
        runner = _TestRunner(function, task, code, context.workers)
        passing, failing = runner.on_the_reference()
        notes = _wrong_tests(code, file, task.path, failing)
        if failing and not passing and not runner.imports_the_target():
            module = task.target.removesuffix(".py").replace("/", ".")
            advice = f'The code to test is in {task.target}. Import it by the name "{module}".'
            notes.insert(0, Note("advice", advice))
        results = [CheckResult(status="passed", notes=tuple(notes))]
        for line, group in zip(lines, task.groups, strict=True):
            if not passing:
                why = "passes on right code" if failing else "was found. Start each name with test_"
                results.append(replace(line, status="failed", message=f"No test in {file} {why}."))
                continue
            missed = [v for v in group.versions if runner.catch(v, passing) is None]
            results.append(_result(line, group, missed))
        return results

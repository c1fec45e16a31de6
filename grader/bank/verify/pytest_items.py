"""A bank as pytest items: its own checks or, for a submission, its groups and design rules."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from grader import intake
from grader.api import expected_files
from grader.bank import spec as model
from grader.bank.check_entries import function_entries, submission_entries
from grader.bank.compiler import Compiled, compile_bank
from grader.bank.verify.findings import BankFinding, details, safe
from grader.bank.verify.verification import Verification
from grader.execution.sandbox import backends
from grader.judge.grading import Judge
from grader.model.errors import GraderError, InputError
from grader.model.result import FunctionResult, GroupResult, Result, RuleResult
from grader.model.submission import Submission
from grader.report import status
from grader.report.text import function_text
from grader.storage.yamlio.reader import Key, SourceMap, read_document

_TIMEOUT = 600  # seconds for one item, where pytest-timeout has been given no figure


class _Failure(Exception):
    pass


class BankItem(pytest.Item):
    def __init__(self, *, action: Callable[[], None], line: int, **rest: Any) -> None:
        super().__init__(**rest)
        self._action = action
        self._line = line
        if self.config.pluginmanager.hasplugin("timeout") and not _has_timeout(self.config):
            self.add_marker(pytest.mark.timeout(_TIMEOUT))

    def runtest(self) -> None:
        self._action()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, _Failure | InputError | GraderError | pytest.fail.Exception):
            return safe(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line - 1, self.name


def _has_timeout(config: pytest.Config) -> bool:
    given = config.getoption("timeout"), config.getini("timeout"), os.environ.get("PYTEST_TIMEOUT")
    return any(value not in (None, "") for value in given)


def _narrowed(
    name: str, function: FunctionResult, part: GroupResult | RuleResult
) -> FunctionResult:
    """The feedback on one group or rule alone."""
    if isinstance(part, RuleResult):
        if part.status != "failed":
            return replace(function, groups=(), rules=(part,))
        return replace(function, groups=(), rules=(part,), summary=part.message, example=None)
    alone = replace(function, groups=(part,), rules=())
    if part.status != "failed" or sum(g.status == "failed" for g in function.groups) == 1:
        return alone
    case = None if part.hidden else next(iter(status.failures(part)), None)
    summary = case.message if case else f'{name} fails the hidden group "{part.name}".'
    return replace(alone, summary=summary, example=case)


class BankFile(pytest.File):
    """Collecting reads the YAML alone. The bank is compiled by the first item that runs."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._here = self.config.invocation_params.dir
        inside = self.path.is_relative_to(self._here)
        self._bank = self.path.relative_to(self._here) if inside else self.path
        self._loaded: Compiled | InputError | None = None
        self._verification: Verification | None = None
        self._grading: tuple[Judge, Submission] | None = None
        self._results: dict[str, Result] = {}

    def teardown(self) -> None:
        if self._verification:
            self._verification.close()
        if self._grading:
            self._grading[0].close()

    def _located(self) -> Path:
        """Short, for messages, unless some test has changed the working folder."""
        return self._bank if Path.cwd() == self._here else self.path

    def _compiled(self) -> Compiled:
        if self._loaded is None:
            try:
                self._loaded = compile_bank(self._located())
            except InputError as error:
                self._loaded = error
                raise
        if isinstance(self._loaded, InputError):
            pytest.skip("the bank does not load")  # the first item has said why
        return self._loaded

    def _verify(self, check: Callable[[Verification], BankFinding]) -> None:
        self._verification = self._verification or Verification(self._compiled())
        found = check(self._verification)
        if found.problems:
            raise _Failure(f"{found.summary}\n\n{details(found)}")
        if found.is_skipped:
            pytest.skip(f"{found.name}: {found.summary}")
        if found.notes:
            self.warn(pytest.PytestWarning(details(found)))

    def _checks(self, bank: model.Bank) -> Iterator[tuple[str, Key, Callable[[], None]]]:
        checks: list[tuple[str, Key, Callable[[Verification], BankFinding]]] = [
            (name, ("reference",), getattr(Verification, name))
            for name in ("reference", "repeatable", "room", "constants", "starter", "coverage")
        ]
        for name in bank.verify.marks:
            sample = partial(Verification.sample, name=name)
            checks.append((f"sample[{name}]", ("verify", "marks", name), sample))
        if bank.verify.samples:
            checks.append(("samples_recorded", ("verify", "samples"), Verification.unrecorded))
        for name in bank.functions:
            mutants = partial(Verification.mutants, owner=name)
            checks.append((f"mutants[{name}]", ("functions", name), mutants))
        if bank.verify.waive:
            checks.append(("waivers", ("verify", "waive"), Verification.waivers))
        return ((name, key, partial(self._verify, check)) for name, key, check in checks)

    def _result(self, name: str) -> Result:
        if self._grading is None:
            plan, path = self._compiled().plan, self._here / self.config.option.grader_submission
            submission = intake.single(path, expected_files(plan))
            self._grading = Judge(plan, backends.strongest()), submission
        if name not in self._results:
            judge, submission = self._grading
            self._results[name] = judge.grade(submission, only=[name])
        return self._results[name]

    def _grade(self, name: str, index: int) -> None:
        result = self._result(name)
        if result.status == "grader_error":
            raise GraderError(
                f"The grader failed, which is not the submission's fault: {result.error}"
            )
        if not status.ran(result):
            raise _Failure(" ".join(note.message for note in result.notes) or result.choice)
        function = result.functions[name]
        parts: list[list[GroupResult | RuleResult]] = []
        spec = self._compiled().bank.functions.get(name)
        written = {group.name for group in spec.groups} if spec else set()
        for group in function.groups:
            if group.name in written or not parts:
                parts.append([group])
            else:  # the hidden tests of the suite before it
                parts[-1].append(group)
        parts += [[rule] for rule in function.rules]
        for part in parts[index]:
            if status.fell_short(part) or part.score < part.max_score:
                if isinstance(part, GroupResult) and part.extra:
                    pytest.xfail("extra credit")
                raise _Failure(function_text(name, _narrowed(name, function, part)))

    def _parts(
        self, bank: model.Bank, places: SourceMap
    ) -> Iterator[tuple[str, Key, Callable[[], None]]]:
        """An item for each line of a report, in the report's order."""
        rows = {name: list(function_entries(bank, places, name)) for name in bank.functions}
        rows |= {name: [pair] for name, pair in submission_entries(bank, places).items()}
        for name, entries in rows.items():
            parts: list[tuple[str, Key]] = []
            if name in bank.functions:
                for index, group in enumerate(bank.functions[name].groups):
                    parts.append((group.name, ("functions", name, "groups", index)))
            for check, entry in entries:
                if entry.spec is not None:
                    parts += [(title, (*entry.key, *at)) for title, at in check.titles(entry.spec)]
            for index, (title, key) in enumerate(parts):
                yield f"{name}[{title}]", key, partial(self._grade, name, index)

    def _load(self) -> None:
        self._compiled()

    def collect(self) -> Iterator[pytest.Item]:
        try:
            bank, places = read_document(self._located(), model.Bank, model.FORMAT)
        except InputError:  # an error while collecting would stop every other test
            places, found = SourceMap(str(self.path)), []
        else:
            is_grading = self.config.option.grader_submission is not None
            found = list(self._parts(bank, places) if is_grading else self._checks(bank))
        for name, key, action in found or [("loads", (), self._load)]:
            yield BankItem.from_parent(self, name=name, action=action, line=places.at(*key).line)

"""Try many drafts quickly in one confined worker, to find the few that deserve a real regrade.

The worker gets the bank's own requests, and the judge gives the verdicts. Each loop and call in a
draft counts its steps, so one that would never end is stopped in well under a millisecond.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from importlib.resources import files
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.fixes.listing import ParsedFile
from grader.course.fixes.rows import CLAUSES, INDENT, CodeRow, is_header, keyword_of
from grader.execution.run_spec import RunSpec
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import Failure, judge_case
from grader.execution.workers import Workers
from grader.judge.context import BatchCache
from grader.model.plan import Case, Function, Job, Runnable
from grader.model.submission import Submission
from grader.values.request import Call

_COUNTED = frozenset(("for", "while", "def", "class"))
_CPU = 0.5  # seconds, for what steps do not count, such as one huge power
# Work is counted in units of about the time of one small case, and never by a clock.
_WORK_OF_A_TRIAL = 3
_CHARACTERS_IN_A_UNIT = 400  # of code and requests
_STEPS_IN_A_UNIT = 80
_WORK_OF_A_LOST_WORKER = 3000
_SILENT_PRINT = "def print(*values, **options): pass\n"


class ScreenCase(NamedTuple):
    """A case, and the steps that a reasonable solution may take on it."""

    case: Case
    steps: int


class DraftTrial(NamedTuple):
    """Some code to define, the cases to run on it, and the steps that they may take together."""

    sources: Sequence[str]
    cases: Sequence[Case]
    steps: int


class TrialResult(NamedTuple):
    """For each case, None or how it failed; and the steps that were taken."""

    failures: list[Failure | None]
    steps: int


def counting_sources(rows: Iterable[CodeRow]) -> list[str]:
    """Write out each top-level statement, with a step counted in each turn of a loop and each call.

    The worker compiles only those that it has not seen before.
    """
    sources: list[str] = []
    previous = ""
    for depth, text, _, _ in rows:
        word = keyword_of(text)
        if not (depth or word in CLAUSES or previous.startswith("@")):
            sources.append("")
        sources[-1] += f"{INDENT * depth}{text}\n"
        if word in _COUNTED and is_header(text):
            sources[-1] += f"{INDENT * (depth + 1)}_screen_step()\n"
        previous = text
    return sources


def _define(sources: Sequence[str], steps: int) -> Job:
    return Job(Call("_screen_define", [list(sources), steps]).text())


def may_read_output(function: Function) -> bool:
    """Say whether what a function prints can bear on its mark."""
    cases = [case for group in function.groups for case in group.cases]
    steps = (step for case in cases for step in case.expected)
    is_compared = any(step.printed is not None or step.pattern is not None for step in steps)
    return is_compared or any(case.check for case in cases)


class DraftScreen:
    """A worker for the drafts of one function. Close it to end the worker."""

    def __init__(
        self, cache: BatchCache, function: Function, submission: Submission, file: ParsedFile
    ) -> None:
        """The worker has the submission's other files, and runs the imports of `file` once."""
        code = files(__package__).joinpath("screen_worker.py").read_text(encoding="utf-8")
        code += "".join(f"{ast.unparse(statement)}\n" for statement in file.imports)
        if not may_read_output(function):
            code += _SILENT_PRINT
        name = function.file or submission.main or ""
        stand_in = replace(submission, files=submission.files | {name: code.encode()})
        self._function, self._hooks = function, cache.hooks
        self._limits = replace(function.limits, cpu=min(function.limits.cpu, _CPU), wall=_CPU)
        sources = StudentCode(cache.plan, stand_in)
        self._stack = ExitStack()
        workers = self._stack.enter_context(
            closing(Workers(cache.backend, sources, cache.plan.limits))
        )
        self._run = self._stack.enter_context(workers.open(RunSpec(function, "secret")))
        self.work = 0.0

    def close(self) -> None:
        self._stack.close()

    def run(self, trials: Sequence[DraftTrial], most_work: float) -> list[TrialResult]:
        """Run trials in order. There are fewer results if `work` passes `most_work` meanwhile."""
        jobs: list[Runnable] = []
        for trial in trials:
            jobs += [_define(trial.sources, trial.steps), *trial.cases]
        jobs.append(_define((), 0))  # only to learn the last trial's steps
        results = []
        answers = (outcomes for _, outcomes in self._run.cases(jobs, self._limits))
        next(answers)
        for trial in trials:
            outcomes = [next(answers) for _ in trial.cases]
            (counted,) = next(answers)
            steps = min(int(counted.value), trial.steps) if counted.value.isdecimal() else 0
            lost = sum(each[-1].fatal for each in (*outcomes, [counted]))
            self.work += _WORK_OF_A_TRIAL + sum(map(len, outcomes))
            sent = [*trial.sources, *(case.request for case in trial.cases)]
            self.work += sum(map(len, sent)) / _CHARACTERS_IN_A_UNIT
            self.work += steps // _STEPS_IN_A_UNIT + lost * _WORK_OF_A_LOST_WORKER
            failures = [
                judge_case(self._function, case, own, self._hooks)
                for case, own in zip(trial.cases, outcomes, strict=True)
            ]
            results.append(TrialResult(failures, steps))
            if lost and self.work > most_work:
                break
        return results

"""The two steps that parse students' code, each in a job process that the command outlives.

Grading leaves the parsing to confined workers, but the search must edit the code itself. A file
that crashes or stalls it therefore costs fixes, and never the command or a mark.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

from grader.course.fixes.finder import FixFinder
from grader.course.fixes.preparation import Preparation, RightFile, prepare
from grader.execution import process_pool
from grader.intake import Entry
from grader.judge.grading import Judge
from grader.model.plan import Plan
from grader.model.result import Isolation, Result
from grader.model.submission import Submission

# Seconds of a job's own CPU. The counted budgets end ordinary work long before these do.
SEARCH_CPU = 60.0
PREPARATION_CPU = 60.0  # for each function

Value = TypeVar("Value")
Work = tuple[Entry | Submission, Result]


class FixSettings(NamedTuple):
    """How student code is to be run, as for the grading itself."""

    plan: Plan
    isolation: Isolation
    secret: Collection[str] = ()
    jobs: int | None = None


class Breakdown(NamedTuple):
    """Why a step gave nothing."""

    why: str


class Searched(NamedTuple):
    """A result with its fixes, or without them and with a sentence that says why."""

    result: Result
    failure: str = ""


def _attempt(step: Callable[[], Value], cpu: float) -> Value | Breakdown:
    """Run a step in a job. Past `cpu` the kernel ends the job, even inside Python's parser."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, cpu)
    try:
        return step()
    except Exception as error:
        if os.environ.get("GRADER_DEBUG"):
            raise
        return Breakdown(f"{type(error).__name__}: {error}"[:200])


class _PreparationTask:
    def __init__(self, settings: FixSettings, names: list[str]) -> None:
        self._settings, self._names = settings, names

    def _prepare(self, right: list[RightFile]) -> Preparation:
        plan, isolation, secret, _ = self._settings
        with closing(Judge(plan, isolation, secret)) as judge:
            return prepare(judge.cache, self._names, right)

    def __call__(self, right: list[RightFile]) -> Preparation | Breakdown:
        return _attempt(partial(self._prepare, right), PREPARATION_CPU * len(self._names))

    def lost(self, right: list[RightFile], why: str) -> Preparation | Breakdown:
        return Breakdown(why)

    def close(self) -> None:
        """There is nothing to end, since each preparation closes its own judge."""


class _SearchTask:
    def __init__(self, preparation: Preparation, isolation: Isolation, secret: list[str]) -> None:
        self._finder = FixFinder(preparation, isolation, secret)

    def _search(self, work: Work) -> Result:
        source, result = work
        submission = source if isinstance(source, Submission) else source.load()
        return self._finder.with_fixes(submission, result)

    def __call__(self, work: Work) -> Searched:
        found = _attempt(partial(self._search, work), SEARCH_CPU)
        if isinstance(found, Breakdown):
            self._finder.close()
            return self.lost(work, found.why)
        return Searched(found)

    def lost(self, work: Work, why: str) -> Searched:
        result = work[1]
        failure = f"The search for {result.student}'s fixes broke down ({why}). The mark stands."
        return Searched(result, failure)

    def close(self) -> None:
        self._finder.close()


def prepared(
    settings: FixSettings, names: Iterable[str], right: list[RightFile]
) -> Preparation | Breakdown:
    """Get ready to search for fixes to the functions with these names."""
    make = partial(_PreparationTask, settings, list(names))
    ((_, preparation),) = process_pool.map_in_jobs(make, [right], 1)
    return preparation


def searched(
    settings: FixSettings, preparation: Preparation, work: Iterable[Work]
) -> Generator[Searched, None, None]:
    """Search for each result's fixes, and give the results as they finish."""
    make = partial(_SearchTask, preparation, settings.isolation, list(settings.secret))
    jobs = settings.jobs or process_pool.cores()
    with closing(process_pool.map_in_jobs(make, work, jobs)) as finished:
        yield from (one for _, one in finished)

"""Fixes for a whole class, sought once every mark is settled."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from grader import digests, process_pool
from grader.english import count
from grader.fixes.finder import FixFinder
from grader.fixes.preparation import Preparation, RightFile, prepare, right_file, wrong_functions
from grader.grading import Judge
from grader.intake import Entry
from grader.plan import Plan
from grader.result import Isolation, Result
from grader.submission import Submission


class FixSettings(NamedTuple):
    """How student code is to be run, as for the grading itself."""

    plan: Plan
    isolation: Isolation
    secret: Collection[str] = ()
    jobs: int | None = None


class FixTally(NamedTuple):
    """How the search went for a class."""

    wrong: int  # files with a wrong function
    mended: int  # those with a fix for every wrong function
    partly: int  # those with a fix for only some
    failures: tuple[str, ...]  # a sentence for each search that broke down

    def sentences(self) -> list[str]:
        if not self.wrong:
            return ["No function is wrong, so there is nothing to fix."]
        told = f"Found fixes for {self.mended} of {count(self.wrong, 'file')} with a wrong function"
        if self.partly:
            told += f", and for some of the functions in {self.partly} more"
        return [f"{told}.", *self.failures]


def _prepared(settings: FixSettings, names: Iterable[str], right: list[RightFile]) -> Preparation:
    with closing(Judge(settings.plan, settings.isolation, settings.secret)) as judge:
        return prepare(judge.cache, names, right)


def _without_fixes(result: Result) -> Result:
    functions = {
        name: replace(function, fix=None, fix_lines=(), fix_hint="", fix_at=())
        for name, function in result.functions.items()
    }
    return replace(result, functions=functions, fix_inputs="")


class _Searched(NamedTuple):
    result: Result
    failure: str = ""


class _FixTask:
    """A finder, as a job's helper. A search that breaks down costs only that student's fixes."""

    def __init__(self, preparation: Preparation, isolation: Isolation, secret: list[str]) -> None:
        self._finder = FixFinder(preparation, isolation, secret)

    def __call__(self, work: tuple[Entry, Result]) -> _Searched:
        entry, result = work
        try:
            return _Searched(self._finder.with_fixes(entry.load(), result))
        except Exception as error:
            if os.environ.get("GRADER_DEBUG"):
                raise
            self._finder.close()
            return self.lost(work, f"{type(error).__name__}: {error}"[:200])

    def lost(self, work: tuple[Entry, Result], why: str) -> _Searched:
        result = work[1]
        failure = f"The search for {result.student}'s fixes broke down ({why}). The mark stands."
        return _Searched(result, failure)

    def close(self) -> None:
        self._finder.close()


def add_fixes(
    settings: FixSettings,
    entries: Sequence[Entry],
    students: Iterable[str],
    read: Callable[[str], Result],
    save: Callable[[Result, Result], None],
    progress: Callable[[int], None] = lambda total: None,
) -> FixTally:
    """Search for fixes to the saved results of `entries`, and save them again.

    The right solutions come from all `students`. A result that has been searched with the same
    solutions is left as it is. `save` takes a new result and the one that it replaces, and
    `progress` is called after each search with how many there are.
    """
    plan, graded_now = settings.plan, {entry.student for entry in entries}
    right: list[RightFile] = []
    wrong: dict[str, list[str]] = {}
    searched_with: dict[str, str] = {}
    for result in map(read, students):
        if file := right_file(result):
            right.append(file)
        if result.student in graded_now and (names := wrong_functions(plan, result)):
            wrong[result.student] = names
            searched_with[result.student] = result.fix_inputs
    digest = digests.combined({"right": ascii(sorted(set(right)))})
    waiting = [entry for entry in entries if searched_with.get(entry.student, digest) != digest]
    failures = []
    if waiting:
        needed = {name for entry in waiting for name in wrong[entry.student]}
        preparation = _prepared(settings, needed, right)
        make = partial(_FixTask, preparation, settings.isolation, list(settings.secret))
        work = ((entry, _without_fixes(read(entry.student))) for entry in waiting)
        jobs = min(settings.jobs or process_pool.cores(), len(waiting))
        with closing(process_pool.map_unordered(make, work, jobs)) as finished:
            for _, (result, failure) in finished:
                save(replace(result, fix_inputs="" if failure else digest), read(result.student))
                progress(len(waiting))
                if failure:
                    failures.append(failure)
    mended = partly = 0
    for student, names in wrong.items():
        functions = read(student).functions
        found = [functions[name].fix is not None for name in names]
        mended += all(found)
        partly += any(found) and not all(found)
    return FixTally(len(wrong), mended, partly, tuple(sorted(failures)))


def with_fixes(
    settings: FixSettings, submission: Submission, result: Result, classmates: Iterable[Result] = ()
) -> Result:
    """Give one result with its fixes, sought in the reference and in any `classmates`."""
    names = wrong_functions(settings.plan, result)
    if not names:
        return result
    right = [file for file in map(right_file, classmates) if file]
    preparation = _prepared(settings, names, right)
    with closing(FixFinder(preparation, settings.isolation, settings.secret)) as finder:
        return finder.with_fixes(submission, result)

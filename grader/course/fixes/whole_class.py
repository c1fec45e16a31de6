"""Fixes for a whole class, sought once every mark is settled."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.fixes.jobs import Breakdown, FixSettings, Searched, prepared, searched
from grader.course.fixes.preparation import Preparation, RightFile, right_file, wrong_functions
from grader.intake import Entry
from grader.model.result import Result
from grader.model.submission import Submission
from grader.storage import digests
from grader.values.english import count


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


def _best_preparation(
    settings: FixSettings, names: Collection[str], right: list[RightFile]
) -> tuple[Preparation | None, list[str]]:
    """Prepare with the classmates or, failing that, without. Gives a sentence on any failure."""
    first = prepared(settings, names, right)
    if not isinstance(first, Breakdown):
        return first, []
    second = prepared(settings, names, []) if right else first
    if isinstance(second, Breakdown):
        return None, [f"The search for fixes could not start ({second.why}). The marks stand."]
    failure = f"Classmates' solutions could not be read ({first.why}), so no fix draws on them."
    return second, [failure]


def _without_fixes(result: Result) -> Result:
    functions = {
        name: replace(function, fix=None, fix_lines=(), fix_hint="", fix_at=())
        for name, function in result.functions.items()
    }
    return replace(result, functions=functions, fix_inputs="")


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
    needed = {name for entry in waiting for name in wrong[entry.student]}
    preparation, failures = _best_preparation(settings, needed, right) if waiting else (None, [])
    if failures:
        digest = ""  # so that the next run tries again
    if preparation:
        work = ((entry, _without_fixes(read(entry.student))) for entry in waiting)
        with closing(searched(settings, preparation, work)) as finished:
            for result, failure in finished:
                save(replace(result, fix_inputs="" if failure else digest), read(result.student))
                progress(len(waiting))
                if failure:
                    failures.append(failure)
    mended = partly = 0
    for student, names in wrong.items():
        functions = read(student).functions
        found = [bool(functions[name].fix_hint) for name in names]
        mended += all(found)
        partly += any(found) and not all(found)
    return FixTally(len(wrong), mended, partly, tuple(sorted(failures)))


def with_fixes(
    settings: FixSettings, submission: Submission, result: Result, classmates: Iterable[Result] = ()
) -> Searched:
    """Give one result with its fixes, sought in the reference and in any `classmates`."""
    names = wrong_functions(settings.plan, result)
    if not names:
        return Searched(result)
    right = [file for file in map(right_file, classmates) if file]
    preparation, failures = _best_preparation(settings, names, right)
    if preparation:
        ((result, failure),) = searched(settings, preparation, [(submission, result)])
        failures.append(failure)
    return Searched(result, " ".join(failures).strip())

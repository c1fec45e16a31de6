"""Grading a class into a folder, and rendering such a folder again."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader import digests, intake, pool
from grader.batch import wanted
from grader.errors import InputError
from grader.plan import Plan
from grader.report.rows import summarise
from grader.result import Isolation, Result
from grader.runs.clerk import Clerk, Filed, Terms, move, unadjusted
from grader.runs.folder import Folder
from grader.submission import Origin

Progress = Callable[[Filed, int], None]  # one student, and how many there are


class Request(NamedTuple):
    paths: Sequence[Path]
    out: Path
    jobs: int | None = None
    isolation: Isolation = "sandbox"
    roster: Path | None = None
    adjustments: Path | None = None
    scheduler: str | None = None


class Summary(NamedTuple):
    filed: list[Filed]  # by student
    skipped: list[str]
    left_out: list[str]  # students whose saved results are not part of this run


def _adjuster(
    out: Path, given: Path | None, origins: Mapping[str, Origin], sent: set[str]
) -> tuple[Callable[[Result], Result], str | None]:
    from grader.gradebook.adjustments import adjustments_for, load_adjustments

    path = adjustments_for(out, given)
    if path is None:
        return unadjusted, None
    adjustments = load_adjustments(path)
    adjustments.check(origins, sent)
    return adjustments.apply, os.path.abspath(path)


def _names_files(request: Request) -> bool:
    return all(path.is_file() and path.suffix.lower() != ".zip" for path in request.paths)


def _as_known(folder: Folder, entry: intake.Entry) -> intake.Entry:
    """A file that replaces a student's work says nothing of who they are, or when they sent it."""
    earlier = None if entry.origin.platform else folder.earlier(entry.student)
    if earlier is None:
        return entry
    attempts = tuple(replace(attempt, origin=earlier.origin) for attempt in entry.attempts)
    return replace(entry, origin=earlier.origin, attempts=attempts)


def _kept(folder: Folder, request: Request, found: intake.Intake) -> list[Result]:
    """Naming single files regrades those students, and leaves the rest of the class in place."""
    if not _names_files(request):
        return []
    present = {entry.student for entry in found.entries}
    others = (
        folder.earlier(name) for name in folder.run().get("students", ()) if name not in present
    )
    return [replace(result, sources={}) for result in others if result]


def _refile(
    folder: Folder, student: str, adjust: Callable[[Result], Result], always: bool
) -> Filed:
    earlier = folder.read(student)
    result = adjust(earlier)
    if always or result != earlier:
        folder.save(result)
    return Filed(summarise(result), True, move(earlier, result))


def _is_stale(result: Result, inputs: dict[str, str]) -> bool:
    return any(result.inputs.get(key) != digest for key, digest in inputs.items())


def _graded(
    terms: Terms, request: Request, entries: list[intake.Entry]
) -> Generator[Filed, None, None]:
    jobs = min(request.jobs or pool.cores(), len(entries))
    with closing(pool.share(partial(Clerk, terms), entries, jobs)) as finished:
        yield from (filed for _, filed in finished)


@contextmanager
def _grading(
    terms: Terms, request: Request, entries: list[intake.Entry]
) -> Iterator[Generator[Filed, None, None]]:
    """A cluster is reached first, so that one which is down leaves the folder as it was."""
    if request.scheduler is None:
        yield _graded(terms, request, entries)
        return
    from grader.cluster.client import connect
    from grader.runs import remote

    with connect(request.scheduler, terms.plan, terms.isolation) as cluster:
        yield remote.graded(cluster, terms, entries, request.jobs)


def grade_class(plan: Plan, request: Request, progress: Progress) -> Summary:
    found = intake.discover(request.paths, wanted(plan), request.roster)
    folder = Folder(request.out)
    if (other := folder.run().get("assignment", plan.assignment)) != plan.assignment:
        raise InputError(f'{request.out}: this holds the results of "{other}". Use another --out.')
    if _names_files(request):
        found = replace(found, entries=[_as_known(folder, entry) for entry in found.entries])
    kept = _kept(folder, request, found)
    origins = {result.student: result.origin for result in kept}
    origins |= {entry.student: entry.origin for entry in found.entries}
    sent = {entry.student for entry in found.entries if entry.sent}
    sent |= {result.student for result in kept if result.status != "no_submission"}
    adjust, adjustments = _adjuster(request.out, request.adjustments, origins, sent)
    inputs = digests.of_plan(plan) | {"isolation": request.isolation}
    secret = [os.path.realpath(path) for path in (*request.paths, request.out)]
    terms = Terms(plan, request.isolation, folder, inputs, secret, adjust)
    title = plan.title or plan.assignment
    with _grading(terms, request, found.entries) as grading, folder.held():
        record = partial(
            folder.record,
            assignment=plan.assignment,
            title=title,
            adjustments=adjustments,
            students=sorted(origins),
            skipped=found.skipped,
        )
        record(complete=False)
        filed = []
        with closing(grading) as finished:
            for one in finished:
                filed.append(one)
                progress(one, len(found.entries))
        for result in kept:
            one = _refile(folder, result.student, adjust, always=False)
            if _is_stale(result, inputs):
                look = (*one.row.look, "Graded with an earlier bank or grader: grade it again.")
                one = replace(one, row=replace(one.row, look=look))
            filed.append(one)
        filed.sort(key=lambda one: one.row.student)
        folder.summarise([one.row for one in filed], title, found.skipped)
        record(complete=True)
        return Summary(filed, found.skipped, [s for s in folder.students() if s not in origins])


def render_again(out: Path, adjustments: Path | None) -> Summary:
    """Every page and table, from the saved results and the adjustments as they now stand."""
    folder = Folder(out)
    if not (saved := folder.students()):
        raise InputError(f"{out}: there are no results here. Give the --out of `grader grade`.")
    with folder.held():
        run = folder.run()
        students = run.get("students", saved)
        if not run.get("complete"):
            students = sorted(set(students) & set(saved))
        origins, sent, title = {}, set(), run.get("title", "")
        for student in students:
            result = folder.read(student)
            origins[student], title = result.origin, title or result.title or result.assignment
            sent.update([student] * (result.status != "no_submission"))
        everyone = dict.fromkeys(run.get("students", ()), Origin()) | origins
        adjust, path = _adjuster(out, adjustments, everyone, sent)
        filed = [_refile(folder, student, adjust, always=True) for student in students]
        skipped = run.get("skipped", [])
        if run and not run.get("complete"):
            skipped = ["The last run did not finish. Run `grader grade` again.", *skipped]
        folder.summarise([one.row for one in filed], title, skipped)
        if run:
            folder.record(**run | {"adjustments": path})
        return Summary(filed, skipped, [s for s in saved if s not in origins])

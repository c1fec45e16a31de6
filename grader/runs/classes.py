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
from grader.gradebook.adjustments import adjustments_for, load_adjustments
from grader.gradebook.run import FORMAT, Run, read_run, seen_from, write_run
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
    path = adjustments_for(out, given)
    if path is None:
        return unadjusted, None
    adjustments = load_adjustments(path)
    adjustments.check(origins, sent)
    return adjustments.apply, seen_from(out, path)


def _names_files(request: Request) -> bool:
    return all(path.is_file() and path.suffix.lower() != ".zip" for path in request.paths)


def _as_known(folder: Folder, entry: intake.Entry) -> intake.Entry:
    """A file that replaces a student's work says nothing of who they are, or when they sent it."""
    earlier = None if entry.origin.platform else folder.earlier(entry.student)
    if earlier is None:
        return entry
    attempts = tuple(replace(attempt, origin=earlier.origin) for attempt in entry.attempts)
    return replace(entry, origin=earlier.origin, attempts=attempts)


def _kept(folder: Folder, students: Sequence[str], found: intake.Intake) -> list[Result]:
    present = {entry.student for entry in found.entries}
    others = (folder.earlier(name) for name in students if name not in present)
    return [replace(result, sources={}, functions={}) for result in others if result]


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
    folder, fresh = Folder(request.out), Run(FORMAT, plan.assignment, complete=True)
    before = read_run(request.out) or fresh
    if before.assignment != plan.assignment:
        problem = f'this holds the results of "{before.assignment}". Use another --out.'
        raise InputError(f"{request.out}: {problem}")
    # Naming single files regrades those students, and leaves the rest of the class in place.
    if _names_files(request):
        found = replace(found, entries=[_as_known(folder, entry) for entry in found.entries])
    else:
        before = fresh
    kept = _kept(folder, before.students, found)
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
        students = tuple(sorted({*origins, *before.students}))
        skipped = tuple(dict.fromkeys((*before.skipped, *found.skipped)))
        run = Run(FORMAT, plan.assignment, title, adjustments, False, students, skipped)
        write_run(request.out, run)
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
        folder.summarise([one.row for one in filed], title, skipped)
        write_run(request.out, replace(run, complete=len(filed) == len(students)))
        return Summary(filed, found.skipped, [s for s in folder.students() if s not in origins])


def render_again(out: Path, adjustments: Path | None) -> Summary:
    """Every page and table, from the saved results and the adjustments as they now stand."""
    folder = Folder(out)
    if not (saved := folder.students()):
        raise InputError(f"{out}: there are no results here. Give the --out of `grader grade`.")
    with folder.held():
        run = read_run(out) or Run(FORMAT, complete=True, students=tuple(saved))
        students = run.students if run.complete else sorted(set(run.students) & set(saved))
        origins, sent = dict.fromkeys(run.students, Origin()), set()
        for result in map(folder.read, students):
            origins[result.student] = result.origin
            sent.update([result.student] * (result.status != "no_submission"))
            if not run.assignment:
                title = result.title or result.assignment
                run = replace(run, assignment=result.assignment, title=title)
        adjust, path = _adjuster(out, adjustments, origins, sent)
        filed = [_refile(folder, student, adjust, always=True) for student in students]
        unfinished = ["The last run did not finish. Run `grader grade` again."] * (not run.complete)
        skipped = [*unfinished, *run.skipped]
        folder.summarise([one.row for one in filed], run.title, skipped)
        write_run(out, replace(run, adjustments=path))
        return Summary(filed, skipped, [s for s in saved if s not in origins])

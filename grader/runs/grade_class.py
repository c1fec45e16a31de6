"""Grading a class into a folder, and rendering such a folder again."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader import digests, intake, process_pool
from grader.api import expected_files
from grader.errors import InputError
from grader.gradebook.adjustments import adjustments_for, load_adjustments
from grader.gradebook.run import FORMAT, Run, read_run, seen_from, write_run
from grader.plan import Plan
from grader.report.rows import summarise
from grader.result import Isolation, Result
from grader.runs.incremental import CachedGrader, RunSettings, SavedResult, unadjusted
from grader.runs.output_dir import OutputDir
from grader.runs.score_changes import Move, take_moves
from grader.runs.selection import students_in
from grader.submission import Origin

Progress = Callable[[SavedResult, int], None]  # one student, and how many there are


class RunOptions(NamedTuple):
    paths: Sequence[Path]
    out: Path
    jobs: int | None = None
    isolation: Isolation = "sandbox"
    roster: Path | None = None
    adjustments: Path | None = None
    scheduler: str | None = None


class Summary(NamedTuple):
    filed: list[SavedResult]  # by student
    skipped: list[str]
    left_out: list[str]  # students whose saved results are not part of this run
    moves: dict[str, Move]


def _adjuster(
    out: Path, given: Path | None, origins: Mapping[str, Origin], sent: set[str]
) -> tuple[Callable[[Result], Result], str | None]:
    path = adjustments_for(out, given)
    if path is None:
        return unadjusted, None
    adjustments = load_adjustments(path)
    adjustments.check(origins, sent)
    return adjustments.apply, seen_from(out, path)


def _kept(folder: OutputDir, students: Sequence[str], found: intake.Intake) -> list[Result]:
    present = {entry.student for entry in found.entries}
    others = (folder.earlier(name) for name in students if name not in present)
    return [replace(result, sources={}, functions={}) for result in others if result]


def _refile(
    folder: OutputDir, student: str, run: Run, adjust: Callable[[Result], Result], always: bool
) -> SavedResult:
    earlier = folder.read(student)
    result = adjust(earlier)
    if always or result != earlier:
        folder.save(result, earlier)
    row = summarise(result)
    if any(result.inputs.get(key) != digest for key, digest in run.inputs.items()):
        row = replace(
            row, look=(*row.look, "Graded with an earlier bank or grader: grade it again.")
        )
    return SavedResult(row, True)


def _graded(
    terms: RunSettings, request: RunOptions, entries: list[intake.Entry]
) -> Generator[SavedResult, None, None]:
    jobs = min(request.jobs or process_pool.cores(), len(entries))
    with closing(
        process_pool.map_unordered(partial(CachedGrader, terms), entries, jobs)
    ) as finished:
        yield from (filed for _, filed in finished)


@contextmanager
def _grading(
    terms: RunSettings, request: RunOptions, entries: list[intake.Entry]
) -> Iterator[Generator[SavedResult, None, None]]:
    """A cluster is reached first, so that one which is down leaves the folder as it was."""
    if request.scheduler is None:
        yield _graded(terms, request, entries)
        return
    from grader.cluster.client import connect
    from grader.runs import remote

    with connect(request.scheduler, terms.plan, terms.isolation) as cluster:
        yield remote.graded(cluster, terms, entries, request.jobs)


def grade_class(plan: Plan, request: RunOptions, progress: Progress) -> Summary:
    folder, fresh = OutputDir(request.out), Run(FORMAT, plan.assignment, complete=True)
    before = read_run(request.out) or fresh
    if before.assignment != plan.assignment:
        problem = f'this holds the results of "{before.assignment}". Use another --out.'
        raise InputError(f"{request.out}: {problem}")
    found, extras, is_part = students_in(
        request.paths, request.roster, folder, before, expected_files(plan)
    )
    before = before if is_part else fresh
    folders = () if is_part else [seen_from(request.out, p) for p in request.paths if p.is_dir()]
    kept = _kept(folder, before.students, found)
    origins = {result.student: result.origin for result in kept}
    origins |= {entry.student: entry.origin for entry in found.entries}
    sent = {entry.student for entry in found.entries if entry.sent}
    sent |= {result.student for result in kept if result.status != "no_submission"}
    adjust, adjustments = _adjuster(request.out, request.adjustments, origins, sent)
    inputs = digests.of_plan(plan) | {"isolation": request.isolation}
    secret = [os.path.realpath(path) for path in (*request.paths, *extras, request.out)]
    terms = RunSettings(plan, request.isolation, folder, inputs, secret, adjust)
    title = plan.title or plan.assignment
    with _grading(terms, request, found.entries) as grading, folder.held():
        students = tuple(sorted({*origins, *before.students}))
        skipped = tuple(dict.fromkeys((*before.skipped, *found.skipped)))
        run = Run(FORMAT, plan.assignment, title, adjustments, False, students, skipped)
        run = replace(
            run,
            folders=(*before.folders, *folders),
            inputs=inputs,
            platform=found.platform,
            extras=tuple(f"{seen_from(request.out, path.parent)}/{path.name}" for path in extras),
        )
        write_run(request.out, run)
        filed = []
        with closing(grading) as finished:
            for one in finished:
                filed.append(one)
                progress(one, len(found.entries))
        filed += [_refile(folder, result.student, run, adjust, always=False) for result in kept]
        filed.sort(key=lambda one: one.row.student)
        rows = [one.row for one in filed]
        folder.summarise(rows, title, skipped)
        write_run(request.out, replace(run, complete=len(filed) == len(students)))
        left_out = [student for student in folder.students() if student not in origins]
        return Summary(filed, found.skipped, left_out, take_moves(request.out, rows))


def render_again(out: Path, adjustments: Path | None) -> Summary:
    """Every page and table, from the saved results and the adjustments as they now stand."""
    folder = OutputDir(out)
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
        filed = [_refile(folder, student, run, adjust, always=True) for student in students]
        unfinished = ["The last run did not finish. Run `grader grade` again."] * (not run.complete)
        skipped = [*unfinished, *run.skipped]
        rows = [one.row for one in filed]
        folder.summarise(rows, run.title, skipped)
        write_run(out, replace(run, adjustments=path))
        return Summary(
            filed, skipped, [s for s in saved if s not in origins], take_moves(out, rows)
        )

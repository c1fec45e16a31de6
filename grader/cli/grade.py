"""`grader grade` and `grader report`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

import click

from grader.api.self_check import require_sound_reference
from grader.cli import NO_ROOM, options
from grader.cli.options import PATH, say
from grader.cli.progress import Progress
from grader.course.runs import support_files
from grader.course.runs.grade_class import RunOptions, Summary, grade_class, render_again
from grader.course.runs.incremental import SavedResult
from grader.execution import process_pool
from grader.execution.sandbox import backends
from grader.intake import names
from grader.model.errors import GraderError
from grader.model.result import Isolation, Mark
from grader.report.terminal import print_marks
from grader.values.english import count

_LISTED = 10


def _mark(mark: Mark | None) -> str:
    return "no mark" if mark is None else f"{mark:g}"


def _print_summary(summary: Summary, out: Path) -> None:
    print_marks(summary.rows)
    if summary.moves:
        say(f"{count(len(summary.moves), 'mark')} moved:")
    for student, move in summary.moves.items():
        say(f"  {student}: {_mark(move.before)} -> {_mark(move.after)} ({move.why})")
    for sentence in summary.skipped[:_LISTED]:
        say(sentence)
    if len(summary.skipped) > _LISTED:
        say(f"The staff's page lists {len(summary.skipped) - _LISTED} more that were skipped.")
    if summary.kept:
        some = names.some(list(summary.kept), _LISTED)
        say(f"Kept from earlier runs, unless you add --replace-class: {some}")
    if summary.edited:
        some = names.some([str(path) for path in summary.edited], _LISTED)
        say(f"These may have been edited, so they were copied before they were replaced: {some}")
    if summary.left_out:
        some = names.some(summary.left_out, _LISTED)
        say(f"Not in this run, so not in grades.csv, though their results are kept: {some}")
    if summary.out_of_date:
        some = names.some(summary.out_of_date, _LISTED)
        say(f"Graded with an earlier bank or grader, so grade them again: {some}")
    for copy in summary.copies:
        say(f"Kept the earlier {copy.stem} as {copy}, in case it was edited.")
    for sentence in summary.fixes:
        say(sentence)
    say(f"Open {out / 'index.html'}")


@click.command()
@options.bank
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="DIR", help="Default: reports/<assignment>.")
@options.jobs
@options.isolation
@click.option("--roster", type=PATH, metavar="FILE", help="The class list, or the LMS's gradebook.")
@options.adjustments
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@click.option("--fixes", is_flag=True, help="Also search for small fixes to wrong functions.")
@click.option(
    "--replace-class", is_flag=True, help="Drop students graded before and not given now."
)
@click.option("--force", is_flag=True, help="Grade again even those for whom nothing has changed.")
def grade(
    bank: Path,
    paths: tuple[Path, ...],
    out: Path | None,
    jobs: int | None,
    isolation: Isolation,
    roster: Path | None,
    adjustments: Path | None,
    scheduler: str | None,
    fixes: bool,
    replace_class: bool,
    force: bool,
) -> None:
    """Grade a class, and write its reports and grades.csv.

    Each PATH is a folder with a file or folder for each student, an LMS download, or one file.
    """
    if fixes and scheduler:
        raise click.UsageError(
            "--fixes runs student code on this machine. Grade with --scheduler first, and then "
            "run the same command with --fixes in its place: the marks are reused."
        )
    if scheduler is None:  # otherwise no student code runs here
        backends.require(isolation)
    process_pool.use_batch_scheduling()
    with support_files.watching_load():
        plan = options.staff_plan(bank)
        require_sound_reference(plan)
    out = out or Path("reports", plan.assignment)
    request = RunOptions(paths, out, jobs, isolation, roster, adjustments, scheduler, bank, fixes)
    request = request._replace(replace_class=replace_class, force=force)
    seen: list[SavedResult] = []

    def note(saved: SavedResult, total: int) -> None:
        seen.append(saved)
        progress.advance(total)

    def note_search(total: int) -> None:
        progress.close()  # a terminal shows one bar at a time
        searching.advance(total)

    try:
        with closing(Progress("Graded")) as progress, closing(Progress("Searched")) as searching:
            summary = grade_class(plan, request._replace(on_search=note_search), note)
    except (KeyboardInterrupt, OSError) as error:
        if isinstance(error, KeyboardInterrupt):
            say(f"{count(len(seen), 'result')} saved. The same command carries on from here.")
        elif error.errno in NO_ROOM:
            raise GraderError(
                f"{error.filename or out}: {error.strerror}. Make room, and the same command "
                "carries on from here."
            ) from None
        raise
    if reused := sum(one.is_reused for one in summary.saved):
        say(f"{len(summary.saved) - reused} graded now, and {reused} unchanged since the last run.")
    _print_summary(summary, out)
    if errors := [one.row.student for one in summary.saved if one.row.status == "grader_error"]:
        raise GraderError(
            f"{count(len(errors), 'submission')} could not be graded, such as {errors[0]}. The "
            "staff's page says why, and the same command tries again."
        )


@click.command()
@click.argument("out", metavar="DIR", type=PATH)
@options.adjustments
def report(out: Path, adjustments: Path | None) -> None:
    """Render every report again from the saved results.

    DIR is the --out of an earlier run. No student code runs.
    """
    _print_summary(render_again(out, adjustments), out)

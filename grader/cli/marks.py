"""`grader marks`: the rubric's marks to and from a spreadsheet."""

from __future__ import annotations

import getpass
from functools import lru_cache, partial
from pathlib import Path

import click

from grader.cli.options import PATH, say
from grader.course.marking.book import MarkBook
from grader.course.marking.edits import marker_name
from grader.course.marking.sheet import export_marks, import_marks
from grader.course.runs.grade_class import Summary, render_again
from grader.course.runs.output_dir import FolderBusy
from grader.model.errors import InputError
from grader.report.rows import class_summary
from grader.storage.run_store import finished_run, read_result, read_run
from grader.values.english import count


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # as in a container whose user has no name
        return "staff"


marker_option = click.option(
    "--as",
    "marker",
    metavar="NAME",
    default=_login_name,
    callback=lambda context, option, name: marker_name(name),
    help="Your name in the history of changes. Default: your login name.",
)


def _render_when_free(out: Path) -> Summary:
    """A run that is going on read the marks before this import, so render again after it."""
    while True:
        try:
            return render_again(out, None)
        except FolderBusy:
            say("The marks are saved. Waiting for another run to end, to write the pages.")
        except InputError as error:
            raise InputError(
                f"{error}\nThe marks are saved. Once that is mended, run `grader report`."
            ) from None


@click.command()
@click.argument("out", metavar="OUT_DIR", type=PATH)
@click.option(
    "--export", "target", type=PATH, metavar="CSV", help="Write a row for each student's criterion."
)
@click.option(
    "--import", "source", type=PATH, metavar="CSV", help="Save the scores and comments of a file."
)
@click.option("--overwrite", is_flag=True, help="Replace work that is newer than the file too.")
@marker_option
def marks(
    out: Path, target: Path | None, source: Path | None, overwrite: bool, marker: str
) -> None:
    """Export or import the rubric's marks as a spreadsheet.

    The columns are student, criterion, score and comment. OUT_DIR is the --out of `grader grade`.
    """
    if not (source or target):
        raise InputError("Say what to do: --export CSV or --import CSV.")
    if overwrite and not source:
        raise InputError("--overwrite needs --import CSV.")
    run = read_run(out) or finished_run(out)  # a run may be going on; if there is none, this raises
    if not run.rubric:
        raise InputError(
            f'{out}: the bank had no "rubric" when this class was graded. Add one, and run '
            "`grader grade` again."
        )
    book = MarkBook(out, run.rubric)
    result_of = lru_cache(maxsize=8)(partial(read_result, out))
    if source:
        done = import_marks(book, run.students, result_of, source, marker, overwrite=overwrite)
        say(f"Saved {count(done.marks, 'new mark')} and {count(done.comments, 'new comment')}.")
        for sentence in done.replaced:
            say(f"  {sentence}")
        if unfinished := class_summary(_render_when_free(out).rows).unfinished:
            say(f"The rubric is still unfinished for {count(unfinished, 'student')}.")
        say(f"{out / 'grades.csv'} and the students' pages are up to date.")
        book.catch_up()
    if target:
        rows = export_marks(book, map(result_of, run.students), target, marker)
        say(f"Wrote {target}, with {count(rows, 'row')}.")

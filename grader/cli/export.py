"""`grader export`: files for the LMS and for similarity checkers, from saved results."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from grader.cli import options
from grader.cli.options import PATH
from grader.course.gradebook import feedback_zip as archives
from grader.course.gradebook import moss_export as folders
from grader.course.gradebook.confirmed_names import add_confirmed, read_confirmed
from grader.course.gradebook.fill import Filled, fill
from grader.course.gradebook.finished_run import FinishedRun
from grader.course.gradebook.match_rows import choose_column, place
from grader.intake import workbook
from grader.intake.lms import PLATFORMS, read_sheet
from grader.intake.names import OUTPUT_FILES, OUTPUT_FOLDERS
from grader.intake.sheet import MarkColumn, Sheet
from grader.model.errors import InputError
from grader.report.escape import one_line
from grader.storage.files import seen_from, write_atomically
from grader.storage.own_files import OwnFiles
from grader.storage.run_store import finished_run
from grader.values.english import count


@click.command()
@click.argument("out", metavar="OUT_DIR", type=PATH)
@click.option(
    "--gradebook", type=PATH, metavar="FILE", help="The LMS's gradebook file, to fill in."
)
@click.option(
    "--to", type=PATH, metavar="FILE", help="The filled copy. Default: OUT_DIR/upload.csv."
)
@click.option("--column", metavar="NAME", help="The column's title or id.")
@click.option("--scale/--no-scale", default=None, help="Convert marks to the column's maximum.")
@click.option(
    "--zero-missing", is_flag=True, help="Put 0 in blank cells of no_submission students."
)
@click.option("--confirm-names", is_flag=True, help="Export the matches by name alone too.")
@click.option(
    "--feedback", type=PATH, metavar="ZIP", help="Write the reports, for Moodle or Canvas."
)
@click.option("--sources", type=PATH, metavar="DIR", help="Write the code, for MOSS or JPlag.")
@options.adjustments
def export(
    out: Path,
    gradebook: Path | None,
    to: Path | None,
    column: str | None,
    scale: bool | None,
    zero_missing: bool,
    confirm_names: bool,
    feedback: Path | None,
    sources: Path | None,
    adjustments: Path | None,
) -> None:
    """Fill in the LMS's gradebook, and pack feedback or code."""
    if not (gradebook or feedback or sources):
        raise InputError("Say what to export: --gradebook FILE, --feedback ZIP or --sources DIR.")
    if not gradebook and (to or column or zero_missing or confirm_names or scale is not None):
        raise InputError(
            "--to, --column, --scale, --zero-missing and --confirm-names need --gradebook FILE."
        )
    finished_run(out)  # a wrong folder is the likelier mistake, so it is told first
    sheet = read_sheet(gradebook) if gradebook else None
    run, own = FinishedRun(out, adjustments, sheet), OwnFiles(out)
    if gradebook or feedback:
        run.require_one_bank()
    if feedback:
        archives.check_target(feedback)
    if sources:
        folders.check_target(sources)

    # Nothing is written until all of it is known to be possible.
    packed = archives.feedback(run.results(), run.has_groups) if feedback else None
    lines: list[str] = []
    if sheet:
        to = _copy_path(sheet, to, out)
        if feedback and feedback.resolve() == to.resolve():
            raise InputError(f"{to}: the filled copy and the feedback need different names.")
        chosen, members = choose_column(sheet, column, run.marks[0]), run.members()
        filled = fill(
            sheet,
            chosen,
            [*run.marks, *members],
            place(sheet, run.marks, run.adjustments),
            scale=scale,
            zero_missing=zero_missing,
            alone={member.student for member in members},
            confirmed=read_confirmed(out),
            confirm_names=confirm_names,
        )
        content, lines = _copy_of(sheet, chosen, filled, to)
        if not (to.is_file() and to.read_bytes() == content):
            own.check(to, "Name another with --to, or move it away.")
        to.parent.mkdir(parents=True, exist_ok=True)
        own.write(to, content)
        if filled.newly_confirmed:
            add_confirmed(out, filled.newly_confirmed)
        lines += [f"Kept the earlier {to.name} as {copy}." for copy in own.copies]
    if feedback and packed:
        feedback.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(feedback, packed.content)
        lines += ["", f"Wrote {feedback}, with {count(packed.reports, 'report')}."]
        for name in sorted(packed.platforms):
            lines += PLATFORMS[name].feedback_advice.splitlines()
        why = "No report, because the grader failed or the LMS would not know whose it is"
        lines += _listed(why, packed.left_out, len(packed.left_out))
        unfinished = [result.student for result in run.marks if result.marking.pending]
        lines += _listed("Their reports say that the rubric is unfinished", unfinished, 10)
    if sources:
        written = folders.write_sources(run.results(), sources)
        lines += ["", f"Wrote {sources}, with the code of {count(written, 'student')}."]
    if run.outdated:
        lines += ["", f"The adjustments of {count(run.outdated, 'student')} have changed."]
        lines += ["This export has the new ones. Run `grader report` to update the pages too."]
    print("\n".join(one_line(line, 1000) for line in lines).strip())


def _copy_path(sheet: Sheet, asked: Path | None, out: Path) -> Path:
    """Where the filled copy goes. A workbook's is CSV by default, which is what an LMS takes."""
    original = sheet.table.path
    is_csv = sheet.table.tab or original.suffix.lower() == ".xlsx"
    to = asked or out / f"upload{'.csv' if is_csv else original.suffix}"
    if to.exists() and to.samefile(original):
        raise InputError(f"{to}: the filled copy would replace {original}. Name another with --to.")
    if seen_from(out, to).partition("/")[0] in (*OUTPUT_FILES, *OUTPUT_FOLDERS):
        raise InputError(f"{to}: `grader grade` writes this. Name another with --to.")
    if to.suffix.lower() == ".xlsx" and not sheet.table.tab:
        raise InputError(f"{to}: {original} is not a workbook. Name a .csv file with --to.")
    return to


def _copy_of(sheet: Sheet, chosen: MarkColumn, filled: Filled, to: Path) -> tuple[bytes, list[str]]:
    """The filled copy, and the lines that tell staff about it."""
    lines = [
        f'Wrote {to}, with marks in "{chosen.title}" for {len(filled.marks):,} of '
        f"{len(sheet.people):,} students."
    ]
    for remark, items in filled.remarks.items():
        lines += _listed(remark.value, items, len(items))
    if to.suffix.lower() == ".xlsx":
        return workbook.with_marks(sheet.table, chosen.index, filled.marks), lines
    return filled.content, lines


def _listed(heading: str, items: Sequence[str], most: int) -> list[str]:
    if not items:
        return []
    more = [f"  and {len(items) - most:,} more"] if len(items) > most else []
    return ["", f"{heading}:", *(f"  {item}" for item in items[:most]), *more]

"""`grader export`: files for the LMS and for similarity checkers, from saved results."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path

import click

from grader.cli import options
from grader.cli.options import PATH
from grader.english import count
from grader.errors import InputError
from grader.files import write_atomically
from grader.gradebook import feedback_zip as archives
from grader.gradebook import moss_export as folders
from grader.gradebook.fill import Remark, fill
from grader.gradebook.finished_run import FinishedRun
from grader.gradebook.match_rows import choose_column, place
from grader.intake.lms import PLATFORMS, read_sheet
from grader.intake.sheet import Sheet
from grader.report.escape import one_line
from grader.submission import Origin

# These can run to the whole class, and ask nothing of staff.
_ABRIDGED = (Remark.BY_NAME,)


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
    feedback: Path | None,
    sources: Path | None,
    adjustments: Path | None,
) -> None:
    """Fill in the LMS's gradebook, and pack feedback or code."""
    if not (gradebook or feedback or sources):
        raise InputError("Say what to export: --gradebook FILE, --feedback ZIP or --sources DIR.")
    if not gradebook and (to or column or zero_missing or scale is not None):
        raise InputError("--to, --column, --scale and --zero-missing need --gradebook FILE.")
    run = FinishedRun(out, adjustments)
    if feedback:
        archives.check_target(feedback)
    if sources:
        folders.check_target(sources)

    # Nothing is written until all of it is known to be possible.
    files: dict[Path, bytes] = {}
    lines: list[str] = []
    recipients: dict[str, list[Origin]] = {}
    if gradebook:
        sheet = read_sheet(gradebook)
        to = _copy_path(sheet, to, out / f"upload{gradebook.suffix}")
        if feedback and feedback.resolve() == to.resolve():
            raise InputError(f"{to}: the filled copy and the feedback need different names.")
        chosen = choose_column(sheet, column, run.marks[0])
        placing = place(sheet, run.marks, run.adjustments)
        filled = fill(sheet, chosen, run.marks, placing, scale=scale, zero_missing=zero_missing)
        files[to] = filled.content
        lines.append(
            f'Wrote {to}, with marks in "{chosen.title}" for {filled.marks:,} of '
            f"{len(sheet.people):,} students."
        )
        for remark, items in filled.remarks.items():
            lines += _listed(remark.value, items, 10 if remark in _ABRIDGED else len(items))
        recipients = {
            result.student: [sheet.people[row].origin for row in placing.rows[result.student]]
            for result in run.marks
            if result.origin.platform == sheet.platform
        }
    if feedback:
        packed = archives.feedback(run.results(), recipients)
        files[feedback] = packed.content
        lines += ["", f"Wrote {feedback}, with {count(packed.reports, 'report')}."]
        for name in sorted(packed.platforms):
            lines += PLATFORMS[name].feedback_advice.splitlines()
        why = "No report, because the grader failed or the LMS would not know whose it is"
        lines += _listed(why, packed.left_out, len(packed.left_out))
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    if sources:
        written = folders.write_sources(run.results(), sources)
        lines += ["", f"Wrote {sources}, with the code of {count(written, 'student')}."]
    if run.outdated:
        lines += ["", f"The adjustments of {count(run.outdated, 'student')} have changed."]
        lines += ["This export has the new ones. Run `grader report` to update the pages too."]
    print("\n".join(one_line(line, 1000) for line in lines).strip())


def _copy_path(sheet: Sheet, asked: Path | None, usual: Path) -> Path:
    """Where the filled copy goes. It replaces nothing but an earlier copy."""
    to, original = asked or usual, sheet.table.path
    if not to.exists():
        return to
    if to.samefile(original):
        raise InputError(f"{to}: the filled copy would replace {original}. Name another with --to.")
    with contextlib.suppress(InputError):
        if to == usual or _kind(read_sheet(to)) == _kind(sheet):
            return to
    raise InputError(f"{to}: this exists, and is not such a gradebook. Name another with --to.")


def _kind(sheet: Sheet) -> object:
    return sheet.platform or (sheet.header and sheet.header.cells)


def _listed(heading: str, items: Sequence[str], most: int) -> list[str]:
    if not items:
        return []
    more = [f"  and {len(items) - most:,} more"] if len(items) > most else []
    return ["", f"{heading}:", *(f"  {item}" for item in items[:most]), *more]

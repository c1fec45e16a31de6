"""`grades.csv`: one row of marks per student."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence

from grader.model.result import Mark
from grader.report.cells import safe_cell
from grader.report.rows import Row, function_names
from grader.report.status import number

COLUMNS = ("student", "status", "score", "max_score", "automatic_score", "adjustment", "name")
RUBRIC_COLUMNS = ("rubric_score", "rubric_status")  # only where the bank has a rubric


def _cell(mark: Mark | None) -> str:
    return "" if mark is None else number(mark)


def _rubric_cells(row: Row) -> tuple[str, str]:
    if row.is_unfinished:
        return "", "unfinished"
    if row.is_waived:
        return "", "waived"
    return ("", "") if row.score is None else (number(row.rubric), "finished")


def grades_csv(rows: Sequence[Row]) -> str:
    functions = function_names(rows)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    has_rubric = any(row.rubric_max is not None for row in rows)
    columns = [*COLUMNS, *RUBRIC_COLUMNS] if has_rubric else COLUMNS
    # A function called `score` must not be taken for the mark by whatever reads this by heading.
    headings = [f"{name}()" if name.lower() in columns else safe_cell(name) for name in functions]
    writer.writerow([*columns, *headings])
    for row in rows:
        totals = map(_cell, (row.score, row.max_score, row.automatic, row.adjustment))
        marks = list(_rubric_cells(row)) if has_rubric else []
        marks += (_cell(row.marks.get(name)) for name in functions)
        writer.writerow([safe_cell(row.student), row.status, *totals, safe_cell(row.name), *marks])
    return output.getvalue()

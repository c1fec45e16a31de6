"""`grader term`: every assignment's mark, and the total."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from grader.cli import options
from grader.model.errors import InputError
from grader.report.escape import one_line, without_commands


@click.command()
@options.course
def term(course: Path) -> None:
    """Print every final mark and each student's total, as CSV.

    Why a cell is blank, and which marks are dropped, goes to standard error.
    """
    from grader.course.term.ledger import Ledger
    from grader.course.term.term import Term
    from grader.course.term.totals import remarks, term_csv, term_rows

    ledger = Ledger(Term(course, creates_data=False))
    rows = term_rows(ledger, ledger.roster.students)
    if ledger.term.problems:
        raise InputError("\n".join(dict.fromkeys(ledger.term.problems.values())))
    print(term_csv(ledger.course, rows), end="")
    for remark in remarks(ledger, rows):
        print(without_commands(one_line(remark, len(remark))), file=sys.stderr)

"""`grader links`: each student's own link."""

from __future__ import annotations

import csv
import sys
from pathlib import Path

import click

from grader.cli import options
from grader.model.errors import InputError
from grader.report.cells import safe_cell
from grader.values.english import suggestion


@click.command()
@options.course
@click.option("--staff", is_flag=True, help="Print the instructor's and the TAs' links instead.")
@click.option("--replace", metavar="NAME", help="End this person's link, and print a new one.")
def links(course: Path, staff: bool, replace: str | None) -> None:
    """Print each student's link, as CSV for a mail merge.

    A link stays the same until it is replaced.
    """
    from grader.course.term.accounts import INSTRUCTOR, Account
    from grader.course.term.term import Term

    term = Term(course)
    accounts = [Account("student", student) for student in term.roster.students]
    if staff:
        accounts = list(dict.fromkeys([INSTRUCTOR, *term.accounts.staff()]))
    if replace is not None:
        known = {account.name: account for account in accounts}
        if replace not in known:
            who = "on the staff" if staff else "on the roster"
            raise InputError(f'--replace: "{replace}" is not {who}. {suggestion(replace, known)}')
        accounts = [known[replace]]
        term.accounts.withdraw(accounts[0])
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["staff" if staff else "student", "link"])
    table.writerows(zip((safe_cell(a.name) for a in accounts), term.links(accounts), strict=True))

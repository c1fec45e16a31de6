"""`grader release`: students see their whole marks."""

from __future__ import annotations

from pathlib import Path

import click

from grader.cli import options
from grader.cli.options import say
from grader.intake import names


@click.command()
@options.course
@click.argument("assignment")
def release(course: Path, assignment: str) -> None:
    """Show students their whole marks, and stop taking work.

    If the course is connected to an LMS, the marks are sent there.
    """
    from grader.course.term.ledger import Ledger
    from grader.course.term.marks import AssignmentMarks
    from grader.course.term.term import Term
    from grader.server import lti

    term = Term(course)
    chosen = term.course.assignment(assignment)
    lti.require_extra(term.course)
    term.store.release(assignment)
    say(f"{assignment} is released.")
    marks = AssignmentMarks(Ledger(term), chosen).everyone()
    if blank := [student for student, mark in marks.items() if mark.score is None]:
        say(f"These have no final mark yet, and will see it once they do: {names.some(blank)}.")
    if extended := [student for student, mark in marks.items() if not mark.is_released]:
        say(f"These will see theirs when their extension ends: {names.some(extended)}.")
    if term.course.lti:
        from grader.server.lti.sender import Sender
        from grader.server.lti.tool import Tool

        for line in Sender(Tool(term)).send_now(assignment):
            say(line)

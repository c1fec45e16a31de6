"""`grader audit`: wrong work that the bank paid in full."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from textwrap import indent

import click

from grader.bank.compiler import Compiled
from grader.cli import options
from grader.cli.options import say
from grader.cli.progress import Progress
from grader.english import count
from grader.errors import GraderError
from grader.result import Isolation
from grader.sandbox import backends
from grader.verify.audit import Findings, audit_class
from grader.verify.candidates import as_bank_yaml
from grader.verify.findings import safe
from grader.verify.verification import compile_staff_bank


def _print(compiled: Compiled, findings: Findings) -> None:
    if not findings.tried:
        say(f'{findings.function}: not audited, as no new input was found. Add a "generate".')
        return
    say(
        f"{findings.function}: {len(findings.found)} of {findings.full} with full marks failed, "
        f"on {count(findings.tried, 'new input')}"
    )
    for one in findings.found:
        say(f"  {one.student}: {one.message}")
    for candidate, students in findings.cases:
        say()
        say(f"  To expose {', '.join(students)}:")
        print(indent(safe(as_bank_yaml(compiled, candidate)), "  "))
    if findings.found:
        say()


@click.command()
@options.bank
@click.argument("paths", metavar="PATH...", type=options.PATH, nargs=-1, required=True)
@options.jobs
@options.isolation
def audit(bank: Path, paths: tuple[Path, ...], jobs: int | None, isolation: Isolation) -> None:
    """Try new inputs on work that earned full marks.

    Lists what disagrees with the reference, and the fewest new cases that would expose it all.
    It changes no mark and writes no file. Each PATH is as for `grader grade`.
    """
    backends.require(isolation)
    compiled = compile_staff_bank(bank)
    with closing(Progress("Audited")) as progress:
        done = audit_class(compiled, paths, isolation, jobs, progress.advance)
    for findings in done.functions:
        _print(compiled, findings)
    for sentence in done.skipped:
        say(sentence)
    proposed = [pair for findings in done.functions for pair in findings.cases]
    sure = {
        name for candidate, names in proposed if not candidate.is_out_of_domain for name in names
    }
    unsure = {name for _, names in proposed for name in names} - sure
    wrong = sum(bool(one.found) and one.student not in unsure for one in done.students)
    say(
        f"Full marks for wrong work: {wrong} of {count(len(done.students), 'submission')}. "
        + f"And {len(unsure)} more, if the assignment allows those inputs. " * bool(unsure)
        + f"{count(len(proposed), 'new case')} to add. " * bool(proposed)
        + "No mark was changed."
    )
    if lost := [student for student in done.students if student.error]:
        raise GraderError(
            f"{count(len(lost), 'submission')} could not be audited, such as {lost[0].student}: "
            f"{lost[0].error}"
        )

"""`grader audit`: wrong work that the bank paid in full."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from textwrap import indent

import click

from grader.bank.compiler import Compiled
from grader.bank.verify.audit import Audit, Dispute, FunctionAudit, audit_class
from grader.bank.verify.candidates import as_bank_yaml
from grader.bank.verify.findings import safe
from grader.bank.verify.verification import compile_staff_bank
from grader.cli import options
from grader.cli.options import say
from grader.cli.progress import Progress
from grader.execution.sandbox import backends
from grader.model.errors import GraderError
from grader.model.result import Isolation
from grader.values.english import clip, count, listed


def _print_dispute(compiled: Compiled, audited: FunctionAudit, dispute: Dispute) -> None:
    doubt, name = dispute.doubt, audited.function
    inputs = count(len(doubt.disputed) + len(doubt.alike), "input")
    say(f"  In question, and left out of the count: {inputs}, failed by {dispute.students}.")
    say(
        f"    {dispute.example_students} of {audited.full} disagree with the reference on "
        f"{clip(dispute.example, 200)}, so that input or the reference is in question."
    )
    say(f"    For one of them, {dispute.message}")
    if doubt.traits:
        say(f"    No case of the bank has {listed(doubt.traits, 'or')}, as these inputs do.")
    if hook := compiled.plan.functions[name].valid:
        say(f'    If the task excludes such inputs, make the "valid" hook {hook} refuse them.')
    else:
        say(f'    If the task excludes such inputs, give {name} a "valid" hook that refuses them.')
    say('    If several answers are right, give it a "check".')
    say("    Otherwise check the reference. If it is right, add that input as a case.")


def _print(compiled: Compiled, audited: FunctionAudit) -> None:
    if not audited.tried:
        say(f'{audited.function}: not audited, as no new input was found. Add a "generate".')
        return
    say(
        f"{audited.function}: {len(audited.found)} of {audited.full} with full marks failed, "
        f"on {count(audited.tried, 'new input')}"
    )
    if audited.dispute:
        _print_dispute(compiled, audited, audited.dispute)
    for message, students in audited.causes():
        say(f"  {', '.join(students)}: {message}")
    for candidate, students in audited.cases:
        say()
        say(f"  To expose {', '.join(students)}:")
        print(indent(safe(as_bank_yaml(compiled, candidate)), "  "))
    if audited.found or audited.dispute:
        say()


def _summary(done: Audit) -> str:
    proposed = [pair for audited in done.functions for pair in audited.cases]
    sure = {name for case, names in proposed if not case.is_out_of_domain for name in names}
    unsure = {name for _, names in proposed for name in names} - sure
    wrong = {one.student for audited in done.functions for one in audited.found} - unsure
    lines = [f"Full marks for wrong work: {len(wrong)} of {count(done.submissions, 'submission')}."]
    if unsure:
        lines.append(f"And {len(unsure)} more, if the assignment allows those inputs.")
    if disputed := [audited.function for audited in done.functions if audited.dispute]:
        lines.append(f"Some inputs of {listed(disputed)} are in question, and are not counted.")
    if proposed:
        lines.append(f"{count(len(proposed), 'new case')} to add.")
    return " ".join([*lines, "No mark was changed."])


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
    for audited in done.functions:
        _print(compiled, audited)
    for sentence in done.skipped:
        say(sentence)
    say(_summary(done))
    if done.errors:
        student, why = next(iter(done.errors.items()))
        lost = count(len(done.errors), "submission")
        raise GraderError(f"{lost} could not be audited, such as {student}: {why}")

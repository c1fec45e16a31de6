"""Whether a bank's code may start processes. It may if the reference or a suite starts one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from grader.bank import spec as model
from grader.bank.reference_run import ReferenceRun
from grader.execution.sandbox import backends, trial
from grader.execution.sandbox.launch import Backend
from grader.model.errors import BankError, GraderError, Place
from grader.model.plan import Limits, Plan

USUAL_PROCESSES = 16  # at once, where they are needed and the bank sets no limit
_STARTS_ONE = re.compile(rb"subprocess|multiprocessing|ProcessPool|\bos\.(system|fork|popen)")


def guessed_processes(code: Iterable[bytes]) -> int:
    """Go by the text, on a machine that refuses no process and so cannot tell by trying."""
    is_likely = backends.strongest() != "sandbox" and any(map(_STARTS_ONE.search, code))
    return USUAL_PROCESSES if is_likely else 0


class NeedsProcesses(Exception):
    """The reference or a suite starts a process, and the bank has not said how many it may."""


def require_confinable(backend: Backend, limits: Limits, place: Place) -> None:
    try:
        if limits.processes:
            trial.attempt(backend, "pass", processes=limits.processes)
    except GraderError as error:
        problem = f"this bank starts processes, which this machine cannot confine: {error}."
        raise BankError(place, f'{problem} "grader doctor" tells more.') from None


@contextmanager
def minding_processes(
    run: ReferenceRun, bank: model.Bank, plan: Plan, place: Place
) -> Iterator[None]:
    """Whatever came of a run in which a process was refused, that is the thing to deal with."""
    try:
        yield
    except BankError:
        if not run.sources.was_refused_a_process:
            raise
    if run.sources.was_refused_a_process:
        if bank.limits.processes is None and not plan.limits.processes:
            raise NeedsProcesses
        raise BankError(
            place,
            f'the reference or a suite was refused a process. Raise "processes" under "limits" '
            f'above {plan.limits.processes}. A suite that forks itself needs "beside: true".',
        )

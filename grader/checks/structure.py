"""Rules on how a function is written. A breach of one forfeits the function's marks."""

from __future__ import annotations

from contextlib import closing

from msgspec.structs import replace

from grader.execution.session import WorkerSession
from grader.execution.student_code import StudentCode
from grader.plan import Function
from grader.result import Line, Note

SLOWER = 10  # times, while every call is watched


def forbidden(function: Function, sources: StudentCode) -> list[Note]:
    notes = []
    for breach in sources.parsed.breaches.get(function.name, ()) if sources.parsed else ():
        at = sources.line(breach.file, breach.line)
        own = ("", function.name, function.name.rpartition(".")[2])
        where = at.label if breach.inside in own else f"{at.label}, in {breach.inside}"
        message = (
            f"{function.name} uses {breach.what} ({where}), which the assignment forbids here, "
            "so it earns no marks."
        )
        notes.append(Note("forbidden", message, at))
    return notes[:5]


def not_recursive(function: Function, session: WorkerSession, at: Line | None) -> list[Note]:
    """Judged from the calls made, so recursion through a helper counts and a dead call does not."""
    probes = function.recursion or ()
    limits = replace(function.limits, cpu=function.limits.cpu * SLOWER)
    session.begin(function)
    has_ended = False
    with closing(session.run([probe.job for probe in probes], limits)) as answers:
        for probe, outcomes in zip(probes, answers, strict=False):
            if any(got.depth >= probe.depth or got.end == "recursion" for got in outcomes):
                return []
            if outcomes[-1].fatal:
                break
            has_ended = True
    message = (
        f"{function.name} must be recursive, but it does not do its work by calling itself, "
        "directly or through a helper, so it earns no marks."
    )
    return [Note("required", message, at)] if has_ended else []

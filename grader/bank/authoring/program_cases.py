"""Draft cases for a whole program, by typing some likely lines at it."""

from __future__ import annotations

from collections.abc import Iterator

from grader.bank.authoring.emit import DraftFunction, DraftGroup, DraftRun
from grader.bank.authoring.reference_probe import ReferenceProbe
from grader.values.request import Program

_TYPED = (("3", "4", "5"), ("10", "2", "7"), ("Ada", "2", "1"), ("red", "green", "blue"))
_LAST_LINES = ("", "0", "q", "quit", "done")


def _guesses(words: tuple[str, ...]) -> Iterator[DraftRun]:
    """Offer the words as typed lines, ended in the usual ways, and then as a command line."""
    for last in _LAST_LINES:
        yield DraftRun((), (*words, *[last] * 9))
    for count in (2, 1):
        yield DraftRun(words[:count], (*words, *[""] * 9))


def _working(probe: ReferenceProbe, words: tuple[str, ...]) -> DraftRun | None:
    """Find a run that prints something and ends well, with only the lines that it reads."""
    for args, lines in _guesses(words):
        if probe.is_out_of_time:
            break
        got = probe.run(Program(args, input="".join(f"{line}\n" for line in lines)))
        probe.problem = ""
        probe.allows(got)
        if got.end not in ("returned", "exit") or got.status or not got.printed:
            continue
        if got.prompts:
            return DraftRun(args, lines[: len(got.prompts)])
        reads_input = got.printed != probe.run(Program(args, input="")).printed
        return DraftRun(args, lines if reads_input else ())
    return None


def draft_program(probe: ReferenceProbe, name: str, seconds: float) -> DraftFunction | None:
    """Draft the file as a program, or give None if no run of it works."""
    probe.load(name, seconds, is_program=True)
    runs = [run for words in _TYPED if (run := _working(probe, words)) is not None]
    if not runs:
        return None
    group = DraftGroup("Examples", 2, tuple(dict.fromkeys(runs)))
    note = "give it inputs that mean something."
    return DraftFunction(name, is_program=True, groups=(group,), notes=(note,))

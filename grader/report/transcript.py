"""A console case as a terminal showed it, with the typed lines marked."""

from __future__ import annotations

from markupsafe import Markup

from grader.model.result import CaseResult

Turns = tuple[tuple[str, str | None], ...]
TEXT_KEY = "typed lines are in <angle brackets>"


def sides(case: CaseResult) -> list[tuple[str, Turns]]:
    """Give the transcripts to show, each with its label. A case that read no line has none."""
    if not case.transcript:
        return []
    # Where a check judges the case, the reference's run is only one of many that would do.
    label = "Expected" if case.difference else "One right run"
    expected = [(label, case.expected_transcript)] if case.expected_transcript else []
    return [*expected, ("This run", case.transcript)]


def as_text(turns: Turns) -> str:
    parts = (shown if typed is None else f"{shown}<{typed}>\n" for shown, typed in turns)
    return "".join(parts).removesuffix("\n")


def as_html(turns: Turns) -> Markup:
    typed_line = Markup('{}<kbd class="typed">{}↵</kbd>\n')
    parts = (shown if typed is None else typed_line.format(shown, typed) for shown, typed in turns)
    return Markup().join(parts)

"""A marked function as a result: its groups, its example, and the one thing to fix."""

from __future__ import annotations

from binascii import crc32
from typing import Literal

from grader.judge import endings
from grader.judge.causes import likely_cause
from grader.judge.describe import Describer
from grader.judge.examples import Examples
from grader.judge.marking import Marked
from grader.judge.outcome import COSTLY
from grader.judge.remarks import replacements
from grader.judge.sitting import Sitting
from grader.judge.trial import KEPT, Tally
from grader.judge.words import listed
from grader.plan import mark
from grader.result import CaseResult, FunctionResult, GroupResult, RuleResult, Status

Detail = Literal["marks", "feedback", "every case"]


def _status(marked: Marked, tally: Tally) -> Status:
    if marked.signature != "ok" or (tally.group.cases and not tally.verdicts):
        return "not_run"
    if tally.lost and not marked.suspect:
        return "failed"
    is_settled = tally.group.cases and tally.passed == len(tally.group.cases)
    return "passed" if is_settled and not marked.is_unsettled else "unchecked"


def _pattern(tally: Tally) -> str:
    """Which cases failed and how. Two exceptions are alike only if they are of one kind."""
    if not tally.faults:
        return ""
    error = tally.first_failure.error
    way = [*tally.verdicts, *((error.kind, error.name) if error else ())]
    return f"{crc32(' '.join(way).encode(errors='replace')):08x}"


def _group(marked: Marked, tally: Tally, cases: tuple[CaseResult, ...]) -> GroupResult:
    group = tally.group
    return GroupResult(
        name=group.name,
        score=mark(marked.worth(tally)[0]),
        max_score=mark(group.points),
        status=_status(marked, tally),
        hidden=group.hidden,
        extra=group.extra,
        hint=group.hint,
        total=len(group.cases),
        passed=tally.passed,
        not_run=len(group.cases) - len(tally.verdicts),
        pattern=_pattern(tally),
        cases=cases,
    )


def _rules(marked: Marked) -> tuple[RuleResult, ...]:
    results = []
    for index, rule in enumerate(marked.function.rules):
        status, level, message = marked.rulings[index] if marked.rulings else ("not_run", "", "")
        results.append(
            RuleResult(
                name=f"Uses {listed(rule.calls)}",
                score=mark(marked.rule_worth(index)[0]),
                max_score=mark(rule.points),
                status=status,  # type: ignore[arg-type]
                level=level,  # type: ignore[arg-type]
                message=message,
                hint=rule.hint,
            )
        )
    return tuple(results)


def _cases(
    sitting: Sitting, marked: Marked, tally: Tally, examples: Examples, detail: Detail
) -> tuple[CaseResult, ...]:
    group, faults = tally.group, tally.faults
    if detail == "every case":
        describer = Describer(marked.function, sitting.sources, sitting.hooks)
        verdicts = [*tally.verdicts, *["not_run"] * (len(group.cases) - len(tally.verdicts))]
        return tuple(
            describer.failure(case, faults[index], drawn=False)
            if index in faults
            else describer.unjudged(case, verdicts[index])
            for index, case in enumerate(group.cases)
        )
    if detail == "marks" or marked.suspect:
        return ()
    return tuple(
        examples.shown(group.cases[index], fault, hidden=group.hidden, drawn=place == 0)
        for place, (index, fault) in enumerate(list(faults.items())[:KEPT])
    )


def _blame(marked: Marked, helper: Marked) -> str:
    name, root = marked.function.name, helper.function.name
    if marked.suspect:
        return (
            f"{name} fails here, but {root} may be the only cause: fix that first. "
            "If it is, the staff's run gives you these marks."
        )
    if helper.signature != "ok":
        return f"{name} is right. It fails only because {root} cannot be used: fix that first."
    return f"{name} is right. It gives wrong answers only because {root} does: fix that first."


def _limit_reached(marked: Marked, tally: Tally) -> str:
    """Such a case is not shrunk, and the group's hint would send the student the wrong way."""
    got = tally.first_failure
    if not tally.group.reveal or got.end not in COSTLY:
        return ""
    told = endings.happened(got.end, got, marked.function.limits)
    return f" One call {told}. {endings.advice(got.end)}"


def _summary(marked: Marked, example: CaseResult | None, done: dict[str, Marked]) -> str:
    if marked.signature != "ok" or marked.is_forfeit:
        return marked.notes[0].message
    helper = marked.blamed_on or marked.suspect
    broken = [ruling.message for ruling in marked.rulings if ruling.status == "failed"]
    if helper:
        return broken[0] if broken else _blame(marked, done[helper])
    failed = [tally for tally in marked.trial.tallies if tally.faults]
    required = [tally for tally in failed if not tally.group.extra]
    if broken and not required:
        return broken[0]
    if example:
        return "For extra credit: " * (not required) + example.message
    if failed:
        tally = (required or failed)[0]
        group, limit = tally.group, _limit_reached(marked, tally)
        kind = "hidden " * group.hidden + "extra credit " * group.extra
        return f'{marked.function.name} fails the {kind}group "{group.name}".{limit}'
    if marked.trial.out_of_time and marked.trial.failed():
        return next(note.message for note in marked.notes if note.kind == "advice")
    return next((ruling.message for ruling in marked.rulings if ruling.message), "")


def function_result(
    sitting: Sitting | None, marked: Marked, done: dict[str, Marked], detail: Detail
) -> FunctionResult:
    """There is no sitting where there was nothing to run."""
    function, tallies = marked.function, marked.trial.tallies
    example = staff_example = at = None
    cases: list[tuple[CaseResult, ...]] = [()] * len(tallies)
    last_line, is_pasteable = 0, True
    if sitting:
        file = sitting.sources.file_of(function.file)
        at, last_line = sitting.sources.definition(file, function.name)
    if sitting and (marked.trial.failed() or detail == "every case"):
        examples = Examples(sitting, function, marked.trial, marked.lent)
        if detail != "marks" and not marked.suspect:
            example, staff_example = examples.find()
            is_pasteable = not examples.is_masked
            if examples.case and sitting.plan.staff and not marked.blamed_on:
                marked.notes += likely_cause(sitting, marked, examples.case, done)
        cases = [_cases(sitting, marked, tally, examples, detail) for tally in tallies]
    if sitting and at and marked.is_wrong and detail != "marks":
        own = [sitting.sources.line(at.file, n) for n in range(at.line, last_line + 1)[:200]]
        code = "\n".join(line.text for line in (*own, *(example.frames if example else ())))
        marked.notes += replacements(sitting.sources, at.file, f"{function.name}()\n{code}")
    statuses = {ruling.status for ruling in marked.rulings}
    score, unchecked = marked.totals()
    smallest = staff_example or example
    return FunctionResult(
        score=mark(score),
        max_score=mark(function.points),
        signature=marked.signature,
        design="violated" if "failed" in statuses else "ok" if statuses == {"passed"} else None,
        blamed_on=marked.blamed_on,
        counterexample=smallest.call if smallest and is_pasteable else None,
        unchecked=mark(unchecked),
        summary=_summary(marked, example, done) if sitting else "",
        header=function.header,
        at=at,
        last_line=last_line,
        notes=tuple(marked.notes),
        groups=tuple(_group(marked, *pair) for pair in zip(tallies, cases, strict=True)),
        rules=_rules(marked),
        example=example,
        staff_example=staff_example,
    )

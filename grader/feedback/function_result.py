"""A marked function as a result: its groups, its example, and the one thing to fix."""

from __future__ import annotations

from binascii import crc32
from typing import Literal

from grader.execution import end_messages
from grader.execution.load_notes import replacements
from grader.execution.outcome import LIMIT_VERDICTS
from grader.feedback.counterexample import CounterexampleFinder
from grader.feedback.messages import FailureMessages
from grader.feedback.suspects import likely_cause
from grader.judge.case_runner import KEPT, GroupRun
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.plan import mark
from grader.result import CaseResult, FunctionResult, GroupResult, RuleResult, Status

Detail = Literal["marks", "feedback", "every case"]


def _status(scored: ScoredFunction, group_run: GroupRun) -> Status:
    if scored.signature != "ok" or (group_run.group.cases and not group_run.verdicts):
        return "not_run"
    if group_run.lost and not scored.suspect:
        return "failed"
    is_settled = group_run.group.cases and group_run.passed == len(group_run.group.cases)
    return "passed" if is_settled and not scored.is_unsettled else "unchecked"


def _pattern(group_run: GroupRun) -> str:
    """Which cases failed and how. Two exceptions are alike only if they are of one kind."""
    if not group_run.failures:
        return ""
    error = group_run.first_failure.error
    way = [*group_run.verdicts, *((error.kind, error.name) if error else ())]
    return f"{crc32(' '.join(way).encode(errors='replace')):08x}"


def _group(
    scored: ScoredFunction, group_run: GroupRun, cases: tuple[CaseResult, ...]
) -> GroupResult:
    group = group_run.group
    return GroupResult(
        name=group.name,
        score=mark(scored.worth(group_run)[0]),
        max_score=mark(group.points),
        status=_status(scored, group_run),
        hidden=group.hidden,
        extra=group.extra,
        hint=group.hint,
        total=len(group.cases),
        passed=group_run.passed,
        not_run=len(group.cases) - len(group_run.verdicts),
        pattern=_pattern(group_run),
        cases=cases,
    )


def _rules(scored: ScoredFunction) -> tuple[RuleResult, ...]:
    return tuple(
        RuleResult(
            name=result.title,
            score=mark(scored.rule_worth(result).earned),
            max_score=mark(result.points),
            status=result.status,
            level=result.level,
            message=result.message,
            hint=result.hint,
            kind=result.kind,
        )
        for result in scored.rule_results
    )


def _cases(
    context: GradingContext,
    scored: ScoredFunction,
    group_run: GroupRun,
    examples: CounterexampleFinder,
    detail: Detail,
) -> tuple[CaseResult, ...]:
    group, failures = group_run.group, group_run.failures
    if detail == "every case":
        messages = FailureMessages(scored.function, context.sources, context.hooks)
        verdicts = [
            *group_run.verdicts,
            *["not_run"] * (len(group.cases) - len(group_run.verdicts)),
        ]
        return tuple(
            messages.failure(case, failures[index], drawn=False)
            if index in failures
            else messages.unjudged(case, verdicts[index])
            for index, case in enumerate(group.cases)
        )
    if detail == "marks" or scored.suspect:
        return ()
    return tuple(
        examples.shown(group.cases[index], failure, hidden=group.hidden, drawn=place == 0)
        for place, (index, failure) in enumerate(list(failures.items())[:KEPT])
    )


def _blame(scored: ScoredFunction, helper: ScoredFunction) -> str:
    name, root = scored.function.name, helper.function.name
    if scored.suspect:
        return (
            f"{name} fails here, but {root} may be the only cause: fix that first. "
            "If it is, the staff's run gives you these marks."
        )
    if helper.signature != "ok":
        return f"{name} is right. It fails only because {root} cannot be used: fix that first."
    return f"{name} is right. It gives wrong answers only because {root} does: fix that first."


def _limit_reached(scored: ScoredFunction, group_run: GroupRun) -> str:
    """Such a case is not shrunk, and the group's hint would send the student the wrong way."""
    got = group_run.first_failure
    if not group_run.group.reveal or got.end not in LIMIT_VERDICTS:
        return ""
    told = end_messages.happened(got.end, got, scored.function.limits)
    return f" One call {told}. {end_messages.advice(got.end)}"


def _summary(
    scored: ScoredFunction, example: CaseResult | None, done: dict[str, ScoredFunction]
) -> str:
    if scored.signature != "ok" or scored.is_forfeit:
        return scored.notes[0].message
    helper = scored.blamed_on or scored.suspect
    broken = [rule.message for rule in scored.rule_results if rule.status == "failed"]
    if helper:
        return broken[0] if broken else _blame(scored, done[helper])
    failed = [group_run for group_run in scored.function_run.group_runs if group_run.failures]
    required = [group_run for group_run in failed if not group_run.group.extra]
    if broken and not required:
        return broken[0]
    if example:
        return "For extra credit: " * (not required) + example.message
    if failed:
        group_run = (required or failed)[0]
        group, limit = group_run.group, _limit_reached(scored, group_run)
        kind = "hidden " * group.hidden + "extra credit " * group.extra
        return f'{scored.function.name} fails the {kind}group "{group.name}".{limit}'
    if scored.function_run.out_of_time and scored.function_run.failed():
        return next(note.message for note in scored.notes if note.kind == "advice")
    return next((rule.message for rule in scored.rule_results if rule.message), "")


def function_result(
    context: GradingContext | None,
    scored: ScoredFunction,
    done: dict[str, ScoredFunction],
    detail: Detail,
) -> FunctionResult:
    """There is no context where there was nothing to run."""
    function, group_runs = scored.function, scored.function_run.group_runs
    example = staff_example = at = None
    cases: list[tuple[CaseResult, ...]] = [()] * len(group_runs)
    last_line, is_pasteable = 0, True
    if context and function.groups:
        file = context.sources.file_of(function.file)
        at, last_line = context.sources.definition(file, function.name)
    if context and (scored.function_run.failed() or detail == "every case"):
        examples = CounterexampleFinder(context, function, scored.function_run, scored.lent)
        if detail != "marks" and not scored.suspect:
            example, staff_example = examples.find()
            is_pasteable = not examples.is_masked
            if examples.case and context.plan.staff and not scored.blamed_on:
                scored.notes += likely_cause(context, scored, examples.case, done)
        cases = [_cases(context, scored, group_run, examples, detail) for group_run in group_runs]
    if context and at and scored.is_wrong and detail != "marks":
        own = [context.sources.line(at.file, n) for n in range(at.line, last_line + 1)[:200]]
        code = "\n".join(line.text for line in (*own, *(example.frames if example else ())))
        scored.notes += replacements(context.sources, at.file, f"{function.name}()\n{code}")
    statuses = {rule.status for rule in scored.rule_results if rule.kind == "design"}
    score, unchecked = scored.totals()
    smallest = staff_example or example
    return FunctionResult(
        score=mark(score),
        max_score=mark(function.points),
        signature=scored.signature,
        design="violated" if "failed" in statuses else "ok" if statuses == {"passed"} else None,
        blamed_on=scored.blamed_on,
        counterexample=smallest.call if smallest and is_pasteable else None,
        unchecked=mark(unchecked),
        summary=_summary(scored, example, done) if context else "",
        header=function.header,
        at=at,
        last_line=last_line,
        notes=tuple(scored.notes),
        groups=tuple(_group(scored, *pair) for pair in zip(group_runs, cases, strict=True)),
        rules=_rules(scored),
        example=example,
        staff_example=staff_example,
    )

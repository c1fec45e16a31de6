"""A result as Gradescope's `results.json`.

Students read it before the deadline, so it tells less than their page does: not even whether a
hidden group passed. Each function has one test for all that is visible, and one for each hidden
group.
"""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grader.model.plan import Plan
from grader.model.result import FunctionResult, GroupResult, Mark, Result, RuleResult, for_student
from grader.platforms.bundle.manifest import Visibility
from grader.report import status as wording
from grader.report.escape import escape_controls, one_line
from grader.report.text import function_text, note_lines, plain
from grader.values.english import clip

_MAX_OUTPUT = 20_000  # characters in one test
_SHOWN = {
    "after_published": "You see them when grades are published.",
    "after_due_date": "You see them after the last deadline.",
    "hidden": "Only the course staff see them.",
}


class _Test(NamedTuple):
    name: str
    score: float
    max_score: float
    passed: bool
    output: str
    hidden: bool = False


def _required(parts: Sequence[GroupResult | RuleResult]) -> list[GroupResult | RuleResult]:
    return [part for part in parts if not getattr(part, "extra", False)]


def _is_blocked(function: FunctionResult) -> bool:
    return function.signature != "ok" or any(n.kind in wording.FORFEITS for n in function.notes)


def _example_is_visible(function: FunctionResult) -> bool:
    """It comes of a failing group, a required one before extra credit, and a visible one first."""
    failed = [(group.extra, group.hidden) for group in function.groups if group.status == "failed"]
    return bool(failed) and not min(failed)[1]


def _visible(function: FunctionResult) -> FunctionResult:
    """The function as if it had no hidden groups."""
    groups = tuple(group for group in function.groups if not group.hidden)
    parts: list[GroupResult | RuleResult] = [*groups, *function.rules]
    return replace(
        function,
        score=sum(part.score for part in parts),
        max_score=sum(part.max_score for part in _required(parts)),
        groups=groups,
        blamed_on=None,
        summary=function.summary if _is_blocked(function) else "",
        example=function.example if _example_is_visible(function) else None,
    )


def _without_answer(name: str, function: FunctionResult) -> FunctionResult:
    """A variable's answer could be typed into the next attempt, so it is never shown."""
    if not (function.example or function.mistakes):
        return function
    groups = tuple(replace(group, cases=(), pattern="", answers=()) for group in function.groups)
    summary = function.summary if _is_blocked(function) else f"{name} is not right yet."
    return replace(function, summary=summary, example=None, mistakes=(), groups=groups)


def _body(name: str, function: FunctionResult) -> str:
    """Gradescope shows the name and the mark itself."""
    return function_text(name, function).partition("\n\n")[2]


def _hidden_test(name: str, function: FunctionResult, group: GroupResult, first: bool) -> _Test:
    revealed = function.example if first and not _example_is_visible(function) else None
    summary = function.summary if _is_blocked(function) else ""
    view = replace(function, groups=(group,), rules=(), notes=(), summary=summary, example=revealed)
    return _Test(
        f"{name}: {group.name} ({', '.join(wording.tags(group))})",
        group.score,
        0 if group.extra else group.max_score,
        group.status == "passed" and not _is_blocked(function),
        _body(name, view),
        hidden=True,
    )


def _tests(plan: Plan, result: Result, views: Mapping[str, FunctionResult]) -> Iterator[_Test]:
    for name, function in result.functions.items():
        view, helper = views[name], function.blamed_on or ""
        if plan.rows[name].kind == "variable" and not plan.rows[name].suites:
            view = _without_answer(name, view)
        if helper in views and wording.state(views[helper]) == "failed":
            view = replace(view, summary=f"{name} relies on {helper}, which fails: fix that first.")
        passed = wording.state(view) != "failed"
        yield _Test(name, view.score, view.max_score, passed, _body(name, view))
        hidden = [group for group in function.groups if group.hidden]
        revealing = {group.name for group in plan.rows[name].groups if group.reveal}
        failed = [group for group in hidden if group.status == "failed" and group.name in revealing]
        first = min(failed, key=lambda group: group.extra, default=None)
        yield from (_hidden_test(name, function, group, group is first) for group in hidden)


def _adding_up(marks: Sequence[float], total: Mark, last: Sequence[bool]) -> list[float]:
    """Each mark is rounded alone, so some move by a hundredth. Those in `last` move last."""
    cents = [round(mark * 100) for mark in marks]
    gap = round(total * 100) - sum(cents)
    movable = [place for place, amount in enumerate(cents) if amount]
    movable.sort(key=lambda place: (cents[place] % 25 == 0, last[place]))
    for turn in range(abs(gap) if movable else 0):
        cents[movable[turn % len(movable)]] += 1 if gap > 0 else -1
    return [amount // 100 if amount % 100 == 0 else amount / 100 for amount in cents]


def _settled(tests: list[_Test], result: Result) -> list[_Test]:
    assert result.score is not None
    full = [test.score == test.max_score for test in tests]
    most = _adding_up([t.max_score for t in tests], result.max_score, [False] * len(tests))
    earned = [top if f else test.score for test, top, f in zip(tests, most, full, strict=True)]
    scores = _adding_up(earned, result.score, full)
    return [
        test._replace(score=score, max_score=top)
        for test, score, top in zip(tests, scores, most, strict=True)
    ]


def _opening(
    result: Result, views: Mapping[str, FunctionResult], file: str | None, hidden: Visibility
) -> Iterator[str]:
    yield result.choice
    sent = posixpath.basename(result.origin.entry)
    if file and posixpath.splitext(sent)[0] != posixpath.splitext(posixpath.basename(file))[0]:
        yield f"The assignment asks for {file}, so give your file that name."
    failing = [name for name, view in views.items() if wording.state(view) == "failed"]
    if failing:
        yield f"Start with {result.fix_first if result.fix_first in failing else failing[0]}."
    else:
        yield "Every check that you can see passes."
    groups = [g for f in result.functions.values() for g in f.groups if g.hidden and not g.extra]
    if groups and hidden in _SHOWN:
        points = wording.number(sum(group.max_score for group in groups))
        total = wording.count(result.max_score, "point")
        yield f"Hidden groups carry {points} of the {total}. {_SHOWN[hidden]}"
    yield from (plain(note_lines(note, 0)) for note in wording.general_notes(result))


def results_json(
    plan: Plan,
    result: Result,
    hidden: Visibility,
    record: Mapping[str, object],
    seconds: float,
) -> str:
    """A grader error has no such form."""
    result = for_student(result)
    if wording.ran(result):
        views = {name: _visible(function) for name, function in result.functions.items()}
        tests = _settled(list(_tests(plan, result, views)), result)
        output = "\n\n".join(_opening(result, views, plan.file, hidden))
    else:
        output = f"{wording.standing(result)[2]} Upload {plan.file or 'your Python file'} again."
        tests = [_Test("Your file", 0, result.max_score, False, output)]
    document = {
        "score": result.score,
        "execution_time": round(seconds),
        "output": clip(escape_controls(output), _MAX_OUTPUT),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"status": result.status, **record},
        "tests": [
            {
                "name": one_line(test.name),
                "score": test.score,
                "max_score": test.max_score,
                "status": "passed" if test.passed else "failed",
                "visibility": hidden if test.hidden else "visible",
                "output": clip(escape_controls(test.output), _MAX_OUTPUT),
            }
            for test in tests
        ],
    }
    return json.dumps(document, indent=1) + "\n"

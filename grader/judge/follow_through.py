"""Follow-through: a function keeps the marks that it loses only through a helper's mistake.

A function that fails is run again with its wrong helpers answered by the reference.
"""

from __future__ import annotations

from grader.judge.case_runner import FunctionRun, run_function
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.plan import Function


def _wrong_helpers(context: GradingContext, function: Function) -> list[str]:
    """Required helpers that are charged for wrong answers, the deepest first."""
    return [
        name
        for name, helper in context.scored.items()
        if name in function.helpers
        and helper.is_wrong
        and function.name not in helper.function.helpers
        and helper.function.kind == "function"
    ]


def _helper_to_blame(
    context: GradingContext, function: Function, own: FunctionRun, helpers: list[str]
) -> str:
    """Of several wrong helpers, one whose mending alone would mend a failing case."""
    failing = own.smallest(hidden=False) or own.smallest(hidden=True)
    if failing is None or len(helpers) == 1:
        return helpers[0]
    group_run, index = failing
    for name in helpers:
        context.begin(context.hidden, function, [name])
        if context.attempt(context.hidden, function, group_run.group.cases[index]) is None:
            return name
    return helpers[0]


def _verdicts(run: FunctionRun) -> list[list[str]]:
    return [list(group_run.verdicts) for group_run in run.group_runs]


def run_cases(context: GradingContext, scored: ScoredFunction, *, keep_all: bool) -> None:
    """Run the function's cases, and note in `scored` the run that counts and who is to blame."""
    function, plan, hooks = scored.function, context.plan, context.hooks
    visible, hidden = context.visible, context.hidden
    helpers = _wrong_helpers(context, function)
    can_substitute = bool(helpers) and plan.staff is not None
    # A helper that hangs would cost a time-out in every group, and those marks may not be needed.
    stops_early = can_substitute and plan.follow_through
    hidden.begin(function)
    own = run_function(
        function, visible, hidden, hooks, first_failure=stops_early, keep_all=keep_all
    )
    scored.function_run = own
    if not (helpers and own.failed()):
        return
    if not can_substitute:
        scored.suspect = helpers[0] if plan.follow_through else None
        return

    substitution = context.begin(hidden, function, helpers, in_bulk=True)
    helped = run_function(
        function, hidden, hidden, hooks, first_failure=not stops_early, keep_all=keep_all
    )
    is_void = substitution is not None and substitution.is_refused
    if stops_early and (is_void or helped.failed()):
        visible.begin(function)
        hidden.begin(function)
        scored.function_run = own = run_function(
            function, visible, hidden, hooks, keep_all=keep_all
        )
    if is_void:
        return
    if not helped.failed() or (own.failed(extra=False) and not helped.failed(extra=False)):
        scored.blamed_on = _helper_to_blame(context, function, own, helpers)
    if plan.follow_through and helped.score >= own.score and _verdicts(own) != _verdicts(helped):
        scored.function_run, scored.lent = helped, helpers

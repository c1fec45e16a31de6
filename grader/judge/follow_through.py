"""Follow-through: a function keeps the marks that it loses only through a helper's mistake.

A function that fails is run again with its wrong helpers answered by the reference. A kit has no
reference, so it leaves unchecked the failing cases in which such a helper was called.
"""

from __future__ import annotations

from contextlib import closing

from grader.execution.outcome import LIMIT_VERDICTS
from grader.execution.session import Substitution, WorkerSession
from grader.judge.case_runner import FunctionRun, GroupRun, jobs, run_function
from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.plan import Function
from grader.model.result import Note


class _Tripwire:
    """Counts a function's calls to some helpers, and ends the case at the first of them.

    It gives no answer, so a worker learns nothing from it.
    """

    def __init__(self, function: Function, helpers: list[str]) -> None:
        self._function = function
        self._watched = {name: function.helpers[name] for name in helpers}
        self.calls = 0

    def _refuse(self, helper: str, arguments: str) -> bytes:
        self.calls += 1
        return b"null"

    def begin(self, context: GradingContext, session: WorkerSession) -> None:
        refusal = Substitution(self._refuse, is_refused=True)
        session.begin(self._function, self._watched, context.aliases, refusal)


def _wrong_helpers(context: GradingContext, function: Function) -> list[str]:
    """List the required helpers that are charged for wrong answers, the deepest first."""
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
    """Choose, of several wrong helpers, one whose mending alone would mend a failing case."""
    case = own.first_failing_case()
    if case is None or len(helpers) == 1:
        return helpers[0]
    for name in helpers:
        context.begin(context.hidden, function, [name])
        if context.attempt(context.hidden, function, case) is None:
            return name
    return helpers[0]


def _results(run: FunctionRun) -> list[object]:
    """Give what two runs have in common if right helpers made no difference."""
    return [
        (group.verdicts, [(f.outcome.value, f.outcome.error) for f in group.failures.values()])
        for group in run.group_runs
    ]


def _run_as_written(
    context: GradingContext, function: Function, keep_all: bool, *, first_failure: bool = False
) -> FunctionRun:
    visible, hidden = context.visible, context.hidden
    hidden.begin(function)
    return run_function(
        function, visible, hidden, context.hooks, first_failure=first_failure, keep_all=keep_all
    )


def _run_if_helpers_are_unused(
    context: GradingContext, function: Function, helpers: list[str], keep_all: bool
) -> FunctionRun | None:
    """Run a function that never calls these helpers, or give None once it does call one.

    Right helpers could change nothing for a stub or an endless loop, so one run is enough.
    """
    tripwire = _Tripwire(function, helpers)
    tripwire.begin(context, context.visible)
    tripwire.begin(context, context.hidden)
    run = run_function(
        function,
        context.visible,
        context.hidden,
        context.hooks,
        keep_all=keep_all,
        limits=function.limits,
        is_called_off=lambda: tripwire.calls > 0,
    )
    context.visible.begin(function)
    return None if tripwire.calls else run


def _failures_without_helpers(
    context: GradingContext, function: Function, group_run: GroupRun, helpers: list[str]
) -> list[int]:
    """List the positions of the cases that fail before they call any of these helpers."""
    positions = [
        position
        for position, failure in group_run.failures.items()
        if failure.outcome.end not in LIMIT_VERDICTS
    ]
    tripwire, found = _Tripwire(function, helpers), []
    tripwire.begin(context, context.visible)
    cases = [group_run.group.cases[position] for position in positions]
    with closing(context.visible.run(jobs(cases))) as answers:
        for position, outcomes in zip(positions, answers, strict=True):
            if not tripwire.calls:
                found.append(position)
            if outcomes[-1].end in LIMIT_VERDICTS:
                break
            tripwire.calls = 0
    context.visible.begin(function)
    return found


def _leave_to_staff(context: GradingContext, scored: ScoredFunction, helpers: list[str]) -> None:
    """In a kit, charge only the failures that a right helper could not mend."""
    function, group_runs = scored.function, scored.function_run.group_runs
    certain = [_failures_without_helpers(context, function, run, helpers) for run in group_runs]
    if not any(certain):
        scored.suspect = helpers[0]
        return
    for run, positions in zip(group_runs, certain, strict=True):
        run.verdicts += ["unchecked"] * (len(run.group.cases) - len(run.verdicts))
        for position in set(range(len(run.verdicts))) - set(positions):
            if run.verdicts[position] != "passed":
                run.verdicts[position] = "unchecked"
                run.failures.pop(position, None)
                run.partial.pop(position, None)
    if any("unchecked" in run.verdicts for run in group_runs):
        message = (
            f"{function.name} fails other cases too, but those may come from {helpers[0]}, "
            "so they are left unchecked."
        )
        scored.notes.append(Note("advice", message))


def _run_helped(
    context: GradingContext, function: Function, helpers: list[str], keep_all: bool
) -> FunctionRun | None:
    """Run a function with these helpers answered by the reference. None if it would not answer."""
    hidden, stops_early = context.hidden, not context.plan.follow_through
    substitution = context.begin(hidden, function, helpers, in_bulk=True)
    run = run_function(
        function, hidden, hidden, context.hooks, first_failure=stops_early, keep_all=keep_all
    )
    return None if substitution is not None and substitution.is_refused else run


def _trips_on_a_type(run: FunctionRun) -> bool:
    """Tell whether it may count on a type that only its own helper returns, such as a Counter."""
    errors = (f.outcome.error for group in run.group_runs for f in group.failures.values())
    return any(
        error and error.kind in ("AttributeError", "KeyError", "TypeError") for error in errors
    )


def _run_with_right_helpers(
    context: GradingContext, scored: ScoredFunction, helpers: list[str], keep_all: bool
) -> None:
    """Run a failing function again with right helpers, and keep the run that earns more."""
    function, own = scored.function, scored.function_run
    gives_credit = context.plan.follow_through
    helped = _run_helped(context, function, helpers, keep_all)
    if helped and _trips_on_a_type(helped):
        context.needs_own_types.add(function.name)
        again = _run_helped(context, function, helpers, keep_all)
        if again and again.score > helped.score:
            helped = again
        else:
            context.needs_own_types.remove(function.name)
    if gives_credit and (helped is None or helped.failed()):
        context.visible.begin(function)  # its own run stopped at the first failure
        scored.function_run = own = _run_as_written(context, function, keep_all)
    if helped is None:
        return
    if not helped.failed() or (own.failed(extra=False) and not helped.failed(extra=False)):
        scored.blamed_on = _helper_to_blame(context, function, own, helpers)
    if gives_credit and helped.score >= own.score and _results(own) != _results(helped):
        scored.function_run, scored.lent = helped, helpers


def run_cases(context: GradingContext, scored: ScoredFunction, *, keep_all: bool) -> None:
    """Run the function's cases, and note in `scored` the run that counts and who is to blame."""
    function, plan = scored.function, context.plan
    helpers = _wrong_helpers(context, function)
    if helpers and (run := _run_if_helpers_are_unused(context, function, helpers, keep_all)):
        scored.function_run = run
        return
    # A helper that hangs would cost a time-out in every group, and those marks may not be needed.
    stops_early = bool(helpers) and plan.staff is not None and plan.follow_through
    scored.function_run = _run_as_written(context, function, keep_all, first_failure=stops_early)
    if not (helpers and scored.function_run.failed()):
        return
    if plan.staff is not None:
        _run_with_right_helpers(context, scored, helpers, keep_all)
    elif plan.follow_through:
        _leave_to_staff(context, scored, helpers)

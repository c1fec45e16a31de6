"""A helper that may be behind a failure, where follow-through gives no credit for it."""

from __future__ import annotations

from grader.judge.context import GradingContext
from grader.judge.scored import ScoredFunction
from grader.model.plan import Case
from grader.model.result import Note

_TRIED = 6


def likely_cause(
    context: GradingContext, scored: ScoredFunction, case: Case, done: dict[str, ScoredFunction]
) -> list[Note]:
    """Name a graded function whose mending would mend this failing case, if there is one.

    It is a required helper whose own cases miss its mistake, or a wrong one that is not required.
    """
    function, sources = scored.function, context.sources
    others = [
        name
        for name, other in done.items()
        if (name in function.helpers or other.is_wrong)
        and name not in (function.name, *scored.substituted)
        and function.name not in other.function.helpers
        and other.function.kind == "function"
    ]
    reached = sources.outline.names_reached(function.name) if others else []
    for name in [name for name in others if name in reached][:_TRIED]:
        spec = context.spec(function, "secret", [*scored.substituted, name])
        if context.attempt_afresh(spec, case) is None:
            if (
                scored.function_run.changed
                and not done[name].is_wrong
                and function.arguments != "changed"
            ):
                message = (
                    f"{function.name} changes its argument, perhaps through a value that {name} "
                    "returns. Work on a copy."
                )
                return [Note("advice", message)]
            message = (
                f"Look at {name} first: with a right {name} in its place, {function.name} gets "
                "a failing call right."
            )
            if not done[name].is_wrong:
                context.hooks.staff_warnings[function.name] = (
                    f"{function.name} may be charged for a mistake in {name} that the cases of "
                    f"{name} miss."
                )
            at = sources.definition(sources.file_of(done[name].function.file), name)[0]
            return [Note("advice", message, at)]
    return []

"""A helper that may be behind a failure, where follow-through gives no credit for it."""

from __future__ import annotations

from grader.judge.marking import Marked
from grader.judge.sitting import Sitting
from grader.plan import Case
from grader.result import Note

_TRIED = 6


def likely_cause(
    sitting: Sitting, marked: Marked, case: Case, done: dict[str, Marked]
) -> list[Note]:
    """A required helper whose own cases miss its mistake, or a wrong one that is not required."""
    function, sources = marked.function, sitting.sources
    code = "".join(text.code for text in sources.texts.values())
    others = [
        name
        for name, other in done.items()
        if (name in function.helpers or other.is_wrong)
        and name not in (function.name, *marked.lent)
        and function.name not in other.function.helpers
        and other.function.kind == "function"
        and code.count(name) > 1
    ]
    for name in others[:_TRIED]:
        sitting.begin(sitting.sealed, function, [*marked.lent, name])
        if sitting.attempt(sitting.sealed, function, case) is None:
            if marked.trial.changed and not done[name].is_wrong and function.arguments != "changed":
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
                sitting.hooks.doubts[function.name] = (
                    f"{function.name} may be charged for a mistake in {name} that the cases of "
                    f"{name} miss."
                )
            at = sources.definition(sources.file_of(done[name].function.file), name)[0]
            return [Note("advice", message, at)]
    return []

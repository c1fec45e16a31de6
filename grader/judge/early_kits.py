"""Leave unchecked the cases of an early kit whose answers were recorded too thinly to judge."""

from __future__ import annotations

from grader.execution.verdicts import Failure
from grader.judge.scored import ScoredFunction
from grader.model.plan import Case, Function
from grader.model.result import Note
from grader.values.outdated import outdated_in, unrecorded_in

# The verdicts that come from comparing values. An error or a time-out is one in any encoding.
_BY_COMPARING = (
    "passed",
    "wrong_value",
    "wrong_type",
    "wrong_change",
    "changed_argument",
    "unusable_value",
)


def _outdated_part(function: Function, case: Case, failure: Failure | None) -> str:
    """Name the value, if any, that makes an early kit's verdict on a case unsafe."""
    if not case.compare.is_early:
        return ""
    steps = case.expected[: failure.step + 1] if failure else case.expected
    answers = [step.value for step in steps]
    if function.arguments in ("unchanged", "changed"):
        answers += [text for step in steps for text in step.changed.values()]
    found = outdated_in(answers)
    if failure and not found:
        return unrecorded_in(failure.mismatch.expected, failure.mismatch.actual)
    return found


def leave_outdated_cases(scored: ScoredFunction) -> None:
    """Leave unchecked each case whose verdict rests on a value that an early kit cannot compare."""
    function, found = scored.function, ""
    for run in scored.function_run.group_runs:
        for position, verdict in enumerate(run.verdicts):
            case, failure = run.group.cases[position], run.failures.get(position)
            if verdict in _BY_COMPARING and (part := _outdated_part(function, case, failure)):
                found = found or part
                run.verdicts[position] = "unchecked"
                run.failures.pop(position, None)
                run.partial.pop(position, None)
    if not found:
        return
    if not scored.function_run.failed():
        scored.suspect = None
    message = (
        f"An earlier grader made this kit, and recorded too little to judge {found}. So the cases "
        f"of {function.name} that have one are unchecked. The course's staff can make the "
        "kit again, with: grader kit"
    )
    scored.notes.append(Note("advice", message))

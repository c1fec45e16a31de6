"""One function's marks: its signature, structure, cases, follow-through and design."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from grader.checks import signature, structure
from grader.checks.helper_calls import DesignCheck, Ruling
from grader.english import seconds
from grader.execution import load_notes
from grader.execution.end_messages import sentence
from grader.execution.outcome import Loaded, Outcome
from grader.execution.verdicts import changes
from grader.feedback.messages import argument_names
from grader.judge.case_runner import FunctionRun, GroupRun, run_function
from grader.judge.context import GradingContext
from grader.plan import STRICT, Function, Request
from grader.result import Note
from grader.values.codec import Unusable


@dataclass
class ScoredFunction:
    function: Function
    function_run: FunctionRun
    signature: Literal["ok", "missing", "mismatch"] = "ok"
    notes: list[Note] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)
    lent: list[str] = field(
        default_factory=list
    )  # helpers that were answered for it in `function_run`
    blamed_on: str | None = None
    suspect: str | None = None  # in a kit: a wrong helper, for which staff may give credit
    is_forfeit: bool = False
    is_unsettled: bool = False  # in a kit: a rule that it cannot check may forfeit everything

    @property
    def is_wrong(self) -> bool:
        """It gives wrong answers, by its own fault, and is charged for them."""
        lost = any(
            t.lost and t.group.points and not t.group.extra for t in self.function_run.group_runs
        )
        return (lost or self.signature != "ok") and not self.blamed_on and not self.suspect

    def worth(self, group_run: GroupRun) -> tuple[Fraction, Fraction]:
        """A group's points, and those that are unchecked."""
        if self.signature != "ok" or self.is_forfeit:
            return Fraction(), Fraction()
        score, unchecked = group_run.score, group_run.unchecked
        if self.suspect:
            unchecked = group_run.group.points - score
        return (Fraction(), score + unchecked) if self.is_unsettled else (score, unchecked)

    def rule_worth(self, index: int) -> tuple[Fraction, Fraction]:
        earned = not self.is_forfeit and self.rulings and self.rulings[index].status == "passed"
        points = self.function.rules[index].points if earned else Fraction()
        return (Fraction(), points) if self.is_unsettled else (points, Fraction())

    def totals(self) -> tuple[Fraction, Fraction]:
        """Extra credit counts where it is earned, and never as unchecked."""
        score = unchecked = Fraction()
        for group_run in self.function_run.group_runs:
            points, open_ = self.worth(group_run)
            score += points
            if open_ and not group_run.group.extra:
                unchecked += open_
        for points, open_ in map(self.rule_worth, range(len(self.rulings))):
            score, unchecked = score + points, unchecked + open_
        return score, unchecked


def unrun(
    function: Function, state: Literal["missing", "mismatch"], *notes: Note
) -> ScoredFunction:
    return ScoredFunction(
        function, FunctionRun([GroupRun(g) for g in function.groups]), state, list(notes)
    )


def _absent(context: GradingContext, function: Function, loaded: Loaded) -> Note:
    plan, sources, name = context.plan, context.sources, function.name
    if cause := load_notes.why_undefined(sources, name, function.limits, strict=plan.strict):
        if cause.kind == "syntax":
            return cause
        return Note("signature", f"{name} is not defined. {cause.message}", cause.at)
    file = sources.file_of(function.file)
    message = f"{name} is not defined in {file}."
    if near := signature.near_miss(name, loaded, plan.functions):
        context.aliases[name] = near
        wanted = name.rpartition(".")[2]
        at = sources.definition(file, name.removesuffix(wanted) + near)[0]
        advice = f'Did you mean "{wanted}" where you wrote "{near}"? The name must match exactly.'
        return Note("signature", f"{message} {advice}", at)
    if at := sources.indented(file, name):
        advice = f"The def on {at.label} is indented. Move it to the left margin."
        return Note("signature", f"{message} {advice}", at)
    return Note("signature", f"{message} Define it as {function.header}.")


def _obstacle(context: GradingContext, function: Function, loaded: Loaded | Outcome) -> Note | None:
    """Why nothing in the function's file can be used."""
    sources, limits = context.sources, function.limits
    if context.plan.strict:
        for found in sources.broken():
            return load_notes.syntax_note(sources, *found)
        for spot in sorted(spot for spot in sources.failed if spot[1] >= 0):
            return load_notes.skipped_note(sources, spot, limits, strict=True)
    if isinstance(loaded, Outcome):
        why = load_notes.why_stopped(loaded, limits)
        return Note("signature", sentence(f"The file does not load: it {why}"))
    return None


def _culprits(
    context: GradingContext, function: Function, done: dict[str, ScoredFunction]
) -> list[str]:
    """Required helpers that are charged for wrong answers, the deepest first."""
    return [
        name
        for name, scored in done.items()
        if name in function.helpers
        and scored.is_wrong
        and function.name not in scored.function.helpers
        and scored.function.kind == "function"
    ]


def _root(
    context: GradingContext, function: Function, own: FunctionRun, culprits: list[str]
) -> str:
    """Of several wrong helpers, one whose mending alone would mend a failing case."""
    start = own.smallest(hidden=False) or own.smallest(hidden=True)
    for name in culprits if start and len(culprits) > 1 else ():
        assert start is not None
        context.begin(context.hidden, function, [name])
        if context.attempt(context.hidden, function, start[0].group.cases[start[1]]) is None:
            return name
    return culprits[0]


def _run_cases(
    context: GradingContext, function: Function, culprits: list[str], keep_all: bool
) -> ScoredFunction:
    plan, visible, hidden, hooks = context.plan, context.visible, context.hidden, context.hooks
    may_lend = bool(culprits) and plan.staff is not None
    # A helper that hangs would cost a time-out in every group, and those marks may not be needed.
    stop_at_first_failure = may_lend and plan.follow_through
    hidden.begin(function)
    own = run_function(
        function, visible, hidden, hooks, first_failure=stop_at_first_failure, keep_all=keep_all
    )
    if not (culprits and own.failed()):
        return ScoredFunction(function, own)
    if not may_lend:
        return ScoredFunction(function, own, suspect=culprits[0] if plan.follow_through else None)
    substitution = context.begin(hidden, function, culprits, in_bulk=True)
    lent = run_function(
        function, hidden, hidden, hooks, first_failure=not stop_at_first_failure, keep_all=keep_all
    )
    is_void = substitution is not None and substitution.is_refused
    if stop_at_first_failure and (is_void or lent.failed()):
        visible.begin(function)
        hidden.begin(function)
        own = run_function(function, visible, hidden, hooks, keep_all=keep_all)
    if is_void:
        return ScoredFunction(function, own)
    is_blameless = not lent.failed() or (own.failed(extra=False) and not lent.failed(extra=False))
    blamed_on = _root(context, function, own, culprits) if is_blameless else None
    verdicts = [
        [group_run.verdicts for group_run in function_run.group_runs]
        for function_run in (own, lent)
    ]
    if plan.follow_through and lent.score >= own.score and verdicts[0] != verdicts[1]:
        return ScoredFunction(function, lent, lent=culprits, blamed_on=blamed_on)
    return ScoredFunction(function, own, blamed_on=blamed_on)


def _advice(function: Function, scored: ScoredFunction) -> list[Note]:
    notes = []
    if scored.function_run.out_of_time:
        message = (
            f"{function.name} used up its total of {seconds(function.budget)}, so some cases "
            "were not run. Make it faster."
        )
        notes.append(Note("advice", message))
    if scored.function_run.changed and function.arguments == "noted" and not scored.lent:
        case, got = scored.function_run.changed
        try:
            found = next(changes(case, case.expected[-1], got, STRICT), None)
        except Unusable:
            found = None
        if found and found.verdict == "changed_argument":
            name = argument_names(function, Request.parse(case.request))[int(found.subject)]
            effect = "That costs nothing here, but a caller would not expect it."
            if scored.function_run.failed():
                effect = "That is allowed here, but it may be why it goes wrong."
            notes.append(Note("advice", f"{function.name} changes its argument {name}. {effect}"))
    return notes


def _refuses_calls(function_run: FunctionRun) -> bool:
    failures = [
        failure for group_run in function_run.group_runs for failure in group_run.failures.values()
    ]
    errors = {failure.outcome.error and failure.outcome.error.kind for failure in failures}
    return errors == {"TypeError"} and not any(
        group_run.passed for group_run in function_run.group_runs
    )


def score_function(
    context: GradingContext,
    function: Function,
    done: dict[str, ScoredFunction],
    *,
    keep_all: bool = False,
) -> ScoredFunction:
    """`done` holds the functions that it may depend on."""
    sources = context.sources
    file = sources.file_of(function.file)
    if file not in sources.texts:
        problem = sources.unreadable.get(file, f"The file {file} was not handed in.")
        return unrun(function, "missing", Note("signature", problem))
    is_program = function.kind == "program"
    context.visible.begin(function)
    loaded = context.visible.load("" if is_program else function.name)
    if obstacle := _obstacle(context, function, loaded):
        return unrun(function, "missing", obstacle)
    assert isinstance(loaded, Loaded)
    if not is_program and not loaded.kind:
        return unrun(function, "missing", _absent(context, function, loaded))
    at = sources.definition(file, function.name)[0]
    problem = "" if is_program else signature.mismatch(function, loaded)
    # A decorator may supply or remove arguments, so then only a call can tell.
    if problem and not (loaded.wrapped and not function.exact_names):
        return unrun(function, "mismatch", Note("signature", problem, at))

    scored = _run_cases(context, function, _culprits(context, function, done), keep_all)
    if problem and _refuses_calls(scored.function_run):
        return unrun(function, "mismatch", Note("signature", problem, at))
    breaches = structure.forbidden(function, sources)
    if function.recursion:
        breaches += structure.not_recursive(function, context.hidden, at)
    scored.is_forfeit = bool(breaches)
    scored.is_unsettled = function.recursion == ()
    scored.notes += breaches
    if scored.function_run.failed():
        problems = signature.method_problems(function, loaded)
        scored.notes += [Note("signature", message) for message in problems]
    scored.notes += _advice(function, scored)
    misfits = {name for name, other in done.items() if other.signature == "mismatch"}
    check = DesignCheck(function, context.hidden, context.aliases, misfits)
    scored.rulings = [check.judge(rule) for rule in function.rules]
    return scored

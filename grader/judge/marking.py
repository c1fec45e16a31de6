"""One function's marks: its signature, structure, cases, follow-through and design."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from grader.judge import remarks, signature, structure
from grader.judge.describe import argument_names
from grader.judge.design import DesignCheck, Ruling
from grader.judge.endings import sentence
from grader.judge.faults import changes
from grader.judge.outcome import Loaded, Outcome
from grader.judge.sitting import Sitting
from grader.judge.trial import Tally, Trial, run_trial
from grader.judge.words import seconds
from grader.plan import STRICT, Function, Request
from grader.result import Note
from grader.worker.codec import Unusable


@dataclass
class Marked:
    function: Function
    trial: Trial
    signature: Literal["ok", "missing", "mismatch"] = "ok"
    notes: list[Note] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)
    lent: list[str] = field(default_factory=list)  # helpers that were answered for it in `trial`
    blamed_on: str | None = None
    suspect: str | None = None  # in a kit: a wrong helper, for which staff may give credit
    is_forfeit: bool = False
    is_unsettled: bool = False  # in a kit: a rule that it cannot check may forfeit everything

    @property
    def is_wrong(self) -> bool:
        """It gives wrong answers, by its own fault, and is charged for them."""
        lost = any(t.lost and t.group.points and not t.group.extra for t in self.trial.tallies)
        return (lost or self.signature != "ok") and not self.blamed_on and not self.suspect

    def worth(self, tally: Tally) -> tuple[Fraction, Fraction]:
        """A group's points, and those that are unchecked."""
        if self.signature != "ok" or self.is_forfeit:
            return Fraction(), Fraction()
        score, unchecked = tally.score, tally.unchecked
        if self.suspect:
            unchecked = tally.group.points - score
        return (Fraction(), score + unchecked) if self.is_unsettled else (score, unchecked)

    def rule_worth(self, index: int) -> tuple[Fraction, Fraction]:
        earned = not self.is_forfeit and self.rulings and self.rulings[index].status == "passed"
        points = self.function.rules[index].points if earned else Fraction()
        return (Fraction(), points) if self.is_unsettled else (points, Fraction())

    def totals(self) -> tuple[Fraction, Fraction]:
        """Extra credit counts where it is earned, and never as unchecked."""
        score = unchecked = Fraction()
        for tally in self.trial.tallies:
            points, open_ = self.worth(tally)
            score += points
            if open_ and not tally.group.extra:
                unchecked += open_
        for points, open_ in map(self.rule_worth, range(len(self.rulings))):
            score, unchecked = score + points, unchecked + open_
        return score, unchecked


def unrun(function: Function, state: Literal["missing", "mismatch"], *notes: Note) -> Marked:
    return Marked(function, Trial([Tally(g) for g in function.groups]), state, list(notes))


def _absent(sitting: Sitting, function: Function, loaded: Loaded) -> Note:
    plan, sources, name = sitting.plan, sitting.sources, function.name
    if cause := remarks.why_undefined(sources, name, function.limits, strict=plan.strict):
        if cause.kind == "syntax":
            return cause
        return Note("signature", f"{name} is not defined. {cause.message}", cause.at)
    file = sources.file_of(function.file)
    message = f"{name} is not defined in {file}."
    if near := signature.near_miss(name, loaded, plan.functions):
        sitting.aliases[name] = near
        wanted = name.rpartition(".")[2]
        at = sources.definition(file, name.removesuffix(wanted) + near)[0]
        advice = f'Did you mean "{wanted}" where you wrote "{near}"? The name must match exactly.'
        return Note("signature", f"{message} {advice}", at)
    if at := sources.indented(file, name):
        advice = f"The def on {at.label} is indented. Move it to the left margin."
        return Note("signature", f"{message} {advice}", at)
    return Note("signature", f"{message} Define it as {function.header}.")


def _obstacle(sitting: Sitting, function: Function, loaded: Loaded | Outcome) -> Note | None:
    """Why nothing in the function's file can be used."""
    sources, limits = sitting.sources, function.limits
    if sitting.plan.strict:
        for found in sources.broken():
            return remarks.syntax_note(sources, *found)
        for spot in sorted(spot for spot in sources.failed if spot[1] >= 0):
            return remarks.skipped_note(sources, spot, limits, strict=True)
    if isinstance(loaded, Outcome):
        why = remarks.why_stopped(loaded, limits)
        return Note("signature", sentence(f"The file does not load: it {why}"))
    return None


def _culprits(sitting: Sitting, function: Function, done: dict[str, Marked]) -> list[str]:
    """Required helpers that are charged for wrong answers, the deepest first."""
    return [
        name
        for name, marked in done.items()
        if name in function.helpers
        and marked.is_wrong
        and function.name not in marked.function.helpers
        and marked.function.kind == "function"
    ]


def _root(sitting: Sitting, function: Function, own: Trial, culprits: list[str]) -> str:
    """Of several wrong helpers, one whose mending alone would mend a failing case."""
    start = own.smallest(hidden=False) or own.smallest(hidden=True)
    for name in culprits if start and len(culprits) > 1 else ():
        assert start is not None
        sitting.begin(sitting.sealed, function, [name])
        if sitting.attempt(sitting.sealed, function, start[0].group.cases[start[1]]) is None:
            return name
    return culprits[0]


def _run_cases(sitting: Sitting, function: Function, culprits: list[str], keep_all: bool) -> Marked:
    plan, open_, sealed, hooks = sitting.plan, sitting.open, sitting.sealed, sitting.hooks
    may_lend = bool(culprits) and plan.staff is not None
    # A helper that hangs would cost a time-out in every group, and those marks may not be needed.
    hasty = may_lend and plan.follow_through
    sealed.begin(function)
    own = run_trial(function, open_, sealed, hooks, first_failure=hasty, keep_all=keep_all)
    if not (culprits and own.failed()):
        return Marked(function, own)
    if not may_lend:
        return Marked(function, own, suspect=culprits[0] if plan.follow_through else None)
    loan = sitting.begin(sealed, function, culprits, in_bulk=True)
    lent = run_trial(function, sealed, sealed, hooks, first_failure=not hasty, keep_all=keep_all)
    is_void = loan is not None and loan.is_refused
    if hasty and (is_void or lent.failed()):
        open_.begin(function)
        sealed.begin(function)
        own = run_trial(function, open_, sealed, hooks, keep_all=keep_all)
    if is_void:
        return Marked(function, own)
    is_blameless = not lent.failed() or (own.failed(extra=False) and not lent.failed(extra=False))
    blamed_on = _root(sitting, function, own, culprits) if is_blameless else None
    verdicts = [[tally.verdicts for tally in trial.tallies] for trial in (own, lent)]
    if plan.follow_through and lent.score >= own.score and verdicts[0] != verdicts[1]:
        return Marked(function, lent, lent=culprits, blamed_on=blamed_on)
    return Marked(function, own, blamed_on=blamed_on)


def _advice(function: Function, marked: Marked) -> list[Note]:
    notes = []
    if marked.trial.out_of_time:
        message = (
            f"{function.name} used up its total of {seconds(function.budget)}, so some cases "
            "were not run. Make it faster."
        )
        notes.append(Note("advice", message))
    if marked.trial.changed and function.arguments == "noted" and not marked.lent:
        case, got = marked.trial.changed
        try:
            found = next(changes(case, case.expected[-1], got, STRICT), None)
        except Unusable:
            found = None
        if found and found.verdict == "changed_argument":
            name = argument_names(function, Request.parse(case.request))[int(found.subject)]
            effect = "That costs nothing here, but a caller would not expect it."
            if marked.trial.failed():
                effect = "That is allowed here, but it may be why it goes wrong."
            notes.append(Note("advice", f"{function.name} changes its argument {name}. {effect}"))
    return notes


def _refuses_calls(trial: Trial) -> bool:
    faults = [fault for tally in trial.tallies for fault in tally.faults.values()]
    errors = {fault.outcome.error and fault.outcome.error.kind for fault in faults}
    return errors == {"TypeError"} and not any(tally.passed for tally in trial.tallies)


def mark_function(
    sitting: Sitting, function: Function, done: dict[str, Marked], *, keep_all: bool = False
) -> Marked:
    """`done` holds the functions that it may depend on."""
    sources = sitting.sources
    file = sources.file_of(function.file)
    if file not in sources.texts:
        problem = sources.unreadable.get(file, f"The file {file} was not handed in.")
        return unrun(function, "missing", Note("signature", problem))
    is_program = function.kind == "program"
    sitting.open.begin(function)
    loaded = sitting.open.load("" if is_program else function.name)
    if obstacle := _obstacle(sitting, function, loaded):
        return unrun(function, "missing", obstacle)
    assert isinstance(loaded, Loaded)
    if not is_program and not loaded.kind:
        return unrun(function, "missing", _absent(sitting, function, loaded))
    at = sources.definition(file, function.name)[0]
    problem = "" if is_program else signature.mismatch(function, loaded)
    # A decorator may supply or remove arguments, so then only a call can tell.
    if problem and not (loaded.wrapped and not function.exact_names):
        return unrun(function, "mismatch", Note("signature", problem, at))

    marked = _run_cases(sitting, function, _culprits(sitting, function, done), keep_all)
    if problem and _refuses_calls(marked.trial):
        return unrun(function, "mismatch", Note("signature", problem, at))
    breaches = structure.forbidden(function, sources)
    if function.recursion:
        breaches += structure.not_recursive(function, sitting.sealed, at)
    marked.is_forfeit = bool(breaches)
    marked.is_unsettled = function.recursion == ()
    marked.notes += breaches
    if marked.trial.failed():
        problems = signature.method_problems(function, loaded)
        marked.notes += [Note("signature", message) for message in problems]
    marked.notes += _advice(function, marked)
    misfits = {name for name, other in done.items() if other.signature == "mismatch"}
    check = DesignCheck(function, sitting.sealed, sitting.aliases, misfits)
    marked.rulings = [check.judge(rule) for rule in function.rules]
    return marked

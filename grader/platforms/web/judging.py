"""The page's judge: the terminal's own, which leaves unchecked what a browser cannot settle."""

from __future__ import annotations

from collections.abc import Callable, Collection
from fractions import Fraction

from msgspec.structs import replace

from grader.execution.outcome import LIMIT_VERDICTS
from grader.execution.staff_hooks import Hooks
from grader.judge.case_runner import GroupRun
from grader.judge.checks.result import CheckResult
from grader.judge.context import GradingContext
from grader.judge.grading import Judge
from grader.judge.scored import ScoredFunction
from grader.judge.scoring import not_run
from grader.model.plan import Function, Plan
from grader.model.result import Note, Result
from grader.model.submission import Submission
from grader.platforms.web.differences import Differences, Unsettled

_SETTLE = "To settle it, run this in a terminal, in the kit's folder: grader check"
_DOUBTED = "Even right code can give another answer here when it runs in a browser."
_STYLE = "The style check needs ruff, which cannot run in a browser."
_LIBRARY = "Checking this needs the library {}, which this page does not have."
_HANGS = "Several cases did not end, and trying the rest would take too long here."
_HOOKS = "The course's code that judges these answers cannot run in a browser."


def _can_load_hooks(plan: Plan) -> bool:
    try:
        Hooks(plan.modules)
    except Exception:  # it loaded for the staff, so the browser is the cause
        return False
    return True


def _leave_group(run: GroupRun) -> None:
    """Leave unchecked each case of a group that has not passed."""
    run.verdicts = ["passed" if verdict == "passed" else "unchecked" for verdict in run.verdicts]
    run.verdicts += ["unchecked"] * (len(run.group.cases) - len(run.verdicts))
    run.failures.clear()
    run.partial.clear()


def _left(result: CheckResult) -> CheckResult:
    return replace(result, status="unchecked", earned=Fraction(), level="", message="", notes=())


class PageJudge(Judge):
    """Grades in a browser, and keeps a list of what it has left `unsettled`."""

    def __init__(
        self, plan: Plan, doubted: Collection[tuple[str, str]], on_row: Callable[[str], None]
    ) -> None:
        """`doubted` names each function and group that the reference fails in a browser."""
        self._has_hooks = _can_load_hooks(plan)
        super().__init__(plan if self._has_hooks else replace(plan, modules=()))
        self.is_rehearsal = False  # the work is the reference, so every failure is the browser's
        self.unsettled: list[Unsettled] = []
        self._doubted = doubted
        self._on_row = on_row
        self._has_loose_files = False
        self._context: GradingContext | None = None

    def check(self, submission: Submission, *, has_loose_files: bool) -> Result:
        """Grade some work. `has_loose_files` is as for `Differences`."""
        self.unsettled, self._has_loose_files, self._context = [], has_loose_files, None
        result = self.grade(submission)
        return replace(result, notes=self._file_notes(result.notes))

    def _differences(self, context: GradingContext) -> Differences:
        return Differences(self.plan, context.sources, has_loose_files=self._has_loose_files)

    def _file_notes(self, notes: tuple[Note, ...]) -> tuple[Note, ...]:
        """Put the browser's reason in the place of the error of each statement that it stopped."""
        if self._context is None or not (parsed := self._context.sources.parsed):
            return notes
        skipped = self._differences(self._context).skipped().items()
        reasons = {(file, parsed.units[file][at].first): why for (file, at), why in skipped}
        kept = []
        for note in notes:
            if note.kind == "skipped" and note.at and (note.at.file, note.at.line) in reasons:
                reason = reasons[note.at.file, note.at.line]
                note = Note("advice", f"The page could not run {note.at.label}. {reason}", note.at)
            kept.append(note)
        return tuple(dict.fromkeys(kept))  # one line may hold several imports

    def score(
        self, context: GradingContext, function: Function, *, keep_all: bool
    ) -> ScoredFunction:
        self._on_row(function.name)
        self._context = context
        try:
            scored = super().score(context, function, keep_all=keep_all)
        except ModuleNotFoundError as error:  # the judge's own import, and not the student's
            reason = _STYLE if error.name == "ruff" else _LIBRARY.format(error.name)
            return self._leave_all(function, reason)
        if scored.signature != "ok":
            reason = self._why_not_run(context, scored)
            return self._leave_all(function, reason) if reason else scored
        self._leave_parts(context, scored)
        return scored

    def _doubt(self, function: Function, part: str) -> str:
        return _DOUBTED if self.is_rehearsal or (function.name, part) in self._doubted else ""

    def _why_not_run(self, context: GradingContext, scored: ScoredFunction) -> str:
        """Give the reason, if the browser may be why a function was not found."""
        if scored.signature != "missing" or any(note.kind == "syntax" for note in scored.notes):
            return ""
        differences, reason = self._differences(context), ""
        if skipped := list(differences.skipped().values()):
            reason = skipped[0] if self.plan.strict else differences.in_function(scored.function)
        return reason or (_DOUBTED if self.is_rehearsal else "")

    def _note(self, scored: ScoredFunction, part: str, reason: str) -> None:
        self.unsettled.append(Unsettled(scored.function.name, part, reason))
        note = Note("advice", f"Unchecked in this browser. {reason} {_SETTLE}")
        if note not in scored.notes:
            scored.notes.append(note)

    def _leave_all(self, function: Function, reason: str) -> ScoredFunction:
        scored = not_run(function, "missing")
        scored.signature = "ok"
        scored.check_results = [_left(result) for result in scored.check_results]
        for run in scored.function_run.group_runs:
            _leave_group(run)
        parts = [group.name for group in function.groups if group.cases]
        for part in (*parts, *(result.title for result in scored.rule_results)):
            self._note(scored, part, reason)
        return scored

    def _why_group_failed(self, differences: Differences, function: Function, run: GroupRun) -> str:
        for position, failure in run.failures.items():
            request = run.group.cases[position].request
            if reason := differences.in_failure(function, request, failure):
                return reason
        return differences.in_function(function) or self._doubt(function, run.group.name)

    def _leave_parts(self, context: GradingContext, scored: ScoredFunction) -> None:
        """Leave unchecked each group and rule whose failure the browser may have caused."""
        function, runs = scored.function, scored.function_run.group_runs
        if not self._has_hooks:
            for run in runs:
                if "unchecked" in run.verdicts and any(case.check for case in run.group.cases):
                    self._note(scored, run.group.name, _HOOKS)
        for run in runs:
            if run.verdicts[-1:] == ["unchecked"] and not LIMIT_VERDICTS.isdisjoint(run.verdicts):
                self._note(scored, run.group.name, _HANGS)
        failed_rules = [result for result in scored.check_results if result.status == "failed"]
        if not (failed_rules or scored.function_run.failed()):
            return
        differences, reason_of_cases = self._differences(context), ""
        for run in runs:
            if run.lost and (reason := self._why_group_failed(differences, function, run)):
                _leave_group(run)
                self._note(scored, run.group.name, reason)
                reason_of_cases = reason
        if not scored.function_run.failed():
            scored.suspect = None
        for result in failed_rules:
            if any(note.kind == "forbidden" for note in result.notes):  # the text alone shows that
                continue
            reason = reason_of_cases or differences.in_function(function)
            if reason := reason or self._doubt(function, result.title):
                scored.check_results[scored.check_results.index(result)] = _left(result)
                scored.notes = [note for note in scored.notes if note not in result.notes]
                self._note(scored, result.title, reason)

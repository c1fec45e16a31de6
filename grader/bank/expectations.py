"""The reference's outcomes as expectations, cross-checked against what the bank states."""

from __future__ import annotations

import ast
import re
from functools import partial
from typing import Any, NoReturn

from msgspec import UNSET
from msgspec.structs import replace

from grader.bank import spec as model
from grader.bank.cases import UnansweredCase
from grader.bank.expressions import ExpressionCompiler, parse
from grader.bank.hidden_changes import hidden_change
from grader.bank.reference_run import ReferenceRun
from grader.execution import end_messages
from grader.execution.outcome import Outcome
from grader.execution.staff_hooks import Hooks
from grader.execution.verdicts import (
    changes,
    ends_normally,
    expectation,
    fits_pattern,
    judge_case,
    wrong_status,
)
from grader.model.errors import BankError, Place, ReferenceViolation
from grader.model.plan import Case, Ending, Expected, Function
from grader.storage.yamlio.reader import Key, Python, SourceMap
from grader.values import render
from grader.values.codec import Unusable, decode, encode
from grader.values.compare import agrees_with_stated, same
from grader.values.comparison import STRICT, Comparison
from grader.values.english import clip
from grader.values.libraries import advice_on_import
from grader.values.limits import TOO_DEEP, UNWATCHABLE
from grader.values.refusal import refusal_of_step
from grader.values.request import (
    Scenario,
    last_step,
    parse_call,
    parse_request,
)

_TRIALS = 5  # cases of one function that are run again, to look for a hidden change


def stated_value(value: Any, calls: ExpressionCompiler, place: Place) -> Any:
    """YAML data, with each `!py` worked out, as the codec gives it back."""

    def worked_out(part: Any) -> Any:
        if isinstance(part, Python):
            return calls.evaluate(parse(part.source, place).body, place)
        if isinstance(part, dict):
            return {worked_out(key): worked_out(item) for key, item in part.items()}
        return [*map(worked_out, part)] if isinstance(part, list) else part

    try:
        return decode(encode(worked_out(value)))
    except (Unusable, TypeError) as problem:
        raise BankError(place, f"this value cannot be used: it {problem}.") from None


def _shown(value: Any) -> str:
    return clip(render.to_source(value), 200)


def _yaml_advice(stated: Any, actual: Any) -> str:
    if type(stated) is str:
        try:
            if same(actual, ast.literal_eval(stated), STRICT):
                return f"YAML reads this as text; write !py {stated}"
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    if type(actual) is str and type(stated) in (bool, int, float, type(None)):
        return "To state text, put it in quotes."
    if same(actual, stated, Comparison(sequences="any", numbers="any")):
        return f'To state those types, write !py "{_shown(actual)}"'
    return "Correct the bank or the reference."


def _ending_of(draft: UnansweredCase, step: int) -> Ending:
    """Say how the bank lets a step end. It can speak only of a case's last step."""
    case = draft.case
    if case is None or step < len(draft.stated) - 1:
        return "usual"
    if case.still_asking:
        return "asking"
    if isinstance(case.exits, int):
        return "status"
    return case.exits or "usual"


def changed_arguments(draft: UnansweredCase, got: Outcome) -> bool:
    case = Case(request=draft.request, expected=())
    return bool(got.changed) and any(changes(case, Expected(), got, STRICT))


class Answers:
    """For one function."""

    def __init__(
        self,
        function: Function,
        run: ReferenceRun,
        calls: ExpressionCompiler,
        hooks: Hooks,
        places: SourceMap,
    ) -> None:
        self._function = function
        self._run = run
        self._calls = calls
        self._hooks = hooks
        self._places = places
        self._trials = 0

    def _source(self, draft: UnansweredCase, step: int) -> str:
        file = self._run.sources.file_of(self._function.file)
        return last_step(parse_request(draft.request), step, file)

    def _call(self, draft: UnansweredCase, step: int) -> str:
        return clip(self._source(draft, step), 120)

    def _key(self, draft: UnansweredCase, step: int) -> Key:
        is_own = (
            draft.case is not None and draft.case.steps and draft.stated[step] is not draft.case
        )
        return (*draft.key, "steps", step) if is_own else draft.key

    def _refuse(self, draft: UnansweredCase, step: int, part: str, problem: str) -> NoReturn:
        place = self._places.at(*self._key(draft, step), part)
        raise BankError(place, f"for {self._call(draft, step)}, {problem}")

    def _raises(self, draft: UnansweredCase, step: int, got: Outcome) -> str:
        """The type of exception that is this step's answer, if one is."""
        said = draft.stated[step].raises
        stated = (said.type if isinstance(said, model.Raises) else said or "").rpartition(".")[2]
        raised = got.error.types if got.error and not got.fatal else ()
        ending = _ending_of(draft, step)
        if ending == "asking" and got.end in ("returned", "exit"):
            problem = "the reference ends, and is not still asking. Correct it or the case."
            self._refuse(draft, step, "still_asking", problem)
        if ends_normally(self._function, ending, got):
            if stated:
                problem = f"the bank says that it raises {stated}, but the reference does not."
                self._refuse(draft, step, "raises", f"{problem} Correct one of them.")
            return ""
        is_open = not stated and draft.stated[step].returns is UNSET
        allowed = draft.raises if is_open else (stated,)
        for kind in allowed:
            if kind in raised:
                return kind
        did = end_messages.happened(got.end, got, self._function.limits).rstrip(".")
        advice = "Fix the reference or the case."
        if got.end == "raised" and got.error and is_open:
            advice = (
                f'Fix the reference or the case or, if it is meant, add "raises: {got.error.kind}".'
            )
            if re.search(r"\(\) (missing \d|takes \w+ .*given|got )", got.error.message):
                advice = "Check the call's arguments."
            advice = advice_on_import(got.error.message) or advice
        elif got.end == "raised" and stated:
            advice = f"The bank says {stated}: correct one of them."
        elif got.end in ("timeout", "waiting", "memory", "output_limit", "disk"):
            advice = 'Fix the reference or the case, or raise the "limits".'
        elif got.end == "input" and got.detail:
            player = parse_request(draft.request).player
            advice = self._run.sources.staff_notes.get(player, f"Correct it or {player}.")
        elif got.end == "input":
            advice = 'Give the case an "input".'
        elif got.end == "exit":
            advice = 'If it is meant, add "exits: any", or the status, to the case.'
        if "EOFError" in raised and got.prompts:
            advice = 'Give it more "input" or, to end the case there, add "still_asking: true".'
        self._refuse(draft, step, "", f"the reference {did}{self._run.where(got)}. {advice}")

    def _returns(self, draft: UnansweredCase, step: int, got: Outcome) -> None:
        place = self._places.at(*self._key(draft, step), "returns")
        stated, actual = (
            stated_value(draft.stated[step].returns, self._calls, place),
            decode(got.value),
        )
        is_agreed = agrees_with_stated(actual, stated, draft.compare)
        if not is_agreed and (stated, actual) != ("None", None):
            problem = f"the bank says {_shown(stated)}, but the reference returns {_shown(actual)}."
            self._refuse(draft, step, "returns", f"{problem} {_yaml_advice(stated, actual)}")

    def _pattern(self, draft: UnansweredCase, step: int, part: str, pattern: str, text: str) -> str:
        try:
            if fits_pattern(pattern, text, draft.compare, self._hooks):
                return pattern
            problem = f"the reference's text {_shown(text)} does not match the whole pattern."
        except (re.error, RecursionError, OverflowError) as error:
            problem = f"the pattern is not a regular expression ({error})."
        self._refuse(draft, step, part, problem)

    def _same_text(
        self, draft: UnansweredCase, step: int, part: str, stated: str, actual: Any
    ) -> None:
        if not any(same(text, actual, draft.compare) for text in (stated, f"{stated}\n")):
            problem = f"the bank says {_shown(stated)}, but the reference gives {_shown(actual)}."
            self._refuse(draft, step, part, f"{problem} Correct the bank or the reference.")

    def _expected(self, draft: UnansweredCase, step: int, got: Outcome) -> Expected:
        stated, raises = draft.stated[step], self._raises(draft, step, got)
        function = self._function
        if draft.output:
            function = replace(function, output=draft.output == "compare")
        if stated.prints is not None:
            self._same_text(draft, step, "prints", stated.prints, got.printed)
            function = replace(function, output=True)
        expected = expectation(function, draft.compare, got, raises)
        expected = replace(expected, ending=_ending_of(draft, step))
        if expected.ending != "usual" and expected.value != "null":
            problem = "the reference returns a value, which code that exits cannot. Remove one."
            self._refuse(draft, step, "exits", problem)
        if stated.returns is not UNSET:
            self._returns(draft, step, got)
        message = got.error.message if got.error else ""
        said = stated.raises if isinstance(stated.raises, model.Raises) else model.Raises(type="")
        if said.message is not None:
            is_quoted = raises == "KeyError" and message == repr(said.message)
            self._same_text(draft, step, "raises", message if is_quoted else said.message, message)
            expected = replace(expected, message=message)
        if (pattern := said.matches or stated.matches) is not None:
            if raises:
                text = message
            elif type(returned := decode(expected.value)) is str:
                text = returned
            else:
                text = got.printed
            part = "raises" if said.matches else "matches"
            expected = replace(expected, pattern=self._pattern(draft, step, part, pattern, text))
        return expected

    def _ending(self, draft: UnansweredCase, got: Outcome) -> None:
        """What a case states of its end: the files written and the exit status."""
        case, last = draft.case, len(draft.stated) - 1
        if case is None:
            return
        status = case.exits if isinstance(case.exits, int) else got.status
        stated = Expected(status=status, ending=_ending_of(draft, last))
        if wrong_status(self._function, stated, got):
            said = "a nonzero status" if case.exits == "nonzero" else f"status {status}"
            problem = f"the bank says {said}, but the reference ends with {got.status}."
            self._refuse(draft, last, "exits", problem)
        for name, (_, text) in zip(case.writes, got.files.items(), strict=False):
            if text == "null":
                self._refuse(draft, last, "writes", f"the reference does not write {name}.")
            if isinstance(case.writes, dict):
                self._same_text(draft, last, "writes", case.writes[name], decode(text))

    def _require_comparable(
        self, draft: UnansweredCase, expected: list[Expected], outcomes: list[Outcome]
    ) -> None:
        """Refuse a case whose answer cannot be told from a wrong one. A custom check can tell."""
        for step, wanted in enumerate(expected[:-1] if draft.check else expected):
            got = outcomes[step]
            found = refusal_of_step(
                wanted.value,
                wanted.drawn,
                partial(self._source, draft, step),
                draft.compare,
                graded_name=self._function.name,
                is_last=step == len(expected) - 1,
                has_effects=bool(got.printed or got.changed),
            )
            if found:
                problem = f"for {self._call(draft, step)}, the reference {found.problem}."
                place = self._places.at(*self._key(draft, step))
                raise ReferenceViolation(place, f"{problem} {found.way_out}")
        only = expected[0]
        is_cut = any(TOO_DEEP in text or text == UNWATCHABLE for text in only.changed.values())
        if is_cut and self._function.arguments == "changed" and not draft.check:
            problem = "changes an argument that is too long to compare to its end"
            advice = 'Shorten it, or write "steps" that look into it.'
            raise ReferenceViolation(
                draft.place, f"for {self._call(draft, 0)}, the reference {problem}. {advice}"
            )
        is_silent = only.value == "null" and not (only.raises or only.printed or draft.check)
        call = parse_call(draft.request) if is_silent and self._trials < _TRIALS else None
        if call and call.names:
            self._trials += 1
            if did := hidden_change(self._function, call, self._run, draft.compare):
                raise ReferenceViolation(
                    draft.place, f"for {self._call(draft, 0)}, the reference {did}"
                )

    def case(self, draft: UnansweredCase, outcomes: list[Outcome]) -> Case:
        function = self._function
        expected = [self._expected(draft, step, got) for step, got in enumerate(outcomes)]
        self._ending(draft, outcomes[-1])
        # Files and figures are compared once, when the case has ended.
        expected[:-1] = [replace(wanted, files={}, drawn="") for wanted in expected[:-1]]
        last = expected[-1]
        if last.drawn and last.value != "null" and type(parse_request(draft.request)) is Scenario:
            expected[-1] = replace(last, drawn="")  # the case looks at one thing that it names
        self._require_comparable(draft, expected, outcomes)
        typist = draft.case.input if draft.case else None
        case = Case(
            request=draft.request,
            expected=tuple(expected),
            compare=draft.compare,
            check=draft.check,
            player=typist.with_ if isinstance(typist, model.Player) else "",
            stretch=draft.stretch,
        )
        broke = ""
        if function.arguments == "unchanged" and changed_arguments(draft, outcomes[-1]):
            broke = 'changes its argument, but the bank says "arguments: unchanged"'
        elif function.new_object and outcomes[-1].shares:
            broke = 'shares part of its result with an argument, but the bank says "new_object"'
            if function.new_object is True:
                broke += ' (to allow shared inner parts, say "shallow")'
        elif draft.check and (failure := judge_case(function, case, outcomes, self._hooks)):
            why = (
                self._hooks.staff_warnings.get(draft.check)
                or failure.mismatch.detail
                or "it did not return True"
            )
            broke = f"does not pass the check {draft.check} ({why})"
        if broke:
            call = self._call(draft, len(outcomes) - 1)
            raise ReferenceViolation(
                draft.place, f"for {call}, the reference {broke}. Correct one of them."
            )
        return case

"""A fault as a student reads it: what happened, where, and what to try."""

from __future__ import annotations

import re
from functools import lru_cache
from numbers import Number
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.execution import end_messages
from grader.execution.load_notes import guess_at, why_undefined
from grader.execution.outcome import ENDLESS, SecretOutcome
from grader.execution.staff_hooks import HookFailed, Hooks
from grader.execution.student_code import StudentCode
from grader.execution.verdicts import Failure, Mismatch
from grader.judge.feedback.failed_tests import what_happened
from grader.judge.feedback.figures import (
    argument_grids,
    difference,
    is_drawn,
    lines_that_drew,
    value_grids,
)
from grader.judge.feedback.pasting import code_to_paste
from grader.model.errors import GraderError
from grader.model.hook_api import Explanation
from grader.model.plan import Case, Expected, Function
from grader.model.result import CaseResult, Difference
from grader.values import render
from grader.values.codec import Unusable, decode, for_staff, stand_ins_in
from grader.values.compare import items_of, same
from grader.values.comparison import STRICT, Comparison
from grader.values.diff import mismatch
from grader.values.english import a, clip, clip_middle, count
from grader.values.request import (
    Request,
    Scenario,
    SuiteTest,
    arguments_of,
    last_step,
    parse_call,
    parse_request,
)
from grader.values.standins import Instance, Items

_INLINE = 90  # characters of a call or a value within a sentence
_CALL = 100_000
_PRINTED = 2000
_CONVERSIONS = {
    ("an iterator", "a list"): " Wrap it in list(...).",
    ("a list", "an iterator"): " Use yield to give one item at a time.",
    ("a Series", "a DataFrame"): " To keep one column as a table, use [[...]] or .to_frame().",
    ("a DataFrame", "a Series"): " Pick its one column out with single brackets.",
}
_FLOAT_INDEX = re.compile(r"'float' object cannot be interpreted|\w+ indices must be .*not float")
# A bank's reason says why the answer is what it is, which is no help with a crash.
_REASONED = ("wrong_value", "missing_exception", "wrong_exception", "wrong_output", "wrong_change")
_ABOUT_THE_ANSWER = ("wrong_value", "wrong_type", "no_return", "printed_instead", "exception")
_TYPES_DIFFER = "The values are right, but their types differ."
_SPACES_DIFFER = "Only the spaces or line ends differ."
_CAPITALS_DIFFER = "Only the capitals differ."
NEAR_MISSES = (_TYPES_DIFFER, _SPACES_DIFFER, _CAPITALS_DIFFER)  # that do not come about by chance


@lru_cache(maxsize=4096)  # a class fails the same cases again and again
def _ask_explain(hooks: Hooks, name: str, request: str) -> Explanation | None:
    call = parse_call(request)
    if call is None:
        return None

    def ask() -> Explanation | None:
        said = hooks.function(name)(*map(for_staff, call.args), **call.kwargs)
        said = Explanation(reason=said) if isinstance(said, str) else said
        return msgspec.convert(msgspec.to_builtins(said), Explanation) if said else None

    return hooks.attempt(name, ask)  # type: ignore[no-any-return]


def explanation(function: Function, case: Case, hooks: Hooks) -> Explanation | None:
    """Give what the bank's `explain` hook says of a case's input, as a kit has it recorded."""
    if case.explanation or not function.explain:
        return case.explanation
    try:
        return _ask_explain(hooks, function.explain, case.request)
    except HookFailed:
        return None


def _short(value: Any) -> str:
    return clip(render.scrub_volatile(render.to_source(value)[:1000]), _INLINE)


def should(function: Function, case: Case, wanted: Expected) -> str:
    """Completes "it should ...", in the judge's own words."""
    if wanted.raises:
        return f"raise {wanted.raises}"
    is_open = case.check or case.withheld or wanted.pattern or wanted.drawn
    if is_open or function.kind == "program":
        return "do what the assignment asks"
    return f"return {_short(decode(wanted.value))}"


def near_miss(expected: Any, actual: Any, how: Comparison) -> str:
    """Say in a sentence how a wrong value is nearly right, if it is."""
    is_text = type(expected) is type(actual) is str
    if same(expected, actual, replace(how, sequences="any", numbers="any")):
        return _TYPES_DIFFER
    if is_text and same(expected, actual, replace(how, whitespace="ignore")):
        return _SPACES_DIFFER
    if is_text and same(expected, actual, replace(how, case="ignore")):
        return _CAPITALS_DIFFER
    if items_of(expected) and same(expected, actual, replace(how, order="any")):
        return "The items are right, but their order is not."
    return ""


def _remark(expected: Any, actual: Any, how: Comparison) -> str:
    """Say what is nearly right, or else the first thing that is wrong."""
    sentences = [near_miss(expected, actual, how)]
    if sentences[0] in ("", _TYPES_DIFFER):
        sentences.append(mismatch(expected, actual, how).told)
    return "".join(f" {sentence}" for sentence in sentences if sentence)


def _leeway(expected: Any, how: Comparison) -> str:
    if items_of(expected) and how.order != "exact":
        return ", in any order"
    margins = [f"{how.tolerance:g}"] if how.tolerance else []
    margins += [f"{how.relative * 100:g}%"] if how.relative else []
    is_number = type(expected) is not bool and isinstance(expected, Number)
    return f", give or take {' or '.join(margins)}" if margins and is_number else ""


def _wrong_value(found: Mismatch, how: Comparison, verb: str, ought: str) -> str:
    expected, actual = found.expected, found.actual
    question = " Does every path end with a return?" if verb == "returned" else ""
    if found.subject == "outline":
        return f"{verb} {actual}, but should {ought} {expected}."
    if found.subject == "check":
        if found.credit:
            earns = f"earns {float(found.credit):.0%} of this case's marks."
            return earns if actual is None else f"{verb} {_short(actual)}, which {earns}"
        if found.verdict == "no_return":
            return f"{verb} None.{question}"
        if actual is None:
            return "did not do what the assignment asks."
        return f"{verb} {_short(actual)}, which is not a right answer."
    if found.subject == "pattern":
        return f"{verb} {_short(actual)}, which does not match the pattern {expected}"
    but_should = f"but should {ought}"
    ought = f"{but_should} {_short(expected)}"
    if found.verdict == "printed_instead":
        return f"printed its answer and {verb} None, {ought}. Use return instead of print."
    if found.verdict == "no_return":
        return f"{verb} None, {ought}.{question}"
    if found.verdict == "wrong_type":
        kinds = render.kind_of(actual), render.kind_of(expected)
        advice = _CONVERSIONS.get(kinds, "")
        if is_drawn(expected) and is_drawn(actual):
            return f"{verb} {kinds[0]}, {but_should} {kinds[1]}.{advice}"
        return f"{verb} {_short(actual)} ({kinds[0]}), {ought} ({kinds[1]}).{advice}"
    remark = _remark(expected, actual, how)
    if is_drawn(expected) or max(len(_short(expected)), len(_short(actual))) >= _INLINE:
        return f"{verb} the wrong {render.kind_of(actual).partition(' ')[2] or 'value'}.{remark}"
    return f"{verb} {_short(actual)}, {ought}{_leeway(expected, how)}.{remark}"


def _wrong_output(found: Mismatch, how: Comparison, returned: bool) -> str:
    if found.subject == "pattern":
        return f"printed text that does not match the pattern {found.expected}"
    if found.subject == "plot":
        if found.actual is None:
            return "did not draw the plot that it should."
        return f"drew the wrong plot. {mismatch(found.expected, found.actual, how).told}"
    if found.subject == "prompts":
        return "asked with the wrong prompts."
    if not found.actual and returned:
        return "returned its answer, but should print it. Use print instead of return."
    if not found.actual:
        return "printed nothing, but should print its answer."
    if not found.expected:
        return "printed something, but should print nothing."
    return "printed the wrong output." + _remark(found.expected, found.actual, how)


def _wrong_exception(failure: Failure, wanted: Expected) -> str:
    found, got = failure.mismatch, failure.outcome
    if found.verdict == "missing_exception":
        try:
            value = decode(got.value)
        except Unusable:
            return f"ended, but should raise {wanted.raises}."
        if type(value) is Instance and value.kind == wanted.raises:
            return f"returned {a(wanted.raises)}. Use raise instead of return."
        did = f"returned {_short(value)}"
        return f"{did}, but should raise {wanted.raises}."
    if found.subject == "pattern":
        return f"raised {end_messages.exception(got)}, but the message must match {found.expected}"
    if found.subject == "message":
        return f"raised {wanted.raises} as it should, but with the wrong message."
    return f"raised {end_messages.exception(got)}, but should raise {wanted.raises}."


def _effect(function: Function, found: Mismatch, names: list[str], how: Comparison) -> str:
    if (found.verdict, found.subject) == ("wrong_exit", "asking"):
        return "ended, but should have asked for more input."
    if (found.verdict, found.subject) == ("wrong_exit", "nonzero"):
        return "ended with exit status 0, but should end with another, as sys.exit(1) does."
    if found.verdict == "wrong_exit":
        return f"ended with exit status {found.actual}, but should end with {found.expected}."
    if found.verdict == "not_new" and function.new_object == "shallow":
        return "must return a new object, but it returned its own argument. Work on a copy."
    if found.verdict == "not_new":
        return (
            "must return a new object, but its result is, or shares a part with, its argument. "
            "Return a copy, and copy any lists inside it too."
        )
    if found.verdict == "wrong_file":
        if found.actual is None:
            return f"did not write the file {found.subject}."
        if found.expected is None:
            return f"wrote the file {found.subject}, but should not."
        remark = _remark(found.expected, found.actual, how)
        if not found.actual:
            return f"left {found.subject} empty. Is anything written to it, and is it closed?"
        return f"left the wrong content in {found.subject}.{remark}"
    name = names[int(found.subject)]
    if found.verdict == "changed_argument":
        return f"changed its argument {name}, but must leave it as it was. Work on a copy."
    if found.detail:
        return f"left its argument {name} as it was, but must change it in place."
    if is_drawn(found.expected):
        return f"left its argument {name} wrong.{_remark(found.expected, found.actual, how)}"
    return f"left its argument {name} as {_short(found.actual)}, not {_short(found.expected)}."


def _ending(function: Function, request: Request, failure: Failure, sources: StudentCode) -> str:
    end, got = failure.verdict, failure.outcome
    if end == "input" and got.detail:
        return end_messages.sentence(end_messages.happened(end, got, function.limits))
    if end == "input" and request.input is not None:
        return "asked for more input than it was given. Check when it stops reading."
    if end == "unusable_value" and failure.mismatch.detail:
        return f"returned a value that {failure.mismatch.detail}."
    words = [end_messages.sentence(end_messages.happened(end, got, function.limits))]
    frames = sources.lines(got.frames)
    if frames and end == "waiting":
        words.append(f"It was running {frames[-1].label}.")
    if got.error and got.error.name:
        if cause := why_undefined(sources, got.error.name, function.limits, strict=False):
            words.append(f"The cause: {cause.message}")
        else:
            line = frames[-1].text if frames else ""
            words.append(guess_at(sources, got.error.name, line, function.limits))
    elif got.error and _FLOAT_INDEX.match(got.error.message):
        words.append("In Python 3, / and square roots always give a float: use // or int(...).")
    elif got.error and got.error.kind == "PermissionError":
        words.append("Graded code may use only its own folder, and no network or other program.")
    elif got.error and got.error.kind == "SyntaxError":
        cause = why_undefined(sources, "", function.limits, strict=False)
        words = ["could not run.", cause.message] if cause else words
    return " ".join(filter(None, (*words, end_messages.advice(end))))


def _items_asked_for(verdict: str, wanted: Expected) -> str:
    """Say how much of an iterator was drawn, since that is where a generator spends its time."""
    if verdict not in ("timeout", "recursion", "memory"):
        return ""
    for part in stand_ins_in(wanted.value):
        if type(part) is Items and part.kind == "iterator" and part.items:
            items = count(len(part.items) + part.more, "item")
            return f" It was asked for {'its first' if part.more else 'all of its'} {items}."
    return ""


def _postscript(function: Function, failure: Failure, wanted: Expected) -> str:
    found, got = failure.mismatch, failure.outcome
    if found.subject == "pattern" and found.verdict == "wrong_value":
        return f" (one right answer is {_short(decode(wanted.value))})."
    if found.subject == "pattern" and found.verdict == "wrong_output" and wanted.printed:
        return f" (one right output is {_short(wanted.bare or wanted.printed)})."
    if found.subject:
        return ""
    if found.verdict == "wrong_value" and function.arguments == "changed":
        return " Its job is to change its argument in place." if found.expected is None else ""
    if found.verdict == "wrong_output" and found.expected and "" in got.prompts:
        is_longer = found.actual.count("\n") > found.expected.count("\n")
        if is_longer:
            return " If a line is a prompt, give it to input(...) and do not print it."
    return ""


def _compared(found: Mismatch, names: list[str]) -> str:
    """Name what is to be shown beside the right version of it, if anything."""
    if found.verdict == "wrong_file":
        return "" if found.actual is None else f"file {found.subject}"
    if found.verdict in ("changed_argument", "wrong_change"):
        return f"the argument {names[int(found.subject)]} after the call"
    if found.subject in ("pattern", "check", "outline"):
        return ""
    if found.verdict in ("wrong_value", "wrong_type"):
        return "returned value"
    if found.verdict == "wrong_output":
        return found.subject or "printed output"
    return "message" if found.subject == "message" else ""


def _difference(found: Mismatch, names: list[str], how: Comparison) -> Difference | None:
    subject = _compared(found, names)
    if not subject:
        return None
    how = STRICT if found.verdict == "changed_argument" else how
    return difference(subject, found.expected, found.actual, how)


class FailureMessages:
    """Describes the cases of one function of one submission."""

    def __init__(self, function: Function, sources: StudentCode, hooks: Hooks) -> None:
        self._function = function
        self._sources = sources
        self._hooks = hooks

    def _call(self, case: Case, request: Request, failure: Failure | None) -> tuple[str, str]:
        """Give the code to paste, and a name for its last step that fits in a sentence."""
        function = self._function
        file = self._sources.file_of(function.file)
        code = clip_middle(code_to_paste(function, case, request, file, failure), _CALL)
        last = last_step(request, failure.step if failure else len(case.expected) - 1, file)
        if len(last) <= _INLINE and "\n" not in last:
            return code, last.removeprefix("_ = ")
        return code, "The last step" if isinstance(request, Scenario) else function.name

    def call(self, case: Case) -> str:
        return self._call(case, parse_request(case.request), None)[0]

    def unjudged(self, case: Case, verdict: Any) -> CaseResult:
        return CaseResult(verdict, self.call(case))

    def unquoted(self, case: Case, failure: Failure, *, drawn: bool = True) -> CaseResult:
        """Describe a failure from the bank's side alone, with nothing of what the code did."""
        function, request = self._function, parse_request(case.request)
        call, subject = self._call(case, request, failure)
        ought = should(function, case, case.expected[failure.step])
        if failure.verdict not in _ABOUT_THE_ANSWER and not case.expected[failure.step].raises:
            ought = "do what the assignment asks"
        said = explanation(function, case, self._hooks)
        grids = argument_grids(function.argument_names(request), arguments_of(request)[0], said)
        return CaseResult(
            verdict=failure.verdict,
            call=call,
            message=f"{subject} should {ought}, and does not.",
            reason=clip(said.reason, 1000) if said and failure.verdict in _REASONED else "",
            grids=tuple(grids) if drawn else (),
            input=clip(request.input or "", _PRINTED),
        )

    def failure(self, case: Case, failure: Failure, *, drawn: bool = True) -> CaseResult:
        """Describe a failure for the student. This refuses one from the secret lane."""
        if isinstance(failure.outcome, SecretOutcome):
            raise GraderError("the words of a secret run were about to be shown to a student")
        return self.for_staff(case, failure, drawn=drawn)

    def for_staff(self, case: Case, failure: Failure, *, drawn: bool = True) -> CaseResult:
        """Describe a failure from either lane."""
        function, found, got = self._function, failure.mismatch, failure.outcome
        request = parse_request(case.request)
        names = function.argument_names(request)
        call, subject = self._call(case, request, failure)
        verdict, how = found.verdict, case.compare
        if isinstance(request, SuiteTest):
            subject = clip(request.test, 200)
            told = what_happened(function, request, got, self._sources)
        elif verdict in ("wrong_value", "wrong_type", "no_return", "printed_instead"):
            is_step = isinstance(request, Scenario) and not subject.endswith(")")
            verbs = ("gave", "give") if is_step else ("returned", "return")
            if function.kind == "variable":
                verbs = ("is", "be")
            told = _wrong_value(found, how, *verbs)
        elif verdict == "wrong_output":
            told = _wrong_output(found, how, found.detail == "returned")
        elif verdict in ("missing_exception", "wrong_exception"):
            told = _wrong_exception(failure, case.expected[failure.step])
        elif verdict in ("wrong_exit", "wrong_file", "not_new", "changed_argument", "wrong_change"):
            told = _effect(function, found, names, how)
        else:
            told = _ending(function, request, failure, self._sources)
            told += _items_asked_for(verdict, case.expected[failure.step])
        told += _postscript(function, failure, case.expected[failure.step])
        said = explanation(function, case, self._hooks) if drawn or verdict in _REASONED else None
        reason = said.reason if said and verdict in _REASONED else ""
        frames = () if verdict in ENDLESS and not function.suites else got.frames
        if function.kind in ("variable", "program"):  # a function's own code is shown anyway
            frames = frames or lines_that_drew(found.expected, found.actual)
        grids = []
        if drawn:
            grids = argument_grids(names, arguments_of(request)[0], said)
            grids += value_grids(found.expected, found.actual, how)
        return CaseResult(
            verdict=verdict,
            call=call,
            message=f"{subject} {told}",
            reason=clip(found.detail if found.subject == "check" else reason, 1000),
            difference=_difference(found, names, case.compare),
            grids=tuple(grids),
            input=clip(got.screen.typed if request.player else request.input or "", _PRINTED),
            transcript=got.screen.excerpt(),
            expected_transcript=case.expected[failure.step].turns if got.screen.turns else (),
            prompts=tuple(clip(prompt, 200) for prompt in got.prompts[:20]),
            printed=clip(render.scrub_volatile(got.printed[: 2 * _PRINTED]), _PRINTED),
            frames=self._sources.lines(frames),
        )

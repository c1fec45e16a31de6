"""How a case failed, in words that hold nothing of its input, so that failures can be compared."""

from __future__ import annotations

import hashlib
import re
from typing import NamedTuple

from grader.execution import end_messages
from grader.execution.outcome import Error
from grader.execution.verdicts import Failure
from grader.judge.feedback.failed_tests import failed_test
from grader.model.plan import Case, Function
from grader.values import render
from grader.values.english import clip
from grader.values.request import parse_request

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|None\b)""")
# What these exceptions quote is a name in the student's code, or a type. Others quote data.
_ABOUT_NAMES = {"NameError", "AttributeError", "TypeError", "ImportError"}
_WORDS = {
    "no_return": "returns None where an answer is wanted",
    "printed_instead": "prints its answer instead of returning it",
    "wrong_value": "returns a wrong value",
    "wrong_output": "prints the wrong output",
    "wrong_exit": "ends with the wrong exit status",
    "wrong_change": "leaves its argument in the wrong state",
    "not_new": "returns its argument, or a part of it, where a new object is wanted",
    "unusable_value": "returns a value that cannot be judged",
    "timeout": "runs out of time",
    "waiting": "sleeps or waits for too long",
    "recursion": "recurses too deeply",
    "memory": "runs out of memory",
    "output_limit": "keeps printing until it is stopped",
    "disk": "writes too much to files",
    "crash": "crashes the Python interpreter",
    "exit": "makes the program exit",
    "input": "asks for input that is not there",
    "breakpoint": "stops at a breakpoint",
    "window": "tries to open a window",
}


def key_of(*parts: str) -> str:
    """Make a short key that is equal for equal words."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=6).hexdigest()


class Symptom(NamedTuple):
    """What a failure looks like from outside."""

    words: str  # they complete a sentence that starts with the function's name

    @property
    def key(self) -> str:
        return key_of(self.words)


def without_data(text: str) -> str:
    """Blank the numbers and quoted values of a text, so that only its wording is left."""
    return _NUMBER.sub("…", _QUOTED.sub("…", text))


def _raises(error: Error) -> str:
    message = clip(render.scrub_volatile(error.message[:400]).strip(), 200)
    if not _ABOUT_NAMES.intersection(error.types):
        message = without_data(message)
    if message in ("", "…") or "KeyError" in error.types:
        return f"raises {error.kind}"
    return f"raises {error.kind}: {message}"


def _words(function: Function, case: Case, failure: Failure) -> str:
    found, got, wanted = failure.mismatch, failure.outcome, case.expected[failure.step]
    match found.verdict:
        case "exception" if function.suites and (test := failed_test(case, got)):
            return f"fails {test}"
        case "exception" if got.error:
            return _raises(got.error)
        case "wrong_exception" if found.subject:
            return f"raises {wanted.raises} with the wrong message"
        case "wrong_exception" if got.error:
            return f"{_raises(got.error)}, where {wanted.raises} is right"
        case "missing_exception":
            return f"does not raise {wanted.raises} where it should"
        case "wrong_value" if type(found.expected) is bool:
            return f"returns {not found.expected} where {found.expected} is right"
        case "wrong_value" if found.credit:
            return f"gives an answer that earns {float(found.credit):.0%} of a case's marks"
        case "wrong_type":
            actual, expected = render.kind_of(found.actual), render.kind_of(found.expected)
            return f"returns {actual} where {expected} is right"
        case "wrong_output" if found.subject == "plot":
            return "draws no plot" if found.actual is None else "draws the wrong plot"
        case "wrong_output" if found.subject == "prompts":
            return "asks with the wrong prompts"
        case "wrong_output" if found.detail == "returned":
            return "returns its answer instead of printing it"
        case "wrong_file":
            return "leaves a file with the wrong content"
        case "changed_argument":
            names = function.argument_names(parse_request(case.request))
            return f"changes its argument {names[int(found.subject)]}"
    return _WORDS.get(found.verdict) or end_messages.happened(found.verdict, got, function.limits)


def symptom_of(function: Function, case: Case, failure: Failure) -> Symptom:
    """Say how a case failed. The words may quote the student's exception, so they are for staff."""
    return Symptom(_words(function, case, failure))

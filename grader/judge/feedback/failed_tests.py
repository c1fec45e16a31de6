"""A failed test of a suite as a student reads it: its name, and what pytest says of it."""

from __future__ import annotations

import posixpath
import re

from grader.execution import end_messages
from grader.execution.load_notes import why_undefined
from grader.execution.outcome import Error, Outcome
from grader.execution.student_code import StudentCode
from grader.model.plan import Case, Function, Suite
from grader.values.english import clip
from grader.values.render import scrub_volatile
from grader.values.request import SuiteTest, parse_request

_EXPLANATION = 1500  # characters
_SKIPS = {"Skipped", "SkipTest", "XFailed"}
# "Failed" is pytest's, as for DID NOT RAISE, and "WrongType" is ours.
_ASSERTIONS = {"AssertionError", "Failed", "WrongType"}


def _is_assertion(got: Outcome) -> bool:
    """Tell whether the test itself found the answer wrong, rather than the code raising."""
    return got.error is not None and not _ASSERTIONS.isdisjoint(got.error.types)


def failed_test(case: Case, got: Outcome) -> str:
    """Name the test, without its parameters, if the case is one and an assertion of it failed."""
    request = parse_request(case.request)
    return (
        request.test.partition("[")[0]
        if isinstance(request, SuiteTest) and _is_assertion(got)
        else ""
    )


def _failing_line(suite: Suite, got: Outcome) -> str:
    """Quote the line of the tests that was running."""
    for file, number, _, _ in reversed(got.frames):
        found = [path for path in suite.files if file.replace("\\", "/").endswith(f"/{path}")]
        path = max(found, key=len, default="")
        if path and 0 < number <= len(lines := suite.files[path].split("\n")):
            name = posixpath.basename(path)
            return f"\n{name}, line {number}: {clip(lines[number - 1].strip(), 200)}"
    return ""


def _missing_definition(function: Function, code: StudentCode, error: Error) -> str:
    """Say why the name that a test could not import or find was never defined."""
    quoted = re.match(r"(?:cannot import name|module '.+' has no attribute) '(\w+)'", error.message)
    name = quoted[1] if quoted else error.name
    cause = why_undefined(code, name, function.limits, strict=False) if name else None
    return f" The cause: {cause.message}" if cause else ""


def what_happened(function: Function, request: SuiteTest, got: Outcome, code: StudentCode) -> str:
    """Complete a sentence that starts with the test's name."""
    line, error = _failing_line(function.suites[request.suite], got), got.error
    if got.end == "returned" and isinstance(share := got.observed.get("share"), float):
        return f"gave your code {max(share, 0):.0%} of its points."
    if got.end == "returned":
        return "skipped other parts than it does with right code, and so did not pass."
    if error is None or got.end != "raised":
        happened = end_messages.sentence(end_messages.happened(got.end, got, function.limits))
        return f"{happened} {end_messages.advice(got.end)}".strip() + line
    if not _SKIPS.isdisjoint(error.types):
        return f"was skipped, and so did not pass. {clip(error.message, 200)}".strip() + line
    if _is_assertion(got):
        explanation = clip(scrub_volatile(error.message).strip(), _EXPLANATION)
        explanation = explanation.removesuffix("Use -v to get more diff").rstrip()
        return f"failed: {explanation or 'an assertion was false.'}{line}"
    raised = end_messages.sentence(f"raised {end_messages.exception(got)}")
    advice = f" {error.advice}" if error.advice else ""
    return raised + advice + _missing_definition(function, code, error) + line

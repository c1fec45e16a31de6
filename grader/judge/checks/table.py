"""Every check, in the order in which they run. A new check is one module and one line here."""

from __future__ import annotations

from grader.judge.checks import forbid, helper_calls, recursion, signature, student_tests, style
from grader.judge.checks.base import Check

CHECKS: tuple[Check, ...] = (
    signature.SignatureCheck(),
    forbid.ForbidCheck(),
    recursion.RecursionCheck(),
    helper_calls.HelperCallsCheck(),
    student_tests.StudentTestsCheck(),
    style.StyleCheck(),
)

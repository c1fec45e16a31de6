"""Asking a worker for the tests of a suite, and telling whether one has passed."""

from __future__ import annotations

import msgspec

from grader.execution.outcome import Outcome
from grader.execution.runs import Run
from grader.model.plan import Job
from grader.values.codec import Unusable, decode
from grader.values.request import SuiteTest


def list_tests(run: Run, suite: str) -> list[str] | Outcome:
    """List the ids of a suite's tests. An outcome says why pytest could not collect them."""
    (got,) = run.one(Job(SuiteTest(suite).text()))
    try:
        return msgspec.convert(decode(got.value), list[str]) if got.end == "returned" else got
    except (Unusable, msgspec.ValidationError):
        return Outcome(end="unusable_value")


def request_for(suite: str, test: str, every: list[str], path: str = "") -> SuiteTest:
    """Make the request for one test. `every` lists all the tests of its file."""
    name = test.partition("[")[0]
    if name == test:
        return SuiteTest(suite, test, path=path)
    variants = [other for other in every if other.startswith(f"{name}[")]
    return SuiteTest(suite, test, variants.index(test), path)


def passed(got: Outcome) -> bool:
    """Tell whether a test passed. A number in place of true counts its skipped subtests."""
    return got.end == "returned" and (got.value == "true" or got.value.isdecimal())

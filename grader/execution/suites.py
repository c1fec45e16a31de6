"""Asking a worker for the tests of a suite, and telling whether one has passed."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from grader.execution.outcome import Outcome
from grader.execution.runs import Run
from grader.model.plan import Job
from grader.values.codec import Unusable, decode
from grader.values.request import SuiteTest


class ListedTest(Struct, frozen=True):
    """A test that pytest has collected, with what its marks and decorators say."""

    name: str  # pytest's id for it, without the file
    weight: float | None = None
    is_hidden: bool = False
    is_leaderboard: bool = False
    is_marked_skipped: bool = False
    seconds: float = 0  # of its own time-out
    number: str = ""
    title: str = ""  # the first line of its docstring
    visibility: str = ""  # empty unless a decorator gives it
    in_place_of_errors: str = ""  # the message of its `hide_errors`


def list_tests(run: Run, suite: str, path: str = "") -> list[ListedTest] | Outcome:
    """List the tests of one of a suite's files. An outcome says why pytest could not."""
    (got,) = run.one(Job(SuiteTest(suite, path=path).text()))
    if got.end != "returned":
        return got
    try:
        return msgspec.convert(decode(got.value), list[ListedTest])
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

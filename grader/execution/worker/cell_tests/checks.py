"""One carried-over test, and how it is judged."""

from __future__ import annotations

import contextlib
import io
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from grader.execution.worker.apart.faults import ORIGIN, cause_of, origin_of
from grader.execution.worker.cell_tests import transcripts
from grader.execution.worker.cell_tests.transcripts import Example, Seen
from grader.execution.worker.own_builtins import keep_builtins
from grader.values.debugging import without_debugging

keep_builtins(globals())

Runner = Callable[[str, int], str | None]  # runs code that starts on a line of the tests' file
AFRESH = "# A new case starts here."
TEARDOWN = "# The rest of this case is run even after a failure."
# Whether these are given depends on a library's version, and not on the answer.
_NO_COMPLAINT = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning)
_SHOWN = 600  # characters


@dataclass(kw_only=True)
class Test:
    """The fields up to `line` are the options of a test in a file that `grader new` writes."""

    at: str = ""  # the question or the cell at which it runs
    weight: float | None = None
    hidden: bool = False
    message: str = ""  # for a student who fails it
    uses: str = ""  # the solution's names that it mentions
    imports: Sequence[str] = ()  # those of the solution's that it relies on, each of one name
    files: Sequence[str] = ()  # the tests' own, which are found by being named here
    beside: bool = False  # its code runs in the student's process
    needs: Sequence[str] = ()  # tests that must pass too
    replaces: str = ""  # a test that is only the visible part of this one
    out_of: float = 0  # a number that it ends with is partial credit, out of this
    is_quiet: bool = False  # it fails if anything is written to standard error
    before_each_cell: str = ""  # replaces the notebook's, in any run that has this test

    line: int = 1  # on which its text starts
    text: str = ""
    is_transcript: bool = False
    error: BaseException | None = None
    share: float = 1
    compares: bool = False  # see `Expectations`
    record: dict[str, Any] = field(default_factory=lambda: {"seen": []})


def _clipped(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def _mismatch(example: Example, seen: Seen) -> AssertionError:
    lines = [transcripts.written(example._replace(expected=""))]
    for title, text in (("Expected", example.expected), ("Got", transcripts.plain(seen.text))):
        lines.append(f"{title}:" + ("\n" if "\n" in text else " ") + (_clipped(text) or "nothing"))
    if seen.shown == "Ellipsis":
        lines.append('An answer that is left as "..." is not answered yet.')
    return AssertionError("\n" + "\n".join(lines))


def _attempt(run: Runner, source: str, line: int) -> tuple[Seen, BaseException | None]:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            shown = run(source, line)
        except (Exception, SystemExit) as error:
            return Seen(raised=type(error).__name__, message=str(error)), error
    return Seen(printed.getvalue(), shown), None


def run_transcript(
    test: Test, run: Runner, start_afresh: Callable[[], None] | None, *, goes_on: bool
) -> None:
    """Run the examples up to the first that differs, or all if it `goes_on`, and raise for that.

    With `start_afresh` the rules are OK's, which lets code print lines that start with DEBUG.
    """
    first_error = None
    is_tearing_down = False
    for example in transcripts.examples_in(test.text):
        if start_afresh and example.source == AFRESH:
            if first_error and not goes_on:
                break
            start_afresh()
            is_tearing_down = False
        is_tearing_down |= example.source == TEARDOWN
        if first_error and not (goes_on or is_tearing_down):
            continue
        seen, error = _attempt(run, example.source, test.line + example.line)
        if start_afresh:
            seen = seen._replace(printed=without_debugging(seen.printed))
        test.record["seen"].append(seen)
        if not transcripts.agrees(example, seen):
            first_error = first_error or error or _mismatch(example, seen)
    if first_error:
        raise first_error


def _credit(shown: str | None, out_of: float) -> float:
    """Give the share of a cell's points that its last value asks for."""
    try:
        points = float(transcripts.plain(shown or ""))
    except ValueError:
        return 1
    return 1 if points < 0 or math.isnan(points) else min(1, points / out_of)


def run_cell(test: Test, run: Runner) -> None:
    with (
        contextlib.redirect_stderr(io.StringIO()) as errors,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        seen, error = _attempt(run, test.text, test.line)
    if error:
        raise error
    said = [str(one.message) for one in caught if not issubclass(one.category, _NO_COMPLAINT)]
    complaint = (errors.getvalue() + " ".join(said)).strip()
    test.record |= {"seen": [seen], "complaint": complaint}
    if complaint and test.is_quiet:
        raise AssertionError(f"it gave a warning or wrote to standard error: {_clipped(complaint)}")
    if test.out_of:
        test.share = _credit(seen.shown, test.out_of)


def digest_of(text: str) -> str:
    return sha256(transcripts.plain(text).encode(errors="replace")).hexdigest()


def expect(value: object, message: str, text: str, *, is_hashed: bool = False) -> None:
    """Hold a value to the text that the solution's has, as nbgrader's AUTOTEST does."""
    got = str(value)
    if is_hashed:
        is_right = digest_of(got) == text
    elif isinstance(value, str):
        is_right = got == text
    else:
        is_right = transcripts.shows_same_value(text, got)
    if not is_right:
        raise AssertionError(message)


def with_message(error: BaseException, message: str) -> BaseException:
    """Put the staff's message in front of what went wrong."""
    error = cause_of(error)
    if not message or not isinstance(error, Exception):
        return error
    kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
    told = AssertionError(f"{message}\n{kind}{str(error).strip()}")
    vars(told)[ORIGIN] = origin_of(error)
    return told.with_traceback(error.__traceback__)

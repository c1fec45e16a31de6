"""What the page asks of Python: open the kit, and check some files. `threads.js` calls it."""

from __future__ import annotations

import os
import shutil
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from grader import intake
from grader.api import expected_files
from grader.bank.kit import read_kit
from grader.execution.sandbox.browser import ThreadPool
from grader.intake import names
from grader.model.errors import GraderError, InputError
from grader.model.result import for_student
from grader.model.submission import Submission
from grader.platforms.web.differences import Unsettled
from grader.platforms.web.judging import PageJudge
from grader.report import source, status
from grader.report.pages import student_page
from grader.storage.text import decode_text

_KIT = Path("/tmp/page.kit.json")
_CHOSEN = Path("/tmp/chosen/Your work")  # reports take their title from the folder's name


class _Answer(Struct, frozen=True):
    """What the page shows at the end of a check."""

    mark: str = ""
    advice: str = ""  # what to do next, or why there is no mark
    report: str = ""
    unsettled: list[Unsettled] = []


def import_lazy_modules() -> None:
    """Import now what the judge would import in the middle of a check."""
    decode_text(b"")
    source.highlighted("")


def _provide_timers(browser: Any) -> None:
    """Give Python the timer and the clock with which the judge limits a bank's own code."""

    def setitimer(which: int, seconds: float, interval: float = 0) -> tuple[float, float]:
        browser.set_timer(int(signal.SIGALRM), seconds)
        return 0, 0

    vars(signal).update(setitimer=setitimer, ITIMER_REAL=0)
    vars(time).update(thread_time=time.monotonic)


class PageChecker:
    """The kit and its judge, which last from one check to the next."""

    def __init__(self, kit: Any, doubted: str) -> None:
        import _browser

        _provide_timers(_browser)
        _KIT.write_bytes(kit.to_bytes())
        self._page = _browser.parent
        self._begun = 0  # rows, in this check
        pairs = msgspec.json.decode(doubted, type=set[tuple[str, str]])
        self.judge = PageJudge(read_kit(_KIT), pairs, self._tell_progress)

    def _tell_progress(self, name: str) -> None:
        self._page.post("progress", [name, self._begun, len(self.judge.plan.rows)])
        self._begun += 1

    def check(self, path: Path) -> _Answer:
        self._begun = 0
        if path.is_file() and (kind := names.staff_kind(path.name)):
            raise InputError(f"{path.name}: this is {kind}, not Python code. Choose your own work.")
        submission = intake.single(path, expected_files(self.judge.plan))
        is_loose = path == _CHOSEN or (path.is_file() and not names.is_zip(path.name))
        result = self.judge.check(submission, has_loose_files=is_loose)
        pool = self.judge.cache.backend
        assert isinstance(pool, ThreadPool)
        pool.settle()
        shown = for_student(result)
        has_gaps = bool(self.judge.unsettled)
        if first := status.first_to_fix(shown):
            advice = f"Start with {first}."
        else:
            _, heading, sentence = status.standing(shown, has_browser_gaps=has_gaps)
            advice = f"{heading}. {sentence}\n{result.error}".strip()
        mark = f"Mark: {status.mark_line(shown)}"
        report = student_page(result, has_browser_gaps=has_gaps)
        return _Answer(mark, advice, report, self.judge.unsettled)


def _lay_out(files: Iterable[tuple[str, Any]]) -> Path:
    """Save the chosen files, and give the one file or folder that holds them all."""
    shutil.rmtree(_CHOSEN, ignore_errors=True)
    _CHOSEN.mkdir(parents=True)
    for name, data in files:
        path = _CHOSEN / name
        if path.exists():
            raise InputError(f"Two of the files are named {name}. Choose only one of them.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.to_bytes())
    first, *others = _CHOSEN.iterdir()
    return _CHOSEN if others else first


def check(checker: PageChecker, files: Any) -> str:
    """Check the files, each a path and its bytes, and give the `_Answer` as JSON."""
    try:
        answer = checker.check(_lay_out(files))
    except InputError as error:
        answer = _Answer(advice=str(error).replace(f"{_CHOSEN}{os.sep}", ""))
    except OSError as error:
        answer = _Answer(advice=f"The files could not be taken in: {error.strerror}.")
    return msgspec.json.encode(answer).decode()


def rehearse(checker: PageChecker, reference: str) -> str:
    """Check the reference, and give as JSON all that a browser leaves unsettled even for that."""
    judge = checker.judge
    judge.is_rehearsal = True
    result = judge.check(msgspec.json.decode(reference, type=Submission), has_loose_files=False)
    if result.error:
        raise GraderError(result.error)
    return msgspec.json.encode(judge.unsettled).decode()

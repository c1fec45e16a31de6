"""How far a long command has got, on standard error."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from grader.cli import silence

if TYPE_CHECKING:
    from rich.progress import Progress as Bar


class Progress:
    """A bar in a terminal, and a line for each tenth in a log."""

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self._done = 0
        self._bar: Bar | None = None

    def advance(self, total: int) -> None:
        self._done += 1
        if sys.stderr.isatty():
            self._draw(total)
        elif self._done * 10 // total > (self._done - 1) * 10 // total and total > 1:
            try:
                print(f"{self._verb} {self._done} of {total}", file=sys.stderr, flush=True)
            except OSError:  # a log that nobody reads any more is no reason to stop grading
                silence(sys.stderr.fileno())

    def _draw(self, total: int) -> None:
        if self._bar is None:
            from rich import console, progress

            # Without a thread to refresh it, since jobs are forked while it shows.
            self._bar = progress.Progress(
                self._verb,
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("", total=total)
            self._bar.start()
        is_due = self._done % (total // 500 + 1) == 0
        self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=is_due)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

"""What a worker can measure while code runs, by the name that a request asks for it under.

To add an observer, write a class like `Observer` in a file of its own, and list it here.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, Protocol

from grader.execution.worker.call_sites import CallSitesObserver
from grader.execution.worker.observers import CallersObserver, RecursionObserver
from grader.execution.worker.reached import ReachedObserver
from grader.execution.worker.substitutes import CopyObserver


class Observer(Protocol):
    """Watches one step, or one load. It is made from the names of the student's files."""

    def start(self) -> None: ...

    def stop(self, value: Any) -> Any:
        """Give what was seen, as plain data. `value` is what the step returned, or else None."""


OBSERVERS: dict[str, Callable[[Collection[str]], Observer]] = {
    "call sites": CallSitesObserver,
    "callers": CallersObserver,
    "copy": CopyObserver,
    "depth": RecursionObserver,
    "reached": ReachedObserver,
}

"""The order in which uploads are graded.

It is only in memory. The store says what has no result yet, so a restart builds it again.
"""

from __future__ import annotations

import threading
from collections import deque
from typing import Literal, NamedTuple, get_args

from grader.course.term.store import Receipt, Stage

# In order: what a student is waiting to read, the marks of new attempts, and regrades.
Urgency = Literal["reports", "marks", "regrades"]


class Task(NamedTuple):
    receipt: Receipt
    stage: Stage
    urgency: Urgency


class GradingQueue:
    """Owners take turns, and each has one task running at most, so nobody can starve the rest."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._lines: dict[Urgency, dict[str, deque[Task]]] = {u: {} for u in get_args(Urgency)}
        self._waiting: set[tuple[str, Stage]] = set()
        self._running: dict[str, Task] = {}  # by owner
        self._is_closed = False

    def add(self, task: Task) -> None:
        with self._changed:
            if (task.receipt.id, task.stage) not in self._waiting:
                self._waiting.add((task.receipt.id, task.stage))
                self._lines[task.urgency].setdefault(task.receipt.owner, deque()).append(task)
                self._changed.notify()

    def take(self) -> Task | None:
        """Wait for a task, which must be given back to `done`. Gives None once closed."""
        with self._changed:
            while not self._is_closed:
                if task := self._next():
                    self._waiting.remove((task.receipt.id, task.stage))
                    self._running[task.receipt.owner] = task
                    return task
                self._changed.wait()
            return None

    def _next(self) -> Task | None:
        for line in self._lines.values():
            owner = next((owner for owner in line if owner not in self._running), None)
            if owner is not None:
                own = line.pop(owner)
                task = own.popleft()
                if own:
                    line[owner] = own  # at the back
                return task
        return None

    def done(self, task: Task) -> None:
        with self._changed:
            del self._running[task.receipt.owner]
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def place(self, receipt: Receipt) -> int:
        """Give a report's place in the queue, from 1. It is 0 once its turn has come."""
        with self._changed:
            line = self._lines["reports"]
            own = [task.receipt.id for task in line.get(receipt.owner, ())]
            if receipt.id not in own:
                return 0
            rounds, position = own.index(receipt.id), list(line).index(receipt.owner)
            return sum(
                min(len(tasks), rounds + (index <= position))
                for index, tasks in enumerate(line.values())
            )

    def lengths(self) -> dict[Urgency, int]:
        """How many tasks of each urgency are waiting or running."""
        with self._changed:
            found = {u: sum(map(len, line.values())) for u, line in self._lines.items()}
            for task in self._running.values():
                found[task.urgency] += 1
            return found

"""The order in which uploads are graded.

It is only in memory. The store says what has no result yet, so a restart builds it again.
"""

from __future__ import annotations

import threading
from collections import deque
from typing import Literal, NamedTuple, get_args

from grader.course.term.store import Receipt, Stage

# In order: reports that students wait for, new attempts' marks, other reports, and regrades.
Urgency = Literal["reports", "marks", "unread", "regrades"]


class Task(NamedTuple):
    receipt: Receipt
    stage: Stage
    urgency: Urgency


class GradingQueue:
    """Owners take turns, and each has one task running at most, so nobody can starve the rest."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._lines: dict[Urgency, dict[str, deque[Task]]] = {u: {} for u in get_args(Urgency)}
        self._waiting: dict[tuple[str, Stage], Task] = {}
        self._running: dict[str, Task] = {}  # by owner
        self._is_closed = False

    def add(self, task: Task) -> None:
        with self._changed:
            if (task.receipt.id, task.stage) not in self._waiting:
                self._waiting[task.receipt.id, task.stage] = task
                self._lines[task.urgency].setdefault(task.receipt.owner, deque()).append(task)
                self._changed.notify()

    def _hurry(self, receipt: Receipt) -> None:
        task = self._waiting.get((receipt.id, "report"))
        if task and task.urgency == "unread":
            line = self._lines["unread"]
            line[receipt.owner].remove(task)
            if not line[receipt.owner]:
                del line[receipt.owner]
            del self._waiting[receipt.id, "report"]
            self.add(task._replace(urgency="reports"))

    def take(self) -> Task | None:
        """Wait for a task, which must be given back to `done`. Gives None once closed."""
        with self._changed:
            while not self._is_closed:
                if task := self._next():
                    del self._waiting[task.receipt.id, task.stage]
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

    def wait_for(self, receipt: Receipt) -> int:
        """Note that a report is waited for, and give its place: 0 once its turn has come."""
        with self._changed:
            self._hurry(receipt)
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

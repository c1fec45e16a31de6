"""The judge's side of a console case: it types a line whenever the code waits for one."""

from __future__ import annotations

import random
from collections import deque
from typing import Any

from grader.execution.staff_hooks import HookFailed, Hooks

MAX_LINES = 1000  # that a player types in one case


class CannotGoOn(Exception):
    """The player has no answer. `args[0]` says why, in words that complete "f() ..."."""


class Dialogue:
    """One case's conversation between the code and the bank's `player` hook, if it has one."""

    def __init__(self, player: str, hooks: Hooks, stops_at_last_line: bool) -> None:
        self._stops_at_last_line = stops_at_last_line
        self.has_stopped_case = False  # the code asked for a line after the last
        self._player = player
        self._hooks = hooks
        self._screen = ""
        self._waiting: deque[str] = deque()  # the rest of an answer that had several lines
        self._typed = 0
        # A kit may lack the hook, and its case is then left unchecked.
        self._has_ended = not (player and hooks.has(player))

    def _ask(self) -> Any:
        """Call the hook. What it draws from `random` depends on the screen alone."""
        state = random.getstate()
        random.seed(self._screen)
        try:
            return self._hooks.function(self._player)(self._screen)
        except AssertionError as refusal:
            return refusal
        finally:
            random.setstate(state)

    def _answer(self) -> list[str]:
        try:
            answer = self._hooks.attempt(self._player, self._ask)
        except HookFailed:
            answer = AssertionError()
        if isinstance(answer, AssertionError):
            reason = str(answer) or "what it showed is not of the kind that the assignment asks for"
            raise CannotGoOn(f"asked for input, but could not be answered: {reason}")
        if answer is None:
            return []
        if isinstance(answer, bool) or not isinstance(answer, str | int | float):
            warning = f"The bank's {self._player} must return a line or None, not {answer!r:.60}."
            self._hooks.staff_warnings.setdefault(self._player, warning)
            raise CannotGoOn("asked for input, but could not be answered")
        text = str(answer).encode("utf-8", "replace").decode()
        return text.removesuffix("\n").split("\n")

    def next_line(self, shown: str) -> str | None:
        """Give the line to type, now that the code has `shown` this, or None to end the input."""
        self._screen += shown
        if not (self._waiting or self._has_ended):
            if self._typed >= MAX_LINES:
                raise CannotGoOn(f"was still asking for input after {MAX_LINES:,} lines")
            self._waiting += self._answer()
        if not self._waiting:
            self._has_ended, self.has_stopped_case = True, self._stops_at_last_line
            return None
        line = self._waiting.popleft()
        self._screen += f"{line}\n"
        self._typed += 1
        return line

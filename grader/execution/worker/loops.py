"""The observer that finds where code is stuck, in a short second run of a case that timed out.

Which line is running when a limit is reached is chance. This counts lines instead, and looks for
the loop that has been going round all the while. The loops within it keep ending, so are passed by.
"""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable, Collection
from time import monotonic, process_time
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from grader.source.recovery.parse import BrokenCode, parse
from grader.source.trees import callee, nested_statements

IN_CASES, IN_LOAD = "loops", "loops in load"  # its names, for each thing that it can watch
SECONDS = 0.25  # of computing, after which it does not wait for slow lines
_LINES = 200_000
_BETWEEN_LOOKS = 0.02  # seconds between readings of the CPU clock, which is slow to read
_FEWEST_TURNS = 3


class _Loop(NamedTuple):
    first: int
    last: int
    kind: str  # "while", "for", or "range" for one that is sure to end


def _loops_in(file: str) -> list[_Loop]:
    """List a file's loops, each before those within it."""
    pieces = parse("".join(linecache.getlines(file)), file)
    loops = []
    for node in nested_statements(one for one in pieces if not isinstance(one, BrokenCode)):
        if isinstance(node, ast.While | ast.For):
            kind = "while"
            if isinstance(node, ast.For):
                is_range = isinstance(node.iter, ast.Call) and callee(node.iter) == "range"
                kind = "range" if is_range else "for"
            loops.append(_Loop(node.lineno, node.body[-1].end_lineno or node.lineno, kind))
    return loops


class _RunningLoop:
    """A loop that has been entered and not left. Times are counted in lines that have been run."""

    def __init__(self, now: int) -> None:
        self.entered = self.turned = now
        self.turns = 0


class _Call:
    """Follows one frame of the student's, as its trace function."""

    def __init__(self, observer: LoopObserver, frame: FrameType) -> None:
        self._observer = observer
        self.code = frame.f_code
        self.line, self.reached = frame.f_lineno, observer.now
        self.loops: dict[_Loop, _RunningLoop] = {}  # the outermost first
        self._around: tuple[_Loop, ...] = ()

    def __call__(self, frame: FrameType, event: str, argument: Any) -> _Call:
        if event != "line":
            return self
        observer, line = self._observer, frame.f_lineno
        now = observer.now
        if line != self.line:
            self.line, self.reached = line, now
        around = observer.loops_around(frame)
        if around != self._around:
            self._around = around
            self.loops = {loop: self.loops.get(loop) or _RunningLoop(now) for loop in around}
        if around and around[-1].first == line:
            running = self.loops[around[-1]]
            running.turned = now
            running.turns += 1
        observer.count_line(frame)
        return self


class _Place(NamedTuple):
    """Where the code is stuck: in one of the calls that are running, and on some of its lines."""

    depth: int
    first: int
    last: int
    kind: str  # of a loop; or else "recursion" or "line"


def _stuck_at(calls: list[_Call], now: int) -> _Place | None:
    """Choose among the running calls, the outermost first, by the second half of the run."""
    loops = [
        (_Place(depth, *loop), running)
        for depth, call in enumerate(calls)
        for loop, running in call.loops.items()
        if running.entered <= now / 2
    ]
    turning = (p for p, run in loops if run.turned >= now * 0.75 and run.turns >= _FEWEST_TURNS)
    loop = next(turning, None)
    if loop and loop.kind == "while":
        return loop
    codes = [call.code for call in calls]
    for depth, call in enumerate(calls[: loop.depth + 1] if loop else calls):
        if call.reached <= now / 2 and call.code in codes[depth + 1 :]:
            return _Place(depth, call.line, call.line, "recursion")
    if loop and loop.kind == "range":  # it may be a long helper's, within a loop that is endless
        outer = [place for place, _ in loops if place.kind == "while" and place < loop]
        return outer[-1]._replace(kind="for") if outer else loop
    if loop:
        return loop
    still = [depth for depth, call in enumerate(calls) if call.reached <= now / 2]
    if not still:
        return None
    line = calls[still[-1]].line
    return _Place(still[-1], line, line, "line")


class LoopObserver:
    """Lets the code run for a moment, and then ends the worker through `give_up`."""

    def __init__(self, files: Collection[str], give_up: Callable[[dict[str, Any]], NoReturn]):
        self._loops = {file: _loops_in(file) for file in files}
        self._give_up = give_up
        self._around: dict[tuple[str, str, int, int], tuple[_Loop, ...]] = {}
        self._deadline = self._next_look = 0.0
        self.now = 0

    def start(self) -> None:
        self._deadline = process_time() + SECONDS
        sys.settrace(self._on_call)

    def stop(self, value: Any) -> None:
        sys.settrace(None)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename not in self._loops:
            return None
        return frame.f_trace or _Call(self, frame)  # a generator goes on from where it was

    def loops_around(self, frame: FrameType) -> tuple[_Loop, ...]:
        """Give the loops of a frame's own that hold the line which it is on."""
        code, line = frame.f_code, frame.f_lineno
        key = code.co_filename, code.co_name, code.co_firstlineno, line
        if key not in self._around:
            start = 0 if code.co_name == "<module>" else code.co_firstlineno
            loops = self._loops[code.co_filename]
            self._around[key] = tuple(one for one in loops if start < one.first <= line <= one.last)
        return self._around[key]

    def count_line(self, frame: FrameType) -> None:
        self.now += 1
        if self.now > _LINES:
            self._report(frame)
        if monotonic() > self._next_look:
            self._next_look = monotonic() + _BETWEEN_LOOKS
            if process_time() > self._deadline:
                self._report(frame)

    def _report(self, frame: FrameType | None) -> NoReturn:
        calls: list[_Call] = []
        while frame:
            if isinstance(frame.f_trace, _Call):
                calls.append(frame.f_trace)
            frame = frame.f_back
        calls.reverse()
        place = _stuck_at(calls, self.now)
        if place is None:
            self._give_up({"end": "timeout", "observed": {IN_CASES: ["", 0]}})
        path = [(call.code, call.line) for call in calls[: place.depth]]
        path.append((calls[place.depth].code, place.first))
        places = dict.fromkeys((code.co_filename, line, code.co_name, 0) for code, line in path)
        seen = {IN_CASES: [place.kind, place.last]}
        self._give_up({"end": "timeout", "frames": [*places][-12:], "observed": seen})

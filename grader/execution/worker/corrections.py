"""Giving names their right meanings as a file loads, to see which later answers then come right."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from grader.execution.worker.imports import Namespace
from grader.execution.worker.orders import Correction
from grader.values.codec import revive


def apply(correction: Correction, namespace: Namespace) -> None:
    with contextlib.suppress(Exception):  # the experiment then shows nothing
        if correction.is_code:
            scope = dict(namespace)
            exec(correction.text, scope)
            namespace[correction.name] = scope[correction.name]
        else:
            namespace[correction.name] = revive(correction.text)


@contextlib.contextmanager
def applied_within(
    block: CodeType, corrections: list[Correction], namespace: Namespace
) -> Iterator[None]:
    """Apply each correction as soon as a block, such as a `with`, has run past its line."""
    waiting = list(corrections)
    if not waiting:
        yield
        return

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code is not block:
            return None
        for correction in [one for one in waiting if event == "line" and one.line < frame.f_lineno]:
            waiting.remove(correction)
            apply(correction, namespace)
        return trace

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)
